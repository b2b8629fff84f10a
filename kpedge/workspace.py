"""The public API. Every front end goes through it."""

import contextlib
import dataclasses
import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self

from kpedge import settings, storage
from kpedge.answer import conversation, pipeline, search
from kpedge.answer.alone import Toolbox
from kpedge.answer.question import ArgumentError, Question, blaming
from kpedge.answer.scope import of_packs, open_scope
from kpedge.answer.service import Choices, Service
from kpedge.answer.thread import NOT_FOUND, Thread, as_text
from kpedge.chat import Chat
from kpedge.engine.tool_calls import ToolCall
from kpedge.errors import KpedgeError
from kpedge.events import Event, Reporter
from kpedge.ingest import add, deep_check, removal
from kpedge.ingest.intake import Content, PathLike
from kpedge.ingest.watcher import Watcher
from kpedge.kpack import exporter, importer
from kpedge.results import (
    Added,
    Advice,
    Answer,
    Benchmark,
    ChatInfo,
    Checked,
    Diagnosis,
    DiskUse,
    Evaluation,
    Exported,
    Hit,
    Imported,
    ModelInfo,
    Pack,
    PackContents,
    Shrunk,
    Source,
    StyleInfo,
    Synced,
    Verification,
)
from kpedge.runtime import configuration, diagnosis
from kpedge.runtime.embeddings import Embeddings
from kpedge.runtime.helpers import Helpers
from kpedge.runtime.loader import Loader
from kpedge.runtime.queue import ModelQueue, Request
from kpedge.runtime.runtime import Runtime
from kpedge.store import chats, inventory, updates
from kpedge.store.home import Home
from kpedge.store.packs import valid_name
from kpedge.store.styles import Styles
from kpedge.styles import fits

__all__ = ["NOT_FOUND", "ArgumentError", "Chat", "Choices", "ToolCall", "Toolbox", "Workspace"]


class Workspace:
    """One home folder of packs, opened with one model, which is loaded when it is first needed.

    `on_event` receives `Progress`, `Notice`, `Thought` and `Piece` events on the calling thread. Any thread may call
    any method: those that use the model take turns, and the others do not wait for them.
    """

    def __init__(
        self,
        home: PathLike | None = None,
        model: PathLike | None = None,
        *,
        on_event: Callable[[Event], None] | None = None,
    ) -> None:
        self.home = settings.home_folder(home)
        self._on_event = on_event
        self._reporter = Reporter(on_event)
        self._open_chats: list[weakref.WeakMethod[Callable[[], None]]] = []
        self._loader = Loader(self.home, os.fspath(model) if model else None, self._reporter)
        self._embeddings = Embeddings(self.home, self._loader.models, self._reporter)
        self._helpers = Helpers(self.home, self._loader.models, self._reporter.cancelled)
        self.queue = ModelQueue(self._reporter.cancelled)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self) -> None:
        """Loads the models now, so that the first question need not wait for them."""
        with self._working() as (_, runtime):
            runtime.speed()
            runtime.embedder()
            runtime.scorer(english=True)
            runtime.span_finder()
            runtime.entailment()

    def close(self) -> None:
        """Frees the model. A later call loads it again."""
        self.queue.take_back()
        with self._working():
            self._loader.unload()
            self._embeddings.unload()
            self._helpers.unload()

    def cancel(self) -> None:
        """Makes the call that is using the model raise `Cancelled`. Safe at any moment, from any thread."""
        self.queue.cancel()

    def ask(
        self,
        question: str,
        *paths: PathLike,
        packs: Sequence[str] | None = None,
        styles: Mapping[str, float] | None = None,
        system: str | None = None,
        cache: bool = True,
        careful: bool = False,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        seed: int | None = None,
        history: Sequence[tuple[str, str]] | None = None,
        stop: str | Sequence[str] | None = None,
        schema: Mapping[str, object] | None = None,
        think: bool | None = None,
        sampling: Mapping[str, float] | None = None,
    ) -> Answer:
        """Answers from the files at `paths`, or else from `packs`: all of them if None, and none if empty.

        With `careful`, more passages are weighed, which takes longer. `history` has the earlier
        questions and answers of a conversation that the caller keeps. The answer ends before any text in `stop`, and is
        JSON if there is a `schema`. `sampling` has such as `top_p` and `presence_penalty`.
        """
        asked = Question.of(question, system, cache, max_tokens, temperature, seed, careful).shaped(stop, schema)
        asked = asked.sampled(sampling)
        thread = Thread() if history is None else Thread.told(history)
        if paths and packs:
            raise KpedgeError("Files are asked alone. Give either files or packs, or add the files to a pack.")
        with self._working() as (home, runtime):
            with blaming("styles"):
                steering = fits.steering(home, runtime, styles)
            asked = dataclasses.replace(asked, steering=steering, packs=packs, paths=paths, thread=thread)
            return pipeline.drain(conversation.answer(asked.thinking(home.settings, think), home, runtime)).answer

    def prepare(
        self,
        history: Sequence[tuple[str, str]],
        *,
        packs: Sequence[str] | None = None,
        styles: Mapping[str, float] | None = None,
        system: str | None = None,
    ) -> None:
        """Reads the last answer of a history ahead of the next `ask` with it. It makes way as `Chat.prepare` does."""
        with contextlib.suppress(KpedgeError):
            thread = Thread.told(history)
            draft = Question(thread.history[-1].question if thread.history else "", system, packs=packs, thread=thread)
            with self._working(Request(draft.text, "whole")) as (home, runtime):
                runtime = runtime.reporting_to(self._reporter.silent())
                draft = dataclasses.replace(draft, steering=fits.steering(home, runtime, styles, may_fit=False))
                conversation.prepare(draft.thinking(home.settings), home, runtime, typing=False)

    def chat(
        self,
        *,
        packs: Sequence[str] | None = None,
        styles: Mapping[str, float] | None = None,
        system: str | None = None,
        resume: str | None = None,
    ) -> Chat:
        """A new chat, or the saved one whose id is `resume`. That keeps whatever is not given anew."""
        saved = chats.SavedChat(chats.new_id(), None, None, [], []) if resume is None else chats.load(self.home, resume)
        if packs is not None:
            saved = dataclasses.replace(saved, packs=Home(self.home).library.read(lambda stored: stored.select(packs)))
        if system is not None:
            saved = dataclasses.replace(saved, system=system)
        saved = dataclasses.replace(saved, styles=fits.for_chat(*self._open_call(), styles, saved.styles))
        return Chat(saved, self.queue, self._open_call, self._open_chats)

    def chats(self, search: str = "") -> list[ChatInfo]:
        """The saved chats, newest first. With `search`, those whose questions and answers have all its words."""
        found, errors = chats.listing(self.home, search)
        for error in errors:
            self._reporter.notice(str(error))
        return found

    def remove_chat(self, id: str) -> None:
        chats.remove(self.home, id)

    def add(
        self,
        *paths: PathLike,
        text: str | None = None,
        facts: PathLike | None = None,
        pack: str | None = None,
        password: str | None = None,
        lazy: bool = False,
        contents: Mapping[str, Content] | None = None,
    ) -> Added:
        """Stores all the text, then embeds it, then reads it unless `lazy`. Unreadable files are in `skipped`.

        `contents` has documents that are no files here: their bytes, or a binary stream, by file name.
        """
        with self._working() as (home, runtime):
            added = add.add(home, runtime, paths, text, facts, pack, password, lazy=lazy, contents=contents)
        self._tell_chats()
        return added

    def sync(self, name: str | None = None) -> Synced:
        """Follows the files of one pack, or of all, and continues whatever `add` left undone."""
        with self._working() as (home, runtime):
            synced = add.sync(home, runtime, name)
        self._tell_chats()
        return synced

    def watch(self, on_change: Callable[[str], object], name: str | None = None) -> Watcher:
        """Calls `on_change` with a pack's name, on another thread, whenever its files differ from what is stored.

        That should `sync` the pack, or have it synced. The result is a context manager, and its `close` ends the watch.
        """
        names = [] if name is None else Home(self.home).library.read(lambda stored: stored.select([name]))
        return Watcher(self.home, names[0] if names else None, on_change)

    def search(self, query: str, *, packs: Sequence[str] | None = None, k: int = 5) -> list[Hit]:
        """The `k` passages that match best, by keywords and by meaning. Needs no chat model."""
        return search.search(Home(self.home), self._beside_the_model(), query, packs, k)

    def check(self, text: str, *paths: PathLike, packs: Sequence[str] | None = None) -> Checked:
        """Marks each claim of any text against the files at `paths`, or else against `packs`: all of them if None."""
        from kpedge.answer.text_check import check_text

        if paths and packs:
            raise KpedgeError("Files are used alone. Give either files or packs, or add the files to a pack.")
        if not (text := as_text(text)):
            raise KpedgeError("The text is empty. Give one or more sentences to check.")
        with self._working() as (home, runtime):
            if not paths:
                return check_text(text, of_packs(packs, home, runtime, has_model=False), runtime)
            with open_scope(Question(text, paths=paths), home, runtime) as scope:
                return check_text(text, scope, runtime)

    def packs(self) -> list[Pack]:
        home, runtime = self._open_call()
        sizes = runtime.state_sizes(home.cache)
        return home.library.read(lambda stored: [inventory.summary(stored, name, sizes) for name in stored.names()])

    def show(self, name: str, *, text: bool = False) -> PackContents:
        home, runtime = self._open_call()
        sizes = runtime.state_sizes(home.cache)
        return home.library.read(lambda stored: inventory.contents(stored, name, sizes, text=text))

    def passages(self, path: str, *, pack: str | None = None) -> list[Source]:
        """A document's passages, in order; none if no pack has it. `path` is a source's, and `pack` is tried first."""
        return Home(self.home).library.read(lambda stored: inventory.passages(stored, path, pack))

    def disk_use(self) -> DiskUse:
        cache = Home(self.home).cache
        return DiskUse(cache.used(), cache.budget())

    def rename(self, old: str, new: str) -> None:
        Home(self.home).library.write(lambda stored: updates.rename(stored, old, new))
        chats.rename_pack(self.home, valid_name(old), valid_name(new))

    def pin(self, name: str, *, on: bool = True) -> None:
        """Keeps the pack's states when others have to go for the disk budget."""
        home = Home(self.home)
        home.library.write(lambda stored: updates.pin(stored, name, on=on))
        home.cache.tidy()

    def remove(self, name: str, *, documents: Sequence[PathLike] = (), facts: Sequence[str] = ()) -> None:
        """Removes those documents and facts from a pack; with neither, the pack. The original files are left alone.

        No trace of the text stays in the home. A removed document stays out of later syncs until it is added by name.
        """
        documents = [documents] if isinstance(documents, str | os.PathLike) else list(documents)
        facts = [facts] if isinstance(facts, str) else list(facts)
        removal.remove(Home(self.home, for_removal=True), self._beside_the_model(), name, documents, facts)
        self._tell_chats()

    def verify(self, name: str | None = None, *, deep: bool = False) -> Verification:
        """Checks one pack, or all that is stored, and changes nothing. `deep` also reads the banks again."""
        found = inventory.verify(self.home, Home(self.home).cache, name)
        if not deep:
            return found
        with self._working() as (home, runtime):
            return deep_check.recompute(home, runtime, name, found)

    def shrink(self, name: str, *, method: str | None = None, ratio: float | None = None, undo: bool = False) -> Shrunk:
        """By "quantize", "compact", "cartridge" or "lora"; or with `undo`, reads the full states again."""
        from kpedge.shrink import packs

        with self._working() as (home, runtime):
            return packs.shrink(home, runtime, name, method, ratio, undo=undo)

    def advise(self, name: str) -> Advice:
        """How to shrink a pack. It changes nothing."""
        from kpedge.shrink import advice

        with self._working() as (home, runtime):
            return advice.advise(home, runtime, name)

    def export_pack(
        self, name: str, file: PathLike, *, text_only: bool = False, styles: Sequence[str] = ()
    ) -> Exported:
        """`styles` go into the file for kpedge.h, and are fitted first if need be."""
        if text_only and styles:
            raise KpedgeError("A text-only file is for any model, and a style is fitted to one. Leave one of them out.")
        with self._working() as (home, runtime):
            fitted = fits.for_export(home, runtime, styles)
            return exporter.export(
                home, runtime, name, storage.expand(file).absolute(), text_only=text_only, fits=fitted
            )

    def import_pack(self, source: PathLike, *, pack: str | None = None) -> Imported:
        """`source` is a .kpack file, or hf:OWNER/REPO/FILE."""
        with self._working() as (home, runtime):
            return importer.import_pack(home, runtime, os.fspath(source), pack)

    def styles(self) -> list[StyleInfo]:
        return fits.listing(*self._open_call())

    def make_style(self, name: str, pairs: PathLike) -> StyleInfo:
        """From a file of JSON Lines or CSV, with the columns `positive` and `negative`."""
        with self._working() as (home, runtime):
            return fits.make(home, runtime, name, pairs)

    def calibrate_style(self, name: str) -> StyleInfo:
        """Fits a style to the model now, even if it has been before."""
        with self._working() as (home, runtime):
            return fits.refit(home, runtime, name)

    def remove_style(self, name: str) -> None:
        Styles(self.home).remove(name)

    def models(self, *, elsewhere: bool = True) -> list[ModelInfo]:
        """With `elsewhere`, also those that Ollama, LM Studio and the Hugging Face cache hold."""
        return self._loader.models.listing(self._loader.source_if_any(), with_found=elsewhere)

    def pull_model(self, model: PathLike) -> ModelInfo:
        """Downloads or converts a model, unless it is on disk."""
        models = self._loader.models
        with self._working():
            source = models.source(os.fspath(model))
            models.obtain(source, self._reporter)
            return models.describe(source, self._loader.source_if_any())

    def use_model(self, model: PathLike) -> ModelInfo:
        """Gets a model, switches to it, and saves the choice."""
        with self._working():
            source = self._loader.switch(os.fspath(model))
            return self._loader.models.describe(source, source)

    def remove_model(self, model: PathLike) -> None:
        """Deletes a model that kpedge downloaded or converted."""
        with self._working():
            self._embeddings.unload()
            self._helpers.unload()
            self._loader.remove(os.fspath(model))

    def settings(self) -> dict[str, str | int | None]:
        return dataclasses.asdict(settings.load(self.home))

    def configure(self, key: str, value: str | int | None) -> None:
        """Saves a setting. None brings back its default."""
        if key == "theme":  # It need not wait for the model.
            settings.change(self.home, key, value)
            return
        with self._working():
            configuration.change(self.home, key, value, self._loader, self._embeddings, self._helpers)

    def doctor(self, *, measure: bool = False) -> Diagnosis:
        """How the model runs here. Downloads nothing. With `measure`, chooses threads and flash attention again."""
        with self._working() as (home, runtime):
            return diagnosis.diagnose(home, runtime, measure=measure)

    def evaluate(
        self,
        questions: PathLike | None = None,
        *,
        packs: Sequence[str] | None = None,
        limit: int | None = None,
        calibrate: bool = False,
    ) -> Evaluation:
        """Scores a file of questions with their answers, or else questions about invented facts.

        With `calibrate`, fits this model's confidence to the result, and keeps that.
        """
        from kpedge.evaluation import accuracy

        with self._working() as (home, runtime):
            return accuracy.evaluate(home, runtime, questions, packs, limit, calibrate=calibrate)

    def bench(self, *, tokens: int = 2048) -> Benchmark:
        """Times a question about an invented bank of that many tokens, with and without its state."""
        from kpedge.evaluation import speed

        with self._working() as (_, runtime):
            storage.make_private_folder(self.home)
            return speed.measure(runtime.reporting_to(self._reporter.progress_only()), tokens, self.home)

    def service(self) -> Service:
        """Internal: what the server needs besides."""
        return Service(self.home, self._working, self._beside_the_model)

    @contextlib.contextmanager
    def _working(self, request: Request | None = None) -> Iterator[tuple[Home, Runtime]]:
        """Waits for the model."""
        call = self._open_call()  # Its clock counts the wait.
        with self.queue.held(request or Request()):
            yield call

    def _tell_chats(self) -> None:
        """That text may have been removed."""
        for reference in list(self._open_chats):
            if forget_removed := reference():
                forget_removed()
            else:
                with contextlib.suppress(ValueError):  # Another thread has been quicker.
                    self._open_chats.remove(reference)

    def _beside_the_model(self) -> Runtime:
        """For a call that does not wait for the chat model, and is not stopped with the one that has it."""
        return Runtime(self._loader, self._embeddings, self._helpers, Reporter(self._on_event))

    def _open_call(self) -> tuple[Home, Runtime]:
        return Home(self.home), Runtime(self._loader, self._embeddings, self._helpers, self._reporter)
