import contextlib
import json
import shutil

import gguf
import numpy as np
import pytest

from kpedge import KpedgeError, Workspace
from kpedge.engine.embedder import Embedder
from kpedge.events import Reporter
from kpedge.hub import catalog
from kpedge.hub.models import Models

DEFAULT, FALLBACK = catalog.load().default_embedder, catalog.load().fallback_embedder


@pytest.fixture
def models(hub, tmp_path, home):
    return Models(tmp_path / "models", home)


@pytest.fixture
def pulled(hub, models, published_embedder):
    hub.repositories[DEFAULT.repository] = published_embedder[0]
    return models.obtain_embedder("auto", Reporter()).on_disk()


def embed(path, texts):
    with contextlib.closing(Embedder(path, 1)) as embedder:
        return embedder.embed(texts)


def test_an_embedder_is_downloaded_once_listed_and_removed(hub, models, pulled):
    assert embed(pulled, ["ab a", "b"]).shape == (2, 64)
    hub.requests.clear()
    assert models.obtain_embedder("auto", Reporter()).name == DEFAULT.name
    assert Workspace().pull_model(f"hf:{DEFAULT.repository}").path == str(pulled)
    assert hub.requests == []
    listed = [each for each in Workspace().models() if each.kind == "embedding"]
    assert [(each.name, each.path) for each in listed] == [(DEFAULT.name, str(pulled)), (FALLBACK.name, None)]
    assert all("search" in each.summary for each in listed)
    Workspace().remove_model(DEFAULT.name)
    assert not pulled.exists()


def test_the_file_has_the_published_pooling_and_the_positions_of_its_window(pulled, published_embedder):
    reader = gguf.GGUFReader(pulled)
    assert reader.fields["bert.pooling_type"].contents() == gguf.PoolingType.MEAN
    positions = next(tensor.data for tensor in reader.tensors if tensor.name == "position_embd.weight")
    np.testing.assert_array_equal(positions, published_embedder[1]["embeddings.position_embeddings.weight"][2:18])


def test_a_refused_default_falls_back_unless_it_was_named(hub, models, published_embedder, events):
    hub.repositories[FALLBACK.repository] = published_embedder[0]
    with pytest.raises(KpedgeError, match="refused"):
        models.obtain_embedder(DEFAULT.name, Reporter())
    assert models.obtain_embedder("auto", Reporter(events)).name == FALLBACK.name
    assert f"refused {DEFAULT.name}" in events.notices
    hub.requests.clear()
    assert models.obtain_embedder("auto", Reporter()).name == FALLBACK.name
    assert hub.requests == []


def test_a_hub_out_of_reach_is_an_error_and_not_a_reason_to_fall_back(hub, models, events):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(KpedgeError, match=f"Could not download {DEFAULT.repository}"):
        models.obtain_embedder("auto", Reporter(events))
    assert events.notices == ""


def test_naming_an_embedder_never_downloads(hub, models):
    assert models.embedder("auto").entry == DEFAULT
    assert models.embedder(FALLBACK.name).entry == FALLBACK
    with pytest.raises(KpedgeError, match=f"auto, {DEFAULT.name}, {FALLBACK.name}"):
        models.embedder("smollm2-135m")
    assert hub.requests == []


def test_a_dropped_embedder_is_found_and_is_never_a_chat_model(models, pulled):
    dropped = shutil.copy(pulled, models.folder / FALLBACK.file_name)
    shutil.copy(pulled, models.folder / DEFAULT.file_name)
    assert models.embedder(FALLBACK.name).on_disk() == dropped
    assert [each.name for each in models.listing(None) if each.path] == [DEFAULT.name, FALLBACK.name]
    assert models.default().on_disk() is None


def test_an_embedder_cannot_be_chosen_for_chat(models, pulled):
    for name in (DEFAULT.name, str(pulled)):
        for choose in (models.chat_source, Workspace().use_model):
            with pytest.raises(KpedgeError, match="for search and cannot chat"):
                choose(name)
    assert Workspace().settings()["model"] is None


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("config.json", {"model_type": "mpnet"}, "holds a mpnet model"),
        ("config.json", {"hidden_act": "relu"}, "GELU"),
        ("tokenizer.json", {"normalizer": {"type": "Lowercase"}}, "kind of tokenizer"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "pools neither"),
        ("sentence_bert_config.json", {"max_seq_length": None}, "not a whole model"),
    ],
)
def test_an_encoder_that_cannot_be_converted_rightly_is_refused(
    hub, models, published_embedder, name, changes, message
):
    files = published_embedder[0]
    hub.repositories[DEFAULT.repository] = files | {name: json.dumps(json.loads(files[name]) | changes).encode()}
    with pytest.raises(KpedgeError, match=message):
        models.obtain_embedder("auto", Reporter())


@pytest.mark.parametrize(("key", "message"), [(b"unigram.scores", "damaged"), (b"unigram.specials", "no vocabulary")])
def test_a_damaged_vocabulary_is_an_error(pulled, key, message):
    pulled.write_bytes(pulled.read_bytes().replace(key, key.upper()))
    with pytest.raises(KpedgeError, match=message):
        embed(pulled, ["ab"])


def test_a_file_with_a_vocabulary_for_llama_cpp_gives_the_same_vectors(pulled, published_embedder, tmp_path):
    reader, writer = gguf.GGUFReader(pulled), gguf.GGUFWriter(tmp_path / "other.gguf", "bert")
    for key, field in reader.fields.items():
        if key.startswith(("bert.", "tokenizer.ggml.token_type_count")):
            writer.add_key_value(key, field.contents(), field.types[0])
    pieces, scores = zip(*json.loads(published_embedder[0]["tokenizer.json"])["model"]["vocab"], strict=True)
    writer.add_tokenizer_model("t5")
    writer.add_token_list(pieces)
    writer.add_token_scores(scores)
    writer.add_token_types([gguf.TokenType.CONTROL] * 3 + [gguf.TokenType.UNKNOWN] + [gguf.TokenType.NORMAL] * 4)
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    for add, token in ((writer.add_bos_token_id, 0), (writer.add_eos_token_id, 2), (writer.add_unk_token_id, 3)):
        add(token)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    texts = ["ab  ba abab", " a</s>b ", "xyz ab?", ""]
    np.testing.assert_array_equal(embed(tmp_path / "other.gguf", texts), embed(pulled, texts))
