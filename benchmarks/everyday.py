"""Sets of questions as people ask them, with their documents, and the rules by which an answer is right."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import sets

NAMES = ("everyday", "papers", "facts", "searches", "reports", "xquad_de", "chats", "contracts")
PLAIN_KINDS = ("fact", "yes-no", "follow-up", "identity", "formats", "language", "list")
# These are asked of the question's own document, and the others of all documents as one pack.
_ASKED_ALONE = ("reports", "contracts")
_NOT_KNOWN = re.compile(r"\bI (?:do not|don't) know|could not find", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """A right answer matches all `must` and no `must_not`; or holds one of `answers`; or is mostly `evidence`."""

    question: str
    history: Sequence[tuple[str, str]]
    documents: Sequence[str]
    kind: str = "fact"
    must: Sequence[str] = ()
    must_not: Sequence[str] = ()
    answers: Sequence[str] = ()
    evidence: Sequence[str] = ()

    @property
    def has_answer(self) -> bool:
        return bool(self.must or self.answers or self.evidence)

    def is_right(self, answer: str) -> bool:
        start = " ".join(answer.split()[: 80 if self.must else 60])
        if _NOT_KNOWN.search(start):
            return False
        if self.must or self.answers:
            return self._matches(start) and not any(re.search(each, start, re.IGNORECASE) for each in self.must_not)
        new = _long_words(start) - _long_words(self.question)
        return len(new) >= 2 and len(new & _long_words(" ".join(self.evidence))) >= 0.6 * len(new)

    def is_held_by(self, path: str, text: str) -> bool:
        """Whether that text of that file has what the answer needs. For a yes or a no, only the file is known."""
        if not any(Path(path).as_posix().endswith(name) for name in self.documents):
            return False
        if self.must or self.answers:
            return self.kind == "yes-no" or self._matches(text)
        found = _long_words(text)
        wanted = [_long_words(each) for each in self.evidence]
        return any(len(each & found) >= max(0.5 * min(len(each), len(found)), 2) for each in wanted)

    def _matches(self, text: str) -> bool:
        if self.must:
            return all(re.search(each, text, re.IGNORECASE) for each in self.must)
        return any(f" {_plain(each)} " in f" {_plain(text)} " for each in self.answers)


@dataclass(frozen=True)
class QuestionSet:
    folder: Path
    cases: Sequence[Case]
    is_asked_alone: bool

    def part(self, *, held_out: bool) -> list[Case]:
        """Every third question is held out. Read those only for a final figure."""
        return [case for number, case in enumerate(self.cases) if (number % 3 == 2) == held_out]


def load(name: str, data: Path, work: Path) -> QuestionSet:
    """Writes the documents under `work`, unless they come as files."""
    if name in ("everyday", "papers"):
        folder = (data if name == "everyday" else Path(__file__).parent) / name
        cases = []
        for line in (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines():
            row = json.loads(line)
            history = [(question, answer) for question, answer in row["history"]]
            cases.append(Case(row["question"], history, row["sources"], row["kind"], row["must"], row["must_not"]))
        return QuestionSet(folder / "documents", cases, is_asked_alone=False)
    if name.startswith("xquad"):
        articles = sets.load(data / f"{name}.jsonl")
        names = [path.name for path in articles.paths(work)]
        documents = dict(zip(names, articles.texts, strict=True))
        cases = [Case(each.text, [], [names[each.article]], answers=each.answers) for each in articles.questions]
    else:
        content = json.loads((data / "real" / f"{name}.json").read_text(encoding="utf-8"))
        documents, cases = content["documents"], []
        for row in content["questions"]:
            history = [(question, answer) for question, answer in row["history"]]
            cases.append(
                Case(row["question"], history, [row["document"]], answers=row["answers"], evidence=row["evidence"])
            )
    if not (folder := work / name).exists():
        folder.mkdir(parents=True)
        for file, text in documents.items():
            (folder / file).write_text(text, encoding="utf-8")
    return QuestionSet(folder, cases, name in _ASKED_ALONE)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _long_words(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text.lower()) if len(word) > 3 or word.isdigit()}
