"""Gets an exported pack from the hub."""

import contextlib
import re
import shutil
import traceback
from collections.abc import Iterator
from pathlib import Path

import xxhash

from kpedge import storage
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.hub.file_names import is_inside

_NAME = re.compile(r"hf:([\w.-]+/[\w.-]+)/(.+)")


@contextlib.contextmanager
def downloaded(source: str, home: Path, reporter: Reporter) -> Iterator[Path]:
    """A download that was stopped continues. A whole one is deleted after the block, whatever came of it."""
    from kpedge.hub.download import Repository

    match = _NAME.fullmatch(source)
    if not match or not is_inside(source.removeprefix("hf:")):
        raise KpedgeError(f"'{source}' does not name a file on the hub. Write hf:OWNER/REPO/FILE.kpack.")
    repository, file = match.groups()
    downloads, name = home / "downloads", xxhash.xxh3_64_hexdigest(source.encode())
    storage.make_cache_folder(downloads)
    with storage.locked(downloads, name, reporter.check):
        with storage.writing_to(downloads):
            (downloads / name / file).unlink(missing_ok=True)  # A kill has left it, and the hub may have a newer one.
        Repository(repository, holds_model=False).download([file], downloads / name, reporter)
        try:
            yield downloads / name / file
        except BaseException as error:
            _release(error)
            raise
        finally:
            shutil.rmtree(downloads / name, ignore_errors=True)


def _release(error: BaseException | None) -> None:
    """Its traceback keeps the file mapped, and Windows cannot delete one that is."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
