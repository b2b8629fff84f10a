"""Asks two questions about a handbook, each in a new process, and shows what the second one saved."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HANDBOOK = os.path.relpath(Path(__file__).with_name("handbook.md"))


def ask(question: str, home: str) -> Any:
    print(f'\n$ kpedge ask "{question}" {HANDBOOK}', flush=True)
    command = [sys.executable, "-m", "kpedge", "ask", question, HANDBOOK, "--json"]
    done = subprocess.run(command, env=os.environ | {"KPEDGE_HOME": home}, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    result = json.loads(done.stdout)
    usage, seconds = result["usage"], result["timings"]["first_token_ms"] / 1000
    print(result["answer"])
    print(f"  Source: {result['sources'][0]['location']}")
    print(
        f"  {usage['restored_tokens']} tokens restored, {usage['prefilled_tokens']} read; first token in {seconds:.2f} s"
    )
    return result


def main() -> None:
    # A home of its own, so that the first question really is the first, and your packs are left alone.
    with tempfile.TemporaryDirectory() as home:
        first = ask("How long does the boat crossing take?", home)
        second = ask("Where is the first aid kit?", home)
    sooner = first["timings"]["first_token_ms"] / second["timings"]["first_token_ms"]
    print(
        f"\nThe second question skipped reading {second['usage']['restored_tokens']} tokens: it started {sooner:.0f}× sooner."
    )
    print('Try your own file: .venv/bin/kpedge ask "QUESTION" FILE')


if __name__ == "__main__":
    main()
