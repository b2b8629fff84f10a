"""Stores what is given to `add`: decides each document's pack, and writes its text in one transaction."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from kpedge import storage
from kpedge.documents import files
from kpedge.documents.files import Document
from kpedge.errors import DocumentError, KpedgeError
from kpedge.events import Reporter
from kpedge.library import database, states
from kpedge.library.banks import Bank
from kpedge.library.cache import Cache
from kpedge.library.packs import MAX_NAME, Packs, valid_name, with_index
from kpedge.results import Problem

PathLike = str | os.PathLike[str]

# The document, in each pack, that collects the facts given as text.
_FACTS = "facts"


class Intake:
    """`stored` has the banks of each document, by pack and path; `skipped` has the files that could not be read."""

    def __init__(
        self, home: Path, cache: Cache, bank_tokens: int, split: Callable[[Document, int], list[Bank]], pack: str | None
    ) -> None:
        self.stored: dict[tuple[str, str], list[Bank]] = {}
        self.skipped: list[Problem] = []
        self._home = home
        self._cache = cache
        self._bank_tokens = bank_tokens
        self._split = split
        self._pack = None if pack is None else valid_name(pack)

    def add_path(self, path: PathLike, reporter: Reporter) -> None:
        self._add_all(path, files.find(path, reporter))

    def add_facts(self, path: PathLike, reporter: Reporter) -> None:
        self._add_all(path, [files.attempt(path, reporter, "facts")])

    def add_fact(self, text: str) -> None:
        pack, fact = self._pack or _FACTS, " ".join(files.normalize(files.printable(text)).split())
        if not fact:
            raise KpedgeError("The fact is empty. Give some text, or leave out --text.")
        storage.make_private_folder(self._home)
        # Without the lock, two processes could each append to the same old text, and one fact would be lost.
        with storage.locked(self._home, _FACTS):
            with database.reading(self._home) as connection:
                known = Packs(connection).text(pack, _FACTS).splitlines()
            self._store(pack, Document(_FACTS, "\n".join(dict.fromkeys([*known, fact])), "facts"))

    def _add_all(self, path: PathLike, found: Iterable[Document | DocumentError]) -> None:
        for document in found:
            if isinstance(document, DocumentError):
                self.skipped.append(Problem(document.path, document.reason))
            else:
                self._store(self._pack or _name_after(path), document)

    def _store(self, pack: str, document: Document) -> None:
        with database.reading(self._home) as connection:
            packs = Packs(connection)
            if banks := packs.unchanged(pack, document):
                self.stored[pack, document.path] = banks
                return
            bank_tokens = packs.bank_tokens(pack) or self._bank_tokens
        banks = self._split(document, bank_tokens)
        outdated = with_index(self._home, lambda packs: packs.put(pack, bank_tokens, document, banks), write=True)
        states.forget(self._cache, outdated)
        self.stored[pack, document.path] = banks


def _name_after(path: PathLike) -> str:
    if path == files.STANDARD_INPUT:
        return "stdin"
    place = Path(os.path.abspath(storage.expand(path)))  # noqa: PTH100 (a link keeps its own name)
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", files.printable(place.name if place.is_dir() else place.stem))
    return valid_name(name[:MAX_NAME].strip() or "documents")
