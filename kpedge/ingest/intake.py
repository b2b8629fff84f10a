"""Stores documents in packs, each in one transaction. A file that has not changed is not read again."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from kpedge import storage
from kpedge.documents import files, names, passages
from kpedge.documents.files import Document
from kpedge.errors import DocumentError, KpedgeError
from kpedge.ingest import facts, revision, stamps
from kpedge.results import Problem
from kpedge.runtime.runtime import Runtime
from kpedge.store import states, updates
from kpedge.store.banks import Bank
from kpedge.store.cache import key_of
from kpedge.store.forms import Form
from kpedge.store.home import Home
from kpedge.store.packs import MAX_NAME, DocumentRow, Packs, Record, valid_name
from kpedge.store.store import Store

PathLike = str | os.PathLike[str]
Content = bytes | IO[bytes]

# The document, in each pack, that collects the facts given as text; and the pack for them, if none is named.
FACTS = "facts"
# The states of this many replaced banks are copied into memory, to spare reading their start again.
_SALVAGED = 2


@dataclass(frozen=True)
class Placing:
    """Where and how a document is added."""

    pack: str
    lazy: bool = False
    folder: str | None = None
    password: str | None = None


class Intake:
    """`stored` has the pack and path of each document that was met, and `skipped` the files that could not be read.

    They go into the home's packs, unless there is another `store`. The model is loaded only when there is text to cut.
    """

    def __init__(self, home: Home, runtime: Runtime, store: Store | None = None) -> None:
        self.stored: dict[tuple[str, str], None] = {}
        self.skipped: list[Problem] = []
        self.counts: Counter[Literal["added", "changed", "moved", "removed"]] = Counter()
        self.store = store or home.library
        self.reporter = runtime.reporter
        self._home = home
        self._runtime = runtime
        self._salvaged = 0

    def add_file(self, path: PathLike, placing: Placing, kind: Literal["facts"] | None = None) -> None:
        self.reporter.check()
        if path == "":
            self.skipped.append(Problem("An empty path", "names no file. Write . for the current folder."))
            return
        name, seen, known = "", stamps.Sighting(None, ""), None
        if path != files.STANDARD_INPUT:
            name = files.name_of(path)
            known = self.store.read(lambda packs: packs.document(placing.pack, name))
            # Before the reading: a change in between is then noticed the next time.
            seen = stamps.look(storage.expand(path), known.record if known else None)
            if not known and (known := self._moved_here(placing.pack, name, seen.checksum)):
                kind = "facts" if known.record.kind == "facts" else kind
        same_kind = known and (known.record.kind == "facts") == (kind == "facts")
        if known and same_kind and seen.stamp and seen.checksum == known.record.checksum and self._is_sound(known):
            record = _record(name, known.record.kind, known.record.digest, seen, placing)
            self.describe(known, record)
            self.counts["moved"] += name != known.record.path
            self.stored[placing.pack, name] = None
            return
        document = files.attempt(path, self.reporter, kind, placing.password)
        if isinstance(document, DocumentError):
            self.skipped.append(Problem(document.path, document.reason))
        else:
            self.add_document(document, placing, seen)

    def add_content(self, name: str, content: Content, placing: Placing) -> None:
        document: Document | DocumentError = DocumentError(
            repr(name[:80]), "cannot name a document. Give a file name such as leave.pdf, or hr/leave.pdf."
        )
        if names.is_relative(name) and not re.search(r"[\x00-\x1f\x7f-\x9f]", name) and name != FACTS:
            name = unicodedata.normalize("NFC", files.printable(name))
            document = files.attempt_content(name, content, self.reporter, placing.password)
        if isinstance(document, DocumentError):
            self.skipped.append(Problem(document.path, document.reason))
        else:
            self.add_document(document, placing)

    def add_fact(self, text: str, placing: Placing) -> None:
        """The caller holds a lock, or two processes could each append to the same old text and lose a fact."""
        if not (fact := " ".join(files.normalize(files.printable(text)).split())):
            raise KpedgeError("The fact is empty. Give some text, or leave out --text.")
        known = self.store.read(lambda packs: packs.text(placing.pack, FACTS)).splitlines()
        self.add_document(Document(FACTS, "\n".join(dict.fromkeys([*known, fact])), "facts"), placing)

    def add_document(self, document: Document, placing: Placing, seen: stamps.Sighting | None = None) -> None:
        pack = placing.pack
        record = _record(document.path, document.kind, document.digest, seen or stamps.Sighting(None, ""), placing)
        known = self.store.read(lambda packs: packs.document(pack, document.path))
        earlier = [bank for bank in self._banks(known) if bank] if known else []
        measure, same_kind = self._runtime.llm.prompts, known and known.record.kind == document.kind
        advance = self.reporter.task(f"Indexing {Path(document.path).name}", len(document.text), "steps")
        form = facts.place if document.kind == "facts" else revision.revise
        banks = form(passages.split(document), earlier if same_kind else [], measure, self.limit(pack), advance)
        advance(len(document.text))
        self.put(pack, record, banks)
        self.counts["changed" if known else "added"] += not known or known.record.digest != record.digest
        self.stored[pack, document.path] = None

    def put(self, pack: str, record: Record, banks: Sequence[Bank]) -> None:
        def write(packs: Packs) -> updates.Retired:
            updates.create(packs, pack, self._home.settings.bank_tokens)
            bits = self._home.settings.state_bits
            return updates.put(packs, pack, record, banks, Form(1, bits, bits))

        self._retire(self.store.write(write))

    def describe(self, document: DocumentRow, record: Record) -> None:
        if record != document.record:
            self.store.write(lambda packs: updates.describe(packs, document, record))

    def remove(self, pack: str, paths: Sequence[str]) -> None:
        if paths:
            self._retire(self.store.write(lambda packs: updates.remove_documents(packs, pack, paths)))
            self.counts["removed"] += len(paths)

    def group_facts(self, pack: str, path: str) -> None:
        """The caller holds the lock of `add_fact`."""
        document, placed, meanings = self.store.read(lambda packs: facts.load(packs, pack, path))
        if document and not all(bank.grouped for bank in placed):
            self.put(pack, document.record, facts.group(placed, meanings, self._runtime.llm.prompts, self.limit(pack)))

    def limit(self, pack: str) -> int:
        chosen = self.store.read(lambda packs: packs.bank_tokens(pack)) or self._home.settings.bank_tokens
        return min(chosen, self._runtime.llm.prompts.largest_bank)

    def _retire(self, retired: updates.Retired) -> None:
        """Lets go of the banks that no pack has any longer."""
        cache, runtime = self._home.cache, self._runtime
        for key, bank in retired.items():
            # An imported state never flows into one that other packs can use.
            if bank and key == bank.digest and self._salvaged < _SALVAGED and runtime.states(cache).exists(key):
                self._salvaged += 1
                runtime.reader(cache).salvage(key, runtime.llm.prompts.prefix(bank.text))
        # A file that is asked directly may share its states with a pack, so those are left to age.
        if retired and self.store is self._home.library:
            # What was trained is left to age as well, since the edit may be undone.
            trained = set(map(key_of, states.trained_files(cache, retired)))
            states.forget(cache, retired.keys() - trained)

    def _moved_here(self, pack: str, name: str, checksum: str) -> DocumentRow | None:
        for copy in self.store.read(lambda packs: packs.copies(pack, checksum)) if checksum else ():
            old = stamps.path_of(copy.record.path)
            # What lies on an unplugged drive has not moved, even if there is a copy of it here.
            away = copy.record.folder and stamps.is_away(stamps.path_of(copy.record.folder), None)
            if old.suffix.lower() == Path(name).suffix.lower() and not os.path.lexists(old) and not away:
                return copy
        return None

    def _banks(self, document: DocumentRow) -> list[Bank | None]:
        pack, path = document.pack, document.record.path
        return self.store.read(lambda packs: [packs.sound_bank(row) for row in packs.banks(pack, path)])

    def _is_sound(self, document: DocumentRow) -> bool:
        return all(self._banks(document))


def name_after(path: PathLike) -> str:
    """The name of the pack for a file or folder."""
    if path == files.STANDARD_INPUT:
        return "stdin"
    place = Path(os.path.abspath(storage.expand(path)))  # noqa: PTH100 (a link keeps its own name)
    name = place.name if os.path.isdir(place) else place.stem  # noqa: PTH112 (it never raises)
    return valid_name(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", files.printable(name))[:MAX_NAME].strip() or "documents")


def _record(path: str, kind: str, digest: str, seen: stamps.Sighting, placing: Placing) -> Record:
    return Record(path, kind, digest, seen.stamp, seen.checksum, placing.folder, placing.lazy)
