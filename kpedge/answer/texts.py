"""The conversation's own texts as documents. They stay in memory, and join no pack."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kpedge.answer import message
from kpedge.answer.message import Message
from kpedge.answer.system_prompt import SystemPrompt
from kpedge.answer.thread import Thread
from kpedge.documents.document import Document
from kpedge.ingest.backlog import Backlog
from kpedge.ingest.intake import Intake, Placing
from kpedge.results import Source
from kpedge.runtime.runtime import Runtime
from kpedge.store import loose
from kpedge.store.home import Home
from kpedge.store.store import Store

SYSTEM_PROMPT, TOOL_RESULT = "system prompt", "tool result"

# Texts of up to this many characters can be embedded without a wait.
_EMBEDDED = 3000


@dataclass(frozen=True)
class ChatText:
    """A part of the conversation. `name` is the path of its sources."""

    name: str
    text: str
    is_pasted: bool

    @property
    def source(self) -> Source:
        """All of it."""
        first = self.text.count("\n", 0, len(self.text) - len(self.text.lstrip())) + 1
        last = self.text.count("\n") + 1
        lines = f"line {last}" if first == last else f"lines {first}-{last}"
        return Source(None, self.name, None, lines, self.text.strip())


def of_message(parts: Message, thread: Thread) -> ChatText:
    """For the message that follows the thread."""
    return ChatText(f"message {len(thread.messages) + 1}", parts.text, parts.is_pasted)


def gather(now: Message, system: SystemPrompt, thread: Thread) -> tuple[list[ChatText], list[ChatText]]:
    """Those that came for this message; and the others, the newest last."""
    near = [ChatText(TOOL_RESULT, _as_rows(system.results), is_pasted=True)]
    others = [ChatText(SYSTEM_PROMPT, system.text, system.is_pasted)]
    for number, earlier in enumerate(map(message.read, thread.messages), 1):
        others.append(ChatText(f"message {number}", earlier.text, earlier.is_pasted))
    if now.is_pasted and now.text != now.request:
        near.append(of_message(now, thread))
    elif now.request != now.searched:  # Otherwise it would be its own answer.
        others.append(of_message(now, thread))
    return [each for each in near if each.text.strip()], [each for each in others if each.text.strip()]


@contextlib.contextmanager
def open_store(texts: Sequence[ChatText], home: Home, runtime: Runtime, *, by_meaning: bool) -> Iterator[Store]:
    """With `by_meaning`, short texts are embedded too, so that other words find them."""
    runtime.llm  # noqa: B018 (it counts the tokens, and its loading is to be shown and timed)
    quiet = dataclasses.replace(runtime, reporter=runtime.reporter.silent())
    store = loose.MemoryStore()
    try:
        intake = Intake(home, quiet, store)
        for each in texts:
            intake.add_document(Document(each.name, each.text, "markdown", title=each.name), Placing(loose.PACK))
        if by_meaning and sum(len(each.text) for each in texts) <= _EMBEDDED and (model := runtime.embedder()):
            Backlog(quiet, store, [loose.PACK], model).clear()
        yield store
    finally:
        store.discard()


def _as_rows(results: str) -> str:
    """A line of JSON becomes rows of names and values, as those of a table are."""
    lines = []
    for line in results.splitlines():
        try:
            lines += list(_rows(json.loads(line))) if line.startswith(("{", "[")) else [line]
        except (ValueError, RecursionError):
            lines.append(line)
    return "\n".join(lines)


def _rows(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _rows(item, name)
    elif isinstance(value, dict):
        named = {f"{name} {key}".strip().replace("_", " "): item for key, item in value.items()}
        if cells := [f"{key}: {item}" for key, item in named.items() if not isinstance(item, dict | list)]:
            yield "; ".join(cells)
        for key, item in named.items():
            if isinstance(item, dict | list):
                yield from _rows(item, key)
    else:
        yield f"{name}: {value}" if name else str(value)
