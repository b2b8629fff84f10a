"""`kpedge eval`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from kpedge.cli.options import in_workspace, model_option, pack_option
from kpedge.cli.screen import Screen, table
from kpedge.display import place, shortened

if TYPE_CHECKING:
    from kpedge import Workspace
    from kpedge.results import Evaluation, Miss

_LINE = 240
# Of the invented questions, which the user cannot improve on.
_EXAMPLES = 3


@click.command("eval")
@click.argument("file", required=False)
@pack_option
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Ask only the first N questions.")
@click.option("--calibrate", is_flag=True, help="Fit this model's confidence to the result, and keep that.")
@model_option
@in_workspace
def evaluate(
    workspace: Workspace, screen: Screen, file: str | None, packs: tuple[str, ...], limit: int | None, calibrate: bool
) -> None:
    """Score questions whose answers you know, and list the misses.

    FILE is JSON Lines or CSV, with the columns `question` and `answers`. In CSV, put | between answers that are equally
    right. Without FILE, the questions are about invented facts.
    """
    if packs and file is None:
        raise click.UsageError("--pack needs a FILE of questions about it.")
    found = workspace.evaluate(file, packs=packs or None, limit=limit, calibrate=calibrate)
    misses = [line for miss in found.misses[: None if file else _EXAMPLES] for line in _describe(miss)]
    screen.result(found, [*misses, *table(list(_figures(found)))])
    if calibrate:
        screen.note(f"The confidence of {found.model} is now calibrated{'' if file else ', on invented facts'}.")


def _describe(miss: Miss) -> Iterator[str]:
    yield f"Missed: {shortened(miss.question, _LINE)}"
    yield f"  expected  {shortened(' | '.join(miss.answers), _LINE) or 'that the packs do not hold it'}"
    yield f"  answered  {shortened(miss.answer, _LINE)}"
    if miss.source:
        yield f"  source    {shortened(place(miss.source), _LINE)}"
    yield ""


def _figures(found: Evaluation) -> Iterator[tuple[str, str]]:
    low, high = found.interval
    yield (
        "Right",
        f"{found.right:,} of {found.questions:,}: {found.accuracy:.0%} (95% interval {low:.0%} to {high:.0%})",
    )
    yield "Declined", f"{found.declined:,}"
    yield "All claims ✓", f"{found.supported:,}, of which {found.supported_right:,} right"
    if found.mean_confidence is not None:
        state = "calibrated" if found.calibrated else "uncalibrated; --calibrate fits it"
        yield "Confidence", f"{found.mean_confidence:.0%} on average ({state})"
    if found.auroc is not None:
        yield "", f"higher for a right answer than for a wrong one {found.auroc:.0%} of the time (AUROC)"
