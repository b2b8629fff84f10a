"""The verdict on one claim, from an entailment model and from the exact comparison of what the model is blind to."""

import itertools
import re
from collections.abc import Callable, Iterator

from kpedge.claims import conflicts
from kpedge.claims.premise import MONTHS, as_prose, cells, focus, roots, statements
from kpedge.claims.quantities import quantities, units
from kpedge.claims.swaps import Swap, are_exchanged, confuses_voice, is_mirrored, swaps
from kpedge.claims.words import NEGATIONS, Kind, words
from kpedge.results import Verdict
from kpedge.text import languages

# Given a premise and a hypothesis: how likely it is that the one entails the other, and that it contradicts it.
Chances = Callable[[str, str], tuple[float, float]]

# The least chance of entailment. The model leans to it when nearly all words agree, so one changed word needs more.
_ENTAILED, _ENTAILED_DESPITE_CHANGE = 0.5, 0.9
_CONTRADICTED, _SAME_MEANING = 0.8, 0.7
# The model also calls a sentence about something else a contradiction. So it must have this share of a claim's words.
_SAME_SUBJECT = 0.7
# How many other versions of a claim the model is asked about, at most, and by how much one has to follow better.
_RIVALS, _BETTER = 4, 0.01
_FULL_NAME = re.compile(r"\b(?!The )[A-Z][a-z]+(?: [A-Z][a-z]+)+")


def judge(claim: str, premise: str, chances: Chances, label: str = "") -> Verdict:
    """`premise` is a sentence or a row with its neighbours, and `label` says where it is, as by file and heading."""
    if _is_verbatim(claim, premise):
        return "supported"
    if _differs_only_in_numbers(claim, premise):
        return "contradicted"
    claim = as_prose(" ".join(statements(claim)))
    statement, evidence = focus(claim, premise, label)
    if not (roots(claim) and statement and languages.may_be_english(claim) and languages.may_be_english(statement)):
        return "unverified"

    entails, contradicts = chances(evidence, claim)
    if contradicts >= _CONTRADICTED and len(roots(claim) & roots(evidence)) >= _SAME_SUBJECT * len(roots(claim)):
        return "contradicted"
    is_supported = (
        entails >= _ENTAILED
        and _has_particulars(claim, evidence, f"{label}\n{premise}")
        and not _is_opposite(claim, evidence)
        and not _has_other_cell(claim, statement)
        and _keeps_roles(claim, evidence, entails, chances)
    )
    return "supported" if is_supported else "unverified"


def _is_verbatim(claim: str, premise: str) -> bool:
    """Only whole sentences count, since a part of one may leave out its "not" or its "if"."""
    ours, theirs = (
        [(each[0].lower() + each[1:]).rstrip(".!。") for each in statements(text)] for text in (claim, premise)
    )
    return bool(roots(claim)) and bool(ours) and set(ours) <= set(theirs)


def _differs_only_in_numbers(claim: str, premise: str) -> bool:
    """That takes no model, and holds in any language. Another sentence of that shape may be about something else."""

    def parts(text: str) -> tuple[list[str], list[str]]:
        found = words(text)
        return [each.stem if each.kind is not Kind.NUMBER else "" for each in found], [each.stem for each in found]

    shape, exact = parts(claim)
    alike = [own for their_shape, own in map(parts, statements(premise)) if their_shape == shape]
    return (
        len(alike) == 1 and sum(map(bool, shape)) > 2 and sum(a != b for a, b in zip(exact, alike[0], strict=True)) == 1
    )


def _has_particulars(claim: str, evidence: str, surroundings: str) -> bool:
    """Whether the evidence has the claim's numbers, units and dates, and its surroundings have the claim's names."""
    given = quantities(evidence)
    for quantity in quantities(claim):
        is_article = claim[quantity.start : quantity.end].lower() in ("one", "first")
        if not is_article and not any(map(quantity.agrees_with, given)):
            return False
    if not units(claim) <= units(evidence) | {unit for each in given for unit in (each.unit, each.per)}:
        return False
    near, around = ({word.stem for word in words(text)} for text in (evidence, surroundings))
    for at, word in enumerate(words(claim)):
        if word.kind is Kind.DATE and word.text.isalpha():
            if word.stem not in near and not (word.text in MONTHS and word.stem[:3] in near):
                return False
        elif word.kind is Kind.NAME and (at or not word.text.istitle()) and word.stem not in near | around:
            return False
    return True


def _is_opposite(claim: str, evidence: str) -> bool:
    """The words of an opposite are none if only one side is negated: "at least" is "not less than"."""
    ours, theirs = (any(word.stem in NEGATIONS for word in words(text)) for text in (claim, evidence))
    return ours == theirs and conflicts.is_opposite(claim, evidence)


def _has_other_cell(claim: str, statement: str) -> bool:
    """Whether it names one column of a row, and gives another's value."""
    said, is_missed, is_borrowed = roots(claim), False, False
    for name, value in cells(statement)[1:]:
        is_named, given = roots(name) <= said, roots(value)
        is_missed |= is_named and not given & said
        is_borrowed |= not is_named and bool(given) and given <= said
    return is_missed and is_borrowed


def _keeps_roles(claim: str, evidence: str, entails: float, chances: Chances) -> bool:
    """Whether each word has the part that the evidence gives it, or that of a word with the same meaning."""
    ours, theirs = words(claim), words(evidence)
    changed = swaps(ours, theirs)
    if are_exchanged(ours, theirs) or confuses_voice(ours, theirs) or confuses_voice(theirs, ours):
        return False
    is_doubtful = changed or is_mirrored(ours, theirs) or conflicts.denies(ours, theirs)
    if is_doubtful and entails < _ENTAILED_DESPITE_CHANGE:
        return False
    # In a sentence, the model takes "tenant" for "landlord". Asked about the two nouns alone, it does not.
    replaced = [swap for swap in changed if swap.is_noun and not swap.is_moved]
    if any(chances(f"The {swap.theirs.text}.", f"The {swap.ours.text}.")[0] < _SAME_MEANING for swap in replaced):
        return False
    rivals = list(dict.fromkeys(_rivals(claim, evidence, changed)))[:_RIVALS]
    return all(chances(evidence, rival)[0] <= entails + _BETTER for rival in rivals)


def _rivals(claim: str, evidence: str, changed: list[Swap]) -> Iterator[str]:
    """The claim with another of the evidence's words or numbers. If that follows better, it has mixed them up."""
    for ours, theirs, is_moved, _ in changed:
        if is_moved:
            yield claim[: ours.start] + theirs.text + claim[ours.end :]
    for one, other in itertools.combinations(dict.fromkeys(_FULL_NAME.findall(evidence)), 2):
        if one in claim or other in claim:
            yield other.join(part.replace(other, one) for part in claim.split(one))
    claimed = quantities(claim)
    for quantity in claimed:
        for other in quantities(evidence):
            if other.unit == quantity.unit and other.value not in {each.value for each in claimed}:
                yield claim[: quantity.start] + evidence[other.start : other.end] + claim[quantity.end :]
