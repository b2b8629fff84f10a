"""A bank that the methods of shrinking are tried on."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import sets

from kpedge import storage
from kpedge.kv import cells, quantization, state
from kpedge.kv.cells import Layer
from kpedge.kv.state import Blob, State
from kpedge.runtime.prompt import Exchange
from kpedge.shrink import attention_matching, budgets, compaction, eviction
from kpedge.shrink.head import Cells, Head
from kpedge.shrink.study import SelfStudy
from suites.lab import Lab


@dataclass(frozen=True)
class Subject:
    """Its states and its self-study are kept in the lab's folder."""

    lab: Lab
    name: str
    text: str
    questions: Sequence[sets.Question]

    def stored(self, source: str = "full", key_bits: int = 16, value_bits: int = 16) -> Blob:
        file = self.lab.folder / "states" / f"{self.name}-{source}.npy"
        if not file.exists():
            for made, saved in (self._read() if source == "full" else self._compacted(int(source[-1]))).items():
                file.parent.mkdir(parents=True, exist_ok=True)
                np.save(file.with_name("unfinished"), saved.blob)
                file.with_name("unfinished.npy").replace(file.with_name(f"{self.name}-{made}.npy"))
        blob: Blob = np.load(file)
        return (
            blob
            if (source, key_bits, value_bits) == ("full", 16, 16)
            else quantization.pack(state.parse(blob), key_bits, value_bits)
        )

    @functools.cached_property
    def self_study(self) -> SelfStudy:
        return SelfStudy(self.lab.llm, self.text, state.parse(self.stored()))

    @property
    def for_fitting(self) -> list[Exchange]:
        return self._studied("fitting", lambda: self.self_study.for_fitting())

    @property
    def for_training(self) -> list[Exchange]:
        return self._studied("training", lambda: self.self_study.for_training(self.for_fitting))

    def _read(self) -> dict[str, State]:
        context = self.lab.llm.context
        context.begin(len(prefix := self.lab.llm.prompts.prefix(self.text)))
        context.read(prefix, outputs=0)
        return {"full": context.save()}

    def _studied(self, use: str, make: Callable[[], list[Exchange]]) -> list[Exchange]:
        if not (file := self.lab.folder / "states" / f"{self.name}-{use}.json").exists():
            pairs = [(turn.question, turn.answer) for turn in make()]
            with storage.replacing(file) as temporary:
                temporary.write_text(json.dumps(pairs))
        return [Exchange(*pair) for pair in json.loads(file.read_text())]

    def _compacted(self, ratio: int) -> dict[str, State]:
        """Eviction chooses by the same queries, and keeps as many cells in every head."""
        context, full, evicted = self.lab.llm.context, self.self_study.state, dict[int, Cells]()
        references = self.self_study.references(self.for_fitting)
        counts = budgets.share_out(budgets.errors(context, full, references, ratio, lambda _: None), full.cells, ratio)

        def fit(head: Head, number: int) -> Cells:
            evicted[number] = eviction.evict(head, full.cells // ratio)
            return head.filled(attention_matching.match(head, counts[number]), max(counts))

        matched, heads = compaction.visit(context, full, references, fit, lambda _: None), context.model.value_heads
        rows = [[evicted[first + at] for at in range(heads)] for first in range(0, len(evicted), heads)]
        plain = [
            Layer(np.hstack([each.keys for each in row]), np.hstack([each.values for each in row])) for row in rows
        ]
        found = {f"compact{ratio}": matched, f"evict{ratio}": plain}
        return {name: cells.build(layers, full.next_position, context.layout) for name, layers in found.items()}
