"""Trains cartridges for a few banks together, or one adapter for all the banks of a pack."""

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kpedge.engine import batch
from kpedge.engine.batch import Start
from kpedge.errors import StateError
from kpedge.kv import state
from kpedge.kv.state import State
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.runtime import Runtime
from kpedge.shrink import methods, study, training
from kpedge.shrink.bank import BankWork
from kpedge.shrink.bank_data import Advance, BankData
from kpedge.store import adapters, checkpoints
from kpedge.store.cache import Cache
from kpedge.store.checkpoints import Checkpoint
from kpedge.store.forms import Form
from kpedge.store.studies import Use

if TYPE_CHECKING:
    from kpedge.shrink.distiller import Distiller
    from kpedge.shrink.training.distillation import Batch, Learner

# The lessons about a bank have about this many tokens for each of its own.
LESSON_TOKENS = 20
EPOCHS = 2
# The teacher takes about that share of a step's time.
TEACHING = 0.45

_USES = (Use.FITTING, Use.TRAINING)
# So many cartridges are trained together, beside so many finished ones.
_GROUP, _NEIGHBOURS = 4, 2


class Trainer:
    """What the works of one pack share. torch is loaded when it is first needed."""

    def __init__(self, cache: Cache, runtime: Runtime, pack: int) -> None:
        self.cache, self.runtime, self.pack = cache, runtime, pack

    @functools.cached_property
    def distiller(self) -> "Distiller":
        training.require_torch()
        advance = self.runtime.reporter.task("Checking torch against llama.cpp", 1, "steps")
        from kpedge.shrink.distiller import Distiller

        distiller = Distiller(self.runtime.llm)
        advance(1)
        return distiller

    def cost(self, banks: Sequence[BankData], epochs: float) -> float:
        return epochs * self._token_cost * LESSON_TOKENS * sum(each.row.tokens for each in banks)

    def batches(self, number: int, bank: BankData, key: str, advance: Advance) -> list["Batch"]:
        """For the state or adapter with that key. An adapter is asked without the text."""
        bank.study(_USES, advance)
        self_study, cost, is_adapter = bank.self_study(advance), self.cost([bank], TEACHING), "+" not in key
        turns = self_study.lessons([turn for use in _USES for turn in bank.stored(use)])
        kept = self.checkpoint(key, turns)
        return self.distiller.batches(
            number, self_study, turns, kept, lambda share: advance(share * cost), without_text=is_adapter
        )

    def train(self, learner: "Learner", batches: Sequence["Batch"], kept: Checkpoint, advance: Advance) -> None:
        def tell(share: float, loss: float) -> None:
            self.runtime.reporter.note = f"loss {loss:.3f}"
            advance(share)

        try:
            self.distiller.train(learner, batches, EPOCHS, kept, tell)
        finally:
            self.runtime.reporter.note = ""

    def checkpoint(self, key: str, *recipe: object) -> Checkpoint:
        return Checkpoint(self.cache, self.pack, key, self.runtime.llm.origin, *recipe)

    @functools.cached_property
    def _token_cost(self) -> float:
        return self.distiller.seconds_a_token() * self.runtime.speed().reading


def cartridges(trainer: Trainer, works: Sequence[BankWork]) -> list["CartridgeWork"]:
    """For those of a pack's works that have to start from the full state."""
    pending = [work for work in works if work.compacts]
    groups = -(-len(pending) // _GROUP)
    return [CartridgeWork(trainer, pending[at::groups], works) for at in range(groups)]


class CartridgeWork:
    """Trains the cartridges of a few banks together."""

    def __init__(self, trainer: Trainer, works: Sequence[BankWork], whole_pack: Sequence[BankWork]) -> None:
        self._trainer, self._works, self._whole_pack = trainer, works, whole_pack
        self.rows = [work.bank.row for work in works]
        banks = [work.bank for work in works]
        self.cost = trainer.cost(banks, TEACHING + EPOCHS) + sum(work.cost for work in works)
        self.cost += sum(each.studying([Use.TRAINING]) for each in banks)

    def run(self, advance: Advance, keep: Collection[str]) -> int:
        from kpedge.shrink.training.cartridge import Cartridges

        trainer, distiller, starts, batches = self._trainer, self._trainer.distiller, [], []
        if not (works := [work for work in self._works if work.bank.text]):
            return 0
        for number, work in enumerate(works):
            try:
                starts.append(self._start(work, advance))
                batches += trainer.batches(number, work.bank, work.key, advance)
            finally:
                work.bank.release()
        keys, finished = [work.key for work in works], self._finished()
        learner = distiller.run(lambda: Cartridges(distiller.network, starts, list(finished.values())))
        kept = trainer.checkpoint(keys[0], keys, list(finished), [each.lessons for each in batches])
        cost = trainer.cost([work.bank for work in works], EPOCHS)
        trainer.train(learner, batches, kept, lambda share: advance(share * cost))
        for number, work in enumerate(works):
            made = distiller.run(functools.partial(learner.state, number, trainer.runtime.llm.context.layout))
            work.bank.save(work.key, made, keep)
        checkpoints.forget(trainer.cache, trainer.pack, keys)
        return len(works)

    def check(self, advance: Advance) -> list[bool]:
        return [same for work in self._works for same in work.check(advance)]

    def _start(self, work: BankWork, advance: Advance) -> State:
        kept = self._trainer.checkpoint(work.key, "start")
        if arrays := kept.load():
            advance(work.compacting)
            return state.parse(arrays["blob"])
        kept.save({"blob": (start := work.compacted(advance)).blob})
        return start

    def _finished(self) -> dict[str, State]:
        states = self._trainer.runtime.states(self._trainer.cache)
        others = [each for each in self._whole_pack if each not in self._works and states.is_finished(each.key)]
        loaded = {each.key: each.bank.load(each.key) for each in others[-_NEIGHBOURS:]}
        return {key: saved for key, saved in loaded.items() if saved}


class LoraWork:
    """Trains one adapter on all the banks."""

    def __init__(self, trainer: Trainer, banks: Sequence[BankData], form: Form) -> None:
        self._trainer, self._banks, self._key = trainer, banks, form.adapter
        self._size = methods.size(trainer.runtime.llm.model, form, [each.row for each in banks])
        self.rows = [each.row for each in banks]
        self._is_done = bool(self._adapted())
        self.cost = sum(each.cost(() if self._is_done else _USES, needs_state=not self._is_done) for each in banks)
        self.cost += 0 if self._is_done else self._trainer.cost(banks, TEACHING + EPOCHS)

    def run(self, advance: Advance, keep: Collection[str]) -> int:
        batches, banks = [], [each for each in self._banks if each.text]
        if not self._is_done:
            # It has to fit beside what it replaces. Better to fail now.
            self._trainer.cache.plan(self._key, self._size)
        for number, bank in enumerate(banks):
            try:
                bank.study((), advance)
                batches += [] if self._is_done else self._trainer.batches(number, bank, self._key, advance)
            finally:
                bank.release()
        if batches:
            cost = self._trainer.cost(banks, EPOCHS)
            self._train(batches, lambda share: advance(share * cost))
        return len(banks) if batches else 0

    def check(self, advance: Advance) -> list[bool]:
        if not (adapted := self._adapted()):
            return []
        answer = functools.partial(answers_without_text, adapted)
        return [same for each in self._banks if each.questions for same in each.check(answer, advance)]

    def _train(self, batches: Sequence["Batch"], advance: Advance) -> None:
        from kpedge.shrink.training.lora import Lora

        cache, llm, distiller = self._trainer.cache, self._trainer.runtime.llm, self._trainer.distiller
        learner = distiller.run(lambda: Lora(distiller.network, study.lead(llm.prompts)))
        kept = self._trainer.checkpoint(self._key, [each.lessons for each in batches])
        self._trainer.train(learner, batches, kept, advance)
        with adapters.scratch(cache) as folder:
            adapters.write(file := Path(folder, "adapter.gguf"), llm.model.architecture, distiller.run(learner.pairs))
            adapters.require_plain(file)
            adapters.save(cache, self._key, llm.origin.model, file.read_bytes())

    def _adapted(self) -> ChatModel | None:
        llm = self._trainer.runtime.llm
        path = adapters.find(self._trainer.cache, self._key, llm.origin.model)
        try:
            return llm.with_adapter(path, adapters.read) if path else None
        except StateError:
            return None


def answers_without_text(llm: ChatModel, questions: Sequence[str], limit: int = study.ANSWER_TOKENS) -> list[str]:
    lead = study.lead(llm.prompts)
    llm.context.begin(len(lead))
    llm.context.read(lead, outputs=0)
    self_study = study.SelfStudy(llm, "", llm.context.save())
    starts = [Start(self_study.state, llm.prompts.encode(None, each)[len(lead) :]) for each in questions]
    return list(map(self_study.decode, batch.complete(llm.context, starts, limit)))
