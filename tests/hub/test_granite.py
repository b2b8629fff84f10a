import contextlib
import json

import gguf
import numpy as np
import pytest

from kpedge import KpedgeError, Workspace
from kpedge.engine.model import Model
from kpedge.engine.scales import Scales
from tests.hub.conftest import publish

SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
CONFIG = {
    "model_type": "granitemoehybrid",
    "layer_types": ["attention"],
    "num_local_experts": 0,
    "position_embedding_type": "rope",
    "intermediate_size": 7,
    "shared_intermediate_size": 256,
    "attention_multiplier": 1 / 128,
    "embedding_multiplier": 12,
    "residual_multiplier": 0.25,
    "logits_scaling": 4,
}


@pytest.fixture
def pull(published, write, tmp_path):
    """Converts the published Llama, recast as a Granite whose vocabulary has a word that no merge gives."""

    def convert(ignore_merges=False, **changes):
        files, weights = published[0], dict(published[1])
        gate, up, down = (weights.pop(f"model.layers.0.mlp.{part}_proj.weight") for part in ("gate", "up", "down"))
        weights["model.layers.0.shared_mlp.input_linear.weight"] = np.vstack([gate, up])
        weights["model.layers.0.shared_mlp.output_linear.weight"] = down
        descriptions = {name: json.loads(data) for name, data in files.items() if name.endswith(".json")}
        descriptions["config.json"] |= CONFIG | changes
        descriptions["tokenizer.json"]["pre_tokenizer"] = {"type": "Split", "pattern": {"Regex": SPLIT}}
        descriptions["tokenizer.json"]["model"] |= {"merges": ["Ġ t"], "ignore_merges": ignore_merges}
        for name, content in publish(descriptions, weights).items():
            write(f"granite/{name}", content)
        return tmp_path / Workspace().pull_model(tmp_path / "granite").path

    return convert


def test_the_file_has_the_factors_and_the_weights_as_a_llama_has_them(pull, published):
    path = pull()
    assert Scales.read(path, 64) == Scales(attention=1 / 128, embedding=12, residual=0.25, logits=0.25)
    tensors = {each.name: gguf.dequantize(each.data, each.tensor_type) for each in gguf.GGUFReader(path).tensors}
    for part in ("gate", "up", "down"):
        expected = published[1][f"model.layers.0.mlp.{part}_proj.weight"]
        np.testing.assert_allclose(tensors[f"blk.0.ffn_{part}.weight"], expected, atol=0.002)
    queries = published[1]["model.layers.0.self_attn.q_proj.weight"]
    np.testing.assert_allclose(tensors["blk.0.attn_q.weight"][:4], queries[[0, 32, 1, 33]], atol=0.002)
    with Workspace(model=path) as workspace:
        assert workspace.ask("Hello", packs=[], max_tokens=1).usage.generated_tokens == 1


def test_other_models_have_no_factors(tiny_models):
    assert Scales.read(tiny_models["llama"], 64) == Scales(attention=0.125)


@pytest.mark.parametrize(("ignore_merges", "count"), [(False, 2), (True, 1)])
def test_a_word_skips_the_merges_only_if_the_tokenizer_says_so(pull, ignore_merges, count):
    with contextlib.closing(Model(pull(ignore_merges), vocabulary_only=True)) as model:
        assert len(model.vocabulary.encode("he")) == count


@pytest.mark.parametrize("changes", [{"layer_types": ["mamba"]}, {"num_local_experts": 8}])
def test_the_rest_of_the_family_is_refused(pull, changes):
    with pytest.raises(KpedgeError, match="experts or Mamba"):
        pull(**changes)
