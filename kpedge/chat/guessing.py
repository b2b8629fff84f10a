"""Tells the lookup which parts of a prompt an answer is likely to repeat."""

from collections.abc import Mapping, Sequence

from kpedge.chat.plan import Plan
from kpedge.chat.runtime import Runtime
from kpedge.engine.lookup import Lookup

_QUESTION_WEIGHT = 2.0
# A text's first and last tokens can merge with what stands beside it. This many from inside it say where it is.
_LANDMARK = 8


def lookup(runtime: Runtime, costs: Mapping[int, float], prompt: Sequence[int], plan: Plan, question: str) -> Lookup:
    if not plan.text:
        return Lookup(prompt, costs)
    encode = runtime.model.vocabulary.encode
    parts = [(plan.routed.passage.text if plan.routed else "", 1.0), (plan.further, 1.0), (question, _QUESTION_WEIGHT)]
    weights = [(_span(prompt, encode(text, controls=False)), weight) for text, weight in parts]
    return Lookup(prompt, costs, weights, encode(runtime.prompts.answer_start))


def _span(prompt: Sequence[int], tokens: list[int]) -> range:
    """The last place of these tokens; empty if they are not found."""
    landmark = tokens[1:-1][:_LANDMARK]
    for at in reversed(range(1, len(prompt))) if landmark else ():
        if prompt[at] == landmark[0] and prompt[at : at + len(landmark)] == landmark:
            return range(at - 1, at - 1 + len(tokens))
    return range(0)
