"""The answer to a comparison: its verdict, what has to be said beside that, and a table with a source for each row."""

from collections.abc import Sequence

from kpedge.answer.whole import markup
from kpedge.answer.whole.criterion import Criterion, Form, is_about_money
from kpedge.answer.whole.entries import Entry
from kpedge.answer.whole.figures import spelled
from kpedge.answer.whole.markup import escaped, listed
from kpedge.answer.whole.papers import Paper, is_series
from kpedge.answer.whole.standings import Standings, standings
from kpedge.answer.whole.worked import Worked
from kpedge.claims.marks import Mark
from kpedge.claims.units import Measure
from kpedge.results import Calculation, Claim, Source

# By this, a follow-up knows that the answer before it was a comparison.
HEADER = "\n\n| Document | "

# Set, and not fitted.
_SURE, _UNSURE = 0.95, 0.6
_LONGEST_CELL = 160
_COMPARATIVES = {"most expensive": "more expensive", "most": "more", "least": "less"}


def worked(
    entries: Sequence[Entry], topic: str, criterion: Criterion, focus: Paper | None, *, is_closed: bool
) -> Worked:
    """A question that `is_closed` wants a yes or a no about the paper in `focus`."""
    stated = [each for each in entries if each.finding]
    table = standings(entries) if all(each.figure for each in stated) else Standings({})
    doubts = list(table.doubts)
    if missing := [each.name for each in entries if not each.finding]:
        lack, them = "no figure" if table.amounts else "nothing on this", "it" if len(missing) == 1 else "them"
        doubts.append(f"I found {lack} for {listed(missing)}, so this leaves {them} out.")
    if criterion.count and criterion.count != len(entries):
        doubts.append(f"You asked about {criterion.count} documents, and I found {len(entries)}.")

    value: float | str | list[str]
    is_ranked = len(table.amounts) > 1
    if is_ranked and criterion.form is Form.BEST:
        sign = criterion.sign * (-1 if table.like and table.like.measure is Measure.BANDWIDTH else 1)
        stated.sort(key=lambda each: -sign * table.amounts[each])
        best = [each for each in stated if table.amounts[each] == table.amounts[stated[0]]]
        verdict, value = _best(best, stated, table, topic, criterion), listed([each.name for each in best])
        if is_closed and focus and not doubts:
            verdict = f"{'Yes' if [each.paper for each in best] == [focus] else 'No'}. {verdict}"
    elif is_ranked and len(stated) == 2 and (criterion.form is not Form.EACH or is_series([e.paper for e in stated])):
        verdict = _difference(stated, table, topic, criterion)
        change = table.amounts[stated[1]] - table.amounts[stated[0]]
        value = float(abs(change))
        if is_closed and criterion.form is Form.CHANGE and not doubts:
            verdict = f"{'Yes' if change and change * criterion.sign >= 0 else 'No'}. {verdict}"
    else:
        value = [f"{each.name}: {_shown(each, table)}" for each in stated]
        verdict = (
            f"{topic[0].upper()}{topic[1:]}: {'; '.join(f'{each.name}, {_shown(each, table)}' for each in stated)}"
        )
        verdict += "" if verdict.endswith(".”") else "."
        if is_ranked and criterion.form is Form.DIFFERENCE and table.like:
            gap = max(table.amounts.values()) - min(table.amounts.values())
            verdict, value = f"The highest and the lowest are {spelled(gap, table.like)} apart. {verdict}", float(gap)

    rows = [["Document", f"{topic[0].upper()}{topic[1:]}", "Source"]]
    for each in [*stated, *(each for each in entries if not each.finding)]:
        shown = _shown(each, table) if each.finding else "not found"
        rows.append(
            [each.name, shown, markup.cited(each.paper.place, each.finding.line.excerpt if each.finding else None)]
        )
    sources: list[Source] = []
    is_sure = not doubts and all(each.is_sure for each in stated)
    claims = [_claim(verdict, stated[0], sources, is_sure=is_sure)]
    claims += [_claim(f"{each.name}: {_shown(each, table)}", each, sources, is_sure=each.is_sure) for each in stated]
    description = " ".join([f"Compared “{topic}” in {len(stated)} of {len(entries)} documents.", *table.notes])
    text = f"{escaped(' '.join([verdict, *doubts, *table.notes]))}\n\n{markup.table(rows)}"
    return Worked(text, sources, claims, Calculation(description, value, len(stated)))


def _claim(text: str, entry: Entry, sources: list[Source], *, is_sure: bool) -> Claim:
    assert entry.finding
    mark = Mark(text, "supported" if is_sure else "unverified", entry.finding.line.excerpt, entry.finding.line.text)
    return mark.as_claim(sources, _SURE if is_sure else _UNSURE)


def _shown(entry: Entry, table: Standings) -> str:
    assert entry.finding
    if entry.figure:
        return table.shown(entry)
    text = entry.finding.line.text
    return f"“{text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + '…'}”"


def _best(best: Sequence[Entry], ranked: Sequence[Entry], table: Standings, topic: str, criterion: Criterion) -> str:
    names, shown = listed([each.name for each in best]), table.shown(best[0])
    if len(best) == len(ranked):
        return f"{names} are level: {shown}."
    word = _adjective(criterion, criterion.sign, topic, is_pair=len(ranked) == 2)
    if table.like and table.like.measure is Measure.COUNT:
        word = {"least": "fewest", "less": "fewer"}.get(word, word)
    if _is_bare(topic, criterion):
        claim = f"{'is' if len(best) == 1 else 'are jointly'} {'the ' * (len(ranked) > 2)}{word}"
    else:
        article = "" if word in ("more", "less", "fewer") else "the "
        claim = f"{'has' if len(best) == 1 else 'share'} {article}{word} {topic}"
    following = ranked[len(best)]
    assert table.like and best[0].figure
    gap = spelled(abs(table.amounts[best[0]] - table.amounts[following]), table.like)
    lead = "" if best[0].figure.is_nothing else f", a difference of {gap}"
    return f"{names} {claim}: {shown}. Next is {following.name} with {table.shown(following)}{lead}."


def _difference(pair: Sequence[Entry], table: Standings, topic: str, criterion: Criterion) -> str:
    first, second = pair
    change = table.amounts[second] - table.amounts[first]
    assert table.like
    gap, (ours, theirs) = spelled(abs(change), table.like), map(table.shown, pair)
    if not change:
        return f"The {topic} is the same for {first.name} and {second.name}: {ours}."
    is_time = table.like.measure in (Measure.DATE, Measure.CLOCK)
    if is_series([first.paper, second.paper]):
        moved = ("moved {} earlier", "moved {} later") if is_time else ("went down by {}", "went up by {}")
        return f"The {topic} {moved[change > 0].format(gap)}, from {ours} in {first.name} to {theirs} in {second.name}."
    word = _adjective(criterion, -1 if change > 0 else 1, topic, is_pair=True)
    if is_time:
        word = "earlier" if change > 0 else "later"
    about = "" if _is_bare(topic, criterion) else f" in {topic}"
    return f"{first.name} is {gap} {word} than {second.name}{about}: {ours} against {theirs}."


def _is_bare(topic: str, criterion: Criterion) -> bool:
    """Whether the adjective says it all, as "cheapest" does."""
    return topic in ("value", "size") or (topic == "price" and criterion.scale.low == "cheapest")


def _adjective(criterion: Criterion, sign: int, topic: str, *, is_pair: bool) -> str:
    word = criterion.scale.low if sign < 0 else criterion.scale.high
    if word in ("least", "most") and (criterion.form is not Form.BEST or is_about_money((topic,))):
        word = "lowest" if sign < 0 else "highest"
    return _COMPARATIVES.get(word, f"{word.removesuffix('st')}r") if is_pair else word
