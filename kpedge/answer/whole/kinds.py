"""Which kind of question about the whole library a message is, if any. The narrowest kind is tried first."""

from kpedge.answer.understand import Lookup, Overview
from kpedge.answer.whole import additions, bills, comparisons, inventory, places, sums
from kpedge.answer.whole.worked import Asked, Worked

_KINDS = (inventory.work_out, places.work_out, comparisons.work_out, sums.work_out, bills.work_out, additions.work_out)


def work_out(asked: Asked) -> Worked | None:
    """None if the message is to be looked up."""
    if asked.question.sampling.schema:  # Such a question is usually asked without it first, and shaped afterwards.
        return None
    if isinstance(asked.intent.kind, Overview):  # "Summarise chapter 2 of this book" is not about all of it.
        return places.work_out(asked)
    if not isinstance(asked.intent.kind, Lookup):
        return None
    for kind in _KINDS:
        if worked := kind(asked):
            return worked
    return None
