"""A second bank in the prompt: read in full, or taken from its state with a share of it read again."""

import statistics
import time

import numpy as np
import sets

from kpedge.answer import links
from kpedge.answer.links import Joined
from kpedge.engine import relinking
from kpedge.engine.tail import common_length
from kpedge.kv import state
from kpedge.settings import Settings
from suites.lab import Lab, Row
from suites.packs import report_right
from suites.results import Results
from suites.shrinking import ANSWER_TOKENS, TUNED_ON
from suites.subject import Subject

_READ, _ALONE = "read in full", "rotation alone"
_SHARES = {_READ: 1, _ALONE: 0, f"relinked, {Settings().relink_percent}% read again": Settings().relink_percent / 100}
_ARTICLES = 8
# Only the first questions are timed, so the machine may do other work during the rest.
_TIMED = 12


def relink(lab: Lab, results: Results) -> None:
    """Two of three questions are about the second bank."""
    articles, llm = lab.articles("xquad_en"), lab.llm
    context, vocabulary = llm.context, llm.model.vocabulary
    numbers = [number for number in range(len(articles.texts)) if number != TUNED_ON][:_ARTICLES]
    banks = {number: Subject(lab, str(number), articles.texts[number], []) for number in numbers}
    relinking.rope_of(context)  # It is measured once for a process.
    questions = lab.sample([each for each in articles.questions if each.article in banks])

    def work(question: sets.Question) -> Row:
        pair = banks[numbers[numbers.index(question.article) - 1]], banks[question.article]
        first, second = pair if questions.index(question) % 3 else pair[::-1]
        prompt, row = llm.prompts.encode(first.text, question.text, further=second.text), Row()
        one, other = state.parse(first.stored()), state.parse(second.stored())
        timed = questions.index(question) < _TIMED
        for name, share in _SHARES.items():
            start = time.perf_counter()
            context.restore(one, len(prompt) + ANSWER_TOKENS)
            if link := links.link(llm, Joined("", second.text, share), other, prompt, one.cells, question.text):
                relinking.relink(context, prompt, [link])
            context.read(prompt[context.position :])
            logits, seconds = [context.logits()], time.perf_counter() - start
            if name == _READ:
                expected = [token.id for token in lab.complete([], ANSWER_TOKENS)]
                context.rewind(len(prompt))
            for token in range(0, len(expected) - 1, 32):
                part = expected[:-1][token : token + 32]
                context.read(part, outputs=len(part))
                logits += [context.logits_view(at).copy() for at in range(len(part))]
            logs = np.array(logits, np.float64)
            logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
            if name == _READ:
                teacher = logs
            # Up to the first token at which it would choose otherwise, a greedy answer is known already.
            answer = logs.argmax(1).tolist()[: (same := common_length(logs.argmax(1).tolist(), expected)) + 1]
            if same < len(expected) and not vocabulary.ends_turn(answer[-1]):
                context.rewind(len(prompt) + same)
                answer += [token.id for token in lab.complete(answer[-1:], ANSWER_TOKENS - len(answer))]
            text = lab.text([token for token in answer if not vocabulary.ends_turn(token)])
            row[name] = {"answer": text, "kl": (np.exp(teacher) * (teacher - logs)).sum(1).mean()}
            row[name] |= {"seconds": seconds} if timed else {}
        return row

    rows = lab.each("relink", questions, work)
    report_right(results, questions, [{name: each["answer"] for name, each in row.items()} for row in rows])
    for name in list(_SHARES)[1:]:
        results.mean("KL from reading in full, for each token of that answer", name, [row[name]["kl"] for row in rows])
        sooner = [row[_READ]["seconds"] / row[name]["seconds"] for row in rows[:_TIMED]]
        results.statistic("first token, times sooner", name, sooner, statistics.median)
