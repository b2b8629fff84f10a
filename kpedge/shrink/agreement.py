"""Whether two answers to a question say the same."""

from kpedge.text import terms


def agree(question: str, one: str, other: str) -> bool:
    """They do if the shorter has no other numbers than the longer, and half of its new words are in that."""
    known = _words(f"{question} according text")
    shorter, longer = sorted((_words(one) - known, _words(other) - known), key=len)
    if not shorter:
        return not longer
    return 2 * len(shorter & longer) >= len(shorter) and not any(word[0].isdigit() for word in shorter - longer)


def _words(text: str) -> set[str]:
    return {terms.forms(word)[-1] for word in terms.words(text) if not terms.is_asking(word)}
