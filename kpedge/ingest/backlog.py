"""Gives passages their vectors, a batch at a time, so that it can be stopped and continued."""

import functools
import time
from collections.abc import Iterator, Mapping, Sequence

from kpedge.runtime.runtime import Runtime
from kpedge.store import index, vectors
from kpedge.store.packs import Packs
from kpedge.store.store import Store

# The first batch is small, because the estimate waits for it.
_FIRST_CHARACTERS, _BATCH_CHARACTERS = 3000, 20_000


class Backlog:
    """The passages of some packs that have no vector by the embedder `model`."""

    def __init__(self, runtime: Runtime, store: Store, names: Sequence[str], model: str) -> None:
        self._runtime = runtime
        self._store = store
        self._model = model
        missing = store.read(
            lambda packs: {name: vectors.missing(packs.connection, packs.id(name), model) for name in names}
        )
        self.passages = sum(map(len, missing.values()))
        self._batches = list(_batches(missing))
        self._characters = sum(size for _, _, size in self._batches)

    def seconds(self) -> float:
        """Embeds the first batch, to see how long the rest will take."""
        if not self._batches:
            return 0
        pack, passages, size = self._batches.pop(0)
        self._characters -= size
        return self._embed(pack, passages) * self._characters / size

    def clear(self) -> None:
        advance = self._runtime.reporter.task("Embedding the passages", self._characters, "steps")
        for pack, passages, size in self._batches:
            self._embed(pack, passages)
            advance(size)
        self._batches, self._characters = [], 0

    def _embed(self, pack: str, passages: Sequence[int]) -> float:
        """Returns the seconds that the model took."""
        texts = self._store.read(functools.partial(_texts, passages=passages))
        start = time.perf_counter()
        rows = self._runtime.embeddings.embed(list(texts.values()), self._runtime.reporter.check)
        seconds = time.perf_counter() - start

        def write(packs: Packs) -> None:
            # Another process may have changed a passage in the meantime.
            now = _texts(packs, passages)
            found = {id: vectors.encode(row) for id, row in zip(texts, rows, strict=True) if now.get(id) == texts[id]}
            if owner := packs.id(pack):
                vectors.adopt(packs.connection, owner, self._model)
                vectors.store(packs.connection, owner, found)

        self._store.write(write)
        return seconds


def _texts(packs: Packs, passages: Sequence[int]) -> dict[int, str]:
    return {id: f"{title}\n{text}" for id, (title, text) in index.labelled(packs.connection, passages).items()}


def _batches(missing: Mapping[str, Mapping[int, int]]) -> Iterator[tuple[str, list[int], int]]:
    """The pack, the passages and the characters of each batch."""
    wanted = _FIRST_CHARACTERS
    for pack, lengths in missing.items():
        batch, size = [], 0
        for number, (passage, length) in enumerate(lengths.items(), 1):
            batch.append(passage)
            size += length
            if size >= wanted or number == len(lengths):
                yield pack, batch, size
                batch, size, wanted = [], 0, _BATCH_CHARACTERS
