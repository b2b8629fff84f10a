"""Saved chats: one JSON file for each. docs/storage.md gives the format."""

import contextlib
import dataclasses
import datetime
import json
import re
import secrets
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kpedge import storage
from kpedge.display import unescaped
from kpedge.errors import DamagedError, KpedgeError
from kpedge.results import Answer, Calculation, ChatInfo, Claim, Source, Timings, Usage, worst

_FOLDER = "chats"
_VERSION = 1

# What stands in place of a passage that no pack has any longer.
REMOVED = "(This source was removed.)"
_QUOTATION = re.compile(r"“[^“”]*(?:“[^“”]*”[^“”]*)*(?:”|$)")
# Fewer words in quotation marks only name something.
_NAME_WORDS = 3
# A table, a block quotation or a list.
_COPIED = re.compile(r"(?m)^(?:[|>]|(?:[-*•–]|\d+[.)]) ).*(?:\n(?:[|>]|(?:[-*•–]|\d+[.)]) ).*)*")

# Is given passages, each a path and a text, and returns those that are no longer stored.
Missing = Callable[[set[tuple[str, str]]], set[tuple[str, str]]]


@dataclass(frozen=True)
class SavedChat:
    id: str
    packs: list[str] | None
    system: str | None
    questions: list[str]
    answers: list[Answer]
    styles: dict[str, float] = dataclasses.field(default_factory=dict)
    careful: bool = False


def new_id() -> str:
    return f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def append(home: Path, chat: SavedChat, missing: Missing, *, count: int = 1, replacing: bool = False) -> None:
    """Saves the chat's last `count` turns behind those on disk, which another process may have added to.

    With `replacing`, the first of them is another answer to the last question there.
    """
    folder = home / _FOLDER
    storage.make_private_folder(home)
    storage.make_private_folder(folder)
    with storage.locked(folder):
        path = _path(home, chat.id)
        turns = [
            {"question": question, **dataclasses.asdict(answer)}
            for question, answer in zip(chat.questions, chat.answers, strict=True)
        ]
        # Under the lock, so that a removal either comes before this, or finds the turns on disk.
        _redact(turns[-count:] if path.exists() else turns, missing)
        if path.exists():
            stored = _read(path)["turns"]
            replaced = replacing and any(turn.get("question") == chat.questions[-count] for turn in stored[-1:])
            turns = [*stored[: len(stored) - replaced], *turns[-count:]]
        updated = datetime.datetime.now(datetime.UTC).isoformat()
        choices = {
            "packs": chat.packs,
            "system": chat.system,
            "styles": {name: float(value) for name, value in chat.styles.items()},
            "careful": chat.careful,
        }
        content = {"version": _VERSION, "updated": updated, **choices, "turns": turns}
        storage.write_file(path, json.dumps(content, indent=1).encode())


def load(home: Path, id: str) -> SavedChat:
    path = _existing(home, id)
    content = _read(path)
    try:
        turns = content["turns"]
        questions, answers = [str(turn["question"]) for turn in turns], [_answer(turn) for turn in turns]
        styles, careful = dict(content.get("styles", {})), bool(content.get("careful"))
        return SavedChat(id, content["packs"], content["system"], questions, answers, styles, careful)
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error


def listing(home: Path, search: str = "") -> tuple[list[ChatInfo], list[KpedgeError]]:
    """The chats that have every word of `search`, newest first; and why any cannot be read."""
    found, errors, words = [], [], _fold(search).split()
    for path in (home / _FOLDER).glob("*.json"):
        try:
            content = _read(path)
            turns = content["turns"]
            text = _fold("\n".join(f"{turn['question']}\n{turn['text']}" for turn in turns)) if words else ""
            if all(word in text for word in words):
                found.append(ChatInfo(path.stem, str(turns[0]["question"]), len(turns), str(content["updated"])))
        except (KpedgeError, LookupError, TypeError) as error:
            errors.append(error if isinstance(error, KpedgeError) else _damaged(path))
    return sorted(found, key=lambda chat: chat.updated, reverse=True), errors


def rename_pack(home: Path, old: str, new: str) -> None:
    for path in (home / _FOLDER).glob("*.json"):
        with storage.locked(path.parent), contextlib.suppress(DamagedError):
            content = _read(path)
            if old in (content.get("packs") or ()):
                content["packs"] = [new if name == old else name for name in content["packs"]]
                storage.write_file(path, json.dumps(content, indent=1).encode())


def redacted(answers: Sequence[Answer], missing: Missing) -> list[Answer]:
    """Without the passages that are missing. An answer that has none of them is the same object."""
    turns = [dataclasses.asdict(answer) for answer in answers]
    changed = _redact(turns, missing)
    return [_answer(turns[at]) if at in changed else answer for at, answer in enumerate(answers)]


def redact_saved(home: Path, missing: Missing) -> None:
    folder = home / _FOLDER
    if not folder.is_dir():
        return
    with storage.locked(folder), storage.writing_to(folder):
        storage.remove_unfinished(folder)
        contents, cited = {}, set[tuple[str, str]]()
        for path in folder.glob("*.json"):
            with contextlib.suppress(KpedgeError, LookupError, TypeError, AttributeError):  # `verify` names it.
                content = _read(path)
                cited |= _cited(content["turns"])
                contents[path] = content
        gone = missing(cited)
        for path, content in contents.items():
            if _redact(content["turns"], lambda _: gone):
                storage.write_file(path, json.dumps(content, indent=1).encode())


def remove(home: Path, id: str) -> None:
    with storage.writing_to(home / _FOLDER):
        _existing(home, id).unlink()


def _passages(turn: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for source in (*turn["sources"], *turn.get("nearest", ())):
        if source["text"] != REMOVED and source["pack"] is not None:  # One with no pack is the chat's own text.
            yield source


def _cited(turns: Iterable[dict[str, Any]]) -> set[tuple[str, str]]:
    return {(source["path"], source["text"]) for turn in turns for source in _passages(turn)}


def _redact(turns: Sequence[dict[str, Any]], missing: Missing) -> set[int]:
    """Edits the turns, and returns the places of those that it has changed."""
    gone, changed = missing(_cited(turns)), set()
    for at, turn in enumerate(turns):
        for source in _passages(turn):
            if (source["path"], source["text"]) in gone:
                for said in (turn, *(turn.get("claims") or ())):
                    said["text"] = _without_quotations(said["text"], source["text"])
                source.update(text=REMOVED, location="removed", page=None)  # A location has a heading, or first words.
                changed.add(at)
        if at in changed:
            turn["thinking"] = None  # It repeats the passages.
            if turn.get("calculation") or (not turn["usage"]["generated_tokens"] and "\n\n> " in turn["text"]):
                _redact_worked(turn)
            for claim in turn.get("claims") or ():
                if claim["text"] not in turn["text"] and claim["text"] not in unescaped(turn["text"]):
                    claim["text"] = REMOVED
                if claim["source"] is None or turn["sources"][claim["source"]]["text"] == REMOVED:
                    claim["quote"] = ""
    return changed


def _without_quotations(text: str, passage: str) -> str:
    """A quotation may have lost marks and cells, so it is known by its words."""
    own = set(re.findall(r"\w+", _fold(passage)))

    def replaced(quotation: re.Match[str]) -> str:
        words = re.findall(r"\w+", _fold(quotation[0]))
        return REMOVED if 2 * sum(word in own for word in words) > max(len(words), _NAME_WORDS) else quotation[0]

    return _COPIED.sub(replaced, _QUOTATION.sub(replaced, text))


def _redact_worked(turn: dict[str, Any]) -> None:
    """Its statement stays. The rows and the quotation under that go."""
    turn["text"] = _COPIED.sub(REMOVED, turn["text"])
    if (calculation := turn.get("calculation")) and isinstance(calculation["value"], list):
        calculation["value"] = []


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _path(home: Path, id: str) -> Path:
    return home / _FOLDER / f"{id}.json"


def _existing(home: Path, id: str) -> Path:
    if not re.fullmatch(r"[\w-]{1,64}", id) or not _path(home, id).is_file():
        raise KpedgeError(f"There is no chat {id[:64]!r}. `Workspace.chats` lists the saved ones.")
    return _path(home, id)


def _read(path: Path) -> dict[str, Any]:
    try:
        content = dict(json.loads(path.read_bytes()))
        if content["version"] > _VERSION:
            raise KpedgeError(f"{path} was written by a newer kpedge. Upgrade kpedge.")
        content["turns"] = list(content["turns"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(path) from error
    return content


def _answer(turn: dict[str, Any]) -> Answer:
    fields = {field.name: turn[field.name] for field in dataclasses.fields(Answer) if field.name in turn}
    if turn["claims"] is not None:
        fields["claims"] = [Claim(**claim) for claim in turn["claims"]]
        fields.setdefault("verdict", worst([claim.verdict for claim in fields["claims"]]))
    fields["sources"] = [Source(**source) for source in turn["sources"]]
    fields["nearest"] = [Source(**source) for source in turn.get("nearest", ())]
    if turn.get("calculation"):
        fields["calculation"] = Calculation(**turn["calculation"])
    fields["usage"], fields["timings"] = Usage(**turn["usage"]), Timings(**turn["timings"])
    return Answer(**fields)


def _damaged(path: Path) -> DamagedError:
    return DamagedError(str(path), "is not a readable chat. Restore it from a backup, or delete it.")
