"""The second stage: the parts of the documents that bear on the question."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.answer import reading
from kpedge.answer.phrases import FollowUp, Need
from kpedge.answer.question import with_question_mark
from kpedge.answer.scope import Scope
from kpedge.answer.understand import Intent, Lookup, Overview, SmallTalk
from kpedge.claims.confidence import Support
from kpedge.claims.cue import Cue, SpanFinder
from kpedge.errors import Remedy
from kpedge.ingest.backlog import Backlog
from kpedge.runtime.runtime import Runtime
from kpedge.search import candidates, ranking, rerank, router, spelling
from kpedge.search.candidates import Candidate
from kpedge.search.quotes import Quote
from kpedge.search.ranking import Match, Query, Within
from kpedge.store.banks import Bank
from kpedge.store.packs import BankRow, DocumentRow, Excerpt, Packs
from kpedge.text import languages, terms

# How much the earlier turns weigh, against 1 for the question.
_CONTEXT_SHARES = {FollowUp.NOT: 0.3, FollowUp.PARTLY: 0.5, FollowUp.CHANGES: 0.5, FollowUp.WHOLLY: 0.9}
# Embedding a book takes longer than reading a bank. So files that are asked directly are embedded only when the
# keywords find less than this share of a question.
_WEAK_COVERAGE = 0.35
# How many matches are reranked: for a question whose keywords leave no doubt, for any other, and for a careful one.
_DECIDED, _USUAL, _CAREFUL = 3, 10, 24
# Log-odds from the reranker. A passage that reaches this answers, whatever the search made of it.
_ANSWERS = -9.5
# A quote below this is too unlikely to be the rule that a yes-or-no question is about.
_DECIDES = -8.0
# With lower log-odds that there is an answer, the chat model is not asked for a second opinion.
_HOPELESS = -2.5
_NO_MATCH = "No passage matches the question."


@dataclass(frozen=True)
class Found:
    """The bank to answer from. `passages` are the candidates with their scores, and `quotes` the sentences that answer.

    Both have the best first, and are empty if the question points at no part of the `documents`. `relevance` is
    the reranker's score of the best quote, and `cue` the reader's answer, with the `support` for there being one.
    """

    row: BankRow
    bank: Bank
    documents: Sequence[DocumentRow]
    passages: Sequence[tuple[Candidate, float]] = ()
    quotes: Sequence[Quote] = ()
    relevance: float | None = None
    cue: Cue | None = None
    support: Support | None = None

    @property
    def best(self) -> Excerpt | None:
        return self.passages[0][0].excerpt if self.passages else None

    def further_banks(self) -> list[tuple[BankRow, Bank]]:
        """The other banks that have a quote."""
        quoted = [quote.excerpt for quote in self.quotes]
        banks = {
            each.row.key: (each.row, each.bank) for each, _ in self.passages if each.bank and each.excerpt in quoted
        }
        return [pair for key, pair in banks.items() if key != self.row.key]


@dataclass(frozen=True)
class AllBanks:
    """Whole documents that are too long for one prompt."""

    banks: Sequence[tuple[BankRow, Bank]]


@dataclass(frozen=True)
class NotFound:
    """Nothing to answer from. Without a passage, the model would only invent."""

    cause: str
    remedy: Remedy | None = None
    nearest: Sequence[Excerpt] = ()


# None if the model is to answer alone.
Evidence = Found | AllBanks | NotFound | None


def retrieve(intent: Intent, scope: Scope, runtime: Runtime, *, careful: bool = False) -> Evidence:
    match intent.kind:
        case SmallTalk():
            return None
        case Overview(documents):
            evidence = _whole(documents, scope)
        case Lookup() as lookup:
            lookup = _respelled(lookup, scope, runtime)
            is_brief = intent.wants_fact and not (intent.is_yes_or_no or reading.wants_several(lookup.query))
            evidence = look_up(lookup, scope, runtime, careful=careful, is_brief=is_brief)
            if isinstance(evidence, Found) and evidence.relevance is not None and intent.wants_fact:
                evidence = _read(evidence, lookup, runtime, is_yes_or_no=intent.is_yes_or_no)
    runtime.clock.mark("route")
    return evidence


def query_for(lookup: Lookup, scope: Scope, runtime: Runtime) -> Query:
    """With its meaning, if the packs have vectors by the embedder."""
    models = scope.store.read(lambda packs: {packs.embedder(packs.id(name)) for name in scope.names}) - {None}
    meaning, share = None, _CONTEXT_SHARES[lookup.follow_up]
    if models and runtime.embedder() in models:
        earlier = (
            " ".join(dict.fromkeys(lookup.context[:2]))
            if lookup.follow_up in (FollowUp.CHANGES, FollowUp.WHOLLY)
            else ""
        )
        meaning = runtime.embeddings.meaning(lookup.query, earlier, share)
    return Query(lookup.query, meaning, lookup.context, share)


def rank(packs: Packs, scope: Scope, query: Query, limit: int) -> list[Match]:
    return ranking.rank(packs, _within(packs, scope), query, limit)


def _respelled(lookup: Lookup, scope: Scope, runtime: Runtime) -> Lookup:
    def is_common(word: str) -> bool:
        """The chat model has a token for it."""
        return runtime.llm.prompts.text_tokens(f" {word}") == runtime.llm.prompts.text_tokens(" the")

    def meant_by(word: str, packs: Packs) -> str | None:
        return spelling.meant(packs, _within(packs, scope), word, is_common)

    if lookup.need is not Need.ALWAYS or not languages.may_be_english(lookup.query):
        return lookup
    for word in scope.store.search(functools.partial(spelling.unknown_words, question=lookup.query)):
        if meant := scope.store.search(functools.partial(meant_by, word)):
            runtime.reporter.notice(f"No document has “{word}”, so this is about “{meant}”.")
            query, whole = (re.sub(rf"\b{word}\b", meant, text) for text in (lookup.query, lookup.whole))
            lookup = dataclasses.replace(lookup, query=query, whole=whole)
    return lookup


def _whole(documents: Sequence[DocumentRow], scope: Scope) -> Evidence:
    def banks_of(packs: Packs) -> list[tuple[BankRow, Bank]]:
        rows = {row.digest: row for each in documents for row in packs.banks(each.pack, each.record.path)}
        return [(row, packs.bank(row)) for row in rows.values()]

    if not documents:
        return NotFound("Say which document.", Remedy.NAME_DOCUMENT)
    banks = scope.store.read(banks_of)
    if len(banks) == 1 and not banks[0][0].form.adapter:
        return Found(*banks[0], documents)
    return AllBanks(banks)


def look_up(
    lookup: Lookup, scope: Scope, runtime: Runtime, *, careful: bool = False, is_brief: bool = False
) -> Evidence:
    """If the answer `is_brief`, one sentence in which the reader is sure of it will do."""

    def confirms(quote: Quote) -> bool:
        reader = _reader_for(lookup, quote, runtime) if is_brief else None
        return bool(reader and reading.is_enough(lookup, quote, reader))

    while True:
        matched, is_answerable = _search(lookup, scope, runtime, careful=careful)
        found = None
        if matched and (is_answerable or lookup.need is Need.ALWAYS):
            scorer = _scorer(lookup, matched, runtime)
            leans, refers = lookup.follow_up is not FollowUp.NOT, lookup.follow_up in (FollowUp.PARTLY, FollowUp.WHOLLY)
            query, whole = with_question_mark(lookup.query), with_question_mark(lookup.whole)
            message = rerank.Message(query, whole, leans, refers, lookup.single)
            closeness = functools.partial(_closeness, runtime)
            ranked = rerank.rerank(message, matched, scorer, closeness, careful=careful, confirms=confirms)
            if is_answerable or (scorer and ranked.passages[0][1] >= _ANSWERS):
                found = _found(ranked, scope, is_reranked=bool(scorer))
        # What did not match may be in an edit that has not been taken in.
        if scope.are_current(found.documents if found else scope.edited()):
            break
    if found:
        return found
    if lookup.need is not Need.ALWAYS:
        runtime.reporter.notice("This needs no document, it seems, so the model answers alone.")
        return None
    nearest = [each.excerpt for each in matched[:_DECIDED] if scope.are_current([each.document])]
    return _only_document(lookup.query, scope, runtime) or NotFound(_NO_MATCH, Remedy.OTHER_WORDS, nearest)


def _read(found: Found, lookup: Lookup, runtime: Runtime, *, is_yes_or_no: bool) -> Found | NotFound:
    """Adds the reader's answer, where it can give one: in English, and to a question that wants one thing."""
    if is_yes_or_no:
        if (found.relevance or 0) < _DECIDES:
            return NotFound(_NO_MATCH, Remedy.OTHER_WORDS, [quote.excerpt for quote in found.quotes])
        return found
    if not (reader := _reader_for(lookup, found.quotes[0], runtime)):
        return found
    read = reading.read(lookup, found.quotes, found.passages, reader)
    if read.support.presence < _HOPELESS:
        return NotFound(_NO_MATCH, Remedy.OTHER_WORDS, [quote.excerpt for quote in found.quotes])
    found = dataclasses.replace(found, cue=read.cue, support=read.support)
    if read.cue.margin < 0:
        return found
    passages = sorted(found.passages, key=lambda pair: pair[0].excerpt is not read.cue.quote.excerpt)
    best = passages[0][0]
    return dataclasses.replace(found, row=best.row, bank=best.bank or found.bank, passages=passages, quotes=read.quotes)


def _reader_for(lookup: Lookup, quote: Quote, runtime: Runtime) -> SpanFinder | None:
    is_english = all(map(languages.may_be_english, (lookup.query, quote.text)))
    return runtime.span_finder() if is_english and not quote.is_list else None


def _search(lookup: Lookup, scope: Scope, runtime: Runtime, *, careful: bool) -> tuple[list[Candidate], bool]:
    """The candidates, and whether their words and meaning alone show that the documents are about this."""

    def load(packs: Packs, matches: Sequence[Match], most: int) -> list[Candidate]:
        kept = candidates.without_twins(candidates.load(packs, matches), lookup.query, lookup.whole)
        return list(itertools.islice(kept, most))

    def by_keywords(packs: Packs) -> list[Candidate]:
        matches = rank(packs, scope, Query(lookup.query), _USUAL)
        return load(packs, matches, _DECIDED) if router.is_decided(packs, lookup.query, matches) else []

    def by_both(packs: Packs) -> tuple[list[Candidate], bool]:
        most = _CAREFUL if careful else _USUAL
        matches = rank(packs, scope, query, 2 * most)
        is_answerable = _is_answerable(packs, lookup, scope, matches)
        if whole:
            own = {match.passage: match for match in matches}
            turns = itertools.chain.from_iterable(itertools.zip_longest(matches, rank(packs, scope, whole, most)))
            matches = list({match.passage: own.get(match.passage, match) for match in turns if match}.values())
        return load(packs, matches, most), is_answerable

    # Where keywords leave no doubt, the question need not be embedded.
    if not (careful or lookup.context or lookup.need is Need.IF_PLAIN) and (decided := scope.store.search(by_keywords)):
        return decided, True
    query = query_for(lookup, scope, runtime)
    if scope.direct and _needs_vectors(query, scope) and (model := runtime.embedder()):
        Backlog(runtime, scope.store, scope.names, model).clear()
        query = query_for(lookup, scope, runtime)
    # A follow-up's own few words may be everywhere, so it is also searched for as a whole question.
    whole = (
        query_for(Lookup(lookup.whole, lookup.need), scope, runtime) if lookup.follow_up is not FollowUp.NOT else None
    )
    return scope.store.search(by_both)


def _is_answerable(packs: Packs, lookup: Lookup, scope: Scope, matches: Sequence[Match]) -> bool:
    if lookup.need is Need.IF_PLAIN:
        return router.is_plain(matches)
    if scope.direct or lookup.follow_up is FollowUp.WHOLLY:
        return True
    # A follow-up has few words of its own, and is held to the lowest bar.
    passages = ranking.size(packs, _within(packs, scope), router.LARGE) if lookup.follow_up is FollowUp.NOT else 0
    return router.is_answerable(packs, lookup.query, matches, passages)


def _scorer(lookup: Lookup, matched: Sequence[Candidate], runtime: Runtime) -> rerank.Scorer | None:
    texts = [lookup.query, *(each.excerpt.passage.text for each in matched[:_DECIDED])]
    english = all(map(languages.may_be_english, texts))
    runtime.obtain_helpers(english=english)
    return runtime.scorer(english=english)


def _closeness(runtime: Runtime, query: str, texts: Sequence[str]) -> Sequence[float]:
    return runtime.embeddings.closeness(query, texts) if runtime.embedder() else [0.0] * len(texts)


def _found(ranked: rerank.Ranked, scope: Scope, *, is_reranked: bool) -> Found:
    best = ranked.passages[0][0]
    bank = best.bank or scope.store.read(lambda packs: packs.bank(best.row))  # That names the damage.
    sound = [pair for pair in ranked.passages if pair[0].bank]
    quotes = [quote for quote in ranked.quotes if any(quote.excerpt is each.excerpt for each, _ in sound)]
    owners = {each.document.id: each.document for each, _ in sound}
    return Found(
        best.row,
        bank,
        list(owners.values()),
        sound,
        quotes,
        max(quote.score for quote in quotes) if is_reranked else None,
    )


def _needs_vectors(query: Query, scope: Scope) -> bool:
    if scope.store.read(lambda packs: sum(len(packs.banks(name)) for name in scope.names)) == 1:
        return False
    matches = scope.store.search(lambda packs: rank(packs, scope, query, router.LEADING))
    return all(match.coverage < _WEAK_COVERAGE for match in matches) and bool(terms.content_words(query.text))


def _only_document(text: str, scope: Scope, runtime: Runtime) -> Found | None:
    """A question with no match may still be about the one document that there is."""
    while len(documents := scope.documents()) == 1 and not scope.are_current(documents):
        pass
    if len(documents) != 1:
        return None

    def opening(packs: Packs) -> tuple[Found, int]:
        rows = packs.banks(documents[0].pack, documents[0].record.path)
        return Found(rows[0], packs.bank(rows[0]), documents), len(rows)

    start, banks = scope.store.read(opening)
    # Keywords alone cannot rule out a short text, and the model sees all of it.
    is_short = banks == 1 and not query_for(Lookup(text, Need.ALWAYS), scope, runtime).meaning
    if not (scope.direct or not terms.content_words(text) or is_short):
        return None
    if banks > 1:
        runtime.reporter.notice(
            f"No passage of {start.row.path} matches the question, so this answer is from its start."
        )
    return start


def _within(packs: Packs, scope: Scope) -> Within:
    return Within([packs.id(name) for name in scope.names], scope.left_out)
