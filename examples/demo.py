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
    restored, read = result["usage"]["restored_tokens"], result["usage"]["prefilled_tokens"]
    seconds = result["timings"]["first_token_ms"] / 1000
    print(result["answer"])
    places = [source["location"] for source in result["sources"][:1]]
    cost = f"{restored} tokens restored, {read} read · first token in {seconds:.2f} s"
    print("  " + " · ".join(filter(None, [result["verdict"], *places, cost])))
    return result


def main() -> None:
    # A home of its own, so that the first question really is the first, and your packs are left alone.
    with tempfile.TemporaryDirectory() as home:
        first = ask("How long does the boat crossing take?", home)
        second = ask("How many beds does the cottage have?", home)
    sooner = first["timings"]["first_token_ms"] / second["timings"]["first_token_ms"]
    saved = second["usage"]["restored_tokens"]
    print(f"\nThe second question did not read those {saved} tokens again, and started {sooner:.0f}× sooner.")
    print('Try your own file: .venv/bin/kpedge ask "QUESTION" FILE')


if __name__ == "__main__":
    main()
