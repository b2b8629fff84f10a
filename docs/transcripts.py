"""Runs the manual's `console` examples with granite-350m, and writes their output into the pages.

    python docs/transcripts.py [PAGE...]

Each page gets an empty home and a copy of examples/. Times are left out, so `git diff` shows what has really changed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]

_BLOCK = re.compile(r"(?<=```console\n).*?(?=^```)", re.DOTALL | re.MULTILINE)
_TIME = re.compile(r"\b(about|first token in) [\d.,]+ (?:ms|s|min)\b")
# A terminal shows a bar in place of such a line, and then clears it.
_PROGRESS = re.compile(r"(?m)^.*\.\.\.\n")


def rewrite(page: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        shutil.copytree(ROOT / "examples", folder / "examples")
        text = _BLOCK.sub(lambda block: _transcript(block[0], folder), page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


def _transcript(block: str, folder: Path) -> str:
    text = ""
    for command in re.findall(r"(?m)^\$ (.+)", block):
        output = _output(command, folder).rstrip()
        text += f"$ {command}\n{output}\n\n" if output else f"$ {command}\n"
    return text.rstrip() + "\n"


def _output(command: str, folder: Path) -> str:
    environment = os.environ | {
        "KPEDGE_HOME": str(folder / "home"),
        "KPEDGE_MODEL": "granite-350m",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    done = subprocess.run(
        f"({command}) 2>&1", shell=True, cwd=folder, env=environment, input="", capture_output=True, encoding="utf-8"
    )
    output = done.stdout.replace(f"{folder}{os.sep}", "")
    return _TIME.sub(r"\1 …", _PROGRESS.sub("", output))


if __name__ == "__main__":
    for each in [*map(Path, sys.argv[1:])] or [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        rewrite(each)
