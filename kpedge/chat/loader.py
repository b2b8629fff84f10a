"""Which model a workspace uses, and loading it only when it is needed."""

import os
from pathlib import Path

from kpedge import settings
from kpedge.chat.runtime import Runtime, origin
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.hub.models import Models
from kpedge.hub.sources import Source
from kpedge.library.state_file import Origin
from kpedge.storage import Memo


class Loader:
    """The order is: `chosen`, KPEDGE_MODEL, the saved choice, the default. A loaded model stays until `unload`."""

    def __init__(self, home: Path, chosen: str | None, reporter: Reporter) -> None:
        self.models = Models(settings.models_folder(), home)
        self._chosen = chosen
        self._home = home
        self._reporter = reporter
        self._loaded: tuple[Source, Runtime] | None = None

    def source(self) -> Source:
        """Never downloads."""
        if loaded := self._loaded:
            return loaded[0]
        name = self._name()
        return self.models.chat_source(name) if name else self.models.default()

    def source_if_any(self) -> Source | None:
        """For reports, which should work even if the chosen model is gone."""
        try:
            return self.source()
        except KpedgeError as error:
            self._reporter.notice(str(error))
            return None

    def origin_if_on_disk(self) -> Origin | None:
        if loaded := self._loaded:
            return loaded[1].origin
        source = self.source_if_any()
        path = source and source.on_disk()
        return origin(self.models.fingerprint(path, self._reporter)) if path else None

    def load(self) -> Runtime:
        """Downloads or converts the model, if it is not on disk."""
        if not self._loaded:
            source = self.source() if self._name() else self.models.obtain_default(self._reporter)
            path = self.models.obtain(source, self._reporter)
            fingerprint = self.models.fingerprint(path, self._reporter)
            # Beside the models, so that all workspaces on a machine run a model the same way.
            tunings = Memo("tunings.json", self.models.folder, self._home)
            self._loaded = source, Runtime(path, fingerprint, settings.load(self._home), tunings, self._reporter)
        return self._loaded[1]

    def switch(self, name: str) -> Source:
        """The choice is saved only once the model has loaded."""
        before, source = self._chosen, self.models.chat_source(name)
        self.unload()
        self._chosen = source.name
        try:
            self.load()
        except BaseException:
            self._chosen = before
            raise
        settings.change(self._home, "model", source.name)
        if os.environ.get("KPEDGE_MODEL", source.name) not in (name, source.name, ""):
            self._reporter.notice("KPEDGE_MODEL is set, and comes before this choice. Unset it to use this model.")
        return source

    def remove(self, name: str) -> None:
        source = self.models.source(name)
        self.unload()
        self.models.remove(source)
        if settings.load(self._home).model == source.name:
            settings.change(self._home, "model", None)

    def release_states(self) -> None:
        """For any thread."""
        if loaded := self._loaded:
            loaded[1].recent.clear()

    def unload(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded:
            loaded[1].close()

    def _name(self) -> str | None:
        return self._chosen or os.environ.get("KPEDGE_MODEL") or settings.load(self._home).model
