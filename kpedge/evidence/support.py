"""Finds the sentence that a claim comes from, and compares the two. Numbers, dates and names have to agree exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.evidence.scene import Scene, pairs
from kpedge.evidence.words import NEGATIONS, Kind, Span, Word, words
from kpedge.library import languages
from kpedge.results import Verdict

# The least share of a claim's new words that its sentences must have: to support it, and to be about the same thing.
_SUPPORTED, _SAME_SUBJECT = 0.75, 0.6
# What a word counts for in finding the sentence if the question has it too, and what a shared pair of words does.
_ASKED_WEIGHT, _PAIR_WEIGHT = 0.6, 1.0
# How many neighbours on each side say which place in a sentence a word has.
_AROUND = 4
# The least `_likeness` at which two words have the same place.
_SAME_PLACE = 1.5
# The pairs of words that "does not" can change.
_NEGATING_PAIRS = 3
# A model adds these as it rewords, and they say nothing that could be wrong.
_LIGHT = frozenset(
    word.root
    for word in words(
        "approximately around become called come include known located name number occur out people place refer "
        "roughly take term total typically use year"
    )
)


@dataclass(frozen=True)
class Support:
    """`fact` has the claim's words that the question lacks, and `found` the share of them in `sentences`.

    `quote` is a span in the passage of those sentences.
    """

    verdict: Verdict
    fact: list[Word]
    found: float = 0.0
    sentences: Sequence[int] = ()
    quote: Span = (0, 0)


def compare(scene: Scene, text: str, claim: Sequence[Word]) -> Support:
    content = [word for word in claim if word.kind]
    given = {word.stem for word in scene.asked.words}
    fact = [word for word in content if (word.stem not in given if word.is_exact else word.root not in scene.weights)]
    if not (numbers := _closest(scene, claim, fact)):
        return Support("unverified", fact)
    there = [word for number in numbers for word in scene.sentences[number].words]
    roots, wanted = {word.root for word in there}, {word.root for word in content}
    found = _share(scene, [word for word in fact if word.root not in _LIGHT] or content, roots)

    astray = _astray(scene, claim, numbers, given)
    rest = _share(scene, [word for word in content if word not in astray and word.root not in _LIGHT], roots)
    doubtful = [at for at, word in enumerate(claim) if word.is_exact and (word in fact or word in astray)]
    rivals = {at: rival for at in doubtful if (rival := _rival(claim, at, there, claim[at] in astray, rest))}
    denies = not given & NEGATIONS and _denies(claim, roots) != _denies(there, wanted)
    is_verbatim = len(content) > 1 and found == 1 and len(pairs(claim) - pairs(there)) <= _NEGATING_PAIRS

    verdict: Verdict = "unverified"
    if (rest >= _SAME_SUBJECT and any(claim[at] in astray for at in rivals)) or (denies and is_verbatim):
        if not languages.differ(text, " ".join(map(scene.text, numbers))):
            verdict = "contradicted"
    elif found >= _SUPPORTED and not (astray or rivals or denies):
        verdict = "supported"
    shown = sorted([*(word for word in there if word.root in wanted), *rivals.values()])
    return Support(verdict, fact, found, numbers, (shown[0].start, shown[-1].end))


def _closest(scene: Scene, claim: Sequence[Word], fact: Sequence[Word]) -> list[int]:
    """One sentence, and a neighbour of it if the claim draws on that too."""
    weights = {word.root: _ASKED_WEIGHT * scene.rarity(word.root) for word in claim if word.kind}
    weights |= {word.root: scene.rarity(word.root) for word in fact}
    joined = pairs(claim)
    scores = {
        number: sum(weights[root] for root in shared) + _PAIR_WEIGHT * len(joined & sentence.pairs)
        for number, sentence in enumerate(scene.sentences)
        if (shared := weights.keys() & sentence.roots)
    }
    if not scores:
        return []
    best = max(scores, key=scores.__getitem__)
    lacking = joined - scene.sentences[best].pairs
    beside = [each for each in (best - 1, best + 1) if each in scores and scene.owners[each] == scene.owners[best]]
    more = {each: len(lacking & scene.sentences[each].pairs) for each in beside}
    return sorted([best, *(each for each in more if more[each] == max(3, *more.values()))][:2])


def _share(scene: Scene, part: Sequence[Word], roots: set[str]) -> float:
    weights = {word.root: scene.rarity(word.root) for word in part}
    return sum(weight for root, weight in weights.items() if root in roots) / (sum(weights.values()) or 1)


def _astray(scene: Scene, claim: Sequence[Word], numbers: Sequence[int], given: set[str]) -> list[Word]:
    """The claim's numbers, dates and names that the sentences lack.

    What the question names may stand elsewhere in the passage, and one of its names there is enough.
    """
    stems, owner = {word.stem for number in numbers for word in scene.sentences[number].words}, scene.owners[numbers[0]]
    wider = {word.stem for word in (*scene.titles[owner], *scene.words_of(owner))}
    is_named = any(word.kind is Kind.NAME and word.stem in given & wider for word in claim)

    def is_there(at: int, word: Word) -> bool:
        if word.stem in given:
            return word.stem in wider or (word.kind is Kind.NAME and is_named)
        # "Nikola" only completes a name where the sentence has "Tesla".
        beside = (each for each in claim[max(at - 1, 0) : at + 2] if each.kind is word.kind is Kind.NAME)
        return word.stem in stems or (word.stem in wider and any(each.stem in stems for each in beside))

    return [word for at, word in enumerate(claim) if word.is_exact and not is_there(at, word)]


def _rival(claim: Sequence[Word], at: int, there: Sequence[Word], is_astray: bool, rest: float) -> Word | None:
    """What the sentences have in the place of the claim's word, if that is another of its kind."""
    word, own = claim[at], {each.stem for each in claim}
    likeness = {other: _likeness(claim, at, there, place) for place, other in enumerate(there) if _is_like(word, other)}
    here = max((value for other, value in likeness.items() if other.stem == word.stem), default=0.0)
    others = [other for other in likeness if other.stem not in (own if is_astray else {word.stem})]
    if not others:
        return None
    best = max(others, key=likeness.__getitem__)
    # A sentence that has all the rest, and one other number or date, needs no more than that to disagree.
    is_the_only = is_astray and word.kind is not Kind.NAME and len(others) == 1 and rest >= _SUPPORTED
    return best if is_the_only or likeness[best] >= here + _SAME_PLACE else None


def _is_like(word: Word, other: Word) -> bool:
    """A month is not like a year."""
    is_same_form = word.kind is not Kind.DATE or word.text.isalpha() == other.text.isalpha()
    return word.stem == other.stem or (word.kind is other.kind and is_same_form)


def _likeness(claim: Sequence[Word], at: int, there: Sequence[Word], place: int) -> float:
    """How many of two words' neighbours agree, counting outwards until one does not. A filler counts half."""
    total = 0.0
    for side in (-1, 1):
        for step in range(side, side * (_AROUND + 1), side):
            inside = 0 <= at + step < len(claim) and 0 <= place + step < len(there)
            if not inside or claim[at + step].root != there[place + step].root:
                break
            total += 1 if claim[at + step].kind else 0.5
    return total


def _denies(part: Sequence[Word], roots: set[str]) -> bool:
    """Whether a negation stands just before one of these roots."""
    after = (part[at + 1 : at + 1 + _AROUND] for at, word in enumerate(part) if word.stem in NEGATIONS)
    return any(next((word.root in roots for word in following if word.kind), False) for following in after)
