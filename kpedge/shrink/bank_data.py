"""What shrinking has of one bank: its text, its states, and what the model has asked itself about it."""

import functools
from collections.abc import Callable, Collection, Sequence

from kpedge.errors import StateError, StorageError
from kpedge.kv import state
from kpedge.kv.state import State
from kpedge.runtime.prompt import Exchange
from kpedge.runtime.runtime import Runtime
from kpedge.shrink import agreement
from kpedge.shrink.study import SelfStudy
from kpedge.store import studies
from kpedge.store.cache import OverBudgetError
from kpedge.store.forms import Form
from kpedge.store.home import Home
from kpedge.store.packs import BankRow
from kpedge.store.studies import Use

# Is told of work that has been done. Work is counted in tokens read.
Advance = Callable[[float], None]

# For each token of a bank, studying it for that use takes about as long as reading this many.
STUDYING = {Use.FITTING: 5.5, Use.TRAINING: 18.0}
# And so for each question that is held out.
ASKING, ANSWERING = 150, 70


class BankData:
    """One bank's text, full state and self-study, which is stored as it is made. `questions` are held out."""

    def __init__(self, home: Home, runtime: Runtime, row: BankRow, questions: int) -> None:
        self.row, self.questions, self._home, self._runtime = row, questions, home, runtime
        self._self_study: SelfStudy | None = None

    @functools.cached_property
    def text(self) -> str:
        """Empty if another process has changed the bank."""
        bank = self._home.library.read(lambda packs: packs.sound_bank(self.row))
        return bank.text if bank else ""

    @property
    def prefix(self) -> list[int]:
        return self._runtime.llm.prompts.prefix(self.text)

    def cost(self, uses: Sequence[Use], *, needs_state: bool) -> float:
        """Of `study`, of `self_study` if that is needed anyway, and of answering the questions that are held out."""
        missing = self._missing(uses)
        reads = (needs_state or missing) and (
            self.row.form or not self._runtime.states(self._home.cache).is_finished(self.row.key)
        )
        return self.row.tokens * bool(reads) + sum(map(self._cost, missing)) + ANSWERING * self.questions + 1

    def studying(self, uses: Sequence[Use]) -> float:
        """The part of `cost` that is owed to those uses."""
        return sum(self._cost(use) for use in self._missing(uses) if use in uses)

    def study(self, uses: Sequence[Use], advance: Advance) -> None:
        """For those uses, and for the check."""
        model = self._runtime.llm.origin.model
        for use in self._missing(uses):
            self_study, taken = self.self_study(advance), [turn for each in Use for turn in self.stored(each)]
            if use is Use.CHECKING:
                turns = self_study.for_checking(self.questions, taken)
            else:
                turns = self_study.for_fitting(taken) if use is Use.FITTING else self_study.for_training(taken)
            pairs = [(turn.question, turn.answer) for turn in turns]
            self._home.library.write(functools.partial(studies.save, row=self.row, model=model, use=use, pairs=pairs))
            advance(self._cost(use))

    def stored(self, use: Use) -> list[Exchange]:
        model = self._runtime.llm.origin.model
        return [
            Exchange(*pair) for pair in self._home.library.read(lambda packs: studies.load(packs, self.row, model, use))
        ]

    def check(self, answer: Callable[[Sequence[str]], Sequence[str]], advance: Advance) -> list[bool]:
        """For each question that was held out, whether it is now answered as the full state did."""
        held = self.stored(Use.CHECKING)[: self.questions]
        given = answer([turn.question for turn in held])
        advance(ANSWERING * self.questions)
        return [agreement.agree(old.question, old.answer, new) for old, new in zip(held, given, strict=True)]

    def self_study(self, advance: Advance) -> SelfStudy:
        """With the full state, which is kept until `release`."""
        if not self._self_study:
            if self.row.form or not (full := self.load(self.row.key)):
                self._runtime.llm.require_fit(len(self.prefix), self.row.path)
                self._runtime.reader(self._home.cache).read(self.prefix, advance)
                full = self._runtime.reader(self._home.cache).take_state()
            self._self_study = SelfStudy(self._runtime.llm, self.text, full)
        return self._self_study

    def release(self) -> None:
        self._self_study = None

    def load(self, key: str) -> State | None:
        """None if it is missing or damaged."""
        try:
            saved = self._runtime.states(self._home.cache).peek(key, self.prefix)
            return saved and state.convert(saved, self._runtime.llm.context.layout)
        except StateError as error:
            if Form.of(key).is_trained and isinstance(error.__cause__, OSError):
                raise StorageError(f"A cartridge of {self.row.path} is kept, but {error}. Try again.") from error
            return None

    def save(self, key: str, made: State, keep: Collection[str]) -> None:
        """It evicts no state in `keep`."""
        states = self._runtime.states(self._home.cache)
        try:
            states.save(key, self.prefix, made, keep)
        except OverBudgetError:  # There is no room for the old state beside the new.
            states.save(key, self.prefix, made, keep, successor_of=self.row.key)

    def _missing(self, uses: Sequence[Use]) -> list[Use]:
        # The check comes before training, which would otherwise take every question that there is to ask.
        wanted = {*uses, *[Use.CHECKING] * bool(self.questions)}
        return [use for use in Use if use in wanted and not self.stored(use)]

    def _cost(self, use: Use) -> float:
        return ASKING * self.questions if use is Use.CHECKING else STUDYING[use] * self.row.tokens
