"""A dialog with a field above a list. The keys stay in the field, and the arrows move in the list."""

from typing import ClassVar

from textual import on, work
from textual.binding import Binding, BindingType
from textual.widgets import Input, OptionList, Static

from kpedge.tui.choices import Choices
from kpedge.tui.fields import Field
from kpedge.tui.screens.dialogs import Dialog


class SearchList(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move('cursor_up')", show=False),
        Binding("down", "move('cursor_down')", show=False),
        Binding("pageup", "move('page_up')", show=False),
        Binding("pagedown", "move('page_down')", show=False),
        Binding("enter", "choose", "Open", priority=True),
    ]

    def __init__(self, heading: str, placeholder: str) -> None:
        super().__init__(heading)
        self.field = Field(placeholder=placeholder, select_on_focus=False)
        self.list = Choices()
        self.list.can_focus = False
        self.remark = Static("Looking…", markup=False, classes="remark")
        self._listed: str | None = None

    async def fill(self, text: str) -> None:
        """Lists what matches the text."""
        raise NotImplementedError

    async def chosen(self, row: int) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.search()

    @on(Input.Changed)
    def search(self, event: Input.Changed | None = None) -> None:
        if not event or self.field.value != self._listed:
            self._fill_soon()

    async def action_move(self, how: str) -> None:
        await self.list.run_action(how)

    def action_choose(self) -> None:
        # After the keys before it have reached the field.
        self.field.call_later(self.run_worker, self._choose, group="choose")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.run_worker(self.chosen(event.option_index))

    @work(exclusive=True, group="search")
    async def _fill_soon(self) -> None:
        await self._fill()

    async def _fill(self) -> None:
        text = self.field.value
        await self.fill(text)
        self._listed = text

    async def _choose(self) -> None:
        if self.field.value != self._listed:
            await self._fill()
        if self.list.highlighted is not None:
            await self.chosen(self.list.highlighted)
