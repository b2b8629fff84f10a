"""Gets a bank into the context: from its state if there is a sound one, else by reading it and saving the state."""

import contextlib
import dataclasses
import weakref
from collections.abc import Callable, Collection, Sequence

from kpedge.chat.steering import Steering
from kpedge.engine.context import Context
from kpedge.engine.tail import common_length
from kpedge.errors import Cancelled, KpedgeError, StateError, StorageError
from kpedge.events import Reporter
from kpedge.kv import state
from kpedge.kv.state import State
from kpedge.library.forms import Form
from kpedge.library.states import States

# One for a build, and one for the question that interrupted it.
_SALVAGED = _UNFINISHED = 2

# Some tokens, and their state.
Read = tuple[Sequence[int], State]


class Reader:
    """`unfinished` has the starts of banks whose reading was stopped. It outlasts the reader, so that it can go on."""

    def __init__(self, context: Context, states: States, reporter: Reporter, unfinished: list[Read]) -> None:
        self.unfinished = unfinished
        self.context = context
        self.states = states
        self._reporter = reporter
        self.salvaged: list[Read] = []
        self._built: Sequence[int] = []

    def salvage(self, bank: str, prefix: Sequence[int]) -> None:
        """Holds on to the state of a bank that is being replaced, so that only what is new in it has to be read."""
        with contextlib.suppress(StateError):
            if len(self.salvaged) < _SALVAGED and (saved := self.states.load(bank, prefix)):
                # A copy, because the file is about to be deleted.
                self.salvaged.append((prefix, dataclasses.replace(saved, blob=saved.blob.copy())))

    def reusable(self, prefix: Sequence[int]) -> tuple[int, State | None]:
        """How many tokens of a bank a salvaged state has."""
        shares = (
            (self.context.reusable(saved, common_length(tokens, prefix[:-1])), saved) for tokens, saved in self.salvaged
        )
        return max(shares, key=lambda share: share[0], default=(0, None))

    def load(self, bank: str, prefix: Sequence[int], title: str) -> State | None:
        """The bank's state, if it is sound. If it is not, says why."""
        try:
            return self.states.load(bank, prefix)
        except StateError as error:
            self.announce_rebuild(title, error)
            return None

    def restore(self, bank: str, prefix: Sequence[int], title: str, steering: Steering) -> bool:
        """False if the bank has to be read."""
        try:
            if not (saved := self.states.recall(bank, prefix)):
                return False
            label = weakref.ref(saved), steering
            if self.context.back_to(label, len(prefix)):
                return True
            if steering and not (saved := self.states.peek(bank, prefix, was_checked=True)):  # A mapping to edit.
                return False
            if (fitting := state.convert(saved, self.context.layout)) is not saved and not Form.of(bank).is_quantized:
                with contextlib.suppress(StorageError):  # Then it is converted again next time.
                    self.states.save(bank, prefix, fitting)
            steering.apply(fitting, len(prefix))
            self.context.restore(fitting)
        except StateError as error:
            self.announce_rebuild(title, error)
            return False
        self.context.mark(label)
        return True

    def steer(self, steering: Steering) -> None:
        """Steers what the context has read, with all of it as the prefix."""
        if steering:
            saved = self.take_state()
            steering.apply(saved, saved.next_position)
            self.context.restore(saved)

    def announce_rebuild(self, title: str, cause: StateError) -> None:
        self._reporter.notice(f"Rebuilding the saved state of {title} from its text: {cause}.")

    def build(self, prefix: Sequence[int], advance: Callable[[int], None]) -> None:
        """Reads one of several banks, and keeps the template's opening from the one before."""
        step = self.context.step(self.context.batch_tokens)
        opening = common_length(self._built, prefix[:-2]) // step * step
        self.read(prefix, advance, opening)
        self.context.mark(prefix)
        self._built = prefix

    def read(self, prefix: Sequence[int], advance: Callable[[int], None], opening: int = 0) -> None:
        shared, saved = self.reusable(prefix)
        if (begun := self._begun(prefix)) and (further := self.context.reusable(begun[1], len(begun[0]))) > shared:
            advance(further - shared)
            shared, saved = further, begun[1]
        self.unfinished[:] = [each for each in self.unfinished if each is not begun]
        try:
            if shared and saved:
                self.context.resume(saved, prefix, shared, advance)
                return
            if opening and len(prefix) <= self.context.capacity and self.context.back_to(self._built, opening):
                advance(opening)
                self.context.read_rest(prefix, opening, advance, outputs=0)
                return
            self.context.begin(len(prefix))
            self.context.read(prefix, advance, outputs=0)
        except Cancelled:
            self._keep_unfinished(prefix)
            raise
        if self.context.model.window:
            # A restore packs a window's cells together, which changes the rounding. Start from the same cells.
            self.context.restore(self.take_state())

    def read_ahead(self, prefix: Sequence[int], *, one_batch: bool) -> None:
        """Reads all but the last batch of a bank, or the next one, for `read` to go on from."""
        batch, begun = self.context.batch_tokens, self._begun(prefix)
        done, end = len(begun[0]) if begun else 0, (len(prefix) - 1) // batch * batch
        if done < end and not self.context.model.window:
            self.read(prefix[: (done // batch + 1) * batch if one_batch else end], lambda _: self._reporter.check())
            self._keep_unfinished(prefix)

    def save(self, bank: str, prefix: Sequence[int], keep: Collection[str] = ()) -> None:
        if self.states.has_cartridge(bank):  # It may only have failed to load this once.
            raise StorageError("Its cartridge is kept. If that is damaged, shrink the pack again.")
        saved = self.take_state()
        try:
            self.states.save(bank, prefix, saved, keep)
        except StateError as error:
            self.context.close()  # A NaN would spoil the next prompt as well.
            raise KpedgeError(
                f"The model made an unusable state: {error}. Get the model again, or use another."
            ) from error

    def save_if_possible(self, bank: str, prefix: Sequence[int], title: str) -> None:
        try:
            self.save(bank, prefix)
        except StorageError as error:
            self._reporter.notice(f"The state of {title} was not saved, so the next question will be slower. {error}")

    def take_state(self) -> State:
        try:
            return self.context.save()
        except StateError as error:
            raise KpedgeError(
                f"kpedge cannot save the state of {self.context.model.path.name}: {error}. Choose a model from "
                "`kpedge model list`."
            ) from error

    def _begun(self, prefix: Sequence[int]) -> Read | None:
        return next((each for each in self.unfinished if common_length(each[0], prefix[:-1]) == len(each[0])), None)

    def _keep_unfinished(self, prefix: Sequence[int]) -> None:
        if 0 < self.context.position < len(prefix) and not self.context.model.window:
            self.unfinished.append((prefix[: self.context.position], self.take_state()))
            del self.unfinished[:-_UNFINISHED]
