"""Where kpedge keeps things, and what the user has chosen."""

import dataclasses
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import platformdirs

from kpedge import storage
from kpedge.errors import KpedgeError

Value = str | int | None

AUTO = "auto"
OFF = "off"
_FILE = "settings.json"
_VERSION = 1
_SIZE = re.compile(r"(\d{1,18}(?:\.\d{1,9})?) *(?:([kmgt])(i?))?b?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    disk_budget: str = AUTO
    bank_tokens: int = 1024
    state_bits: int = 16
    compose: str = "exact"
    relink_percent: int = 15
    embedding_model: str = AUTO
    reranker: str = AUTO
    checking: str = "on"
    threads: int | str = AUTO
    flash_attention: str = AUTO
    gpu_layers: int | str = AUTO
    thinking: str = OFF
    theme: str = "dark"


def home_folder(chosen: str | os.PathLike[str] | None = None) -> Path:
    folder = chosen or os.environ.get("KPEDGE_HOME") or platformdirs.user_data_dir("kpedge", appauthor=False)
    return storage.expand(folder).absolute()


def models_folder() -> Path:
    folder = os.environ.get("KPEDGE_MODELS_DIR") or platformdirs.user_cache_path("kpedge", appauthor=False) / "models"
    return storage.expand(folder).absolute()


def parse_size(text: str) -> int:
    """Bytes in a size such as 500MB (powers of 1,000) or 2GiB (powers of 1,024)."""
    match = _SIZE.fullmatch(text.strip())
    if not match:
        raise ValueError("a size such as 500MB or 20GB")
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    return int(Decimal(number) * (1024 if binary else 1000) ** power)


def load(home: Path) -> Settings:
    stored = _read(home)
    try:
        return dataclasses.replace(Settings(), **{key: _parse(key, stored[key]) for key in _PARSERS if key in stored})  # type: ignore[arg-type]
    except KpedgeError as error:
        raise KpedgeError(f"{home / _FILE} holds a wrong value. {error}") from error


def change(home: Path, key: str, value: Value) -> None:
    """Saves one setting. `None` or "default" brings back the default."""
    require_key(key)
    parsed = None if value in (None, "default") else _parse(key, value)
    storage.make_private_folder(home)
    with storage.locked(home, _FILE):
        stored = {name: kept for name, kept in (_read(home) | {key: parsed}).items() if kept is not None}
        storage.write_file(home / _FILE, json.dumps(stored | {"version": _VERSION}, indent=2).encode())


def require_key(key: str) -> None:
    if key not in _PARSERS:
        raise KpedgeError(f"There is no setting '{key}'. The settings are: {', '.join(_PARSERS)}.")


def _read(home: Path) -> dict[str, Value]:
    path = home / _FILE
    try:
        stored = dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise KpedgeError(f"{path} cannot be read ({error}). Mend it, or delete it to get the defaults.") from error
    if stored.get("version", _VERSION) != _VERSION:
        raise KpedgeError(f"{path} was written by a newer kpedge. Upgrade kpedge.")
    return stored


def _parse(key: str, value: Value) -> Value:
    try:
        return None if value is None else _PARSERS[key](str(value).strip())
    except ValueError as expected:
        raise KpedgeError(f"{key} cannot be '{value}'. Give {expected}.") from None


def _size(text: str) -> str:
    # A forgotten unit would empty the cache.
    if text != AUTO and 0 < parse_size(text) < 1000:
        raise ValueError("a size with its unit, such as 500MB or 20GB")
    return text


def _number(text: str, low: int, high: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not low <= int(text) <= high:
        raise ValueError(f"a whole number from {low} to {high}")
    return int(text)


def _switch(text: str, *, auto: bool = False) -> str:
    word = {"true": "on", "false": "off"}.get(text.lower(), text.lower())
    if word not in ("on", "off") and not (auto and word == AUTO):
        raise ValueError("on, off or auto" if auto else "on or off")
    return word


def _one_of(text: str, *words: str) -> str:
    if text.lower() not in words:
        raise ValueError(" or ".join(words))
    return text.lower()


_PARSERS: dict[str, Callable[[str], Value]] = {
    "model": str,
    "disk_budget": _size,
    "bank_tokens": lambda text: _number(text, 128, 1_048_576),
    "state_bits": lambda text: int(_one_of(text, "16", "8", "4")),
    "compose": lambda text: _one_of(text, "exact", "relink"),
    "relink_percent": lambda text: _number(text.removesuffix("%"), 0, 100),
    "embedding_model": str.lower,
    "reranker": lambda text: _one_of(text, AUTO, OFF, "minilm-reranker", "mminilm-reranker"),
    "checking": _switch,
    "threads": lambda text: AUTO if text == AUTO else _number(text, 1, 512),
    "flash_attention": lambda text: _switch(text, auto=True),
    "gpu_layers": lambda text: AUTO if text == AUTO else _number(text, 0, 9999),
    "thinking": _switch,
    "theme": lambda text: _one_of(text, "dark", "light"),
}
