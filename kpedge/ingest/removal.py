"""`remove`: a pack, or some of its documents and facts. It needs no model, and makes its own room on a full disk."""

import dataclasses
import os
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath

from kpedge.documents import files
from kpedge.documents.files import Document
from kpedge.errors import KpedgeError, MissingError, StorageError
from kpedge.ingest import erasure, facts, omissions
from kpedge.ingest.intake import Intake, PathLike
from kpedge.runtime.runtime import Runtime
from kpedge.store import checkpoints, reserve, states, updates
from kpedge.store.home import Home
from kpedge.store.packs import DocumentRow, Packs
from kpedge.store.record import LeftOut


def remove(home: Home, runtime: Runtime, name: str, documents: Sequence[PathLike], wanted: Sequence[str]) -> None:
    """Removes nothing unless the pack has all the documents, and all the facts that are `wanted` gone."""
    [name] = home.library.read(lambda packs: packs.select([name]))
    runtime.loader.release_states()  # A file that is mapped keeps its room on the disk.
    with reserve.released(home.path, home.cache):
        with home.changing_facts(runtime.reporter.check):
            if documents or wanted:
                _remove_parts(home, Intake(home, runtime, has_model=False), name, documents, wanted)
            else:
                _remove_pack(home, name)
        runtime.loader.release_states()
        try:
            erasure.finish(home, runtime.reporter)
        except StorageError as error:
            raise StorageError(f"It is removed, but traces of its text stay until a `kpedge sync`. {error}") from error


def _remove_pack(home: Home, name: str) -> None:
    # The states go first: that frees space for the transaction on a full disk.
    states.forget(home.cache, home.library.read(lambda packs: packs.unshared_keys(name)))
    checkpoints.forget(home.cache, home.library.read(lambda packs: packs.id(name)))
    home.library.write(lambda packs: updates.remove(packs, name))


def _remove_parts(home: Home, intake: Intake, pack: str, documents: Sequence[PathLike], wanted: Sequence[str]) -> None:
    stored, folders = home.library.read(lambda packs: (packs.documents(pack), packs.folders(pack)))
    waiting = [row for row in home.library.read(lambda packs: packs.unread(pack)) if row.record.left_out]
    leaving = {row: None for path in documents for row in _documents([*stored, *waiting], pack, path)}
    texts = home.library.read(lambda packs: _facts_of(packs, stored)) if wanted else {}
    gone = {line for fact in wanted for line in _facts(texts, pack, fact)}
    for row, lines in texts.items():
        if gone.issuperset(lines):
            leaving[row] = None
        elif gone.intersection(lines) and row not in leaving:
            _remove_facts(intake, row, lines, gone)

    def write(packs: Packs) -> None:
        updates.remove_documents(packs, pack, [row.record.path for row in leaving])
        for row in leaving:
            if any(PurePath(row.record.path).is_relative_to(folder) for folder, _, _ in folders):
                updates.leave_out(packs, pack, dataclasses.replace(row.record, named=False, left_out=LeftOut.REMOVED))

    home.library.write(write)


def _remove_facts(intake: Intake, row: DocumentRow, lines: Sequence[str], gone: set[str]) -> None:
    if row.record.stamp is not None:
        digests = [facts.digest(line) for line in gone.intersection(lines)]
        intake.store.write(lambda packs: updates.remove_facts(packs, row.id, digests))
    rest = Document(row.record.path, "\n".join(line for line in lines if line not in gone), "facts")
    intake.store_text(row.pack, rest, row.record, {})


def _documents(stored: Sequence[DocumentRow], pack: str, given: PathLike) -> list[DocumentRow]:
    """By its path as it is stored, or from the current folder, or by that path's end. A folder means all in it."""
    text = files.printable(given)
    place = files.name_of(given) if text and "\0" not in text else ""
    ending = unicodedata.normalize("NFC", f"/{PurePath(text).as_posix()}")
    for path in (text, unicodedata.normalize("NFC", text), place):
        if found := [row for row in stored if row.record.path == path]:
            return found
    if place and (found := [row for row in stored if row.record.path.startswith(place + os.sep)]):
        return found
    paths = {row: unicodedata.normalize("NFC", f"/{PurePath(row.record.path).as_posix()}") for row in stored}
    found = [row for row, path in paths.items() if path.endswith(ending)]
    if not found:
        raise MissingError(f"'{pack}' has no document '{text[:200]}'. `kpedge show` lists a pack's documents.")
    if found[1:]:
        raise KpedgeError(
            f"'{pack}' has {len(found):,} documents called '{text}', in "
            f"{omissions.names([str(PurePath(row.record.path).parent) for row in found])}. Give more of its path."
        )
    return found


def _facts_of(packs: Packs, stored: Sequence[DocumentRow]) -> dict[DocumentRow, list[str]]:
    texts = {row: packs.text(row.pack, row.record.path) for row in stored if row.record.kind == "facts"}
    return {row: [line for line in text.split("\n") if line.strip()] for row, text in texts.items()}


def _facts(texts: dict[DocumentRow, list[str]], pack: str, given: str) -> list[str]:
    """The lines that are that fact, but for letter case, space and a full stop."""
    wanted = facts.digest(files.normalize(files.printable(given)))
    if found := [line for lines in texts.values() for line in lines if facts.digest(line) == wanted]:
        return found
    raise MissingError(
        f"'{pack}' has no fact '{files.printable(given)[:200]}'. Give the whole fact, as `kpedge show --text` has it."
    )
