"""Stores documents in packs, each in one transaction."""

import contextlib
import dataclasses
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

from kpedge import storage
from kpedge.documents import files, names, passages, reading
from kpedge.documents.files import Document
from kpedge.errors import DocumentError, KpedgeError, StorageError
from kpedge.ingest import facts, revision
from kpedge.ingest.scan_memory import ScanMemory
from kpedge.results import Problem
from kpedge.runtime.runtime import Runtime
from kpedge.store import arrivals, scans, states, updates
from kpedge.store.banks import Bank, Estimate, Measure
from kpedge.store.cache import key_of
from kpedge.store.forms import Form
from kpedge.store.home import Home
from kpedge.store.packs import MAX_NAME, DocumentRow, Packs, valid_name
from kpedge.store.record import LeftOut, Record
from kpedge.store.store import Store

if TYPE_CHECKING:
    from kpedge.documents.datatable import Table

PathLike = str | os.PathLike[str]
Content = bytes | IO[bytes]

# The document, in each pack, that collects the facts given as text; and the pack for them, if none is named.
FACTS = "facts"
# The states of this many replaced banks are copied into memory, to spare reading their start again.
_SALVAGED = 2


@dataclass(frozen=True)
class Placing:
    """Where and how a document is added.

    A file that `was_found` was not named by the user now. With `keeps_up`, the pack is only following its files, so
    what has been removed meanwhile is not made again. `follows` is the record that the file had. Pages wait for OCR
    unless it `runs_ocr`.
    """

    pack: str
    lazy: bool = False
    folder: str | None = None
    password: str | None = None
    was_found: bool = False
    keeps_up: bool = False
    follows: DocumentRow | None = None
    runs_ocr: bool = False

    def is_withdrawn(self, packs: Packs, before: Record) -> bool:
        """Whether the user has removed the file, a fact of it or its pack, since it had the record `before`."""
        now = packs.file(self.pack, before.path) or (self.follows and packs.file(self.pack, self.follows.record.path))
        if now:
            has_other_facts = now.record.kind == "facts" and now.record.digest != before.digest
            return self.was_found and (now.record.left_out == LeftOut.REMOVED or has_other_facts)
        if not self.keeps_up:
            return False
        wanted = [path for path, _, _ in packs.folders(self.pack)]
        wanted += [each.path for each in arrivals.waiting(packs) if each.pack == self.pack]
        return (self.folder or before.path) not in wanted


class Intake:
    """Stores documents in the home's packs, or in another `store`. The model is loaded only when there is text to cut.

    `stored` has the pack and path of each document that was met, `skipped` the files that could not be read, and
    `left_out` a reason for each that was not to be. Without `has_model`, tokens are estimated. One that `is_patient`
    goes on if it cannot remove a document, and puts its id in `unusable`.
    """

    def __init__(
        self,
        home: Home,
        runtime: Runtime,
        store: Store | None = None,
        *,
        has_model: bool = True,
        is_patient: bool = False,
    ) -> None:
        self.stored: dict[tuple[str, str], None] = {}
        self.skipped: list[Problem] = []
        self.left_out: dict[str, str] = {}
        self.unusable: set[int] = set()
        self.counts: Counter[Literal["added", "changed", "moved", "removed"]] = Counter()
        self.store = store or home.library
        self.reporter = runtime.reporter
        self.has_model = has_model
        self.scans = ScanMemory(home, self.store)
        self._is_patient = is_patient
        self._home = home
        self._runtime = runtime
        self._salvaged = 0
        self._unwritten: list[tuple[str, Record, Mapping[str, str] | None, bool]] = []

    def add_content(self, name: str, content: Content, placing: Placing) -> None:
        results: dict[str, str] = {}
        document: Document | DocumentError = DocumentError(
            repr(name[:80]), "cannot name a document. Give a file name such as leave.pdf, or hr/leave.pdf."
        )
        if names.is_relative(name) and not re.search(r"[\x00-\x1f\x7f-\x9f]", name) and name != FACTS:
            name = unicodedata.normalize("NFC", files.printable(name))
            steering, results = self.scans.for_file(placing.pack, name, run=True)
            document = files.attempt_content(name, content, self.reporter, placing.password, scans=steering)
        if isinstance(document, DocumentError):
            self.skipped.append(Problem(document.path, document.reason, document.remedy))
        else:
            self.add_document(document, placing, results)

    def add_fact(self, text: str, placing: Placing) -> None:
        """The caller holds a lock, or two processes could each append to the same old text and lose a fact."""
        if not (fact := " ".join(files.normalize(files.printable(text)).split())):
            raise KpedgeError("The fact is empty. Give some text, or leave out --text.")
        known = self.store.read(lambda packs: packs.text(placing.pack, FACTS)).splitlines()
        self.add_document(Document(FACTS, "\n".join(dict.fromkeys([*known, fact])), "facts"), placing)

    def add_document(self, document: Document, placing: Placing, results: Mapping[str, str] | None = None) -> None:
        """One that follows no file."""
        record = describing(Record("", "", "", lazy=placing.lazy, named=True), document)
        self.store_text(placing.pack, document, record, results)

    def store_text(
        self,
        pack: str,
        document: Document,
        record: Record,
        results: Mapping[str, str] | None = None,
        is_withdrawn: Callable[[Packs], bool] = lambda packs: False,
    ) -> None:
        """`record` describes the document's file, and `results` are those of OCR that it uses."""
        record = dataclasses.replace(
            record, path=document.path, kind=document.kind, digest=document.digest, estimated=not self.has_model
        )
        known = self.store.read(lambda packs: packs.document(pack, document.path))
        earlier = [bank for bank in self.banks(known) if bank] if known and known.record.kind == document.kind else []
        if known and known.record.estimated and self.has_model:
            earlier = [dataclasses.replace(bank, tokens=0) for bank in earlier]  # So that they are counted.
        advance = self.reporter.task(f"Indexing {Path(document.path).name}", len(document.text), "steps")
        form = facts.place if document.kind == "facts" else revision.revise
        banks = form(passages.split(document), earlier, self._measure, self.limit(pack), advance)
        advance(len(document.text))
        if self.put(pack, record, banks, document.tables, results, is_withdrawn):
            self.counts["changed" if known else "added"] += not known or known.record.digest != record.digest
            self.stored[pack, document.path] = None

    def put(
        self,
        pack: str,
        record: Record,
        banks: Sequence[Bank],
        tables: Sequence["Table"] = (),
        results: Mapping[str, str] | None = None,
        is_withdrawn: Callable[[Packs], bool] = lambda packs: False,
    ) -> bool:
        """False if it `is_withdrawn`, which is asked within the transaction."""

        def write(packs: Packs) -> updates.Retired | None:
            if is_withdrawn(packs):
                return None
            updates.create(packs, pack, self._home.settings.bank_tokens)
            bits = self._home.settings.state_bits
            retired = updates.put(packs, pack, record, banks, Form(1, bits, bits), tables)
            scans.keep_only(packs, pack, record.path, results or {})
            return retired

        retired = self.store.write(write)
        self._retire(retired or {})
        return retired is not None

    def create(self, pack: str) -> None:
        if not self.store.read(lambda packs: packs.id(pack)):
            self.store.write(lambda packs: updates.create(packs, pack, self._home.settings.bank_tokens))

    def leave_out(self, pack: str, record: Record, results: Mapping[str, str] | None) -> None:
        """Any text that the pack has of the file goes at once. The other records wait for `flush`.

        The record keeps these `results` of OCR; for None, those that it has.
        """
        self.left_out[record.path] = record.left_out
        known = self.store.read(lambda packs: packs.file(pack, record.path))
        if not known or known.record.left_out:
            if not known or known.record != record.without_text():
                self._unwritten.append((pack, record, results, known is None))
            return
        try:
            self._retire(self.store.write(lambda packs: _leave_out(packs, pack, record, results)))
        except StorageError:
            if not self._is_patient:
                raise
            self.unusable.add(known.id)
        self.stored.pop((pack, record.path), None)
        self.counts["removed"] += 1

    def flush(self) -> None:
        """Writes the records of files that were left out, for the packs that there are by now."""

        def write(packs: Packs) -> None:
            for pack, record, results, was_new in waiting:
                now = packs.file(pack, record.path)
                is_due = now.record.left_out not in ("", LeftOut.REMOVED) if now else was_new
                if is_due and packs.id(pack):
                    _leave_out(packs, pack, record, results)

        waiting, self._unwritten = self._unwritten, []
        names = set(self.store.read(Packs.names)) if waiting else set()
        if any(pack in names for pack, *_ in waiting):
            self.try_to(write)

    def try_to(self, work: Callable[[Packs], object]) -> None:
        """For a write that only spares later work."""
        with contextlib.suppress(StorageError):
            self.store.write(work)

    def remove(self, pack: str, paths: Sequence[str]) -> None:
        def write(packs: Packs) -> tuple[int, updates.Retired]:
            documents = [path for path in paths if packs.document(pack, path)]
            return len(documents), updates.remove_documents(packs, pack, paths) if packs.id(pack) else {}

        count, retired = self.store.write(write)
        self._retire(retired)
        self.counts["removed"] += count

    def group_facts(self, pack: str, path: str) -> None:
        """The caller holds the lock of `add_fact`."""
        document, placed, meanings = self.store.read(lambda packs: facts.load(packs, pack, path))
        if document and not all(bank.grouped for bank in placed):
            self.put(pack, document.record, facts.group(placed, meanings, self._measure, self.limit(pack)))

    def limit(self, pack: str) -> int:
        chosen = self.store.read(lambda packs: packs.bank_tokens(pack)) or self._home.settings.bank_tokens
        return min(chosen, self._measure.largest_bank)

    def banks(self, document: DocumentRow) -> list[Bank | None]:
        """None in place of a damaged one."""
        pack, path = document.pack, document.record.path
        return self.store.read(lambda packs: [packs.sound_bank(row) for row in packs.banks(pack, path)])

    @property
    def _measure(self) -> Measure:
        return self._runtime.llm.prompts if self.has_model else Estimate()

    def _retire(self, retired: updates.Retired) -> None:
        """Lets go of the banks that no pack has any longer."""
        if not retired:
            return
        cache, runtime = self._home.cache, self._runtime
        for key, bank in retired.items() if self.has_model else ():
            # An imported state never flows into one that other packs can use.
            if bank and key == bank.digest and self._salvaged < _SALVAGED and runtime.states(cache).exists(key):
                self._salvaged += 1
                runtime.reader(cache).salvage(key, runtime.llm.prompts.prefix(bank.text))
        # `erasure` decides about what was trained, and about files that are asked directly: a pack may share those.
        if self.store is self._home.library:
            trained = set(map(key_of, states.trained_files(cache, retired)))
            states.forget(cache, retired.keys() - trained)


def name_after(path: PathLike) -> str:
    """The name of the pack for a file or folder."""
    if path == files.STANDARD_INPUT:
        return "stdin"
    place = Path(os.path.abspath(storage.expand(path)))  # noqa: PTH100 (a link keeps its own name)
    name = place.name if os.path.isdir(place) else place.stem  # noqa: PTH112 (it never raises)
    return valid_name(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", files.printable(name))[:MAX_NAME].strip() or "documents")


def describing(record: Record, document: Document, modified: str = "") -> Record:
    """With what the document knows of itself. `modified` is the day of its file."""
    record = dataclasses.replace(record, date=document.date or modified, has_own_date=bool(document.date))
    return dataclasses.replace(
        record, title=document.title, reader=reading.VERSIONS[document.kind], unread=document.unread
    )


def _leave_out(packs: Packs, pack: str, record: Record, results: Mapping[str, str] | None) -> updates.Retired:
    retired = updates.leave_out(packs, pack, record)
    if results is not None:
        scans.keep_only(packs, pack, record.path, results)
    return retired
