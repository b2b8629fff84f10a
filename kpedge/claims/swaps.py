"""The ways in which a claim has a sentence's words in other places. An entailment model is nearly blind to order."""

from collections.abc import Sequence
from typing import NamedTuple

from kpedge.claims.words import Kind, Word, likeness

# The least `likeness` at which two words have the same place.
_SAME_PLACE, _PLAINLY_SAME_PLACE = 1.5, 2.5
_ARTICLES = ("a", "an", "the")
_BEING = ("is", "are", "was", "were", "be", "been")


class Swap(NamedTuple):
    """The claim has `ours` where the premise has `theirs`. If it `is_moved`, the premise has `ours` elsewhere.

    It `is_noun` if both follow an article or open the sentence, and have plainly the same part in it.
    """

    ours: Word
    theirs: Word
    is_moved: bool
    is_noun: bool


def swaps(claim: Sequence[Word], premise: Sequence[Word]) -> list[Swap]:
    found = []
    for at, word in enumerate(claim):
        if not word.kind:
            continue
        alike = {other: likeness(claim, at, premise, place) for place, other in enumerate(premise) if other.kind}
        own = [value for other, value in alike.items() if other.root == word.root]
        best = max(alike, key=alike.__getitem__, default=None)
        if best and alike[best] >= _SAME_PLACE and alike[best] > max(own, default=0):
            is_noun = _may_be_noun(claim, at) and _may_be_noun(premise, premise.index(best))
            found.append(Swap(word, best, bool(own), is_noun and alike[best] >= _PLAINLY_SAME_PLACE))
    return found


def are_exchanged(claim: Sequence[Word], premise: Sequence[Word]) -> bool:
    """Whether a word has taken the place of one that has taken another's, with its article or without."""
    for left_out in ((), _ARTICLES):
        ours, theirs = ([word for word in text if word.stem not in left_out] for text in (claim, premise))
        moved = [swap for swap in swaps(ours, theirs) if swap.is_moved]
        if {swap.ours.root for swap in moved} & {swap.theirs.root for swap in moved}:
            return True
    return False


def is_mirrored(claim: Sequence[Word], premise: Sequence[Word]) -> bool:
    """Whether a word has its two neighbours on the other sides, and not because one of the texts is passive."""
    ours, theirs = _places(claim), _places(premise)
    content = [word.root for word in claim if word.kind]
    for before, root, after in zip(content, content[1:], content[2:], strict=False):
        is_reversed = {before, root, after} <= theirs.keys() and theirs[after] < theirs[root] < theirs[before]
        if is_reversed and not (_agent(claim, ours[root]) or _agent(premise, theirs[root])):
            return True
    return False


def confuses_voice(passive: Sequence[Word], active: Sequence[Word]) -> bool:
    """Whether the one has "A is paid by B", and the other "A pays B"."""
    places = _places(active)
    for at, verb in enumerate(passive):
        agent, place = _agent(passive, at), places.get(verb.root)
        if not (agent and place) or active[place - 1].stem in _BEING:
            continue
        has_same_subject = any(word.kind and places.get(word.root, place) < place for word in passive[:at])
        if has_same_subject and places.get(agent.root, 0) > place:
            return True
    return False


def _may_be_noun(text: Sequence[Word], at: int) -> bool:
    return text[at].kind <= Kind.NAME and (at == 0 or text[at - 1].stem in _ARTICLES)


def _agent(text: Sequence[Word], at: int) -> Word | None:
    """B, if the word is the verb of "is paid by B"."""
    is_passive = any(word.stem in _BEING for word in text[max(at - 2, 0) : at])
    if not is_passive or [word.stem for word in text[at + 1 : at + 2]] != ["by"]:
        return None
    return next((word for word in text[at + 2 :] if word.kind), None)


def _places(text: Sequence[Word]) -> dict[str, int]:
    """Where each word first stands."""
    return {word.root: at for at, word in reversed(list(enumerate(text))) if word.kind}
