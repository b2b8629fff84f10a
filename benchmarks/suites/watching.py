"""Asks through the public call, and keeps what was written on the way."""

from dataclasses import dataclass
from typing import Any
from unittest import mock

import kpedge
from kpedge.answer import phrases, retrieve
from kpedge.answer.draft import Draft
from kpedge.answer.retrieve import Found
from kpedge.answer.scope import of_packs
from kpedge.answer.understand import Intent, Lookup
from kpedge.answer.writer import Writer
from suites.lab import ANSWER_TOKENS


@dataclass(frozen=True)
class Watched:
    draft: Draft
    prompt: list[int]


def ask(workspace: kpedge.Workspace, question: str, **options: Any) -> tuple[kpedge.Answer, Watched | None]:
    """Nothing is watched of a question that is declined."""
    seen, draft = [], Writer.draft

    def watch(writer: Writer) -> Draft:
        seen.append(Watched(draft(writer), writer._prefill.prompt))
        return seen[-1].draft

    with mock.patch.object(Writer, "draft", watch):
        return workspace.ask(question, max_tokens=ANSWER_TOKENS, **options), next(iter(seen), None)


def intent(question: str) -> Intent:
    return Intent(Lookup(question, phrases.Need.ALWAYS), question, "", is_task=False, is_summary=False)


def route(workspace: kpedge.Workspace, question: str) -> Found | None:
    home, runtime = workspace._open_call()
    found = retrieve.retrieve(intent(question), of_packs(None, home, runtime), runtime)
    return found if isinstance(found, Found) else None
