"""`kpedge eval`: asks questions whose answers are known, and can calibrate the confidence by the result."""

import contextlib
import dataclasses
import math
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from kpedge import storage
from kpedge.answer import pipeline
from kpedge.answer.question import Question
from kpedge.claims import calibration
from kpedge.claims.calibration import Calibration
from kpedge.errors import KpedgeError
from kpedge.evaluation import invented, metrics, questions
from kpedge.evaluation.questions import Case
from kpedge.ingest import add
from kpedge.ingest.intake import PathLike
from kpedge.results import Answer, Evaluation, Miss
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home

ANSWER_TOKENS = 96
# With fewer answers, a calibration would say more about chance than about the model.
_LEAST_ANSWERS = 20


def evaluate(
    home: Home,
    runtime: Runtime,
    file: PathLike | None,
    packs: Sequence[str] | None,
    limit: int | None,
    *,
    calibrate: bool,
) -> Evaluation:
    if limit is not None and limit < 1:
        raise KpedgeError(f"limit cannot be {limit}. Give 1 or more.")
    if file is None and packs is not None:
        raise KpedgeError("Invented facts are not in your packs. Give a file of questions, or name no pack.")
    text, cases = invented.gazetteer() if file is None else ("", questions.read(file, runtime.reporter))
    cases = cases[:limit]
    if calibrate:
        _require_enough(len(cases), "questions")
    if file is not None and not home.library.read(lambda stored: stored.select(packs)):
        raise KpedgeError("There are no packs to ask. `kpedge add PATH` makes one; without a file, facts are invented.")
    with _holding(home, runtime, text) if text else contextlib.nullcontext(home.path) as folder:
        asked = Home(folder)
        asked.calibrations = None if calibrate else home.path
        answers = _ask(asked, runtime, cases, packs)
    right = [_is_right(case, answer) for case, answer in zip(cases, answers, strict=True)]
    if calibrate:
        answers = _calibrate(home, runtime, answers, right)
    return _sum_up(home, runtime, cases, answers, right)


@contextlib.contextmanager
def _holding(home: Home, runtime: Runtime, text: str) -> Iterator[Path]:
    """A home of its own, on the user's disk but outside the budget."""
    storage.make_private_folder(home.path)
    with storage.writing_to(home.path):
        scratch = tempfile.TemporaryDirectory(dir=home.path, prefix=".eval-")
    with scratch as folder:
        storage.write_file(file := Path(folder, "invented facts.md"), text.encode())
        runtime.loader.load()  # Its notices are for the user, and those of `add` are not.
        add.add(
            Home(Path(folder)),
            runtime.reporting_to(runtime.reporter.progress_only()),
            [file],
            None,
            None,
            None,
            None,
            lazy=False,
        )
        yield Path(folder)


def _ask(home: Home, runtime: Runtime, cases: Sequence[Case], packs: Sequence[str] | None) -> list[Answer]:
    runtime.speed()
    advance, answers = runtime.reporter.task(f"Asking {len(cases):,} questions", len(cases), "steps"), []
    for case in cases:
        question = Question(case.question, max_tokens=ANSWER_TOKENS, packs=packs)
        turn = pipeline.drain(pipeline.answer(question, home, runtime.reporting_to(runtime.reporter.silent())))
        answers.append(turn.answer)
        advance(1)
    return answers


def _is_right(case: Case, answer: Answer) -> bool:
    if not case.answers:
        return not answer.found
    return answer.found and any(metrics.contains(answer.text, expected) for expected in case.answers)


def _require_enough(count: int, what: str) -> None:
    if count < _LEAST_ANSWERS:
        raise KpedgeError(
            f"Calibrating needs {_LEAST_ANSWERS} {what}, and there are {count}. Give more, ideally 100; or give no "
            "file, to use invented facts."
        )


def _calibrate(home: Home, runtime: Runtime, answers: Sequence[Answer], right: Sequence[bool]) -> list[Answer]:
    """Returns the answers with their new confidence."""
    scores = {
        number: math.log(answer.confidence / (1 - answer.confidence))
        for number, answer in enumerate(answers)
        if answer.confidence and answer.sources
    }
    _require_enough(len(scores), "questions that the packs answer")
    fitted = Calibration.fit(list(scores.values()), [right[number] for number in scores])
    if not calibration.save(home.path, runtime.llm.origin.model, fitted):
        raise KpedgeError(
            f"Cannot save the calibration in {home.path}. Check the free space and the permissions there."
        )
    return [
        dataclasses.replace(answer, confidence=round(fitted.chance(scores[number]), 3)) if number in scores else answer
        for number, answer in enumerate(answers)
    ]


def _sum_up(
    home: Home, runtime: Runtime, cases: Sequence[Case], answers: Sequence[Answer], right: Sequence[bool]
) -> Evaluation:
    pairs = list(zip(answers, right, strict=True))
    judged = [(answer.confidence, each) for answer, each in pairs if answer.confidence is not None]
    confidences = [confidence for confidence, _ in judged]
    supported = [each for answer, each in pairs if {claim.verdict for claim in answer.claims or ()} == {"supported"}]
    return Evaluation(
        model=runtime.loader.source().name,
        questions=len(cases),
        right=sum(right),
        accuracy=sum(right) / len(cases),
        interval=list(metrics.interval(sum(right), len(cases))),
        declined=sum(not answer.found for answer in answers),
        supported=len(supported),
        supported_right=sum(supported),
        mean_confidence=statistics.mean(confidences) if confidences else None,
        auroc=metrics.auroc(confidences, [each for _, each in judged]),
        calibrated=calibration.load(home.path, runtime.llm.origin.model, runtime.llm.model.path.name) is not None,
        misses=[
            Miss(case.question, case.answers, answer.text, answer.confidence, next(iter(answer.sources), None))
            for case, (answer, each) in zip(cases, pairs, strict=True)
            if not each
        ],
    )
