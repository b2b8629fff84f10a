"""A verdict and its claims: each with its mark, and the words of its passage that bear on it."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence

from textual.content import Content
from textual.widgets import Static

from kpedge.display import (
    MARKS,
    claim_parts,
    claims_apart,
    count,
    excerpt,
    headings,
    one_line,
    origin,
    plain,
    shortened,
    unescaped,
    verdict_parts,
)
from kpedge.results import Answer, Claim, Source, Verdict

_COLOURS = {"supported": "$text-success", "unverified": "$text-warning", "contradicted": "$text-error", None: ""}
HIGHLIGHT = "bold $text on $accent 25%"
_SHOWN = 12
# In characters: of a claim, of its quote, and of the passage on each side of that.
_CLAIM, _QUOTE, _AROUND = 70, 160, 24


def widgets(answer: Answer) -> Iterator[Static]:
    """An only claim is the answer itself, so the verdict stands for it."""
    claims, is_one = claims_apart(answer), len(answer.claims or ()) == 1
    if parts := verdict_parts(answer):
        is_by_code = answer.verdict and origin(answer) and not answer.calibrated  # Then its mark says it all.
        yield Static(coloured(parts[:1] if is_by_code else parts, answer.verdict), classes="verdict")
    if is_one and not _shows_its_grounds(answer):
        yield from _quote((answer.claims or [])[0], answer, "quote")
    if answer.calculation:  # Its first claim is its own opening.
        claims = [claim for claim in claims if claim.text not in unescaped(answer.text)]
    has_several_files = len({source.path for source in answer.sources}) > 1
    for claim in claims[:_SHOWN]:
        parts = claim_parts(claim, answer.sources, _CLAIM)
        yield Static(coloured(parts if has_several_files else parts[:1], claim.verdict), classes="claim")
        yield from _quote(claim, answer, "quote nested")
    if rest := "".join(MARKS[claim.verdict] for claim in claims[_SHOWN:]):
        yield Static(f"{count(len(rest), 'more claim')}: {' '.join(rest)}", classes="claim")


def _shows_its_grounds(answer: Answer) -> bool:
    """It is computed, or is a quoted page, or has the very words that support it."""
    if answer.calculation or "\n\n> " in answer.text:
        return True
    [claim] = answer.claims or []
    if claim.source is not None and not claim.quote and answer.sources[claim.source].text in answer.text:
        return True
    quoted = re.search("“(.+)”$", answer.text, re.DOTALL)
    return bool(quoted and claim.verdict == "supported" and _find(unescaped(quoted[1]), claim.quote))


def _find(words: str, text: str) -> re.Match[str] | None:
    """However their lines are broken."""
    return re.search(r"\s+".join(map(re.escape, words.split())), text) if words.strip() else None


def _quote(claim: Claim, answer: Answer, classes: str) -> Iterator[Static]:
    if claim.source is not None:
        yield Static(in_passage(claim, answer.sources[claim.source]), classes=classes)


def coloured(parts: Sequence[str], verdict: Verdict | None) -> Content:
    """On one line. The first part has the verdict's colour."""
    return Content.assemble((parts[0], _COLOURS[verdict]), "".join(f" · {part}" for part in parts[1:]))


def passage(source: Source, quotes: Iterable[str] = ()) -> Content:
    """With its headings underlined, and the quotes highlighted unless one is all of its lines."""
    titles, rest = headings(source)
    content = Content(shown := plain(rest))
    for words in (plain(_within(rest, quote, source)) for quote in quotes):
        if (found := _find(words, shown)) and not (found[0] == shown and "\n" in shown):
            content = content.stylize(HIGHLIGHT, *found.span())
    return Content("\n").join([*(Content.styled(one_line(title), "underline") for title in titles), content])


def _within(rest: str, quote: str, source: Source) -> str:
    """The quote, less the headings that it may begin with."""
    return quote if quote in rest else headings(dataclasses.replace(source, text=quote))[1]


def in_passage(claim: Claim, source: Source) -> Content:
    _, rest = headings(source)
    if not (words := _within(rest, claim.quote, source)):  # It is a heading, or its passage has been removed.
        return Content(shortened(claim.quote.lstrip("# "), _QUOTE) or excerpt(source, _QUOTE))
    found = _find(words, rest)
    before, after = (rest[: found.start()], rest[found.end() :]) if found else ("", "")
    lead = before if len(before) <= _AROUND else "…" + before[-_AROUND:].split(" ", 1)[-1]
    tail = after if len(after) <= _AROUND else after[:_AROUND].rsplit(" ", 1)[0] + "…"
    quote = shortened(words, _QUOTE), HIGHLIGHT
    return Content.assemble(one_line(lead), quote, one_line(tail) if len(words) <= _QUOTE else "")
