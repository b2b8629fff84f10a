"""Which pack a folder belongs to. One that is missing is taken for an unplugged drive, unless it is known not to be."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from kpedge import storage
from kpedge.documents import files
from kpedge.ingest import stamps
from kpedge.ingest.intake import PathLike, name_after
from kpedge.store import updates
from kpedge.store.packs import MAX_NAME, DocumentRow, Packs
from kpedge.store.store import Store

# Of a name that gets something in brackets after it.
_ROOM = MAX_NAME // 2


def is_folder(path: PathLike) -> bool:
    return path not in ("", files.STANDARD_INPUT) and os.path.isdir(storage.expand(path))  # noqa: PTH112 (never raises)


def pack_for(store: Store, path: PathLike, taken: Mapping[str, str]) -> str:
    """For a folder that is added without a pack's name. `taken` has the paths that other new packs are for."""
    folder, names = storage.expand(path).resolve(), store.read(Packs.names)
    plain = name_after(path)
    for name in names:
        if (name == plain or name.startswith(f"{plain[:_ROOM]} (")) and _is_for(store, name, folder, name == plain):
            return name
    for name in names:
        for old, _ in _missing(store, name):
            documents, _, unchanged = _compare(store, name, old, folder)
            if 2 * unchanged > documents:
                return name
    free = (name for name in _names(plain, folder) if name not in names)
    return next(name for name in free if taken.get(name) in (None, files.printable(folder)))


def adopt_moved(store: Store, pack: str, folder: Path) -> None:
    """A missing folder has become this one if half of its files are here, and one of them is unchanged."""
    for old, _ in _missing(store, pack):
        documents, here, unchanged = _compare(store, pack, old, folder)
        if unchanged and 2 * here >= documents:
            paths = {each.id: files.name_of(place) for each, place in _places(store, pack, old, folder).items()}
            store.write(functools.partial(_hand_over, pack=pack, old=old, new=files.printable(folder), paths=paths))


def fold_deleted(store: Store, pack: str) -> None:
    """A folder was deleted if it lay in another added folder, on the same drive, and that is still there."""
    missing = _missing(store, pack)
    present = [
        (path, drive)
        for path, drive, _ in store.read(lambda packs: packs.folders(pack))
        if (path, drive) not in missing
    ]
    for old, device in missing:
        if outer := next((path for path, drive in present if drive == device and Path(old).is_relative_to(path)), None):
            store.write(functools.partial(_hand_over, pack=pack, old=old, new=outer, paths={}))


def _missing(store: Store, pack: str) -> list[tuple[str, str]]:
    followed = store.read(lambda packs: packs.folders(pack))
    return [(path, device) for path, device, _ in followed if stamps.is_away(stamps.path_of(path), device)]


def _names(plain: str, folder: Path) -> Iterator[str]:
    """Such as "tax", "tax (2025)" and "tax (2025, 2)"."""
    yield plain
    parent = name_after(folder.parent)[: _ROOM // 2]
    yield f"{plain[:_ROOM]} ({parent})"
    yield from (f"{plain[:_ROOM]} ({parent}, {number})" for number in itertools.count(2))


def _is_for(store: Store, pack: str, folder: Path, has_its_name: bool) -> bool:
    """Whether the pack follows the folder; or has its name, and follows no file elsewhere."""
    followed, single = store.read(lambda packs: (packs.folders(pack), packs.single_files(pack)))
    if any(stamps.path_of(path).resolve() == folder for path, _, _ in followed):
        return True
    places = [*single, *(path for path, _, _ in followed)]
    return has_its_name and all(stamps.path_of(path).is_relative_to(folder) for path in places)


def _places(store: Store, pack: str, old: str, folder: Path) -> dict[DocumentRow, Path]:
    """Where the files of the `old` folder would be in this one. None if the pack already has files here."""
    rows, places = store.read(lambda packs: packs.files(pack)), {}
    for row in rows:
        path = stamps.path_of(row.record.path)
        if path.is_relative_to(folder):
            return {}
        if row.record.folder == old and path.is_relative_to(stamps.path_of(old)):
            places[row] = folder / path.relative_to(stamps.path_of(old))
    return places


def _compare(store: Store, pack: str, old: str, folder: Path) -> tuple[int, int, int]:
    """How many documents the `old` folder had, how many of their names are here, and how many with their content."""
    places = {row: place for row, place in _places(store, pack, old, folder).items() if not row.record.left_out}
    here = [row for row, place in places.items() if place.is_file()]
    return len(places), len(here), sum(stamps.look(places[row]).checksum == row.record.checksum for row in here)


def _hand_over(packs: Packs, pack: str, old: str, new: str, paths: Mapping[int, str]) -> None:
    for document in packs.files(pack):
        if document.record.folder == old:
            path = paths.get(document.id, document.record.path)
            updates.describe(packs, document, dataclasses.replace(document.record, path=path, folder=new))
    updates.unfollow(packs, pack, old)
