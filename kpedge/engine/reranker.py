"""A cross-encoder, which reads a query and a text together and scores how well the text answers it."""

import ctypes
from collections.abc import Callable, Sequence
from pathlib import Path

from kpedge.engine.encoder import Encoder
from kpedge.errors import KpedgeError

# In the GGUF file: how many separators follow the query, and what is added to the tokens of the text. llama.cpp gives
# every token BERT's first type, so a model that tells the text by its second type has each token twice.
SEPARATORS_KEY, TEXT_OFFSET_KEY = "kpedge.pair.separators", "kpedge.pair.text_offset"


class Reranker:
    """For one thread at a time."""

    def __init__(self, path: Path, threads: int, cancelled: ctypes.c_bool | None = None) -> None:
        self._encoder = Encoder(path, threads, cancelled, ranks=True, wanted="a reranker")
        separators, offset = map(self._encoder.model.metadata, (SEPARATORS_KEY, TEXT_OFFSET_KEY))
        if not (separators.isdecimal() and offset.isdecimal()):
            self.close()
            raise KpedgeError(f"{path} is not a reranker that kpedge converted. Delete it, and get it again.")
        self._separators, self._text_offset = int(separators), int(offset)

    def scores(self, query: str, texts: Sequence[str], check: Callable[[], None] = lambda: None) -> list[float]:
        """The model's logit for each text. A query is cut to half of the window, and a text to what is left."""
        encoder = self._encoder
        asked = encoder.tokenize(query)[: encoder.window // 2]
        opening = [encoder.bos, *asked, *[encoder.eos] * self._separators]
        room = encoder.window - len(opening) - 1

        def pair(text: str) -> list[int]:
            closing = [*encoder.tokenize(text)[:room], encoder.eos]
            return opening + [token + self._text_offset for token in closing]

        return [float(score) for (score,) in encoder.encode(map(pair, texts), check)]

    def close(self) -> None:
        self._encoder.close()
