"""Reads a user's questions with their right answers: JSON Lines, or CSV."""

import ast
import contextlib
import os
import warnings
from dataclasses import dataclass

from kpedge.answer.question import MAX_QUESTION_CHARACTERS
from kpedge.answer.thread import as_text
from kpedge.documents import files, records
from kpedge.errors import DocumentError
from kpedge.events import Reporter

_FORM = records.Form("question", ("question", "answers"), {"answer": "answers", "questions": "question"})
_LONGEST_LIST = 100_000


@dataclass(frozen=True)
class Case:
    """Any one of `answers` will do. With none, the right answer is that the packs do not hold it."""

    question: str
    answers: list[str]


def read(path: str | os.PathLike[str], reporter: Reporter) -> list[Case]:
    return parse(*records.text_of(path, _FORM, reporter))


def parse(name: str, text: str) -> list[Case]:
    cases = []
    for line, fields in records.parse(name, text, _FORM):
        question = fields.get("question")
        if not isinstance(question, str) or not (question := as_text(question)):
            raise DocumentError(name, f"has no question in line {line:,}. Write one as text, or delete the line.")
        if len(question) > MAX_QUESTION_CHARACTERS:
            reason = f"has a question of over {MAX_QUESTION_CHARACTERS:,} characters in line {line:,}. Shorten it."
            raise DocumentError(name, reason)
        if (answers := _answers(fields.get("answers"))) is None:
            advice = "Give a text or a list of texts, or [] for a question that the packs do not answer."
            raise DocumentError(name, f"has no answers in line {line:,}. {advice}")
        cases.append(Case(question, answers))
    return cases


def _answers(value: object) -> list[str] | None:
    if isinstance(value, dict):  # SQuAD has this form on the Hugging Face hub, and a list of such in its own files.
        value = value.get("text")
    if isinstance(value, str):
        value = _in_cell(value)
    listed = (
        [each.get("text") if isinstance(each, dict) else each for each in value] if isinstance(value, list) else [value]
    )
    if not all(isinstance(each, str | int | float) for each in listed):
        return None
    texts = [("yes" if each else "no") if isinstance(each, bool) else files.printable(str(each)) for each in listed]
    found = [text.strip() for text in texts if text.strip()]
    return found if found or not listed else None


def _in_cell(cell: str) -> object:
    """A list as JSON or Python writes it, or texts with | between them."""
    if cell.lstrip().startswith("[") and len(cell) < _LONGEST_LIST:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            with warnings.catch_warnings(action="ignore"):
                listed = ast.literal_eval(cell.strip())
            if isinstance(listed, list):
                # JSON spells some characters as two surrogates.
                return [_joined(each) if isinstance(each, str) else each for each in listed]
    return cell.split("|")


def _joined(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
