"""Where a document should live: in the prompt, a short state or the weights. With one document, and with three."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import sets

from kpedge.engine import batch, relinking
from kpedge.engine.batch import Start
from kpedge.kv import quantization
from kpedge.kv.state import State
from kpedge.runtime.chat_model import ChatModel
from kpedge.shrink import training
from kpedge.shrink.study import SelfStudy
from kpedge.shrink.trainer import answers_without_text
from suites.general import TASKS
from suites.lab import Lab, Row
from suites.packs import report_right
from suites.results import Results
from suites.shrinking import ANSWER_TOKENS
from suites.subject import Subject

if TYPE_CHECKING:
    from suites.trainer import Trainer

_BANKS, _BANK_TOKENS, _RATIO = 3, 560, 8
_NONE, _FULL, _COMPACT = "no text", "full text", f"compact {_RATIO}x"
_CARTRIDGE, _TOGETHER, _LORA = f"cartridge {_RATIO}x", "three cartridges together", "LoRA, joint"
_COMPACTS = "three compacted together"
_STATES = _FULL, _COMPACT, _COMPACTS, _CARTRIDGE, _TOGETHER
_HEADLINE = _NONE, _FULL, _COMPACT, _CARTRIDGE, _TOGETHER, _LORA

# Answers questions, with what it knows of the bank with that number.
Way = Callable[[int, Sequence[str]], list[str]]


def headline(lab: Lab, results: Results) -> None:
    _compare(lab, results, _HEADLINE)


def whole(lab: Lab, results: Results) -> None:
    _compare(lab, results, ())


def subjects(lab: Lab) -> list[Subject]:
    """Of each SQuAD article, the run of paragraphs that fits a bank and has most questions. The richest come first."""
    articles, found = lab.articles("squad"), []
    asked = Counter(each.paragraph for each in articles.questions)
    for number, text in enumerate(articles.texts):
        paragraphs, runs = text.split("\n\n"), list[list[str]]([[]])
        sizes = [lab.llm.prompts.text_tokens(each) for each in paragraphs]
        for first in range(len(paragraphs)):
            count = sum(sum(sizes[first:last]) <= _BANK_TOKENS for last in range(first + 1, len(sizes) + 1))
            runs.append(paragraphs[first : first + count])
        best = max(runs, key=lambda run: sum(asked[each] for each in run))
        own = [each for each in articles.questions if each.paragraph in best]
        found.append(Subject(lab, f"squad{number}", "\n\n".join(best), own))
    return sorted(found, key=lambda each: -len(each.questions))


def _compare(lab: Lab, results: Results, chosen: Sequence[str]) -> None:
    training.require_torch()
    from suites.trainer import Trainer

    banks = subjects(lab)[:_BANKS]
    questions = [question for bank in banks for question in bank.questions]
    general = [sets.Question(task.question, task.question, [], 0, "") for task in TASKS]
    answers = {
        name: _answers(lab, name, way, banks, general)
        for name, way in _ways(lab, Trainer(lab), banks).items()
        if name in chosen or not chosen
    }
    rows = [dict(zip(answers, each, strict=True)) for each in zip(*answers.values(), strict=True)]
    report_right(results, questions, rows[: len(questions)])
    hits = [{name: sets.is_right(row[name], each) for name in row} for row, each in zip(rows, questions, strict=False)]
    for name in list(answers)[2:]:
        results.statistic("share of the gap to the full text (%)", name, hits, functools.partial(_recovered, name))
    for name, other in ((_CARTRIDGE, _COMPACT), (_TOGETHER, _CARTRIDGE)):
        results.mean("points", f"{name}, against {other}", [100.0 * (each[name] - each[other]) for each in hits])
    _forgetting(results, rows[len(questions) :], lab.llm.prompts.answer_start)


def _forgetting(results: Results, rows: Sequence[dict[str, str]], opening: str) -> None:
    """A state is held against the full text, since the prompt that asks for a quotation costs points by itself."""
    hits = [
        {name: task.is_right(answer.removeprefix(opening).strip()) for name, answer in row.items()}
        for task, row in zip(TASKS, rows, strict=True)
    ]
    for name in rows[0]:
        for kind in dict.fromkeys(task.kind for task in TASKS):
            own = [each[name] for task, each in zip(TASKS, hits, strict=True) if task.kind == kind]
            results.share(f"general tasks: {kind}", name, own)
        results.share("general tasks: all", name, [each[name] for each in hits])
        if name != (other := _FULL if name in _STATES else _NONE):
            results.mean("general tasks: points", name, [100.0 * (each[name] - each[other]) for each in hits])


def _recovered(name: str, hits: Sequence[dict[str, bool]]) -> float | None:
    gap = sum(each[_FULL] - each[_NONE] for each in hits)
    return 100 * sum(each[name] - each[_NONE] for each in hits) / gap if gap else None


def _answers(lab: Lab, name: str, way: Way, banks: Sequence[Subject], general: Sequence[sets.Question]) -> list[str]:
    """To every bank's questions, and then to the general ones, which are asked as of the first bank."""
    groups = [[*banks[0].questions, *general], *(bank.questions for bank in banks[1:])]
    found: dict[str, Row] = {}
    for number, group in enumerate(groups):
        given = functools.cache(functools.partial(way, number, tuple(each.text for each in group)))
        rows = lab.each(f"training, {name}", group, functools.partial(_row, given, group))
        found |= zip((each.id for each in group), rows, strict=True)
    return [found[each.id]["answer"] for each in (*(q for bank in banks for q in bank.questions), *general)]


def _row(given: Callable[[], list[str]], group: Sequence[sets.Question], question: sets.Question) -> Row:
    return {"answer": given()[group.index(question)]}


def _ways(lab: Lab, trainer: "Trainer", banks: Sequence[Subject]) -> dict[str, Way]:
    from suites import baselines

    cartridges = functools.cache(lambda: trainer.cartridges(banks, _RATIO))

    def stored(source: str) -> list[State]:
        return [quantization.unpack(each.stored(source)) for each in banks]

    def behind(make: Callable[[int], State]) -> Way:
        def answer(number: int, questions: Sequence[str]) -> list[str]:
            self_study = SelfStudy(lab.llm, "", make(number))
            starts = [Start(self_study.state, self_study.tail(each)) for each in questions]
            return list(map(self_study.decode, batch.complete(lab.llm.context, starts, ANSWER_TOKENS)))

        return answer

    def together(states: Sequence[State]) -> State:
        position = lab.llm.prompts.bank_tokens("\n\n".join(each.text for each in banks))
        return relinking.side_by_side(lab.llm.context, states, position)

    def alone(make: Callable[[int], contextlib.AbstractContextManager[ChatModel]]) -> Way:
        def answer(number: int, questions: Sequence[str]) -> list[str]:
            with make(number) as llm:
                return answers_without_text(llm, questions, ANSWER_TOKENS)

        return answer

    return {
        _NONE: alone(lambda _: contextlib.nullcontext(lab.llm)),
        _FULL: behind(lambda number: stored("full")[number]),
        _COMPACT: behind(lambda number: stored(f"compact{_RATIO}")[number]),
        _CARTRIDGE: behind(lambda number: cartridges()[number]),
        _TOGETHER: behind(lambda _: together(cartridges())),
        _LORA: alone(lambda _: contextlib.nullcontext(trainer.lora(banks))),
        _COMPACTS: behind(lambda _: together(stored(f"compact{_RATIO}"))),
        "LoRA, one document": alone(lambda number: contextlib.nullcontext(trainer.lora([banks[number]]))),
        "LoRA, three merged": alone(lambda _: contextlib.nullcontext(trainer.merged_loras(banks))),
        "MLP adapter, joint": alone(lambda _: trainer.model(baselines.Mlp, banks)),
        "full fine-tuning, joint": alone(lambda _: trainer.model(baselines.FineTuning, banks)),
        "MLP adapter, one document": alone(lambda number: trainer.model(baselines.Mlp, [banks[number]])),
        "full fine-tuning, one document": alone(lambda number: trainer.model(baselines.FineTuning, [banks[number]])),
    }
