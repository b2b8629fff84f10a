"""Writes kpedge/shrink/losses.json, the points of accuracy that `kpedge shrink NAME` shows, from benchmarks/results.

Run it after storing new results of the suites `shrink` or `training`, or of small_states.py.
"""

import json
from pathlib import Path

FILE = Path(__file__).parents[1] / "kpedge/shrink/losses.json"

_RESULTS = Path(__file__).with_name("results")
# For each suite, the row of the whole text, and the rows that the advice offers.
_ROWS = {
    "shrink": ("full", ("8 bits", "4 bits", "compact 2x", "compact 2x, 4 bits")),
    "training": ("full text", ("cartridge 8x", "LoRA, joint")),
}


def content() -> str:
    losses = {}
    for suite, (full, ways) in _ROWS.items():
        result = json.loads((_RESULTS / f"{suite}.json").read_bytes())
        right = {way: row[result["columns"].index("value")] for way, row in result["tables"]["right (%)"].items()}
        for way in ways:
            study = f"kpedge's evaluation of {result['model']}"
            if way == "cartridge 8x":  # The advice may offer another ratio.
                study += ", at 8×"
            # A gain is within chance, and counts as no loss.
            losses[way] = {"points": max(round(right[full] - right[way], 1), 0.0), "study": study}
    small = json.loads((_RESULTS / "small-states.json").read_bytes())
    lost = max(round(small["right (%)"]["full"] - small["right (%)"]["shrunk"], 1), 0.0)
    losses[f"{small['ratio']:g}x"] = {"points": lost, "study": f"kpedge's evaluation of {small['model']}, on facts"}
    return json.dumps(losses, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    FILE.write_text(content(), encoding="utf-8")
