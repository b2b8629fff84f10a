"""Finds what a question is about, among documents whose files are checked before they are used."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import PurePath

from kpedge.chat import intent
from kpedge.chat.backlog import Backlog
from kpedge.chat.intent import Lean
from kpedge.chat.job import Job
from kpedge.errors import Cancelled
from kpedge.library import ranking, router, stamps, terms
from kpedge.library.following import Follower
from kpedge.library.packs import DocumentRow, Packs
from kpedge.library.ranking import Match, Query, Scope
from kpedge.library.router import Route
from kpedge.library.stamps import Status
from kpedge.library.store import Store

# How much the earlier turns weigh, against 1 for the question.
_CONTEXT_SHARES = {Lean.NOT: 0.3, Lean.PARTLY: 0.5, Lean.CHANGES: 0.5, Lean.WHOLLY: 0.9}
# Embedding a book takes longer than reading a bank. So files that are asked directly are embedded only when the
# keywords find less than this share of a question.
_WEAK_COVERAGE = 0.35
# A question waits for at most this many changed files that it did not match, and for the vectors of this many
# passages. More are left to `sync`.
_QUICK_FILES, _QUICK_PASSAGES = 8, 8


class Finder:
    """`direct` says that the store holds files that were named for this question, and have just been checked."""

    def __init__(self, job: Job, store: Store, names: Sequence[str], *, direct: bool = False) -> None:
        self.store = store
        self.direct = direct
        self._job = job
        self.names = names
        self._follower = Follower(job.intake(store))
        self._checked: set[int] = set()
        self._left_out: set[int] = set()

    def rank(self, query: Query, limit: int) -> list[Match]:
        return self.store.search(lambda packs: ranking.rank(packs, self._scope(packs), query, limit))

    def query(self, text: str, context: Sequence[str] = ()) -> Query:
        lean = intent.lean(text) if context else Lean.NOT
        models = self.store.read(lambda packs: {packs.embedder(packs.id(name)) for name in self.names}) - {None}
        meaning = None
        if models and self._job.embedder() in models:
            earlier = " ".join(dict.fromkeys(context[:2])) if lean in (Lean.CHANGES, Lean.WHOLLY) else ""
            meaning = self._job.embeddings.meaning(text, earlier, _CONTEXT_SHARES[lean])
        return Query(text, meaning, context, _CONTEXT_SHARES[lean])

    def route(self, text: str, context: Sequence[str] = (), *, plainly: bool = False) -> Route | None:
        """None if nothing matches; or, with `plainly`, if the match leaves any doubt."""
        if not plainly and not (context and intent.lean(text) is not Lean.NOT):
            by_words = Query(text, None, context, _CONTEXT_SHARES[Lean.NOT])
            found = self.store.search(functools.partial(self._decided_route, query=by_words))
            if found and self.are_current(found.documents):
                return found
        query = self.query(text, context)
        if self.direct and self._needs_vectors(query) and (model := self._job.embedder()):
            Backlog(self._job, self.store, self.names, model).clear()
            query = self.query(text, context)
        while True:
            found = self.store.search(functools.partial(self._route, query=query, plainly=plainly))
            # What did not match may be in an edit that has not been taken in.
            if self.are_current(found.documents if found else self._edited()):
                return found

    def documents(self) -> list[DocumentRow]:
        found = self.store.read(lambda packs: [each for name in self.names for each in packs.documents(name)])
        return [each for each in found if each.id not in self._left_out and not each.record.stale]

    def named(self, words: Sequence[str]) -> list[DocumentRow]:
        """The documents whose file name, or else whose pack's name, has all of these words."""
        documents, wanted = self.documents(), _stems(words)
        by_file = [each for each in documents if wanted <= _stems(terms.words(PurePath(each.record.path).name))]
        exact = [each for each in by_file if wanted >= _stems(terms.telling(PurePath(each.record.path).stem))]
        return exact or by_file or [each for each in documents if wanted == _stems(terms.telling(each.pack))]

    def are_current(self, documents: Sequence[DocumentRow]) -> bool:
        """If a file has changed, renews its text or leaves it out from now on, and returns False."""
        current = True
        for document in documents:
            if self.direct or document.id in self._checked:
                current = current and document.id not in self._left_out
                continue
            self._checked.add(document.id)
            if self._job.drafting:
                if stamps.check(document.record, None)[0] is not Status.SAME:
                    raise Cancelled("A file that has changed is left to the question.")
                continue
            status = self._follower.refresh(document)
            if status is Status.GONE:
                self._left_out.add(document.id)
            elif status is Status.CHANGED and (model := self._job.embedder()):
                backlog = Backlog(self._job, self.store, [document.pack], model)
                if backlog.passages <= _QUICK_PASSAGES:
                    backlog.clear()
            current = current and status in (Status.SAME, Status.AWAY)
        return current

    def _edited(self) -> list[DocumentRow]:
        if self.direct or self._job.drafting:
            return []
        unchecked = [each for each in self.documents() if each.id not in self._checked]
        edited = (each for each in unchecked if stamps.check(each.record, None)[0] is Status.CHANGED)
        if len(found := list(itertools.islice(edited, _QUICK_FILES + 1))) <= _QUICK_FILES:
            return found
        self._job.reporter.notice("Many files have changed since they were stored. `kpedge sync` catches up.")
        return []

    def _scope(self, packs: Packs) -> Scope:
        return Scope([packs.id(name) for name in self.names], self._left_out)

    def _decided_route(self, packs: Packs, query: Query) -> Route | None:
        matches = ranking.rank(packs, self._scope(packs), query, router.MATCHES)
        return router.route(packs, matches) if router.is_decided(packs, query.text, matches) else None

    def _route(self, packs: Packs, query: Query, *, plainly: bool) -> Route | None:
        matches = ranking.rank(packs, self._scope(packs), query, router.MATCHES)
        if plainly:
            accepted = router.is_plain(matches)
        else:
            follows = query.context_share == _CONTEXT_SHARES[Lean.WHOLLY]
            # A follow-up has few words of its own, and is held to the lowest bar.
            is_alone = query.context_share == _CONTEXT_SHARES[Lean.NOT]
            passages = ranking.size(packs, self._scope(packs), router.LARGE) if is_alone else 0
            accepted = self.direct or follows or router.is_answerable(packs, query.text, matches, passages)
        return router.route(packs, matches) if matches and accepted else None

    def _needs_vectors(self, query: Query) -> bool:
        if self.store.read(lambda packs: sum(len(packs.banks(name)) for name in self.names)) == 1:
            return False
        weak = all(match.coverage < _WEAK_COVERAGE for match in self.rank(query, router.STAND_INS))
        return weak and bool(terms.telling(query.text))


def _stems(words: Sequence[str]) -> set[str]:
    return {terms.forms(word)[0] for word in words}
