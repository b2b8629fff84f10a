"""Writing and reading, against a bare llama_decode loop."""

import functools
import shutil
import time
from collections.abc import Sequence

from speed.field import Field, in_turn
from speed.report import OURS
from speed.rivals import Prompt

_ANSWER_TOKENS = 96
# An answer quotes if half of its tokens lie in runs of this many that the prompt has too.
_QUOTED_RUN = 6
_QUOTE = 'Repeat the paragraph that starts with "{}", word for word.'
_FREE = [
    "Describe a walk through a harbour town in winter.",
    "How does a refrigerator keep food cold?",
    "Write a short letter that thanks a neighbour.",
    "What should a beginner know about baking bread?",
    "Write a Python function that counts the words in a file.",
    "Compare trains and planes for a long journey.",
]


def quotes(answer: Sequence[int], prompt: Sequence[int]) -> bool:
    runs = {tuple(prompt[at : at + _QUOTED_RUN]) for at in range(len(prompt))}
    starts = [at for at in range(len(answer) - _QUOTED_RUN + 1) if tuple(answer[at : at + _QUOTED_RUN]) in runs]
    return 2 * len({at + step for at in starts for step in range(_QUOTED_RUN)}) >= len(answer)


def writing(field: Field) -> None:
    """Plain questions, requests for a quotation, and questions with no document. The answer decides its class."""
    with field.ours("long") as ours, field.script(ours) as bare:
        asked = [question for _, question in field.asked(field.long_documents(ours), 2 * field.rounds)]
        cases = [
            (each.text if number % 2 else _QUOTE.format(" ".join(each.paragraph.split()[:8])), None)
            for number, each in enumerate(asked)
        ]
        for number, (text, packs) in enumerate([*cases, *((text, list[str]()) for text in _FREE)]):
            if not ours.ask(text, 1, packs=packs).tokens:
                continue
            prompt = ours.prompt
            runs = in_turn(
                number,
                {
                    OURS: functools.partial(ours.ask, text, _ANSWER_TOKENS, packs=packs),
                    "bare loop": functools.partial(bare.ask, prompt, _ANSWER_TOKENS),
                },
            )
            plain = runs["bare loop"]
            quoting = prompt.restored and quotes(ours.vocabulary.encode(plain.text), prompt.tokens[: prompt.restored])
            kind = "answers that quote" if quoting else "other answers" if packs is None else "with no document"
            for name, run in runs.items() if min(run.tokens for run in runs.values()) > 1 else ():
                field.report.add(f"one token, {kind}", "ms", name, run.token_ms)
            same = runs[OURS].text == plain.text.strip()
            field.report.add("the same answer as the bare loop", "% right", OURS, 100.0 * same)


def reading(field: Field) -> None:
    """kpedge's time is that of a whole `sync`, which also checks and writes each state."""
    with field.ours("reading") as ours, field.script(ours) as bare:
        document = field.document(ours, 0, 2000)
        ours.workspace.add(document.path, pack="reading")
        banks = [Prompt(prefix, 0) for prefix in ours.prefixes("reading")]

        def build() -> float:
            shutil.rmtree(ours.workspace.home / "cache")
            start = time.perf_counter()
            assert ours.workspace.sync().banks_built == len(banks)
            return (time.perf_counter() - start) * 1000

        for number in range(max(field.rounds // 4, 2)):
            times = in_turn(
                number, {OURS: build, "bare loop": lambda: sum(bare.ask(each, 1).first_ms for each in banks)}
            )
            for name, ms in times.items():
                field.report.add(
                    "reading 1,000 tokens", "ms", name, 1000 * ms / sum(len(each.tokens) for each in banks)
                )
