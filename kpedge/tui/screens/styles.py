"""Switches styles on, and sets their strengths."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from rich.cells import set_cell_size
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import OptionList, Static

from kpedge.display import one_line
from kpedge.results import StyleInfo
from kpedge.tui.screens.dialogs import Dialog
from kpedge.tui.ticks import TickList, tick

# The safe range, and where each of its marks stands in a row.
_MARKS = [step / 4 for step in range(-4, 5)]
_NAME, _FIRST_MARK, _MARK_WIDTH = 18, 23, 2


class _Sliders(TickList):
    class Slid(Message):
        def __init__(self, strength: float) -> None:
            super().__init__()
            self.strength = strength

    def clicked(self, column: int) -> None:
        if 0 <= (mark := (column - _FIRST_MARK) // _MARK_WIDTH) < len(_MARKS):
            self.post_message(self.Slid(_MARKS[mark]))
        else:
            self.action_select()


class Styles(Dialog[None]):
    """`strengths` has the choice, however the screen is closed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_style", "On or off"),
        Binding("left", "nudge(-0.25)", "Weaker", priority=True),
        Binding("right", "nudge(0.25)", "Stronger", priority=True),
        Binding("enter", "close", "Done", priority=True),
    ]

    def __init__(self, styles: Sequence[StyleInfo], strengths: Mapping[str, float]) -> None:
        super().__init__("Styles", "A style changes the manner of the next answers. Below 0, it does the opposite.")
        self.strengths = {name: value for name, value in strengths.items() if value}
        self._styles = styles
        self._list = _Sliders()
        self._remark = Static(markup=False, classes="remark")

    def contents(self) -> ComposeResult:
        yield from (self._list, self._remark)

    def on_mount(self) -> None:
        self._draw()

    @on(OptionList.OptionSelected)
    def action_toggle_style(self) -> None:
        self._set(0 if self._strength else 1)

    def action_nudge(self, step: float) -> None:
        self._set(min(_MARKS, key=lambda mark: abs(mark - self._strength - step)))

    @on(_Sliders.Slid)
    def _slide(self, event: _Sliders.Slid) -> None:
        self._set(event.strength)

    @property
    def _strength(self) -> float:
        return self.strengths.get(self._styles[self._list.highlighted or 0].name, 0)

    def _set(self, strength: float) -> None:
        changed = self.strengths | {self._styles[self._list.highlighted or 0].name: strength}
        self.strengths = {name: float(value) for name, value in changed.items() if value}
        self._draw()

    def _draw(self) -> None:
        self._list.show([self._row(style) for style in self._styles])
        new = [style.name for style in self._styles if style.name in self.strengths and not style.calibrated]
        fitting = f"First use on this model: fitting {' and '.join(new)} takes a few minutes, and questions wait."
        self._remark.update(one_line(fitting) if new else "`kpedge style make` makes your own, from example answers.")

    def _row(self, style: StyleInfo) -> Content:
        strength = self.strengths.get(style.name, 0)
        knob = min(_MARKS, key=lambda mark: abs(mark - strength))
        slider = "─".join("●" if mark == knob else "┼" if mark == 0 else "─" for mark in _MARKS)
        return Content.assemble(
            tick(bool(strength)),
            set_cell_size(one_line(style.name), _NAME) + " ",
            (slider, "$text-primary" if strength else "$foreground-muted"),
            f" {strength:>5g}" if strength else "   off",
            ("" if style.calibrated else "  not fitted yet", "$foreground-muted"),
        )
