"""A question's stages, and each of its drafts, take the same few passages apart."""

import functools
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")
_TEXTS, _CHARACTERS = 512, 4000


def remembered(function: Callable[[str], _Result]) -> Callable[[str], _Result]:
    """For the last texts that were no longer than a passage. Its results are shared, and must not be changed."""
    remembering = functools.lru_cache(_TEXTS)(function)

    @functools.wraps(function)
    def call(text: str) -> _Result:
        return remembering(text) if len(text) <= _CHARACTERS else function(text)

    return call
