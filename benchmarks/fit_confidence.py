"""Fits the confidence in kpedge/claims/weights.json to answers that accuracy.py has kept.

    python benchmarks/fit_confidence.py build/accuracy/*-tuning.json

Run accuracy.py with --absent first, and never fit to its held-out part.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from kpedge.claims import calibration, confidence

RIDGE = 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    rows = [row for file in parser.parse_args().files for row in json.loads(file.read_text())]
    rows = [row for row in rows if row["signals"] and not row["declined"]]
    features = [confidence.Signals(**row["signals"]).features() for row in rows]
    names = list(dict.fromkeys(name for each in features for name in each))
    table = np.array([[each.get(name, 0) for name in names] for each in features], float)
    fitted = calibration.regress(table, np.array([row["right"] for row in rows], float), RIDGE)
    weights = json.loads(confidence.FILE.read_text())
    weights["with passages"] = dict(zip(names, fitted.round(2).tolist(), strict=True))
    confidence.FILE.write_text(json.dumps(weights, indent=1) + "\n")
    print(f"{len(rows)} answers: {weights['with passages']}")


if __name__ == "__main__":
    main()
