"""The last stage: an answer gets its sources, the marks of its claims, and its confidence."""

from kpedge.answer.appraiser import Appraiser
from kpedge.answer.draft import Declined, Draft
from kpedge.answer.thread import NOT_FOUND
from kpedge.answer.understand import Intent
from kpedge.claims import calibration
from kpedge.results import Answer, Usage
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home


def check(intent: Intent, draft: Draft | Declined, home: Home, runtime: Runtime) -> Answer:
    if isinstance(draft, Declined):
        return Answer(NOT_FOUND, "stop", True, False, [], None, None, Usage(0, 0, 0), runtime.clock.timings())
    fitted = calibration.load(home.calibrations, runtime.llm.origin.model)
    said = Appraiser(intent, draft.grounds, fitted).appraise(draft.written, is_prose=draft.is_prose)
    return Answer(
        text=draft.written.text,
        finish_reason="length" if draft.written.is_cut else "stop",
        exact=draft.exact,
        found=said.found,
        sources=said.sources,
        confidence=said.confidence,
        claims=said.claims,
        usage=draft.usage,
        timings=runtime.clock.timings(),
        calibrated=said.calibrated,
        thinking=draft.thinking or None,
    )
