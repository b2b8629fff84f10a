"""What is already in memory is not fetched again, and that never shows in an answer."""

import dataclasses
import signal

import pytest

from kpedge import Workspace
from kpedge.engine.context import Context
from kpedge.runtime.chat_model import ChatModel, origin
from kpedge.runtime.prefix_cache import MappedBank, PrefixCache, stamp
from kpedge.storage import Memo
from kpedge.store import state_file
from tests import tiny
from tests.support import HANDBOOK, flip, long_text, state_files


@pytest.fixture
def calls(monkeypatch):
    seen = []

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: (seen.append(name), real(*given))[1])

    count(Context, "restore")
    count(Context, "_decode")
    count(state_file, "_checksum")
    return seen


def ask(workspace, pack, **options):
    return workspace.ask("Which comet or cat?", packs=[pack], max_tokens=12, temperature=1, seed=1, **options).text


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_state_is_checked_once_and_restored_only_after_another(tiny_models, note, write, calls, family):
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.add(note, pack="a")
        workspace.add(write("comet.txt", long_text(["comet"])), pack="b")
        expected, work = {pack: ask(workspace, pack, cache=False) for pack in "ab"}, []
        for pack in "aabab":
            calls.clear()
            assert ask(workspace, pack) == expected[pack]
            work.append((calls.count("_checksum"), calls.count("restore")))
    assert work == [(1, 1), (0, int(family != "qwen3")), (1, 1), (0, 1), (0, 1)]


def test_a_chat_goes_on_in_the_context_unless_something_came_between(workspace, note, calls):
    workspace.add(note, pack="a")

    def talk(interrupt):
        chat = workspace.chat()
        chat.ask("Which cat?", max_tokens=8)
        interrupt()
        calls.clear()
        return chat.ask("Which lamp?", max_tokens=8, temperature=1, seed=1).text, calls.count("restore")

    (straight, none), (interrupted, one) = talk(list), talk(lambda: ask(workspace, "a"))
    assert (straight, none, one) == (interrupted, 0, 1)


@pytest.mark.parametrize("harm", [lambda path: flip(path, -1), lambda path: path.unlink()])
def test_a_state_in_memory_is_given_up_with_its_file(workspace, note, home, harm):
    workspace.add(note, pack="a")
    expected = ask(workspace, "a")
    harm(*state_files(home))
    assert ask(workspace, "a") == expected
    assert len(state_files(home)) == 1 and not workspace.verify().damaged


def test_ctrl_c_at_the_end_of_a_batch_leaves_nothing_in_the_next_prompt(workspace, note, monkeypatch):
    workspace.add(note, pack="a")
    expected, decode = ask(workspace, "a"), Context.decode_in
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Context, "decode_in", lambda *given: (decode(*given), signal.default_int_handler(2, None)))
        workspace.ask("When was the lamp replaced?")
    assert ask(workspace, "a") == expected


def test_a_measurement_that_cannot_be_written_is_kept_in_memory(tmp_path):
    (tmp_path / "file").touch()
    memo = Memo("tunings.json", tmp_path / "file" / "folder")
    memo.put("key", {"threads": 2})
    assert memo.get("key") == {"threads": 2}


def test_two_states_stay_mapped_if_the_budget_allows_and_the_last_always(workspace, write, home):
    workspace.configure("bank_tokens", 512)
    workspace.add(write("long.txt", long_text()))
    states = {path: state_file.read(path)[1] for path in state_files(home)[:3]}
    sizes = [state.blob.size for state in states.values()]
    last, last_two = [False, False, True], [False, True, True]
    for budget, kept in ((0, last), (sum(sizes[1:]) - 1, last), (sum(sizes[1:]), last_two), (sum(sizes), last_two)):
        cache = PrefixCache(budget)
        for path, state in states.items():
            cache.put(MappedBank(origin("model"), [], state, path, stamp(path)))
        assert [path in {each.path for each in cache.find(MappedBank, origin("model"))} for path in states] == kept
        assert not cache.find(MappedBank, origin("another model"))


def test_a_quotation_takes_fewer_batches_than_it_has_tokens(real_workspace, write, monkeypatch, calls):
    file, speed = write("boat.txt", HANDBOOK.read_text().split("\n\n")[3]), ChatModel.speed
    real_workspace.add(file)

    def answer(costs):
        monkeypatch.setattr(ChatModel, "speed", lambda self: dataclasses.replace(speed(self), batch_costs=costs))
        calls.clear()
        found = real_workspace.ask("When does the supply boat leave?", max_tokens=40)
        return found, calls.count("_decode")

    (plain, single), (guessed, batched) = answer({}), answer({2: 1.8, 4: 2.2, 8: 3.2, 16: 4.8})
    assert "7:40" in guessed.text and guessed.text == plain.text
    assert batched < single / 2
