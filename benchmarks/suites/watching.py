"""Asks through the public call, and keeps what was written on the way."""

from typing import Any
from unittest import mock

import kpedge
from kpedge.chat.writing import Attempt, Writer
from suites.lab import ANSWER_TOKENS


def ask(workspace: kpedge.Workspace, question: str, **options: Any) -> tuple[kpedge.Answer, list[Attempt]]:
    attempts, write = [], Writer._write

    def watch(*arguments: Any) -> Attempt:
        attempts.append(write(*arguments))
        return attempts[-1]

    with mock.patch.object(Writer, "_write", watch):
        return workspace.ask(question, max_tokens=ANSWER_TOKENS, **options), attempts
