"""What the suites share: their data, a workspace, work that can be continued, and the bare engine."""

import json
import random
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import sets

import kpedge
from kpedge.engine.generation import Sampling, Token, generate
from kpedge.runtime.chat_model import ChatModel
from kpedge.units import format_time

Row = dict[str, Any]

ANSWER_TOKENS = 64


class Lab:
    def __init__(self, data: Path, model: str, folder: Path, count: int, seed: int) -> None:
        self.data, self.model, self.count, self.seed = data, model, count, seed
        self.folder = folder.absolute() / Path(model).name
        self._workspace: kpedge.Workspace | None = None

    def articles(self, name: str, paragraphs: int | None = None, skipped: int = 0) -> sets.Articles:
        """Cut to that many paragraphs, if a number is given, after those that are skipped."""
        file = self.data / f"{name}.jsonl"
        whole = sets.load(file if file.exists() else file.with_suffix(".json"))
        texts = ["\n\n".join(text.split("\n\n")[skipped:][:paragraphs]) for text in whole.texts]
        return sets.Articles(whole.titles, texts, [q for q in whole.questions if q.paragraph in texts[q.article]])

    def rows(self, name: str) -> list[tuple[sets.Question, list[str]]]:
        """JSON Lines of {"id", "question", "answers"}, each with the texts of those of its "paragraphs" (a "title" and
        a "text") that are in its "supporting_titles"."""
        found = []
        for row in map(json.loads, (self.data / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()):
            texts = {each["title"]: each["text"] for each in row.get("paragraphs", ())}
            question = sets.Question(row["id"], row["question"], row["answers"], 0, "")
            found.append((question, [texts[title] for title in dict.fromkeys(row.get("supporting_titles", ()))]))
        return found

    def sample(self, questions: Sequence[sets.Question]) -> list[sets.Question]:
        """A larger count keeps those of a smaller one."""
        return random.Random(self.seed).sample(list(questions), len(questions))[: self.count]

    def open(self, home: str) -> kpedge.Workspace:
        """Closes the workspace before it."""
        self.close()
        self._workspace = kpedge.Workspace(self.folder / home, self.model)
        self._workspace.configure("disk_budget", "1TB")
        return self._workspace

    def library(
        self, home: str, articles: sets.Articles, built: Callable[[int], bool] = lambda _: True
    ) -> tuple[kpedge.Workspace, list[str]]:
        """A pack for each article, and their names. Those whose index is not `built` get no states."""
        workspace, names = self.open(home), []
        if not (folder := self.folder / f"{home}-articles").exists():
            articles.write(folder)
        for number, path in enumerate(articles.paths(folder)):
            _report(f"adding {home}", number, len(articles.texts), "")
            names += workspace.add(path, lazy=not built(number)).packs
        return workspace, names

    @property
    def llm(self) -> ChatModel:
        return (self._workspace or self.open("bare"))._loader.load()

    def each(self, name: str, questions: Sequence[sets.Question], work: Callable[[sets.Question], Row]) -> list[Row]:
        """Every result goes to a file at once, and is taken from there the next time."""
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / f"{name}-{self.seed}.jsonl"
        lines = file.read_text(encoding="utf-8").split("\n") if file.exists() else []
        # A line that was written to its end has a space there.
        done = dict(json.loads(line) for line in lines if line.endswith("}] "))
        missing, start = [each for each in questions if each.id not in done], time.monotonic()
        with file.open("a", encoding="utf-8") as ledger:
            for number, question in enumerate(missing, 1):
                done[question.id] = work(question)
                print("\n" + json.dumps([question.id, done[question.id]]), end=" ", file=ledger, flush=True)
                left = (time.monotonic() - start) / number * (len(missing) - number)
                _report(name, len(questions) - len(missing) + number, len(questions), f", {format_time(left)} left")
        return [done[each.id] for each in questions]

    def complete(self, tokens: Sequence[int], limit: int = ANSWER_TOKENS) -> list[Token]:
        """Greedily, after reading the tokens behind whatever the context holds."""
        self.llm.context.read(tokens)
        return list(generate(self.llm.context, Sampling(), limit))

    def answer(self, prompt: Sequence[int]) -> str:
        self.llm.context.begin(len(prompt) + ANSWER_TOKENS)
        return self.text([token.id for token in self.complete(prompt)])

    def text(self, tokens: Sequence[int]) -> str:
        return b"".join(map(self.llm.model.vocabulary.piece, tokens)).decode(errors="replace").strip()

    def setting(self) -> Row:
        found = (self._workspace or self.open("bare")).doctor()
        hardware = f"{found.backend} ({', '.join(found.devices)}), {found.threads} threads"
        return {"model": Path(self.model).name, "hardware": hardware, "engine": found.engine}

    def close(self) -> None:
        if self._workspace:
            self._workspace.close()


def _report(name: str, done: int, total: int, rest: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{name}: {done} of {total}{rest}", end="\n" * (done == total), file=sys.stderr, flush=True)
    elif done % max(total // 5, 1) == 0:
        print(f"{name}: {done} of {total}{rest}", file=sys.stderr, flush=True)
