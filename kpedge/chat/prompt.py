"""The conversation that the model sees. All of it that does not depend on the question comes first, to be saved."""

import functools
from collections.abc import Sequence

import xxhash

from kpedge.engine.template import ChatTemplate, Message
from kpedge.engine.vocabulary import Vocabulary

_OPENING = "I will ask questions about this text."
_PROMISE = "I have read the text. Ask me a question, and I will answer it with the exact words from the text."
# SmolLM2 answers from memory less often when it starts this way. Other models are not asked to: they know more
# languages, and an English start would decide the language of the answer.
_CUE = 'Start your answer with "According to the text,".\n'


def conversation(bank: str | None, question: str, instructions: str | None = None, cue: str = "") -> list[Message]:
    if bank is None:
        return [*([Message("system", instructions)] if instructions else []), Message("user", question)]
    # The instructions follow the question, so that they change nothing in the saved prefix.
    asked = f"{question}\n\n{instructions}" if instructions else question
    return [
        Message("user", f"{bank}\n\n{_OPENING}"),
        Message("assistant", _PROMISE),
        Message("user", f"{cue}Question: {asked}"),
    ]


# Changes with the wording above, which outdates every state.
WORDING = xxhash.xxh3_64_hexdigest("\n".join(each.content for each in conversation("", "", cue=_CUE)).encode())


def common_length(one: Sequence[int], other: Sequence[int]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


class Prompts:
    """Every prompt is one whole conversation, rendered and tokenized. A prefix is the start of one, never a piece."""

    def __init__(self, template: ChatTemplate, vocabulary: Vocabulary, pre_tokenizer: str = "") -> None:
        self._cue = _CUE if pre_tokenizer == "smollm" else ""
        self._template = template
        self._vocabulary = vocabulary

    def encode(self, bank: str | None, question: str, instructions: str | None = None) -> list[int]:
        return self._template.encode(conversation(bank, question, instructions, self._cue))

    def prefix(self, bank: str) -> list[int]:
        """The tokens that the bank's prompts have in common, whatever the question."""
        return self.encode(bank, "What")[: -self._tail]

    def text_tokens(self, text: str) -> int:
        return len(self._vocabulary.encode(text))

    def bank_tokens(self, text: str) -> int:
        return len(self.prefix(text))

    @functools.cached_property
    def _tail(self) -> int:
        """How many tokens of the prompt for the question "What" do depend on the question."""
        one, other = self.encode("Text.", "What"), self.encode("Text.", "name")
        return len(one) - common_length(one, other)
