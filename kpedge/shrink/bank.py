"""Quantizes or compacts one bank."""

from collections.abc import Collection, Sequence
from typing import Protocol

from kpedge.kv.state import State
from kpedge.runtime.runtime import Runtime
from kpedge.shrink import attention_matching, budgets, compaction
from kpedge.shrink.bank_data import Advance, BankData
from kpedge.shrink.study import SelfStudy
from kpedge.store.cache import Cache
from kpedge.store.forms import Form
from kpedge.store.packs import BankRow
from kpedge.store.studies import Use

# For each token of a bank, these take about as long as reading this many.
_PROBING, _FITTING = 1.5, 11.0
COMPACTING = _PROBING + _FITTING


class Work(Protocol):
    """Gives banks another form. `cost` is that of `run`, and of `check` after it."""

    cost: float

    @property
    def rows(self) -> Sequence[BankRow]: ...

    def run(self, advance: Advance, keep: Collection[str]) -> int:
        """Stores its result, and evicts nothing in `keep`. Returns for how many banks there was something to make."""

    def check(self, advance: Advance) -> list[bool]: ...


class BankWork:
    """Quantizes or compacts one bank."""

    def __init__(self, cache: Cache, runtime: Runtime, bank: BankData, form: Form) -> None:
        self.bank, self.rows, self.key = bank, [row := bank.row], row.key_in(form)
        self._cache, self._runtime, self._form, old = cache, runtime, form, row.form
        self._is_done = runtime.states(cache).is_finished(self.key)
        self._requantizes = (
            runtime.states(cache).is_finished(row.key)
            and (old.ratio, old.is_trained) == (form.ratio, form.is_trained)
            and old.key_bits >= form.key_bits
            and old.value_bits >= form.value_bits
        )
        makes = not (self._is_done or self._requantizes)
        self.compacts = makes and form.is_compacted
        self.compacting = COMPACTING * row.tokens * self.compacts
        self.cost = bank.cost([Use.FITTING] * self.compacts, needs_state=makes) + self.compacting

    def run(self, advance: Advance, keep: Collection[str]) -> int:
        bank = self.bank
        if not bank.text:
            return 0
        try:
            bank.study([Use.FITTING] * self.compacts, advance)
            if self._is_done and bank.load(self.key):
                return 0
            made = bank.load(bank.row.key) if self._requantizes else None
            if not made and self._form.is_trained:
                # Its cartridge is damaged. Without one, the next run trains it again.
                self._cache.remove(
                    [self._runtime.states(self._cache).path(key).name for key in (self.key, bank.row.key)]
                )
                self._runtime.reporter.notice(f"A cartridge of {bank.row.path} was damaged. Run this shrink again.")
                return 0
            made = made or (self.compacted(advance) if self._form.is_compacted else bank.self_study(advance).state)
            bank.save(self.key, made, keep)
            return 1
        finally:
            bank.release()

    def check(self, advance: Advance) -> list[bool]:
        bank = self.bank
        if not (bank.questions and bank.text and (saved := bank.load(self.key))):
            return []
        self_study = SelfStudy(self._runtime.llm, bank.text, saved)
        return bank.check(lambda questions: [turn.answer for turn in self_study.answered(questions)], advance)

    def compacted(self, advance: Advance) -> State:
        def progress(cost: float) -> Advance:
            return lambda share: advance(share * cost * self.bank.row.tokens)

        self.bank.study([Use.FITTING], advance)
        self_study, context, ratio = self.bank.self_study(advance), self._runtime.llm.context, self._form.ratio
        full, references = self_study.state, self_study.references(self.bank.stored(Use.FITTING))
        errors = budgets.errors(context, full, references, ratio, progress(_PROBING))
        counts = budgets.share_out(errors, full.cells, ratio)
        return compaction.compact(context, full, references, attention_matching.match, counts, progress(_FITTING))
