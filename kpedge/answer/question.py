"""A question, with the caller's choices for its answer."""

import contextlib
import dataclasses
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from kpedge.answer.thread import Thread, as_text
from kpedge.engine.generation import Sampling
from kpedge.errors import KpedgeError, Remedy
from kpedge.ingest.intake import PathLike
from kpedge.runtime.steering import Steering
from kpedge.settings import OFF, Settings

DEFAULT_MAX_TOKENS = 1024
DEFAULT_THINKING_TOKENS = 4096
MAX_QUESTION_CHARACTERS = 1_000_000
MAX_STOPS, MAX_STOP_CHARACTERS = 64, 1000
# The fields of `Sampling` that a caller can set by name, with their least and greatest values.
_RANGES = {
    "top_p": (0, 1),
    "top_k": (0, 1_000_000),
    "min_p": (0, 1),
    "frequency_penalty": (-2, 2),
    "presence_penalty": (-2, 2),
    "repeat_penalty": (0.1, 10),
}


class ArgumentError(KpedgeError):
    """The caller's `argument` of that name is wrong."""

    def __init__(self, argument: str, cause: str, remedy: Remedy | None = None) -> None:
        super().__init__(cause, remedy)
        self.argument = argument


@contextlib.contextmanager
def blaming(argument: str) -> Iterator[None]:
    """An error of no special kind becomes that argument's."""
    try:
        yield
    except KpedgeError as error:
        if type(error) is not KpedgeError:
            raise
        raise ArgumentError(argument, error.cause, error.remedy) from error


def with_question_mark(text: str) -> str:
    """For the models that only choose, so that their work holds whether or not the user types one."""
    return f"{text}?" if text[-1:].isalnum() else text


@dataclass(frozen=True)
class Question:
    """It is about the files at `paths`, or else about `packs`: all of them if None, and none if empty."""

    text: str
    instructions: str | None = None
    cache: bool = True
    max_tokens: int | None = None
    sampling: Sampling = Sampling()  # noqa: RUF009 (frozen)
    steering: Callable[[], Steering] = Steering
    careful: bool = False
    stops: Sequence[str] = ()
    think: bool = False
    packs: Sequence[str] | None = None
    paths: Sequence[PathLike] = ()
    thread: Thread = Thread()  # noqa: RUF009 (frozen)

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
        return cls(as_text(text), system, cache, max_tokens, Sampling(temperature, seed), careful=careful)

    @property
    def limit(self) -> int:
        return self.max_tokens or (DEFAULT_THINKING_TOKENS if self.think else DEFAULT_MAX_TOKENS)

    def sampled(self, choices: Mapping[str, float] | None) -> Self:
        chosen: dict[str, Any] = {}
        for name, value in (choices or {}).items():
            if name not in _RANGES:
                raise ArgumentError("sampling", f"sampling has no {name!r}. Give {', '.join(_RANGES)}.")
            least, most = _RANGES[name]
            if not (isinstance(value, int | float) and least <= value <= most):
                raise ArgumentError(name, f"{name} cannot be {value!r}. Give a number from {least} to {most:,}.")
            chosen[name] = int(value) if name == "top_k" else value
        return dataclasses.replace(self, sampling=dataclasses.replace(self.sampling, **chosen))

    @blaming("schema")
    def shaped(self, stop: str | Sequence[str] | None, schema: Mapping[str, object] | None) -> Self:
        stops = [stop] if isinstance(stop, str) else list(stop or ())
        if len(stops) > MAX_STOPS or not all(isinstance(s, str) and len(s) <= MAX_STOP_CHARACTERS for s in stops):
            raise ArgumentError(
                "stop", f"stop takes up to {MAX_STOPS} texts of up to {MAX_STOP_CHARACTERS:,} characters."
            )
        shaped = dataclasses.replace(self, stops=list(filter(None, stops)))
        if schema is None:
            return shaped
        from kpedge.engine import schemas

        try:
            text = json.dumps({**schema}, ensure_ascii=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise KpedgeError('schema is a JSON schema as a dict, such as {"type": "object"}.') from error
        schemas.grammar_of(text)  # A wrong one fails before anything is read.
        sampling = dataclasses.replace(self.sampling, schema=text)
        return dataclasses.replace(shaped, sampling=sampling)

    def thinking(self, settings: Settings, think: bool | None = None) -> Self:
        """None leaves it to the setting. JSON has to start at the first token, so it leaves no room for a thought."""
        wanted = settings.thinking != OFF if think is None else bool(think)
        return dataclasses.replace(self, think=wanted and not self.sampling.schema)

    def __post_init__(self) -> None:
        if not self.text:
            raise KpedgeError('The question is empty. Write one, such as "How long is parental leave?"')
        if len(self.text) + len(self.instructions or "") > MAX_QUESTION_CHARACTERS:
            raise KpedgeError(f"The question is over {MAX_QUESTION_CHARACTERS:,} characters. Give long text as a file.")
        if self.max_tokens is not None and self.max_tokens < 1:
            raise KpedgeError(f"max_tokens cannot be {self.max_tokens}. Give 1 or more.")
        if not 0 <= self.sampling.temperature < math.inf:
            raise KpedgeError(f"temperature cannot be {self.sampling.temperature}. Give 0 or more.")
