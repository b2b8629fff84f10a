"""A verdict and its claims: each with its mark, and the words of its passage that bear on it."""

from collections.abc import Iterable, Iterator, Sequence

from textual.content import Content
from textual.widgets import Static

from kpedge.display import MARKS, claim_parts, count, one_line, plain, shortened, verdict_parts
from kpedge.results import Answer, Claim, Verdict

_COLOURS = {"supported": "$text-success", "unverified": "$text-warning", "contradicted": "$text-error", None: ""}
_HIGHLIGHT = "bold $text on $accent 25%"
_SHOWN = 12
# In characters: of a claim, of its quote, and of the passage on each side of that.
_CLAIM, _QUOTE, _AROUND = 70, 160, 24


def widgets(answer: Answer) -> Iterator[Static]:
    """An only claim is the answer itself, so the verdict stands for it."""
    claims = answer.claims or []
    if parts := verdict_parts(answer):
        yield Static(coloured(parts, answer.verdict), classes="verdict")
    for claim in claims[:_SHOWN]:
        if len(claims) > 1:
            yield Static(coloured(claim_parts(claim, answer.sources, _CLAIM), claim.verdict), classes="claim")
        if claim.source is not None:
            quote = in_passage(claim, answer.sources[claim.source].text)
            yield Static(quote, classes="quote nested" if len(claims) > 1 else "quote")
    if rest := "".join(MARKS[claim.verdict] for claim in claims[_SHOWN:]):
        yield Static(f"{count(len(rest), 'more claim')}: {' '.join(rest)}", classes="claim")


def coloured(parts: Sequence[str], verdict: Verdict | None) -> Content:
    """On one line. The first part has the verdict's colour."""
    return Content.assemble((parts[0], _COLOURS[verdict]), "".join(f" · {part}" for part in parts[1:]))


def highlighted(text: str, quotes: Iterable[str]) -> Content:
    content = Content(shown := plain(text))
    for quote in filter(None, map(plain, quotes)):
        if (at := shown.find(quote)) >= 0:
            content = content.stylize(_HIGHLIGHT, at, at + len(quote))
    return content


def in_passage(claim: Claim, passage: str) -> Content:
    if not claim.quote:  # Its passage has been removed.
        return Content(shortened(passage, _QUOTE))
    before, _, after = passage.partition(claim.quote)
    lead = before if len(before) <= _AROUND else "…" + before[-_AROUND:].split(" ", 1)[-1]
    tail = after if len(after) <= _AROUND else after[:_AROUND].rsplit(" ", 1)[0] + "…"
    quote = shortened(claim.quote, _QUOTE), _HIGHLIGHT
    return Content.assemble(one_line(lead), quote, one_line(tail) if len(claim.quote) <= _QUOTE else "")
