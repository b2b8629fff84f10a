"""Where the user types. No cursor blinks, so that an idle screen does no work."""

from typing import Any

from textual import events
from textual.message import Message
from textual.widgets import Input, TextArea

from kpedge.display import one_line, plain
from kpedge.tui import dropping


class Field(Input):
    def __init__(self, value: str = "", **options: Any) -> None:
        super().__init__(one_line(value), **options)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return one_line(value)


class Composer(TextArea):
    """Enter sends, since few terminals can tell Ctrl+Enter from it."""

    class Submitted(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    class Recalled(Message):
        """Up was pressed in an empty draft."""

    class PathsPasted(Message):
        """Perhaps: that is known only after a look at the disk."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self) -> None:
        super().__init__(highlight_cursor_line=False, placeholder="Ask a question, or drop a file here")
        self.cursor_blink = False

    def write(self, text: str) -> None:
        """At the cursor."""
        self.move_cursor(self.replace(plain(text), *self.selection, maintain_selection_offset=False).end_location)

    def give_back(self, question: str) -> None:
        """Before whatever has been typed since."""
        self.insert(plain(question) + "\n" * bool(self.text), (0, 0))
        self.move_cursor(self.document.end)

    async def _on_key(self, event: events.Key) -> None:
        # Not bindings, which would fall out of order with the keys around them.
        if event.key not in ("enter", "shift+enter", "alt+enter", "ctrl+j"):
            return
        event.prevent_default()
        event.stop()
        if event.key != "enter":
            self.write("\n")
        elif self.text.strip():
            self.post_message(self.Submitted(self.text))
            self.clear()

    async def _on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        text = event.text.replace("\r\n", "\n").replace("\r", "\n")
        if dropping.might_be_paths(text):
            self.post_message(self.PathsPasted(text))
        else:
            self.write(text)

    def action_cursor_up(self, select: bool = False) -> None:
        if not self.text:
            self.post_message(self.Recalled())
        super().action_cursor_up(select)
