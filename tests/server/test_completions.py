"""Chat completions, through OpenAI's own client."""

import dataclasses
import random
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import openai
import pydantic
import pytest

from kpedge.results import Calculation
from tests import tiny
from tests.server.talk import call, chat, content


class Cat(pydantic.BaseModel):
    name: Literal["Biscuit", "Tom"]
    is_old: bool


def test_a_real_model_answers_with_its_source_and_reuses_the_history(serve, smollm, note):
    client = serve(smollm["Q8_0"])
    assert call(client, "PUT", "/v1/packs/note/documents/note.txt", note.read_bytes())[0] == 200
    messages = [
        {"role": "system", "content": "You are the assistant of a lighthouse museum. Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "What is the cat called?"}]},
    ]
    first = chat(client, messages, max_tokens=32)
    assert "Biscuit" in content(first) and first.choices[0].finish_reason == "stop"
    assert first.sources[0]["path"] == "note.txt" and 0 < first.confidence < 1
    messages += [first.choices[0].message, {"role": "user", "content": "When was the lamp replaced?"}]
    second = chat(client, messages, max_tokens=32, model="kpedge:note")
    assert "1987" in content(second)
    assert second.usage.prompt_tokens_details.cached_tokens >= first.usage.prompt_tokens - 8


def test_a_stream_has_the_same_answer_and_ends_with_sources_and_usage(client, workspace):
    whole, own = chat(client), workspace.ask("What is the cat called?", max_tokens=12)
    *pieces, last, usage = chat(client, stream=True, stream_options={"include_usage": True})
    assert "".join(each.choices[0].delta.content for each in pieces) == content(whole) == own.text
    assert pieces[0].choices[0].delta.role == "assistant" and len({each.id for each in (*pieces, last, usage)}) == 1
    assert (last.choices[0].finish_reason, last.sources, usage.choices) == ("length", whole.sources, [])
    assert usage.usage.total_tokens == whole.usage.prompt_tokens + 12
    assert whole.usage.prompt_tokens_details.cached_tokens == own.usage.restored_tokens > 0


def test_seed_and_stop_are_followed(client):
    one, again, other = (content(chat(client, temperature=2, seed=seed, max_tokens=40)) for seed in (1, 1, 2))
    assert one == again != other
    stop = next(letter for letter in one[5:] if letter.isalnum())
    cut = chat(client, temperature=2, seed=1, max_tokens=40, stop=[stop])
    assert (content(cut), cut.choices[0].finish_reason) == (one.partition(stop)[0], "stop")


def test_each_sampling_field_changes_the_answer(client):
    def write(**fields):
        return content(chat(client, model="qwen3.gguf", max_tokens=30, seed=1, extra_body=fields))

    greedy = write()
    for narrow in ({"top_p": 0.001}, {"top_k": 1}, {"min_p": 1}):
        assert write(temperature=2, **narrow) == greedy != write(temperature=2)
    for penalty in ("frequency_penalty", "presence_penalty"):
        assert len(set(write(**{penalty: -2}))) < len(set(write(**{penalty: 2}))) and write(**{penalty: 0}) == greedy
    assert write(repeat_penalty=5) == write(repetition_penalty=5) != greedy


def test_a_field_that_changes_nothing_passes_and_an_unknown_one_is_named(client):
    usual = chat(client, user="ann", logit_bias={}, modalities=["text"], tools=[], extra_body={"typical_p": 1.0})
    odd = chat(client, extra_body={"warmth": 3})
    assert content(usual) == content(odd) == content(chat(client))
    assert ["warmth" in each for each in odd.notices if each not in usual.notices] == [True]


def test_the_chat_models_name_asks_it_alone(client, workspace):
    alone = chat(client, model="qwen3.gguf")
    assert content(alone) == workspace.ask("What is the cat called?", packs=[], max_tokens=12).text
    assert not alone.sources and chat(client).sources


def test_what_kpedge_computed_reaches_the_client(client, workspace, monkeypatch):
    answer = dataclasses.replace(workspace.ask("The cat?", max_tokens=1), calculation=Calculation("A sum", 7.5, 3))
    monkeypatch.setattr(client.worker.workspace, "ask", lambda **_: answer)
    replies = [chat(client), list(chat(client, stream=True))[-1], client.responses.create(model="kpedge", input="Sum?")]
    assert [each.calculation for each in replies] == [{"description": "A sum", "value": 7.5, "rows": 3}] * 3


def test_a_schema_gives_an_object_and_a_declined_question_a_refusal(client, workspace):
    def parse(text):
        messages = [{"role": "user", "content": text}]
        return client.chat.completions.parse(model="kpedge", messages=messages, response_format=Cat).choices[0].message

    workspace.add(text="The gate code is 4412.")
    assert isinstance(parse("What is the cat called?").parsed, Cat)
    assert parse("Which quasar is brightest?").refusal.startswith("I could not find")
    chunks = list(chat(client, "Which quasar is brightest?", stream=True, response_format={"type": "json_object"}))
    assert [each.choices[0].delta.content for each in chunks] == [None, None] and chunks[0].choices[0].delta.refusal


def test_thinking_comes_apart(serve, tmp_path):
    client = serve(tiny.write_thinker(tmp_path / "thinker.gguf"))
    message = chat(client, reasoning_effort="low").choices[0].message
    assert (message.reasoning_content, message.content) == ("hm", "OK")
    assert "reasoning_content" not in chat(client).choices[0].message.model_extra


@pytest.mark.parametrize("stream", [False, True])
def test_errors_have_openais_shape(client, stream):
    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    for options, status, param in [
        ({"model": "gpt-4"}, 404, "model"),
        ({"model": "kpedge:none"}, 404, "model"),
        ({"extra_body": {"packs": ["none"]}}, 404, "packs"),
        ({"extra_body": {"styles": {"none": 1}}}, 400, "styles"),
        ({"n": 2}, 400, "n"),
        ({"temperature": -1}, 400, "temperature"),
        ({"text": image}, 400, "messages.0.content"),
        ({"text": [{"role": "assistant", "content": "Hello"}]}, 400, "messages"),
        ({"text": " "}, 400, "messages"),
        ({"text": "cat " * 5000}, 400, "messages"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "?"}}}},
            400,
            "response_format",
        ),
        ({"model": "qwen3.gguf", "extra_body": {"packs": ["note"]}}, 400, "packs"),
        ({"stop": ["a"] * 65}, 400, "stop"),
        ({"top_p": 1.5}, 400, "top_p"),
        ({"presence_penalty": 3}, 400, "presence_penalty"),
        ({"logit_bias": {"50256": -100}}, 400, "logit_bias"),
        ({"modalities": ["text", "audio"]}, 400, "modalities"),
        ({"extra_body": {"mirostat": 2}}, 400, "mirostat"),
    ]:
        with pytest.raises(openai.APIStatusError) as raised:
            chat(client, stream=stream, **options)
        assert (raised.value.status_code, raised.value.param) == (status, param) and raised.value.body["message"]
    for body in (b"{", b"[]", b"\xff", b"[" * 100_000):
        assert call(client, "POST", "/v1/chat/completions", body)[1]["error"]["code"] == "invalid_json"
    assert call(client, "POST", "/chat/completions", {})[1]["error"]["code"] == "no_such_route"
    half = {"messages": [{"role": "assistant", "content": None}, {"role": "user", "content": "cat \ud83d"}]}
    assert call(client, "POST", "/v1/chat/completions", half | {"max_tokens": 1, "stop": None})[0] in (200, 400)


def test_eight_clients_each_get_the_answer_that_they_would_get_alone(loud, client, workspace):
    workspace.add(text="The cat has the gate code, which is 4412.")
    earlier = [{"role": "user", "content": "Whose cat is it?"}, {"role": "assistant", "content": "The keeper's."}]
    kinds = [
        {"text": [*past, {"role": "user", "content": "What is the cat called?"}], "extra_body": extra}
        for past in ([], earlier)
        for extra in ({"packs": packs, "styles": {"loud": n}} for packs in (["note"], ["facts"], []) for n in (0, 10))
    ]
    options = {"temperature": 2, "seed": 1}
    alone = [content(chat(client, **kind, **options)) for kind in kinds]

    def is_same(seed):
        pick = random.Random(seed)
        number = pick.randrange(len(kinds))
        if pick.random() < 0.25:
            chat(client, **kinds[number], stream=True, max_tokens=3000).close()
        return content(chat(client, **kinds[number], **options)) == alone[number]

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_same, range(40))) and len(set(alone)) > 6
