"""The loaded models, as one call sees them."""

import dataclasses
from dataclasses import dataclass, field
from typing import Self

from kpedge.claims.cue import SpanFinder
from kpedge.claims.entailment import Chances
from kpedge.engine.tuning import Speed
from kpedge.events import Reporter
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.clock import Clock
from kpedge.runtime.embeddings import Embeddings
from kpedge.runtime.helpers import Helpers
from kpedge.runtime.loader import Loader
from kpedge.runtime.reader import Reader
from kpedge.search.rerank import Scorer
from kpedge.store import adapters
from kpedge.store.cache import Cache
from kpedge.store.states import States


@dataclass(frozen=True)
class Runtime:
    """What is loaded. A model is loaded when it is first needed, and `clock` leaves that time out."""

    loader: Loader
    embeddings: Embeddings
    helpers: Helpers
    reporter: Reporter
    clock: Clock = field(default_factory=Clock)
    may_download: bool = True

    @property
    def llm(self) -> ChatModel:
        with self.clock.measuring("load"):
            return self.loader.load()

    def speed(self) -> Speed:
        llm = self.llm
        with self.clock.measuring("load"):
            return llm.speed()

    def embedder(self, *, download: bool = False) -> str | None:
        """The embedding model's name, or None if there is none to use."""
        with self.clock.measuring("load"):
            return self.embeddings.load(download=download)

    def obtain_helpers(self, *, english: bool) -> None:
        if self.may_download:
            with self.clock.measuring("load"):
                self.helpers.obtain(self.reporter, english=english)

    def scorer(self, *, english: bool) -> Scorer | None:
        with self.clock.measuring("load"):
            return self.helpers.scorer(self.reporter, english=english)

    def span_finder(self) -> SpanFinder | None:
        with self.clock.measuring("load"):
            return self.helpers.reader(self.reporter)

    def entailment(self) -> Chances | None:
        with self.clock.measuring("load"):
            return self.helpers.entailment(self.reporter)

    def reader(self, cache: Cache, llm: ChatModel | None = None) -> Reader:
        llm = llm or self.llm
        with self.clock.measuring("load"):
            return Reader(llm, cache, self.reporter)

    def states(self, cache: Cache) -> States:
        return self.llm.states(cache)

    def state_sizes(self, cache: Cache) -> dict[str, int]:
        """Of the chat model's states and adapters, by key. Loads no model."""
        origin = self.loader.origin_if_on_disk()
        return States(cache, origin).sizes() | adapters.sizes(cache, origin.model) if origin else {}

    def reporting_to(self, reporter: Reporter) -> Self:
        """For a part of the work, with a clock of its own."""
        return dataclasses.replace(self, reporter=reporter, clock=Clock())
