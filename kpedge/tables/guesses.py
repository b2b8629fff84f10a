"""The values and columns that a question names in its own words: "eating out" for Restaurants."""

import difflib
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kpedge.tables import words
from kpedge.tables.columns import Column, Kind
from kpedge.tables.conditions import UnreadError
from kpedge.tables.mentions import MAX_CLASSES, Mention, Mentions
from kpedge.tables.query import Flow, Operation
from kpedge.tables.request import Role
from kpedge.tables.sense import Sense
from kpedge.text import languages

_PHRASES, _PHRASE_WORDS, _CANDIDATES, _FINALISTS = 2, 3, 80, 4
# How far a label has to stand out, between the middle one (0) and the phrase itself (1).
_LEAD_ALONE, _LEAD_IF_PLAUSIBLE, _LEAD_IF_ENTAILED, _LEAD_IF_SPENT = 0.4, 0.25, 0.17, 0.1
_ENTAILED, _PLAUSIBLE = 0.85, 0.1
_ALIKE, _SPELLED_LABELS = 0.84, 500


@dataclass(frozen=True)
class Judges:
    """`closeness` compares a text with others by meaning, and is empty without an embedder. `entailment` gives the
    chance that one statement follows from another, or None if there is no model that knows their language.
    """

    closeness: Callable[[str, Sequence[str]], list[float]] = lambda text, others: []
    entailment: Callable[[str, str], float | None] = lambda premise, claim: None


def resolve(sense: Sense, judges: Judges, *, is_chosen: bool) -> None:
    """Finds a meaning for each unknown word, or raises."""
    found = sense.found
    for partial in [each for each in found.values if not each.is_whole and sense.flow is Flow.OUT]:
        _prefer_class(sense, partial, judges)
    found.unknown[:] = sorted({*found.unknown, *_narrowing(sense)})
    for place in list(found.unknown):
        if mention := _misspelled(found, place):
            _adopt(sense, mention)
    phrases = _phrases(found)
    if phrases and not _are_worth_trying(found):
        raise UnreadError(found.text(phrases[0]))
    nouns = [sense.head, sense.noun_after(sense.pick), sense.noun_after(sense.asking)]
    nouns += [sense.noun_after(mark)[:1] for mark in found.of_role(Role.EACH)]
    for places in phrases:
        is_noun = any(places[-1] in noun[-1:] for noun in nouns)
        is_verb = len(places) == 1 and _is_verb(sense, places[0])
        is_anchored = found.weight >= 1 or is_chosen
        if mention := _guess(sense, places, judges, is_noun=is_noun, is_verb=is_verb, is_anchored=is_anchored):
            _adopt(sense, mention)
        elif is_noun and len(places) == 1 and _names_the_rows(found, places, judges):
            found.titled += places
            sense.doubts.append(f"I took each row to be one of the “{found.text(places)}”.")
        elif is_anchored and len(places) == 1 and (word := _in_title(sense, places, judges)):
            found.titled += places
            sense.doubts.append(f"I took “{found.text(places)}” to mean “{word}”.")
        elif is_verb and is_anchored:
            sense.doubts.append(f"The table says nothing of “{found.text(places)}”, so I took no account of that.")
        else:
            raise UnreadError(found.text(places))
    found.unknown.clear()


def add_values(change: Mentions, judges: Judges, *, is_money: bool) -> None:
    """Those that a follow-up names in its own words."""
    for place in change.unknown:
        if (mention := _misspelled(change, place)) and mention.labels:
            change.values.append(mention)
    for places in _phrases(change) if not change.values and _are_worth_trying(change) else ():
        if mention := _value(change, places, judges, is_money=is_money):
            change.values.append(mention)


def _narrowing(sense: Sense) -> list[int]:
    """Common words that cannot be passed over here: "spent on books", "how many are finished"."""
    found, frame = sense.found, sense.frame
    used = {*found.titled, *(place for each in (*found.values, *found.columns) for place in each.places)}
    used |= {place for mark in found.marks for place in mark.places}
    fixed = {each.column for each in (*found.values, *found.columns)}
    texts = [each for each in frame.of_kind(Kind.TEXT) if each not in fixed]
    has_state = any(each.is_yes_or_no or words.STATE_COLUMN.search(each.key) for each in texts)
    is_summed = sense.operation is not Operation.COUNT and sense.flow is Flow.OUT
    places = []
    for place, word in enumerate(sense.words):
        before = [each for each in sense.words[:place] if each not in ("the", "my", "our")][-1:]
        is_object = before in (["on"], ["for"]) and (sense.flow or not found.values)
        is_topic = word in words.TOPICS and (
            is_object or (is_summed and not (found.values or found.unknown or sense.pick))
        )
        is_state = word in words.STATES and has_state and sense.operation in (Operation.COUNT, Operation.LIST)
        if place not in used and (is_state or (is_topic and not found.is_verb(place))):
            places.append(place)
    return places


def _adopt(sense: Sense, mention: Mention) -> None:
    found = sense.found
    (found.values if mention.labels else found.columns).append(mention)
    found.values.sort(key=lambda each: each.places)
    found.unknown[:] = [place for place in found.unknown if place not in mention.places]
    sense.guessed |= sense.said(list(mention.places))
    meant = " or ".join(sorted(mention.labels)[:3]) or mention.column.name
    rivals = f" It could also be {' or '.join(sorted(mention.rivals))}." if mention.rivals else ""
    sense.doubts.append(f"I took “{found.text(mention.places)}” to mean {meant}.{rivals}")


def _guess(
    sense: Sense, places: tuple[int, ...], judges: Judges, *, is_noun: bool, is_verb: bool, is_anchored: bool
) -> Mention | None:
    """What is counted is likelier a column, and what money went on is likelier a value."""
    found, is_money = sense.found, sense.flow is Flow.OUT
    column_first = is_noun and not is_money
    if column_first and not is_anchored:
        return None
    mention = _column(found, places, judges) if column_first else None
    if not mention and (found.frame.is_spreadsheet or found.frame.is_log or found.weight >= 1):
        mention = _value(found, places, judges, is_money=is_money)
        is_second = mention and any(each.column is mention.column for each in found.values)
        mention = None if is_second and not sense.says(r"(?:and|or|plus|und)\b") else mention
    if not mention and is_anchored and not column_first and not is_verb:
        mention = _column(found, places, judges)
    return mention


def _is_verb(sense: Sense, place: int) -> bool:
    """One that can be done without: "how many pupils reached over 50", but not "how many pupils failed"."""
    found = sense.found
    follows_noun = place - 1 in (*sense.head, *sense.noun_after(sense.asking)) and sense.words[place].endswith("ed")
    if not (found.is_verb(place) or follows_noun):
        return False
    if sense.pick or (sense.asking and not sense.asks(Role.COUNT) and not sense.asks(Role.LIST)):
        return True
    is_measured = any(each.column.kind is Kind.NUMBER and each.places[0] in sense.head for each in found.columns)
    objects = [each.places[0] for each in found.values] + [mark.places[0] for mark in found.of_role(Role.BOUND)]
    return is_measured or any(0 < start - place <= 3 for start in objects) or sense.words[place - 1] in ("i", "we")


def _phrases(found: Mentions) -> list[tuple[int, ...]]:
    """The unknown words, as far as they stand together."""
    runs = words.runs(found.unknown)
    marked = {place for mark in found.marks for place in mark.places}
    for run in runs:
        after = run[-1] + 1
        if found.request.words[after : after + 1] in (["out"], ["off"], ["shopping"]) and after not in marked:
            run.append(after)
    return list(map(tuple, runs))


def _are_worth_trying(found: Mentions) -> bool:
    """A name that the table lacks has no other words, and the models take "unsolved" for "solved"."""
    said, runs = found.request.words, _phrases(found)
    if len(runs) > _PHRASES or any(len(run) > _PHRASE_WORDS for run in runs):
        return False
    if any(not said[place].isalpha() or said[place].startswith(("un", "non")) for place in found.unknown):
        return False
    return found.request.names.isdisjoint(found.unknown) or languages.of(" ".join(said)) == "de"


def _misspelled(found: Mentions, place: int) -> Mention | None:
    word = found.request.words[place]
    if len(word) < 6 or not word.isalpha():
        return None

    def alike(text: str) -> list[str]:
        # "Unpaid" is no slip for "paid".
        known = [each for each in set(words.of(text)) if each[0] == word[0] and abs(len(each) - len(word)) < 3]
        return difflib.get_close_matches(word, sorted(known), 1, _ALIKE)

    for column in found.frame.columns:
        if alike(column.name):
            return Mention((place,), column)
        is_short = column.kind is Kind.TEXT and len(column.labels) <= _SPELLED_LABELS
        if is_short and (meant := alike(" ".join(column.labels))):
            return Mention((place,), column, column.holders(words.stem(meant[0])))
    return None


def _prefer_class(sense: Sense, mention: Mention, judges: Judges) -> None:
    """Money spent "on food" is that for Groceries, and not only what went to Pennant Foods."""
    found, start = sense.found, mention.places[0]
    is_name = mention.column.rank_as("where") is not None and start not in found.request.names
    if is_name and sense.words[start - 1] in ("on", "for") and len(mention.places) == 1:
        guessed = _value(found, mention.places, judges, is_money=True)
        if guessed and guessed.column is not mention.column:
            label = next(iter(guessed.labels))
            if (judges.entailment(_spent_on(label.lower()), _spent_on(sense.words[start])) or 0) >= _ENTAILED:
                found.values.remove(mention)
                _adopt(sense, guessed)


def _value(found: Mentions, places: tuple[int, ...], judges: Judges, *, is_money: bool) -> Mention | None:
    frame = found.frame
    classes = [each for each in frame.of_kind(Kind.TEXT) if len(each.labels) <= MAX_CLASSES and not each.is_yes_or_no]
    # The names of people and firms mean nothing.
    classes = [each for each in classes if each.rank_as("who") is None or each.rank_as("class") is not None]
    owners: dict[str, Column] = {}
    for column in sorted(classes, key=lambda each: len(each.labels)):
        if len(owners) + len(column.labels) <= _CANDIDATES and (not owners or len(column.labels) < frame.size):
            owners |= {label: column for label in column.labels if label not in owners and len(label) < 40}

    def statement(label: str, text: str) -> str:
        return _spent_on(text) if is_money else f"The {owners[label].key} is {text}."

    least = _LEAD_IF_SPENT if is_money else _LEAD_IF_ENTAILED
    if not (labels := _choose(found.text(places), list(owners), judges, statement, least)):
        return None
    return Mention(places, owners[labels[0]], frozenset(labels[:1]), rivals=frozenset(labels[1:]))


def _spent_on(text: str) -> str:
    return f"We spent money on {text}."


def _column(found: Mentions, places: tuple[int, ...], judges: Judges) -> Mention | None:
    by_name = {each.key: each for each in found.frame.columns if each.kind is not Kind.DATE}
    names = _choose(found.text(places), list(by_name), judges, lambda _, text: f"The table gives the {text}.")
    return Mention(places, by_name[names[0]]) if names else None


def _names_the_rows(found: Mentions, places: tuple[int, ...], judges: Judges) -> bool:
    """As "employees" does in a table called "staff"."""
    frame, is_anchored = found.frame, found.weight >= 1
    names = [word for word in frame.title.split() if word.isalpha() and word not in words.SMALL]
    names += [each.key for each in (frame.columns if is_anchored else frame.of_kind(Kind.TEXT)[:1])]
    if is_anchored and any(each.rank_as("who") is not None for each in frame.columns):
        names.append("people")
    leads = _leads(found.text(places), names, judges)
    return max(leads.values(), default=0) >= (_LEAD_IF_PLAUSIBLE if is_anchored else _LEAD_ALONE)


def _in_title(sense: Sense, places: tuple[int, ...], judges: Judges) -> str:
    """The word of the table's name that it stands for, as "xmas" does for "Christmas". Empty if there is none."""
    found = sense.found
    least = _LEAD_ALONE if sense.flow else _LEAD_IF_PLAUSIBLE  # What money went on is likelier a part than the whole.
    names = [word for word in found.frame.title.split() if word.isalpha() and word not in words.SMALL]
    names = [word for word in names if words.stem(word) not in found.request.stems]
    leads = _leads(found.text(places), names, judges)
    return max((word for word in leads if leads[word] >= least), key=leads.__getitem__, default="")


def _choose(
    phrase: str,
    labels: list[str],
    judges: Judges,
    statement: Callable[[str, str], str],
    least: float = _LEAD_IF_ENTAILED,
) -> list[str]:
    """Those that fit, the best first.

    The embedder knows what is near, and the entailment model tells a kind of a thing from a thing like it.
    """
    leads = _leads(phrase, labels, judges)
    ranked = sorted(leads, key=leads.__getitem__, reverse=True)[:_FINALISTS]
    entailed: list[str] = []
    plausible: list[str] = []
    for label in (each for each in ranked if leads[each] >= least):
        ours, theirs = statement(label, phrase), statement(label, label.lower())
        if (chance := judges.entailment(ours, theirs)) is None:
            return entailed or [each for each in ranked[:1] if leads[each] >= _LEAD_ALONE]
        if chance >= _ENTAILED:
            entailed.append(label)
        elif label == ranked[0] and chance >= _PLAUSIBLE:
            is_near = leads[label] >= _LEAD_IF_PLAUSIBLE or (judges.entailment(theirs, ours) or 0) >= _ENTAILED
            plausible += [label] if is_near else []
    return entailed or plausible


def _leads(phrase: str, labels: list[str], judges: Judges) -> dict[str, float]:
    scores = judges.closeness(phrase, [phrase, *map(str.lower, labels), *words.UNRELATED]) if labels else []
    if not scores:
        return {}
    itself, middle = scores[0], statistics.median(scores[1:])
    return {
        label: (score - middle) / max(itself - middle, 1e-6) for label, score in zip(labels, scores[1:], strict=False)
    }
