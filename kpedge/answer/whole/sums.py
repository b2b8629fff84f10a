"""Questions that are answered by computing over a table's rows: "What did eating out cost us in May?"."""

import re

from kpedge.answer import phrases
from kpedge.answer.whole.worked import Asked, Worked
from kpedge.tables import request

# So many follow-ups in a row still lead back to the question that they change.
_FOLLOW_UPS = 12
_SHORT_WORDS = 6
# Rows say what is or was. A limit that someone would accept, or may not pass, is a sentence.
_NOT_RECORDED = re.compile(
    r"\b(?:lowest|highest|least|most|max(?:imum)?|min(?:imum)?)\b.{0,80}"
    r"\b(?:\w+['’]d|would|could|can|may|must|allowed|willing)\b",
    re.IGNORECASE,
)


def work_out(asked: Asked) -> Worked | None:
    """None if the message is to be looked up."""
    if _NOT_RECORDED.search(asked.question.text) or not (chains := _chains(asked)):
        return None
    from kpedge.answer.whole import table_answer

    return table_answer.answer(asked, chains)


def _chains(asked: Asked) -> list[list[str]]:
    """What the message may be, the likeliest first: a question alone, or the last of some follow-ups to one."""
    text = asked.question.text
    alone = [[text]] if request.has_cue(text) else []
    chain = [text]
    for turn in reversed(asked.question.thread.history[-_FOLLOW_UPS:]):
        if not _may_follow(chain[0]) or (len(chain) > 1 and _stands_alone(chain[0])):
            break
        if phrases.need(turn.question)[0] is not phrases.Need.NONE:
            chain.insert(0, turn.question)
    if len(chain) == 1 or not request.has_cue(chain[0]):
        return alone
    return [*alone, chain] if _stands_alone(text) else [chain, *alone]


def _may_follow(text: str) -> bool:
    is_short = len(text.split()) <= _SHORT_WORDS
    if len(text) > request.MAX_CHARACTERS or not request.is_fragment(text):
        return False
    return is_short or phrases.follow_up(text) is not phrases.FollowUp.NOT


def _stands_alone(text: str) -> bool:
    return request.has_cue(text) and request.names_anything(text) and phrases.follow_up(text) is phrases.FollowUp.NOT
