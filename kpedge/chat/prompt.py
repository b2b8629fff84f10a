"""The conversation that the model sees. All of it that does not depend on the question comes first, to be saved."""

import functools
from collections.abc import Sequence

import xxhash

from kpedge.engine.template import ChatTemplate, Message
from kpedge.engine.vocabulary import Vocabulary


def conversation(bank: str | None, question: str, instructions: str | None = None) -> list[Message]:
    if bank is None:
        return [*([Message("system", instructions)] if instructions else []), Message("user", question)]
    # The instructions follow the question, so that they change nothing in the saved prefix.
    asked = f"{question}\n\n{instructions}" if instructions else question
    return [
        Message("system", "You answer questions about a document, briefly and accurately."),
        Message("user", f"{bank}\n\nQuestion: {asked}"),
    ]


# Changes with the wording above, which outdates every state.
WORDING = xxhash.xxh3_64_hexdigest(repr([(each.role, each.content) for each in conversation("", "")]).encode())


def common_length(one: Sequence[int], other: Sequence[int]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


class Prompts:
    """Every prompt is one whole conversation, rendered and tokenized. A prefix is the start of one, never a piece."""

    def __init__(self, template: ChatTemplate, vocabulary: Vocabulary) -> None:
        self._template = template
        self._vocabulary = vocabulary

    def encode(self, bank: str | None, question: str, instructions: str | None = None) -> list[int]:
        return self._template.encode(conversation(bank, question, instructions))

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
