"""Question sets in SQuAD's manner, as folders of documents; and how results on them are reported."""

import json
import re
import string
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kpedge.evaluation.metrics import interval


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answers: list[str]
    article: int
    paragraph: str


@dataclass(frozen=True)
class Articles:
    titles: list[str]
    texts: list[str]
    questions: list[Question]

    def paths(self, folder: Path) -> list[Path]:
        return [folder.resolve() / f"{re.sub(r'[/:]', ' ', title)}.txt" for title in self.titles]

    def write(self, folder: Path) -> list[Path]:
        """One text file for each article, named for its title."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = self.paths(folder)
        for path, text in zip(paths, self.texts, strict=True):
            path.write_text(text, encoding="utf-8")
        return paths


def load(file: Path) -> Articles:
    """SQuAD's own JSON; or JSON Lines of {"title", "paragraphs", "questions": [{"id", "question", "answers",
    "paragraph"}]}, where the last is an index."""
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".jsonl":
        rows = [json.loads(line) for line in text.splitlines()]
    else:
        rows = [_from_squad(article) for article in json.loads(text)["data"]]
    questions = [
        Question(asked["id"], asked["question"], asked["answers"], number, row["paragraphs"][asked["paragraph"]])
        for number, row in enumerate(rows)
        for asked in row["questions"]
    ]
    return Articles([row["title"] for row in rows], ["\n\n".join(row["paragraphs"]) for row in rows], questions)


def is_right(answer: str, question: Question) -> bool:
    return any(_normalize(gold) in _normalize(answer) for gold in question.answers)


def holds_answer(passage: str, question: Question) -> bool:
    """Whether the passage has the answer, and is the question's paragraph, a part of it, or has a part of it."""
    passage, paragraph = (
        " ".join(unicodedata.normalize("NFC", text).split()) for text in (passage, question.paragraph)
    )
    overlaps = passage in paragraph or paragraph[:60] in passage or paragraph[-60:] in passage
    return overlaps and any(
        " ".join(unicodedata.normalize("NFC", gold).split()) in passage for gold in question.answers
    )


def share(results: list[bool]) -> str:
    """With its 95% Wilson interval."""
    hits, count = sum(results), len(results)
    low, high = interval(hits, count)
    return f"{hits} of {count}: {hits / count:.1%} ({low:.1%} to {high:.1%})"


def _normalize(text: str) -> str:
    """As SQuAD's scorer does: no case, punctuation or articles."""
    words = text.lower().translate(str.maketrans("", "", string.punctuation))
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", words).split())


def _from_squad(article: dict[str, Any]) -> dict[str, Any]:
    questions = [
        asked | {"answers": [answer["text"] for answer in asked["answers"]], "paragraph": number}
        for number, paragraph in enumerate(article["paragraphs"])
        for asked in paragraph["qas"]
    ]
    paragraphs = [paragraph["context"] for paragraph in article["paragraphs"]]
    return {"title": article["title"], "paragraphs": paragraphs, "questions": questions}
