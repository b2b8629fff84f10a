"""A workspace's embedding model. It is optional: without it, search goes by keywords."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from kpedge import settings
from kpedge.engine import machine
from kpedge.engine.embedder import Embedder
from kpedge.errors import Cancelled, KpedgeError
from kpedge.events import Reporter
from kpedge.hub.models import Models
from kpedge.hub.sources import CatalogEmbedder
from kpedge.search.ranking import Meaning
from kpedge.store import vectors

# Of a longer question, the two ends are embedded: that is where it says what it wants.
_QUESTION_CHARACTERS = 2000


class Embeddings:
    """For any thread: a search does not wait for the chat model."""

    def __init__(self, home: Path, models: Models, reporter: Reporter) -> None:
        self._home = home
        self._models = models
        self._reporter = reporter
        self._lock = threading.RLock()
        self._loaded: tuple[CatalogEmbedder, Embedder] | None = None
        # A question is usually the same as its last draft.
        self._last: tuple[list[str], vectors.Vectors] | None = None

    def chosen(self) -> str | None:
        """The model's name, whether or not it is on disk. None if it is turned off."""
        if loaded := self._loaded:
            return loaded[0].name
        chosen = settings.load(self._home).embedding_model
        return None if chosen == settings.OFF else self._models.embedder(chosen).name

    def on_disk(self) -> str | None:
        chosen = settings.load(self._home).embedding_model
        source = None if chosen == settings.OFF else self._models.embedder(chosen)
        return source.name if source and source.on_disk() else None

    def load(self, *, download: bool = False) -> str | None:
        """The model's name, or None if there is none to use."""
        chosen = settings.load(self._home)
        if chosen.embedding_model == settings.OFF:
            return None
        if loaded := self._loaded:
            return loaded[0].name
        try:
            get = self._models.obtain_embedder if download else lambda name, _: self._models.embedder(name)
            source = get(chosen.embedding_model, self._reporter)
            if not (path := source.on_disk()):
                return None
            threads = machine.helper_threads(chosen.threads)
            with self._lock:
                self._loaded = self._loaded or (source, Embedder(path, threads))
        except Cancelled:
            raise
        except KpedgeError as error:
            self._reporter.notice(
                f"Search goes by keywords alone, since there is no embedding model: {str(error).partition('. ')[0]}. "
                "The next sync tries again, and `kpedge config embedding_model off` does without."
            )
            return None
        return source.name

    def embed(self, texts: Sequence[str], check: Callable[[], None] = lambda: None) -> vectors.Vectors:
        with self._lock:
            assert self._loaded
            return self._loaded[1].embed(texts, check)

    def embed_counted(self, texts: Sequence[str]) -> tuple[vectors.Vectors, int]:
        """With the number of tokens. It loads the model, and nothing can unload it meanwhile."""
        with self._lock:
            if not (self.load() and self._loaded):
                raise KpedgeError("There is no embedding model on disk. Get one with `kpedge model pull NAME`.")
            return self.embed(texts), sum(map(self._loaded[1].count_tokens, texts))

    def meaning(self, text: str, context: str = "", share: float = 0.0) -> Meaning | None:
        """Of the text, drawn towards the context by that share. None if the model is not loaded."""
        half = _QUESTION_CHARACTERS // 2
        texts = [part if len(part) <= 2 * half else f"{part[:half]} {part[-half:]}" for part in (text, context)]
        with self._lock:
            if not self._loaded:
                return None
            if not self._last or self._last[0] != texts:
                self._last = texts, self.embed(texts if context else texts[:1])
            rows, entry = self._last[1], self._loaded[0].entry
        [vector] = vectors.unit(rows[:1] + share * rows[1:]) if context else rows
        return Meaning(entry.name, vector, entry.unrelated, entry.related)

    def closeness(self, query: str, texts: Sequence[str]) -> list[float]:
        """About 0 for an unrelated text and 1 for one that answers. The model has to be loaded."""
        with self._lock:
            meaning, rows = self.meaning(query), self.embed(texts)
        assert meaning
        cosines = np.einsum("ij,j->i", rows, meaning.vector)
        return [float(each - meaning.unrelated) / (meaning.related - meaning.unrelated) for each in cosines]

    def unload(self) -> None:
        with self._lock:
            loaded, self._loaded, self._last = self._loaded, None, None
            if loaded:
                loaded[1].close()
