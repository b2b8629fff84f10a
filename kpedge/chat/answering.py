"""One question's path: what kind of message it is, what it is about, what to read for it, and the answer."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.chat import intent, plan, summary, trained
from kpedge.chat.finding import Finder
from kpedge.chat.intent import Lean, Need
from kpedge.chat.job import Job
from kpedge.chat.plan import Plan
from kpedge.chat.prefill import Prefill
from kpedge.chat.prompt import Exchange
from kpedge.chat.question import Question
from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.chat.thread import NOT_FOUND, Thread
from kpedge.chat.turn import Stream, Turn
from kpedge.engine import relinking
from kpedge.library import router, terms
from kpedge.library.banks import Bank
from kpedge.library.packs import BankRow, DocumentRow, Packs
from kpedge.library.router import Route
from kpedge.results import Answer, Usage


@dataclass(frozen=True)
class _Summary:
    banks: list[tuple[BankRow, Bank]]


@dataclass(frozen=True)
class _Refusal:
    advice: str


def from_packs(job: Job, question: Question, packs: Sequence[str] | None, thread: Thread | None = None) -> Stream:
    names = job.library.read(lambda stored: stored.select(packs))
    if names:
        with job.clock.measuring("load"):
            job.loader.begin()
        return (yield from answer(job, question, Finder(job, job.library, names), thread, chosen=packs is not None))
    if packs is None:
        job.reporter.notice("There are no packs yet, so this answer has no source. Name a file, or `kpedge add` one.")
    if thread:
        thread.drop_passages()
    return (yield from _turn(job, question, Plan(), thread))


def answer(job: Job, question: Question, finder: Finder, thread: Thread | None = None, *, chosen: bool) -> Stream:
    """`chosen` says that the user named these files or packs, so that "this" means them."""
    match _choose(job, question.text, finder, thread, chosen=chosen):
        case Route() as route:
            return (yield from _from_route(job, question, finder, route, thread))
        case _Summary(banks):
            return (yield from _summarise(job, question, banks, thread))
        case _Refusal(advice):
            return (yield from _decline(job, advice))
    return (yield from _turn(job, question, Plan(), thread))


def prepare(job: Job, draft: Question, packs: Sequence[str] | None, thread: Thread, *, typing: bool) -> None:
    """Goes the way of `from_packs`, up to the first token. It changes the thread, so give it a copy."""
    chosen = Plan()
    if names := job.library.read(lambda stored: stored.select(packs)):
        finder = Finder(job, job.library, names)
        match _choose(job, draft.text, finder, thread, chosen=packs is not None):
            case Route() as route:
                chosen = _plan(job, draft, finder, route, thread)
            case _Summary() | _Refusal():
                return
    else:
        thread.drop_passages()
    job.runtime.speed()  # Measuring it would empty the context, so that must not be left to the question.
    job.reporter.check()
    Prefill(*_engine(job, chosen), job.reporter, job.clock, draft, chosen, thread).prepare(typing=typing)


def _choose(
    job: Job, text: str, finder: Finder, thread: Thread | None, *, chosen: bool
) -> Route | _Summary | _Refusal | None:
    """None if the model is to answer alone."""
    if thread:
        _drop_stale_passages(finder, thread)
    need, wanted = (Need.ALWAYS, text) if finder.direct else intent.need(text)
    if need is Need.NONE:
        return None
    if (subject := intent.summary_subject(text)) is not None:
        whole = not subject or intent.points_at_whole(text)
        if documents := _to_summarise(finder, subject, thread, whole=whole, chosen=chosen):
            banks = finder.store.read(lambda packs: _banks_of(packs, documents))
            is_one_prompt = len(banks) == 1 and not banks[0][0].form.adapter
            return Route(*banks[0], documents=documents) if is_one_prompt else _Summary(banks)
        if whole:
            return _Refusal("Say which document: by its name, with --pack, or as a PATH.")
        need, wanted = Need.ALWAYS, intent.without_summary_words(text)

    route = finder.route(wanted, thread.context(wanted) if thread else (), plainly=need is Need.IF_PLAIN)
    if not route and need is not Need.ALWAYS:
        job.reporter.notice("This needs no document, it seems, so the model answers alone.")
        return None
    advice = "No passage matches the question. Try other words, name a file, or use --no-packs."
    return route or _only_document(job, finder, text) or _Refusal(advice)


def _plan(job: Job, question: Question, finder: Finder, route: Route, thread: Thread | None) -> Plan:
    key = route.row.key
    # Whoever names a file has more to ask about it.
    may_miss = question.cache and not finder.direct and not (thread and thread.bank == key)
    stand_in = trained.plan_for(job, route) if question.cache else None
    stand_in = stand_in or (plan.instead_of_bank(route, job.runtime, job.reader.states) if may_miss else None)
    if thread and (stand_in or thread.bank != key):
        thread.drop_passages()
    return stand_in or plan.with_bank(
        route, job.runtime, lambda: job.speed.reading, functools.partial(_relinked, job, thread)
    )


def _relinked(job: Job, thread: Thread | None, row: BankRow, bank: Bank) -> float | None:
    """The share of a further bank that is read again. None if only its passages can join a prompt."""
    if job.settings.compose != "relink" or job.settings.relink_percent == 100:
        return None
    if thread and any(bank.text in turn.further for turn in thread.history):  # It would soon fill the context.
        return None
    if not relinking.is_possible(model := job.runtime.model):
        job.reporter.notice(f"{model.path.name} cannot relink, which needs plain attention. Its passages are read.")
        return None
    return (
        job.settings.relink_percent / 100 if job.reader.states.exists(row.key) and not row.form.is_compacted else None
    )


def _from_route(job: Job, question: Question, finder: Finder, route: Route, thread: Thread | None) -> Stream:
    job.clock.mark("route")
    chosen = _plan(job, question, finder, route, thread)
    if not (chosen.key or chosen.adapted):
        job.reader.states.want(route.row.key)
    result = yield from _turn(job, question, chosen, thread)
    if thread:
        thread.bank, thread.cited = chosen.key, result.sources[0]
        thread.documents = list({each.id: each for each in (*route.documents, *thread.documents)}.values())
        thread.subject = (
            thread.subject if thread.subject and intent.lean(question.text) is not Lean.NOT else question.text
        )
    return result


def _turn(job: Job, question: Question, chosen: Plan, thread: Thread | None) -> Stream:
    return Turn(*_engine(job, chosen), job.reporter, job.clock, job.calibration).answer(question, chosen, thread)


def _engine(job: Job, chosen: Plan) -> tuple[Runtime, Reader]:
    return (chosen.adapted, job.reader_of(chosen.adapted)) if chosen.adapted else (job.runtime, job.reader)


def _only_document(job: Job, finder: Finder, text: str) -> Route | None:
    """A question with no match may still be about the one document that there is."""
    while len(documents := finder.documents()) == 1 and not finder.are_current(documents):
        pass
    if len(documents) != 1:
        return None
    route, banks = finder.store.read(lambda packs: router.opening(packs, documents[0]))
    # Keywords alone cannot rule out a short text, and the model sees all of it.
    if not (finder.direct or not terms.telling(text) or (banks == 1 and not finder.query(text).meaning)):
        return None
    if banks > 1:
        job.reporter.notice(f"No passage of {route.row.path} matches the question, so this answer is from its start.")
    return route


def _to_summarise(
    finder: Finder, subject: Sequence[str], thread: Thread | None, *, whole: bool, chosen: bool
) -> list[DocumentRow]:
    cited = thread and thread.cited and (thread.cited.pack, thread.cited.path)
    while True:
        documents = finder.named(subject) if subject else []
        if whole and not documents:
            documents = finder.documents()
            last = [each for each in documents if (each.pack, each.record.path) == cited]
            documents = last or (documents if chosen or len(documents) == 1 else [])
        if finder.are_current(documents):
            return documents


def _banks_of(packs: Packs, documents: list[DocumentRow]) -> list[tuple[BankRow, Bank]]:
    rows = {row.digest: row for each in documents for row in packs.banks(each.pack, each.record.path)}
    return [(row, packs.bank(row)) for row in rows.values()]


def _summarise(job: Job, question: Question, banks: list[tuple[BankRow, Bank]], thread: Thread | None) -> Stream:
    job.clock.mark("route")
    result = yield from summary.summarise(job, question, banks)
    if thread:
        thread.drop_passages()
        thread.history.append(Exchange(question.text, result.text))
        thread.subject, thread.cited = question.text, result.sources[0]
    return result


def _drop_stale_passages(finder: Finder, thread: Thread) -> None:
    if any(turn.further for turn in thread.history):
        now = finder.store.read(
            lambda packs: [packs.document(each.pack, each.record.path) for each in thread.documents]
        )
        same = [
            new
            for new, old in zip(now, thread.documents, strict=True)
            if new and new.pack in finder.names and new.record.digest == old.record.digest
        ]
        if len(same) < len(now) or not finder.are_current(same):
            thread.drop_passages()


def _decline(job: Job, advice: str) -> Stream:
    """Without a passage, the model would only invent."""
    job.clock.mark("route")
    job.clock.mark("first_token")
    job.reporter.piece(NOT_FOUND)
    yield NOT_FOUND
    job.reporter.notice(advice)
    return Answer(NOT_FOUND, "stop", True, False, [], None, None, Usage(0, 0, 0), job.clock.timings())
