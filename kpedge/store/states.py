"""The saved states of one model. A state is handed out only if it was made from these very weights and tokens."""

import contextlib
import struct
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import xxhash

from kpedge import storage
from kpedge.errors import StateError, StorageError
from kpedge.kv import quantization, state
from kpedge.kv.state import Blob, State
from kpedge.results import Problem
from kpedge.store import state_file
from kpedge.store.cache import ADAPTER, Cache, key_of
from kpedge.store.forms import Form
from kpedge.store.state_file import Origin

# A folder of empty files in the cache, one for each bank that was asked about and has no state.
_WANTED = "wanted"


class States:
    """A file is named for its bank and origin, so that it can be found and counted without loading the model.

    `before_writing` lets go of mapped files, since an evicted one keeps its disk space while it is mapped.
    """

    def __init__(self, cache: Cache, origin: Origin, before_writing: Callable[[], None] = lambda: None) -> None:
        self.cache = cache
        self._origin = origin
        self._before_writing = before_writing

    def load(self, bank: str, tokens: Sequence[int]) -> State | None:
        """None if the bank has never been read. Raises `StateError` if it has, but no state of it will do."""
        if saved := self.peek(bank, tokens):
            self.mark_used(bank)
        return saved

    def peek(self, bank: str, tokens: Sequence[int], *, was_checked: bool = False) -> State | None:
        """Like `load`, but does not count as a use."""
        try:
            header, saved = state_file.read(self.path(bank), was_checked=was_checked)
        except (FileNotFoundError, NotADirectoryError):
            if cause := self.mismatch({bank}):
                raise cause from None
            return None
        except OSError as error:
            raise StateError(f"it cannot be read: {error.strerror}") from error
        self._require_origin(header.origin)
        if header.key != self._key(tokens) or saved.next_position != len(tokens):
            raise StateError("it was made from other tokens")
        return saved

    def mismatch(self, banks: Collection[str]) -> StateError | None:
        """For banks without a state of this origin: why a state that one of them does have will not do."""
        for name in _files_of(self.cache, banks):
            try:
                self._require_origin(state_file.read_header(self.cache.path(name)).origin)
            except StateError as cause:
                return cause
            except OSError:
                continue
        return None

    def path(self, bank: str) -> Path:
        return self.cache.path(_name(bank, self._origin))

    def exists(self, bank: str) -> bool:
        return self.path(bank).exists()

    def is_finished(self, bank: str) -> bool:
        """Whether it has a state, and that is compacted if its form is. One that was read again is not."""
        try:
            return state_file.read_header(self.path(bank)).compacted == Form.of(bank).is_compacted
        except (StateError, OSError):
            return False

    def has_cartridge(self, bank: str) -> bool:
        return Form.of(bank).is_trained and self.is_finished(bank)

    def mark_used(self, bank: str) -> None:
        self.cache.mark_used(_name(bank, self._origin))

    def want(self, bank: str) -> None:
        """Notes that a question would have been answered sooner with a state."""
        with contextlib.suppress(OSError, StorageError):
            storage.make_cache_folder(self.cache.folder)
            (self.cache.folder / _WANTED).mkdir(exist_ok=True)
            (self.cache.folder / _WANTED / bank).touch()

    def is_wanted(self, bank: str) -> bool:
        """Whether the bank was asked about before, or was worth a state for another model."""
        return (self.cache.folder / _WANTED / bank).exists() or bool(_files_of(self.cache, {bank}))

    def room(self, banks: Collection[str]) -> int:
        """The bytes that these banks' states may take together."""
        return self.cache.room(set(self._names(banks)))

    def require_room(self, bank: str, full_size: int, keep: Collection[str]) -> None:
        self.cache.plan(_name(bank, self._origin), Form.of(bank).stored_bytes(full_size), self._names(keep))

    def save(
        self,
        bank: str,
        tokens: Sequence[int],
        saved: State,
        keep: Collection[str] = (),
        stored: Blob | None = None,
        successor_of: str = "",
    ) -> None:
        """In the form of its key, unless it comes as it is `stored`. Never evicts the states of the banks in `keep`."""
        # Checked once, here: from now on the checksum shows that the numbers are the same.
        state.check_finite(saved)
        form = Form.of(bank)
        if stored is None:
            stored = quantization.pack(saved, form.key_bits, form.value_bits) if form else saved.blob
        compacted = form.is_compacted and saved.cells < len(tokens)
        if not compacted and self._has_sound_compacted(bank):
            return
        parts = state_file.encode(stored, self._origin, bank, self._key(tokens), compacted=compacted)
        self._before_writing()
        name, old = _name(bank, self._origin), _name(successor_of, self._origin)
        self.cache.write(name, *parts, keep=self._names(keep), successor_of=old, is_trained=compacted)
        self.cache.remove([f"{_WANTED}/{bank}"])

    def sizes(self) -> dict[str, int]:
        """The size of each bank's state, where it has one."""
        ending = _name("", self._origin)
        files = self.cache.files()
        return {name.removesuffix(ending): file.st_size for name, file in files.items() if name.endswith(ending)}

    def _has_sound_compacted(self, bank: str) -> bool:
        """One that only failed to load this once counts as sound."""
        if not (Form.of(bank).is_compacted and self.is_finished(bank)):
            return False
        try:
            state_file.read(self.path(bank))
        except (StateError, OSError) as error:
            return isinstance(error, OSError)
        return True

    def _names(self, banks: Collection[str]) -> Iterator[str]:
        return (_name(bank, self._origin) for bank in banks)

    def _key(self, tokens: Sequence[int]) -> str:
        return xxhash.xxh3_128_hexdigest(self._origin.digest.encode() + struct.pack(f"<{len(tokens)}i", *tokens))

    def _require_origin(self, origin: Origin) -> None:
        if origin.model != self._origin.model:
            raise StateError("it was made by another model, or other weights")
        if origin.engine != self._origin.engine:
            raise StateError(f"it was made by another engine version, {origin.engine}")
        if origin != self._origin:
            raise StateError("it was made with another prompt or other settings")


def wanted(cache: Cache) -> set[str]:
    return {path.name for path in (cache.folder / _WANTED).glob("*")}


def forget(cache: Cache, banks: Collection[str]) -> None:
    """Removes all that the cache has under those keys, for every model."""
    if banks:
        files = [name for name in cache.names() if key_of(name) in banks]
        cache.remove([*files, *(f"{_WANTED}/{bank}" for bank in wanted(cache) if bank in banks)])


def trained_files(cache: Cache, keys: Collection[str]) -> set[str]:
    """The files with those keys, of every model, that were trained or compacted."""
    return trained_among(cache, [name for name in cache.names() if key_of(name) in keys])


def trained_among(cache: Cache, names: Collection[str]) -> set[str]:
    """The adapters, cartridges and compacted states. They take up to hours to make again."""
    found = {name for name in names if name.endswith(ADAPTER)}
    for name in names:
        if "+" in name and Form.of(key_of(name)).is_compacted:
            with contextlib.suppress(StateError, OSError):
                if state_file.read_header(cache.path(name)).compacted:
                    found.add(name)
    return found


def check(cache: Cache, banks: Collection[str] | None) -> Iterator[Problem | None]:
    """One result for each state of the banks, or of all, of every model: None if it is in order."""
    for name in _files_of(cache, banks):
        try:
            header, saved = state_file.read(cache.path(name))
            state.check_finite(saved)
            if _name(header.bank, header.origin) != name:
                raise StateError("it belongs to another text or model")
        except (FileNotFoundError, state_file.OtherFormatError):
            continue
        except (StateError, OSError) as error:
            is_trained = Form.of(key_of(name)).is_compacted
            way_out = "Shrink its pack again" if is_trained else "It is rebuilt when it is next needed"
            yield Problem(str(cache.path(name)), f"is a damaged state: {error}. {way_out}, or you can delete it.")
        else:
            yield None


def _name(bank: str, origin: Origin) -> str:
    return f"{bank}.{origin.digest}.state"


def _files_of(cache: Cache, banks: Collection[str] | None) -> list[str]:
    names = sorted(name for name in cache.names() if name.endswith(".state"))
    return [name for name in names if banks is None or key_of(name) in banks]
