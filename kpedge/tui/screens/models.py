"""Chooses the model, and says what each choice means for this machine and for the packs."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import ClassVar

from rich.cells import set_cell_size
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList, Static

import kpedge
from kpedge.display import count, one_line
from kpedge.errors import Cancelled
from kpedge.results import ModelInfo, Pack
from kpedge.tui import wording
from kpedge.tui.activity import Activity
from kpedge.tui.choices import Choices
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.screens.dialogs import Confirm, Dialog
from kpedge.tui.screens.picker import Picker
from kpedge.tui.tasks import Task
from kpedge.units import format_size

_WELCOME = "It answers on this machine, so your documents never leave it. Use one on disk, or download one."


def consequence(model: ModelInfo, packs: Sequence[Pack]) -> str:
    """`packs` are counted for that model."""
    unread = [pack for pack in packs if pack.banks_ready < pack.banks]
    tokens = sum(pack.tokens * (pack.banks - pack.banks_ready) // pack.banks for pack in unread)
    parts = [] if model.fits else ["It needs more memory than this machine has, and may be very slow or fail."]
    if not model.path:
        parts.append(f"Enter downloads {format_size(model.download_bytes)}." if model.download_bytes else "")
    if unread:
        which = f"{len(unread):,} of your {len(packs):,} packs" if packs[1:] else "your pack"
        parts.append(
            f"It has yet to read {which} (about {count(tokens, 'token')}). "
            "That happens in the background, and answers are slower until then."
        )
        parts.append("" if model.in_use else "What other models have read is kept, as far as the disk budget goes.")
    elif packs:
        parts.append("It has read all your packs.")
    return " ".join(filter(None, parts))


class Models(Dialog[None]):
    """`on_choice` starts the switch, which goes on if this screen is closed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "use", "Use", priority=True),
        Binding("o", "other", "Other file"),
        Binding("d,delete", "remove", "Delete"),
        Binding("f7", "activity('toggle_pause')", "Pause or resume"),
        Binding("f8", "activity('cancel')", "Cancel"),
    ]

    def __init__(self, scheduler: Scheduler, *, is_first: bool) -> None:
        super().__init__("Welcome to kpedge. Choose a model" if is_first else "Models", _WELCOME * is_first)
        self.on_choice: Callable[[str], None] = lambda name: None
        self._scheduler = scheduler
        self._models: list[ModelInfo] = []
        self._clicked: ModelInfo | None = None
        self._list = Choices()
        self._remark = Static("Looking at what is on disk…", markup=False, classes="remark")
        self._activity = Activity(scheduler)

    def contents(self) -> ComposeResult:
        yield from (self._list, self._remark, self._activity)

    def on_mount(self) -> None:
        self._load()

    @contextlib.contextmanager
    def switching(self) -> Iterator[None]:
        """Closes when the switch is done. A failure is shown here, beside the other choices, if it still can be."""
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            if not self.is_attached:
                raise
            self.workers.cancel_group(self, "describe")
            self._say(wording.explain(error), failed=True)
            raise Cancelled("Reported.") from error
        if self.is_attached:
            self.finish()

    @property
    def _chosen(self) -> ModelInfo | None:
        return None if self._list.highlighted is None else self._models[self._list.highlighted]

    def action_use(self) -> None:
        if model := self._chosen:
            self.finish() if model.in_use and model.path else self.on_choice(model.name)

    def on_option_list_option_selected(self) -> None:
        """A click only shows what a model means; the second one on the same row uses it."""
        if self._chosen is self._clicked:
            self.action_use()
        self._clicked = self._chosen

    @work
    async def action_other(self) -> None:
        picker = Picker("Use another model", suffix=".gguf", folder="Use this safetensors folder", hub="hf:OWNER/REPO")
        if name := await self.app.push_screen_wait(picker):
            self.on_choice(name)

    @work
    async def action_remove(self) -> None:
        if not (model := self._chosen) or not model.path or model.in_use:
            self._say("Only a model that is on disk and not in use can be deleted.")
            return
        lead = f"This frees {format_size(model.size_bytes)}. It can be downloaded again."
        if await self.app.push_screen_wait(Confirm(f"Delete {model.name}?", lead, "Delete", risky=True)):
            with wording.reporting(self.app):
                await self._scheduler.run(Task(f"Deleting {model.name}", lambda each: each.remove_model(model.name)))
            self._load()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "activity" or self._activity.display

    def action_activity(self, name: str) -> None:
        getattr(self._activity, name)()

    @work
    async def _load(self) -> None:
        with wording.reporting(self.app):
            models = await self._scheduler.call(lambda workspace: workspace.models())
            self._models = [model for model in models if model.kind == "chat"]
            if not any(model.in_use and model.path for model in self._models):  # What is here comes before a download.
                self._models.sort(key=lambda model: (not (model.path and model.fits), not model.in_use))
            self._list.set_options(map(_row, self._models))
            self._list.highlighted = next(
                (number for number, each in enumerate(self._models) if each.in_use and each.path), 0
            )
            self.call_after_refresh(self._list.scroll_to_highlight)  # The list has no height before that.

    @on(OptionList.OptionHighlighted)
    @work(exclusive=True, group="describe")
    async def _describe(self) -> None:
        if model := self._chosen:
            self._say("")
            with wording.reporting(self.app):
                packs = await self._scheduler.call(lambda ours: kpedge.Workspace(ours.home, model.name).packs())
                self._say(consequence(model, packs))

    def _say(self, text: str, *, failed: bool = False) -> None:
        self._remark.update(text)
        self._remark.set_class(failed, "failed")


def _row(model: ModelInfo) -> Content:
    if model.path:
        state = "in use" if model.in_use else "on disk"
    else:
        state = f"{format_size(model.download_bytes)} to download" if model.download_bytes else "not on disk"
    name = one_line(model.name if model.name.startswith("hf:") else PurePath(model.name).name)
    return Content.assemble(
        ("● " if state == "in use" else "  ", "$text-success"),
        (set_cell_size(name, 22), "bold"),
        f" {format_size(model.size_bytes):>8}  {state:<22}",
        ("fits", "$text-success") if model.fits else ("needs more RAM", "$text-warning"),
        "\n  ",
        (one_line(model.summary or model.name), "$foreground-muted"),
    )
