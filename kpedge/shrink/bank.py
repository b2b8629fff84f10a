"""Quantizes or compacts one bank."""

from collections.abc import Collection, Sequence
from typing import Protocol

from kpedge.kv.state import State
from kpedge.runtime.runtime import Runtime
from kpedge.shrink import budgets, compaction, matching
from kpedge.shrink.material import Advance, Material
from kpedge.shrink.study import Student
from kpedge.store.forms import Form
from kpedge.store.home import Home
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
    def __init__(self, home: Home, runtime: Runtime, material: Material, form: Form) -> None:
        self.material, self.rows, self.key = material, [row := material.row], row.key_in(form)
        self._home, self._runtime, self._form, old = home, runtime, form, row.form
        self._is_done = runtime.states(home.cache).is_finished(self.key)
        self._requantizes = (
            runtime.states(home.cache).is_finished(row.key)
            and (old.ratio, old.is_trained) == (form.ratio, form.is_trained)
            and old.key_bits >= form.key_bits
            and old.value_bits >= form.value_bits
        )
        makes = not (self._is_done or self._requantizes)
        self.compacts = makes and form.is_compacted
        self.compacting = COMPACTING * row.tokens * self.compacts
        self.cost = material.cost([Use.FITTING] * self.compacts, needs_state=makes) + self.compacting

    def run(self, advance: Advance, keep: Collection[str]) -> int:
        material = self.material
        if not material.text:
            return 0
        try:
            material.study([Use.FITTING] * self.compacts, advance)
            if self._is_done and material.load(self.key):
                return 0
            made = material.load(material.row.key) if self._requantizes else None
            if not made and self._form.is_trained:
                # Its cartridge is damaged. Without one, the next run trains it again.
                self._home.cache.remove(
                    [self._runtime.states(self._home.cache).path(key).name for key in (self.key, material.row.key)]
                )
                self._runtime.reporter.notice(f"A cartridge of {material.row.path} was damaged. Run this shrink again.")
                return 0
            made = made or (self.compacted(advance) if self._form.is_compacted else material.student(advance).state)
            material.save(self.key, made, keep)
            return 1
        finally:
            material.release()

    def check(self, advance: Advance) -> list[bool]:
        material = self.material
        if not (material.questions and material.text and (saved := material.load(self.key))):
            return []
        student = Student(self._runtime.llm, material.text, saved)
        return material.check(lambda questions: [turn.answer for turn in student.answered(questions)], advance)

    def compacted(self, advance: Advance) -> State:
        def progress(cost: float) -> Advance:
            return lambda share: advance(share * cost * self.material.row.tokens)

        self.material.study([Use.FITTING], advance)
        student, context, ratio = self.material.student(advance), self._runtime.llm.context, self._form.ratio
        full, references = student.state, student.references(self.material.stored(Use.FITTING))
        errors = budgets.errors(context, full, references, ratio, progress(_PROBING))
        counts = budgets.share_out(errors, full.cells, ratio)
        return compaction.compact(context, full, references, matching.match, counts, progress(_FITTING))
