"""The first stage: what kind of message this is. A new kind of question is a new `Intent`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from kpedge.answer import phrases
from kpedge.answer.phrases import Lean, Need
from kpedge.answer.question import Question
from kpedge.answer.scope import Scope
from kpedge.answer.thread import Thread
from kpedge.store.packs import DocumentRow
from kpedge.text import terms


@dataclass(frozen=True)
class Lookup:
    """Something to find in the documents. `context` has earlier texts that it may refer to, as far as it `lean`s."""

    query: str
    need: Need
    context: Sequence[str] = ()
    lean: Lean = Lean.NOT


@dataclass(frozen=True)
class Overview:
    """A summary of whole documents. There are none if the user did not say which."""

    documents: Sequence[DocumentRow]


@dataclass(frozen=True)
class SmallTalk:
    """A message that the model answers alone."""


@dataclass(frozen=True)
class Intent:
    """What the user wants, of which `kind` is the main part.

    A `task` asks the model to make something. `subject` is the earlier question that a follow-up leans on. `thread` is
    the conversation, without passages whose files have changed.
    """

    kind: Lookup | Overview | SmallTalk
    text: str
    subject: str
    thread: Thread
    is_task: bool
    is_summary: bool

    @property
    def subject_after(self) -> str:
        return self.subject or self.text


def understand(question: Question, scope: Scope) -> Intent:
    text, thread = question.text, question.thread
    if thread.has_passages and not (scope.names and scope.still_has(thread.documents)):
        thread = thread.without_passages()
    need, query = phrases.need(text)
    summarised = phrases.summary_subject(text)
    kind = _kind(text, (Need.ALWAYS, text) if scope.direct else (need, query), summarised, thread, scope)
    subject = "" if phrases.lean(text) is Lean.NOT else thread.subject
    return Intent(kind, text, subject, thread, is_task=need is not Need.ALWAYS, is_summary=summarised is not None)


def _kind(
    text: str, wanted: tuple[Need, str], summarised: Sequence[str] | None, thread: Thread, scope: Scope
) -> Lookup | Overview | SmallTalk:
    need, query = wanted
    if need is Need.NONE or not scope.names:
        return SmallTalk()
    if summarised is not None:
        whole = not summarised or phrases.points_at_whole(text)
        documents = _to_summarise(scope, summarised, thread, whole=whole)
        if documents or whole:
            return Overview(documents)
        need, query = Need.ALWAYS, phrases.without_summary_words(text)
    context = thread.context(query)
    return Lookup(query, need, context, phrases.lean(query) if context else Lean.NOT)


def _to_summarise(scope: Scope, subject: Sequence[str], thread: Thread, *, whole: bool) -> list[DocumentRow]:
    cited = thread.cited and (thread.cited.pack, thread.cited.path)
    while True:
        documents = _named(scope.documents(), subject) if subject else []
        if whole and not documents:
            documents = scope.documents()
            last = [each for each in documents if (each.pack, each.record.path) == cited]
            documents = last or (documents if scope.chosen or len(documents) == 1 else [])
        if scope.are_current(documents):
            return documents


def _named(documents: Sequence[DocumentRow], words: Sequence[str]) -> list[DocumentRow]:
    """The documents whose file name, or else whose pack's name, has all of these words."""
    wanted = _stems(words)
    by_file = [each for each in documents if wanted <= _stems(terms.words(PurePath(each.record.path).name))]
    exact = [each for each in by_file if wanted >= _stems(terms.telling(PurePath(each.record.path).stem))]
    return exact or by_file or [each for each in documents if wanted == _stems(terms.telling(each.pack))]


def _stems(words: Sequence[str]) -> set[str]:
    return {terms.forms(word)[0] for word in words}
