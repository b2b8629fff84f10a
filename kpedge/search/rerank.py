"""Orders the candidates by how well they answer, and points at the sentences that do.

A cross-encoder scores the passages, and then the sentences of the best. Without one, keywords stand in for it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from kpedge.search import keywords, quotes, router
from kpedge.search.candidates import Candidate
from kpedge.search.quotes import Quote
from kpedge.text import terms
from kpedge.text.sentences import Span

# From a question and some texts to the log-odds that each answers it.
Scorer = Callable[[str, Sequence[str]], Sequence[float]]

# All scores below are log-odds. What a candidate loses for each doubling of its place in a search by keywords.
_PLACE = 0.45
# Where the cross-encoder finds no words in common, it only guesses. So a passage's closeness in meaning counts too.
_CLOSENESS, _PLACE_WITH_MEANING = 6.0, 0.15
# This many candidates are scored first. If one reaches `_SURE`, the others are not.
_FIRST, _SURE = 3, 5.0
# Before them, so many of their sentences are: those whose share of the question's words is within the gap of the best.
_GLANCED, _SHARE_GAP = 4, 0.25
# The best of those is the answer if it leads by the first, and is either sure and has the second as its share, or
# reaches the third and is confirmed.
_PLAIN_LEAD, _PLAIN_SHARE, _PLAUSIBLE = 1.0, 0.45, 0.0
_UNSCORED = -20.0
# A message that scores this much by itself is no follow-up.
_STANDS_ALONE = 3.0
# The share of a follow-up's score that comes from the message alone.
_OWN_SHARE = 0.4
# What a document loses for a follow-up if it has no word of the turns before.
_OFF_SUBJECT = 8.0
# Sentences come from this many passages, if those are within the margin of the best.
_PASSAGES, _PASSAGE_MARGIN = 3, 4.0
# What a passage's score counts for in those of its sentences.
_PASSAGE_SHARE = 0.25
# Unless one is sure, up to this many sentences within the margin are also compared by meaning, with this weight.
_RIVALS, _RIVAL_MARGIN, _SENTENCE_CLOSENESS = 8, 6.0, 13.0
# Of a passage with more sentences, keywords choose this many to be scored.
_SENTENCES = 12
# The evidence has up to this many quotes, within the margin of the best, and those after the first have few characters.
_QUOTES, _QUOTE_MARGIN, _QUOTED_CHARACTERS = 3, 3.5, 700
# The margin where no sentence is likely to answer.
_DOUBTFUL_MARGIN = 7.0
# A passage with this share of the question, in words that the quoted ones lack, is about its other subject.
_OTHER_SUBJECT = 0.2
# Turns a lead in the search, or a share of the keywords, into log-odds.
_KEYWORD_SCALE = 10.0


@dataclass(frozen=True)
class Message:
    """A message, and the `whole` question that it makes with the turns before it.

    If it `leans`, it needs those, and if it `refers` to something in them, it keeps their subject.
    One that asks for a `single` time, amount, person or place is answered by an item of a list, and not by all of it.
    """

    text: str
    whole: str = ""
    leans: bool = False
    refers: bool = False
    single: bool = False


@dataclass(frozen=True)
class Ranked:
    """`passages` come with their scores, the best first. `quotes` are the evidence, the best first."""

    passages: Sequence[tuple[Candidate, float]]
    quotes: Sequence[Quote]


def rerank(
    message: Message,
    found: Sequence[Candidate],
    scorer: Scorer | None,
    closeness: Scorer | None = None,
    *,
    careful: bool = False,
    confirms: Callable[[Quote], bool] = lambda _: False,
) -> Ranked:
    """`closeness` compares meanings, from 0 to about 1. A sentence that another model `confirms` ends the search.

    With `careful`, every candidate is scored.
    """
    if not scorer:
        scored = [(each, -_KEYWORD_SCALE * max(router.lead(found[0].match, each.match), 0)) for each in found]
        return _with_other_subject(_point(message, scored, lambda texts: _by_keywords(message, texts)))

    def alone(texts: Sequence[str]) -> Sequence[float]:
        return scorer(message.text, texts)

    def in_context(texts: Sequence[str]) -> Sequence[float]:
        both = zip(alone(texts), scorer(message.whole, texts), strict=True)
        return [_OWN_SHARE * own + (1 - _OWN_SHARE) * whole for own, whole in both]

    texts = [f"{each.label}: {each.excerpt.passage.text}" for each in found]
    if not (careful or message.leans):
        if plain := _plain(message, found, alone, confirms):
            return _with_other_subject(plain) if len(terms.names(message.text)) > 1 else plain
        if max(alone(texts[:_FIRST])) >= _SURE:
            texts = texts[:_FIRST]
    is_follow_up = message.whole and (message.leans or max(alone(texts)) < _STANDS_ALONE)
    score = in_context if is_follow_up else alone
    scored = [(found[at], own - _handicap(at, found)) for at, own in enumerate(score(texts))]
    # The turns before may say which passage is meant. But they would also point at their own answer once more.
    sentence_score = score if message.leans else alone
    ranked = _point(message, _on_subject(message, scored) if message.refers else scored, sentence_score, closeness)
    return _with_other_subject(ranked) if len(terms.names(message.text)) > 1 else ranked


def _plain(
    message: Message,
    found: Sequence[Candidate],
    score: Callable[[Sequence[str]], Sequence[float]],
    confirms: Callable[[Quote], bool],
) -> Ranked | None:
    """Many a question is in the words of one sentence. Scoring a few of those takes a tenth of the time."""
    parts = [
        (_share_in(each.excerpt.passage.text[slice(*span)], each.match.found), each, span)
        for each in found[:_FIRST]
        for span in quotes.spans(each.excerpt.passage.text, lists=not message.single)
    ]
    parts.sort(key=lambda part: -part[0])
    parts = [part for part in parts[:_GLANCED] if part[0] > max(parts[0][0] - _SHARE_GAP, 0)]
    scores = score([f"{each.label}: {quotes.words_at(each.excerpt.passage.text, span)}" for _, each, span in parts])
    own, *others = sorted(scores, reverse=True) or [_UNSCORED]
    if own < _PLAUSIBLE or (others and others[0] > own - _PLAIN_LEAD):
        return None
    share, best, span = parts[list(scores).index(own)]
    quote = best.quote(span, own, message.text)
    if not ((own >= _SURE and share >= _PLAIN_SHARE) or confirms(quote)):
        return None
    return Ranked([(best, own), *((each, _UNSCORED) for each in found if each is not best)], [quote])


def _handicap(place: int, found: Sequence[Candidate]) -> float:
    closeness = [each.match.closeness for each in found if each.match.closeness is not None]
    if len(closeness) < len(found):
        return _PLACE * math.log2(1 + place)
    return _PLACE_WITH_MEANING * math.log2(1 + place) + _CLOSENESS * (max(closeness) - closeness[place])


def _on_subject(message: Message, scored: list[tuple[Candidate, float]]) -> list[tuple[Candidate, float]]:
    """A follow-up is most likely about the document that the turns before it were about."""
    earlier = terms.content_words(message.whole.removesuffix(message.text))
    entries = keywords.entries([f"{each.label} {each.excerpt.passage.text}" for each, _ in scored])
    by_document: dict[int, float] = {}
    for (each, _), score in zip(scored, keywords.scores(earlier, entries), strict=True):
        by_document[each.document.id] = max(score, by_document.get(each.document.id, 0))
    best = max(by_document.values()) or 1
    return [(each, own - _OFF_SUBJECT * (1 - by_document[each.document.id] / best)) for each, own in scored]


def _point(
    message: Message,
    scored: list[tuple[Candidate, float]],
    score: Callable[[Sequence[str]], Sequence[float]],
    closeness: Scorer | None = None,
) -> Ranked:
    first = scored[0]
    scored.sort(key=lambda pair: -pair[1])
    pool = [pair for pair in scored[:_PASSAGES] if pair[1] > scored[0][1] - _PASSAGE_MARGIN]
    if message.refers:
        pool = [pair for pair in pool if pair[0].document.id == pool[0][0].document.id]
    elif closeness and scored[0][1] < _SURE and first not in pool:  # The search's own choice gets a second chance.
        pool.append(first)
    parts = [(each, own, span) for each, own in pool for span in _likely_spans(each, lists=not message.single)]
    texts = [f"{each.label}: {quotes.words_at(each.excerpt.passage.text, span)}" for each, _, span in parts]
    scores, gains = score(texts), [0.0] * len(texts)
    close = [at for at, each in enumerate(scores) if each > max(scores) - _RIVAL_MARGIN]
    if closeness and max(scores) < _SURE and len(close) > 1:
        close = sorted(close, key=lambda at: -scores[at])[:_RIVALS]
        meanings = closeness(message.whole if message.leans else message.text, [texts[at] for at in close])
        gains = [_SENTENCE_CLOSENESS * (min(meanings) - max(meanings))] * len(texts)
        for at, meaning in zip(close, meanings, strict=True):
            gains[at] = _SENTENCE_CLOSENESS * (meaning - max(meanings))
    ranked = []
    for (candidate, own, span), sentence, gain in zip(parts, scores, gains, strict=True):
        ranked.append((sentence + gain + _PASSAGE_SHARE * own, candidate.quote(span, sentence, message.text)))
    ranked.sort(key=lambda pair: -pair[0])

    chosen, size, margin = list[Quote](), 0, _QUOTE_MARGIN if max(scores) > 0 else _DOUBTFUL_MARGIN
    most = 2 if message.leans and not message.refers else _QUOTES  # "What about X?" wants little but X.
    for value, quote in ranked[:most]:
        size += len(quote.text)
        is_new = all(quote.text != other.text for other in chosen)
        if not chosen or (is_new and value > ranked[0][0] - margin and size <= _QUOTED_CHARACTERS):
            chosen.append(quote)
    # The passage of the best sentence leads, since its bank is the one to restore.
    scored.sort(key=lambda pair: pair[0].excerpt is not chosen[0].excerpt)
    return Ranked(scored, chosen)


def _with_other_subject(ranked: Ranked) -> Ranked:
    """A question about two things needs a quote for each, however well the first one matches."""
    quoted = [quote.excerpt for quote in ranked.quotes]
    covered = {term for each, _ in ranked.passages if each.excerpt in quoted for term in each.match.found}
    for other, _ in ranked.passages:
        new = {term: share for term, share in other.match.found.items() if term not in covered}
        if sum(new.values()) >= _OTHER_SUBJECT:
            text = other.excerpt.passage.text
            span = max(quotes.spans(text), key=lambda span: _share_in(text[slice(*span)], new))
            return Ranked(ranked.passages, [*ranked.quotes, Quote(other.excerpt, span, other.label, -math.inf)])
    return ranked


def _share_in(text: str, weights: Mapping[str, float]) -> float:
    present = terms.searchable(text)
    return sum(share for term, share in weights.items() if f" {term} " in present)


def _likely_spans(candidate: Candidate, *, lists: bool) -> list[Span]:
    text = candidate.excerpt.passage.text
    spans = quotes.spans(text, lists=lists)
    if len(spans) <= _SENTENCES:
        return spans
    by_share = sorted(spans, key=lambda span: -_share_in(text[slice(*span)], candidate.match.found))
    return sorted(by_share[:_SENTENCES])


def _by_keywords(message: Message, texts: Sequence[str]) -> list[float]:
    """From -10, for a text with none of the question's words."""
    entries, own = keywords.entries(texts), terms.content_words(message.text)
    earlier = terms.content_words(message.whole.removesuffix(message.text)) if message.leans else []
    both = zip(keywords.scores(own, entries), keywords.scores(earlier, entries), strict=True)
    return [_KEYWORD_SCALE * (min(score + _OWN_SHARE * context, 2) - 1) for score, context in both]
