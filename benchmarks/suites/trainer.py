"""Trains with kpedge's recipes on a lab's banks. Every course is kept in the lab's folder, and continues from there."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

import kpedge
from kpedge.kv import packing
from kpedge.kv.state import State
from kpedge.runtime.chat_model import ChatModel
from kpedge.shrink import study
from kpedge.shrink.school import School
from kpedge.shrink.trainer import EPOCHS
from kpedge.shrink.training.cartridge import Cartridges
from kpedge.shrink.training.distilling import Batch, Learner
from kpedge.shrink.training.lora import Lora
from kpedge.shrink.training.network import Network
from kpedge.store import adapters
from kpedge.store.cache import Cache
from kpedge.store.checkpoints import Checkpoint
from suites import baselines
from suites.lab import Lab
from suites.subject import Subject

Pupil = TypeVar("Pupil", bound=Learner)


class Trainer:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._cache = lab, Cache(lab.folder / "courses", "1TB")

    @functools.cached_property
    def school(self) -> School:
        return School(self._lab.llm)

    def cartridges(self, banks: Sequence[Subject], ratio: int) -> list[State]:
        starts = [packing.unpack(each.stored(f"compact{ratio}")) for each in banks]
        learner = self.school.run(lambda: Cartridges(self.school.network, starts))
        self._teach(learner, banks, ratio)
        layout = self._lab.llm.context.layout
        return [self.school.run(functools.partial(learner.state, number, layout)) for number in range(len(banks))]

    def lora(self, banks: Sequence[Subject]) -> ChatModel:
        return self._adapted("-".join(each.name for each in banks), self._taught(Lora, banks).pairs())

    def merged_loras(self, banks: Sequence[Subject]) -> ChatModel:
        return self._adapted("merged", baselines.merged([self._taught(Lora, [each]) for each in banks]))

    @contextlib.contextmanager
    def model(
        self, kind: Callable[[Network, Sequence[int]], baselines.Changed], banks: Sequence[Subject]
    ) -> Iterator[ChatModel]:
        taught, file = self._taught(kind, banks), self._lab.folder / "trained.gguf"
        baselines.write_model(file, self._lab.llm.model.path, taught.weights())
        with kpedge.Workspace(self._lab.folder / "trained", file) as workspace:
            workspace.configure("threads", self._lab.llm.context.tuning.threads)
            workspace.configure("flash_attention", "off")
            yield workspace._loader.load()

    def _adapted(self, name: str, pairs: Mapping[str, Sequence[np.ndarray]]) -> ChatModel:
        adapters.write(file := self._lab.folder / f"lora-{name}.gguf", self._lab.llm.model.architecture, pairs)
        return self._lab.llm.with_adapter(file)

    def _taught(self, kind: Callable[[Network, Sequence[int]], Pupil], banks: Sequence[Subject]) -> Pupil:
        learner: Pupil = self.school.run(lambda: kind(self.school.network, study.lead(self._lab.llm.prompts)))
        self._teach(learner, banks)
        return learner

    def _teach(self, learner: Learner, banks: Sequence[Subject], ratio: int = 0) -> None:
        """With no `ratio`, the learner is asked without any text."""
        batches = [each for number, bank in enumerate(banks) for each in self._batches(number, bank, not ratio)]
        title, done = f"{type(learner).__name__} of {', '.join(each.name for each in banks)}", 0.0

        def tell(share: float, loss: float) -> None:
            nonlocal done
            if int(10 * done) < int(10 * (done := done + share)):
                print(f"{title}: {done:.0%}, loss {loss:.3f}", file=sys.stderr, flush=True)

        kept = Checkpoint(self._cache, 0, "course", title, EPOCHS, ratio, learner.rate)
        self.school.teach(learner, batches, EPOCHS, kept, tell)

    def _batches(self, number: int, bank: Subject, without_text: bool) -> list[Batch]:
        turns = bank.student.lessons([*bank.for_fitting, *bank.for_training])
        kept = Checkpoint(self._cache, 0, "lessons", bank.name, turns, without_text)
        return self.school.batches(number, bank.student, turns, kept, lambda _: None, without_text=without_text)
