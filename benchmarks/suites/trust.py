"""Confidence, --careful, the marks of claims, and declining.

Only the odd articles are asked about: all weights and bars were fitted to the even ones.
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
from kpedge.chat.appraisal import Appraiser
from kpedge.chat.finding import Finder
from kpedge.chat.writing import Attempt
from kpedge.evidence.words import Kind, Word, words
from suites import watching
from suites.lab import Lab, Row
from suites.results import Results

# Of each SQuAD article. That makes about two banks.
PARAGRAPHS = 10
_BINS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_DONORS = ("from another article", "from the same passage")


def trust(lab: Lab, results: Results) -> None:
    articles = lab.articles("squad", PARAGRAPHS)
    workspace, _ = lab.library("squad", articles)
    workspace.load()

    def work(question: sets.Question) -> Row:
        row: Row = {}
        # Whichever comes second finds the bank in the context.
        for careful in random.Random(question.id).sample([False, True], 2):
            answer, attempts = watching.ask(workspace, question.text, careful=careful)
            row["careful" if careful else "plain"] = {
                "text": answer.text,
                "right": answer.found and sets.is_right(answer.text, question),
                "confidence": answer.confidence,
                "checked": _is_checked(answer.claims),
                "seconds": answer.timings.total_ms / 1000,
                "tokens": answer.usage.generated_tokens,
                "attempts": len(attempts),
            }
            if not careful and row["plain"]["right"] and row["plain"]["checked"]:
                others = articles.texts[question.article - 1], question.paragraph
                row["swaps"] = {
                    name: _swap(question, attempts[0], text) for name, text in zip(_DONORS, others, strict=True)
                }
        return row

    rows = lab.each("trust", lab.sample([each for each in articles.questions if each.article % 2]), work)
    for way in ("plain", "careful"):
        _report(results, way, [row[way] for row in rows])
    pairs = [(row["careful"], row["plain"]) for row in rows]
    results.mean("--careful", "points gained", [100.0 * (new["right"] - old["right"]) for new, old in pairs])
    for field, name in (("seconds", "mean time"), ("tokens", "mean length")):
        results.statistic("--careful, against plain", name, pairs, functools.partial(_ratio, field))
    results.share("answers tried again", "careful", [new["attempts"] > 1 for new, _ in pairs])
    for donor in _DONORS:
        verdicts = [verdict for row in rows if (verdict := row.get("swaps", {}).get(donor))]
        results.share("a swapped answer loses its ✓", donor, [verdict != "supported" for verdict in verdicts])
        results.share("a swapped answer gets a ✗", donor, [verdict == "contradicted" for verdict in verdicts])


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
    job = workspace._job()
    return {
        "declined": not Finder(job, job.library, job.library.read(lambda packs: packs.names())).route(question.text)
    }


def _ratio(field: str, pairs: Sequence[tuple[Row, Row]]) -> float:
    return float(sum(new[field] for new, _ in pairs) / sum(old[field] for _, old in pairs))


def _is_checked(claims: list[kpedge.Claim] | None) -> bool:
    return {claim.verdict for claim in claims or ()} == {"supported"}


def _report(results: Results, way: str, rows: list[Row]) -> None:
    results.share("right", way, [row["right"] for row in rows])
    scored = [(row["confidence"], row["right"]) for row in rows if row["confidence"] is not None]
    results.auroc("AUROC of the confidence", way, scored)
    results.share("right, of those whose claims are all ✓", way, [row["right"] for row in rows if row["checked"]])
    results.share("all ✓, of the right answers", way, [row["checked"] for row in rows if row["right"]])
    results.mean("seconds", way, [row["seconds"] for row in rows])
    for low, high in itertools.pairwise(_BINS) if way == "plain" else ():
        if inside := [pair for pair in scored if low <= pair[0] < high]:
            name = f"{low} to {high} (mean {statistics.mean(confidence for confidence, _ in inside):.2f})"
            results.share("right, by uncalibrated confidence", name, [right for _, right in inside])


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
        claim.verdict for claim in Appraiser(question.text, attempt.plan, "", None).appraise(swapped).claims or ()
    }
    return next((each for each in ("contradicted", "unverified") if each in verdicts), "supported")


def _could_replace(word: Word, old: Word, text: str) -> bool:
    opens_sentence = text[: word.start].rstrip()[-1:] in ("", ".")
    is_alike = word.kind is old.kind and word.text.isalpha() == old.text.isalpha()
    return is_alike and not (word.kind is Kind.NAME and opens_sentence)
