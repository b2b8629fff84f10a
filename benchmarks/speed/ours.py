"""kpedge through its public calls, with a look inside only to learn the tokens that the others have to be given."""

import bisect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import kpedge
from kpedge.answer.prefill import Prefill
from speed.rivals import Engine, Prompt, Run


class Ours:
    """`prompt` is that of the last question."""

    def __init__(self, home: Path, model: str, bank_tokens: int | None = None) -> None:
        self.workspace = kpedge.Workspace(home, model, on_event=self._hear)
        self.workspace.configure("bank_tokens", bank_tokens)
        self.workspace.configure("disk_budget", "1TB")
        self.workspace.load()
        found = self.workspace.doctor()
        assert found.model_path and found.threads
        self.engine = Engine(found.model_path, found.threads, bool(found.flash_attention))
        self.prompt = Prompt([], 0)
        self._llm = self.workspace._loader.load()
        self.prompts, self.vocabulary = self._llm.prompts, self._llm.model.vocabulary
        self._first: float | None = None

    def ask(self, question: str, limit: int, *paths: Path, **options: Any) -> Run:
        return self.timed(lambda: self.workspace.ask(question, *paths, max_tokens=limit, **options))

    def from_disk(self, question: str, limit: int) -> Run:
        self.forget(states=True)
        return self.ask(question, limit)

    def timed(self, ask: Callable[[], kpedge.Answer]) -> Run:
        """By the caller's clock, as the others are."""
        begin = Prefill.begin

        def watch(prefill: Prefill, *, logits: bool) -> tuple[int, int]:
            state = str(prefill._reader.states.path(prefill.key)) if prefill.key else None
            self.prompt = Prompt(prefill.prompt, len(prefill.prefix) if state else 0, state)
            return begin(prefill, logits=logits)

        with mock.patch.object(Prefill, "begin", watch):
            self._first, start = None, time.perf_counter()
            answer = ask()
            end = time.perf_counter()
        first = self._first or end
        return Run((first - start) * 1000, (end - start) * 1000, answer.usage.generated_tokens, answer.text)

    def reranked(self, question: str) -> Prompt:
        """Careful RAG: the same search, and the same cross-encoder's best three of ten passages as the document."""
        self.forget(states=False)
        texts = [f"{Path(hit.path).stem}:\n{hit.text}" for hit in self.workspace.search(question, k=10)]
        with self.workspace._working() as (_, runtime):
            score = runtime.scorer(english=True)
            assert score
            ranked = sorted(zip(score(question, texts), texts, strict=True), reverse=True)
        return Prompt(self.prompts.encode("\n\n".join(text for _, text in ranked[:3]), question), 0)

    def forget(self, *, states: bool) -> None:
        """So that the next question is embedded and scored anew; with `states`, its bank is mapped and checked too."""
        self.workspace._embeddings._last = None
        self.workspace._helpers._scores.clear()
        self.workspace._helpers._spans.clear()
        if states:
            self._llm.prefixes.clear()
            template = self.prompts._encode.__wrapped__.__self__  # type: ignore[attr-defined]
            for remembering in (self.prompts._encode, template._defuse, template._tokenize_turn):
                remembering.cache_clear()

    def whole(self, text: str, question: str) -> Prompt:
        """Our prompt, with all of a text as its bank."""
        return Prompt(self.prompts.encode(text, question), self.prompts.bank_tokens(text))

    def trimmed(self, text: str, tokens: int) -> str:
        """Its start, up to the last sentence with which a bank has no more than that many tokens."""
        end = bisect.bisect_right(range(len(text)), tokens, key=lambda end: self.prompts.bank_tokens(text[:end]))
        return text[: text.rfind(". ", 0, end) + 1]

    def prefixes(self, pack: str) -> list[list[int]]:
        banks = self.workspace._open_call()[0].library.read(
            lambda packs: [packs.bank(row) for row in packs.banks(pack)]
        )
        return [self.prompts.prefix(bank.text) for bank in banks]

    def close(self) -> None:
        self.workspace.close()

    def _hear(self, event: object) -> None:
        if isinstance(event, kpedge.Piece) and not self._first:
            self._first = time.perf_counter()
