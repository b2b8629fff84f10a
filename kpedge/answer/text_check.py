"""`check`: marks each claim of any text against the documents. It needs no chat model."""

import dataclasses
import functools
import itertools
from collections.abc import Callable

from kpedge.answer import retrieve
from kpedge.answer.phrases import Need
from kpedge.answer.scope import Scope
from kpedge.answer.understand import Lookup
from kpedge.answer.whole import outdated
from kpedge.claims import marks, premise, pronouns, statements
from kpedge.claims.entailment import Chances
from kpedge.claims.marks import Mark
from kpedge.errors import KpedgeError, Remedy
from kpedge.results import Checked, Source, Verdict, worst
from kpedge.runtime.runtime import Runtime
from kpedge.text.sentences import sentences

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
    mark_of = functools.partial(_mark, scope=scope, runtime=runtime, chances=chances)
    mark, antecedent = None, ""
    for start, end in spans:
        claim = text[start:end]
        if pronoun := pronouns.opening(claim):
            mark = _with_pronoun(claim, pronoun, antecedent, mark, mark_of)
        else:
            mark, antecedent = mark_of(claim), claim
        claims.append(mark.as_claim(sources, _CONFIDENCE[mark.verdict]))
        advance(1)
    return Checked(worst([each.verdict for each in claims]) or "unverified", claims, sources)


def _with_pronoun(
    claim: str, pronoun: pronouns.Pronoun, antecedent: str, before: Mark | None, mark_of: Callable[[str], Mark]
) -> Mark:
    """The pronoun is taken for the subject of the `antecedent`, unless the document has one in the same place."""
    written = mark_of(claim)
    if not antecedent and len(premise.roots(claim)) > 1:  # Its own words have to say what it is about.
        return written
    if written.verdict != "unverified" and pronouns.opening(written.quote) and _continues(written, before):
        return written
    if not (subject := pronoun.subject_in(antecedent)):
        return dataclasses.replace(written, verdict="unverified")
    meant = dataclasses.replace(mark_of(pronoun.replaced(claim, subject)), text=claim)
    # It may stand for something else, so a sentence about something else contradicts nothing.
    if meant.verdict == "contradicted" and not premise.roots(subject) <= premise.roots(meant.quote):
        return dataclasses.replace(meant, verdict="unverified")
    return meant


def _continues(mark: Mark, before: Mark | None) -> bool:
    """Whether its quote follows that of the claim before it. A first claim has to be the quote itself."""
    if not before:
        return premise.statements(mark.text) == premise.statements(mark.quote)
    text = mark.excerpt.passage.text if mark.excerpt else ""
    pairs = itertools.pairwise(text[start:end] for start, end in sentences(text))
    return before.verdict == "supported" and (before.quote, mark.quote) in pairs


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
