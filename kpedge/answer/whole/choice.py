"""Which finding stands for each document of a comparison. Of several, the one of the others' shape does."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from kpedge.answer.whole.findings import Finding
from kpedge.claims.units import Measure
from kpedge.runtime.runtime import Runtime

# The least cover at which words alone show what a figure is, and the least lead in score that leaves no doubt.
COVERED, _LEAD = 0.6, 1.0
# The reader's log-odds at which it vouches for a figure in other words than the question's: some, or all.
_READ, _READ_ALONE = 0.0, 5.0
# The least closeness in meaning for a figure in other words: by itself, and if it is like another document's.
_CLOSE, _RELATED = 0.8, 0.2
# Turns a lead in cosine into score.
_PER_COSINE = 20.0
_ALTERNATIVES = ({Measure.MONEY, Measure.PERCENT}, {Measure.DATE, Measure.DURATION})


def prices(options: Sequence[Sequence[Finding]]) -> list[tuple[Finding | None, bool]]:
    """Each document's price, and whether it is sure."""
    chosen: list[tuple[Finding | None, bool]] = []
    shape = _common_shape(options)
    for own in options:
        likely = [each for each in own if each.cover > 0]
        if not likely:
            chosen.append((None, False))
            continue
        best = max(likely, key=lambda each: (each.cover, _fits(each, shape)))
        chosen.append((best, best.cover >= 1 / 2 and _leads(best, own)))
    return chosen


def values(
    options: Sequence[Sequence[Finding]], runtime: Runtime, *, has_words: bool
) -> list[tuple[Finding | None, bool]]:
    """Each document's finding, and whether it is sure."""
    vouched = [[each for each in own if _is_vouched(each, own) or not has_words] for own in options]
    shape = _common_shape([own[:3] for own in vouched]) if any(vouched) else _common_shape(options)
    if shape is None:  # Where the others answer in words, so does a sentence that happens to have a figure.
        options, vouched = ([list(map(_as_line, own)) for own in each] for each in (options, vouched))
    chosen: list[tuple[Finding | None, bool]] = []
    for own, sure in zip(options, vouched, strict=True):
        fitting = [each for each in own if _fits(each, shape)]
        best = next((each for each in fitting if each in sure), None)
        sure = [each for each in sure if _may_stand_for(each, shape)]
        if sure and (not best or sure[0].score > best.score + 2 * _LEAD):
            best = sure[0]
        chosen.append((best, bool(best and (has_words or len(own) == 1) and _leads(best, [*fitting, *sure[:1]]))))

    models = [(best, own) for (best, _), own in zip(chosen, options, strict=True) if best and _fits(best, shape)]
    for at, own in enumerate(options):
        fitting = [each for each in own if _fits(each, shape)]
        if not chosen[at][0] and fitting:
            close = fitting[0] if (fitting[0].closeness or 0) >= _CLOSE else None
            chosen[at] = (_counterpart(fitting, models, runtime) if models and runtime.embedder() else close), False
    return chosen


def _counterpart(
    own: Sequence[Finding], models: Sequence[tuple[Finding, Sequence[Finding]]], runtime: Runtime
) -> Finding | None:
    """The one that says in other words what the `models` say, each of which comes with the rest of its document.

    It has to be nearer in meaning to them than to anything else of that shape that their documents say.
    """
    known = [best for best, _ in models]
    others = [
        each for best, rest in models for each in rest if _shape(each) == _shape(best) and each.clause != best.clause
    ]
    clauses = [re.sub(r"\d+", "0", each.clause) for each in (*own, *known, *others)]
    vectors = runtime.embeddings.embed(clauses, runtime.reporter.check)
    cosines = np.einsum("iw,jw->ij", vectors[: len(own)], vectors[len(own) :])
    leads = cosines[:, : len(known)].max(axis=1) - cosines[:, len(known) :].max(axis=1, initial=0)
    likely = [each for each, lead in zip(own, leads, strict=True) if lead > 0 and (each.closeness or 0) >= _RELATED]
    return max(likely, key=lambda each: each.score + _PER_COSINE * float(leads[own.index(each)]), default=None)


def _is_vouched(finding: Finding, own: Sequence[Finding]) -> bool:
    """By the words near it, or by the reader, which also takes any figure of the right kind if there is no better."""
    is_read = finding.margin is not None and finding.margin >= _READ
    is_near = finding.cover >= COVERED / 1.5 or (finding.margin or 0) >= _READ_ALONE
    return finding.cover >= COVERED or (is_read and finding.cover >= max(each.cover for each in own) and is_near)


def _leads(best: Finding, others: Sequence[Finding]) -> bool:
    """Whether every other value is clearly less likely."""
    rest = [
        each
        for each in others
        if each is not best and each.figure and best.figure and not each.figure.equals(best.figure)
    ]
    return all(each.score <= best.score - _LEAD for each in rest)


def _as_line(finding: Finding) -> Finding:
    return dataclasses.replace(finding, figure=None, clause=finding.line.text)


def _shape(finding: Finding) -> object:
    return finding.figure.shape if finding.figure else None


def _fits(finding: Finding, shape: object) -> bool:
    return _shape(finding) == shape or bool(shape and finding.figure and finding.figure.is_nothing)


def _may_stand_for(finding: Finding, shape: object) -> bool:
    """One deposit may be a sum and another a share, but no length says how long the work takes."""
    if not (finding.figure and isinstance(shape, tuple)) or _fits(finding, shape):
        return True
    return finding.figure.measure is shape[0] or {finding.figure.measure, shape[0]} in _ALTERNATIVES


def _common_shape(options: Sequence[Sequence[Finding]]) -> object:
    """The one with which the documents' best scores add up to most."""
    floor = min((each.score for own in options for each in own), default=0) - 1
    shapes = dict.fromkeys(_shape(each) for own in options for each in own)
    totals = {
        shape: sum(max((each.score for each in own if _fits(each, shape)), default=floor) for own in options)
        for shape in shapes
    }
    return max(totals, key=lambda shape: totals[shape], default=None)
