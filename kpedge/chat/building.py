"""What `add` does with the model: cut documents into banks, and read the banks ahead of any question."""

from collections.abc import Sequence
from pathlib import PurePath

from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.documents import passages
from kpedge.documents.files import Document
from kpedge.errors import StorageError
from kpedge.events import Reporter
from kpedge.library import banks
from kpedge.library.banks import Bank
from kpedge.library.cache import OverBudgetError


def split(document: Document, runtime: Runtime, bank_tokens: int, reporter: Reporter) -> list[Bank]:
    advance = reporter.task(f"Indexing {PurePath(document.path).name}", len(document.text), "steps")
    formed = banks.form(passages.split(document), runtime.prompts, min(bank_tokens, runtime.largest_bank), advance)
    advance(len(document.text))
    return formed


def build(wanted: Sequence[Bank], title: str, runtime: Runtime, reader: Reader, reporter: Reporter) -> int:
    """Saves a state for each bank that has no sound one, as far as the disk budget goes. Returns how many it made."""
    by_digest = {bank.digest: bank for bank in wanted}
    present = reader.states.sizes()
    missing = [
        bank
        for digest, bank in by_digest.items()
        if digest not in present or not reader.load(digest, runtime.prompts.prefix(bank.text), title)
    ]
    if not missing:
        return 0
    if cause := reader.states.mismatch(by_digest.keys() - present.keys()):
        reader.announce_rebuild(title, cause)
    total = sum(bank.tokens for bank in missing)
    advance = reporter.task(f"Reading {title}", total, "tokens")
    built = 0
    try:
        for bank in missing:
            prefix = runtime.prompts.prefix(bank.text)
            runtime.require_fit(len(prefix), title)
            reader.states.require_room(bank.digest, runtime.model.state_bytes(len(prefix)), keep=by_digest)
            reader.read(prefix, advance)
            reader.save(bank.digest, prefix, keep=by_digest)
            built += 1
    except OverBudgetError as error:
        reporter.notice(f"{len(missing) - built:,} bank(s) of {title} will be read when they are asked about. {error}")
    except StorageError as error:
        raise StorageError(f"{error} The text and the finished states are stored: `add` will continue.") from error
    advance(total)
    return built
