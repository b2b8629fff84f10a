"""Shrinks one bank. Its study and its new state are stored as soon as they are made."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection

from kpedge.chat.job import Job
from kpedge.chat.prompt import Exchange
from kpedge.errors import StateError
from kpedge.kv import state
from kpedge.kv.state import State
from kpedge.library import studies
from kpedge.library.cache import OverBudgetError
from kpedge.library.forms import Form
from kpedge.library.packs import BankRow
from kpedge.shrinking import agreement, budgets, compaction, matching
from kpedge.shrinking.study import Student

# Work is counted in tokens read. For each token of a bank, studying and compacting take about as long as this many.
_STUDYING, _COMPACTING, _PROBING = 5.5, 11.0, 1.5
_ASKING, _ANSWERING = 150, 70


class BankWork:
    """`questions` is how many are to be held out for the check. `cost` is that of `run`, and of `check` after it."""

    def __init__(self, job: Job, row: BankRow, form: Form, questions: int) -> None:
        self.row, self.key = row, row.key.removesuffix(row.form.suffix) + form.suffix
        self._job, self._form, self._questions = job, form, questions
        self._states = job.reader.states
        self._is_done = self._states.is_finished(self.key)
        old, has_state = row.form, self._states.is_finished(row.key)
        self._requantizes = (
            has_state
            and old.ratio == form.ratio
            and old.key_bits >= form.key_bits
            and old.value_bits >= form.value_bits
        )
        self._compacts = form.is_compacted and not (self._is_done or self._requantizes)
        self._studies = self._compacts and not self._stored(held_out=False)
        self._asks = questions > 0 and not self._stored(held_out=True)
        needs_full = self._asks or self._compacts or not (self._is_done or self._requantizes)
        reads = needs_full and not (has_state and not old)
        self.cost = row.tokens * (reads + _STUDYING * self._studies + (_PROBING + _COMPACTING) * self._compacts)
        self.cost += questions * (_ASKING * self._asks + _ANSWERING) + 1
        self._advance: Callable[[float], None] = lambda _: None

    def run(self, advance: Callable[[float], None], keep: Collection[str]) -> bool:
        """False if it is done already, or another process has changed the bank. It evicts no state in `keep`."""
        self._advance = advance
        if not self._text:
            return False
        try:
            if self._studies:
                self._keep(self._student.for_fitting(self._stored(held_out=True)), held_out=False)
                advance(_STUDYING * self.row.tokens)
            if self._asks:
                self._keep(self._student.for_checking(self._questions, self._stored(held_out=False)), held_out=True)
                advance(_ASKING * self._questions)
            if self._is_done and self._load(self.key):
                return False
            made = (self._load(self.row.key) if self._requantizes else None) or self._made()
            try:
                self._states.save(self.key, self._prefix, made, keep)
            except OverBudgetError:  # There is no room for the old state beside the new.
                made = dataclasses.replace(made, blob=made.blob.copy())
                self._states.cache.remove([self._states.path(self.row.key).name])
                self._states.save(self.key, self._prefix, made, keep)
            return True
        finally:
            self.__dict__.pop("_student", None)

    def check(self) -> list[bool]:
        """For each question that was held out, whether the stored state answers it as the full one did."""
        if not (self._questions and self._text and (saved := self._load(self.key))):
            return []
        held = self._stored(held_out=True)[: self._questions]
        given = Student(self._job.runtime, self._text, saved).answered([turn.question for turn in held])
        self._advance(_ANSWERING * self._questions)
        return [agreement.agree(old.question, old.answer, new.answer) for old, new in zip(held, given, strict=True)]

    @functools.cached_property
    def _text(self) -> str:
        bank = self._job.library.read(lambda packs: packs.sound_bank(self.row))
        return bank.text if bank else ""

    @property
    def _prefix(self) -> list[int]:
        return self._job.runtime.prompts.prefix(self._text)

    @functools.cached_property
    def _student(self) -> Student:
        if self.row.form or not (full := self._load(self.row.key)):
            self._job.runtime.require_fit(len(self._prefix), self.row.path)
            self._job.reader.read(self._prefix, self._advance)
            full = self._job.reader.take_state()
        return Student(self._job.runtime, self._text, full)

    def _made(self) -> State:
        context, full, ratio = self._job.runtime.context, self._student.state, self._form.ratio
        if not self._form.is_compacted:
            return full

        def progress(cost: float) -> Callable[[float], None]:
            return lambda share: self._advance(share * cost * self.row.tokens)

        references = self._student.references(self._stored(held_out=False))
        counts = budgets.share_out(
            budgets.errors(context, full, references, ratio, progress(_PROBING)), full.cells, ratio
        )
        return compaction.compact(context, full, references, matching.match, counts, progress(_COMPACTING))

    def _load(self, key: str) -> State | None:
        with contextlib.suppress(StateError):
            if saved := self._states.peek(key, self._prefix):
                return state.convert(saved, self._job.runtime.context.layout)
        return None

    def _stored(self, *, held_out: bool) -> list[Exchange]:
        model = self._job.runtime.origin.model
        pairs = self._job.library.read(lambda packs: studies.load(packs, self.row, model, held_out=held_out))
        return [Exchange(question, answer) for question, answer in pairs]

    def _keep(self, turns: list[Exchange], *, held_out: bool) -> None:
        model, pairs = self._job.runtime.origin.model, [(turn.question, turn.answer) for turn in turns]
        self._job.library.write(lambda packs: studies.save(packs, self.row, model, pairs, held_out=held_out))
