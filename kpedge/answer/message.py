"""A user's message in its parts: what it asks, the text that it brings along, and the format that it wants."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.answer import format, pasted, phrases
from kpedge.answer.format import Format
from kpedge.answer.phrases import FollowUp, Need
from kpedge.text import terms
from kpedge.text.sentences import Span, sentences

# In characters: a longer message is more than a question, and so is a longer paragraph beside one.
_SHORT, _ASIDE = 600, 200
# The request stands within this many characters of the start or the end.
_EDGE = 3000
_FEW_LINES = 2
_WORTH_A_SUMMARY = 80
_COLON = re.compile(r"[:：](?:\s+|(?<=：))")
_QUESTION_MARK = re.compile(r"[?？](?=\s+\S)")


@dataclass(frozen=True)
class Message:
    """`request` is the question or the task alone, and `text` what else it says, each line where it stood.

    That text `is_pasted`, or else only told in passing. `searched` is what the packs are asked: a few words beside a
    question may say what it is about. A message that `is_task` has the model make something of its own text.
    """

    request: str
    searched: str
    text: str = ""
    format: Format = Format()  # noqa: RUF009 (frozen)
    is_pasted: bool = False
    is_task: bool = False

    @property
    def only_tells(self) -> bool:
        """As "My name is Ana." does."""
        return (
            bool(self.text) and not self.is_pasted and self.request == self.searched and phrases.introduces(self.text)
        )


def read(text: str) -> Message:
    if len(text) > _EDGE:
        return _read(text)
    return _read_short(text)


def _read(whole: str) -> Message:
    text = pasted.without_open_end(whole)
    question = pasted.labelled_question(text)
    blocks = pasted.blocks(text, question)
    frame = pasted.outside(text, [block.outer for block in [*blocks, *filter(None, [question])]])
    if not (blocks and (frame or question)):
        return _unmarked(text, question) or Message(whole, whole, whole, is_pasted=True, is_task=True)
    brought = pasted.only(text, [block.inner for block in blocks])
    said, wanted = _without_format(text, [span for part in frame for span in _sentences(text, part)])
    after = [words for (start, _), words in said if start >= blocks[-1].outer[1]]
    before = [words for (start, _), words in said if start < blocks[-1].outer[1]]
    if question:
        request, more = _alone(text[slice(*question.inner)])
        wanted += more
    elif after and (len(" ".join(before)) > _ASIDE or any(map(phrases.is_question, after))):
        request = _asking(after)  # A template puts the user's words last.
    else:
        request = _asking([*before, *after])
    is_task = any(block.is_code for block in blocks) or _is_task(request, is_asked=bool(question or after))
    return _with_paste(whole, request or whole, brought, wanted, is_task=is_task)


def _with_paste(whole: str, request: str, brought: str, wanted: Format, *, is_task: bool) -> Message:
    is_brief = len(brought.strip()) <= _ASIDE and len(whole) <= _SHORT
    searched = request
    # "What does this mean?" leaves it to the pasted words what to search for.
    if is_brief and (phrases.follow_up(request) is not FollowUp.NOT or phrases.points_at_text(request)):
        searched = f"{brought.strip()} {request}"
    return Message(request, searched, brought, wanted, is_pasted=True, is_task=is_task)


# Every turn of a history is read again with each question.
_read_short = functools.lru_cache(256)(_read)


def _unmarked(text: str, question: pasted.PastedBlock | None) -> Message | None:
    """None for a long text of several lines in which nothing is asked."""
    if question and (rest := pasted.outside(text, [question.outer])):
        request, wanted = _alone(text[slice(*question.inner)])
        return _with_paste(text, request, pasted.only(text, rest), wanted, is_task=_is_task(request, is_asked=True))
    if message := _pasted_beside_request(text):
        return message
    if len(text) > _SHORT:
        return None if "\n" in text else Message(text, text)
    said, wanted = _without_format(text, _sentences(text, (0, len(text))))
    if not said:
        return Message(text, text, format=wanted, is_task=True)
    searched = " ".join(words for _, words in said) if wanted else text
    asked = [words for _, words in said if phrases.is_request(words)]
    told = [span for span, words in said if phrases.tells(words, is_alone=not asked)]
    if asked and len(said) - len(asked) > _FEW_LINES:  # The lines of a list are no sentences.
        told = [span for span, words in said if words not in asked]
    return Message(" ".join(asked) if told and asked else searched, searched, pasted.only(text, told), wanted)


def _pasted_beside_request(text: str) -> Message | None:
    head = _leading(text)
    tail = _trailing(text)
    head_points = head and phrases.points_at_text(text[slice(*head)])
    head_asks = head and any(phrases.is_request(text[slice(*span)]) for span in _sentences(text, head))
    # A pasted letter may end in a question of its own, or start with one.
    if head and head_asks and (head_points or not tail):
        parts = [head]
    elif tail:
        parts = [head, tail] if head and head_points and head[1] <= tail[0] else [tail]
    elif head and head_points:
        parts = [head]
    else:
        return None
    brought = pasted.only(text, pasted.outside(text, parts))
    said, wanted = _without_format(text, [span for part in parts for span in _sentences(text, part)])
    request = _asking([words for _, words in said])
    is_set_off = ("\n" in text and len(brought.strip()) > _ASIDE) or len(text) > _SHORT
    is_named = head_points or any(phrases.points_at_text(words) for _, words in said)
    own = [words for _, words in _without_format(brought, _sentences(brought, (0, _EDGE)))[0]]
    if not (request and own):
        return None
    # After "Answer this:" come more questions, and after "Explain this:" may come a term to look up.
    is_text = any(
        not phrases.is_request(words) if is_set_off or len(own) > _FEW_LINES else phrases.tells(words, is_alone=True)
        for words in own
    )
    if phrases.summary_subject(request) is not None:  # A few words say which document, or what to dwell on.
        is_text = is_text and len(brought.strip()) > _WORTH_A_SUMMARY
        is_named = is_named or "this" in terms.words(request)
    elif is_named and phrases.changes_text(request):
        is_text = True
    if not (is_text and (is_named or is_set_off)):
        return None
    return _with_paste(text, request, brought, wanted, is_task=_is_task(request, is_asked=False))


def _leading(text: str) -> Span | None:
    """What may come before a pasted text: up to a colon, a question mark or the end of a short paragraph."""
    start = text[:_SHORT]
    line = start.partition("\n")[0]
    colon = _COLON.search(start, 0, len(line) + 1)
    if colon and phrases.points_at_text(start[: colon.start() + 1]):
        return 0, colon.start() + 1
    for end in (start.find("\n\n"), len(line) if len(line) < len(start) else -1):
        if 0 < end <= _ASIDE * 2 and (end == len(line) or phrases.is_request(line)):
            return 0, end
    mark = _QUESTION_MARK.search(start)
    return (0, mark.end()) if mark else None


def _trailing(text: str) -> Span | None:
    """The requests at the end, with any instruction about format, and the rest of their paragraph if that is short."""
    start, is_asked = len(text), False
    for first, last in reversed(_sentences(text, (max(len(text) - _EDGE, 0), len(text)))):
        words, _ = format.split(text[first:last])
        asks = bool(words) and phrases.is_request(words)
        is_other = words and not asks and phrases.need(words)[0] is not Need.NONE
        if is_other or (is_asked and "\n" in text[last:start]):
            break
        start, is_asked = first, is_asked or asks
    paragraph = text.rfind("\n\n") + 2
    if not is_asked and paragraph > 1 and len(text) - paragraph < _ASIDE:
        is_asked = any(phrases.is_question(text[slice(*span)]) for span in _sentences(text, (paragraph, len(text))))
        start = paragraph
    return (start, len(text)) if is_asked and start else None


def _is_task(request: str, *, is_asked: bool) -> bool:
    """A request that is known to be the user's own may be a few keywords."""
    if not request or phrases.need(request)[0] is not Need.ALWAYS:
        return True
    if phrases.summary_subject(request) is not None or phrases.is_lookup(request):
        return False
    return phrases.is_request(request) or not is_asked


def _asking(said: Sequence[str]) -> str:
    """The questions among some sentences; or else the requests, or all. An example of JSON may hold a question."""
    questions = [words for words in said if phrases.is_question(words) and not re.search(r'[{\[]\s*"', words)]
    is_template = len(" ".join(said)) > _SHORT
    if questions and not is_template:
        return " ".join(questions)
    return " ".join([words for words in said if phrases.is_request(words)] or said).rstrip(":： ")


def _alone(text: str) -> tuple[str, Format]:
    said, wanted = _without_format(text, _sentences(text, (0, len(text))))
    return " ".join(words for _, words in said) or text, wanted


def _without_format(text: str, spans: Sequence[Span]) -> tuple[list[tuple[Span, str]], Format]:
    """Each sentence that has more than an instruction about format, with what is left of it."""
    said, wanted = [], Format()
    for span in spans:
        sentence = text[slice(*span)]
        words, more = ("", Format(sentence)) if wanted.is_json and sentence[0] in '{}["' else format.split(sentence)
        wanted += more
        if terms.words(words):
            said.append((span, words))
    return said, wanted


def _sentences(text: str, span: Span) -> list[Span]:
    return [(span[0] + start, span[0] + end) for start, end in sentences(text[slice(*span)])]
