"""What following a folder costs: `add` of identical files, and a question's look at files that have not changed.

    python benchmarks/folders.py --model smollm2-135m

Each figure is a ratio within this run. The look is timed as the difference between two whole `kpedge ask` processes on
the same text: one pack follows its folder, and the other was given the same documents as bytes, and follows nothing.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import kpedge

_QUESTION = "When does ferry 7 leave?"
# A file newer than this is compared by its content, since its times could hide a second change.
_SETTLING_SECONDS = 2.1


def write(folder: Path, texts: list[str]) -> dict[str, bytes]:
    contents = {f"{number // 100}/note-{number}.txt": text.encode() for number, text in enumerate(texts)}
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return contents


def time_add(place: Path, model: str | None, copies: int) -> float:
    write(place / "docs", ["The ferry leaves at nine, and the crossing takes forty minutes."] * copies)
    with kpedge.Workspace(place / "home", model) as workspace:
        workspace.configure("embedding_model", "off")
        workspace.load()
        start = time.perf_counter()
        workspace.add(place / "docs", lazy=True)
        return time.perf_counter() - start


def time_ask(home: Path, model: str | None) -> float:
    command = [
        sys.executable,
        "-m",
        "kpedge",
        "ask",
        _QUESTION,
        "--max-tokens",
        "16",
        *["--model", model or ""] * bool(model),
    ]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | {"KPEDGE_HOME": str(home)}, capture_output=True, check=True)
    return time.perf_counter() - start


def time_look(place: Path, model: str | None, files: int, runs: int, *, in_git: bool) -> tuple[float, float]:
    """The median seconds of a question about a pack that follows nothing, and of what following the folder adds."""
    texts = [f"Ferry {number} leaves pier {number % 9} at {number % 24}:15." for number in range(files)]
    contents = write(place / "docs", texts)
    if in_git:
        (place / "docs/.git").mkdir()
        (place / "docs/.gitignore").write_text("*.log\nbuild/\n")
    time.sleep(_SETTLING_SECONDS)
    for home, paths in (("follows", [place / "docs"]), ("plain", [])):
        with kpedge.Workspace(place / home, model) as workspace:
            workspace.configure("embedding_model", "off")
            workspace.add(*paths, contents=None if paths else contents, pack="docs", lazy=True)
        for _ in range(2):  # The second question saves the bank's state.
            time_ask(place / home, model)
    pairs = [(time_ask(place / "plain", model), time_ask(place / "follows", model)) for _ in range(runs)]
    return statistics.median(plain for plain, _ in pairs), statistics.median(more - plain for plain, more in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--copies", type=int, default=200, help="the smaller number of identical files")
    parser.add_argument("--files", type=int, nargs="+", default=[2000])
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        few = time_add(Path(scratch, "few"), options.model, options.copies)
        many = time_add(Path(scratch, "many"), options.model, 10 * options.copies)
        print(f"add of {options.copies:,} identical files: {few:.2f} s; of ten times as many: {many / few:.1f}× that")
        for files in options.files:
            for in_git in (False, True):
                place = Path(scratch, f"{files}-{in_git}")
                plain, more = time_look(place, options.model, files, options.runs, in_git=in_git)
                where = f"{files:,} files{' in a repository' * in_git}"
                print(f"ask among {where}: {plain:.2f} s, and the look adds {1000 * more:.0f} ms ({more / plain:.1%})")


if __name__ == "__main__":
    main()
