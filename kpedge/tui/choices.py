"""A list of rows to choose from, whose text is never markup."""

from typing import Any

from textual.widgets import OptionList


class Choices(OptionList):
    """Textual fails to turn the page of a list that has no room, as before its first frame or in a small window."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, **options)

    def action_page_up(self) -> None:
        if self.scrollable_content_region:
            super().action_page_up()  # type: ignore[no-untyped-call]

    def action_page_down(self) -> None:
        if self.scrollable_content_region:
            super().action_page_down()  # type: ignore[no-untyped-call]
