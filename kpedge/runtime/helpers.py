"""The small models that choose evidence and check answers. kpedge answers without any of them, but less well."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from kpedge import settings
from kpedge.claims.cue import SpanFinder
from kpedge.engine import machine
from kpedge.engine.checkers import Entailment, Reading, SpanReader
from kpedge.engine.reranker import Reranker
from kpedge.errors import Cancelled, KpedgeError
from kpedge.events import Reporter
from kpedge.hub.models import Models
from kpedge.hub.offline import is_offline
from kpedge.storage import Memo

# The English reranker is three times as fast.
_ENGLISH, _MULTILINGUAL = "minilm-reranker", "mminilm-reranker"
_READER, _ENTAILMENT = "squad-reader", "minilm-entailment"
# A question scores some texts twice, and is usually the same as its last draft.
_REMEMBERED = 512
_NO_ANSWER = Reading(0, 0, -25.0)

_Helper = TypeVar("_Helper", Reranker, SpanReader, Entailment)


class Helpers:
    """For the thread that has the chat model. Each is loaded when it is first needed, if it is on disk."""

    def __init__(self, home: Path, models: Models, cancelled: ctypes.c_bool) -> None:
        self._home = home
        self._models = models
        self._cancelled = cancelled
        self._loaded: dict[str, Reranker | SpanReader | Entailment] = {}
        self._scores: dict[tuple[str, str, str], float] = {}
        self._spans: dict[tuple[SpanReader, str, str], list[Reading]] = {}
        # So that no question waits for a hub that the last one could not reach.
        self._failures = Memo("unreachable.json", models.folder, home)

    def obtain(self, reporter: Reporter, *, english: bool, again: bool = False) -> None:
        """Downloads those for such texts, unless that has failed before and is not to be tried `again`."""
        wanted = [*self._rerankers(english)[:1], *(self._checkers() if english else ())]
        missing = [name for name in wanted if name not in self._loaded and not self._models.source(name).on_disk()]
        if not missing or (not again and all(map(self._failures.get, missing))) or is_offline():
            return
        try:
            while missing:
                self._models.obtain(self._models.source(missing[0]), reporter)
                del missing[0]
        except Cancelled:
            raise
        except KpedgeError as error:
            for name in missing:
                self._failures.put(name, True)
            reporter.notice(
                f"Answers are less often right or checked without {', '.join(missing)}: "
                f"{error.cause.partition('. ')[0].rstrip('.')}. `kpedge sync` or `kpedge model pull NAME` tries again."
            )

    def scorer(self, reporter: Reporter, *, english: bool) -> Callable[[str, Sequence[str]], list[float]] | None:
        """From a question and some texts to the log-odds that each answers it."""
        for name in self._rerankers(english):
            if reranker := self._load(name, Reranker, reporter):
                return functools.partial(self._score, name, reranker, reporter)
        return None

    def reader(self, reporter: Reporter) -> SpanFinder | None:
        reader = self._load(_READER, SpanReader, reporter) if self._checkers() else None
        return functools.partial(self._read, reader) if reader else None

    def entailment(self, reporter: Reporter) -> Callable[[str, str], tuple[float, float]] | None:
        """As `Entailment.chances`."""
        model = self._load(_ENTAILMENT, Entailment, reporter) if self._checkers() else None
        return model.chances if model else None

    def unload(self) -> None:
        loaded, self._loaded, self._scores, self._spans = self._loaded, {}, {}, {}
        for helper in loaded.values():
            helper.close()

    def _rerankers(self, english: bool) -> list[str]:
        chosen = settings.load(self._home).reranker
        if chosen != settings.AUTO:
            return [] if chosen == settings.OFF else [chosen]
        return [_ENGLISH, _MULTILINGUAL] if english else [_MULTILINGUAL]

    def _checkers(self) -> list[str]:
        return [] if settings.load(self._home).checking == settings.OFF else [_READER, _ENTAILMENT]

    def _load(self, name: str, kind: type[_Helper], reporter: Reporter) -> _Helper | None:
        if name not in self._loaded and (path := self._models.source(name).on_disk()):
            threads = machine.helper_threads(settings.load(self._home).threads)
            try:
                self._loaded[name] = kind(path, threads, self._cancelled)
            except KpedgeError as error:
                reporter.notice(f"{name} is left out. {error}")
        helper = self._loaded.get(name)
        return helper if isinstance(helper, kind) else None

    def _score(
        self, name: str, reranker: Reranker, reporter: Reporter, query: str, texts: Sequence[str]
    ) -> list[float]:
        if len(self._scores) > _REMEMBERED:
            self._scores = {}
        missing = [text for text in dict.fromkeys(texts) if (name, query, text) not in self._scores]
        for text, score in zip(missing, reranker.scores(query, missing, reporter.check), strict=True):
            self._scores[name, query, text] = score
        return [self._scores[name, query, text] for text in texts]

    def _read(
        self, reader: SpanReader, question: str, text: str, fits: Callable[[int, int], bool] = lambda *_: True
    ) -> Reading:
        if len(self._spans) > _REMEMBERED:
            self._spans = {}
        if (reader, question, text) not in self._spans:
            self._spans[reader, question, text] = reader.read(question, text)
        return next((each for each in self._spans[reader, question, text] if fits(each.start, each.end)), _NO_ANSWER)
