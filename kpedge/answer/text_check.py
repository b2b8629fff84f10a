"""`check`: marks each claim of any text against the documents. It needs no chat model."""

import dataclasses

from kpedge.answer import retrieve
from kpedge.answer.phrases import Need
from kpedge.answer.scope import Scope
from kpedge.answer.understand import Lookup
from kpedge.answer.whole import outdated
from kpedge.claims import marks, statements
from kpedge.claims.entailment import Chances
from kpedge.claims.marks import Mark
from kpedge.errors import KpedgeError, Remedy
from kpedge.results import Checked, Source, Verdict, worst
from kpedge.runtime.runtime import Runtime

MAX_CLAIMS = 2000

# So many of the best passages are asked whether they state a claim.
_PASSAGES = 3
# Set, and not fitted: how often a claim with that mark is true depends on who wrote the text.
_CONFIDENCE: dict[Verdict, float] = {"supported": 0.95, "unverified": 0.4, "contradicted": 0.05}


def check_text(text: str, scope: Scope, runtime: Runtime) -> Checked:
    if not (spans := statements.split(text)):
        raise KpedgeError("The text has nothing to check. Give one or more sentences.")
    if len(spans) > MAX_CLAIMS:
        raise KpedgeError(f"The text has {len(spans):,} claims, and the limit is {MAX_CLAIMS:,}. Check it in parts.")
    if not scope.names:
        raise KpedgeError("There are no documents to check it against.", Remedy.ADD_FILE)
    runtime.obtain_helpers(english=True)
    if not (chances := runtime.entailment()):
        runtime.reporter.notice("Without minilm-entailment, only what a document says word for word gets a ✓.")
    advance = runtime.reporter.task("Checking the claims", len(spans), "steps")
    claims, sources = [], list[Source]()
    for start, end in spans:
        mark = _mark(text[start:end], scope, runtime, chances)
        claims.append(mark.as_claim(sources, _CONFIDENCE[mark.verdict]))
        advance(1)
    return Checked(worst([each.verdict for each in claims]) or "unverified", claims, sources)


def _mark(claim: str, scope: Scope, runtime: Runtime, chances: Chances | None) -> Mark:
    """Any passage may support a claim. Only the best may contradict it: the others are about something else."""
    quiet = dataclasses.replace(runtime, reporter=runtime.reporter.progress_only())
    found = retrieve.look_up(Lookup(claim, Need.ALWAYS, single=True), scope, quiet)
    tried = []
    for candidate, _ in found.passages[:_PASSAGES] if isinstance(found, retrieve.Found) else ():
        tried.append((marks.mark(claim, [(candidate.excerpt, candidate.label)], chances), candidate))
        if tried[-1][0].verdict == "supported":
            return outdated.brought_up_to_date(*tried[-1], scope, quiet, chances)
    return outdated.brought_up_to_date(*tried[0], scope, quiet, chances) if tried else Mark(claim)
