import contextlib
import ctypes
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import Cancelled, KpedgeError, Workspace
from kpedge.engine.embedder import Embedder
from kpedge.engine.reranker import Reranker
from kpedge.events import Reporter
from kpedge.hub import catalog, convert
from kpedge.hub.models import Models
from tests.hub.conftest import publish

ENTRY = catalog.load().helpers["minilm-reranker"]
SIZE, WINDOW = 64, 32
# Both vocabularies have the opening token, the padding, the separator and the unknown token, and then these words.
OPENING, SEPARATOR, A, B = 0, 2, 4, 5
NO_RULES = "AAQA" + "A" * 1368


def added(names):
    return [{"id": token, "content": name, "special": True} for token, name in names.items()]


def tokenizer(family):
    special = {"SpecialToken": {}}
    if family == "bert":
        pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "a", "b", "##b", "[MASK]"]
        return {
            "normalizer": {"type": "BertNormalizer", "lowercase": True, "strip_accents": None},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"pair": [special, {}, special, {"Sequence": {"type_id": 1}}, special]},
            "model": {
                "type": "WordPiece",
                "continuing_subword_prefix": "##",
                "vocab": {piece: token for token, piece in enumerate(pieces)},
            },
            "added_tokens": added({token: pieces[token] for token in (0, 1, 2, 3, 7)}),
        }
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁a", "▁b", "b", "▁"]
    return {
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": NO_RULES},
        "pre_tokenizer": {
            "pretokenizers": [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "add_prefix_space": True}]
        },
        "post_processor": {
            "single": [{"SpecialToken": {"id": "<s>"}}, {}, {"SpecialToken": {"id": "</s>"}}],
            "pair": [special, {}, special, special, {"Sequence": {"type_id": 0}}, special],
        },
        "model": {"type": "Unigram", "unk_id": 3, "vocab": [[piece, -1.0] for piece in pieces]},
        "added_tokens": added(dict(enumerate(pieces[:4]))),
    }


class CrossEncoder:
    """One layer of random weights: as it is published, and its forward pass."""

    def __init__(self, family, labels=1):
        self.is_bert = family == "bert"
        self.body = "bert" if self.is_bert else "roberta"
        self.head = ("bert.pooler.dense", "classifier") if self.is_bert else ("classifier.dense", "classifier.out_proj")
        self.layer = f"{self.body}.encoder.layer.0"
        self.first_position = 0 if self.is_bert else 2
        rows = {"word": 8, "position": WINDOW + self.first_position, "token_type": 1 + self.is_bert}
        shapes = {f"{self.body}.embeddings.{name}_embeddings.weight": (count, SIZE) for name, count in rows.items()}
        parts = ["attention.output.dense", "intermediate.dense", "output.dense"]
        parts += [f"attention.self.{part}" for part in ("query", "key", "value")]
        outputs = {f"{self.layer}.{part}": SIZE for part in parts} | {self.head[0]: SIZE, self.head[1]: labels}
        for name, count in outputs.items():
            shapes |= {f"{name}.weight": (count, SIZE), f"{name}.bias": (count,)}
        norms = (f"{self.body}.embeddings", f"{self.layer}.attention.output", f"{self.layer}.output")
        shapes |= {f"{name}.LayerNorm.bias": (SIZE,) for name in norms}
        random = np.random.default_rng(0)
        self.weights = {name: (random.integers(-64, 64, shape) / 256).astype("<f4") for name, shape in shapes.items()}
        self.weights |= {f"{name}.LayerNorm.weight": np.ones(SIZE, "<f4") for name in norms}
        config = {
            "model_type": family,
            "hidden_act": "gelu",
            "hidden_size": SIZE,
            "intermediate_size": SIZE,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "max_position_embeddings": rows["position"],
            "layer_norm_eps": 1e-12,
            "type_vocab_size": rows["token_type"],
            "pad_token_id": 1,
        }
        self.files = publish({"config.json": config, "tokenizer.json": tokenizer(family)}, self.weights)

    def score(self, query, text):
        def dense(name, rows):
            return rows @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

        def norm(name, rows):
            rows = (rows - rows.mean(1, keepdims=True)) / rows.std(1, keepdims=True)
            return rows + self.weights[f"{name}.LayerNorm.bias"]

        opening = [OPENING, *query, *[SEPARATOR] * (1 if self.is_bert else 2)]
        tokens = [*opening, *text, SEPARATOR]
        places = np.arange(len(tokens))
        types = (places >= len(opening)) * int(self.is_bert)
        indices = {"word": tokens, "position": places + self.first_position, "token_type": types}
        rows = sum(self.weights[f"{self.body}.embeddings.{name}_embeddings.weight"][at] for name, at in indices.items())
        rows = norm(f"{self.body}.embeddings", rows)
        q, k, v = (dense(f"{self.layer}.attention.self.{part}", rows) for part in ("query", "key", "value"))
        attention = np.exp(q @ k.T / math.sqrt(SIZE))
        seen = attention @ v / attention.sum(1, keepdims=True)
        rows = norm(f"{self.layer}.attention.output", rows + dense(f"{self.layer}.attention.output.dense", seen))
        hidden = dense(f"{self.layer}.intermediate.dense", rows)
        hidden *= (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2
        rows = norm(f"{self.layer}.output", rows + dense(f"{self.layer}.output.dense", hidden))
        return dense(self.head[1], np.tanh(dense(self.head[0], rows[0])))[0]


@pytest.fixture(scope="module", params=["bert", "xlm-roberta"])
def reference(request):
    return CrossEncoder(request.param)


@pytest.fixture(scope="module")
def path(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reranker")
    for name, content in reference.files.items():
        (folder / name).write_bytes(content)
    convert.convert(folder, folder / "model.gguf", "Q8_0", Reporter(), "reranker")
    return folder / "model.gguf"


@pytest.fixture(scope="module")
def reranker(path):
    with contextlib.closing(Reranker(path, 1)) as opened:
        yield opened


@pytest.fixture
def models(hub, tmp_path, home):
    return Models(tmp_path / "models", home)


def spelled(tokens):
    return " ".join({A: "a", B: "b"}[token] for token in tokens)


WORDS = st.lists(st.sampled_from([A, B]), max_size=12)


@given(WORDS, st.lists(WORDS, max_size=10))
def test_scores_are_those_of_the_published_model(reranker, reference, query, texts):
    scores = reranker.scores(spelled(query), list(map(spelled, texts)))
    assert scores == pytest.approx([reference.score(query, text) for text in texts], abs=0.05)


def test_a_long_query_and_a_long_text_are_cut(reranker, reference):
    room = WINDOW // 2 - (3 if reference.is_bert else 4)
    expected = reference.score([A] * (WINDOW // 2), [B] * room)
    assert reranker.scores("a " * 1000, ["b " * room + "a " * 1000]) == pytest.approx([expected], abs=0.05)


def test_the_names_of_control_tokens_stay_text(reranker, reference):
    marker, unknown = ("[SEP]", "[XYZ]") if reference.is_bert else ("</s>", "</x>")
    assert reranker.scores(f"a {marker}", [f"{marker} b"]) == reranker.scores(f"a {unknown}", [f"{unknown} b"])
    assert np.isfinite(reranker.scores("\0", ["", "a\ud800b"])).all()


def test_it_works_again_after_it_is_cancelled(reranker, path):
    cancelled = ctypes.c_bool(True)
    with contextlib.closing(Reranker(path, 1, cancelled)) as stopped:
        with pytest.raises(Cancelled):
            stopped.scores("a", ["b"])
        cancelled.value = False
        assert stopped.scores("a", ["b"]) == reranker.scores("a", ["b"])
    with pytest.raises(KpedgeError, match="closed"):
        stopped.scores("a", ["b"])


def test_a_model_of_another_kind_is_refused(path, tiny_models):
    with pytest.raises(KpedgeError, match="not an embedding model"):
        Embedder(path, 1)
    with pytest.raises(KpedgeError, match="not a reranker"):
        Reranker(tiny_models["qwen3"], 1)


def test_it_is_announced_downloaded_once_listed_and_removed(hub, models, events):
    hub.repositories[ENTRY.repository] = CrossEncoder("bert").files
    assert models.source(ENTRY.name).on_disk() is None and hub.requests == []
    path = models.obtain(models.source(ENTRY.name), Reporter(events))
    assert "92 MB to download" in events[0].text
    hub.requests.clear()
    assert Workspace().pull_model(ENTRY.name).path == str(path) and hub.requests == []
    assert [(each.name, each.kind) for each in Workspace().models() if each.path] == [(ENTRY.name, "reranker")]
    assert models.default().on_disk() is None
    for name in (ENTRY.name, f"hf:{ENTRY.repository}", str(path)):
        with pytest.raises(KpedgeError, match="a reranker, which is for search and cannot chat"):
            Workspace().use_model(name)
    Workspace().remove_model(ENTRY.name)
    assert not path.exists()


def test_a_classifier_is_refused(hub):
    hub.repositories[ENTRY.repository] = CrossEncoder("bert", labels=3).files
    with pytest.raises(KpedgeError, match="several scores"):
        Workspace().pull_model(ENTRY.name)
