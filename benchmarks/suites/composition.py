"""Two texts for one question: the two supporting paragraphs of a HotpotQA question."""

from collections.abc import Sequence
from typing import Any

import llama_cpp
import numpy as np
import sets

from suites.lab import ANSWER_TOKENS, Lab, Row
from suites.packs import report_right
from suites.results import Results


def composition(lab: Lab, results: Results) -> None:
    texts = {question.id: (question, pair) for question, pair in lab.rows("hotpotqa") if len(pair) == 2}
    prompts = lab.llm.prompts

    def work(question: sets.Question) -> Row:
        first, second = texts[question.id][1]
        return {
            "one joint pack": lab.answer(prompts.encode(f"{first}\n\n{second}", question.text)),
            "B read after A": lab.answer(prompts.encode(first, question.text, further=second)),
            "caches joined end to end": _joined(lab, first, second, question.text, moved=False),
            "joined, with B's positions after A's": _joined(lab, first, second, question.text, moved=True),
        }

    questions = lab.sample([question for question, _ in texts.values()])
    report_right(results, questions, lab.each("composition", questions, work))


def _joined(lab: Lab, first: str, second: str, question: str, *, moved: bool) -> str:
    """Each pack is read alone, in a sequence of its own, and the question then attends to both."""
    llm = lab.llm
    context, prompts, vocabulary = llm.context, llm.prompts, llm.model.vocabulary
    one, prompt, cut = prompts.prefix(first), prompts.encode(second, question), prompts.bank_tokens(second)
    # The first pack's last turn is left open for a question, which goes into the second's.
    one = one[: max(at for at, token in enumerate(one) if vocabulary.ends_turn(token)) + 2]
    handle = context.open_handle(len(one) + len(prompt) + ANSWER_TOKENS, 2, 2)

    def read(tokens: Sequence[int], sequence: int, position: int) -> int:
        for start in range(0, len(tokens), context.batch_tokens):
            part = tokens[start : start + context.batch_tokens]
            batch: Any = llama_cpp.llama_batch_init(len(part), 0, 1)
            batch.n_tokens = len(part)
            for at, token in enumerate(part):
                batch.token[at], batch.pos[at], batch.logits[at] = token, position + start + at, at == len(part) - 1
                batch.n_seq_id[at], batch.seq_id[at][0] = 1, sequence
            context.decode_in(handle, batch)
            llama_cpp.llama_batch_free(batch)
        return int(np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(handle, -1), (vocabulary.size,)).argmax())

    read(one, 0, 0)
    read(prompt[:cut], 1, len(one) * moved)
    llama_cpp.llama_memory_seq_cp(llama_cpp.llama_get_memory(handle), 1, 0, -1, -1)
    position = max(len(one), len(one) * moved + cut)
    answer = [read(prompt[cut:], 0, position)]
    while len(answer) < ANSWER_TOKENS and not vocabulary.ends_turn(answer[-1]):
        answer.append(read(answer[-1:], 0, position + len(prompt) - cut + len(answer) - 1))
    llm.model.run(lambda: llama_cpp.llama_free(handle))
    return lab.text(answer)
