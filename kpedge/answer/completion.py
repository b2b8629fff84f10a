"""The question that a draft is likely to become, so that the work on it can start before its last keys."""

import collections
import itertools
import re

from kpedge.answer import retrieve
from kpedge.answer.question import Question, with_question_mark
from kpedge.answer.scope import Scope, of_packs
from kpedge.runtime.runtime import Runtime
from kpedge.search.ranking import Query
from kpedge.store.home import Home
from kpedge.store.packs import Packs

_WORD = re.compile(r"[^\W\d_]+")
_PASSAGES = 3
# A word's weight is about its chance. In the language, that falls with its place in the vocabulary, whose first tokens
# are mostly parts of words. Each use in the best passage adds to it, and more so behind the word that was typed before.
_FIRST_TOKENS, _IN_PASSAGE, _IN_PHRASE = 300, 0.001, 0.005


def likeliest(question: Question, home: Home, runtime: Runtime) -> str:
    """With its last word completed from the passages that its other words find, or else from the model's vocabulary."""
    last = next((each for each in _WORD.finditer(question.text) if each.end() == len(question.text)), None)
    if not last:
        return with_question_mark(question.text)
    before, start = question.text[: last.start()], last[0]
    weights = collections.defaultdict[str, float](float)
    for word, token in runtime.llm.model.vocabulary.words_with(start):
        weights[word] += 1 / (_FIRST_TOKENS + token)

    typed = _WORD.findall(before.lower())
    scope = of_packs(question.packs, home, runtime, read_only=True)
    for place, passage in enumerate(_passages(before, scope) if typed else (), 1):
        for previous, word in itertools.pairwise(["", *_WORD.findall(passage)]):
            if word.lower().startswith(start.lower()) and word.lower() not in typed:
                weight = _IN_PHRASE if previous.lower() == typed[-1] else _IN_PASSAGE
                weights[start + word[len(start) :]] += weight / place**2
    return with_question_mark(before + max(weights, key=weights.__getitem__, default=start))


def _passages(text: str, scope: Scope) -> list[str]:
    def search(packs: Packs) -> list[str]:
        excerpts = (packs.excerpt(match.passage) for match in retrieve.rank(packs, scope, Query(text), _PASSAGES))
        return [each.passage.text for each in excerpts if each]

    return scope.store.search(search) if scope.names else []
