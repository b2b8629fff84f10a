"""The time of an answer beside that of another checkout, question by question in turn.

    python benchmarks/beside_release.py DATA everyday ../release/.venv/bin/python --theirs smollm2-360m

Each side is one process with its own home, default settings, loaded models and all states built. Only the tuning part
of the set is asked, and a question that either side declines is left out.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import everyday

# It uses only what the manual of every release has.
_WORKER = """
import json, sys, kpedge
with kpedge.Workspace(sys.argv[1], sys.argv[2]) as workspace:
    workspace.add(*sys.argv[3:], pack="all")
    workspace.load()
    for line in sys.stdin:
        question, history = json.loads(line)
        answer = workspace.ask(question, history=history or None, max_tokens=96)
        print(json.dumps([answer.found, answer.timings.first_token_ms, answer.timings.total_ms]), flush=True)
"""
# The other side's threads spin for a moment after its answer.
_PAUSE_SECONDS = 0.1


def ask(side: subprocess.Popen[str], case: everyday.Case) -> list[float]:
    assert side.stdin and side.stdout
    time.sleep(_PAUSE_SECONDS)
    print(json.dumps([case.question, case.history]), file=side.stdin, flush=True)
    timed: list[float] = json.loads(side.stdout.readline())
    return timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("set", choices=everyday.NAMES)
    parser.add_argument("python", help="of the other checkout")
    parser.add_argument("--ours", default="granite-350m")
    parser.add_argument("--theirs", default="smollm2-360m")
    parser.add_argument("--documents", type=int, help="only the first so many, and the questions about them")
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--work", type=Path, default=Path("build/beside"))
    arguments = parser.parse_args()

    asked = everyday.load(arguments.set, arguments.data, arguments.work / "documents")
    cases = [case for case in asked.part(held_out=False) if case.has_answer and case.kind in everyday.PLAIN_KINDS]
    paths = [asked.folder]
    if arguments.documents:
        paths = sorted(asked.folder.iterdir())[: arguments.documents]
        cases = [case for case in cases if asked.folder / case.documents[0] in paths]
    cases = random.Random(0).sample(cases, min(arguments.questions + 1, len(cases)))
    sides = []
    for name, python, model in (
        ("ours", sys.executable, arguments.ours),
        ("theirs", arguments.python, arguments.theirs),
    ):
        home = arguments.work.resolve() / f"{name}-{arguments.set}"
        command = [python, "-P", "-c", _WORKER, str(home), model, *map(str, paths)]
        sides.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        ask(sides[-1], cases[0])
    rounds = [[ask(side, case) for side in sides] for case in cases[1:]]
    for side in sides:
        side.communicate()

    pairs = [(ours, theirs) for ours, theirs in rounds if ours[0] and theirs[0]]
    for column, name in ((1, "first token"), (2, "whole answer")):
        mine, others = ([pair[side][column] for pair in pairs] for side in (0, 1))
        low, middle, high = statistics.quantiles(one / other for one, other in zip(mine, others, strict=True))
        print(
            f"{name}, {len(pairs)} pairs: mean {statistics.mean(mine):.0f} ms against {statistics.mean(others):.0f}, "
            f"{sum(mine) / sum(others):.2f}×; median ratio {middle:.2f} ({low:.2f} to {high:.2f})"
        )


if __name__ == "__main__":
    main()
