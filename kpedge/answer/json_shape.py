"""JSON schemas: the one that a message wants, its fields, and a yes or a no set into it."""

import dataclasses
import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from kpedge.answer import format
from kpedge.answer.format import Format
from kpedge.answer.question import Question
from kpedge.claims.words import words
from kpedge.errors import KpedgeError
from kpedge.text import terms
from kpedge.text.scales import SCALES

Schema = Mapping[str, Any]

ANY_OBJECT: Schema = {"type": "object"}

# In the names of fields: for the answer itself, for what is true where the answer is no, and for a remark on it.
_ANSWER = re.compile(r"answer|result|response|value|verdict|decision|output|yes|true|correct|allowed|permitted|ok\b")
_NEGATIVE = re.compile(r"\b(?:no|not|non|never|false|(?:dis|un)\w{4,}|prohibited|forbidden|banned|excluded|denied)\b")
_REMARK = re.compile(
    r"\b(?:reason|expla|justif|summary|confidence|score|source|citation|quote|note|comment|step|thought)"
)
_KEYS = re.compile(r"\b(?:keys?|fields?|propert(?:y|ies))\b:?\s*(.+)", re.IGNORECASE)
_ANNOTATIONS = {"title", "description", "$schema"}
_SCALAR: Schema = {"type": ["string", "number", "boolean"]}
# Of an example's list: how many more items it may have.
_MORE_ITEMS = 4
_DEEPEST = 8


def wanted(question: Question, asked: Format) -> Schema | None:
    """The caller's schema. If that is any object, or only words ask for JSON, their example or keys say more."""
    given = _given(question)
    if given != ANY_OBJECT and not (given is None and asked.is_json):
        return given
    if example := format.example_in(asked.words):
        is_schema = isinstance(example.get("properties"), dict)
        return _usable({**ANY_OBJECT, **example}) if is_schema else _usable(_like(example))
    if keys := _KEYS.search(asked.words):
        names = re.findall(r"[\"'`](\w[\w ]*)[\"'`]", keys[1]) or re.split(
            r"\s*,\s*(?:and )?| and ", keys[1].strip(". ")
        )
        if all(re.fullmatch(r"\w+(?: \w+)?", name) for name in names):
            return _object(dict.fromkeys(names, _SCALAR))
    return ANY_OBJECT


def of_answer() -> Schema:
    return _object({"answer": {"type": "string"}})


def under(question: Question, schema: Schema) -> Question:
    text = json.dumps(schema, ensure_ascii=False)
    return dataclasses.replace(question, sampling=dataclasses.replace(question.sampling, schema=text), think=False)


def instructed(question: Question) -> Question:
    """With its schema in words. A model that is shown the schema of any object gives that schema back."""
    if (schema := _given(question)) is None:
        return question
    order = "Answer in JSON" + ("." if schema == ANY_OBJECT else f" with this schema: {question.sampling.schema}")
    return dataclasses.replace(question, instructions="\n\n".join(filter(None, (question.instructions, order))))


def fields(schema: Schema) -> dict[str, Schema]:
    found = schema.get("properties")
    return {name: each for name, each in found.items() if isinstance(each, dict)} if isinstance(found, dict) else {}


def spelled(name: str) -> str:
    """From "monthlyRent" or "monthly_rent" comes "monthly rent"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def allows(schema: Schema, kind: str) -> bool:
    kinds = [each.get("type") for each in (schema, *schema.get("anyOf", ())) if isinstance(each, dict)]
    return any(each == kind or (isinstance(each, list) and kind in each) for each in kinds)


def is_answer(name: str) -> bool:
    return not name or bool(_ANSWER.search(spelled(name)))


def is_fact(name: str, field: Schema) -> bool:
    """Whether the field is for something that a document states, and not for the answer or a remark on it."""
    return not (is_answer(name) or _REMARK.search(spelled(name)) or "const" in field or _fixed(field, True))


def with_numbers(schema: Schema, readings: Mapping[str, str], point: str, text: str) -> Schema:
    """Each number has to be that of its field's reading, or of the answer's `point`, or else one of the text."""

    def narrowed(field: Schema, read: str) -> Schema:
        if field.get("type") not in ("number", "integer") or set(field) - {"type", *_ANNOTATIONS}:
            return field
        options = _numbers(read)[:1] or _numbers(text)
        options = [each for each in options if field["type"] == "number" or isinstance(each, int)]
        return {"const": options[0]} if len(options) == 1 else {"enum": options} if options else field

    if not (own := fields(schema)):
        return narrowed(schema, point)
    chosen = {name: each for name, each in own.items() if not _REMARK.search(spelled(name))}
    properties = {name: narrowed(each, readings.get(name, point)) for name, each in chosen.items()}
    return {**schema, "properties": {**schema["properties"], **properties}}


def with_verdict(schema: Schema, verdict: bool, question: str) -> tuple[Schema, str | None]:
    """The schema that leaves no choice about the yes or no; and the field for it, if that surely means the question."""
    if (fixed := _fixed(schema, verdict)) is not None:
        return fixed, ""
    open_to_it = {name: each for name, each in fields(schema).items() if _fixed(each, verdict)}
    asked = terms.stems(question)
    for name, field in open_to_it.items():
        own = {terms.stem(word) for word in terms.content_words(spelled(name))}
        is_sure = own <= asked or (is_answer(name) and not _NEGATIVE.search(spelled(name)))
        if is_sure or (len(open_to_it) == 1 and not _NEGATIVE.search(spelled(name))):
            properties = {**schema["properties"], name: _fixed(field, verdict)}
            required = list(dict.fromkeys([*schema.get("required", ()), name]))
            return {**schema, "properties": properties, "required": required}, name if is_sure else None
    return schema, None


def _usable(schema: Schema) -> Schema:
    """One that stands in a message was not given as a schema, so it is no error if it cannot be enforced."""
    from kpedge.engine import schemas

    try:
        schemas.grammar_of(json.dumps(schema, ensure_ascii=False))
    except KpedgeError:
        return ANY_OBJECT
    return schema


def _given(question: Question) -> Schema | None:
    if not question.sampling.schema:
        return None
    schema: dict[str, Any] = json.loads(question.sampling.schema)
    telling = {key: value for key, value in schema.items() if key not in _ANNOTATIONS and value not in (True, {}, [])}
    is_any = telling in ({}, ANY_OBJECT) and not schema.keys() & {"const", "minProperties", "maxProperties"}
    return ANY_OBJECT if is_any else schema


def _fixed(schema: Schema, verdict: bool) -> Schema | None:
    """None unless it is a boolean, or a choice that has yes and no."""
    for option in schema.get("enum") or ():
        if str(option).lower() in (("yes", "true") if verdict else ("no", "false")):
            return {"const": option}
    is_free = schema != _SCALAR and not {"enum", "const"} & set(schema)
    return {"const": verdict} if is_free and allows(schema, "boolean") else None


def _numbers(text: str) -> list[int | float]:
    found: list[Decimal] = []
    follows_number = False
    for word in words(text):
        if is_number := bool(re.fullmatch(r"-?\d{1,15}(?:\.\d+)?", word.stem)):
            found.append(Decimal(word.stem))
        elif follows_number and word.stem in SCALES:
            found[-1] *= SCALES[word.stem]
        follows_number = is_number
    return [int(each) if each == int(each) else float(each) for each in dict.fromkeys(found)]


def _object(properties: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _like(example: object, depth: int = 0) -> Schema:
    match example if depth < _DEEPEST else None:
        case dict(fields) if fields:
            return _object({name: _like(value, depth + 1) for name, value in fields.items()})
        case [first, *others]:
            return {"type": "array", "items": _like(first, depth + 1), "maxItems": 1 + len(others) + _MORE_ITEMS}
        case bool():
            return {"type": "boolean"}
        case int() | float():
            return {"type": "number"}
        case str():
            return {"type": "string"}
    return {}
