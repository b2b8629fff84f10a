"""The third stage: what the model reads. It follows from the evidence and the saved states, never from a clock."""

import dataclasses
from pathlib import PurePath

from kpedge.answer import trained
from kpedge.answer.links import Joined
from kpedge.answer.plans import Grounds, Plan, SavedText, SummaryPlan, UnsavedText, excerpts, labelled
from kpedge.answer.question import Question
from kpedge.answer.retrieve import AllBanks, Evidence, NotFound
from kpedge.answer.thread import Thread
from kpedge.answer.understand import Intent
from kpedge.engine import relinking
from kpedge.errors import StorageError
from kpedge.runtime.runtime import Runtime
from kpedge.search import router
from kpedge.search.router import Route
from kpedge.store.banks import Bank
from kpedge.store.home import Home
from kpedge.store.packs import BankRow, Excerpt

# The tokens that passages from outside the bank are worth, when they are surely needed. That falls with the square of
# the need, since a passage that is only half needed seldom holds the answer.
_FURTHER_TOKENS = 420
_MAX_FURTHER = 4
# What a passage costs besides its text: its label, and the question said again.
_FURTHER_OVERHEAD = 24


def plan_prompt(
    question: Question, intent: Intent, evidence: Evidence, home: Home, runtime: Runtime
) -> Plan | SummaryPlan | NotFound:
    thread = intent.thread
    match evidence:
        case None:
            return Plan(thread=thread)
        case NotFound():
            return evidence
        case AllBanks(banks):
            return SummaryPlan(banks)
    same_bank = thread.bank == evidence.row.key
    plan = trained.plan_for(evidence, home, runtime) if question.cache else None
    # Whoever names a file, or asks about one bank twice, has more to ask about it.
    if not plan and question.cache and not question.paths and not same_bank:
        plan = _best_passages(evidence, home, runtime)
    if plan or not same_bank:
        thread = thread.without_passages()
    plan = plan or _whole_bank(evidence, thread, home, runtime)
    return dataclasses.replace(plan, thread=thread.about(plan.key, evidence.documents))


def _whole_bank(route: Route, thread: Thread, home: Home, runtime: Runtime) -> Plan:
    """With passages from other banks after the question, or those banks relinked."""
    further: list[Excerpt] = []
    joined: dict[Joined, list[Excerpt]] = {}
    prompts = runtime.llm.prompts
    room, spent = prompts.largest_bank - route.bank.tokens, 0.0

    def takes(tokens: int, share: float, need: float) -> bool:
        nonlocal room, spent
        cost = spent + share * tokens + _FURTHER_OVERHEAD
        if tokens + _FURTHER_OVERHEAD > room or cost > need**2 * _FURTHER_TOKENS:
            return False
        room, spent = room - tokens - _FURTHER_OVERHEAD, cost
        return True

    for excerpt, need, row, bank in route.further:
        if len(further) + len(joined) == _MAX_FURTHER or any(each.key == row.key for each in joined):
            continue
        is_begun = any(each.passage in bank.passages for each in further)
        share = None if is_begun else _relinked_share(row, bank, thread, home, runtime)
        if share is not None and takes(bank.tokens, share, need):
            joined[Joined(row.key, bank.text, share)] = excerpts(row, bank)
        elif takes(prompts.text_tokens(excerpt.passage.text), 1, need):
            further.append(excerpt)

    seen, texts = [*excerpts(route.row, route.bank), *further], []
    for whole, own in joined.items():
        seen += own
        texts.append(f"{PurePath(own[0].path).stem}:\n{whole.text}")
    beyond = [each for each in route.best[: route.strong] if each not in seen]
    return Plan(
        SavedText(route.bank.text, PurePath(route.row.path).name, route.row.key),
        Grounds(seen, next(iter(route.best), None), beyond),
        further="\n\n".join(filter(None, (*texts, labelled(further)))),
        joined=list(joined),
    )


def _relinked_share(row: BankRow, bank: Bank, thread: Thread, home: Home, runtime: Runtime) -> float | None:
    """The share of a further bank that is read again. None if only its passages can join a prompt."""
    if home.settings.compose != "relink" or home.settings.relink_percent == 100:
        return None
    if any(bank.text in turn.further for turn in thread.history):  # It would soon fill the context.
        return None
    if not relinking.is_possible(model := runtime.llm.model):
        runtime.reporter.notice(f"{model.path.name} cannot relink, which needs plain attention. Its passages are read.")
        return None
    if row.form.is_compacted or not runtime.states(home.cache).exists(row.key):
        return None
    return home.settings.relink_percent / 100


def _best_passages(route: Route, home: Home, runtime: Runtime) -> Plan | None:
    """None if the bank has a state, is no longer than they are, or has been asked for before."""
    key, bank, states = route.row.key, route.bank, runtime.states(home.cache)
    if not route.best or states.exists(key) or (states.is_wanted(key) and _has_room(route, home, runtime)):
        return None
    few = len(route.best) < router.STAND_INS and len(bank.passages) <= router.STAND_INS
    if few or bank.tokens <= runtime.llm.prompts.bank_tokens(labelled(route.best)):
        return None
    chosen = route.best[: route.strong]
    return Plan(UnsavedText(labelled(chosen), "the best passages", instead_of=key), Grounds(chosen, chosen[0]))


def _has_room(route: Route, home: Home, runtime: Runtime) -> bool:
    try:
        runtime.states(home.cache).require_room(route.row.key, runtime.llm.model.state_bytes(route.bank.tokens), ())
    except StorageError:
        return False
    return True
