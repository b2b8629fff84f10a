"""Trains with kpedge's recipes on a lab's banks. Every run is kept in the lab's folder, and continues from there."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

import kpedge
from kpedge.kv import quantization
from kpedge.kv.state import State
from kpedge.runtime.chat_model import ChatModel
from kpedge.shrink import study
from kpedge.shrink.distiller import Distiller
from kpedge.shrink.trainer import EPOCHS
from kpedge.shrink.training.cartridge import Cartridges
from kpedge.shrink.training.distillation import Batch, Learner
from kpedge.shrink.training.lora import Lora
from kpedge.shrink.training.network import Network
from kpedge.store import adapters
from kpedge.store.cache import Cache
from kpedge.store.checkpoints import Checkpoint
from suites import baselines
from suites.lab import Lab
from suites.subject import Subject

Trained = TypeVar("Trained", bound=Learner)


class Trainer:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._cache = lab, Cache(lab.folder / "courses", "1TB")

    @functools.cached_property
    def distiller(self) -> Distiller:
        return Distiller(self._lab.llm)

    def cartridges(self, banks: Sequence[Subject], ratio: int) -> list[State]:
        starts = [quantization.unpack(each.stored(f"compact{ratio}")) for each in banks]
        learner = self.distiller.run(lambda: Cartridges(self.distiller.network, starts))
        self._train(learner, banks, ratio)
        layout = self._lab.llm.context.layout
        return [self.distiller.run(functools.partial(learner.state, number, layout)) for number in range(len(banks))]

    def lora(self, banks: Sequence[Subject]) -> ChatModel:
        return self._adapted("-".join(each.name for each in banks), self._trained(Lora, banks).pairs())

    def merged_loras(self, banks: Sequence[Subject]) -> ChatModel:
        return self._adapted("merged", baselines.merged([self._trained(Lora, [each]) for each in banks]))

    @contextlib.contextmanager
    def model(
        self, kind: Callable[[Network, Sequence[int]], baselines.Changed], banks: Sequence[Subject]
    ) -> Iterator[ChatModel]:
        trained, file = self._trained(kind, banks), self._lab.folder / "trained.gguf"
        baselines.write_model(file, self._lab.llm.model.path, trained.weights())
        with kpedge.Workspace(self._lab.folder / "trained", file) as workspace:
            workspace.configure("threads", self._lab.llm.context.tuning.threads)
            workspace.configure("flash_attention", "off")
            yield workspace._loader.load()

    def _adapted(self, name: str, pairs: Mapping[str, Sequence[np.ndarray]]) -> ChatModel:
        adapters.write(file := self._lab.folder / f"lora-{name}.gguf", self._lab.llm.model.architecture, pairs)
        return self._lab.llm.with_adapter(file)

    def _trained(self, kind: Callable[[Network, Sequence[int]], Trained], banks: Sequence[Subject]) -> Trained:
        learner: Trained = self.distiller.run(lambda: kind(self.distiller.network, study.lead(self._lab.llm.prompts)))
        self._train(learner, banks)
        return learner

    def _train(self, learner: Learner, banks: Sequence[Subject], ratio: int = 0) -> None:
        """With no `ratio`, the learner is asked without any text."""
        batches = [each for number, bank in enumerate(banks) for each in self._batches(number, bank, not ratio)]
        title, done = f"{type(learner).__name__} of {', '.join(each.name for each in banks)}", 0.0

        def tell(share: float, loss: float) -> None:
            nonlocal done
            if int(10 * done) < int(10 * (done := done + share)):
                print(f"{title}: {done:.0%}, loss {loss:.3f}", file=sys.stderr, flush=True)

        kept = Checkpoint(self._cache, 0, "course", title, EPOCHS, ratio, learner.rate)
        self.distiller.train(learner, batches, EPOCHS, kept, tell)

    def _batches(self, number: int, bank: Subject, without_text: bool) -> list[Batch]:
        turns = bank.self_study.lessons([*bank.for_fitting, *bank.for_training])
        kept = Checkpoint(self._cache, 0, "lessons", bank.name, turns, without_text)
        return self.distiller.batches(number, bank.self_study, turns, kept, lambda _: None, without_text=without_text)
