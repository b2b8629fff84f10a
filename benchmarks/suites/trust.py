"""Confidence, --careful, the marks of claims, and declining.

Only the odd articles are asked about: the weights were fitted to the even ones.
"""

import dataclasses
import functools
import itertools
import random
import shutil
import statistics
from collections.abc import Sequence

import sets

import kpedge
from kpedge.answer.writer import Attempt
from kpedge.claims.words import Kind, Word, words
from kpedge.evaluation import scoring
from suites import watching
from suites.lab import Lab, Row
from suites.results import Results

# Of each SQuAD article. That makes about two banks.
PARAGRAPHS = 10
_BINS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_DONORS = ("from another article", "from the same passage")


def claims(lab: Lab, results: Results) -> None:
    """On later paragraphs than those of `careful`, since the bar for a ✓ was raised after a run on those."""
    workspace, articles, pool = _library(lab, skipped=PARAGRAPHS)

    def work(question: sets.Question) -> Row:
        row, attempts = _ask(workspace, question, careful=False)
        if row["right"] and row["checked"]:
            donors = zip(_DONORS, (articles.texts[question.article - 1], question.paragraph), strict=True)
            row["swaps"] = {name: _swap(question, attempts[0], text) for name, text in donors}
        return row

    rows = lab.each("claims", questions := lab.sample(pool), work)
    scored = _scored(rows)
    results.share("right", "all answers", [row["right"] for row in rows])
    results.share("right", "those whose claims are all ✓", [row["right"] for row in rows if row["checked"]])
    results.share("all ✓", "of the right answers", [row["checked"] for row in rows if row["right"]])
    results.auroc("AUROC", "confidence", scored)
    _report_whole_words(results, questions, rows)
    for low, high in itertools.pairwise(_BINS):
        if inside := [pair for pair in scored if low <= pair[0] < high]:
            name = f"{low} to {high} (mean {statistics.mean(confidence for confidence, _ in inside):.2f})"
            results.share("right, by uncalibrated confidence", name, [right for _, right in inside])
    for donor in _DONORS:
        verdicts = [verdict for row in rows if (verdict := row.get("swaps", {}).get(donor))]
        results.share("a swapped answer loses its ✓", donor, [verdict != "supported" for verdict in verdicts])
        results.share("a swapped answer gets a ✗", donor, [verdict == "contradicted" for verdict in verdicts])


def _report_whole_words(results: Results, questions: Sequence[sets.Question], rows: Sequence[Row]) -> None:
    """By the rule of `kpedge eval`."""
    rows = [
        row | {"right": any(scoring.contains(row["text"], each) for each in question.answers)}
        for row, question in zip(rows, questions, strict=True)
    ]
    results.share("as whole words", "right, of the all ✓", [row["right"] for row in rows if row["checked"]])
    results.share("as whole words", "all ✓, of the right", [row["checked"] for row in rows if row["right"]])
    results.auroc("AUROC", "as whole words", _scored(rows))


def careful(lab: Lab, results: Results) -> None:
    workspace, _, pool = _library(lab)

    def work(question: sets.Question) -> Row:
        # Whichever comes second finds the bank in the context.
        order = random.Random(question.id).sample([False, True], 2)
        return {"careful" if each else "plain": _ask(workspace, question, careful=each)[0] for each in order}

    rows = lab.each("careful", lab.sample(pool), work)
    for way in ("plain", "careful"):
        results.share("right", way, [row[way]["right"] for row in rows])
        results.mean("seconds", way, [row[way]["seconds"] for row in rows])
    pairs = [(row["careful"], row["plain"]) for row in rows]
    results.mean("points gained", "careful", [100.0 * (new["right"] - old["right"]) for new, old in pairs])
    for field, name in (("seconds", "mean time"), ("tokens", "mean length")):
        results.statistic("careful against plain", name, pairs, functools.partial(_ratio, field))
    results.share("answers tried again", "careful", [new["attempts"] > 1 for new, _ in pairs])
    results.auroc("AUROC", "careful", _scored([new for new, _ in pairs]))


def declining(lab: Lab, results: Results) -> None:
    """By routing alone: the few answers in which the model itself says so are not counted."""
    libraries = {"SQuAD, 10 paragraphs each": ("squad", PARAGRAPHS), "SQuAD, whole articles": ("squad", None)}
    libraries |= {f"XQuAD, {file.stem[6:]}": (file.stem, None) for file in sorted(lab.data.glob("xquad_*.jsonl"))}
    for title, (name, paragraphs) in libraries.items():
        articles, home = lab.articles(name, paragraphs), f"declining-{name}-{paragraphs}"
        workspace, names = lab.library(home, articles, lambda _: False)
        questions = sorted(lab.sample([q for q in articles.questions if q.article % 2]), key=lambda q: q.article)
        present, absent = lab.each(home, questions, functools.partial(_route, workspace)), []
        for article, own in itertools.groupby(questions, lambda question: question.article):
            shutil.copytree(lab.folder / home, lab.folder / "without", dirs_exist_ok=True)
            (workspace := lab.open("without")).remove(names[article])
            absent += lab.each(f"{home}-without", list(own), functools.partial(_route, workspace))
        results.share("declined, with the article removed", title, [row["declined"] for row in absent])
        results.share("declined, with it present", title, [row["declined"] for row in present])


def _route(workspace: kpedge.Workspace, question: sets.Question) -> Row:
    return {"declined": not watching.route(workspace, question.text)}


def _ratio(field: str, pairs: Sequence[tuple[Row, Row]]) -> float:
    return float(sum(new[field] for new, _ in pairs) / sum(old[field] for _, old in pairs))


def _library(lab: Lab, skipped: int = 0) -> tuple[kpedge.Workspace, sets.Articles, list[sets.Question]]:
    articles = lab.articles("squad", PARAGRAPHS, skipped)
    workspace, _ = lab.library(f"squad{skipped or ''}", articles)
    workspace.load()
    return workspace, articles, [each for each in articles.questions if each.article % 2]


def _ask(workspace: kpedge.Workspace, question: sets.Question, *, careful: bool) -> tuple[Row, list[Attempt]]:
    answer, attempts = watching.ask(workspace, question.text, careful=careful)
    row = {
        "text": answer.text,
        "right": answer.found and sets.is_right(answer.text, question),
        "confidence": answer.confidence,
        "checked": {claim.verdict for claim in answer.claims or ()} == {"supported"},
        "seconds": answer.timings.total_ms / 1000,
        "tokens": answer.usage.generated_tokens,
        "attempts": len(attempts),
    }
    return row, attempts


def _scored(rows: list[Row]) -> list[tuple[float, bool]]:
    return [(row["confidence"], row["right"]) for row in rows if row["confidence"] is not None]


def _swap(question: sets.Question, attempt: Attempt, donor: str) -> str | None:
    """The worst verdict once a number, date or name of the fact is another of the donor's. None if there is none.

    The entropies stay those of the right answer, so only the comparison with the passages can notice.
    """
    written, pick, gold = attempt.written, random.Random(question.id), " ".join(question.answers)
    stems = {word.stem for word in words(gold)} - {word.stem for word in words(question.text)}
    if not (own := [word for word in words(written.text) if word.is_exact and word.stem in stems]):
        return None
    old = pick.choice(own)
    if not (others := [word for word in words(donor) if _could_replace(word, old, donor) and word.stem not in stems]):
        return None
    new = pick.choice(others).text
    moved = [dataclasses.replace(s, end=s.end + (len(new) - len(old.text)) * (s.end >= old.end)) for s in written.steps]
    swapped = dataclasses.replace(written, text=written.text[: old.start] + new + written.text[old.end :], steps=moved)
    verdicts = {
        claim.verdict
        for claim in watching.appraiser(question.text, attempt.plan.grounds).appraise(swapped).claims or ()
    }
    return next((each for each in ("contradicted", "unverified") if each in verdicts), "supported")


def _could_replace(word: Word, old: Word, text: str) -> bool:
    opens_sentence = text[: word.start].rstrip()[-1:] in ("", ".")
    is_alike = word.kind is old.kind and word.text.isalpha() == old.text.isalpha()
    return is_alike and not (word.kind is Kind.NAME and opens_sentence)
