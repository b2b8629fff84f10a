"""Declining a question whose article is not in the library."""

import functools
import itertools
import shutil

import sets

import kpedge
from suites import watching
from suites.lab import Lab, Row
from suites.results import Results

# Of each SQuAD article. That makes about two banks.
PARAGRAPHS = 10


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
