"""The third stage: what the model reads. It follows from the evidence and the saved states, never from a clock."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import PurePath

from kpedge.answer import replies, trained
from kpedge.answer.links import Joined
from kpedge.answer.plans import Grounds, Plan, SavedText, SummaryPlan, UnsavedText, excerpts
from kpedge.answer.question import Question, with_question_mark
from kpedge.answer.retrieve import AllBanks, Evidence, Found, NotFound
from kpedge.answer.understand import Intent, Lookup, Overview
from kpedge.engine import relinking
from kpedge.errors import StorageError
from kpedge.runtime import prompt
from kpedge.runtime.runtime import Runtime
from kpedge.search import quotes
from kpedge.search.quotes import Quote
from kpedge.store.banks import Bank
from kpedge.store.home import Home
from kpedge.store.packs import BankRow
from kpedge.text import languages, terms

# The quotes stand in for a bank that has no state, with up to this many tokens.
_STAND_IN_TOKENS = 140
# Where quotes will not do, up to this many passages do, within a margin of the best in log-odds.
_STAND_INS, _STAND_IN_MARGIN = 3, 3.0
# Quotes that leave out fewer characters of their text than this would only repeat it.
_LEAST_LEFT_OUT = 100
_MAX_JOINED = 2
# What a relinked bank costs besides its text: its label, and the question said again.
_JOINED_OVERHEAD = 24


def plan_prompt(
    question: Question, intent: Intent, evidence: Evidence, home: Home, runtime: Runtime
) -> Plan | SummaryPlan | NotFound:
    thread = question.thread
    match evidence:
        case None:
            return Plan(thread=thread)
        case NotFound():
            return evidence
        case AllBanks(banks):
            return SummaryPlan(banks)
    reply = replies.choose(question, intent, evidence, runtime)
    plan = trained.plan_for(evidence, home, runtime) if question.cache else None
    # Whoever names a file, or asks about one bank twice, has more to ask about it.
    if not plan and question.cache and not question.paths and thread.bank != evidence.row.key:
        plan = _stand_in(evidence, intent, home, runtime)
    plan = plan or _whole_bank(evidence, home, runtime)
    presence = evidence.support.presence if evidence.support else None
    is_lookup = isinstance(intent.kind, Lookup) and intent.wants_fact
    is_unmatched = is_lookup and not evidence.quotes and bool(terms.content_words(intent.text))
    grounds = dataclasses.replace(
        plan.grounds,
        quotes=evidence.quotes,
        relevance=evidence.relevance,
        cue=evidence.cue,
        presence=presence,
        is_unmatched=is_unmatched,
    )
    further = plan.further
    if isinstance(reply, replies.Picked):
        # A model that has the bank is not pointed at the reader's sentence, so that its opinion is its own.
        further = "" if plan.key and not (evidence.row.form.is_compacted or plan.joined) else further
        reply = replies.Composed(is_brief=True) if grounds.is_weak else reply
    elif not isinstance(reply, replies.Composed):
        further = further if plan.joined or plan.text == "" else ""  # The answer itself has the quotes.
    elif not further:
        reply = replies.Composed()  # With nothing to point at, there is nothing to lean toward.
    elif evidence.best and languages.differ(question.text, evidence.best.passage.text):
        further = "\n".join(filter(None, (further, prompt.answer_in(languages.of(question.text)))))
    asked = intent.kind.query if isinstance(intent.kind, Lookup) and intent.kind.is_rewritten else ""
    if isinstance(intent.kind, Overview):  # The model has never seen the file's name, and is put off by it.
        asked = re.sub(re.escape(PurePath(evidence.row.path).name), "the text", question.text, flags=re.IGNORECASE)
    elif isinstance(reply, replies.Picked | replies.YesOrNo) and not asked and question.text[-1:].isalnum():
        asked = with_question_mark(question.text)
    return dataclasses.replace(
        plan,
        asked=asked,
        grounds=grounds,
        reply=reply,
        further=further,
        thread=dataclasses.replace(thread, bank=plan.key),
    )


def _whole_bank(found: Found, home: Home, runtime: Runtime) -> Plan:
    """With the quotes beside the question, and their other banks relinked if the settings ask for that."""
    prompts, seen = runtime.llm.prompts, excerpts(found.row, found.bank)
    room, joined, texts = prompts.largest_bank - found.bank.tokens, list[Joined](), []
    for row, bank in found.further_banks()[:_MAX_JOINED]:
        share = _relinked_share(row, bank, home, runtime)
        if share is not None and bank.tokens + _JOINED_OVERHEAD <= room:
            room -= bank.tokens + _JOINED_OVERHEAD
            joined.append(Joined(row.key, bank.text, share))
            texts.append(f"{PurePath(row.path).stem}:\n{prompts.as_shown(bank.text)}")
            seen += excerpts(row, bank)
    shown = _beside_question(found, found.bank.text, room, runtime)
    return Plan(
        SavedText(found.bank.text, PurePath(found.row.path).name, found.row.key),
        Grounds(list(dict.fromkeys([*seen, *(quote.excerpt for quote in shown)])), found.best),
        further="\n\n".join(filter(None, (*texts, quotes.render(shown)))),
        joined=joined,
    )


def _beside_question(found: Found, text: str, room: int, runtime: Runtime) -> list[Quote]:
    """The quotes that fit into `room` tokens, unless they would only repeat the text."""
    shown = _fitting(found.quotes, room, runtime)
    is_inside = all(quote.excerpt.passage.text in text for quote in shown)
    return [] if is_inside and len(text) - sum(len(quote.text) for quote in shown) < _LEAST_LEFT_OUT else shown


def _fitting(chosen: Sequence[Quote], room: int, runtime: Runtime) -> list[Quote]:
    shown = list(chosen)
    while shown and runtime.llm.prompts.text_tokens(quotes.render(shown)) > room:
        shown.pop()
    return shown


def _relinked_share(row: BankRow, bank: Bank, home: Home, runtime: Runtime) -> float | None:
    """The share of a further bank that is read again. None if only its passages can join a prompt."""
    if home.settings.compose != "relink" or home.settings.relink_percent == 100:
        return None
    if not relinking.is_possible(model := runtime.llm.model):
        runtime.reporter.notice(f"{model.path.name} cannot relink, which needs plain attention. Its passages are read.")
        return None
    if row.form.is_compacted or not runtime.states(home.cache).exists(row.key):
        return None
    return home.settings.relink_percent / 100


def _stand_in(found: Found, intent: Intent, home: Home, runtime: Runtime) -> Plan | None:
    """None if the bank has a state, is no longer than what would stand in for it, or has been asked for before."""
    key, states = found.row.key, runtime.states(home.cache)
    if not found.passages or states.exists(key) or (states.is_wanted(key) and _has_room(found, home, runtime)):
        return None
    if found.relevance is None or not intent.wants_fact:
        return _best_passages(found, runtime)
    shown = _fitting(found.quotes, _STAND_IN_TOKENS, runtime) or found.quotes[:1]
    if found.bank.tokens <= _STAND_IN_TOKENS + runtime.llm.prompts.text_tokens(quotes.render(shown)):
        return None
    seen = list(dict.fromkeys(quote.excerpt for quote in found.quotes))
    prefix = UnsavedText("", "the best sentences", instead_of=key)
    return Plan(prefix, Grounds(seen, found.best), further=quotes.render(shown))


def _best_passages(found: Found, runtime: Runtime) -> Plan | None:
    key, bank = found.row.key, found.bank
    least = max(score for _, score in found.passages) - _STAND_IN_MARGIN
    chosen = [each for at, (each, score) in enumerate(found.passages[:_STAND_INS]) if not at or score >= least]
    text = "\n\n".join(f"[{each.label}]\n{each.excerpt.passage.text}" for each in chosen)
    tokens = runtime.llm.prompts.bank_tokens(text)
    if len(bank.passages) <= _STAND_INS or bank.tokens <= tokens:
        return None
    shown = _beside_question(found, text, runtime.llm.prompts.largest_bank - tokens, runtime)
    seen = list(dict.fromkeys([*(each.excerpt for each in chosen), *(quote.excerpt for quote in shown)]))
    prefix = UnsavedText(text, "the best passages", instead_of=key)
    return Plan(prefix, Grounds(seen, found.best), further=quotes.render(shown))


def _has_room(found: Found, home: Home, runtime: Runtime) -> bool:
    try:
        runtime.states(home.cache).require_room(found.row.key, runtime.llm.model.state_bytes(found.bank.tokens), ())
    except StorageError:
        return False
    return True
