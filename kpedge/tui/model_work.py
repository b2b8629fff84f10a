"""Which model is in use: getting it, loading it, and fitting styles to it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from kpedge.results import ModelInfo
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.tasks import Rank, Task

if TYPE_CHECKING:
    from kpedge import Workspace


class ModelWork:
    """`current` is None until the model in use is on disk."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.current: ModelInfo | None = None
        self._scheduler = scheduler
        self._download: Task | None = None
        self._fits: dict[str, Task] = {}

    @property
    def is_downloading(self) -> bool:
        return self._download in self._scheduler.tasks

    async def find(self) -> None:
        models = await self._scheduler.call(lambda workspace: workspace.models(elsewhere=False))
        self.current = next((each for each in models if each.in_use and each.path), None)

    async def load(self) -> None:
        if self.current:
            await self._scheduler.run(Task(f"Loading {self.current.name}", lambda workspace: workspace.load()))

    async def switch(self, name: str) -> None:
        """The old model answers on while the new one is fetched, and finishes the answer that it has begun."""
        if self._download:
            self._scheduler.stop(self._download)
        self._download = Task(f"Getting {name}", lambda workspace: workspace.pull_model(name), Rank.BACKGROUND)
        await self._scheduler.run(self._download)

        def use(workspace: "Workspace") -> None:
            workspace.use_model(name)
            workspace.load()

        try:
            await self._scheduler.run(Task(f"Loading {name}", use))
        finally:
            await self.find()

    async def fit(self, strengths: Mapping[str, float]) -> None:
        """Fits the styles that are on, ahead of the question that would have to. Drops those that are off."""
        for name in self._fits.keys() - strengths.keys():
            self._scheduler.stop(self._fits[name])
        if not (strengths and self.current):
            return
        for style in await self._scheduler.call(lambda workspace: workspace.styles()):
            if style.name in strengths and not style.calibrated and style.name not in self._fits:
                await self._fit(style.name)

    async def _fit(self, name: str) -> None:
        def fit(workspace: "Workspace") -> None:
            if not any(style.name == name and style.calibrated for style in workspace.styles()):
                workspace.calibrate_style(name)

        self._fits[name] = Task(f"Fitting {name}", fit)
        try:
            await self._scheduler.run(self._fits[name])
        finally:
            del self._fits[name]
