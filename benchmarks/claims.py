"""How many truths and falsehoods `kpedge check` ticks, with papers/ as one pack. The claims are model-labelled.

python benchmarks/claims.py --held-out
"""

import argparse
import collections
import json
from pathlib import Path

import sets

import kpedge

PAPERS = Path(__file__).with_name("papers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--held-out", action="store_true", help="only every third claim")
    parser.add_argument("--model", default="granite-350m")
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"))
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in (PAPERS / "claims.jsonl").read_text(encoding="utf-8").splitlines()]
    ticks = collections.defaultdict(list)
    with kpedge.Workspace(arguments.work / "home-papers", arguments.model) as workspace:
        workspace.add(PAPERS / "documents", pack="papers", lazy=True)
        for row in rows[2::3] if arguments.held_out else rows:
            ticks["truths" if row["true"] else "falsehoods"].append(
                workspace.check(row["claim"]).verdict == "supported"
            )
    for name, ticked in ticks.items():
        print(f"{name} with ✓: {sets.share(ticked)}")


if __name__ == "__main__":
    main()
