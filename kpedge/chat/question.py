"""A question, with the caller's choices for its answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from kpedge.chat.steering import Steering
from kpedge.documents import files
from kpedge.engine.generation import Sampling
from kpedge.errors import KpedgeError

DEFAULT_MAX_TOKENS = 1024
MAX_QUESTION_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Question:
    text: str
    instructions: str | None = None
    cache: bool = True
    max_tokens: int | None = None
    sampling: Sampling = Sampling()  # noqa: RUF009 (frozen)
    steering: Callable[[], Steering] = Steering
    careful: bool = False

    @classmethod
    def of(
        cls,
        text: str,
        system: str | None,
        cache: bool,
        max_tokens: int | None,
        temperature: float,
        seed: int | None,
        careful: bool = False,
    ) -> Self:
        """From a caller's arguments."""
        plain = files.normalize(files.printable(text)).strip()
        return cls(plain, system, cache, max_tokens, Sampling(temperature, seed), careful=careful)

    def __post_init__(self) -> None:
        if not self.text:
            raise KpedgeError('The question is empty. Write one, such as "How long is parental leave?"')
        if len(self.text) + len(self.instructions or "") > MAX_QUESTION_CHARACTERS:
            raise KpedgeError(f"The question is over {MAX_QUESTION_CHARACTERS:,} characters. Give long text as a file.")
        if self.max_tokens is not None and self.max_tokens < 1:
            raise KpedgeError(f"max_tokens cannot be {self.max_tokens}. Give 1 or more.")
        if not 0 <= self.sampling.temperature < math.inf:
            raise KpedgeError(f"temperature cannot be {self.sampling.temperature}. Give 0 or more.")
