import contextlib
import ctypes
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.engine.embedder import Embedder
from kpedge.engine.unigram import Unigram
from kpedge.errors import Cancelled, KpedgeError
from tests.support import threads

PASSAGES = [
    "The lighthouse keeper's cat is called Biscuit.",
    "The boiler must be serviced every October.",
    "Train tickets can be refunded within thirty days.",
]
QUESTIONS = [
    ("What is the name of the pet?", 0),
    ("Wann wird der Heizkessel gewartet?", 1),
    ("Можно ли вернуть билет на поезд?", 2),
    ("고양이의 이름은 무엇입니까?", 0),
    ("锅炉什么时候检修？", 1),
    ("電車の切符は払い戻しできますか？", 2),
]


@pytest.fixture(scope="module")
def embedder(embedder_file):
    with contextlib.closing(Embedder(embedder_file, threads())) as opened:
        yield opened


@pytest.fixture(scope="module")
def tokenizer(embedder_file, load_model):
    return Unigram(load_model(embedder_file).metadata)


def test_a_tokenizer_is_freed_as_soon_as_nobody_has_it(embedder_file, load_model):
    own = Unigram(load_model(embedder_file).metadata)
    assert own.encode(PASSAGES[0])
    left = weakref.ref(own)
    del own
    assert left() is None


@pytest.mark.parametrize(("question", "answer"), QUESTIONS)
def test_a_question_is_nearest_its_answer_across_languages(embedder, question, answer):
    assert np.argmax(embedder.embed(PASSAGES) @ embedder.embed([question])[0]) == answer


def test_batching_changes_a_vector_only_by_rounding(embedder):
    texts = [*PASSAGES, " ".join(PASSAGES * 5), *map(str, range(40)), *PASSAGES]
    alone = np.concatenate([embedder.embed([text]) for text in texts])
    assert (embedder.embed(texts) * alone).sum(axis=1).min() > 0.999


def test_the_end_of_a_long_text_counts(embedder):
    opening = f"{PASSAGES[0]} " * 45
    same, changed, question = embedder.embed([opening * 2, opening + f"{PASSAGES[1]} " * 45, QUESTIONS[1][0]])
    assert changed @ question > same @ question + 0.05


def test_any_text_gets_a_row_of_length_one(embedder):
    texts = ["", " \n\t", "a\ud800b", "\0", "𓀀𓀁"]
    vectors = embedder.embed(texts)
    assert (vectors.shape, vectors.dtype) == ((len(texts), embedder.dimensions), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert embedder.embed([]).shape == (0, embedder.dimensions)


def test_markers_stay_text(tokenizer):
    for marker in ("<s>", "</s>", "<pad>", "<unk>", "<mask>"):
        tokens = tokenizer.encode(marker)
        assert len(tokens) > 1 and not {0, 1, 2, 3, 250_001} & set(tokens)


def test_the_tokens_are_those_of_the_published_tokenizer(tokenizer):
    expected = [213040, 98043, 4, 35980, 48841, 6, 3, 5807, 1599, 7591, 769, 6, 138300, 135873, 61026, 7981, 30]
    assert tokenizer.encode("Gewährleistung, котёл 𓀀𓀁 보일러는 锅炉检修。") == expected


def test_forms_of_one_character_are_one_token(tokenizer):
    assert tokenizer.encode(" ﬁne\u00a0cafe\u0301\n\n１０ ｶﾞｽ") == tokenizer.encode("fine café 10 ガス")


@given(st.text(), st.text())
def test_words_are_tokenized_apart(tokenizer, one, other):
    assert tokenizer.encode(f"{one}\n{other}") == tokenizer.encode(one) + tokenizer.encode(other)


def test_it_works_again_after_it_is_cancelled(embedder, embedder_file):
    cancelled = ctypes.c_bool(True)
    with contextlib.closing(Embedder(embedder_file, 2, cancelled)) as stopped:
        with pytest.raises(Cancelled):
            stopped.embed(PASSAGES)
        cancelled.value = False
        np.testing.assert_array_equal(stopped.embed(PASSAGES), embedder.embed(PASSAGES))
    with pytest.raises(KpedgeError, match="closed"):
        stopped.embed(PASSAGES)


def test_a_chat_model_is_refused(tiny_models):
    with pytest.raises(KpedgeError, match="not an embedding model"):
        Embedder(tiny_models["qwen3"], 1)
