"""The first stage: what kind of message this is. A new kind of question is a new `Intent`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from kpedge.answer import phrases
from kpedge.answer.phrases import FollowUp, Need
from kpedge.answer.question import Question
from kpedge.answer.scope import Scope
from kpedge.answer.thread import Thread
from kpedge.answer.wanted import Wanted, wanted_by
from kpedge.store.packs import DocumentRow
from kpedge.text import shorthand, terms

_ECHO = re.compile(
    r"(?:\w{2,}ed|\w+able|due|paid|sent|held|valid)(?: \w{2,5})? (?:when|where|whom?|what|how(?: \w+)?)\W*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Lookup:
    """Something to find in the documents. `context` has earlier texts that a `follow_up` may refer to.

    `whole` is the question that it makes together with the turns before it, if there are any. It asks for a `single`
    time, amount, person or place, or else for something that a list may hold. A query that `is_rewritten` stands for
    the message.
    """

    query: str
    need: Need
    context: Sequence[str] = ()
    follow_up: FollowUp = FollowUp.NOT
    whole: str = ""
    single: bool = False
    is_rewritten: bool = False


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

    A `task` asks the model to make something. `subject` is the earlier question that a follow-up leans on.
    """

    kind: Lookup | Overview | SmallTalk
    text: str
    subject: str
    is_task: bool
    is_summary: bool
    is_yes_or_no: bool = False

    @property
    def wants_fact(self) -> bool:
        return not (self.is_task or self.is_summary)

    @property
    def subject_after(self) -> str:
        return self.subject or self.text


def understand(question: Question, scope: Scope) -> Intent:
    text, thread = question.text, question.thread
    need, query = phrases.need(text)
    summarised = phrases.summary_subject(text)
    kind = _kind(text, (Need.ALWAYS, text) if scope.direct else (need, query), summarised, thread, scope)
    if thread.reads_all:
        kind = Overview(scope.documents())
    subject = "" if _lean(text) is FollowUp.NOT else thread.subject
    return Intent(
        kind,
        text,
        subject,
        is_task=need is not Need.ALWAYS,
        is_summary=summarised is not None,
        is_yes_or_no=phrases.wants_yes_or_no(shorthand.spelled_out(text)),
    )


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
    typed, query = query, shorthand.spelled_out(query)
    context = thread.context(query)
    single = wanted_by(query) <= Wanted.PLACE or phrases.wants_yes_or_no(query)
    if not context:
        return Lookup(query, need, single=single, is_rewritten=query != typed)
    if thread.changes_only_the_year(query):
        again = thread.whole_question(query).removesuffix(query).strip()
        return Lookup(again, need, single=wanted_by(again) <= Wanted.PLACE, is_rewritten=True)
    if (named := thread.with_name(query)) and phrases.follow_up(named) is FollowUp.NOT:
        return Lookup(named, need, single=single, is_rewritten=True)
    return Lookup(query, need, context, _lean(query), thread.whole_question(query), single, query != typed)


def _lean(text: str) -> FollowUp:
    """A question with no subject, such as "due when" or "signed by who", is about the answer before."""
    return FollowUp.WHOLLY if _ECHO.fullmatch(text) else phrases.follow_up(text)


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
    by_file = [each for each in documents if wanted <= terms.stems(PurePath(each.record.path).name)]
    exact = [each for each in by_file if wanted >= _stems(terms.content_words(PurePath(each.record.path).stem))]
    return exact or by_file or [each for each in documents if wanted == _stems(terms.content_words(each.pack))]


def _stems(words: Sequence[str]) -> set[str]:
    return {terms.stem(word) for word in words}
