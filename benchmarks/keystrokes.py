"""The wait from Enter to the first token, with the real app in a pseudo-terminal and questions typed at a steady pace.

    python benchmarks/keystrokes.py squad.jsonl typed rushed

typed       the question as it stands, and Enter one beat after its last character
unmarked    the same without its question mark, so that nothing shows that it is over
rushed      the last two characters come together with Enter
unprepared  with `Chat.prepare` switched off

Each question opens a new chat, and is routed over all documents. The unit is the time of one generated token behind the
same bank, with no guesses and no screen to draw. It is measured again after each question.
"""

import argparse
import ast
import fcntl
import os
import pty
import random
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path
from unittest import mock

import psutil
import sets

import kpedge

# Just under 2,048 tokens of English.
DOCUMENT_CHARACTERS = 8200
# The app, with the time of each piece written to a file.
APP = """
import sys, time
from kpedge import cli, events
from kpedge.chat import Chat
log, piece = open(sys.argv.pop(), "w", buffering=1), events.Reporter.piece
events.Reporter.piece = lambda self, text: (print(time.monotonic(), ascii(text), file=log), piece(self, text))[1]
if sys.argv.pop() == "unprepared":
    Chat.prepare = lambda *_, **__: None
cli.main()
"""


class Terminal:
    def __init__(self, command: list[str], home: Path) -> None:
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        environment = os.environ | {"KPEDGE_HOME": str(home), "TERM": "xterm-256color"}
        self.process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)
        self._output: list[tuple[float, bytes]] = []

    def press(self, keys: str) -> float:
        self._output.clear()
        now = time.monotonic()
        os.write(self._ours, keys.encode())
        return now

    def idle(self, until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            if select.select([self._ours], [], [], left)[0]:
                self._output.append((time.monotonic(), os.read(self._ours, 1 << 16)))

    def shown(self, text: str) -> float:
        """When the text appeared, after the last key."""
        for _ in range(1200):
            if found := [moment for moment, data in self._output if text.encode() in data]:
                return found[0]
            self.idle(time.monotonic() + 0.1)
        raise TimeoutError(f"{text!r} did not appear")


def library(file: Path, documents: int, folder: Path) -> list[sets.Question]:
    """Writes the start of each article, and returns the questions about those."""
    articles = sets.load(file)
    texts = [text[:DOCUMENT_CHARACTERS].rpartition("\n\n")[0] for text in articles.texts[:documents]]
    sets.Articles(articles.titles[:documents], texts, []).write(folder)
    return [each for each in articles.questions if each.article < documents and each.paragraph in texts[each.article]]


def type_all(mode: str, questions: list[str], workspace: kpedge.Workspace, model: str, pace: float) -> None:
    home = workspace.home
    log, started = home / "pieces.log", time.monotonic()
    terminal = Terminal([sys.executable, "-c", APP, "chat", "--model", model, mode, str(log)], home)
    waits, drawn, tokens = [], [], []
    try:
        first_screen = terminal.shown("Ask a question") - started
        terminal.idle(started + 5)
        for question in questions:
            text = question.rstrip("? ") if mode == "unmarked" else question
            text, last = (text[:-2], text[-2:]) if mode == "rushed" else (text, "")
            for keys in [text] if mode == "unprepared" else text:
                terminal.idle(terminal.press(keys) + (1 if mode == "unprepared" else 1 / pace))
            terminal.idle(terminal.press(last) + 0.005)
            entered = terminal.press("\r")
            terminal.shown("Retry")
            pieces = (line.split(" ", 1) for line in log.read_text().splitlines())
            moment, piece = next((float(at), ast.literal_eval(text)) for at, text in pieces if float(at) > entered)
            waits.append((moment - entered) * 1000)
            drawn.append(
                (terminal.shown(max(re.findall("[A-Za-z]+", piece[:30]), key=len, default="")) - entered) * 1000
            )
            terminal.idle(terminal.press("\x0e") + 0.5)
            tokens.append(waits[-1] / token_ms(workspace, question))
            print(f"{mode} {waits[-1]:.0f} ms, {tokens[-1]:.1f} tokens: {question}", file=sys.stderr)
        process = psutil.Process(terminal.process.pid)
        before = sum(process.cpu_times()[:2])
        terminal.idle(time.monotonic() + 5)
        idle = (sum(process.cpu_times()[:2]) - before) / 5
    finally:
        terminal.process.kill()
    print(
        f"{mode}: median {statistics.median(waits):.0f} ms = {statistics.median(tokens):.1f} tokens, ninth decile "
        f"{statistics.quantiles(tokens, n=10, method='inclusive')[-1]:.1f}, worst {max(tokens):.1f}; "
        f"{sum(each <= 3 for each in tokens)} of {len(tokens)} within 3; drawn in {statistics.median(drawn):.0f} ms; "
        f"idle {idle:.1%} of a core; first screen in {first_screen:.2f} s",
        flush=True,
    )


def token_ms(workspace: kpedge.Workspace, question: str) -> float:
    with mock.patch("kpedge.engine.lookup.Lookup.after", return_value=[]):
        answer = workspace.ask(question, max_tokens=12, system="Answer in a whole sentence.")
    return (answer.timings.total_ms - answer.timings.first_token_ms) / (answer.usage.generated_tokens - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="see sets.py")
    parser.add_argument("modes", nargs="+", choices=["typed", "unmarked", "rushed", "unprepared"])
    parser.add_argument("--model", default="granite-350m")
    parser.add_argument("--bank-tokens", default="default")
    parser.add_argument("--documents", type=int, default=3)
    parser.add_argument("--questions", type=int, default=24)
    parser.add_argument("--pace", type=float, default=5, help="characters a second")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="keeps the states for the next run")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        pool = library(arguments.file, arguments.documents, folder / "articles")
        questions = [each.text.strip() for each in random.Random(arguments.seed).sample(pool, arguments.questions)]
        with kpedge.Workspace(folder / "home", arguments.model) as workspace:
            workspace.configure("bank_tokens", arguments.bank_tokens)
            workspace.add(folder / "articles")
            answers = {question: workspace.ask(question, max_tokens=1) for question in questions}
            banks = {question: answer.usage.restored_tokens for question, answer in answers.items() if answer.found}
            print(f"{len(banks)} questions, behind a median bank of {statistics.median(banks.values()):.0f} tokens")
            for mode in arguments.modes:
                type_all(mode, list(banks), workspace, arguments.model, arguments.pace)


if __name__ == "__main__":
    main()
