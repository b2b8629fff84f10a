"""What the scenarios share: the documents, the contenders, and taking turns."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import sets

from speed.ours import Ours
from speed.report import Report
from speed.rivals import Script, Server

Result = TypeVar("Result")

# Room for the largest bank, a question and an answer.
CELLS = 4608
# After its work, a process spins for a moment.
_SETTLE_SECONDS = 0.03


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    questions: list[sets.Question]


@dataclass(frozen=True)
class Field:
    """`best` are llama-server's flags at its best behind a restored slot, and `for_rag` those for reading passages.

    `rounds` is the number of samples of the quick measures.
    """

    articles: sets.Articles
    model: str
    folder: Path
    report: Report
    best: Sequence[str]
    for_rag: Sequence[str]
    sizes: Sequence[int]
    documents: int
    questions: int
    rounds: int
    seed: int

    @contextlib.contextmanager
    def ours(self, name: str, bank_tokens: int | None = None) -> Iterator[Ours]:
        with contextlib.closing(Ours(self.folder / name, self.model, bank_tokens)) as ours:
            yield ours

    def server(self, ours: Ours, flags: Sequence[str]) -> contextlib.closing[Server]:
        return contextlib.closing(Server(ours.engine, flags, CELLS, self.folder))

    def script(self, ours: Ours, name: str = "minimal.py") -> contextlib.closing[Script]:
        return contextlib.closing(Script(name, ours.engine, CELLS))

    def document(self, ours: Ours, article: int, tokens: int) -> Document:
        """The start of an article, with the questions that it answers in a seeded order."""
        return self._written(ours, range(article, article + 1), tokens)

    def long_documents(self, ours: Ours, tokens: int = 4000) -> list[Document]:
        """As one pack with every state built. Where articles are short, as XQuAD's are, several make one document."""
        documents, first = list[Document](), 0
        for last in range(len(self.articles.texts)):
            if len(documents) < self.documents and ours.prompts.bank_tokens(self._text(first, last + 1)) >= tokens:
                documents.append(self._written(ours, range(first, last + 1), tokens))
                first = last + 1
        ours.workspace.add(*(document.path for document in documents), pack="long")
        return documents

    def _text(self, first: int, end: int) -> str:
        return "\n\n".join(self.articles.texts[first:end])

    def _written(self, ours: Ours, articles: range, tokens: int) -> Document:
        text = ours.trimmed(self._text(articles.start, articles.stop), tokens)
        title = self.articles.titles[articles.start] if len(articles) == 1 else f"articles {articles.start + 1}"
        path = self.folder / str(tokens) / f"{title.replace('/', ' ')}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.write_text(text, encoding="utf-8")
        asked = [each for each in self.articles.questions if each.article in articles and each.paragraph in text]
        return Document(path, text, random.Random(self.seed).sample(asked, len(asked)))

    def asked(self, documents: Sequence[Document], count: int) -> list[tuple[Document, sets.Question]]:
        """A different document each time."""
        rows = zip(*([(document, each) for each in document.questions] for document in documents), strict=False)
        return [pair for row in rows for pair in row][:count]


def in_turn(number: int, contenders: Mapping[str, Callable[[], Result]]) -> dict[str, Result]:
    """Each round starts with another contender, so that none always follows the same one."""
    names, results = list(contenders), {}
    for name in names[number % len(names) :] + names[: number % len(names)]:
        time.sleep(_SETTLE_SECONDS)
        results[name] = contenders[name]()
    return {name: results[name] for name in names}
