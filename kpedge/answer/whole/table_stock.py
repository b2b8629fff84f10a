"""The tables that a question may use."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Sequence

from kpedge.answer.scope import Scope
from kpedge.answer.whole.table_cache import TableCache
from kpedge.documents.datatable import Table
from kpedge.events import Reporter
from kpedge.store import index
from kpedge.store.packs import DocumentRow, Packs
from kpedge.tables import frames, parts, recovery
from kpedge.tables.frames import Frame, Placed
from kpedge.tables.parts import Origin, Part
from kpedge.text import terms

# Of more documents with tables than this, search chooses so many. Those with the same columns join them.
_WEIGHED = 30
# In tokens: a larger table takes long enough to read that it has to be worth it, and a far larger one shows progress.
_LARGE, _WORTH_SHOWING = 100_000, 2_000_000
# A word in more passages than this is taken to be in any table, since finding out would take longer.
_COMMON = 1500
_CAPTION_ROWS, _CAPTION_CHARACTERS = 12, 200
# Finding the question's words, reading it, and computing.
_STEPS = 3

_cache = TableCache()


class Stock:
    """For one question. Whoever works on its tables calls `step` now and then, and `finish` at the end."""

    def __init__(self, scope: Scope, reporter: Reporter) -> None:
        self._scope = scope
        self._reporter = reporter
        self._advance: Callable[[int], None] | None = None
        self._steps_left = 0
        self._weighed: list[int] = []
        found = scope.store.read(lambda packs: [each for name in scope.names for each in packs.tabular(name)])
        self.documents = {each.id: each for each in found if each.id not in scope.left_out and not each.record.stale}

    @functools.cached_property
    def is_alone(self) -> bool:
        """Whether there is only one document at all. Then "What is the total?" needs to name no table."""
        scope = self._scope
        if len(self.documents) > 1:
            return False
        return scope.store.read(lambda packs: sum(map(packs.count, scope.names))) - len(scope.left_out) <= 1

    def frames(self, words: Sequence[str], *, fits_any: bool) -> list[Frame]:
        """Those that a question with these words may be about. One that `fits_any` needs to have no word of theirs."""
        ids = list(self.documents)
        if len(ids) > _WEIGHED:
            ids = self._scope.store.search(lambda packs: self._likeliest(packs, words))
        if not fits_any and (unread := [id for id in ids if not _cache.has(self.documents[id])]):
            unrelated = self._scope.store.search(lambda packs: _large_and_unrelated(packs, unread, words))
            ids = [id for id in ids if id not in unrelated]
        self._weighed = ids
        return self._frames(ids)

    def whole(self, frame: Frame) -> Frame:
        """With the tables of its kind that were not weighed."""
        if len(self._weighed) == len(self.documents):
            return frame
        table = frame.placed[0][1].table
        alike = self._scope.store.read(lambda packs: packs.with_columns(table.columns))
        if (alike & self.documents.keys()) <= set(self._weighed):
            return frame
        alike |= {origin.document for origin, _ in frame.placed}
        joined = self._frames([id for id in self.documents if id in alike])
        return next((each for each in joined if any(part.table == table for _, part in each.placed)), frame)

    def documents_of(self, frame: Frame) -> list[DocumentRow]:
        return [self.documents[id] for id in dict.fromkeys(origin.document for origin, _ in frame.placed)]

    def has_any(self, words: Collection[str], *, besides: Frame | None = None) -> bool:
        """Whether any document has one of these words."""
        own = [origin.document for origin, _ in besides.placed] if besides else []
        stems = dict.fromkeys((terms.stem(word) for word in words), 1)

        def look(packs: Packs) -> list[int]:
            within = f"pack IN ({_listed(list(map(packs.id, self._scope.names)))}) AND document NOT IN ({_listed(own)})"
            return index.candidates(packs.connection, stems, within, 1)

        return bool(stems and self._scope.store.search(look))

    def step(self) -> None:
        self._reporter.check()
        if self._advance and self._steps_left > 1:
            self._steps_left -= 1
            self._advance(1)

    def finish(self) -> None:
        if self._advance:
            self._advance(self._steps_left)
            self._advance = None

    def _likeliest(self, packs: Packs, words: Sequence[str]) -> list[int]:
        frequencies = _frequencies(packs, words)
        chosen: dict[int, None] = {}
        # One large table could fill all places of one search.
        while len(chosen) < _WEIGHED // 2:
            within = f"document IN ({_listed([id for id in self.documents if id not in chosen])})"
            if not (passages := index.candidates(packs.connection, frequencies, within, 50)):
                break
            chosen |= dict.fromkeys(packs.owners(passages)[: _WEIGHED // 2])
        # "What did we spend in May?" need share no word with its sheet.
        sheets = [each for each in self.documents.values() if each.record.kind in parts.SPREADSHEETS]
        chosen |= dict.fromkeys(each.id for each in sorted(sheets, key=lambda each: each.record.date, reverse=True))
        return sorted(list(chosen)[:_WEIGHED], key=lambda id: self.documents[id].record.path)

    def _frames(self, ids: Sequence[int]) -> list[Frame]:
        documents = [self.documents[id] for id in ids]
        return _cache.frames(documents, lambda: list(map(Frame, frames.group(self._placed(documents)))))

    def _placed(self, documents: Sequence[DocumentRow]) -> list[Placed]:
        unread = [each.id for each in documents if not _cache.has(each)]
        tokens = self._scope.store.read(lambda packs: packs.tokens(unread)) if unread else {}
        if sum(tokens.values()) >= _WORTH_SHOWING and not self._advance:
            self._steps_left = len(unread) + _STEPS
            self._advance = self._reporter.task("Computing over tables", self._steps_left, "steps")
        placed: list[Placed] = []
        for document in documents:
            record = document.record
            origin = Origin(document.id, record.place, record.kind, record.title)
            placed += [(origin, part) for part in _cache.parts(document, functools.partial(self._parts, document))]
        return placed

    def _parts(self, document: DocumentRow) -> list[Part]:
        is_spreadsheet = document.record.kind in parts.SPREADSHEETS
        found = []
        for table in self._scope.store.read(lambda packs: _tables(packs, document)):
            self._reporter.check()
            if not (part := parts.of_table(table, is_spreadsheet=is_spreadsheet)):
                continue
            if is_spreadsheet and 2 < int(part.numbers[0]) < _CAPTION_ROWS:
                caption = self._scope.store.read(functools.partial(_caption, document, table))
                part = dataclasses.replace(part, caption=caption)
            found.append(part)
        self.step()
        return found


def _tables(packs: Packs, document: DocumentRow) -> list[Table]:
    return packs.tables(document.id) or recovery.tables_of(packs.document_passages(document.pack, document.record.path))


def _caption(document: DocumentRow, table: Table, packs: Packs) -> str:
    """The lines at the top of its sheet."""
    excerpts = [packs.excerpt(id) for id, _ in packs.starts(document.id, table.heading, table.page, limit=1)]
    lines = (line for each in excerpts if each for line in each.passage.text.split("\n"))
    return " ".join(itertools.takewhile(lambda line: "; " not in line, lines))[:_CAPTION_CHARACTERS]


def _large_and_unrelated(packs: Packs, ids: Sequence[int], words: Sequence[str]) -> set[int]:
    large = [id for id, tokens in packs.tokens(ids).items() if tokens > _LARGE]
    frequencies = _frequencies(packs, words) if large else {}
    if any(count > _COMMON for count in frequencies.values()):
        return set()
    return {id for id in large if not index.candidates(packs.connection, frequencies, f"document = {id}", 1)}


def _frequencies(packs: Packs, words: Sequence[str]) -> dict[str, int]:
    total = index.size(packs.connection)
    return {stem: index.frequency(packs.connection, stem, total) for stem in {terms.stem(word) for word in words}}


def _listed(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids))
