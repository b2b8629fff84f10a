"""A dialog that offers a few ways to do something."""

from collections.abc import Mapping
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList

from kpedge.tui.choices import Choices
from kpedge.tui.screens.dialogs import Dialog

Value = TypeVar("Value")


class Options(Dialog[Value]):
    """Each value has a title and a remark."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", "Choose", priority=True)]

    def __init__(self, heading: str, lead: str, ways: Mapping[Value, tuple[str, str]], now: object = None) -> None:
        super().__init__(heading, lead)
        self._ways, self._now = ways, now

    def contents(self) -> ComposeResult:
        choices, width = Choices(), max(len(title) for title, _ in self._ways.values()) + 2
        for title, remark in self._ways.values():
            choices.add_option(Content.assemble((title.ljust(width), "bold"), remark))
        choices.highlighted = next((at for at, value in enumerate(self._ways) if value == self._now), 0)
        yield choices

    def action_choose(self) -> None:
        self.query_one(Choices).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.finish(list(self._ways)[event.option_index])
