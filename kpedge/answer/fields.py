"""The evidence for a schema with several fields. Each is a question of its own, which the answer need not cover."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kpedge.answer import attempts, json_shape, phrases, values
from kpedge.answer.json_shape import Schema
from kpedge.answer.question import Question
from kpedge.claims.words import words
from kpedge.results import Answer, Source
from kpedge.runtime.prompt import Exchange
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home

# So many fields get a search of their own, and so many quotes each.
_FIELDS, _QUOTES = 12, 2
# Log-odds from the reranker: a quote below it is left out.
_LEAST_RELEVANCE = -4.0
_CHARACTERS = 6000


@dataclass(frozen=True)
class FieldEvidence:
    """`text` has words of the `sources`, and `readings` what the reader finds there for each field."""

    sources: Sequence[Source] = ()
    text: str = ""
    readings: Mapping[str, str] = field(default_factory=dict)


def evidence_for(schema: Schema, prose: Answer, asked: Question, home: Home, runtime: Runtime) -> FieldEvidence:
    """None is needed for a single value. An order, such as "Give the details", may have some though no answer."""
    facts = [(name, each) for name, each in json_shape.fields(schema).items() if json_shape.is_fact(name, each)]
    facts = facts[:_FIELDS] if len(facts) > 1 else []
    if not (facts or schema.get("type") == "array") or (not prose.found and phrases.is_question(asked.text)):
        return FieldEvidence()
    found = [(source, source.text) for source in prose.sources[:1]]
    thread = dataclasses.replace(asked.thread, history=[Exchange(asked.text, "")], reads_all=False)
    # A pipe cannot be read again.
    can_search = all(os.path.isfile(path) or os.path.isdir(path) for path in asked.paths)  # noqa: PTH112, PTH113
    for name, each in facts if can_search else ():
        text = f"What is the {json_shape.spelled(name)}? {each.get('description', '')}".strip()
        own = attempts.evidence_for(dataclasses.replace(asked, text=text, thread=thread), home, runtime, is_read=False)
        for quote in own.quotes[:_QUOTES] if own else ():
            # A field such as "amount" matches anywhere, so only the answer's own document counts.
            is_beside = not prose.sources or quote.excerpt.path == prose.sources[0].path
            if is_beside and quote.score >= _LEAST_RELEVANCE:
                found.append((quote.excerpt.source, quote.text))
    text = "\n".join(dict.fromkeys(words for _, words in found))[:_CHARACTERS]
    readings = {name: values.reading_of(name, text, runtime) for name, _ in facts}
    return FieldEvidence([source for source, _ in found], text, readings)


def without_inventions(
    text: str, schema: Schema, unread: Sequence[str], known: str, *, is_binding: bool
) -> tuple[str, list[str]]:
    """The JSON with null or nothing for what the model has made up, and the fields whose schema allows neither.

    A value is made up if the reader has found none for its field, and it has a name or a number that is not `known`.
    A schema `is_binding` unless it only follows from the words of a message.
    """
    try:
        found = json.loads(text)
    except ValueError:  # It was cut off.
        return text, []
    roots, kept, lacking = {word.root for word in words(known)}, dict(found), []
    for name in unread:
        own, value = json_shape.fields(schema)[name], found.get(name)
        said = [word for word in words(f"as {value}") if word.kind] if isinstance(value, str | int | float) else []
        is_founded = all(word.root in roots for word in said if word.is_exact)
        if not said or (is_founded and any(word.root in roots for word in said)) or "enum" in own:
            continue
        if json_shape.allows(own, "null") or not is_binding:
            kept[name] = None
        elif name in schema.get("required", ()):
            lacking.append(name)
        else:
            del kept[name]
    return text if kept == found else json.dumps(kept, ensure_ascii=False), lacking
