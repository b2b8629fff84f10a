"""The models that kpedge knows by name."""

import functools
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from kpedge.settings import parse_size

Role = Literal["chat", "embedding", "reranker", "checker"]
# What each kind of model is for, in a message.
USES: dict[Role, str] = {"chat": "chat", "embedding": "search", "reranker": "search", "checker": "checking"}

_CHECKOUT = Path(__file__).parents[2] / "models"


@dataclass(frozen=True)
class Entry:
    name: str
    role: Role
    summary: str
    repository: str
    revision: str
    file: str | None
    quantize: str | None
    size: int
    download: int
    memory: int

    @property
    def file_name(self) -> str:
        return self.file or f"{self.name}-{self.quantize}.gguf"


@dataclass(frozen=True)
class EmbedderEntry(Entry):
    """The numbers are typical cosines of a question: with an unrelated passage, and with one that answers it."""

    unrelated: float
    related: float


@dataclass(frozen=True)
class Catalog:
    """`entries` has the chat models, and `helpers` the rerankers and the checkers."""

    entries: dict[str, Entry]
    default: Entry
    fallback: Entry
    former_fallback: Entry
    embedders: dict[str, EmbedderEntry]
    default_embedder: EmbedderEntry
    fallback_embedder: EmbedderEntry
    helpers: dict[str, Entry]


def checkout_folders() -> list[Path]:
    """The `models` folder, when kpedge runs from a checkout."""
    return [_CHECKOUT] if (_CHECKOUT / "catalog.toml").is_file() else []


@functools.cache
def load() -> Catalog:
    folder = next(iter(checkout_folders()), Path(__file__).parent)
    table = tomllib.loads((folder / "catalog.toml").read_text(encoding="utf-8"))
    entries = _entries(table["models"], "chat")
    embedders = {
        name: EmbedderEntry(**_fields(name, "embedding", row), unrelated=row["unrelated"], related=row["related"])
        for name, row in table["embedders"].items()
    }
    return Catalog(
        entries=entries,
        default=entries[table["default"]],
        fallback=entries[table["fallback"]],
        former_fallback=entries[table["former_fallback"]],
        embedders=embedders,
        default_embedder=embedders[table["default_embedder"]],
        fallback_embedder=embedders[table["fallback_embedder"]],
        helpers=_entries(table["rerankers"], "reranker") | _entries(table["checkers"], "checker"),
    )


def _entries(rows: dict[str, Any], role: Role) -> dict[str, Entry]:
    return {name: Entry(**_fields(name, role, row)) for name, row in rows.items()}


def _fields(name: str, role: Role, row: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": name,
        "role": role,
        "summary": row["summary"],
        "repository": row["repository"],
        "revision": row.get("revision", "main"),
        "file": row.get("file"),
        "quantize": row.get("quantize"),
        "size": parse_size(row["size"]),
        "download": parse_size(row.get("download", row["size"])),
        "memory": parse_size(row["memory"]),
    }
