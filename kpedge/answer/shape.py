"""The second step: an answer that has been checked is put into a schema, or into the format that was asked for."""

import contextlib
import dataclasses
import itertools
import json
import re
from collections.abc import Generator

from kpedge.answer import fields, json_shape, limits, phrases, values
from kpedge.answer.format import Format
from kpedge.answer.hidden import HiddenAnswer
from kpedge.answer.json_shape import Schema
from kpedge.answer.question import Question
from kpedge.answer.replies import CORRECTING, QUOTING
from kpedge.answer.thread import NOT_FOUND, Thread
from kpedge.answer.write import show
from kpedge.claims import statements
from kpedge.claims.words import words
from kpedge.results import Answer, Usage
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home
from kpedge.text import languages
from kpedge.text.scales import SCALES
from kpedge.text.sentences import BULLET, sentences

_VERDICT = re.compile(r"(yes|no)[.,!](?:\s(?!\d)|$)", re.IGNORECASE)
_PICKED = re.compile(r"([^“”\n]+)\. (“.*”)")
_WORD, _DIGITS = r'[^\s"\\]+', r"-?\d+(?:[.,:]\d+)*"
_NAMES = {"de": "German", "es": "Spanish", "fr": "French", "it": "Italian", "nl": "Dutch", "pt": "Portuguese"}
_NUMBER = {"type": "string", "pattern": r"^-?[0-9][0-9.,:]{0,20}$"}


def shaped(
    prose: Answer, question: Question, asked: Question, wanted: Format, home: Home, runtime: Runtime
) -> Generator[str, None, Answer]:
    """Yields it in pieces. `question` has the caller's choices, and `asked` is what gave the `prose`."""
    step = _Step(prose, question, home, runtime)
    if (schema := json_shape.wanted(question, wanted)) is not None:
        result = yield from step.in_json(schema, asked, wanted)
    elif prose.found and wanted.has_shape:
        result = yield from step.in_words(wanted)
    else:
        result = yield from step.say(prose.text)
    timings = dataclasses.replace(runtime.clock.timings(), first_token_ms=step.first_token_ms)
    return dataclasses.replace(result, timings=timings)


class _Step:
    """One answer on its way into another shape. `first_token_ms` is when the user saw its start."""

    def __init__(self, prose: Answer, question: Question, home: Home, runtime: Runtime) -> None:
        self._prose, self._question, self._home, self._runtime = prose, question, home, runtime
        self._text = prose.text.rpartition(CORRECTING)[2]
        self._is_polar = phrases.wants_yes_or_no(question.text)
        self._is_undecided = self._is_polar and prose.text.startswith(QUOTING)
        # A fact comes as a few words and then its sentence.
        picked = None if self._is_polar else _PICKED.fullmatch(self._text)
        self._short, self._sentence = picked.groups() if picked else ("", self._text)
        self.first_token_ms = 0.0

    def in_json(self, schema: Schema, asked: Question, wanted: Format) -> Generator[str, None, Answer]:
        question, prose, runtime = self._question.text, self._prose, self._runtime
        evidence = fields.evidence_for(schema, prose, asked, self._home, runtime)
        if not (prose.found or evidence.sources):
            if prose.text != NOT_FOUND:
                runtime.reporter.notice(" ".join(prose.text.split()))
            return (yield from self.say(NOT_FOUND))
        if schema == json_shape.ANY_OBJECT and not wanted.language:
            return (yield from self.say(json.dumps({"answer": prose.text}, ensure_ascii=False)))
        if schema == json_shape.ANY_OBJECT:
            schema = json_shape.of_answer()
        prompt = [evidence.text, f"Question: {question}", f"Answer: {self._text}" if prose.found else ""]
        prompt += [f"{name}: {read}" for name, read in evidence.readings.items() if read]
        prompt.append(f"Give this in JSON with this schema: {json.dumps(schema, ensure_ascii=False)}")
        prompt.append(f"Write in {wanted.language}." if wanted.language else "")

        decided = None
        if (verdict := self._verdict()) is not None:
            schema, decided = json_shape.with_verdict(schema, verdict, question)
        elif self._is_undecided and json_shape.with_verdict(schema, True, question)[0] is not schema:
            return (yield from self._refuse("The documents do not clearly say yes or no."))
        is_open = prose.found and decided is None and not evidence.readings
        point = (self._short or values.point_of(self._text, question, runtime)) if is_open else ""
        # A small model writes 1,480 as 1, or as -1.
        given, schema = (
            schema,
            json_shape.with_numbers(schema, evidence.readings, point, f"{self._text} {evidence.text}"),
        )
        sources = list(dict.fromkeys([*prose.sources, *evidence.sources]))
        self._prose = dataclasses.replace(prose, found=True, sources=sources, nearest=[])
        if "const" in schema:
            result = yield from self.say(json.dumps(schema["const"], ensure_ascii=False))
        elif wanted.language or not (unread := [name for name, read in evidence.readings.items() if not read]):
            result = yield from self._write("\n".join(filter(None, prompt)), schema)
        else:
            result = yield from self._write("\n".join(filter(None, prompt)), schema, is_shown=False)
            known, is_binding = (
                f"{question} {evidence.text}",
                given == json.loads(self._question.sampling.schema or "0"),
            )
            text, lacking = fields.without_inventions(result.text, given, unread, known, is_binding=is_binding)
            if lacking:
                advice = "Make it optional, or allow null."
                return (yield from self._refuse(f"The documents have nothing for {', '.join(lacking)}. {advice}"))
            yield from self._show(text)
            result = dataclasses.replace(result, text=text)
        return values.checked(result, prose if prose.found else None, question, evidence.text, runtime, decided)

    def _refuse(self, cause: str) -> Generator[str, None, Answer]:
        """A program would take any value for a fact, so it gets none."""
        self._runtime.reporter.notice(cause)
        result = yield from self.say(NOT_FOUND)
        return dataclasses.replace(
            result, found=False, sources=[], nearest=result.sources, claims=None, verdict=None, confidence=None
        )

    def in_words(self, wanted: Format) -> Generator[str, None, Answer]:
        question, text = self._question.text, self._text
        is_foreign = wanted.language and not _is_in(wanted.language, text)
        if not (is_foreign or wanted.is_free) and (ready := self._without_model(wanted)):
            return (yield from self.say(ready))
        if is_foreign:
            others = "" if wanted.is_only_language else f" {wanted.words}"
            result = yield from self._write(f"Translate into {wanted.language}.{others}\n\n{self._plain()}")
            return values.with_claims(result, [values.doubt(result.text)]) if result.claims else result
        told = f"Question: {question}\nAnswer: {text}\n\nSay this answer again. {wanted.words}"
        new = [word for word in words(text) if word.kind and not values.is_from(word.text, question)]
        own = [word.text for word in new if word.is_exact] or [word.text for word in new]
        if wanted.is_number:
            result = yield from self._write(told, _NUMBER, is_unquoted=True)
        elif wanted.most_words == 1 and own:
            result = yield from self._write(told, {"enum": list(dict.fromkeys(own))}, is_unquoted=True)
        elif wanted.most_words:
            pattern = rf"^{_WORD}( {_WORD}){{0,{wanted.most_words - 1}}}$"
            result = yield from self._write(told, {"type": "string", "pattern": pattern}, is_unquoted=True)
        else:
            result = yield from self._write(told)
        is_kept = values.is_from(result.text, f"{text} {question}") and values.keeps_point(
            result.text, text, question, self._runtime
        )
        return result if is_kept or not result.claims else values.with_claims(result, [values.doubt(result.text)])

    def say(self, text: str) -> Generator[str, None, Answer]:
        """As if the model had written it: it ends at a stop text, and at the limit."""
        text, is_cut = (text, False) if text == NOT_FOUND else limits.within(text, self._question, self._runtime)
        yield from self._show(text)
        reason = "length" if is_cut else self._prose.finish_reason if text == self._prose.text else "stop"
        return dataclasses.replace(self._prose, text=text, finish_reason=reason)

    def _without_model(self, wanted: Format) -> str | None:
        """What needs no new words cannot go wrong, and keeps its marks."""
        text, verdict = self._text, self._verdict()
        is_too_long = len(text.split()) > (wanted.most_words or len(text))
        if verdict is not None and (wanted.is_yes_or_no or is_too_long):
            no, yes = ("False", "True") if "true" in wanted.words.lower() else ("No", "Yes")
            return yes if verdict else no
        if wanted.is_yes_or_no or (is_too_long and self._is_undecided):
            return "Unclear" if is_too_long else self._prose.text
        if wanted.is_list:
            return _as_list(self._plain(), wanted)
        if wanted.is_number or is_too_long:
            point = self._short or values.point_of(text, self._question.text, self._runtime)
            if point and not wanted.is_number and len(point.split()) <= (wanted.most_words or 0):
                return point
            numbers = re.findall(_DIGITS if wanted.is_number else rf"[^\s\d“(]*{_DIGITS}%?", point or text)
            is_whole = not any(word.text in SCALES for word in words(point or text))
            return numbers[0] if len(numbers) == 1 and is_whole and (point or wanted.is_number) else None
        spans = statements.split(text)
        if not wanted.most_sentences or len(spans) <= wanted.most_sentences:
            return self._prose.text
        if self._short:
            return self._sentence
        start = text[: spans[wanted.most_sentences - 1][1]]  # A small model cannot count its sentences.
        return start + "”" * (start.count("“") - start.count("”"))

    def _plain(self) -> str:
        """The answer without the marks of a quotation."""
        return re.sub("[“”]", "", self._sentence)

    def _verdict(self) -> bool | None:
        """The answer's yes or no, if it has one."""
        found = None if self._short else _VERDICT.match(self._prose.text)
        return found[1].lower() == "yes" if found else None

    def _write(
        self, prompt: str, schema: Schema | None = None, *, is_unquoted: bool = False, is_shown: bool = True
    ) -> Generator[str, None, Answer]:
        """The model's words, with the marks that the prose has."""
        asked = dataclasses.replace(
            self._question, text=prompt, instructions=None, packs=[], paths=(), thread=Thread(), think=False
        )
        hidden = HiddenAnswer(asked if schema is None else json_shape.under(asked, schema), self._home, self._runtime)
        with contextlib.closing(hidden.pieces()) as pieces:
            for piece in pieces:
                if is_shown:
                    yield from self._show(piece.replace('"', "") if is_unquoted else piece)
        hidden.release_notices()
        written = hidden.turn.answer
        prose = self._prose
        usage = Usage(*map(sum, zip(dataclasses.astuple(prose.usage), dataclasses.astuple(written.usage), strict=True)))
        text = written.text.replace('"', "") if is_unquoted else written.text
        return dataclasses.replace(
            prose, text=text, finish_reason=written.finish_reason, exact=prose.exact and written.exact, usage=usage
        )

    def _show(self, piece: str) -> Generator[str, None, None]:
        self.first_token_ms = self.first_token_ms or self._runtime.clock.timings().total_ms
        yield from show(piece, self._runtime)


def _is_in(language: str, text: str) -> bool:
    return languages.may_be_english(text) if language == "English" else _NAMES.get(languages.of(text) or "") == language


def _as_list(text: str, wanted: Format) -> str:
    """Its own items, or else its sentences."""
    lines = [line.strip() for line in text.splitlines()]
    if not any(map(BULLET.match, lines)):
        lines = [f"- {text[start:end]}" for start, end in sentences(text)]
    numbers = itertools.count(1)
    for at, line in enumerate(lines):
        if bullet := BULLET.match(line):
            if (number := next(numbers)) > (wanted.most_items or number):
                return "\n".join(lines[:at])
            lines[at] = (f"{number}. " if wanted.is_numbered else "- ") + line[bullet.end() :]
    return "\n".join(lines)
