"""What retrieval costs: tokens read over several steps, and finding one of many facts."""

import dataclasses
import functools
import random
import statistics
import time

import retrieval
import sets

import kpedge
from kpedge.runtime.prompt import Exchange
from suites import watching
from suites.lab import ANSWER_TOKENS, Lab, Row
from suites.results import Results

_STEPS = 5
_FACTS = (100, 1000, 5000)


def tokens(lab: Lab, results: Results) -> None:
    """A step is one more question of a chat about an XQuAD article. RAG adds the best passage for it to its text."""
    articles = lab.articles("xquad_en")
    workspace, _ = lab.library("xquad", articles)
    prompts = lab.llm.prompts

    def work(opening: sets.Question) -> Row:
        others = [each for each in articles.questions if each.article == opening.article and each != opening]
        chat, passages, row = workspace.chat(), dict[str, None](), {}
        for step, question in enumerate([opening, *random.Random(opening.id).sample(others, _STEPS - 1)], 1):
            history = [Exchange(asked, answer.text) for asked, answer in zip(chat.questions, chat.answers, strict=True)]
            passages |= dict.fromkeys(hit.text for hit in workspace.search(question.text, k=1))
            row[f"kpedge, step {step}"] = chat.ask(question.text, max_tokens=ANSWER_TOKENS).usage.prefilled_tokens
            row[f"RAG, step {step}"] = len(prompts.encode("\n\n".join(passages), question.text, history=history))
        return row

    rows = lab.each("tokens", lab.sample(articles.questions)[: max(lab.count // _STEPS, 2)], work)
    for name in sorted(rows[0]):
        results.mean("tokens read for a question", name, [row[name] for row in rows])


def routing(lab: Lab, results: Results) -> None:
    for count in _FACTS:
        facts, workspace = retrieval.invented_facts(count), lab.open(f"facts{count}")
        workspace.add(facts=facts.write(lab.folder / f"facts{count}-file")[0], pack="facts", lazy=True)
        workspace.load()
        questions = lab.sample([dataclasses.replace(each, id=each.text) for each in facts.questions])
        rows = lab.each(f"routing{count}", questions, functools.partial(_route, workspace))
        results.share("the fact is in the routed bank", f"{count:,} facts", [row["bank"] for row in rows])
        results.share("the fact is the best match", f"{count:,} facts", [row["best"] for row in rows])
        results.statistic("routing, median (ms)", f"{count:,} facts", [row["ms"] for row in rows], statistics.median)


def _route(workspace: kpedge.Workspace, question: sets.Question) -> Row:
    start = time.perf_counter()
    route = watching.route(workspace, question.text)
    return {
        "ms": (time.perf_counter() - start) * 1000,
        "bank": bool(route and question.paragraph in route.bank.text),
        "best": bool(route and route.best and route.best.passage.text == question.paragraph),
    }
