"""Writes kpedge/claims/weights.json, fitted to the even articles of SQuAD and the even rows of NQ-open.

    python benchmarks/fit_evidence.py DATA cue "with passages" alone --folder work

cue            where the answer stands in the routed bank. It needs no answers of the model
with passages  whether an answer is right, from plain answers and from the attempts of --careful
alone          the same, with no passages

Fit them in that order: each uses those before it. DATA is as for evaluate.py.
"""

import argparse
import contextlib
import dataclasses
import functools
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from unittest import mock

import numpy as np
import sets
from numpy.typing import NDArray
from suites import watching
from suites.lab import Lab, Row
from suites.trust import PARAGRAPHS

import kpedge
from kpedge.answer import careful, plan
from kpedge.answer.appraiser import Appraiser
from kpedge.answer.plans import Grounds
from kpedge.answer.thread import Thread
from kpedge.claims import calibration, cues, weights
from kpedge.claims.judging import Step, Written
from kpedge.claims.scene import Scene
from kpedge.documents.passages import Passage
from kpedge.store.packs import Excerpt

RIDGE = 2.0
ALONE = ("constant", "entropy at the fact", "mean surprise")


def fit_cues(lab: Lab) -> dict[str, float]:
    articles = lab.articles("squad")
    workspace, cases = lab.library("declining-squad-None", articles, lambda _: False)[0], []
    home, runtime = workspace._open_call()
    for question in articles.questions:
        if question.article % 2 == 0 and (route := watching.route(workspace, question.text)):
            chosen = plan._whole_bank(route, Thread(), home, runtime).grounds
            scene = Scene(question.text, chosen.seen, chosen.best)
            places, columns = cues.features(scene)
            spans = [_answer_spans(excerpt.passage.text, question) for excerpt in scene.seen]
            right = [
                word.root not in scene.weights and any(word.start in span for span in spans[scene.owners[number]])
                for number, _, word in places
            ]
            cases += [(columns, np.array(right))] if any(right) else []
    names = sorted({name for columns, _ in cases for name in columns})
    tables = [(np.stack([each.get(name, 0.0 * right) for name in names], 1), right) for each, right in cases]
    return dict(zip(names, _softmax_regression(tables).tolist(), strict=True))


def fit_answers(lab: Lab) -> dict[str, float]:
    cases = []
    for question, row in _careful_rows(lab):
        (narrow, attempts), (wide, _) = _recall(question, row, row["seen"]), _recall(question, row, None)
        for written in attempts if narrow.cues else ():
            if claim := (wide if written.is_retry else narrow).leading(written):
                cases.append((claim.features, sets.is_right(written.text, question)))
    return _logistic_regression(cases)


def fit_alone(lab: Lab) -> dict[str, float]:
    questions, cases = lab.sample([question for question, _ in lab.rows("nq_open")[::2]]), []
    rows = lab.each("fit-alone", questions, functools.partial(_attempts, lab.open("bare"), []))
    for question, row in zip(questions, rows, strict=True):
        appraiser, [written] = _recall(question, row, 0)
        if claim := appraiser.leading(written):
            cases.append(({name: claim.features[name] for name in ALONE}, sets.is_right(written.text, question)))
    return _logistic_regression(cases)


def _careful_rows(lab: Lab) -> list[tuple[sets.Question, Row]]:
    """An answer that is in doubt gets every attempt, however good an earlier one is."""
    articles = lab.articles("squad", PARAGRAPHS)
    workspace, _ = lab.library("squad", articles)
    questions = lab.sample([question for question in articles.questions if question.article % 2 == 0])
    with mock.patch.object(careful, "_ENOUGH", math.inf):
        rows = lab.each("fit-careful", questions, functools.partial(_attempts, workspace, None))
    return [(question, row) for question, row in zip(questions, rows, strict=True) if row]


def _answer_spans(passage: str, question: sets.Question) -> list[range]:
    golds = question.answers if sets.holds_answer(passage, question) else []
    return [range(at, at + len(gold)) for gold in golds for at in range(len(passage)) if passage.startswith(gold, at)]


def _softmax_regression(tables: Sequence[tuple[NDArray[np.float64], NDArray[np.bool_]]]) -> NDArray[np.float64]:
    """By damped Newton steps. In the last ones, the words of an answer that are easiest to find count for more."""
    fitted = np.zeros(tables[0][0].shape[1])
    for step, damping in enumerate((0.3, 0.6, 0.6, 1, 1, 1, 1)):
        slope, curvature = fitted.copy(), np.eye(fitted.size)
        for rows, right in tables:
            chances = np.exp((scores := rows @ fitted) - scores.max())
            chances /= chances.sum()
            mean, target = chances @ rows, right * (np.sqrt(chances) if step > 3 else 1.0)
            slope += mean - target @ rows / target.sum()
            curvature += (rows * chances[:, None]).T @ rows - np.outer(mean, mean)
        fitted -= damping * np.linalg.solve(curvature, slope)
    return fitted


def _attempts(workspace: kpedge.Workspace, packs: list[str] | None, question: sets.Question) -> Row:
    if not (attempts := watching.ask(workspace, question.text, packs=packs, careful=True)[1]):
        return {}
    first = attempts[0].plan.grounds
    return {
        "passages": [dataclasses.asdict(each) for each in (*first.seen, *first.beyond)],
        "seen": len(first.seen),
        "routed": first.seen.index(first.best) if first.best in first.seen else None,
        "attempts": [dataclasses.asdict(each.written) for each in attempts],
    }


def _recall(question: sets.Question, row: Row, passages: int | None) -> tuple[Appraiser, list[Written]]:
    seen = [Excerpt(**each | {"passage": Passage(**each["passage"])}) for each in row["passages"][:passages]]
    chosen = Grounds(seen=seen, best=None if row["routed"] is None else seen[row["routed"]])
    attempts = [Written(**each | {"steps": [Step(**step) for step in each["steps"]]}) for each in row["attempts"]]
    return watching.appraiser(question.text, chosen), attempts


def _logistic_regression(cases: Sequence[tuple[Mapping[str, float], bool]]) -> dict[str, float]:
    names = list(dict.fromkeys(name for features, _ in cases for name in features))
    table = np.array([[features.get(name, 0) for name in names] for features, _ in cases], float)
    fitted = calibration.regress(table, np.array([right for _, right in cases], float), RIDGE)
    return dict(zip(names, fitted.tolist(), strict=True))


def main() -> None:
    fits = {"cue": fit_cues, "with passages": fit_answers, "alone": fit_alone}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=fits)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--questions", type=int, default=700)
    parser.add_argument("--folder", type=Path, default=Path("build/evaluation"))
    options = parser.parse_args()
    with contextlib.closing(Lab(options.data, options.model, options.folder, options.questions, 0)) as lab:
        for part in options.parts:
            fitted = {name: round(weight, 2) for name, weight in fits[part](lab).items()}
            weights.FILE.write_text(json.dumps(json.loads(weights.FILE.read_text()) | {part: fitted}, indent=1) + "\n")
            weights.of.cache_clear()


if __name__ == "__main__":
    main()
