"""One question's path: what kind of message it is, what it is about, what to read for it, and the answer."""

from collections.abc import Sequence

from kpedge.chat import intent, plan, summary
from kpedge.chat.finding import Finder
from kpedge.chat.job import Job
from kpedge.chat.plan import Plan
from kpedge.chat.prompt import Exchange
from kpedge.chat.question import Question
from kpedge.chat.thread import Thread
from kpedge.chat.turn import Stream, Turn
from kpedge.library import router, terms
from kpedge.library.packs import DocumentRow
from kpedge.library.router import Route
from kpedge.results import Answer, Usage

_NOT_FOUND = "I could not find that in your documents."


def from_packs(job: Job, question: Question, packs: Sequence[str] | None, thread: Thread | None = None) -> Stream:
    names = job.library.read(lambda stored: stored.select(packs))
    if names:
        return (yield from answer(job, question, Finder(job, job.library, names), thread, chosen=packs is not None))
    if packs is None:
        job.reporter.notice("There are no packs yet, so this answer has no source. Name a file, or `kpedge add` one.")
    return (yield from _turn(job, question, Plan(), thread))


def answer(job: Job, question: Question, finder: Finder, thread: Thread | None = None, *, chosen: bool) -> Stream:
    """`chosen` says that the user named these files or packs, so that "this" means them."""
    text = question.text
    if thread:
        _drop_stale_passages(finder, thread)
    if intent.is_small_talk(text) and not finder.direct:
        return (yield from _turn(job, question, Plan(), thread))
    subject = intent.summary_subject(text)
    if subject is not None:
        documents = _to_summarise(finder, subject, thread, chosen=chosen)
        if documents:
            return (yield from _summarise(job, question, finder, documents, thread))
        if not subject:
            return (yield from _decline(job, "Say which document: by its name, with --pack, or as a PATH."))

    is_task = intent.is_task(text) and subject is None and not finder.direct
    route = finder.route(text, thread.context(text) if thread else (), plainly=is_task)
    if not route and is_task:
        return (yield from _turn(job, question, Plan(), thread))
    if route := route or _only_document(job, finder, text):
        return (yield from _from_route(job, question, finder, route, thread))
    return (
        yield from _decline(job, "No passage matches the question. Try other words, name a file, or use --no-packs.")
    )


def _from_route(job: Job, question: Question, finder: Finder, route: Route, thread: Thread | None) -> Stream:
    job.clock.mark("route")
    key, states = route.row.key, job.reader.states
    # Whoever names a file has more to ask about it.
    may_miss = question.cache and not finder.direct and not (thread and thread.bank == key)
    stand_in = plan.instead_of_bank(route, job.runtime, states) if may_miss else None
    if thread and (stand_in or thread.bank != key):
        thread.drop_passages()
    if stand_in:
        states.want(key)
    chosen = stand_in or plan.with_bank(route, job.runtime, lambda: job.speed().reading)
    result = yield from _turn(job, question, chosen, thread)
    if thread:
        thread.bank, thread.passage = chosen.key, result.sources[0].text
        thread.documents = list({each.id: each for each in (*route.documents, *thread.documents)}.values())
        thread.subject = thread.subject if thread.subject and intent.leans_on_context(question.text) else question.text
    return result


def _turn(job: Job, question: Question, chosen: Plan, thread: Thread | None) -> Stream:
    return Turn(job.runtime, job.reader, job.reporter, job.clock).answer(question, chosen, thread)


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


def _to_summarise(finder: Finder, subject: Sequence[str], thread: Thread | None, *, chosen: bool) -> list[DocumentRow]:
    while True:
        if subject:
            documents = finder.named(subject)
        else:
            documents = finder.documents()
            last = [each for each in documents if thread and thread.documents and each.id == thread.documents[0].id]
            documents = last or (documents if chosen or len(documents) == 1 else [])
        if finder.are_current(documents):
            return documents


def _summarise(
    job: Job, question: Question, finder: Finder, documents: list[DocumentRow], thread: Thread | None
) -> Stream:
    rows = finder.store.read(
        lambda packs: [row for each in documents for row in packs.banks(each.pack, each.record.path)]
    )
    rows = list({row.digest: row for row in rows}.values())
    if len(rows) == 1:
        route, _ = finder.store.read(lambda packs: router.opening(packs, documents[0]))
        return (yield from _from_route(job, question, finder, route, thread))
    job.clock.mark("route")
    result = yield from summary.summarise(job, finder.store, question, rows)
    if thread:
        thread.drop_passages()
        thread.history.append(Exchange(question.text, result.text))
        thread.documents, thread.subject, thread.passage = documents, question.text, result.sources[0].text
    return result


def _drop_stale_passages(finder: Finder, thread: Thread) -> None:
    if any(turn.further for turn in thread.history):
        now = finder.store.read(
            lambda packs: [packs.document(each.pack, each.record.path) for each in thread.documents]
        )
        same = [
            new
            for new, old in zip(now, thread.documents, strict=True)
            if new and new.record.digest == old.record.digest
        ]
        if len(same) < len(now) or not finder.are_current(same):
            thread.drop_passages()


def _decline(job: Job, advice: str) -> Stream:
    """Without a passage, the model would only invent."""
    job.clock.mark("route")
    job.clock.mark("first_token")
    job.reporter.piece(_NOT_FOUND)
    yield _NOT_FOUND
    job.reporter.notice(advice)
    return Answer(_NOT_FOUND, "stop", True, False, [], None, None, Usage(0, 0, 0), job.clock.timings())
