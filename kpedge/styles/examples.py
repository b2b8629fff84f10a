"""What the model makes of a style's pairs: their difference in values, and which side of a pair it leans to."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kpedge.engine import batch
from kpedge.engine.batch import Start
from kpedge.engine.tail import common_length
from kpedge.errors import KpedgeError
from kpedge.kv import values
from kpedge.kv.state import State
from kpedge.kv.values import Vector
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.steering import Steering
from kpedge.store.pairs import Pair

_ANY_PROMPT = "Write something for me."
# An answer takes on a style, or fails to, in the few tokens after the two sides part.
_SCORED_TOKENS = 6
_SCORED_PAIRS = 8


@dataclass(frozen=True)
class Example:
    """A pair in tokens. Both answers end with the token that ends a turn."""

    prompt: list[int]
    positive: list[int]
    negative: list[int]

    @property
    def size(self) -> int:
        return len(self.prompt) + len(self.positive) + len(self.negative)


def tokenize(llm: ChatModel, pairs: Sequence[Pair]) -> list[Example]:
    vocabulary, examples = llm.model.vocabulary, []
    for number, pair in enumerate(pairs, 1):
        prompt = llm.prompts.encode(None, pair.prompt or _ANY_PROMPT)
        end = next(filter(vocabulary.ends_turn, reversed(prompt)), vocabulary.eos)
        sides = [[*vocabulary.encode(text, controls=False), end] for text in (pair.positive, pair.negative)]
        if (size := len(prompt) + max(map(len, sides))) > llm.model.context_length:
            raise KpedgeError(
                f"Pair {number:,} has {size:,} tokens, and this model can see {llm.model.context_length:,}. "
                "Shorten it: a sentence or two on each side is enough."
            )
        if sides[0] != sides[1]:
            examples.append(Example(prompt, *sides))
    if not examples:
        raise KpedgeError("To this model, both sides of every pair are the same. Make them differ more.")
    return examples


class PromptReader:
    """Reads prompts that have no bank, and their common opening only once."""

    def __init__(self, llm: ChatModel) -> None:
        self._context = llm.context
        one, other = (llm.prompts.encode(None, question) for question in ("What", "name"))
        self._opening = one[: common_length(one, other)]
        self._context.begin(len(one))
        self._context.read(self._opening)
        self.opening = self._context.save()

    def read(self, tokens: Sequence[int]) -> State:
        if common_length(self._opening, tokens) == len(self._opening):
            self._context.restore(self.opening)
        else:
            self._context.begin(len(tokens))
        self._context.read(tokens[self._context.position :])
        return self._context.save()

    def start(self, tokens: Sequence[int]) -> Start:
        """As an answer without a bank starts: all but the last token is there to be steered."""
        return Start(self.read(tokens[:-1]), tokens[-1:])


def difference(
    llm: ChatModel, reader: PromptReader, examples: Sequence[Example], advance: Callable[[int], None]
) -> Vector:
    """The mean value of the positive answers, less that of the negative ones. The prompts' own tokens do not count."""
    context, total = llm.context, np.zeros(1)
    for example in examples:
        asked = reader.read(example.prompt)
        for sign, answer in ((1, example.positive), (-1, example.negative)):
            context.restore(asked)
            context.read(answer[:-1] or answer)
            total = total + sign * values.pool(context.save(), range(len(example.prompt), context.position))
        advance(example.size)
    return (total / len(examples)).astype(np.float32)


def steered(starts: Sequence[Start], steering: Steering) -> list[Start]:
    """Copies. Starts that share a state still do."""
    copies = {state: dataclasses.replace(state, blob=state.blob.copy()) for state in {each.state for each in starts}}
    for copy in copies.values():
        steering.apply(copy, copy.next_position)
    return [Start(copies[start.state], start.tokens) for start in starts]


class PairScorer:
    """Scores a steering on some of the pairs, from the token at which their two sides differ."""

    def __init__(self, llm: ChatModel, reader: PromptReader, examples: Sequence[Example]) -> None:
        self._context = llm.context
        self._starts: list[Start] = []
        self._answers: list[list[int]] = []
        for example in examples[:: max(len(examples) // _SCORED_PAIRS, 1)][:_SCORED_PAIRS]:
            same = common_length(example.positive[:-1], example.negative[:-1])
            self._starts += [reader.start([*example.prompt, *example.positive[:same]])] * 2
            self._answers += [side[same : same + _SCORED_TOKENS] for side in (example.positive, example.negative)]
        self._unsteered = self._margin(Steering())

    def gain(self, steering: Steering) -> float:
        """How much likelier steering makes the positive side against the negative one, in nats for a pair."""
        return self._margin(steering) - self._unsteered

    def _margin(self, steering: Steering) -> float:
        tokens, total = [iter(answer) for answer in self._answers], 0.0
        for index, predicted in batch.predict(self._context, steered(self._starts, steering), self._answers):
            total += (-1) ** index * float(predicted[next(tokens[index])])
        return 2 * total / len(self._answers)
