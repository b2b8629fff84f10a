"""A folder that is missing is taken for an unplugged drive. These are the two cases in which it is known not to be."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path

from kpedge.documents import files
from kpedge.ingest import stamps
from kpedge.store import updates
from kpedge.store.packs import DocumentRow, Packs
from kpedge.store.store import Store


def adopt_moved(store: Store, pack: str, folder: Path) -> None:
    """A missing folder has become this one if half of its files are here, and one of them is unchanged."""
    for old, _ in _missing(store, pack):
        is_new = not any(
            Path(each.record.path).is_relative_to(folder) for each in store.read(lambda packs: packs.documents(pack))
        )
        inside = [each for each in _documents(store, pack, old) if Path(each.record.path).is_relative_to(old)]
        places = {each: folder / stamps.path_of(each.record.path).relative_to(stamps.path_of(old)) for each in inside}
        here = [each for each, place in places.items() if place.is_file()]
        if (
            is_new
            and 2 * len(here) >= len(inside)
            and any(stamps.look(places[one]).checksum == one.record.checksum for one in here)
        ):
            paths = {each.id: files.name_of(place) for each, place in places.items()}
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


def _documents(store: Store, pack: str, folder: str) -> list[DocumentRow]:
    return [each for each in store.read(lambda packs: packs.documents(pack)) if each.record.folder == folder]


def _hand_over(packs: Packs, pack: str, old: str, new: str, paths: Mapping[int, str]) -> None:
    for document in packs.documents(pack):
        if document.record.folder == old:
            path = paths.get(document.id, document.record.path)
            updates.describe(packs, document, dataclasses.replace(document.record, path=path, folder=new))
    updates.unfollow(packs, pack, old)
