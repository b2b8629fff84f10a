"""Finds the sentence that a claim comes from, and compares the two. Numbers, dates and names have to agree exactly."""

import collections
import functools
import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kpedge.claims import conflicts
from kpedge.claims.scene import Scene, pairs
from kpedge.claims.words import NEGATIONS, Kind, Span, Word, words
from kpedge.results import Verdict
from kpedge.text import languages

# The least share of a claim's new words that its sentences must have: to support it, and to be about the same thing.
_SUPPORTED, _SAME_SUBJECT = 0.75, 0.6
# What a word counts for in finding the sentence if the question has it too, and what a shared pair of words does.
_ASKED_WEIGHT, _PAIR_WEIGHT = 0.6, 1.0
# Of a claim with more numbers, dates and names, such as a long list, the rest only have to be in its sentence.
_PLACED = 40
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
    asserted = [at for at, word in enumerate(claim) if word.is_exact and not conflicts.is_negated(claim, at)]
    said = [word for at, word in enumerate(claim) if word.kind and (not word.is_exact or at in asserted)]
    fact = [word for word in said if (word.stem not in given if word.is_exact else word.root not in scene.weights)]
    if not (numbers := _closest(scene, claim, fact)):
        return Support("unverified", fact)
    there = [word for number in numbers for word in scene.sentences[number].words]
    stems = collections.defaultdict(set)
    for word in there:
        stems[word.root].add(word.stem)
    present = {word for word in content if _is_in(word, stems.get(word.root, ()))}
    weighty = [word for word in content if word.root not in _LIGHT]
    found = _share(scene, [word for word in fact if word.root not in _LIGHT] or content, present)

    astray = _astray(scene, claim, asserted, numbers, given)
    rest = _share(scene, [word for word in weighty if word not in astray], present)
    place = functools.partial(conflicts.rival, claim, there=there, is_alike=rest >= _SUPPORTED)
    rivals = {claim[at]: rival for at in asserted[:_PLACED] if (rival := place(at, is_absent=claim[at] in astray))}
    cell = conflicts.other_cell(claim, fact, scene.seen[scene.owners[numbers[0]]].passage.text, there)
    denies, sentences = conflicts.denies(claim, there), " ".join(map(scene.text, numbers))
    is_verbatim = len(content) > 1 and found == 1 and len(pairs(claim) - pairs(there)) <= _NEGATING_PAIRS
    # German writes every noun as a name, and one noun can stand for another.
    replaced = [
        word for word in astray if word in rivals and not (word.kind is Kind.NAME and languages.is_german(text))
    ]

    verdict: Verdict = "unverified"
    if cell or (replaced and rest >= _SAME_SUBJECT) or (denies and is_verbatim and not given & NEGATIONS):
        verdict = "unverified" if languages.differ(text, sentences) else "contradicted"
    elif found >= _SUPPORTED and not (astray or rivals or denies or conflicts.is_opposite(text, sentences)):
        verdict = "supported"
    wanted = {word.root for word in content}
    shown = sorted([*(word for word in there if word.root in wanted), *rivals.values(), *filter(None, [cell])])
    return Support(verdict, fact, found, numbers, (shown[0].start, shown[-1].end))


def unseen_pairs(scene: Scene) -> set[tuple[str, str]]:
    """The question's neighbouring words that no passage has. One alone is mostly just a rewording."""
    seen = {word.root for title in scene.titles for word in title}.union(scene.counts, _LIGHT)
    unseen = {word.root for word in scene.asked.words if word.kind is Kind.PLAIN and len(word.text) > 1} - seen
    return {pair for pair in pairs(scene.asked.words) if unseen.issuperset(pair)}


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


def _share(scene: Scene, part: Sequence[Word], present: set[Word]) -> float:
    weights = {word.stem: (scene.rarity(word.root), word in present) for word in part}.values()
    return sum(weight for weight, is_there in weights if is_there) / (sum(weight for weight, _ in weights) or 1)


def _astray(
    scene: Scene, claim: Sequence[Word], asserted: Sequence[int], numbers: Sequence[int], given: set[str]
) -> set[Word]:
    """Of the numbers, dates and names at the `asserted` places, those that the sentences lack.

    What the question names may stand elsewhere in the passage, and one of its names there is enough.
    """
    stems, owner = {word.stem for number in numbers for word in scene.sentences[number].words}, scene.owners[numbers[0]]
    around = [*scene.titles[owner], *scene.words_of(owner)]
    wider, joined = {word.stem for word in around}, pairs(around)
    is_named = any(word.kind is Kind.NAME and word.stem in given & wider for word in claim)

    def is_there(at: int, word: Word) -> bool:
        if word.stem in given:
            return word.stem in wider or (word.kind is Kind.NAME and is_named)
        # "Nikola" only completes a name where the sentence has "Tesla", if the passage has both together.
        whole = [pair for pair in itertools.pairwise(claim[max(at - 1, 0) : at + 2]) if pair[0].kind is pair[1].kind]
        names = [{one.stem, two.stem} for one, two in whole if (one.root, two.root) in joined]
        return word.stem in stems or (word.kind is Kind.NAME and any(name & stems for name in names))

    return {claim[at] for at in asserted if not is_there(at, claim[at])}


def _is_in(word: Word, stems: Collection[str]) -> bool:
    """Two forms of a word may differ in their last quarter."""
    shorter = (sorted((word.stem, stem), key=len) for stem in stems)
    return any(other.startswith(one[: len(one) - len(one) // 4]) for one, other in shorter)
