"""Self-study: with a bank in its prompt, the model asks itself about it, and answers."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kpedge.engine import attention, batch
from kpedge.engine.batch import Start
from kpedge.engine.tail import common_length
from kpedge.kv.state import State
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.prompt import Exchange, Prompts
from kpedge.text.sentences import sentences

_ASK = 'Ask one short question about this, in its language: "{}"'
_GENERAL = (
    "Summarise the text.",
    "Which parts does the text have?",
    "Who could use this text, and for what?",
    "Write a headline for the text.",
)
# SmolLM2 only asks a question if it is begun for it.
_OPENINGS = ("What", "Who", "What", "When", "Which", "How many", "What", "Where", "Why", "How")
# For training, each sentence gets this many more questions: by their opening, or else by their kind.
_MORE = 4
_MORE_OPENINGS = ("What", "Who", "Which", "When", "How many", "Where", "What is the name of", "How", "In what", "Why")
_KINDS = ("short", "hard", "precise", "surprising", "very easy", "detailed")
_QUESTION_TOKENS, ANSWER_TOKENS = 24, 32
# In tokens: what one question is about, at least and at most.
_LEAST, _MOST = 12, 64
# A drill repeats this many tokens after a lead. Its question leaves a gap, and keeps a share of the tokens beside that.
_DRILLED, _LEAD, _GAP, _KEPT = 16, 8, 5, 0.7
_MAX_QUESTIONS = 96
_DRILL_ROUNDS = 4


@dataclass(frozen=True)
class SelfStudy:
    """Writes questions and answers about one bank. `state` is that of the bank with this `text`."""

    llm: ChatModel
    text: str
    state: State

    def for_fitting(self, taken: Sequence[Exchange] = ()) -> list[Exchange]:
        parts = _spread(self._parts(), _MAX_QUESTIONS)
        return self.answered(_without([*self._questions(parts, 0), *_GENERAL], taken))

    def for_checking(self, count: int, taken: Sequence[Exchange]) -> list[Exchange]:
        """About the same sentences, but none of the questions that are `taken`."""
        asked = self._questions(_spread(self._parts(), count), 1)
        return self.answered(_without(asked, taken))

    def for_training(self, taken: Sequence[Exchange]) -> list[Exchange]:
        parts, asked = self._parts(), list[str]()
        for turn in range(_MORE):
            openings = [_MORE_OPENINGS[(_MORE * at + turn) % len(_MORE_OPENINGS)] for at in range(len(parts))]
            asked += self._asked(parts, openings, _KINDS[2 + turn])
        return self.answered(_without(list(dict.fromkeys(asked)), taken))

    def lessons(self, exchanges: Sequence[Exchange]) -> list[Exchange]:
        """With drills that repeat all of the text several times, each time cut at other places."""
        return [*exchanges, *(drill for turn in range(_DRILL_ROUNDS) for drill in self._drills(len(self.text), turn))]

    def answered(self, questions: Sequence[str]) -> list[Exchange]:
        starts = [Start(self.state, self.tail(question)) for question in questions]
        answers = batch.complete(self.llm.context, starts, ANSWER_TOKENS)
        return [Exchange(question, self.decode(answer)) for question, answer in zip(questions, answers, strict=True)]

    def references(self, exchanges: Sequence[Exchange]) -> list[list[int]]:
        """What follows the bank in each exchange, and in drills that repeat all of the text."""
        turns = [*exchanges, *self._drills(attention.MAX_SEQUENCES - len(exchanges))]
        return [[*self.tail(turn.question), *self.encode(turn.answer)] for turn in turns]

    def _drills(self, most: int, turn: int = 0) -> Iterator[Exchange]:
        """Each asks for a place by some of the words around it. Real answers start anywhere, so these do too."""
        tokens, pick = self.encode(self.text), random.Random(turn)
        step = max(_DRILLED, -(-len(tokens) // most))
        for at in range(turn * step // _DRILL_ROUNDS, len(tokens), step):
            lead = tokens[max(at - _LEAD, 0) : at]
            around = [token for token in (*lead, *tokens[at + _GAP : at + _GAP + _LEAD]) if pick.random() < _KEPT]
            answer = f"{self.llm.prompts.answer_start} {self.decode([*lead, *tokens[at : at + step]])}"
            yield Exchange(f"{pick.choice(_OPENINGS)} {self.decode(around).strip('.,')}?", answer.strip())

    def _questions(self, parts: Sequence[str], turn: int) -> list[str]:
        """Another `turn` asks in another way."""
        return self._asked(parts, [_OPENINGS[(at + turn) % len(_OPENINGS)] for at in range(len(parts))], _KINDS[turn])

    def _asked(self, parts: Sequence[str], words: Sequence[str], kind: str) -> list[str]:
        is_begun, piece = bool(self.llm.prompts.answer_start), self.llm.model.vocabulary.piece
        openings = [self.encode(each * is_begun) for each in words]
        request = _ASK if is_begun else _ASK.replace("short", kind)
        starts = [
            Start(self.state, [*self.tail(request.format(part)), *opening])
            for part, opening in zip(parts, openings, strict=True)
        ]
        rests = batch.complete(self.llm.context, starts, _QUESTION_TOKENS, lambda token: b"?" in piece(token))
        texts = (self.decode([*opening, *rest]) for opening, rest in zip(openings, rests, strict=True))
        return list(dict.fromkeys(filter(None, texts)))

    def _parts(self) -> list[str]:
        """The text as sentences, with short ones joined. A sentence that has no end is cut."""
        parts: list[list[int]] = []
        last = 0
        for _, end in sentences(self.text):
            tokens, last = self.encode(self.text[last:end]), end
            pieces = -(-len(tokens) // _MOST)
            for begin, stop in itertools.pairwise(len(tokens) * at // pieces for at in range(pieces + 1)):
                if not parts or len(parts[-1]) >= _LEAST:
                    parts.append([])
                parts[-1] += tokens[begin:stop]
        return list(map(self.decode, parts))

    def tail(self, question: str) -> list[int]:
        # Behind a short stand-in, since tokenizing the bank for each question would take longer than this.
        prompts = self.llm.prompts
        prompt = prompts.encode("Text.", question)
        return prompt[common_length(prompts.prefix("Text."), prompt) :]

    def encode(self, text: str) -> list[int]:
        return self.llm.model.vocabulary.encode(text, controls=False) if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        vocabulary = self.llm.model.vocabulary
        pieces = (vocabulary.piece(token) for token in tokens if not vocabulary.ends_turn(token))
        return b"".join(pieces).decode(errors="ignore").replace("\0", "").strip()


def lead(prompts: Prompts) -> list[int]:
    """The tokens that start every prompt that has no text."""
    one, other = prompts.encode(None, "What"), prompts.encode(None, "name")
    return one[: common_length(one, other)]


def _without(questions: Sequence[str], taken: Sequence[Exchange]) -> list[str]:
    known = {turn.question for turn in taken}
    return [each for each in questions if each not in known]


def _spread(parts: list[str], count: int) -> list[str]:
    return parts if len(parts) <= count else [parts[(2 * at + 1) * len(parts) // (2 * count)] for at in range(count)]
