"""The plans that only trained packs have: an adapter in place of any text, and several cartridges in one prompt."""

import contextlib
from pathlib import PurePath

from kpedge.answer.plans import Adapted, Cartridges, Grounds, Plan, excerpts
from kpedge.errors import StateError
from kpedge.runtime.runtime import Runtime
from kpedge.search.router import Route
from kpedge.store import adapters
from kpedge.store.home import Home

# As many as stand together in training.
_CARTRIDGES = 3
# A passage that is needed less than this seldom holds the answer.
_LEAST_NEED = 0.3


def plan_for(route: Route, home: Home, runtime: Runtime) -> Plan | None:
    """None if the bank is asked in the usual way."""
    if route.row.form.adapter:
        return _with_adapter(route, home, runtime)
    if route.row.form.is_trained and home.settings.compose == "relink":
        return _side_by_side(route, home, runtime)
    return None


def _with_adapter(route: Route, home: Home, runtime: Runtime) -> Plan | None:
    """The answer is checked against the passages that match, though the model does not see them."""
    form, llm = route.row.form, runtime.llm
    if any(each.need >= _LEAST_NEED and each.row.form != form for each in route.further):
        return None  # The adapter has not learned that passage, so the text is read.
    try:
        with runtime.clock.measuring("load"):
            if not (path := adapters.find(home.cache, form.adapter, llm.origin.model)):
                return None
            adapted = llm.with_adapter(path, adapters.read)
    except StateError as error:
        runtime.reporter.notice(f"The adapter of {route.row.pack} is left out, and its text is read: {error}.")
        return None
    learned = [each.excerpt for each in route.further if each.row.form == form]
    return Plan(Adapted(adapted), Grounds([*excerpts(route.row, route.bank), *learned], next(iter(route.best), None)))


def _side_by_side(route: Route, home: Home, runtime: Runtime) -> Plan | None:
    """Only if every further passage has a cartridge: reading some of them is better than leaving one out."""
    needed = {each.row.key: (each.row, each.bank) for each in route.further if each.need >= _LEAST_NEED}
    banks = [(route.row, route.bank), *needed.values()]
    text, prompts = "\n\n".join(bank.text for _, bank in banks), runtime.llm.prompts
    if not 1 < len(banks) <= _CARTRIDGES or (position := prompts.bank_tokens(text)) > prompts.largest_bank:
        return None
    reader, found, seen = runtime.reader(home.cache), [], []
    for row, bank in banks:
        seen += excerpts(row, bank)
        with contextlib.suppress(StateError):
            if reader.states.has_cartridge(row.key) and (saved := reader.recall(row.key, prompts.prefix(bank.text))):
                found.append(saved)
    if len(found) < len(banks) or sum(each.cells for each in found) > position:
        return None
    prefix = Cartridges(text, PurePath(route.row.path).name, route.row.key, found)
    return Plan(prefix, Grounds(seen, next(iter(route.best), None)))
