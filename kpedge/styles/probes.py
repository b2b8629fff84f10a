"""What steering must leave intact: answers from an invented text, and the fluency of free answers."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from kpedge.engine import batch
from kpedge.engine.batch import Start
from kpedge.engine.tail import Logits, common_length
from kpedge.errors import KpedgeError, Remedy
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.steering import Steering
from kpedge.styles.examples import PromptReader, steered

_TEXT = """\
The harbour town of Velmora was founded in 1642 by Ilse Brandt, a salt merchant, after floods had ruined her \
warehouses at Oster. Her nephew Tomas Reik planned its first pier, but it was finished by Anna Kolb in 1671. The town \
grew quickly because ships could shelter there from the northern gales. Herring was the main export until 1804, when \
dyed wool took its place. Critics of the council, among them the printer Jon Maas, argued that the harbour tax drove \
traders away, and it was cut from nine to four percent.

A fire that began in a bakery destroyed 212 of the 540 houses. Afterwards, builders had to use slate instead of \
thatch. Today most people work in boat repair, although tourism brings in more money. The ferry to Skarn Island takes \
35 minutes, and does not run in February. Residents call the old lighthouse the Grey Widow."""
_FACTS = {
    "Who completed the first pier?": "kolb",
    "Why did the town grow quickly?": "shelter",
    "What replaced herring as the main export?": "wool",
    "What did Jon Maas say about the tax?": "traders",
    "How many houses burned?": "212",
    "What was the founder's trade?": "salt",
    "Which industry earns the most?": "tourism",
    "What changed after the fire?": "slate",
    "When was Velmora founded?": "1642",
    "What is the lighthouse's nickname?": "widow",
}
_OPEN_QUESTIONS = (
    "How do I keep a houseplant alive?",
    "Explain how a bicycle works.",
    "I had a long day. Any ideas for the evening?",
    "Write a Python function that merges two lists.",
)
_FACT_TOKENS, _OPEN_TOKENS = 28, 96
_OWN_PROMPTS = 2
# The likeliest tokens, which a divergence tells apart. All others count as one.
_TOP = 32
# How much more surprising than its own the unsteered model may find a steered text, in nats a token.
_SURPRISE = 1.5


def loops(items: Sequence[object]) -> bool:
    """Whether a third or more of the runs of four tokens, or words, repeat an earlier run."""
    runs = [tuple(items[start : start + 4]) for start in range(len(items) - 3)]
    return len(runs) >= 12 and len(set(runs)) <= len(runs) * 2 / 3


class Probes:
    def __init__(self, llm: ChatModel, reader: PromptReader, own: Sequence[Sequence[int]]) -> None:
        """`own` are prompts from the style's pairs: it is strongest on its own ground, so it breaks there first."""
        self._context, self._vocabulary = llm.context, llm.model.vocabulary
        prompts = [llm.prompts.encode(_TEXT, question) for question in _FACTS]
        if (needed := max(map(len, prompts)) + _FACT_TOKENS) > llm.model.context_length:
            raise KpedgeError(f"Styles need a model that can see {needed:,} tokens.", Remedy.CHOOSE_MODEL)
        prefix = min(common_length(prompts[0], prompt) for prompt in prompts)
        bank = reader.read(prompts[0][:prefix])
        self._facts = [Start(bank, prompt[prefix:]) for prompt in prompts]
        answers = batch.complete(self._context, self._facts, _FACT_TOKENS)
        self._right = self._count_right(answers)
        # What follows the fact is the style's to change.
        self._answers = [answer[:end] for answer, end in zip(answers, self._fact_ends(answers), strict=True)]
        self._expected = []
        for _, predicted in batch.predict(self._context, self._facts, self._answers):
            top = np.argpartition(predicted, -_TOP)[-_TOP:].copy()
            self._expected.append((top, _with_rest(predicted[top])))

        general = [llm.prompts.encode(None, question) for question in _OPEN_QUESTIONS]
        self._open = [reader.start(prompt) for prompt in [*own[:_OWN_PROMPTS], *general][: len(general)]]
        texts = batch.complete(self._context, self._open, _OPEN_TOKENS)
        self._broken, self._surprise = _count_broken(texts), self._mean_surprise(texts)

    def divergence(self, steering: Steering, questions: int = len(_FACTS)) -> float:
        """How far the predictions move on the unsteered answers' way to their facts: KL, in nats a token."""
        starts, terms = steered(self._facts[:questions], steering), []
        predictions = batch.predict(self._context, starts, self._answers[:questions])
        for (_, predicted), (top, expected) in zip(predictions, self._expected, strict=False):
            terms.append(expected @ np.log(expected / _with_rest(predicted[top])))
        return max(float(np.mean(terms)), 1e-9)

    def is_fluent(self, steering: Steering) -> bool:
        texts = batch.complete(self._context, steered(self._open, steering), _OPEN_TOKENS)
        if _count_broken(texts) > self._broken:
            return False
        return self._mean_surprise(texts) <= self._surprise + _SURPRISE

    def keeps_facts(self, steering: Steering) -> bool:
        """One may go, since any change at all can tip a question that the model is unsure of."""
        answers = batch.complete(self._context, steered(self._facts, steering), _FACT_TOKENS)
        return self._count_right(answers) >= self._right - 1

    def _count_right(self, answers: Sequence[Sequence[int]]) -> int:
        return sum(end is not None for end in self._fact_ends(answers))

    def _fact_ends(self, answers: Sequence[Sequence[int]]) -> Iterator[int | None]:
        """After how many tokens each answer has given its fact, if it ever does."""
        for fact, answer in zip(_FACTS.values(), answers, strict=True):
            texts = itertools.accumulate(map(self._vocabulary.piece, answer))
            yield next((count for count, text in enumerate(texts, 1) if fact.encode() in text.lower()), None)

    def _mean_surprise(self, texts: Sequence[Sequence[int]]) -> float:
        tokens = (token for text in texts for token in text)
        return -float(
            np.mean([predicted[next(tokens)] for _, predicted in batch.predict(self._context, self._open, texts)])
        )


def _count_broken(texts: Sequence[Sequence[int]]) -> int:
    return sum(len(text) == 1 or loops(text) for text in texts)


def _with_rest(log_probabilities: Logits) -> np.ndarray:
    shares = np.exp(log_probabilities.astype(np.float64))
    return np.append(shares, 1 - shares.sum()).clip(1e-7)
