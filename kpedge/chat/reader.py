"""Gets a bank into the context: from its state if there is a sound one, else by reading it and saving the state."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Sequence

from kpedge.chat.prompt import common_length
from kpedge.chat.steering import Steering
from kpedge.engine.context import Context
from kpedge.errors import KpedgeError, StateError, StorageError
from kpedge.events import Reporter
from kpedge.kv import state
from kpedge.kv.state import State
from kpedge.library.states import States

_SALVAGED = 2


class Reader:
    def __init__(self, context: Context, states: States, reporter: Reporter) -> None:
        self.context = context
        self.states = states
        self._reporter = reporter
        self.salvaged: list[tuple[Sequence[int], State]] = []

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

    def restore(self, bank: str, prefix: Sequence[int], title: str, steering: Steering = Steering()) -> bool:  # noqa: B008 (frozen)
        """False if the bank has to be read."""
        if not (saved := self.load(bank, prefix, title)):
            return False
        try:
            if (fitting := state.convert(saved, self.context.layout)) is not saved:
                with contextlib.suppress(StorageError):  # Then it is converted again next time.
                    self.states.save(bank, prefix, fitting)
            steering.apply(fitting, len(prefix))
            self.context.restore(fitting)
        except StateError as error:
            self.announce_rebuild(title, error)
            return False
        return True

    def steer(self, steering: Steering) -> None:
        """Steers what the context has read, with all of it as the prefix."""
        if steering:
            saved = self.take_state()
            steering.apply(saved, saved.next_position)
            self.context.restore(saved)

    def announce_rebuild(self, title: str, cause: StateError) -> None:
        self._reporter.notice(f"Rebuilding the saved state of {title} from its text: {cause}.")

    def read(self, prefix: Sequence[int], advance: Callable[[int], None]) -> None:
        shared, saved = self.reusable(prefix)
        if shared and saved:
            self.context.resume(saved, prefix, shared, advance)
            return
        self.context.begin(len(prefix))
        self.context.read(prefix, advance)
        if self.context.model.window:
            # A restore packs a window's cells together, which changes the rounding. Start from the same cells.
            self.context.restore(self.take_state())

    def save(self, bank: str, prefix: Sequence[int], keep: Collection[str] = ()) -> None:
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
