"""Every command, for the palette and for the help screen."""

import textwrap
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from kpedge.tui.screens.dialogs import Dialog


@dataclass(frozen=True)
class Command:
    """`action` is one of the main screen's."""

    title: str
    action: str
    key: str
    summary: str


COMMANDS = [
    Command("Add a file or folder", "add", "Ctrl+O", "Or paste its path, or drop it on the window"),
    Command("New chat", "new_chat", "Ctrl+N", "With the same packs and styles"),
    Command("Saved chats", "chats", "Ctrl+L", "Search, open or remove them"),
    Command("Show the source", "source", "Ctrl+S", "The cited passage, in its document"),
    Command("Copy the answer", "copy", "Ctrl+Y", "All of it, as Markdown"),
    Command("Answer again", "retry", "Ctrl+R", "Another answer to the last question"),
    Command("Styles", "styles", "Ctrl+T", "Concise, formal, casual and your own"),
    Command("Models", "models", "F2", "Download one, or switch"),
    Command("Show or hide the packs", "panel", "F3", "More room for the chat"),
    Command("Careful answers", "careful", "F4", "On or off: weighs more passages, and is slower"),
    Command("Try the example", "example", "F5", "Adds a short handbook to ask about"),
    Command("Check a text", "check_text", "F6", "Paste any text, and see which claims your packs support"),
    Command("Pause or resume", "pause", "F7", "The work in the background"),
    Command("Cancel the work", "cancel", "F8", "What has been stored stays"),
    Command("Export this chat", "export_chat", "", "To a Markdown file"),
    Command("Sync all packs", "sync_all", "", "Follow added, edited and deleted files"),
    Command("Import a pack", "import_pack", "", "From a .kpack file"),
    Command("Export the pack", "export_pack", "", "The highlighted one, to a .kpack file"),
    Command("Shrink the pack", "shrink", "", "Smaller states for the highlighted one, or undo that"),
    Command("Rename the pack", "rename", "", "The highlighted one"),
    Command("Remove the pack", "remove", "", "The highlighted one; your files stay"),
    Command("Remove a document or fact", "remove_part", "", "From the highlighted pack; your file stays"),
    Command("Disk budget", "budget", "", "The most that saved states may take"),
    Command("New states", "state_bits", "", "Store them in 16, 8 or 4 bits"),
    Command("Further banks", "relinking", "", "Read their passages, or relink their states"),
    Command("Light or dark theme", "app.toggle_theme", "", "Switches to the other one"),
    Command("Help", "help", "F1", "The keys, and what the words mean"),
    Command("Quit", "app.quit", "Ctrl+Q", "Unfinished reading goes on next time"),
]

_TYPING = {
    "Enter": "Ask",
    "Ctrl+J": "New line; also Shift+Enter, where the terminal sends it",
    "Esc": "Stop the answer",
    "Up": "Bring back the last question, in an empty draft",
    "PgUp PgDn": "Scroll the chat",
    "Ctrl+C": "Copy what the mouse selected",
    "Tab": "Go to the packs, and back",
    "Ctrl+P": "Search all commands, also those that have no key",
}
_PACKS = {
    "Space": "Tick the pack for this chat",
    "A  I": "Add a file or folder; import a .kpack file",
    "X": "List its documents, and remove one",
    "S  R  E": "Sync, rename or export it",
    "Z": "Shrink it, or undo that",
    "D": "Remove it. Your files stay",
}
_WORDS = {
    "pack": "Documents that you added. With none ticked, the model answers alone.",
    "ready": "The model has read all of it, so answers start at once. Until then they take longer.",
    "restored": "Tokens of the prompt that did not have to be read after Enter.",
    "quoted": "The answer is the document's own words.",
    "computed": "Code worked it out from the rows or documents that it names.",
    "not exact": "A style, shrinking or relinking had a part in the answer.",
    "source": "A passage that the model saw. Small models make mistakes, so check it.",
    "nearest": "The passages that came closest, when none holds the answer.",
    "✓ ⚠ ✗": "A passage supports it; none is known to; or one says otherwise. An answer has its claims' worst mark.",
    "unsure": "How likely the answer is to be right. `kpedge eval --calibrate` fits that to your model.",
}


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "scroll_on", "More", priority=True)]

    def __init__(self) -> None:
        super().__init__("Help")

    def contents(self) -> ComposeResult:
        keys = {command.key: command.title for command in COMMANDS if command.key}
        sections = {"Asking": _TYPING, "Commands": keys, "In the packs": _PACKS, "Words": _WORDS}
        with VerticalScroll():
            for heading, rows in sections.items():
                yield Static(heading, classes="section")
                yield Static(Content("\n").join(_row(key, meaning) for key, meaning in rows.items()))

    def action_scroll_on(self) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=3, animate=False)


def _row(key: str, meaning: str) -> Content:
    lines = textwrap.wrap(meaning, 58)
    return Content.assemble((f"{key:<11}", "$text-accent"), f"\n{'':11}".join(lines))
