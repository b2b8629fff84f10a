import contextlib
import sqlite3

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import Cancelled, Progress, Workspace
from kpedge.store import index, vectors
from kpedge.store.store import HomeStore
from kpedge.text import terms

TEXTS = {
    "a": "Employees who have a baby may stay at home for sixteen weeks on full pay.",
    "b": "The boiler is serviced every October by a plumber from the village.",
    "c": "Bicycles are kept in the shed behind the canteen, which is locked at night.",
    "d": "고양이는 하루에 두 번 사료를 먹습니다.",
}


@pytest.fixture
def library(embedder, workspace, write):
    workspace.add(*(write(f"{name}.txt", text) for name, text in TEXTS.items()), pack="all", lazy=True)
    return workspace


def count(home, table):
    with contextlib.closing(sqlite3.connect(home / "packs.sqlite")) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How long is parental leave?", "a"),
        ("锅炉什么时候维修？", "b"),
        ("自転車はどこに置きますか？", "c"),
        ("Где хранятся велосипеды?", "c"),
        ("Wann wird der Heizkessel gewartet?", "b"),
        ("¿Dónde se guardan las bicicletas?", "c"),
        ("How often does the cat eat?", "d"),
    ],
)
def test_a_passage_is_found_by_its_meaning_in_any_language(library, question, expected):
    assert library.search(question)[0].text == TEXTS[expected]
    assert library.ask(question, max_tokens=1).sources[0].text == TEXTS[expected]


def test_an_unrelated_question_finds_nothing(library):
    answer = library.ask("Who composed the opera Turandot?")
    assert (answer.found, answer.sources, library.search("Turandot")) == (False, [], [])


def test_a_near_passage_is_no_match_if_no_document_has_the_name(library, write):
    library.add(write("capitals.csv", "Country,Capital\nAustria,Vienna\nBelgium,Brussels"), pack="all", lazy=True)
    assert library.ask("What is the capital of Belgium?", max_tokens=1).found
    assert not library.ask("What is the capital of Mongolia?", max_tokens=1).found


def test_keywords_work_when_embeddings_are_switched_off(library):
    library.configure("embedding_model", "off")
    assert library.search("parental leave") == [] and library.search("boilers")[0].text == TEXTS["b"]


def test_embedding_can_be_stopped_and_continued(embedder, write, home):
    text = "\n\n".join(f"Shelf {number} holds jars. " * 12 for number in range(30))

    def stop(event):
        if isinstance(event, Progress) and event.task.startswith("Embedding"):
            assert stopped.search("shelf 17")[0].text.startswith("Shelf 17")
            stopped.cancel()

    with Workspace(on_event=stop) as stopped, pytest.raises(Cancelled):
        stopped.add(write("shelves.txt", text), lazy=True)
    assert 0 < count(home, "vectors") < 30
    with Workspace() as workspace:
        workspace.sync()
        assert count(home, "vectors") == 30
        workspace.remove("shelves")
    assert count(home, "vectors") == count(home, "sketches") == 0


def test_an_edit_keeps_the_vectors_of_the_other_passages(embedder, workspace, write, home):
    text = "\n\n".join(f"Shelf {number} holds jars. " * 12 for number in range(6))
    workspace.add(write("shelves.txt", text), lazy=True)
    workspace.configure("embedding_model", "off")
    workspace.add(write("shelves.txt", text.replace("3 holds jars", "3 holds tins")), lazy=True)
    assert count(home, "vectors") == 5


def test_sketches_find_the_nearest_of_thousands(workspace, write, home, monkeypatch):
    monkeypatch.setattr(vectors, "_BLOCK", 1024)
    workspace.add(facts=write("many.txt", "\n".join(f"F{number}." for number in range(3000))), lazy=True)
    random = np.random.default_rng(0)
    # As with real embedders, all vectors lean the same way.
    rows = vectors.unit((random.normal(size=(3000, 384)) + random.normal(size=384)).astype(np.float32))

    def check(packs):
        ids = list(vectors.missing(packs.connection, 1, "random"))
        vectors.store(packs.connection, 1, dict(zip(ids, map(vectors.encode, rows), strict=True)))
        for number in range(0, 3000, 100):
            found = vectors.near(
                packs.connection, [1], vectors.unit(rows[[number]] + 0.08 * random.normal(size=384))[0]
            )
            assert ids[number] in found and len(found) < 300

    HomeStore(home).write(check)


def test_common_words_still_single_out_a_fact_in_a_large_library(workspace, write, monkeypatch):
    monkeypatch.setattr(index, "_CHOOSING_ROWS", 20)
    monkeypatch.setattr(index, "_ORDERING_ROWS", 60)
    triples = [(a, b, c) for a in range(8) for b in range(8) for c in range(8)]
    workspace.add(
        facts=write("bins.txt", "\n".join("Aisle a{}, shelf s{}, bin b{}.".format(*each) for each in triples)),
        lazy=True,
    )
    workspace.add(text="Aisle a1 is closed.", pack="other", lazy=True)
    for each in triples[::37]:
        assert workspace.search("What is in a{} s{} b{}?".format(*each))[0].text.endswith(
            "s{1}, bin b{2}.".format(*each)
        )
    assert workspace.search("a1 s2 b3", packs=["other"])[0].text == "Aisle a1 is closed."


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("parse config", "def parseConfig(path):"),
        ("книгами", "Эта книга новая."),
        ("Verträge", "Der Vertrag endet."),
        ("पुस्तक", "यह पुस्तक नई है।"),
    ],
)
def test_other_forms_of_a_word_are_found(workspace, write, note, query, text):
    workspace.add(note, write("other.txt", text), lazy=True)
    assert workspace.search(query)[0].text == text


@given(st.text())
def test_every_term_of_a_text_is_one_token_of_its_index_entry(text):
    entry = terms.searchable(text)
    for term in entry.split(" ")[1:-1]:
        assert term in ("", terms.BREAK) or all(
            not letter.isascii() or letter.isalnum() for letter in term.removesuffix(terms.START)
        )


@given(st.lists(st.floats(-1, 1, width=32), min_size=8, max_size=8).filter(lambda row: max(map(abs, row)) > 0.01))
def test_a_stored_vector_keeps_its_direction(row):
    vector = vectors.unit(np.array([row], np.float32))[0]
    assert vectors.decode([vectors.encode(vector)])[0] @ vector > 0.999
