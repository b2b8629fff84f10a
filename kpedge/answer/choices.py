"""The two replies for which the model only has to choose, which takes it one batch."""

from collections.abc import Sequence

from kpedge.answer.prefill import Prefill
from kpedge.answer.replies import QUOTING, Picked, YesOrNo
from kpedge.engine.tail import Logits

# After these words a model gives the answer alone, and not a sentence that leads up to it.
_ANSWER_FIRST = 'The answer is "'
# So many tokens of a short answer are weighed. None may be further below the model's own choice, in log-odds, than the
# first bar for the first token, where it may prefer other words for the same thing, and the second for the rest.
_WEIGHED, _BARS = 6, (6.0, 4.0)

# A small model often says no to anything. It is right far more often once it has said the rule itself.
_RULE_FIRST = 'The document says: "{}" So the answer is'
# Log-odds of yes against no. Between these, the rule is given without a verdict: a weak no is often wrong.
_NO, _YES = -2.0, 0.3
# The entailment model is seldom wrong where its support reaches the first. That then counts as the second, in log-odds.
_DECISIVE, _SUPPORT_WEIGHT = 0.5, 5.0


def accepts(reply: Picked, prefill: Prefill) -> bool:
    """Whether the model would give the reader's answer too."""
    encode = prefill.llm.model.vocabulary.encode
    short = encode(reply.short, controls=False)[:_WEIGHED]

    def worst(logits: Sequence[Logits]) -> float:
        gaps = [float(row.max() - row[token]) for row, token in zip(logits, short, strict=True)]
        return max(gap - _BARS[bool(at)] for at, gap in enumerate(gaps))

    excess = prefill.try_out([*encode(_ANSWER_FIRST, controls=False), *short], len(short), worst)
    return excess is not None and excess <= 0


def verdict(reply: YesOrNo, prefill: Prefill) -> tuple[str, float] | None:
    """What goes before the rule, and the log-odds of it if the entailment model agrees. None if there is no room."""
    encode = prefill.llm.model.vocabulary.encode
    yes, no = (encode(f"is {word}")[-1] for word in ("yes", "no"))
    start = encode(_RULE_FIRST.format(reply.rule), controls=False)
    if (odds := prefill.try_out([*start, yes], 1, lambda logits: float(logits[0][yes] - logits[0][no]))) is None:
        return None
    is_confirmed = abs(reply.support) >= _DECISIVE
    odds += _SUPPORT_WEIGHT * reply.support * is_confirmed
    if _NO < odds < _YES or (odds < 0 and not reply.may_deny):
        return QUOTING, 0.0
    return "Yes. " if odds > 0 else "No. ", abs(odds) if is_confirmed and odds * reply.support > 0 else 0.0
