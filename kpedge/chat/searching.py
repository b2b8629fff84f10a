"""`search`: the best passages, without the chat model."""

import dataclasses
from collections.abc import Sequence

from kpedge.chat.finding import Finder
from kpedge.chat.job import Job
from kpedge.chat.question import as_text
from kpedge.errors import KpedgeError
from kpedge.library import ranking, router, stamps
from kpedge.library.packs import DocumentRow, Packs
from kpedge.library.ranking import Scope
from kpedge.results import Hit


def search(job: Job, text: str, packs: Sequence[str] | None, limit: int) -> list[Hit]:
    if limit < 1:
        raise KpedgeError(f"k cannot be {limit}. Give 1 or more.")
    names = job.library.read(lambda stored: stored.select(packs))
    if not (text := as_text(text)):
        return []
    query = Finder(job, job.library, names).query(text)

    def find(stored: Packs) -> tuple[list[Hit], list[DocumentRow]]:
        matches = ranking.rank(stored, Scope([stored.id(name) for name in names]), query, min(limit, 1 << 30))
        found = [(stored.excerpt(match.passage), match.score) for match in router.worth_showing(stored, text, matches)]
        hits = [Hit(**dataclasses.asdict(excerpt.source), score=score) for excerpt, score in found if excerpt]
        owners = (
            stored.document(pack or "", path) for pack, path in dict.fromkeys((hit.pack, hit.path) for hit in hits)
        )
        return hits, [document for document in owners if document]

    hits, documents = job.library.search(find)
    for document in documents:
        if stamps.is_behind(document.record):
            job.reporter.notice(f"{document.record.path} has changed since it was stored. `kpedge sync` catches up.")
    return hits
