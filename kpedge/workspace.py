"""The public API. Every front end goes through it."""

import contextlib
import dataclasses
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from kpedge import settings, storage
from kpedge.chat import building, turn
from kpedge.chat.loader import Loader
from kpedge.chat.reader import Reader
from kpedge.documents import files
from kpedge.engine import backend, machine
from kpedge.engine.generation import Sampling
from kpedge.errors import KpedgeError
from kpedge.evaluation import speed
from kpedge.events import Event, Reporter
from kpedge.library import database, inventory, loose, router, states
from kpedge.library.banks import Bank
from kpedge.library.cache import Cache
from kpedge.library.intake import Intake, PathLike
from kpedge.library.packs import Packs, with_index
from kpedge.library.router import NoMatch, Route
from kpedge.library.states import States
from kpedge.results import Added, Answer, Benchmark, Diagnosis, Hit, ModelInfo, Pack, PackContents, Verification


class Workspace:
    """One home folder of packs, opened with one model, which is loaded when it is first needed.

    `on_event` receives `Progress`, `Notice` and `Piece` events on the calling thread. Any thread may call any method:
    those that use the model take turns, and the others do not wait for them.
    """

    def __init__(
        self,
        home: PathLike | None = None,
        model: PathLike | None = None,
        *,
        on_event: Callable[[Event], None] | None = None,
    ) -> None:
        self.home = settings.home_folder(home)
        self._reporter = Reporter(on_event)
        self._loader = Loader(self.home, os.fspath(model) if model else None, self._reporter)
        self._lock = threading.Lock()
        self._owner: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the model. A later call loads it again."""
        with self._working():
            self._loader.unload()

    def cancel(self) -> None:
        """Makes the call that is using the model raise `Cancelled`. Safe at any moment, from any thread."""
        if self._owner is not None:
            self._reporter.cancelled.value = True

    def ask(
        self,
        question: str,
        *paths: PathLike,
        packs: Sequence[str] | None = None,
        system: str | None = None,
        cache: bool = True,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        seed: int | None = None,
    ) -> Answer:
        """Answers from the files at `paths`, or else from `packs`: all of them if None, and none if empty."""
        text = files.normalize(files.printable(question)).strip()
        asked = turn.Question(text, system, cache, max_tokens, Sampling(temperature, seed))
        if paths and packs:
            raise KpedgeError("Files are asked alone. Give either files or packs, or add the files to a pack.")
        with self._working():
            clock = turn.Clock()
            route = self._route_files(asked, paths, clock) if paths else self._route_packs(asked, packs)
            clock.mark("route")
            if isinstance(route, NoMatch):
                return turn.not_found(self._reporter, clock)
            with clock.measuring("load"):
                reader = self._reader()
            return turn.Turn(self._loader.load(), reader, self._reporter, clock).answer(asked, route)

    def add(
        self,
        *paths: PathLike,
        text: str | None = None,
        facts: PathLike | None = None,
        pack: str | None = None,
        lazy: bool = False,
    ) -> Added:
        """Stores all the text first, then reads it unless `lazy`. Unreadable files are in the result's `skipped`."""
        if not paths and text is None and facts is None:
            raise KpedgeError("There is nothing to add. Give a file, a folder, or a fact as text.")
        with self._working():
            intake = Intake(self.home, self._cache(), settings.load(self.home).bank_tokens, self._split, pack)
            for path in paths:
                intake.add_path(path, self._reporter)
            if facts is not None:
                intake.add_facts(facts, self._reporter)
            if text is not None:
                intake.add_fact(text)
            names = list(dict.fromkeys(name for name, _ in intake.stored))
            banks = [bank for document in intake.stored.values() for bank in document]
            built = 0
            if banks and not lazy:
                title = names[0] if len(names) == 1 else f"{len(names)} packs"
                built = building.build(banks, title, self._loader.load(), self._reader(), self._reporter)
            return Added(names, len(intake.stored), len(banks), built, intake.skipped)

    def search(self, query: str, *, packs: Sequence[str] | None = None, k: int = 5) -> list[Hit]:
        """The `k` passages that match best, by keywords. Needs no model."""
        if k < 1:
            raise KpedgeError(f"k cannot be {k}. Give 1 or more.")
        return with_index(self.home, lambda stored: router.search(stored, stored.select(packs), query, min(k, 1 << 62)))

    def packs(self) -> list[Pack]:
        sizes = self._state_sizes()
        with database.reading(self.home) as connection:
            stored = Packs(connection)
            return [inventory.summary(stored, name, sizes) for name in stored.names()]

    def show(self, name: str, *, text: bool = False) -> PackContents:
        sizes = self._state_sizes()
        with database.reading(self.home) as connection:
            return inventory.contents(Packs(connection), name, sizes, text=text)

    def rename(self, old: str, new: str) -> None:
        with database.writing(self.home) as connection:
            Packs(connection).rename(old, new)

    def remove(self, name: str) -> None:
        """Removes a pack, and the states that no other pack shares. The original files are left alone."""
        cache = self._cache()
        # The states go first: that frees the space which the transaction needs on a full disk.
        with database.reading(self.home) as connection:
            states.forget(cache, Packs(connection).unshared_banks(name))
        with_index(self.home, lambda stored: stored.remove(name), write=True)

    def verify(self, name: str | None = None) -> Verification:
        """Checks the text and the states of one pack, or everything that is stored. Changes nothing."""
        return inventory.verify(self.home, self._cache(), name)

    def models(self) -> list[ModelInfo]:
        return self._loader.models.listing(self._loader.source_if_any())

    def pull_model(self, model: PathLike) -> ModelInfo:
        """Downloads or converts a model, unless it is on disk."""
        models = self._loader.models
        with self._working():
            source = models.source(os.fspath(model))
            models.obtain(source, self._reporter)
            return models.describe(source, self._loader.source_if_any())

    def use_model(self, model: PathLike) -> ModelInfo:
        """Gets a model, switches to it, and saves the choice."""
        with self._working():
            source = self._loader.switch(os.fspath(model))
            return self._loader.models.describe(source, source)

    def remove_model(self, model: PathLike) -> None:
        """Deletes a model that kpedge downloaded or converted."""
        with self._working():
            self._loader.remove(os.fspath(model))

    def settings(self) -> dict[str, str | int | None]:
        return dataclasses.asdict(settings.load(self.home))

    def configure(self, key: str, value: str | int | None) -> None:
        """Saves a setting. None brings back its default."""
        with self._working():
            if key == "model" and value not in (None, "default"):
                value = self._loader.models.source(str(value)).name
            settings.change(self.home, key, value)
            if key == "disk_budget":
                self._cache().tidy()
            elif key != "bank_tokens":
                self._loader.unload()

    def doctor(self, *, measure: bool = False) -> Diagnosis:
        """How the model runs here. Downloads nothing. With `measure`, chooses threads and flash attention again."""
        with self._working():
            source, cache = self._loader.source(), self._cache()
            path = source.on_disk()
            if path and measure:
                self._loader.load().measure()
            tuning = self._loader.load().context.tuning if path else None
            return Diagnosis(
                backend=backend.name(),
                devices=[device.description for device in backend.devices()],
                threads=tuning.threads if tuning else None,
                flash_attention=tuning.flash_attention if tuning else None,
                model=source.name,
                model_path=str(path) if path else None,
                home=str(self.home),
                models_dir=str(self._loader.models.folder),
                engine=backend.VERSION,
                memory_bytes=machine.memory_bytes(),
                cache_bytes=cache.used(),
                disk_budget_bytes=cache.budget(),
            )

    def bench(self, *, tokens: int = 2048) -> Benchmark:
        """Times a question about an invented bank of that many tokens, with and without its state."""
        with self._working():
            runtime = self._loader.load()
            storage.make_private_folder(self.home)
            return speed.measure(runtime, self._loader.source().name, tokens, self.home, self._reporter.progress_only())

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        if self._owner == threading.get_ident():
            raise KpedgeError("An event handler cannot use the model. Do that after the call has returned.")
        with self._lock:
            self._reporter.cancelled.value = False
            self._owner = threading.get_ident()
            try:
                yield
            finally:
                self._owner = None
                self._reporter.cancelled.value = False

    def _route_files(
        self, asked: turn.Question, paths: Sequence[PathLike], clock: turn.Clock
    ) -> Route | NoMatch | None:
        documents = files.read_all(paths, self._reporter)
        with clock.measuring("load"):
            origin = self._loader.load().origin
        limit = settings.load(self.home).bank_tokens
        split = functools.partial(self._split, bank_tokens=limit)
        route = loose.route(documents, asked.text, self._cache(), split, f"{origin.digest} {limit}", save=asked.cache)
        if len(documents) > 1 and isinstance(route, Route):
            self._reporter.notice(f"Answering from {route.path} alone, the best match of {len(documents):,} files.")
        return route

    def _route_packs(self, asked: turn.Question, packs: Sequence[str] | None) -> Route | NoMatch | None:
        route = with_index(self.home, lambda stored: router.route(stored, stored.select(packs), asked.text))
        if route is None and packs is None:
            self._reporter.notice(
                "There are no packs yet, so this answer has no source. Name a file, or `kpedge add` one."
            )
        return route

    def _cache(self) -> Cache:
        return Cache(self.home, settings.load(self.home).disk_budget)

    def _reader(self) -> Reader:
        runtime = self._loader.load()
        return Reader(runtime.context, States(self._cache(), runtime.origin), self._reporter)

    def _split(self, document: files.Document, bank_tokens: int) -> list[Bank]:
        return building.split(document, self._loader.load(), bank_tokens, self._reporter)

    def _state_sizes(self) -> dict[str, int]:
        origin = self._loader.origin_if_on_disk()
        return States(self._cache(), origin).sizes() if origin else {}
