"""An answer's claims: each with its mark, and the words of its passage that bear on it."""

from collections.abc import Iterable, Iterator

from textual.content import Content
from textual.widgets import Static

from kpedge.display import MARKS, certainty, claim_parts, count, one_line, plain, shortened
from kpedge.results import Answer, Claim

_COLOURS = {"supported": "$text-success", "unverified": "$text-warning", "contradicted": "$text-error"}
_HIGHLIGHT = "bold $text on $accent 25%"
_SHOWN = 12
# In characters: of a claim, of its quote, and of the passage on each side of that.
_CLAIM, _QUOTE, _AROUND = 70, 160, 24


def widgets(answer: Answer) -> Iterator[Static]:
    claims = answer.claims or []
    if answer.confidence is not None and len(claims) != 1:
        yield Static(certainty(answer.confidence, calibrated=answer.calibrated), classes="figures")
    for claim in claims[:_SHOWN]:
        said, *notes = claim_parts(claim, answer, _CLAIM)
        mark = said, _COLOURS[claim.verdict]
        yield Static(Content.assemble(mark, "".join(f" · {note}" for note in notes)), classes="claim")
        if claim.source is not None:
            yield Static(_in_passage(claim, answer.sources[claim.source].text), classes="quote")
    if rest := "".join(MARKS[claim.verdict] for claim in claims[_SHOWN:]):
        yield Static(f"{count(len(rest), 'more claim')}: {' '.join(rest)}", classes="claim")


def highlighted(text: str, quotes: Iterable[str]) -> Content:
    content = Content(shown := plain(text))
    for quote in filter(None, map(plain, quotes)):
        if (at := shown.find(quote)) >= 0:
            content = content.stylize(_HIGHLIGHT, at, at + len(quote))
    return content


def _in_passage(claim: Claim, passage: str) -> Content:
    before, _, after = passage.partition(claim.quote)
    lead = before if len(before) <= _AROUND else "…" + before[-_AROUND:].split(" ", 1)[-1]
    tail = after if len(after) <= _AROUND else after[:_AROUND].rsplit(" ", 1)[0] + "…"
    quote = shortened(claim.quote, _QUOTE), _HIGHLIGHT
    return Content.assemble(one_line(lead), quote, one_line(tail) if len(claim.quote) <= _QUOTE else "")
