"""The second stage: the parts of the documents that bear on the question."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.answer.phrases import Lean, Need
from kpedge.answer.scope import Scope
from kpedge.answer.understand import Intent, Lookup, Overview, SmallTalk
from kpedge.errors import Remedy
from kpedge.ingest.backlog import Backlog
from kpedge.runtime.runtime import Runtime
from kpedge.search import ranking, router
from kpedge.search.ranking import Match, Query, Within
from kpedge.search.router import Route
from kpedge.store.banks import Bank
from kpedge.store.packs import BankRow, DocumentRow, Packs
from kpedge.text import terms

# How much the earlier turns weigh, against 1 for the question.
_CONTEXT_SHARES = {Lean.NOT: 0.3, Lean.PARTLY: 0.5, Lean.CHANGES: 0.5, Lean.WHOLLY: 0.9}
# Embedding a book takes longer than reading a bank. So files that are asked directly are embedded only when the
# keywords find less than this share of a question.
_WEAK_COVERAGE = 0.35


@dataclass(frozen=True)
class AllBanks:
    """Whole documents that are too long for one prompt."""

    banks: Sequence[tuple[BankRow, Bank]]


@dataclass(frozen=True)
class NotFound:
    """Nothing to answer from. Without a passage, the model would only invent."""

    cause: str
    remedy: Remedy | None = None


# None if the model is to answer alone.
Evidence = Route | AllBanks | NotFound | None


def retrieve(intent: Intent, scope: Scope, runtime: Runtime) -> Evidence:
    match intent.kind:
        case SmallTalk():
            return None
        case Overview(documents):
            evidence = _whole(documents, scope)
        case Lookup() as lookup:
            evidence = _look_up(lookup, intent.text, scope, runtime)
    runtime.clock.mark("route")
    return evidence


def query_for(lookup: Lookup, scope: Scope, runtime: Runtime) -> Query:
    """With its meaning, if the packs have vectors by the embedder."""
    models = scope.store.read(lambda packs: {packs.embedder(packs.id(name)) for name in scope.names}) - {None}
    meaning, share = None, _CONTEXT_SHARES[lookup.lean]
    if models and runtime.embedder() in models:
        earlier = " ".join(dict.fromkeys(lookup.context[:2])) if lookup.lean in (Lean.CHANGES, Lean.WHOLLY) else ""
        meaning = runtime.embeddings.meaning(lookup.query, earlier, share)
    return Query(lookup.query, meaning, lookup.context, share)


def rank(packs: Packs, scope: Scope, query: Query, limit: int = router.MATCHES) -> list[Match]:
    return ranking.rank(packs, _within(packs, scope), query, limit)


def _whole(documents: Sequence[DocumentRow], scope: Scope) -> Evidence:
    def banks_of(packs: Packs) -> list[tuple[BankRow, Bank]]:
        rows = {row.digest: row for each in documents for row in packs.banks(each.pack, each.record.path)}
        return [(row, packs.bank(row)) for row in rows.values()]

    if not documents:
        return NotFound("Say which document.", Remedy.NAME_DOCUMENT)
    banks = scope.store.read(banks_of)
    if len(banks) == 1 and not banks[0][0].form.adapter:
        return Route(*banks[0], documents=list(documents))
    return AllBanks(banks)


def _look_up(lookup: Lookup, text: str, scope: Scope, runtime: Runtime) -> Evidence:
    if route := _by_keywords(lookup, scope) or _by_keywords_and_meaning(lookup, scope, runtime):
        return route
    if lookup.need is not Need.ALWAYS:
        runtime.reporter.notice("This needs no document, it seems, so the model answers alone.")
        return None
    return _only_document(text, scope, runtime) or NotFound("No passage matches the question.", Remedy.OTHER_WORDS)


def _by_keywords(lookup: Lookup, scope: Scope) -> Route | None:
    """Where they leave no doubt, the question need not be embedded."""

    def decided(packs: Packs) -> Route | None:
        matches = rank(packs, scope, Query(lookup.query, None, lookup.context, _CONTEXT_SHARES[Lean.NOT]))
        return router.route(packs, matches) if router.is_decided(packs, lookup.query, matches) else None

    if lookup.need is Need.IF_PLAIN or lookup.lean is not Lean.NOT:
        return None
    found = scope.store.search(decided)
    return found if found and scope.are_current(found.documents) else None


def _by_keywords_and_meaning(lookup: Lookup, scope: Scope, runtime: Runtime) -> Route | None:
    query = query_for(lookup, scope, runtime)
    if scope.direct and _needs_vectors(query, scope) and (model := runtime.embedder()):
        Backlog(runtime, scope.store, scope.names, model).clear()
        query = query_for(lookup, scope, runtime)
    while True:
        found = scope.store.search(functools.partial(_route, lookup=lookup, scope=scope, query=query))
        # What did not match may be in an edit that has not been taken in.
        if scope.are_current(found.documents if found else scope.edited()):
            return found


def _route(packs: Packs, lookup: Lookup, scope: Scope, query: Query) -> Route | None:
    matches = rank(packs, scope, query)
    if lookup.need is Need.IF_PLAIN:
        accepted = router.is_plain(matches)
    elif scope.direct or lookup.lean is Lean.WHOLLY:
        accepted = True
    else:
        # A follow-up has few words of its own, and is held to the lowest bar.
        passages = ranking.size(packs, _within(packs, scope), router.LARGE) if lookup.lean is Lean.NOT else 0
        accepted = router.is_answerable(packs, query.text, matches, passages)
    return router.route(packs, matches) if matches and accepted else None


def _needs_vectors(query: Query, scope: Scope) -> bool:
    if scope.store.read(lambda packs: sum(len(packs.banks(name)) for name in scope.names)) == 1:
        return False
    matches = scope.store.search(lambda packs: rank(packs, scope, query, router.STAND_INS))
    return all(match.coverage < _WEAK_COVERAGE for match in matches) and bool(terms.telling(query.text))


def _only_document(text: str, scope: Scope, runtime: Runtime) -> Route | None:
    """A question with no match may still be about the one document that there is."""
    while len(documents := scope.documents()) == 1 and not scope.are_current(documents):
        pass
    if len(documents) != 1:
        return None
    route, banks = scope.store.read(lambda packs: router.opening(packs, documents[0]))
    # Keywords alone cannot rule out a short text, and the model sees all of it.
    is_short = banks == 1 and not query_for(Lookup(text, Need.ALWAYS), scope, runtime).meaning
    if not (scope.direct or not terms.telling(text) or is_short):
        return None
    if banks > 1:
        runtime.reporter.notice(
            f"No passage of {route.row.path} matches the question, so this answer is from its start."
        )
    return route


def _within(packs: Packs, scope: Scope) -> Within:
    return Within([packs.id(name) for name in scope.names], scope.left_out)
