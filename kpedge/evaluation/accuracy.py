"""`kpedge eval`: asks questions whose answers are known, and can calibrate the confidence by the result."""

import contextlib
import dataclasses
import math
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from kpedge import storage
from kpedge.chat import answering
from kpedge.chat.job import Job
from kpedge.chat.question import Question
from kpedge.chat.turn import drain
from kpedge.errors import KpedgeError
from kpedge.evaluation import invented, questions, scoring
from kpedge.evaluation.questions import Case
from kpedge.evidence import calibration
from kpedge.evidence.calibration import Calibration
from kpedge.library.intake import PathLike
from kpedge.results import Answer, Evaluation, Miss
from kpedge.upkeep import adding

ANSWER_TOKENS = 96
# With fewer answers, a calibration would say more about chance than about the model.
_LEAST_ANSWERS = 20


def evaluate(
    job: Job, file: PathLike | None, packs: Sequence[str] | None, limit: int | None, *, calibrate: bool
) -> Evaluation:
    if limit is not None and limit < 1:
        raise KpedgeError(f"limit cannot be {limit}. Give 1 or more.")
    if file is None and packs is not None:
        raise KpedgeError("Invented facts are not in your packs. Give a file of questions, or name no pack.")
    text, cases = invented.gazetteer() if file is None else ("", questions.read(file, job.reporter))
    cases = cases[:limit]
    if calibrate:
        _require_enough(len(cases), "questions")
    if file is not None and not job.library.read(lambda stored: stored.select(packs)):
        raise KpedgeError("There are no packs to ask. `kpedge add PATH` makes one; without a file, facts are invented.")
    with _holding(job, text) if text else contextlib.nullcontext(job.home) as home:
        answers = _ask(job, home, cases, packs, None if calibrate else job.calibration)
    right = [_is_right(case, answer) for case, answer in zip(cases, answers, strict=True)]
    if calibrate:
        answers = _calibrate(job, answers, right)
    return _sum_up(job, cases, answers, right)


@contextlib.contextmanager
def _holding(job: Job, text: str) -> Iterator[Path]:
    """A home of its own, on the user's disk but outside the budget."""
    storage.make_private_folder(job.home)
    with storage.writing_to(job.home):
        scratch = tempfile.TemporaryDirectory(dir=job.home, prefix=".eval-")
    with scratch as folder:
        storage.write_file(file := Path(folder, "invented facts.md"), text.encode())
        job.loader.load()  # Its notices are for the user, and those of `add` are not.
        own = Job(Path(folder), job.loader, job.embeddings, job.reporter.progress_only())
        adding.add(own, [file], None, None, None, None, lazy=False)
        yield Path(folder)


def _ask(
    job: Job, home: Path, cases: Sequence[Case], packs: Sequence[str] | None, calibrated: Calibration | None
) -> list[Answer]:
    job.runtime.speed()
    advance, answers = job.reporter.task(f"Asking {len(cases):,} questions", len(cases), "steps"), []
    for case in cases:
        own = Job(home, job.loader, job.embeddings, job.reporter.silent())
        own.calibration = calibrated
        answers.append(drain(answering.from_packs(own, Question(case.question, max_tokens=ANSWER_TOKENS), packs)))
        advance(1)
    return answers


def _is_right(case: Case, answer: Answer) -> bool:
    if not case.answers:
        return not answer.found
    return answer.found and any(scoring.contains(answer.text, expected) for expected in case.answers)


def _require_enough(count: int, what: str) -> None:
    if count < _LEAST_ANSWERS:
        raise KpedgeError(
            f"Calibrating needs {_LEAST_ANSWERS} {what}, and there are {count}. Give more, ideally 100; or give no "
            "file, to use invented facts."
        )


def _calibrate(job: Job, answers: Sequence[Answer], right: Sequence[bool]) -> list[Answer]:
    """Returns the answers with their new confidence."""
    scores = {
        number: math.log(answer.confidence / (1 - answer.confidence))
        for number, answer in enumerate(answers)
        if answer.confidence and answer.sources
    }
    _require_enough(len(scores), "questions that the packs answer")
    job.calibration = fitted = Calibration.fit(list(scores.values()), [right[number] for number in scores])
    if not calibration.save(job.home, job.runtime.origin.model, fitted):
        raise KpedgeError(f"Cannot save the calibration in {job.home}. Check the free space and the permissions there.")
    return [
        dataclasses.replace(answer, confidence=round(fitted.chance(scores[number]), 3)) if number in scores else answer
        for number, answer in enumerate(answers)
    ]


def _sum_up(job: Job, cases: Sequence[Case], answers: Sequence[Answer], right: Sequence[bool]) -> Evaluation:
    pairs = list(zip(answers, right, strict=True))
    judged = [(answer.confidence, each) for answer, each in pairs if answer.confidence is not None]
    confidences = [confidence for confidence, _ in judged]
    supported = [each for answer, each in pairs if {claim.verdict for claim in answer.claims or ()} == {"supported"}]
    return Evaluation(
        model=job.loader.source().name,
        questions=len(cases),
        right=sum(right),
        accuracy=sum(right) / len(cases),
        interval=list(scoring.interval(sum(right), len(cases))),
        declined=sum(not answer.found for answer in answers),
        supported=len(supported),
        supported_right=sum(supported),
        mean_confidence=statistics.mean(confidences) if confidences else None,
        auroc=scoring.auroc(confidences, [each for _, each in judged]),
        calibrated=job.calibration is not None,
        misses=[
            Miss(case.question, case.answers, answer.text, answer.confidence, next(iter(answer.sources), None))
            for case, (answer, each) in zip(cases, pairs, strict=True)
            if not each
        ],
    )
