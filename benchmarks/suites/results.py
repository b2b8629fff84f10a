"""Figures with their 95% intervals: as a table, as JSON and as a plot."""

import importlib.util
import json
import random
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from kpedge.evaluation import metrics

Sample = TypeVar("Sample")

_RESAMPLES = 1000


class Results:
    """A row has a value, the ends of its interval, and the size of its sample. One with no sample is left out."""

    def __init__(self, suite: str, seed: int) -> None:
        self._suite, self._seed = suite, seed
        self._tables: dict[str, dict[str, list[float]]] = {}

    def share(self, table: str, row: str, hits: Sequence[bool]) -> None:
        """With Wilson's interval."""
        if hits:
            values = sum(hits) / len(hits), *metrics.interval(sum(hits), len(hits))
            self._add(f"{table} (%)", row, [100 * value for value in values], len(hits))

    def statistic(
        self, table: str, row: str, samples: Sequence[Sample], of: Callable[[Sequence[Sample]], float | None]
    ) -> None:
        """With a bootstrap interval."""
        if samples and (value := of(samples)) is not None:
            pick = random.Random(self._seed)
            drawn = (of(pick.choices(samples, k=len(samples))) for _ in range(_RESAMPLES))
            cuts = statistics.quantiles([each for each in drawn if each is not None], n=40)
            self._add(table, row, [value, min(cuts[0], value), max(cuts[-1], value)], len(samples))

    def mean(self, table: str, row: str, values: Sequence[float]) -> None:
        self.statistic(table, row, values, statistics.fmean)

    def auroc(self, table: str, row: str, scored: Sequence[tuple[float, bool]]) -> None:
        self.statistic(table, row, scored, lambda part: metrics.auroc(*zip(*part, strict=True)))

    def write(self, folder: Path, setting: dict[str, Any]) -> None:
        for title, rows in self._tables.items():
            print(f"\n{title}")
            for name, (value, low, high, count) in rows.items():
                print(f"  {name:<44} {value:8.3g}  ({low:.3g} to {high:.3g}), n = {count}")
        folder.mkdir(parents=True, exist_ok=True)
        content = setting | {"seed": self._seed, "columns": ["value", "low", "high", "n"], "tables": self._tables}
        (folder / f"{self._suite}.json").write_text(json.dumps(content).replace("]}, ", "]},\n") + "\n")
        if importlib.util.find_spec("matplotlib"):
            self._plot(folder / f"{self._suite}.svg", f"{self._suite}: {setting['model']}, with 95% intervals")
        else:
            print("\nInstall matplotlib to get a plot too.")

    def _add(self, table: str, row: str, values: Sequence[float], count: int) -> None:
        self._tables.setdefault(table, {})[row] = [*(float(f"{value:.4g}") for value in values), count]

    def _plot(self, file: Path, title: str) -> None:
        from matplotlib import pyplot

        pyplot.rcParams.update({"svg.fonttype": "none", "font.size": 8, "svg.hashsalt": "kpedge"})
        heights = [len(rows) + 2 for rows in self._tables.values()]
        size = 7, 0.6 + 0.22 * sum(heights)
        figure, panels = pyplot.subplots(
            len(heights), figsize=size, height_ratios=heights, layout="constrained", squeeze=False
        )
        for panel, (name, rows) in zip(panels.flat, self._tables.items(), strict=True):
            errors = [[row[0] - row[1] for row in rows.values()], [row[2] - row[0] for row in rows.values()]]
            values = [row[0] for row in rows.values()]
            panel.errorbar(values, list(rows), xerr=[[max(e, 0) for e in side] for side in errors], fmt="o", ms=4)
            panel.set_title(name, loc="left", fontsize=8, fontweight="bold")
            panel.set_ylim(len(rows) - 0.5, -0.5)
            panel.spines[["top", "right"]].set_visible(False)
        figure.suptitle(title)
        figure.savefig(file, metadata={"Date": None, "Creator": None})
