"""A pack as one file. docs/kpack.md gives the format. What is read is untrusted, and checked before it is used."""

import contextlib
import dataclasses
import datetime
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import xxhash

from kpedge import storage
from kpedge.documents import names
from kpedge.documents.passages import Passage
from kpedge.errors import FileError, KpedgeError
from kpedge.kpack import container
from kpedge.kpack.container import Part
from kpedge.store.forms import MAX_RATIO, Form
from kpedge.store.packs import valid_name
from kpedge.store.state_file import Origin
from kpedge.units import format_size

if TYPE_CHECKING:
    from kpedge.documents.datatable import Table

MAX_TEXT_BYTES = 1_000_000_000

_KIND = "kpedge-pack"
_VERSION = 1
_MAX_NUMBER = 2**31
# native/ has XXH3 for long input only.
_SHORTEST = 256
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class PackedDocument:
    path: str
    kind: str
    banks: Sequence[Sequence[Passage]]
    title: str = ""
    date: str = ""
    has_own_date: bool = False
    tables: Sequence["Table"] = ()


@dataclass(frozen=True)
class Contents:
    """`origin` is that of the tokens and the states, and `embedder` made the vectors.

    `state_version` and `vocabulary` are for C. `forms` has that of each bank, or is empty if all are full.
    """

    name: str
    bank_tokens: int
    documents: Sequence[PackedDocument]
    origin: Origin | None = None
    embedder: str | None = None
    state_version: int = 0
    vocabulary: int = 0
    form: Form = Form()  # noqa: RUF009 (frozen)
    forms: Sequence[Form] = ()


def write(
    path: Path,
    contents: Contents,
    parts: Mapping[str, Callable[[], Part]],
    task: Callable[[int], Callable[[int], None]],
) -> None:
    """Each part is fetched twice, for its checksum and to be written, so that only one is open at a time."""
    sizes: dict[str, tuple[type, int]] = {}
    checksums, for_c = {}, bytearray()
    if parts:  # The last part is filled as the others are fetched.
        parts = {**parts, "checksums": lambda: np.frombuffer(bytes(for_c[: 16 * (len(parts) - 1)]), np.int8)}
    for name, fetch in parts.items():
        part = fetch()
        sizes[name], checksums[name] = (part.dtype.type, part.size), _checksum(part)
        padded = xxhash.xxh3_128_hexdigest(part.tobytes().ljust(_SHORTEST, b"\0")) if part.nbytes < _SHORTEST else ""
        for_c += bytes.fromhex(padded or checksums[name])
    text = np.frombuffer(json.dumps(_describe(contents, checksums), ensure_ascii=False).encode(), np.int8)
    if text.size > MAX_TEXT_BYTES or len(parts) >= container.MAX_PARTS:
        raise KpedgeError(f"{contents.name} is too large for one file. Add its documents to several packs.")
    values: container.Values = {"kpedge.version": _VERSION, "kpedge.text.checksum": _checksum(text)}
    if contents.origin:
        values |= {f"kpedge.{key}": value for key, value in dataclasses.asdict(contents.origin).items()}
        values |= {"kpedge.state_version": contents.state_version, "kpedge.vocabulary": contents.vocabulary}
    total = text.size + sum(np.dtype(element).itemsize * length for element, length in sizes.values())
    storage.require_space(path.parent, total, path.name)
    advance = task(total)

    def each_part() -> Iterator[Part]:
        yield text
        advance(text.size)
        for name, fetch in parts.items():
            if _checksum(part := fetch()) != checksums[name]:
                raise KpedgeError(f"A state of {contents.name} changed while it was exported. Export it again.")
            yield part
            advance(part.nbytes)

    with storage.replacing(path) as temporary:
        container.write(temporary, _KIND, values, {"text": (np.int8, text.size), **sizes}, each_part())


def read(path: Path, task: Callable[[int], Callable[[int], None]]) -> tuple[Contents, dict[str, Part]]:
    """Checks every checksum. The parts are mapped, not copied."""
    if not is_one(path):
        cause = "is not a .kpack file. Make one with `kpedge export`; for documents, use `kpedge add`."
        raise FileError(str(path), cause if path.exists() else "does not exist. Check the path.")

    def check_version(values: container.Values) -> None:
        if _expect(values.get("kpedge.version", _VERSION), int) > _VERSION:
            raise FileError(str(path), "was exported by a newer kpedge. Upgrade kpedge.")

    try:
        file = container.Container(path)
        values, parts = file.values(check_version), file.parts()
        text = parts.pop("text")
        if text.nbytes > MAX_TEXT_BYTES:
            raise ValueError(f"its text is over {format_size(MAX_TEXT_BYTES)}")
        if values["kpedge.version"] != _VERSION or _checksum(text) != values["kpedge.text.checksum"]:
            raise ValueError("the checksum of its text is wrong")
        described = _expect(json.loads(text.tobytes()), dict)
        advance = task(sum(part.nbytes for part in parts.values()))
        if parts.keys() != _expect(described["checksums"], dict).keys():
            raise ValueError("its list of parts is wrong")
        for name, part in parts.items():
            if _checksum(part) != described["checksums"][name]:
                raise ValueError("the checksum of a part is wrong")
            advance(part.nbytes)
        return _contents(described, values), parts
    except (KeyError, TypeError, RecursionError, UnicodeError, json.JSONDecodeError) as error:
        raise damaged(path, "its description is wrong") from error
    except ValueError as error:
        raise damaged(path, str(error)) from error


def is_one(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(96)
    except OSError as error:
        raise FileError(str(path), f"cannot be read ({error.strerror}). Check its permissions.") from error
    return start.startswith(b"GGUF") and _KIND.encode() in start


def damaged(path: Path, cause: str) -> FileError:
    return FileError(str(path), f"is damaged: {cause}. Nothing was imported. Copy or export it again.")


def _describe(contents: Contents, checksums: Mapping[str, str]) -> dict[str, Any]:
    documents = [_describe_document(document) for document in contents.documents]
    fields = {"name": contents.name, "bank_tokens": contents.bank_tokens, "embedder": contents.embedder}
    forms = {"form": contents.form.suffix, "forms": [form.suffix for form in contents.forms]}
    return fields | forms | {"documents": documents, "checksums": checksums}


def _describe_document(document: PackedDocument) -> dict[str, Any]:
    banks = [[_describe_passage(passage) for passage in bank] for bank in document.banks]
    return vars(document) | {"banks": banks, "tables": [table.to_json() for table in document.tables]}


def _describe_passage(passage: Passage) -> dict[str, Any]:
    """A reader of this version takes an unknown unit for damage, and passes over an unknown field."""
    fields = {key: value for key, value in vars(passage).items() if value or key not in ("part", "date", "ocr")}
    return fields | {"unit": "none", "slide": True} if passage.unit == "slide" else fields


def _contents(described: dict[str, Any], values: container.Values) -> Contents:
    documents = [_document(_expect(each, dict)) for each in _expect(described["documents"], list)]
    if not documents or len({document.path for document in documents}) < len(documents):
        raise ValueError("it has no documents, or two of one name")
    try:
        name = valid_name(_text(described["name"]))
    except KpedgeError:
        raise ValueError("its name is not one that a pack can have") from None
    keys = [f"kpedge.{field.name}" for field in dataclasses.fields(Origin)]
    origin = Origin(*(_text(values[key]) for key in keys)) if keys[0] in values else None
    embedder = described["embedder"] and _text(described["embedder"])
    form, forms = _form(described.get("form", "")), list(map(_form, _expect(described.get("forms", []), list)))
    if forms and len(forms) != sum(len(document.banks) for document in documents):
        raise ValueError("it has not one form for each bank")
    bank_tokens = max(_count(described["bank_tokens"]), 128)
    return Contents(name, bank_tokens, documents, origin, embedder or None, form=form, forms=forms)


def _form(value: object) -> Form:
    if (form := Form.of(_text(value))).suffix != value or form.ratio > MAX_RATIO:
        raise ValueError("a bank has an unknown form")
    return form


def _document(fields: dict[str, Any]) -> PackedDocument:
    path = _text(fields["path"])
    if not names.is_relative(path):
        raise ValueError("the name of a document leads outside the pack")
    banks = [[_passage(_expect(each, dict)) for each in _expect(bank, list)] for bank in _expect(fields["banks"], list)]
    if not banks or not all(banks):
        raise ValueError("a document or a bank is empty")
    title, date = _text(fields.get("title", "")), _date(fields.get("date", ""))
    has_own_date = _expect(fields.get("has_own_date", False), bool)
    tables = [_table(each) for each in _expect(fields.get("tables", []), list)]
    return PackedDocument(path, _text(fields["kind"]), banks, title, date, has_own_date, tables)


def _table(value: object) -> "Table":
    from kpedge.documents.datatable import Table

    with contextlib.suppress(ValueError):
        if (table := Table.from_json(_text(value))).is_sound():
            return table
    raise ValueError("a table is wrong")


def _date(value: object) -> str:
    with contextlib.suppress(ValueError):
        if not (text := _text(value)) or datetime.date.fromisoformat(text).isoformat() == text:
            return text
    raise ValueError("a date is wrong")


def _passage(fields: dict[str, Any]) -> Passage:
    page, unit = fields["page"], fields["unit"]
    gap, text, heading = (_text(fields[key]) for key in ("gap", "text", "heading"))
    if not text.strip() or unit not in ("line", "row", "none"):
        raise ValueError("a passage is wrong")
    unit = "slide" if fields.get("slide") else unit
    origin = _text(fields.get("part", "")), _date(fields.get("date", "")), _expect(fields.get("ocr", False), bool)
    return Passage(gap, text, heading, _count(fields["line"]), None if page is None else _count(page), unit, *origin)


def _expect(value: object, kind: type[_Value]) -> _Value:
    if not isinstance(value, kind):
        raise TypeError(kind)
    return value


def _text(value: object) -> str:
    text = _expect(value, str)
    text.encode()  # JSON can spell half of a character.
    return text


def _count(value: object) -> int:
    if not 0 <= (number := _expect(value, int)) < _MAX_NUMBER:
        raise ValueError("a number is out of range")
    return number


def _checksum(part: Part) -> str:
    return xxhash.xxh3_128_hexdigest(part.data)
