"""What one document says about one thing: its likeliest figures and sentences, each with the evidence for it."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kpedge.answer.whole.figures import Figure, figures
from kpedge.claims import asking
from kpedge.claims.units import Measure
from kpedge.claims.words import Kind, words
from kpedge.documents import dates
from kpedge.documents.document import TRAIL_SEPARATOR
from kpedge.runtime.runtime import Runtime
from kpedge.store.packs import Excerpt
from kpedge.text import languages
from kpedge.text.sentences import BULLET, sentences

# What a word counts for, by where it stands: the rest of the sentence, the heading, or elsewhere in the paragraph.
_OTHER_CLAUSE, _TOPIC, _PARAGRAPH = 0.45, 0.8, 0.3
# In a figure's own clause, it loses this for each word between them, down to the second number.
_PER_WORD, _FAR = 0.06, 0.7
# Log-odds: for all of the words, for each of the reranker's, for closeness in meaning, and for the reader's choice.
_COVER, _RELEVANCE, _CLOSENESS, _READ = 6.0, 0.4, 5.0, 2.5
# Of one document, so many findings are scored by the models, and the reader sees the sentences of the best few.
_SCORED, _SHOWN = 12, 3
# A paragraph's first sentence of up to so many words is its title.
_TITLE_WORDS = 4
_LONGEST_SENTENCE = 1200
# A model finds these as well, but seldom so clearly that a value can be ticked. One counts for this share of the word.
_SYNONYMS = """price cost charge fee, pay salary wage, guarantee warranty, start begin commence lead available, fit
    install installation, finish complete takes, valid stands held expires, holiday vacation leave, deposit upfront
    downpayment, excess deductible, cover insured limit, lease term tenancy, deliver delivery arrive, cancel
    cancellation"""
_SYNONYM = 0.8
_JOINT = re.compile(r"[,;] | (?:and|but|or|und|aber|et|y) |(?= (?:rather than|instead of|statt) )")
_MAIL_HEADER = re.compile(r"(?:From|To|Cc|Date|Sent|Subject|Attachments): ")
_QUOTED = re.compile(r"^>.*", re.MULTILINE)


@dataclass(frozen=True)
class Line:
    """A sentence or a row. Its `topic` is its heading, and the title of its `paragraph`."""

    excerpt: Excerpt
    text: str
    topic: str
    paragraph: str


@dataclass(frozen=True)
class Finding:
    """A figure in a line, or else the whole line. Scores are None where their model had no part.

    `cover` is the share of the wanted words that stand near it. `relevance` is the reranker's log-odds for the line,
    and `closeness` the embedder's view of the `clause`. If the reader chose it, `span` has the reader's words, and
    `margin` its log-odds.
    """

    line: Line
    figure: Figure | None
    clause: str
    cover: float = 0.0
    relevance: float | None = None
    closeness: float | None = None
    span: str = ""
    margin: float | None = None

    @property
    def score(self) -> float:
        read = 0.0 if self.margin is None else _READ * min(max(1 + self.margin / 8, 0.2), 1.6)
        return _COVER * self.cover + _RELEVANCE * (self.relevance or 0) + _CLOSENESS * (self.closeness or 0) + read

    @property
    def value(self) -> str:
        return self.figure.text if self.figure else self.span


def lines_of(excerpts: Sequence[Excerpt]) -> list[Line]:
    """Without headings, a mail's header, and what a mail quotes of an earlier one."""
    found = []
    for excerpt in excerpts:
        heading = excerpt.passage.heading.rpartition(TRAIL_SEPARATOR)[2]
        if not excerpt.passage.date and dates.in_name(heading):  # It is the title of the minutes, and no topic.
            heading = ""
        text = _QUOTED.sub("", excerpt.passage.text) if excerpt.passage.date else excerpt.passage.text
        for paragraph in re.split(rf"\n\s*\n|\n(?={BULLET.pattern})", text):
            parts = [" ".join(paragraph[start:end].split()) for start, end in sentences(paragraph)]
            parts = [part for part in parts if not part.startswith("#")]
            if excerpt.passage.date:
                parts = [part for part in parts if not _MAIL_HEADER.match(part)]
            topic = heading
            is_short = len(parts) > 1 and len(parts[0].split()) <= _TITLE_WORDS and not figures(parts[0])
            if is_short and (BULLET.match(parts[0]) or parts[0][-1].isalpha()):
                topic = f"{heading}, {BULLET.sub('', parts.pop(0)).rstrip('.')}".lstrip(", ")
            found += [Line(excerpt, part[:_LONGEST_SENTENCE], topic, paragraph) for part in parts]
    return found


def kin(root: str) -> set[str]:
    """It, and the roots that stand for it in offers, terms and minutes."""
    return {root}.union(*(row for row in _synonyms() if root in row))


@functools.cache
def _synonyms() -> list[set[str]]:
    return [roots(row) for row in _SYNONYMS.split(",")]


def roots(text: str) -> set[str]:
    """Of the words that say something, numbers aside."""
    return {word.root for word in words(text) if word.kind in (Kind.PLAIN, Kind.NAME) and len(word.root) > 1}


def candidates(lines: Sequence[Line], wanted: Collection[str], written: str = "") -> list[Finding]:
    """Each figure and each line, with its cover of the `wanted` roots. It takes no model."""
    used = [roots(line.text) for line in lines]
    # A word that many lines have says little about which of them is meant.
    shares = {root: 1 / math.log2(2 + sum(bool(kin(root) & own) for own in used)) for root in wanted}
    found = []
    for line in lines:
        around = dict.fromkeys(roots(line.paragraph), _PARAGRAPH) | dict.fromkeys(roots(line.topic), _TOPIC)
        found.append(Finding(line, None, line.text, _cover(shares, around | dict.fromkeys(roots(line.text), 1.0))))
        own = figures(line.text, written)
        for figure in own:
            start, end = _clause(line.text, figure, own)
            weights = dict(around)
            for root, weight in _nearness(line.text, figure, start, end):
                weights[root] = max(weight, weights.get(root, 0))
            found.append(Finding(line, figure, line.text[start:end].strip(" ,;"), _cover(shares, weights)))
    return found


def weigh(found: Sequence[Finding], question: str, runtime: Runtime, *, by_meaning: bool = True) -> list[Finding]:
    """The likeliest, as the helper models that there are see them. The best comes first."""
    found = sorted(found, key=lambda each: -each.cover)[:_SCORED]
    if not found:
        return []
    runtime.reporter.check()
    texts = [f"{each.line.topic}: {each.line.text}".lstrip(": ") for each in found]
    is_english = all(map(languages.may_be_english, (question, " ".join(texts))))
    scorer = runtime.scorer(english=is_english)
    reader = runtime.span_finder() if is_english else None
    if scorer:
        scored = zip(found, scorer(question, texts), strict=True)
        found = [dataclasses.replace(each, relevance=score) for each, score in scored]
    if by_meaning and runtime.embedder():
        clauses = list(dict.fromkeys(each.clause for each in found))
        closeness = dict(zip(clauses, runtime.embeddings.closeness(question, clauses), strict=True))
        found = [dataclasses.replace(each, closeness=closeness[each.clause]) for each in found]
    found = sorted(found, key=lambda each: -each.score)
    if not reader:
        return found

    runtime.reporter.check()
    shown = list(dict.fromkeys(each.line for each in found))[:_SHOWN]
    text, starts = "", {}
    for line in shown:
        text += f"{line.topic}: " if line.topic else ""
        starts[line] = len(text)
        text += f"{line.text}\n"
    first, last, margin = reader(asking.well_formed(question), text)
    for at, each in enumerate(found):
        start, end = (each.figure.start, each.figure.end) if each.figure else (0, len(each.line.text))
        if (offset := starts.get(each.line)) is not None and first < offset + end and offset + start < last:
            span = each.line.text[max(first - offset, 0) : last - offset]
            found[at] = dataclasses.replace(each, span=span, margin=margin)
    return sorted(found, key=lambda each: -each.score)


def _cover(shares: dict[str, float], weights: dict[str, float]) -> float:
    total = 0.0
    for root, share in shares.items():
        total += share * max(weights.get(other, 0) * (1 if other == root else _SYNONYM) for other in kin(root))
    return total / (sum(shares.values()) or 1)


def _clause(text: str, figure: Figure, all_figures: Sequence[Figure]) -> tuple[int, int]:
    """Where a sentence has several figures, each gets the words on its side of the joint between them."""
    start, end = 0, len(text)
    for one, other in itertools.pairwise(all_figures):
        joints = list(_JOINT.finditer(text, one.end, other.start))
        counts = [each.measure is Measure.COUNT for each in (one, other)]
        if text[one.end : other.start].split()[:1] in (["to"], ["auf"]):  # Both ends of a step have all of its words.
            continue
        if (joints and counts[0] == counts[1]) or (one.measure is other.measure and not any(counts)):
            cut = joints[-1].start() if joints else one.end
            start = cut if other.start <= figure.start else start
            end = min(end, cut) if one.start >= figure.start else end
    return start, end


def _nearness(text: str, figure: Figure, start: int, end: int) -> list[tuple[str, float]]:
    if (comma := text.find(", ", figure.end, end)) >= 0:
        end = comma
    telling = [word for word in words(text) if word.kind in (Kind.PLAIN, Kind.NAME)]
    found = []
    for word in telling:
        left, right = (word.end, figure.start) if word.end <= figure.start else (figure.end, word.start)
        between = sum(left <= other.start < right for other in telling)
        found.append((word.root, max(1 - _PER_WORD * between, _FAR) if start <= word.start < end else _OTHER_CLAUSE))
    return found
