"""Marks one claim against the passage that bears on it most."""

from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.claims import entailment, premise
from kpedge.claims.entailment import Chances
from kpedge.results import Claim, Source, Verdict
from kpedge.store.packs import Excerpt
from kpedge.text.sentences import sentences

# The confidence that goes with each verdict, so that a mark and its words never disagree.
_BANDS: dict[Verdict, tuple[float, float]] = {
    "supported": (0.65, 0.999),
    "unverified": (0.001, 0.84),
    "contradicted": (0.001, 0.3),
}


@dataclass(frozen=True)
class Mark:
    """What the documents say of a claim. `quote` is the sentence of `excerpt` that has most of its words."""

    text: str
    verdict: Verdict = "unverified"
    excerpt: Excerpt | None = None
    quote: str = ""

    def as_claim(self, sources: list[Source], confidence: float) -> Claim:
        """Adds its passage to the sources."""
        if self.excerpt and self.excerpt.source not in sources:
            sources.append(self.excerpt.source)
        number = sources.index(self.excerpt.source) if self.excerpt else None
        return Claim(self.text, self.verdict, number, self.quote, agreeing(confidence, self.verdict))


def mark(claim: str, passages: Sequence[tuple[Excerpt, str]], chances: Chances | None) -> Mark:
    """`passages` come with their labels, the likeliest first. Without a model, only a quotation is supported."""
    wanted, most, found = premise.roots(claim), 0, None
    for excerpt, label in passages:
        text = excerpt.passage.text
        for start, end in sentences(text):
            if (shared := len(wanted & premise.roots(text[start:end]))) > most:
                most, found = shared, (excerpt, label, text[start:end])
    if not found:
        return Mark(claim)
    excerpt, label, quote = found
    verdict = entailment.judge(claim, excerpt.passage.text, chances or (lambda *_: (0.0, 0.0)), label)
    return Mark(claim, verdict, excerpt, quote)


def agreeing(confidence: float, verdict: Verdict) -> float:
    least, most = _BANDS[verdict]
    return round(min(max(confidence, least), most), 3)
