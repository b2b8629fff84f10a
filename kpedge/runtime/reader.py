"""Gets a bank into the context: from its state if there is a sound one, else by reading it and saving the state."""

import contextlib
import dataclasses
import weakref
from collections.abc import Callable, Collection, Sequence

from kpedge.engine.tail import common_length
from kpedge.errors import Cancelled, KpedgeError, Remedy, StateError, StorageError
from kpedge.events import Reporter
from kpedge.kv import state
from kpedge.kv.state import State
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.prefix_cache import MappedBank, Prefix, ReplacedBank, UnfinishedBank, stamp
from kpedge.runtime.steering import Steering
from kpedge.store.cache import Cache
from kpedge.store.forms import Form


class Reader:
    """Moves banks between a model's context, its prefix cache and its states on disk."""

    def __init__(self, llm: ChatModel, cache: Cache, reporter: Reporter) -> None:
        self.llm = llm
        self.context = llm.context
        self.states = llm.states(cache)
        self._reporter = reporter
        self._built: Sequence[int] = []

    def recall(self, bank: str, prefix: Sequence[int]) -> State | None:
        """Like `States.load`, but gives the same object for as long as it is cached. It must not be edited."""
        path, prefixes = self.states.path(bank), self.llm.prefixes
        known = [each for each in prefixes.find(MappedBank, self.llm.origin) if each.path == path]
        saved = known[0].state if known and known[0].tokens == prefix else self.states.peek(bank, prefix)
        if saved:
            self.states.mark_used(bank)
            prefixes.put(MappedBank(self.llm.origin, prefix, saved, path, stamp(path)), known)
        return saved

    def salvage(self, bank: str, prefix: Sequence[int]) -> None:
        """Holds on to the state of a bank that is being replaced."""
        with contextlib.suppress(StateError):
            if saved := self.states.load(bank, prefix):
                copy = dataclasses.replace(saved, blob=saved.blob.copy())  # The file is about to be deleted.
                self.llm.prefixes.put(ReplacedBank(self.llm.origin, prefix, copy))

    def reusable(self, prefix: Sequence[int]) -> tuple[int, Prefix | None]:
        """How many tokens of a bank a salvaged state has, and that state."""
        most, best = 0, None
        for old in self.llm.prefixes.find(ReplacedBank, self.llm.origin):
            if (shared := self.context.reusable(old.state, common_length(old.tokens, prefix[:-1]))) > most:
                most, best = shared, old
        return most, best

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
            if not (saved := self.recall(bank, prefix)):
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
        self._reporter.notice(f"Rebuilding the saved state of {title} from its text: {cause}.", Remedy.WAIT)

    def build(self, prefix: Sequence[int], advance: Callable[[int], None]) -> None:
        """Reads one of several banks, and keeps the template's opening from the one before."""
        step = self.context.step(self.context.batch_tokens)
        opening = common_length(self._built, prefix[:-2]) // step * step
        self.read(prefix, advance, opening)
        self.context.mark(prefix)
        self._built = prefix

    def read(self, prefix: Sequence[int], advance: Callable[[int], None], opening: int = 0) -> None:
        shared, saved = self.reusable(prefix)
        if (begun := self._begun(prefix)) and (
            further := self.context.reusable(begun.state, len(begun.tokens))
        ) > shared:
            advance(further - shared)
            shared, saved = further, begun
        self.llm.prefixes.drop(filter(None, (begun, saved)))
        try:
            if shared and saved:
                self.context.resume(saved.state, prefix, shared, advance)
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
        done, end = len(begun.tokens) if begun else 0, (len(prefix) - 1) // batch * batch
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
            self._reporter.notice(
                f"The state of {title} was not saved, so the next question will be slower. {error.cause}", error.remedy
            )

    def take_state(self) -> State:
        try:
            return self.context.save()
        except StateError as error:
            raise KpedgeError(
                f"kpedge cannot save the state of {self.context.model.path.name}: {error}.", Remedy.CHOOSE_MODEL
            ) from error

    def _begun(self, prefix: Sequence[int]) -> UnfinishedBank | None:
        for each in self.llm.prefixes.find(UnfinishedBank, self.llm.origin):
            if common_length(each.tokens, prefix[:-1]) == len(each.tokens):
                return each
        return None

    def _keep_unfinished(self, prefix: Sequence[int]) -> None:
        if 0 < self.context.position < len(prefix) and not self.context.model.window:
            self.llm.prefixes.put(UnfinishedBank(self.llm.origin, prefix[: self.context.position], self.take_state()))
