"""Whether the entropy at one token foretells a wrong answer, and whether forcing that token mends it.

An answer is a sentence, so its fact starts at the first word that the question lacks. A cue is one token, put there.
"""

import functools
import random
import statistics

import sets

import kpedge
from kpedge.engine.tail import common_length
from suites import watching
from suites.lab import ANSWER_TOKENS, Lab, Row
from suites.results import Results

_POSITIONS = (1, 2, 4, 8, 16)


def first_token(lab: Lab, results: Results) -> None:
    """On the odd rows of NQ-open and the odd articles of XQuAD."""
    articles = lab.articles("xquad_en")
    workspace, _ = lab.library("xquad", articles)
    for name, packs, pool in (
        ("closed-book", list[str](), [question for question, _ in lab.rows("nq_open")[1::2]]),
        ("with packs", None, [question for question in articles.questions if question.article % 2]),
    ):
        work = functools.partial(_examine, lab, workspace, packs, pool)
        rows = [row for row in lab.each(f"first-token {name}", lab.sample(pool), work) if row]
        results.share("right", name, [row["right"] for row in rows])
        for signal in dict.fromkeys(signal for row in rows for signal in row["signals"]):
            scored = [(row["signals"][signal], row["right"]) for row in rows if signal in row["signals"]]
            results.auroc(f"AUROC, {name}", signal, scored)
        for cue in ("oracle cue", "random cue", "retrieved cue"):
            results.share(f"errors mended, {name}", cue, [row[cue] for row in rows if cue in row and not row["right"]])
        results.share(
            f"right answers kept, {name}",
            "retrieved cue",
            [row["retrieved cue"] for row in rows if "retrieved cue" in row and row["right"]],
        )


def _examine(
    lab: Lab, workspace: kpedge.Workspace, packs: list[str] | None, pool: list[sets.Question], question: sets.Question
) -> Row:
    answer, watched = watching.ask(workspace, question.text, packs=packs)
    if answer.confidence is None or not watched:
        return {}
    draft = watched.draft
    entropies, fact = [step.entropy for step in draft.steps], draft.doubts(question.text)[0]
    signals = {f"entropy at token {at}": -entropies[at - 1] for at in _POSITIONS if at <= len(entropies)}
    signals |= {
        "entropy at the fact's first token": -fact.entropy,
        "mean entropy": -statistics.mean(entropies),
        "kpedge's confidence": answer.confidence,
    }
    right = sets.is_right(answer.text, question)
    cues = {"oracle cue": question.answers[0], "random cue": random.Random(question.id).choice(pool).answers[0]}
    cues = {} if right else cues
    if draft.grounds.cue:
        cues["retrieved cue"] = draft.grounds.cue.text
    before = draft.text[: max((step.end for step in draft.steps if step.end < fact.end), default=0)].rstrip()
    mended = {name: sets.is_right(_cued(lab, watched.prompt, before, cue), question) for name, cue in cues.items()}
    return {"right": right, "signals": signals, **mended}


def _cued(lab: Lab, prompt: list[int], before: str, cue: str) -> str:
    """The context still holds the prompt."""
    context, encode = lab.llm.context, lab.llm.model.vocabulary.encode
    whole = encode(f"{before} {cue}".strip())
    # Where digits are single tokens, the space before a number is one too, and would be no cue.
    length = common_length(encode(before), whole) + 1
    start = whole[: length + (lab.text(whole[:length]) == before)]
    context.rewind(len(prompt))
    rest = lab.complete([*prompt[context.position :], *start], max(ANSWER_TOKENS - len(start), 8))
    return lab.text([*start, *(token.id for token in rest)])
