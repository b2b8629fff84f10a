"""A state on disk: a header that says what it is, then llama.cpp's blob. docs/storage.md gives the format."""

import dataclasses
import functools
import json
import mmap
import os
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from kpedge.errors import StateError
from kpedge.kv import quantization
from kpedge.kv.state import Blob, State

HEADER_BYTES = 4096
# Windows can neither replace nor remove a file while any process has it mapped, so there a state is copied.
MAPS_FILES = os.name != "nt"

_MAGIC = b"KPSTATE\0"
_VERSION = 1
_OPENING = struct.Struct("<8s16sI")  # Magic, checksum of the rest of the header, version.
_CHUNK = 1 << 23
_MAX_THREADS = 4


class OtherFormatError(StateError):
    """The file is whole, but from a kpedge that writes another format."""


@dataclass(frozen=True)
class Origin:
    """All that decides the numbers in a state, besides its tokens."""

    model: str
    engine: str
    settings: str

    @functools.cached_property
    def digest(self) -> str:
        return xxhash.xxh3_64_hexdigest(json.dumps(dataclasses.astuple(self)).encode())


@dataclass(frozen=True)
class Header:
    origin: Origin
    bank: str
    key: str
    size: int
    checksum: str
    compacted: bool = False


def encode(stored: Blob, origin: Origin, bank: str, key: str, *, compacted: bool = False) -> tuple[bytes, memoryview]:
    header = Header(origin, bank, key, stored.size, _checksum(stored), compacted)
    fields = json.dumps(dataclasses.asdict(header)).encode().ljust(HEADER_BYTES - _OPENING.size)
    checksum = xxhash.xxh3_128_digest(struct.pack("<I", _VERSION) + fields)
    return _OPENING.pack(_MAGIC, checksum, _VERSION) + fields, stored.data


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        return _parse_header(file.read(HEADER_BYTES))


def read(path: Path, *, was_checked: bool = False) -> tuple[Header, State]:
    """Checks every byte. A plain blob is mapped, not copied; state files are only ever replaced, so it cannot change.

    Writing to the blob copies the pages concerned, and never reaches the file.
    """
    with path.open("rb") as file:
        header = _parse_header(file.read(HEADER_BYTES))
        if os.fstat(file.fileno()).st_size != HEADER_BYTES + header.size:
            raise StateError("it is not as long as it was written")
        if MAPS_FILES:
            blob = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8, offset=HEADER_BYTES)
        else:
            blob = np.empty(header.size, np.uint8)
            file.readinto(blob.data)
    if not was_checked and _checksum(blob) != header.checksum:
        raise StateError("its checksum is wrong")
    return header, quantization.unpack(blob)


def _parse_header(data: bytes) -> Header:
    if len(data) < HEADER_BYTES:
        raise StateError("it is not as long as it was written")
    magic, checksum, version = _OPENING.unpack_from(data)
    if magic != _MAGIC or checksum != xxhash.xxh3_128_digest(data[_OPENING.size - 4 :]):
        raise StateError("its header is damaged")
    if version != _VERSION:
        raise OtherFormatError("it was saved by another version of kpedge")
    try:
        fields = json.loads(data[_OPENING.size :])
        return Header(**fields | {"origin": Origin(**fields["origin"])})
    except (ValueError, KeyError, TypeError) as error:
        raise StateError("its header is damaged") from error


def _checksum(blob: Blob) -> str:
    """A hash of the hashes of chunks, so that several cores can map and read the file at once."""
    chunks = [blob[start : start + _CHUNK].data for start in range(0, blob.size, _CHUNK)]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        return xxhash.xxh3_128_hexdigest(b"".join(pool.map(xxhash.xxh3_128_digest, chunks)))
