"""Answers from files that are named with the question. They are cached, but join no pack."""

import os
from collections.abc import Sequence

from kpedge import storage
from kpedge.chat import answering
from kpedge.chat.finding import Finder
from kpedge.chat.job import Job
from kpedge.chat.question import Question
from kpedge.chat.thread import Thread
from kpedge.chat.turn import Stream
from kpedge.documents import files
from kpedge.errors import DocumentError
from kpedge.library import loose
from kpedge.library.following import Follower
from kpedge.library.intake import PathLike, Placing


def from_files(job: Job, question: Question, paths: Sequence[PathLike], thread: Thread | None = None) -> Stream:
    # What is not on disk is read first: a pipe, to be known by its text, and a wrong path, to fail at once.
    on_disk = [path for path in paths if _is_on_disk(path)]
    piped = [files.attempt(path, job.reporter) for path in paths if path not in on_disk]
    if error := next((each for each in piped if isinstance(each, DocumentError)), None):
        raise error
    documents = [each for each in piped if isinstance(each, files.Document)]
    names = [*map(files.name_of, on_disk), *((each.path, each.digest) for each in documents)]
    # Another model counts tokens differently. This one is not downloaded before the files are known to be readable.
    with job.clock.measuring("load"):
        origin = job.loader.origin_if_on_disk()
    store = loose.LooseStore(
        job.cache, [origin and origin.digest, job.settings.bank_tokens, job.settings.state_bits, *names]
    )
    try:
        intake = job.intake(store)
        follower = Follower(intake)
        for document in documents:
            intake.add_document(document, Placing(loose.PACK))
        for path in on_disk:
            stored, skipped = len(intake.stored), len(intake.skipped)
            follower.add(path, Placing(loose.PACK))
            if intake.skipped[skipped:] and len(intake.stored) == stored:
                raise DocumentError(intake.skipped[skipped].path, intake.skipped[skipped].reason)
        for problem in intake.skipped:
            job.reporter.notice(f"Skipped: {problem.path} {problem.reason}")
        finder = Finder(job, store, [loose.PACK], direct=True)
        intake.remove(
            loose.PACK,
            [path for each in finder.documents() if (loose.PACK, path := each.record.path) not in intake.stored],
        )
        return (yield from answering.answer(job, question, finder, thread, chosen=True))
    finally:
        store.close(save=question.cache and origin is not None)


def _is_on_disk(path: PathLike) -> bool:
    place = storage.expand(path)
    return path != files.STANDARD_INPUT and (os.path.isfile(place) or os.path.isdir(place))  # noqa: PTH112, PTH113
