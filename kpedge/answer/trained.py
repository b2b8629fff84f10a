"""The plans that only trained packs have: an adapter in place of any text, and several cartridges in one prompt."""

import contextlib
from pathlib import PurePath

from kpedge.answer.plans import Adapted, Cartridges, Grounds, Plan, excerpts
from kpedge.answer.retrieve import Found
from kpedge.errors import StateError
from kpedge.runtime.runtime import Runtime
from kpedge.store import adapters
from kpedge.store.home import Home

# As many as stand together in training.
_CARTRIDGES = 3


def plan_for(found: Found, home: Home, runtime: Runtime) -> Plan | None:
    """None if the bank is asked in the usual way."""
    if found.row.form.adapter:
        return _with_adapter(found, home, runtime)
    if found.row.form.is_trained and home.settings.compose == "relink":
        return _side_by_side(found, home, runtime)
    return None


def _with_adapter(found: Found, home: Home, runtime: Runtime) -> Plan | None:
    """The answer is checked against the passages that match, though the model does not see them."""
    form, llm = found.row.form, runtime.llm
    if any(row.form != form for row, _ in found.further_banks()):
        return None  # The adapter has not learned that passage, so the text is read.
    try:
        with runtime.clock.measuring("load"):
            if not (path := adapters.find(home.cache, form.adapter, llm.origin.model)):
                return None
            adapted = llm.with_adapter(path, adapters.read)
    except StateError as error:
        runtime.reporter.notice(f"The adapter of {found.row.pack} is left out, and its text is read: {error}.")
        return None
    seen = dict.fromkeys([*excerpts(found.row, found.bank), *(quote.excerpt for quote in found.quotes)])
    return Plan(Adapted(adapted), Grounds(list(seen), found.best))


def _side_by_side(found: Found, home: Home, runtime: Runtime) -> Plan | None:
    """Only if every further passage has a cartridge: reading some of them is better than leaving one out."""
    banks = [(found.row, found.bank), *found.further_banks()]
    text, prompts = "\n\n".join(bank.text for _, bank in banks), runtime.llm.prompts
    if not 1 < len(banks) <= _CARTRIDGES or (position := prompts.bank_tokens(text)) > prompts.largest_bank:
        return None
    reader, states, seen = runtime.reader(home.cache), [], []
    for row, bank in banks:
        seen += excerpts(row, bank)
        with contextlib.suppress(StateError):
            if reader.states.has_cartridge(row.key) and (saved := reader.recall(row.key, prompts.prefix(bank.text))):
                states.append(saved)
    if len(states) < len(banks) or sum(each.cells for each in states) > position:
        return None
    prefix = Cartridges(text, PurePath(found.row.path).name, found.row.key, states)
    return Plan(prefix, Grounds(seen, found.best))
