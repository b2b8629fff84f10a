"""Whether a knowledge pack answers as the text in the prompt does, and what a wrong template costs. On XQuAD."""

import functools

import numpy as np
import sets

from kpedge.kv.state import State
from suites.lab import ANSWER_TOKENS, Lab, Row
from suites.results import Results


def qa(lab: Lab, results: Results) -> None:
    articles = lab.articles("xquad_en")
    workspace, names = lab.library("xquad", articles)

    def work(question: sets.Question) -> Row:
        ask = functools.partial(workspace.ask, question.text, max_tokens=ANSWER_TOKENS)
        return {
            "no text": ask(packs=[]).text,
            "the article in the prompt": lab.answer(
                lab.llm.prompts.encode(articles.texts[question.article], question.text)
            ),
            "the article's pack": ask(packs=[names[question.article]]).text,
            "the routed library": ask().text,
        }

    questions = lab.sample(articles.questions)
    report_right(results, questions, lab.each("qa", questions, work))


def equivalence(lab: Lab, results: Results) -> None:
    """The plain prompt is read in batches that are cut at other places than the state's, as another program would."""
    articles, llm = lab.articles("xquad_en"), lab.llm
    context, prompts = llm.context, llm.prompts

    @functools.lru_cache(1)
    def state_of(text: str) -> State:
        context.begin(len(prefix := prompts.prefix(text)))
        context.read(prefix, outputs=0)
        return context.save()

    def work(question: sets.Question) -> Row:
        text = articles.texts[question.article]
        prompt, saved, logits, answers = prompts.encode(text, question.text), state_of(text), [], []
        for restored in (saved.next_position, 0):
            cells = len(prompt) + ANSWER_TOKENS
            context.restore(saved, cells) if restored else context.begin(cells)
            context.read(prompt[restored:])
            logits.append(context.logits())
            answers.append(lab.text([token.id for token in lab.complete([])]))
        return {"pack": answers[0], "prompt": answers[1], "gap": float(np.abs(logits[0] - logits[1]).max())}

    questions = sorted(lab.sample(articles.questions), key=lambda question: question.article)
    rows = lab.each("equivalence", questions, work)
    results.share("outputs that differ", "pack against one plain prompt", [r["pack"] != r["prompt"] for r in rows])
    report_right(results, questions, [{"pack": row["pack"], "one plain prompt": row["prompt"]} for row in rows])
    title, gaps = "largest difference of a logit, at the first token", [row["gap"] for row in rows]
    results.mean(title, "mean of the questions", gaps)
    results.statistic(title, "worst question", gaps, max)


def template(lab: Lab, results: Results) -> None:
    """The text is the question's paragraph. Raw, it stands before the conversation, in no turn of it."""
    llm = lab.llm
    prompts, vocabulary = llm.prompts, llm.model.vocabulary

    def work(question: sets.Question) -> Row:
        right = prompts.encode(question.paragraph, question.text)
        raw = [*vocabulary.encode(f"{question.paragraph}\n", controls=False), *prompts.encode("", question.text)]
        doubled = [vocabulary.bos] * (1 + (right[0] != vocabulary.bos)) + right
        cases = {"the right template": right, "raw text": raw, "a doubled BOS": doubled}
        return {name: lab.answer(prompt) for name, prompt in cases.items()}

    questions = lab.sample(lab.articles("xquad_en").questions)
    report_right(results, questions, lab.each("template", questions, work))


def report_right(results: Results, questions: list[sets.Question], rows: list[Row]) -> None:
    """Each row has an answer for each way of asking. A difference within questions is sharper than one of shares."""
    right = {name: [sets.is_right(row[name], q) for row, q in zip(rows, questions, strict=True)] for name in rows[0]}
    first, *others = right
    for name, hits in right.items():
        results.share("right", name, hits)
    for name in others:
        gains = [100.0 * (new - old) for new, old in zip(right[name], right[first], strict=True)]
        results.mean(f"points against {first}", name, gains)
