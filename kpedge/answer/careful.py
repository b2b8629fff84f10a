"""A second look at an answer that is in doubt: with the likeliest sentences next to the question, then from cues."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Generator, Iterator

from kpedge.answer.appraiser import Appraiser
from kpedge.answer.plans import Grounds, Plan
from kpedge.answer.writer import Attempt, Writer
from kpedge.claims import leads

# An answer that is longer than this is no single fact, and is shown as it comes.
HELD_TOKENS = 96
# Log-odds: below the first, an answer is in doubt, and from the second on, no more attempts are made.
_DOUBTED, _ENOUGH = -0.2, 0.3
# What an attempt has to gain to replace the first answer, and what each token counts against it.
_MARGIN, _PER_TOKEN = 0.7, 0.04
_SENTENCES = _CUES = 2
# The least chance for which a second sentence or cue is worth its time.
_WORTH = 0.12
_CLAUSE_ENDS = tuple(",;，；")
# A cued attempt may end with its clause when it has written this many tokens itself.
_OWN_TOKENS = 4


def answer(
    writer: Writer,
    first: Attempt,
    opening: str,
    appraiser: Callable[[Grounds], Appraiser],
    show: Callable[[str], Iterator[str]],
) -> Generator[str, None, Attempt]:
    """Yields the pieces of the chosen attempt. The `opening` that all attempts share is not held back."""
    shown = ""
    for _ in first.pieces:
        if opening.startswith(first.text) or len(first.tokens) > HELD_TOKENS:
            yield from show(first.text[len(shown) :])
            shown = first.text
    chosen, grounds = first, first.plan.grounds
    if (
        len(first.tokens) <= HELD_TOKENS
        and shown in ("", opening)
        and appraiser(grounds).is_in_doubt(first.written, _DOUBTED)
    ):
        wide = appraiser(dataclasses.replace(grounds, seen=[*grounds.seen, *grounds.beyond]))
        attempts = [first, *_others(writer, first, shown, wide)]
        chosen = max(attempts, key=functools.partial(_merit, wide))
    yield from show(chosen.text[len(shown) :])
    return chosen


def _merit(appraiser: Appraiser, attempt: Attempt) -> float:
    return appraiser.score(attempt.written) - _MARGIN * attempt.is_retry - _PER_TOKEN * len(attempt.tokens)


def _others(writer: Writer, first: Attempt, shown: str, wide: Appraiser) -> Iterator[Attempt]:
    scene = wide.scene
    numbers = leads.sentences(scene, wide.cues, _SENTENCES, _WORTH)
    if not numbers:
        return
    starts = leads.starts(scene, [cue for cue in wide.cues if cue.sentence in numbers], _CUES, _WORTH)
    owners = [scene.seen[scene.owners[number]] for number in numbers]
    plan = first.plan.focused(" ".join(map(scene.text, numbers)), owners)
    # A start in the text's own words would override instructions about the form of the answer.
    for start in [None, *([] if writer.question.instructions else starts)]:
        if not (attempt := _write(writer, plan, shown, start, len(first.tokens))):
            continue
        # A sentence that is cut off is worse than one in doubt, unless the first was cut off too.
        if (attempt.stopped or not first.stopped) and attempt.text.startswith(shown):
            yield attempt
            if wide.score(attempt.written) >= _ENOUGH:
                return


def _write(writer: Writer, plan: Plan, shown: str, start: str | None, length: int) -> Attempt | None:
    """A cued attempt ends with its sentence, or with a clause once it has the `length` of the first."""
    if not (attempt := writer.again(plan, " ".join(filter(None, (shown, start))))):
        return None
    attempt.cued, least = start is not None, max(length - _OWN_TOKENS, len(attempt.tokens) + _OWN_TOKENS)
    with contextlib.closing(attempt.pieces):
        before = attempt.text
        for piece in attempt.pieces:
            ends_clause = before.endswith(_CLAUSE_ENDS) and not piece[:1].isdigit() and len(attempt.tokens) > least
            if attempt.cued and not attempt.stopped and (ends_clause or leads.starts_anew(before, piece)):
                attempt.text, attempt.stopped = leads.closed(before), True
            if attempt.stopped or len(attempt.tokens) >= HELD_TOKENS:
                break
            before = attempt.text
    return attempt if attempt.stopped or len(attempt.tokens) < HELD_TOKENS else None
