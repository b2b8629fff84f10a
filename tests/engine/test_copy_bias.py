import numpy as np

from kpedge.engine.copy_bias import CopyBias

END = 9


def choose(logits, last=None):
    given = np.zeros(10, np.float32)
    given[list(logits)] = list(logits.values())
    before = given.copy()
    chosen = CopyBias([[1, 2, 3]], lambda token: token == END).choose(given, last)
    assert (given == before).all()
    return chosen


def test_a_word_of_the_source_wins_a_near_tie_and_no_other():
    assert choose({5: 10, 2: 9}) == 2
    assert choose({5: 10, 2: 5}) == 5


def test_the_word_that_follows_in_the_source_beats_its_other_words():
    assert choose({2: 9.5, 3: 10}, last=1) == 2
    assert choose({2: 9.5, 3: 10}, last=7) == 3


def test_a_model_that_wants_to_end_does():
    assert choose({END: 10, 2: 9.9}, last=1) == END
