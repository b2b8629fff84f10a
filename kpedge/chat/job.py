"""All that one call to a workspace works with. The model is loaded when a part first needs it."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path

from kpedge import settings, storage
from kpedge.chat.clock import Clock
from kpedge.chat.embeddings import Embeddings
from kpedge.chat.loader import Loader
from kpedge.chat.question import Question
from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.engine.tuning import Speed
from kpedge.errors import DamagedError, StateError
from kpedge.events import Reporter
from kpedge.evidence import calibration
from kpedge.evidence.calibration import Calibration
from kpedge.library import adapters, states, updates
from kpedge.library.cache import Cache, key_of
from kpedge.library.intake import FACTS, Intake
from kpedge.library.states import States
from kpedge.library.store import HomeStore, Store
from kpedge.settings import Settings


class Job:
    """One that is `drafting` says nothing, and leaves to the question whatever would change what is stored."""

    def __init__(
        self, home: Path, loader: Loader, embeddings: Embeddings, reporter: Reporter, *, drafting: bool = False
    ) -> None:
        self.drafting = drafting
        self.home = home
        self.loader = loader
        self.embeddings = embeddings
        self.reporter = reporter.silent() if drafting else reporter
        self.clock = Clock()
        self.library = HomeStore(home)

    @functools.cached_property
    def settings(self) -> Settings:
        return settings.load(self.home)

    @functools.cached_property
    def cache(self) -> Cache:
        return Cache(self.home, self.settings.disk_budget, self._pinned)

    @functools.cached_property
    def runtime(self) -> Runtime:
        with self.clock.measuring("load"):
            return self.loader.load()

    @functools.cached_property
    def reader(self) -> Reader:
        return self.reader_of(self.runtime)

    def reader_of(self, runtime: Runtime) -> Reader:
        with self.clock.measuring("load"):
            saved = States(self.cache, runtime.origin, runtime.recent)
            return Reader(runtime.context, saved, self.reporter, runtime.unfinished)

    def adapted(self, key: str, pack: str) -> Runtime | None:
        """The model with a pack's adapter. None if it has no sound one."""
        runtime = self.runtime
        with self.clock.measuring("load"):
            try:
                path = adapters.find(self.cache, key, runtime.origin.model)
                return runtime.with_adapter(path, adapters.read) if path else None
            except StateError as error:
                self.reporter.notice(f"The adapter of {pack} is left out, and its text is read: {error}.")
                return None

    @functools.cached_property
    def speed(self) -> Speed:
        runtime = self.runtime
        with self.clock.measuring("load"):
            return runtime.speed()

    @functools.cached_property
    def calibration(self) -> Calibration | None:
        return calibration.load(self.home, self.runtime.origin.model)

    def embedder(self, *, download: bool = False) -> str | None:
        with self.clock.measuring("load"):
            return self.embeddings.load(download=download)

    def with_thinking(self, question: Question, think: bool | None = None) -> Question:
        """None leaves it to the setting. JSON has to start at the first token, so it leaves no room for a thought."""
        wanted = self.settings.thinking != settings.OFF if think is None else bool(think)
        return dataclasses.replace(question, think=wanted and not question.sampling.schema)

    def intake(self, store: Store | None = None) -> Intake:
        retire = functools.partial(self._retire, forget=store in (None, self.library))
        return Intake(store or self.library, self.settings, lambda: self.runtime.prompts, retire, self.reporter)

    def state_sizes(self) -> dict[str, int]:
        """Of this model's states and adapters, by key. Loads no model."""
        origin = self.loader.origin_if_on_disk()
        return States(self.cache, origin).sizes() | adapters.sizes(self.cache, origin.model) if origin else {}

    @contextlib.contextmanager
    def changing_facts(self) -> Iterator[None]:
        storage.make_private_folder(self.home)
        with storage.locked(self.home, FACTS, self.reporter.check):
            yield

    def _retire(self, retired: updates.Retired, *, forget: bool) -> None:
        """A file that is asked directly may share its states with a pack, so those are left to age."""
        for key, bank in retired.items():
            # An imported state never flows into one that other packs can use.
            if bank and key == bank.digest and States(self.cache, self.runtime.origin).exists(key):
                self.reader.salvage(key, self.runtime.prompts.prefix(bank.text))
        if forget:
            # What was trained is left to age as well, since the edit may be undone.
            trained = set(map(key_of, states.trained_files(self.cache, retired))) if retired else set()
            states.forget(self.cache, retired.keys() - trained)

    def _pinned(self) -> set[str]:
        try:
            pinned, shrunk = self.library.read(lambda packs: (packs.pinned_keys(), packs.shrunk_keys()))
        except DamagedError:  # Files can be asked directly all the same.
            return states.trained_files(self.cache, None)
        return pinned | states.trained_files(self.cache, shrunk)
