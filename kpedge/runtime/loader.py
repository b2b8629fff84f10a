"""Which model a workspace uses, and loading it only when it is needed."""

import contextlib
import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from kpedge import settings
from kpedge.engine.model import Model
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.hub.models import Models
from kpedge.hub.sources import ModelSource
from kpedge.runtime.chat_model import ChatModel, origin
from kpedge.storage import Memo
from kpedge.store.state_file import Origin


class Loader:
    """The order is: `switch`, `chosen`, KPEDGE_MODEL, the saved choice, the default. A model stays until `unload`."""

    def __init__(self, home: Path, chosen: str | None, reporter: Reporter) -> None:
        self.models = Models(settings.models_folder(), home)
        self._chosen = chosen
        self._switched: str | None = None
        self._home = home
        self._reporter = reporter
        self._loaded: tuple[ModelSource, ChatModel] | None = None
        self._begun: tuple[str, Future[Model]] | None = None

    def source(self) -> ModelSource:
        """Never downloads."""
        if loaded := self._loaded:
            return loaded[0]
        name = self._name()
        return self.models.chat_source(name) if name else self.models.default()

    def source_if_any(self) -> ModelSource | None:
        """For reports, which should work even if the chosen model is gone."""
        try:
            return self.source()
        except KpedgeError as error:
            self._reporter.notice(error.cause, error.remedy)
            return None

    def origin_if_on_disk(self) -> Origin | None:
        if loaded := self._loaded:
            return loaded[1].origin
        source = self.source_if_any()
        path = source and source.on_disk()
        return origin(self.models.fingerprint(path, self._reporter)) if path else None

    def begin(self) -> None:
        """Starts to load a model that is on disk, beside whatever the caller does until `load`."""
        path = None
        with contextlib.suppress(KpedgeError):  # `load` says what is wrong.
            path = None if self._loaded or self._begun else self.source().on_disk()
        if path:
            fingerprint, helper = self.models.fingerprint(path, self._reporter), ThreadPoolExecutor(1)
            self._begun = fingerprint, helper.submit(Model, path, _gpu_layers(settings.load(self._home)))
            helper.shutdown(wait=False)

    def load(self) -> ChatModel:
        """Downloads or converts the model, if it is not on disk."""
        if not self._loaded:
            source = self.source() if self._name() else self.models.obtain_default(self._reporter)
            path = self.models.obtain(source, self._reporter)
            fingerprint = self.models.fingerprint(path, self._reporter)
            # Beside the models, so that all workspaces on a machine run a model the same way.
            tunings = Memo("tunings.json", self.models.folder, self._home)
            chosen = settings.load(self._home)
            try:
                model = self._take_begun(fingerprint) or Model(path, _gpu_layers(chosen))
            except KpedgeError as error:
                raise source.explain(error) from None
            self._loaded = source, ChatModel(model, fingerprint, chosen, tunings, self._reporter)
            if model.is_split and chosen.gpu_layers == settings.AUTO:
                self._reporter.notice(
                    f"The GPU has room for {model.gpu_layers} of the model's {model.layers} layers, so the CPU runs "
                    "the rest. A smaller model would be quicker."
                )
        return self._loaded[1]

    def switch(self, name: str) -> ModelSource:
        """The choice is saved only once the model has loaded."""
        before, source = self._switched, self.models.chat_source(name)
        self.unload()
        self._switched = source.name
        try:
            self.load()
        except BaseException:
            self._switched = before
            raise
        settings.change(self._home, "model", source.name)
        if os.environ.get("KPEDGE_MODEL", source.name) not in (name, source.name, ""):
            self._reporter.notice("KPEDGE_MODEL is set, and comes before this choice. Unset it to use this model.")
        return source

    def remove(self, name: str) -> None:
        source = self.models.source(name)
        self.unload()
        self.models.remove(source)
        if self._switched == source.name:
            self.forget_switch()
        if settings.load(self._home).model == source.name:
            settings.change(self._home, "model", None)

    def forget_switch(self) -> None:
        self._switched = None

    def release_states(self) -> None:
        """For any thread."""
        if loaded := self._loaded:
            loaded[1].prefixes.clear()

    def unload(self) -> None:
        self._take_begun(None)
        loaded, self._loaded = self._loaded, None
        if loaded:
            loaded[1].close()

    def _take_begun(self, fingerprint: str | None) -> Model | None:
        """Closes a model that is not the one wanted."""
        if not self._begun:
            return None
        begun, future = self._begun
        model = None if future.exception() else future.result()
        self._begun = None
        if model and begun != fingerprint:
            model.close()
            return None
        return model

    def _name(self) -> str | None:
        return self._switched or self._chosen or os.environ.get("KPEDGE_MODEL") or settings.load(self._home).model


def _gpu_layers(chosen: settings.Settings) -> int | None:
    return None if chosen.gpu_layers == settings.AUTO else int(chosen.gpu_layers)
