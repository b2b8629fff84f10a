"""Samples, summed up as medians with their quartiles: as text, as JSON and as a plot."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

OURS = "kpedge"


def spread(values: Sequence[float]) -> list[float]:
    """The lower quartile, the median and the upper quartile."""
    return statistics.quantiles(values, n=4, method="inclusive") if values[1:] else [values[0]] * 3


class Table:
    """One measure. Each contender has a sample of every round, so that ratios are taken within a round."""

    def __init__(self, title: str, unit: str) -> None:
        self.title, self.unit = title, unit
        self.samples: dict[str, list[float]] = defaultdict(list)

    def summary(self) -> dict[str, Any]:
        rows = {}
        for name, values in self.samples.items():
            rows[name] = {"samples": len(values), "mean": statistics.mean(values), "quartiles": spread(values)}
            if name != OURS and self.unit in ("ms", "MB") and len(ours := self.samples.get(OURS, ())) == len(values):
                rows[name]["times_kpedge"] = spread([value / our for value, our in zip(values, ours, strict=True)])
        return {"unit": self.unit, "rows": rows}


class Report:
    """Adds to the file, so that scenarios can be run one at a time."""

    def __init__(self, file: Path, setting: dict[str, Any]) -> None:
        self._file = file
        self._tables: dict[str, Table] = {}
        self._results = json.loads(file.read_text()) if file.exists() else {"tables": {}}
        self._results |= setting

    def add(self, title: str, unit: str, contender: str, value: float) -> None:
        self._tables.setdefault(title, Table(title, unit)).samples[contender].append(value)

    def flush(self) -> None:
        for title, table in self._tables.items():
            self._results["tables"][title] = summary = _rounded(table.summary())
            lines = [_line(name, row, table.unit) for name, row in summary["rows"].items()]
            print(f"\n{title} ({table.unit})", *lines, sep="\n", flush=True)
        self._tables.clear()
        self._file.write_text(json.dumps(self._results, separators=(",", ":")).replace('}}},"', '}}},\n"') + "\n")

    def plot(self, file: Path) -> None:
        from matplotlib import pyplot

        tables = {title: table for title, table in self._results["tables"].items() if table["unit"] != "% right"}
        pyplot.rcParams.update({"svg.fonttype": "none", "font.size": 8, "svg.hashsalt": "kpedge"})
        rows = math.ceil(len(tables) / 2)
        figure, panels = pyplot.subplots(rows, 2, figsize=(11, 1.7 * rows), layout="constrained", squeeze=False)
        for panel in panels.flat[len(tables) :]:
            panel.remove()
        for panel, (title, table) in zip(panels.flat, tables.items(), strict=False):
            low, middle, high = zip(*(row["quartiles"] for row in table["rows"].values()), strict=True)
            errors = [[b - a for a, b in zip(*pair, strict=True)] for pair in ((low, middle), (middle, high))]
            colours = ["#20618c" if name.startswith(OURS) else "#aab2ba" for name in table["rows"]]
            bars = panel.barh(list(table["rows"]), middle, xerr=errors, color=colours, error_kw={"linewidth": 0.8})
            panel.bar_label(bars, [_number(value) for value in middle], padding=3)
            panel.set_title(f"{title} ({table['unit']})", loc="left", fontsize=8, fontweight="bold")
            panel.set(xticks=[], xlim=(0, max(high) * 1.15), ylim=(len(middle) - 0.5, -0.5))
            panel.spines[["top", "right", "bottom"]].set_visible(False)
        figure.suptitle(f"{self._results['model']} on {self._results['hardware']}: medians and quartiles")
        figure.savefig(file, metadata={"Date": None, "Creator": None})


def _line(name: str, row: dict[str, Any], unit: str) -> str:
    if unit == "% right":
        return f"  {name:<33} {row['mean']:.1f} of {row['samples']}"
    low, middle, high = map(_number, row["quartiles"])
    text = f"  {name:<33} {middle} ({low} to {high}; mean {_number(row['mean'])} of {row['samples']})"
    return text + (
        "; {1:.2f}× kpedge ({0:.2f} to {2:.2f})".format(*row["times_kpedge"]) if "times_kpedge" in row else ""
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    return (
        list(map(_rounded, value))
        if isinstance(value, list)
        else round(value, 3)
        if isinstance(value, float)
        else value
    )
