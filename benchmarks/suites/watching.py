"""Asks through the public call, and keeps what was written on the way."""

from typing import Any
from unittest import mock

import kpedge
from kpedge.answer import phrases, retrieve
from kpedge.answer.appraiser import Appraiser
from kpedge.answer.plans import Grounds
from kpedge.answer.scope import of_packs
from kpedge.answer.thread import Thread
from kpedge.answer.understand import Intent, Lookup
from kpedge.answer.writer import Attempt, Writer
from kpedge.search.router import Route
from suites.lab import ANSWER_TOKENS


def ask(workspace: kpedge.Workspace, question: str, **options: Any) -> tuple[kpedge.Answer, list[Attempt]]:
    attempts, write = [], Writer._write

    def watch(*arguments: Any) -> Attempt:
        attempts.append(write(*arguments))
        return attempts[-1]

    with mock.patch.object(Writer, "_write", watch):
        return workspace.ask(question, max_tokens=ANSWER_TOKENS, **options), attempts


def intent(question: str) -> Intent:
    return Intent(Lookup(question, phrases.Need.ALWAYS), question, "", Thread(), is_task=False, is_summary=False)


def route(workspace: kpedge.Workspace, question: str) -> Route | None:
    home, runtime = workspace._open_call()
    found = retrieve.retrieve(intent(question), of_packs(None, home, runtime), runtime)
    return found if isinstance(found, Route) else None


def appraiser(question: str, grounds: Grounds) -> Appraiser:
    return Appraiser(intent(question), grounds, None)
