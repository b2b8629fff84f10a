"""What each way of shrinking a state costs: on prose, on a table of numbers, and with two documents in one prompt."""

import contextlib
import functools
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import sets

from kpedge.engine import batch, relinking
from kpedge.engine.batch import Start
from kpedge.kv import cells, quantization
from kpedge.kv.cells import Layer
from kpedge.kv.state import Blob, State
from kpedge.store import state_file
from suites.lab import Lab, Row
from suites.packs import report_right
from suites.results import Results
from suites.subject import Subject

ANSWER_TOKENS = 48
# The constants of compaction were chosen on this article of XQuAD.
TUNED_ON = 4

_TIMED = 4
# The state that each way starts from, and the bits of its keys and values.
_WAYS = {
    "full": ("full", 16, 16),
    "8 bits": ("full", 8, 8),
    "4 bits": ("full", 4, 4),
    "compact 2x": ("compact2", 16, 16),
    "compact 4x": ("compact4", 16, 16),
    "evict 4x": ("evict4", 16, 16),
    "compact 2x, 4 bits": ("compact2", 4, 4),
}
_PARTS = {"4-bit keys": ("full", 4, 16), "4-bit values": ("full", 16, 4), "evict 2x": ("evict2", 16, 16)}


def subjects(lab: Lab, count: int) -> list[Subject]:
    """The articles with most questions for their length, until there are enough: fitting takes most of the time."""
    articles, found = lab.articles("xquad_en"), list[Subject]()
    asked = Counter(each.article for each in articles.questions if each.article != TUNED_ON)
    for number in sorted(asked, key=lambda each: len(articles.texts[each]) / asked[each]):
        if sum(len(each.questions) for each in found) < count:
            own = [each for each in articles.questions if each.article == number]
            found.append(Subject(lab, str(number), articles.texts[number], own))
    return found


def prose(lab: Lab, results: Results) -> None:
    _compare(lab, results, "shrink", subjects(lab, lab.count), _WAYS)


def parts(lab: Lab, results: Results) -> None:
    _compare(lab, results, "shrink-parts", subjects(lab, lab.count), {"full": _WAYS["full"], **_PARTS})


def table(lab: Lab, results: Results) -> None:
    """Invented, and written as kpedge writes a spreadsheet."""
    pick, lines, questions = random.Random(lab.seed), [], []
    for name in pick.sample(
        [a + b for a in ("Ka", "Lo", "Mi", "Ven", "Dra", "Sul") for b in ("ton", "ria", "mar", "wick", "den")], 30
    ):
        row = {column: str(pick.randrange(100, 1000)) for column in ("staff", "sales", "stock")}
        lines.append("; ".join(f"{column}: {value}" for column, value in {"branch": name, **row}.items()))
        for column, value in row.items():
            questions.append(sets.Question(name + column, f"What is the {column} of branch {name}?", [value], 0, ""))
    subject = Subject(lab, f"table{lab.seed}", "\n".join(lines), lab.sample(questions))
    _compare(lab, results, "shrink-table", [subject], _WAYS | {"evict 2x": _PARTS["evict 2x"]})


def several(lab: Lab, results: Results) -> None:
    """Two states that were shrunk alone, the second moved behind the first. Half of the questions are about each."""
    first, second, *_ = subjects(lab, 1000)
    questions = [question for each in (first, second) for question in lab.sample(each.questions)[: lab.count // 2]]
    context = lab.llm.context
    rope, shift = relinking.rope_of(context), lab.llm.prompts.bank_tokens(first.text)

    def joined(way: tuple[str, int, int]) -> Blob:
        one, other = (quantization.unpack(each.stored(*way)) for each in (first, second))
        pairs = zip(cells.layers(one), cells.layers(other := rope.moved(other, shift)), strict=True)
        layers = [Layer(np.vstack([a.keys, b.keys]), np.vstack([a.values, b.values])) for a, b in pairs]
        return cells.build(layers, other.next_position, context.layout).blob

    rows = _rows(lab, "shrink-two", questions, {name: functools.partial(joined, way) for name, way in _WAYS.items()})
    _report(results, questions, rows)


def _compare(
    lab: Lab, results: Results, suite: str, banks: Sequence[Subject], ways: Mapping[str, tuple[str, int, int]]
) -> None:
    rows = []
    for bank in banks:
        rows += _rows(
            lab, suite, bank.questions, {name: functools.partial(bank.stored, *way) for name, way in ways.items()}
        )
    _report(results, [question for bank in banks for question in bank.questions], rows)
    timed = [row for row in rows if "seconds" in row["full"]]
    for name in list(ways)[1:]:
        results.statistic("times smaller", name, rows, functools.partial(_smaller, name))
        ratios = [row[name]["seconds"] / row["full"]["seconds"] for row in timed]
        results.statistic("first token, as a multiple of the full state's", name, ratios, statistics.median)


def _smaller(name: str, rows: Sequence[Row]) -> float:
    return float(sum(row["full"]["bytes"] for row in rows) / sum(row[name]["bytes"] for row in rows))


def _report(results: Results, questions: list[sets.Question], rows: Sequence[Row]) -> None:
    report_right(results, questions, [{name: each["answer"] for name, each in row.items()} for row in rows])
    for name in list(rows[0])[1:]:
        results.mean("KL from the full state, for each token of its answer", name, [row[name]["kl"] for row in rows])


def _rows(
    lab: Lab, suite: str, questions: Sequence[sets.Question], ways: Mapping[str, Callable[[], Blob]]
) -> list[Row]:
    measured = functools.cache(lambda: _measure(lab, questions, {name: make() for name, make in ways.items()}))
    return lab.each(suite, questions, lambda question: measured()[questions.index(question)])


def _measure(lab: Lab, questions: Sequence[sets.Question], stored: Mapping[str, Blob]) -> list[Row]:
    context, prompts, rows = lab.llm.context, lab.llm.prompts, [Row() for _ in questions]
    tails = [prompts.encode("Text.", each.text)[prompts.bank_tokens("Text.") :] for each in questions]
    full = quantization.unpack(stored["full"])
    answers = batch.complete(context, [Start(full, tail) for tail in tails], ANSWER_TOKENS)
    ends = np.cumsum([len(answer) for answer in answers])[:-1]
    for name, blob in stored.items():
        saved = quantization.unpack(blob)
        logs = np.array([each for _, each in batch.predict(context, [Start(saved, tail) for tail in tails], answers)])
        if name == "full":
            teacher, chances = logs, np.exp(logs)
        divergences = np.split(np.einsum("tv,tv->t", chances, teacher - logs), ends)
        own = _own_answers(lab, saved, tails, answers, [each.tolist() for each in np.split(logs.argmax(1), ends)])
        for row, answer, divergence in zip(rows, own, divergences, strict=True):
            row[name] = {"answer": lab.text(answer), "kl": float(divergence.mean()), "bytes": blob.size}
    _time(lab, stored, tails[:_TIMED], rows)
    return rows


def _own_answers(
    lab: Lab, saved: State, tails: Sequence[list[int]], theirs: Sequence[list[int]], choices: Sequence[list[int]]
) -> list[list[int]]:
    """Up to the first token at which it would choose otherwise, a greedy answer is known already."""
    own, open_ended = list(theirs), []
    for number, (answer, chosen) in enumerate(zip(theirs, choices, strict=True)):
        if answer != chosen:
            own[number] = chosen[: next(at for at, token in enumerate(chosen) if token != answer[at]) + 1]
            open_ended += [] if lab.llm.model.vocabulary.ends_turn(own[number][-1]) else [number]
    starts = [Start(saved, [*tails[number], *own[number]]) for number in open_ended]
    limit = ANSWER_TOKENS - min((len(own[number]) for number in open_ended), default=0)
    for number, rest in zip(open_ended, batch.complete(lab.llm.context, starts, limit), strict=True):
        own[number] = [*own[number], *rest][:ANSWER_TOKENS]
    return own


def _time(lab: Lab, stored: Mapping[str, Blob], tails: Sequence[list[int]], rows: Sequence[Row]) -> None:
    """Maps, checks, expands and restores a file, and reads the question. The better of two tries counts."""
    context, file = lab.llm.context, lab.folder / "states" / "timed"
    for row, tail in [*zip(rows, tails, strict=False)] * 2:
        for name, blob in stored.items():
            file.write_bytes(b"".join(state_file.encode(blob, lab.llm.origin, "", "")))
            start = time.perf_counter()
            context.restore(state_file.read(file)[1], 4096)
            context.read(tail)
            context.logits()
            row[name]["seconds"] = min(time.perf_counter() - start, row[name].get("seconds", 1e9))
    with contextlib.suppress(OSError):
        file.unlink()
