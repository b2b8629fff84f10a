"""What the built-in styles achieve, and what they cost.

    python benchmarks/styles.py scores thirds together banks accuracy --set xquad_en.jsonl --home DIR

scores    each style's score with nothing, steered, and with its instruction written in the prompt
thirds    the same delta in one third of the layers, at that third's largest safe α
together  two styles at once, with their cosine
banks     the effect on answers from a bank, by the bank's length
accuracy  right answers against strength, with each question's article as its bank

The prompts and the steering are those of `kpedge ask`, but many answers are written at once.
`--home` keeps the fits.
"""

import argparse
import itertools
import math
import random
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import sets
from style_rules import ABOUT_HANDBOOK, RULES, Rule, words

import kpedge
from kpedge.engine import batch
from kpedge.engine.batch import Start
from kpedge.events import Reporter
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.steering import Steering
from kpedge.store.styles import Fit, Styles
from kpedge.styles import blend, calibration
from kpedge.styles.examples import PromptReader, steered
from kpedge.styles.probes import loops

HANDBOOK = Path(__file__).parents[1] / "examples" / "handbook.md"
ANSWER_TOKENS = 32


def mean(scores: Sequence[float]) -> str:
    return f"{statistics.mean(scores):.2f} ±{1.96 * statistics.stdev(scores) / math.sqrt(len(scores)):.2f}"


class Bench:
    def __init__(self, llm: ChatModel, store: Styles, options: argparse.Namespace) -> None:
        self.llm, self.store, self.options = llm, store, options
        self.reader = PromptReader(llm)
        self.rules = {name: RULES[name] for name in options.styles}

    def fit(self, name: str) -> Fit:
        style, model = self.store.load(name), self.llm.origin.model
        if not (fit := self.store.fit(style, model)):
            self.store.save_fit(style, model, fit := calibration.calibrate(self.llm, style, Reporter()))
        return fit

    def blend(self, strengths: dict[str, float]) -> Steering:
        return blend.blend([(self.fit(name), strength) for name, strength in strengths.items()])

    def write(self, starts: Sequence[Start], steering: Steering, limit: int) -> list[str]:
        answers = batch.complete(self.llm.context, steered(starts, steering), limit)
        return [b"".join(map(self.llm.model.vocabulary.piece, each)).decode(errors="replace") for each in answers]

    def alone(self, rule: Rule, steering: Steering, instruction: str = "") -> list[str]:
        prompts = [f"{prompt} {instruction}".strip() for prompt in rule.prompts[: self.options.prompts]]
        starts = [self.reader.start(self.llm.prompts.encode(None, prompt)) for prompt in prompts]
        return self.write(starts, steering, rule.tokens)

    def about(self, bank: str, questions: Sequence[str]) -> list[Start]:
        saved = self.reader.read(self.llm.prompts.prefix(bank))
        return [Start(saved, self.llm.prompts.encode(bank, each)[saved.next_position :]) for each in questions]

    def scores(self) -> None:
        for name, rule in self.rules.items():
            fit = self.fit(name)
            print(f"{name}: layers {fit.layers}, α {fit.alpha} and -{fit.negative_alpha}, first cell {fit.first_cell}")
            means = []
            for label, steering, instruction in (
                ("nothing", Steering(), ""),
                ("steered", self.blend({name: 1}), ""),
                ("instruction", Steering(), rule.instruction),
            ):
                texts = self.alone(rule, steering, instruction)
                means.append(statistics.mean(map(rule.score, texts)))
                looping = sum(loops(text.split()) for text in texts)
                print(f"  {label} {mean(list(map(rule.score, texts)))}; {looping} loop; {texts[0][:150]!r}")
            print(
                f"  share of the instruction's effect: {(means[1] - means[0]) / (means[2] - means[0] or math.nan):.0%}"
            )

    def thirds(self) -> None:
        for name, rule in self.rules.items():
            trial = calibration.StyleFitter(self.llm, self.store.load(name), Reporter())
            for third in np.array_split(range(len(trial.layers)), 3):
                weights = {trial.layers[index]: 1.0 for index in third}
                alpha = trial.safe_alpha(weights, 1)
                texts = self.alone(rule, trial.steering(weights, alpha))
                print(f"{name}, layers {third[0]} to {third[-1]}, α {alpha}: {mean(list(map(rule.score, texts)))}")

    def together(self) -> None:
        for one, other in itertools.combinations(RULES, 2):
            print(f"cosine of {one} and {other}: {blend.cosine(self.fit(one), self.fit(other)):.2f}")
        for pair in (("formal", "concise"), ("casual", "concise")):
            share = blend.share([(self.fit(name), 1) for name in pair])
            texts = self.alone(RULES["concise"], self.blend(dict.fromkeys(pair, 1)))
            scores = ", ".join(f"{name} {mean(list(map(RULES[name].score, texts)))}" for name in pair)
            print(f"{' + '.join(pair)}, each at {share:.2f}: {scores}")

    def banks(self) -> None:
        handbook = HANDBOOK.read_text(encoding="utf-8")
        opening = handbook[: handbook.index("\n## ", handbook.index("## Living"))]
        filler = words(" ".join(sets.load(self.options.set).texts[:4]))
        for extra in (0, 600, 1400):
            starts = self.about(f"{' '.join(filler[:extra])}\n\n{opening}".strip(), ABOUT_HANDBOOK)
            answers = batch.complete(self.llm.context, starts, 48)
            plain = np.stack([each for _, each in batch.predict(self.llm.context, starts, answers)])
            before = self.write(starts, Steering(), 48)
            for name in ("formal", "casual", "concise"):
                steering, score = self.blend({name: 1}), RULES[name].score
                moved = batch.predict(self.llm.context, steered(starts, steering), answers)
                divergence = np.mean([np.exp(old) @ (old - new) for old, (_, new) in zip(plain, moved, strict=True)])
                changes = [
                    score(new) - score(old) for old, new in zip(before, self.write(starts, steering, 48), strict=True)
                ]
                print(
                    f"{starts[0].state.cells} tokens, {name}: KL {divergence:.3f}; the score moves by {mean(changes)}"
                )

    def accuracy(self) -> None:
        articles = sets.load(self.options.set)
        pool = [each for each in articles.questions if each.article < self.options.articles]
        questions = sorted(random.Random(0).sample(pool, self.options.questions), key=lambda each: each.article)
        groups = [
            self.about(articles.texts[article], [each.text for each in own])
            for article, own in itertools.groupby(questions, lambda each: each.article)
        ]
        plain: list[bool] = []
        for chosen in [{}, *({name: strength} for strength in self.options.strengths for name in self.rules)]:
            steering = self.blend(chosen) if chosen else Steering()
            texts = [text for starts in groups for text in self.write(starts, steering, ANSWER_TOKENS)]
            right = list(map(sets.is_right, texts, questions))
            plain = plain or right
            changes = [new - old for old, new in zip(plain, right, strict=True)]
            print(
                f"{chosen or 'nothing'}: right {sets.share(right)}; {changes.count(-1)} lost, {changes.count(1)} won; "
                f"{sum(loops(text.split()) for text in texts)} loop; {mean([len(words(text)) for text in texts])} words"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modes", nargs="+", choices=["scores", "thirds", "together", "banks", "accuracy"])
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--home", type=Path)
    parser.add_argument("--set", type=Path, help="for banks and accuracy; see sets.py")
    parser.add_argument("--styles", nargs="+", choices=RULES, default=list(RULES))
    parser.add_argument("--prompts", type=int, default=32)
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--articles", type=int, default=1000, help="ask about the first so many alone")
    parser.add_argument("--strengths", type=float, nargs="+", default=[1, 0.5, 2])
    options = parser.parse_args()
    if {"banks", "accuracy"} & set(options.modes) and not options.set:
        parser.error("banks and accuracy need --set")
    with (
        tempfile.TemporaryDirectory() as scratch,
        kpedge.Workspace(options.home or scratch, options.model) as workspace,
    ):
        bench = Bench(workspace._loader.load(), Styles(workspace.home), options)
        for mode in options.modes:
            getattr(bench, mode)()


if __name__ == "__main__":
    main()
