"""Decides what the model reads for a question, from the route, the saved states and this machine's speed."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from kpedge.chat.linking import Joined
from kpedge.chat.runtime import Runtime
from kpedge.errors import StorageError
from kpedge.kv.state import State
from kpedge.library import router
from kpedge.library.banks import Bank
from kpedge.library.packs import BankRow, Excerpt
from kpedge.library.router import Route
from kpedge.library.states import States
from kpedge.results import Source

# The wait that passages from outside the bank are worth, when they are surely needed. It falls with the square of
# the need, since a passage that is only half needed seldom holds the answer.
_FURTHER_SECONDS = 3.5
_MAX_FURTHER = 4
# What a passage costs besides its text: its label, and the question said again.
_FURTHER_OVERHEAD = 24


@dataclass(frozen=True)
class Plan:
    """`text` goes where a bank does, and has a state under `key` if that is given. `further` follows the question.

    `seen` are the passages in both, and `routed` is the one that matched best. `beyond` are good matches that the
    model does not see. `cited` are the sources, if they do not depend on the answer. `joined` are whole banks in
    `further` that are to be relinked. `state` makes the state of `text`, where that is not the one under `key`.
    An `adapted` model has learned what is `seen`, and is given no text.
    """

    text: str | None = None
    key: str | None = None
    title: str = ""
    seen: Sequence[Excerpt] = ()
    routed: Excerpt | None = None
    further: str = ""
    beyond: Sequence[Excerpt] = ()
    cited: Sequence[Source] = ()
    joined: Sequence[Joined] = ()
    state: Callable[[], State] | None = None
    adapted: Runtime | None = None

    def focused(self, sentences: str, owners: Sequence[Excerpt]) -> "Plan":
        """With those sentences of those passages as all that follows the question."""
        inside = [excerpt for excerpt in self.seen if excerpt.passage.text in (self.text or "")]
        return dataclasses.replace(self, seen=list(dict.fromkeys([*inside, *owners])), further=sentences, joined=())


def for_bank(row: BankRow, bank: Bank, routed: Excerpt | None = None, further: Sequence[Excerpt] = ()) -> Plan:
    seen = [*(Excerpt(row.pack, row.path, passage) for passage in bank.passages), *further]
    return Plan(bank.text, row.key, PurePath(row.path).name, seen, routed, _labelled(further))


def with_bank(
    route: Route,
    runtime: Runtime,
    reading_speed: Callable[[], float],
    relinked: Callable[[BankRow, Bank], float | None],
) -> Plan:
    """`relinked` gives the share of a further bank that would be read again, if it can be brought in whole."""
    further: list[Excerpt] = []
    joined: dict[Joined, list[Excerpt]] = {}
    room, waited = runtime.prompts.largest_bank - route.bank.tokens, 0.0

    def takes(tokens: int, share: float, need: float) -> bool:
        nonlocal room, waited
        wait = waited + share * tokens + _FURTHER_OVERHEAD
        if tokens + _FURTHER_OVERHEAD > room or wait > need**2 * _FURTHER_SECONDS * reading_speed():
            return False
        room, waited = room - tokens - _FURTHER_OVERHEAD, wait
        return True

    for excerpt, need, row, bank in route.further:
        if len(further) + len(joined) == _MAX_FURTHER or any(each.key == row.key for each in joined):
            continue
        share = None if any(each.passage in bank.passages for each in further) else relinked(row, bank)
        if share is not None and takes(bank.tokens, share, need):
            joined[Joined(row.key, bank.text, share)] = list(for_bank(row, bank).seen)
        elif takes(runtime.prompts.text_tokens(excerpt.passage.text), 1, need):
            further.append(excerpt)
    chosen = for_bank(route.row, route.bank, next(iter(route.best), None), further)
    seen = [*chosen.seen, *(excerpt for own in joined.values() for excerpt in own)]
    texts = [f"{PurePath(own[0].path).stem}:\n{bank.text}" for bank, own in joined.items()]
    beyond = [each for each in route.best[: route.strong] if each not in seen]
    text = "\n\n".join(filter(None, (*texts, chosen.further)))
    return dataclasses.replace(chosen, seen=seen, further=text, beyond=beyond, joined=list(joined))


def instead_of_bank(route: Route, runtime: Runtime, states: States) -> Plan | None:
    """The best passages, unless the bank has a state, is no longer than they are, or has been asked for before."""
    key, bank = route.row.key, route.bank
    if not route.best or states.exists(key) or (states.is_wanted(key) and _has_room(route, runtime, states)):
        return None
    few = len(route.best) < router.STAND_INS and len(bank.passages) <= router.STAND_INS
    if few or bank.tokens <= runtime.prompts.bank_tokens(_labelled(route.best)):
        return None
    chosen = route.best[: route.strong]
    return Plan(_labelled(chosen), None, "the best passages", chosen, chosen[0])


def _has_room(route: Route, runtime: Runtime, states: States) -> bool:
    try:
        states.require_room(route.row.key, runtime.model.state_bytes(route.bank.tokens), ())
    except StorageError:
        return False
    return True


def _labelled(excerpts: Sequence[Excerpt]) -> str:
    """Out of their documents, passages may not say what they are about."""
    parts, last = [], None
    for excerpt in excerpts:
        label = ", ".join(filter(None, (PurePath(excerpt.path).stem, excerpt.passage.heading)))
        parts.append(excerpt.passage.text if label == last else f"{label}:\n{excerpt.passage.text}")
        last = label
    return "\n\n".join(parts)
