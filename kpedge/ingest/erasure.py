"""Clears the home of the traces of removed text: in the database's file, the cache, what was trained, and the chats."""

import contextlib
from collections.abc import Sequence

from kpedge import storage
from kpedge.errors import Remedy
from kpedge.events import Reporter
from kpedge.ingest import stamps
from kpedge.ingest.stamps import Status
from kpedge.store import adapters, chats, checkpoints, erasures, loose, states
from kpedge.store.cache import key_of
from kpedge.store.erasures import Erasure
from kpedge.store.home import Home
from kpedge.store.packs import Packs


def finish(home: Home, reporter: Reporter, *, direct_too: bool = False, has_orphans: bool = False) -> None:
    """Does nothing if no removal is noted, unless it is to look at the files that were asked `direct_too`.

    The notes go last, so after a kill the next call does it again.
    """
    noted = home.library.read(erasures.pending)
    if not (noted or direct_too):
        return
    outdated, keys = _sort_direct(home, noted)
    home.cache.remove(outdated)
    if noted or outdated or has_orphans:
        _remove_orphans(home, keys, reporter)
    if noted:
        for pack in {each.pack for each in noted if each.pack is not None}:
            checkpoints.forget(home.cache, pack)
        chats.redact_saved(home.path, home.missing)
        for left in (home.path / "downloads").rglob("*.kpack"):  # By an import from the hub that was killed.
            with contextlib.suppress(OSError):
                left.unlink()
        home.library.rewrite()
        home.library.write(lambda packs: erasures.settle(packs, noted))


def _sort_direct(home: Home, noted: Sequence[Erasure]) -> tuple[list[str], set[str]]:
    """Of what is cached of files that were asked directly: the files that have to go, and the keys of the others."""
    paths, digests = {each.path for each in noted}, {each.digest for each in noted} - {""}
    outdated, keys = [], set()
    for name, packs in loose.saved(home.cache):
        records = [row.record for row in packs.with_text(loose.PACK)] if packs else []
        is_removed = any(record.path in paths or record.digest in digests for record in records)
        if not packs or is_removed or any(stamps.check(record, None) is not Status.SAME for record in records):
            outdated.append(name)
        else:
            keys |= packs.all_keys()
    return outdated, keys


def _remove_orphans(home: Home, direct: set[str], reporter: Reporter) -> None:
    """The states and adapters, of any model, whose text is not stored."""
    cache = home.cache
    if not (cache.folder.is_dir() or cache.trained.is_dir()):
        return
    storage.make_private_folder(cache.folder)  # For its lock.
    with home.importing(), storage.locked(cache.folder), storage.writing_to(cache.folder):
        cache.remove_unfinished()
        # In any form, since a shrink saves a state before its bank has that form.
        stored = {key.partition("+")[0] for key in direct | home.library.read(Packs.all_keys)}
        present = {key_of(name) for name in cache.names() if not name.endswith(".banks")} | states.wanted(cache)
        orphans = {key for key in present if key.partition("+")[0] not in stored}
        trained = states.trained_files(cache, orphans)
        states.forget(cache, orphans)
    adapters.remove_scratch(cache)
    if trained:
        reporter.notice("What was trained or compacted from the removed text went with it.", Remedy.SHRINK_AGAIN)
