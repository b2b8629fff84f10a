"""The conversation as evidence, and the shapes of an answer. The chat model is scripted, and the helpers are real."""

import json

import pytest

from kpedge import Piece, Workspace
from tests import tiny
from tests.support import state_files, traces

ISLAND = "The crossing takes 95 minutes. The boat does not sail in a storm. The tank holds 14,000 litres."
PASTED = "```\nThe rehearsal is in the Corn Exchange. The choir has 41 singers.\n```\n"


@pytest.fixture
def saying(tmp_path, events):
    """Opens a workspace with one pack, whose model always says that."""
    opened = []

    def open_workspace(reply):
        opened.append(
            Workspace(model=tiny.write(tmp_path / "scripted.gguf", script=["Ċ", reply, "<|im_end|>"]), on_event=events)
        )
        opened[-1].add(contents={"island.txt": ISLAND.encode()}, pack="island", lazy=True)
        return opened[-1]

    yield open_workspace
    for workspace in opened:
        workspace.close()


def test_a_pasted_text_is_cited_and_checked_and_leaves_nothing_on_disk(helpers, saying, home, events):
    workspace = saying("The choir has 41 singers.")
    answer = workspace.ask(f"{PASTED}How many singers does the choir have?")
    assert answer.verdict == "supported" and answer.text == "".join(e.text for e in events if isinstance(e, Piece))
    assert (answer.sources[0].pack, answer.sources[0].path, answer.sources[0].location) == (None, "message 1", "line 2")
    assert not workspace.ask(f"{PASTED}How much does a ticket for the rehearsal cost?").found
    assert workspace.ask(f"{PASTED}What is its tone?").verdict == "unverified"
    assert workspace.ask(f"{PASTED}Summarise this.").sources == answer.sources
    assert not traces(home, "choir") and not state_files(home) and len(workspace.packs()) == 1
    assert workspace.ask(f"{PASTED}Does the boat sail in a storm?").sources[0].pack == "island"


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({"system": "You are a helpful assistant. The choir has 41 singers."}, "system prompt"),
        ({"system": 'Result of the tool count({}):\n{"choir": {"singers": 41}}'}, "tool result"),
        (
            {"history": [("Hello", "Hi."), ("Our choir has 41 singers.", "I could not find that in your documents.")]},
            "message 2",
        ),
    ],
)
def test_the_rest_of_the_conversation_is_evidence_beside_the_packs(saying, options, path):
    workspace = saying("There are 41 singers.")
    assert workspace.ask("How many singers does the choir have?", **options).sources[0].path == path
    assert workspace.ask("How long does the crossing take?", **options).sources[0].pack == "island"


def test_a_chat_remembers_what_it_was_told_also_when_it_is_resumed(saying):
    workspace = saying("My dog is called Pepper.")
    workspace.add(text="The gate code is 4412.")
    chat = workspace.chat()
    assert chat.ask("My dog is called Pepper.").text.startswith("Noted.")
    assert chat.ask("What is my dog called?").text == "You wrote: “My dog is called Pepper.”"
    resumed = workspace.chat(resume=chat.id)
    assert resumed.answers[1].sources[0].text == "My dog is called Pepper."
    assert resumed.ask("What is the dog called?").sources[0].path == "message 1"


def test_an_apps_own_prompt_is_answered_in_the_shape_of_its_example(saying):
    prompt = 'Generate a flag for it.\nJSON format: {"urgent": true}\n<history>\nUSER: Is it the crossing?\n</history>'
    answer = saying("No idea.").ask(prompt)
    assert list(json.loads(answer.text)) == ["urgent"] and answer.sources[0].pack is None


def test_a_yes_or_no_is_the_same_under_a_persona_in_one_word_and_in_a_schema(helpers, saying):
    workspace, question = saying("Perhaps."), "Does the boat sail in a storm?"
    prose = workspace.ask(question)
    schema = {"type": "object", "properties": {"sails": {"type": "boolean"}}, "additionalProperties": False}
    others = {
        prose.text: workspace.ask(question, system="You are a helpful assistant."),
        "No": workspace.ask(f"{question} Answer in one word."),
        "false": workspace.ask(question, schema={"type": "boolean"}),
        '{"sails": false}': workspace.ask(question, schema=schema),
    }
    for text, other in others.items():
        assert (other.text, other.verdict, other.sources) == (text, prose.verdict, prose.sources)


def test_a_boolean_is_not_guessed(helpers, saying, events):
    answer = saying("Perhaps.").ask(
        "Does the island's text say whether the boat sails in fog?", schema={"type": "boolean"}
    )
    assert not answer.found and answer.nearest and answer.text.startswith("I could not find")


def test_a_field_that_the_documents_lack_is_null_or_left_out_or_ends_the_answer(helpers, saying, events):
    workspace = saying("The crossing takes 95 minutes.")

    def ask(captain, required):
        properties = {"crossing_minutes": {"type": "integer"}, "captain": captain}
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        events.clear()
        answer = workspace.ask("How long does the crossing take?", schema=schema)
        assert answer.text == "".join(event.text for event in events if isinstance(event, Piece))
        return answer

    name, both = {"type": "string", "pattern": "^Smith$"}, ["crossing_minutes", "captain"]
    assert not ask(name, both).found and "nothing for captain" in str(list(events))
    assert json.loads(ask({"anyOf": [name, {"type": "null"}]}, both).text) == {"crossing_minutes": 95, "captain": None}
    assert json.loads(ask(name, both[:1]).text) == {"crossing_minutes": 95}


def test_an_answer_has_no_more_sentences_than_were_asked_for(saying):
    workspace = saying("The crossing takes 95 minutes. The tank is full.")
    assert workspace.ask("How long is the crossing, in one sentence?").text == "The crossing takes 95 minutes."


def test_json_holds_the_checked_answer_and_marks_what_is_invented(helpers, saying):
    workspace, question = saying("The tank holds 14,000 litres."), "How many litres does the tank hold?"
    number = workspace.ask(question, schema={"type": "integer"})
    assert (number.text, number.verdict) == ("14000", "supported")
    assert json.loads(workspace.ask(question, schema={"type": "object"}).text) == {
        "answer": "14,000. “The tank holds 14,000 litres.”"
    }
    assert workspace.ask(f"{question} Use a numbered list.").text == "1. The tank holds 14,000 litres."
    invented = workspace.ask(question, schema={"enum": ["plenty"]})
    assert invented.verdict == "unverified" and invented.claims[-1].text == "plenty"
    missing = workspace.ask("How much does a ticket for the boat cost?", schema={"type": "integer"})
    assert not missing.found and missing.nearest and missing.text.startswith("I could not find")
