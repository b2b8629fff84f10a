"""`search`: the best passages, without the chat model."""

import dataclasses
from collections.abc import Sequence

from kpedge.answer import retrieve
from kpedge.answer.phrases import Need
from kpedge.answer.scope import of_packs
from kpedge.answer.thread import as_text
from kpedge.answer.understand import Lookup
from kpedge.errors import KpedgeError
from kpedge.results import Hit
from kpedge.runtime.runtime import Runtime
from kpedge.search import router
from kpedge.store.home import Home
from kpedge.store.packs import DocumentRow, Packs


def search(home: Home, runtime: Runtime, text: str, packs: Sequence[str] | None, limit: int) -> list[Hit]:
    if limit < 1:
        raise KpedgeError(f"k cannot be {limit}. Give 1 or more.")
    scope = of_packs(packs, home, runtime, has_model=False)
    if not (text := as_text(text)):
        return []
    query = retrieve.query_for(Lookup(text, Need.ALWAYS), scope, runtime)

    def find(stored: Packs) -> tuple[list[Hit], list[DocumentRow]]:
        matches = retrieve.rank(stored, scope, query, min(limit, 1 << 30))
        found = [(stored.excerpt(match.passage), match.score) for match in router.worth_showing(stored, text, matches)]
        hits = [Hit(**dataclasses.asdict(excerpt.source), score=score) for excerpt, score in found if excerpt]
        owners = (
            stored.document(pack or "", path) for pack, path in dict.fromkeys((hit.pack, hit.path) for hit in hits)
        )
        return hits, [document for document in owners if document]

    while True:
        hits, documents = home.library.search(find)
        if scope.are_current(documents):
            return hits
