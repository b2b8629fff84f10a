"""The plans that only trained packs have: an adapter in place of any text, and several cartridges in one prompt."""

import contextlib
import dataclasses
import functools

from kpedge.chat import plan
from kpedge.chat.job import Job
from kpedge.chat.plan import Plan
from kpedge.engine import relinking
from kpedge.errors import StateError
from kpedge.kv.state import State
from kpedge.library.banks import Bank
from kpedge.library.packs import BankRow
from kpedge.library.router import Route

# As many as stand together in training.
_CARTRIDGES = 3
# A passage that is needed less than this seldom holds the answer.
_LEAST_NEED = 0.3


def plan_for(job: Job, route: Route) -> Plan | None:
    """None if the bank is asked in the usual way."""
    form = route.row.form
    if form.adapter:
        return _with_adapter(job, route)
    return _side_by_side(job, route) if form.is_trained and job.settings.compose == "relink" else None


def _with_adapter(job: Job, route: Route) -> Plan | None:
    """The answer is checked against the passages that match, though the model does not see them."""
    if any(each.need >= _LEAST_NEED and each.row.form != route.row.form for each in route.further):
        return None  # The adapter has not learned that passage, so the text is read.
    if not (runtime := job.adapted(route.row.form.adapter, route.row.pack)):
        return None
    learned = [each.excerpt for each in route.further if each.row.form == route.row.form]
    usual = plan.for_bank(route.row, route.bank, next(iter(route.best), None), learned)
    return dataclasses.replace(usual, text=None, key=None, further="", adapted=runtime)


def _side_by_side(job: Job, route: Route) -> Plan | None:
    """Only if every further passage has a cartridge: reading some of them is better than leaving one out."""
    needed = {each.row.key: (each.row, each.bank) for each in route.further if each.need >= _LEAST_NEED}
    banks = [(route.row, route.bank), *needed.values()]
    text, prompts = "\n\n".join(bank.text for _, bank in banks), job.runtime.prompts
    if not 1 < len(banks) <= _CARTRIDGES or (position := prompts.bank_tokens(text)) > prompts.largest_bank:
        return None
    found = [saved for row, bank in banks if (saved := _cartridge(job, row, bank))]
    if len(found) < len(banks) or sum(each.cells for each in found) > position:
        return None
    usual = plan.for_bank(route.row, route.bank, next(iter(route.best), None))
    seen = [excerpt for each in banks for excerpt in plan.for_bank(*each).seen]
    together = functools.partial(relinking.side_by_side, job.runtime.context, found, position)
    return dataclasses.replace(usual, text=text, seen=seen, state=together)


def _cartridge(job: Job, row: BankRow, bank: Bank) -> State | None:
    with contextlib.suppress(StateError):
        if job.reader.states.has_cartridge(row.key):
            return job.reader.states.recall(row.key, job.runtime.prompts.prefix(bank.text))
    return None
