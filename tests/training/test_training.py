"""These need torch, and are skipped without it."""

import dataclasses
import importlib
import random
from pathlib import Path

import numpy as np
import pytest

from kpedge import Cancelled, KpedgeError, Progress, Workspace
from kpedge.engine import batch, relinking
from kpedge.engine.batch import Start
from kpedge.kv import cells
from kpedge.shrink import packs, refinement, study, trainer
from kpedge.store import adapters, state_file
from tests.support import NOTE, flip, state_files

torch = pytest.importorskip("torch")

from kpedge.shrink.distiller import Distiller  # noqa: E402
from kpedge.shrink.training import device  # noqa: E402
from kpedge.shrink.training.cartridge import Cartridges  # noqa: E402
from kpedge.shrink.training.distillation import Batch, Teacher, TrainingRun  # noqa: E402
from kpedge.shrink.training.lora import Lora  # noqa: E402
from kpedge.shrink.training.network import Lesson, Network  # noqa: E402

QUESTION = "What is the cat called?"
GATE = "The gate code is 4412."
TOKENS = list(range(40, 60))


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(packs, "CHECKED_QUESTIONS", 2)
    monkeypatch.setattr(refinement, "_FAR", (20, 0.04, 0.05))
    monkeypatch.setattr(device, "prepare", lambda *_: torch.float32)


@pytest.fixture(params=["llama", "qwen3"])
def llm(request, tiny_models):
    with Workspace(model=tiny_models[request.param]) as workspace:
        yield workspace._loader.load()


def read(llm, tokens):
    llm.context.begin(len(tokens))
    llm.context.read(tokens, outputs=0)
    return llm.context.save()


def engine_logs(llm, saved):
    return np.array([logs for _, logs in batch.predict(llm.context, [Start(saved, TOKENS)], [[0]])])


def own_logs(logits):
    return logits.detach().log_softmax(1).numpy()


def losses(events):
    return [float(each.note.split()[1]) for each in events if isinstance(each, Progress) and each.note]


def test_torch_gives_the_engines_logits_for_lessons_side_by_side(llm):
    network, saved = Distiller(llm).network, read(llm, llm.prompts.prefix(NOTE))
    logits = network.logits(network.prefix(saved), [Lesson([7, 8, 9], 0), Lesson(TOKENS, 1)])
    assert np.allclose(own_logs(logits), engine_logs(llm, saved), atol=0.02)


def test_cartridges_stand_together_in_training_as_they_do_in_a_prompt(llm):
    network = Distiller(llm).network
    states = [read(llm, llm.prompts.prefix(text)) for text in (NOTE, GATE)]
    together = engine_logs(llm, relinking.side_by_side(llm.context, states, 900))
    learner = Cartridges(network, states, mixed=1)
    orders = [own_logs(learner.logits(0, [Lesson(TOKENS, 1)], random.Random(seed))) for seed in range(6)]
    assert any(np.allclose(each, together, atol=0.03) for each in orders)
    assert not np.allclose(together, engine_logs(llm, states[0]), atol=0.03)


def test_the_engine_runs_an_adapter_as_torch_does(llm, tmp_path):
    lead = study.lead(llm.prompts)
    learner = Lora(Distiller(llm).network, lead)
    for each in learner.parameters:
        each.detach().normal_(0, 0.05, generator=torch.Generator().manual_seed(1))
    adapters.write(tmp_path / "a.gguf", llm.model.architecture, learner.pairs())
    adapted = llm.with_adapter(tmp_path / "a.gguf")
    expected = own_logs(learner.logits(0, [Lesson(TOKENS, 1)], random.Random()))
    assert np.allclose(engine_logs(adapted, read(adapted, lead)), expected, atol=0.03)
    assert not np.allclose(engine_logs(llm, read(llm, lead)), expected, atol=0.1)


def test_training_brings_a_short_state_nearer_to_the_full_one(llm):
    network, full = Distiller(llm).network, read(llm, llm.prompts.prefix(NOTE))
    first = [cells.Layer(each.keys[:24], each.values[:24]) for each in cells.layers(full)]
    start = cells.build(first, full.next_position, llm.context.layout)
    learner, lessons = Cartridges(network, [start]), [Lesson(TOKENS, 1)]
    run = TrainingRun(learner, [Batch(0, lessons, Teacher(network, full).expected(lessons))], 40)
    for _ in range(run.steps):
        run.step()
    wanted, trained = engine_logs(llm, full), learner.state(0, llm.context.layout)
    before, after = ((np.exp(wanted) * (wanted - engine_logs(llm, each))).sum() for each in (start, trained))
    assert after < before / 3


def test_training_brings_an_adapter_nearer_to_the_full_state(llm, tmp_path):
    network, full = Distiller(llm).network, read(llm, llm.prompts.prefix(NOTE))
    learner, lessons = Lora(network, lead := study.lead(llm.prompts)), [Lesson(TOKENS, 1)]
    run = TrainingRun(learner, [Batch(0, lessons, Teacher(network, full).expected(lessons))], 40)
    for _ in range(run.steps):
        run.step()
    adapters.write(tmp_path / "a.gguf", llm.model.architecture, learner.pairs())
    wanted = engine_logs(llm, full)
    before, after = (
        (np.exp(wanted) * (wanted - engine_logs(each, read(each, lead)))).sum()
        for each in (llm, llm.with_adapter(tmp_path / "a.gguf"))
    )
    assert after < before / 2


def test_training_does_not_start_if_the_two_disagree(workspace, note, monkeypatch):
    load = Network.load
    monkeypatch.setattr(Network, "load", lambda *given: dataclasses.replace(load(*given), epsilon=1.0))
    workspace.add(note)
    with pytest.raises(KpedgeError, match="disagree"):
        workspace.shrink("note", method="cartridge")
    assert workspace.packs()[0].method == "full"


def test_a_cartridge_is_an_ordinary_state(loud, workspace, note, events, tmp_path, logits):
    workspace.add(note)
    done = workspace.shrink("note", method="cartridge", ratio=4)
    assert done.method == "cartridge" and done.bytes_after < done.bytes_before / 3
    assert len(losses(events)) > 5
    with pytest.raises(KpedgeError, match="--undo first"):
        workspace.shrink("note", method="compact")
    assert workspace.shrink("note", method="quantize").method == "cartridge+quantize"
    workspace.export_pack("note", tmp_path / "note.kpack")
    assert workspace.import_pack(tmp_path / "note.kpack", pack="copy").states == 1 and not workspace.sync().unshrunk
    for name, strength in (("note", 0), ("copy", 0), ("copy", 5)):
        answer = workspace.ask(QUESTION, packs=[name], styles={"loud": strength}, max_tokens=1)
        assert not answer.exact and answer.usage.restored_tokens and answer.sources[0].text == NOTE
    assert np.array_equal(logits[0], logits[1]) and not np.allclose(logits[1], logits[2], atol=0.01)


def test_a_question_about_two_cartridges_gets_both_if_relinking_is_on(workspace, note, write, monkeypatch):
    monkeypatch.setattr(trainer, "EPOCHS", 1)
    workspace.add(note, write("gate.txt", GATE), pack="two")
    workspace.shrink("two", method="cartridge", ratio=8)
    question = "What is the gate code, and what is the cat called?"
    read = workspace.ask(question, max_tokens=1)
    workspace.configure("compose", "relink")
    together = workspace.ask(question, max_tokens=1)
    assert {each.text for each in together.sources} == {NOTE, GATE} and not together.exact
    assert together.usage.prefilled_tokens <= read.usage.prefilled_tokens - len(GATE)
    assert together.usage.restored_tokens >= read.usage.restored_tokens + len(GATE)


@pytest.mark.parametrize("method", ["cartridge", "lora"])
def test_stopped_training_continues_to_the_same_result(method, write, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "EPOCHS", 1)
    files, results, steps = [write("a.txt", "The cat is Biscuit."), write("b.txt", GATE)], [], []

    def on_event(event):
        if isinstance(event, Progress) and event.note:
            steps.append(home.name)
            if steps.count("stopped") == 3:
                workspace.cancel()

    for home in (tmp_path / "whole", tmp_path / "stopped"):
        with Workspace(home, on_event=on_event) as workspace:
            workspace.configure("flash_attention", "off")
            workspace.add(*files, pack="two")
            if home.name == "stopped":
                with pytest.raises(Cancelled):
                    workspace.shrink("two", method=method)
                assert workspace.ask(QUESTION, max_tokens=1).exact
            assert workspace.shrink("two", method=method).banks_built == 2
        kept = [path for path in home.glob("*/*") if path.suffix in (".state", ".gguf", ".checkpoint")]
        results.append({path.name: path.read_bytes() for path in kept})
    assert results[0] and results[0] == results[1] and steps.count("whole") == steps.count("stopped") > 3


@pytest.mark.parametrize("end", [lambda it: it.remove("note"), lambda it: it.shrink("note", undo=True)])
def test_stopped_training_goes_with_its_pack(end, note, home):
    def on_event(event):
        if isinstance(event, Progress) and event.note:
            workspace.cancel()

    with Workspace(on_event=on_event) as workspace:
        workspace.add(note)
        with pytest.raises(Cancelled):
            workspace.shrink("note", method="lora")
        assert list((home / "cache").glob("*.checkpoint"))
        end(workspace)
    assert not list((home / "cache").glob("*.checkpoint"))


@pytest.mark.parametrize("kind", ["Mlp", "FineTuning"])
def test_a_baseline_of_the_benchmark_runs_in_llama_cpp_as_it_was_trained(kind, llm, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    baselines = importlib.import_module("suites.baselines")
    learner, lessons = getattr(baselines, kind)(Distiller(llm).network, TOKENS[:4]), [Lesson(TOKENS, 1)]
    before = own_logs(learner.logits(0, lessons, None))
    for each in learner.parameters:
        each.detach().add_(0.02 * torch.randn(each.shape, generator=torch.Generator().manual_seed(0)))
    baselines.write_model(tmp_path / "trained.gguf", llm.model.path, learner.weights())
    with Workspace(model=tmp_path / "trained.gguf") as workspace:
        theirs = engine_logs(trained := workspace._loader.load(), read(trained, TOKENS[:4]))
    assert 10 * np.abs(theirs - own_logs(learner.logits(0, lessons, None))).max() < np.abs(theirs - before).max()


def test_training_leaves_the_first_cell_alone(tmp_path, note):
    firsts = []
    for method in ("compact", "cartridge"):
        with Workspace(tmp_path / method) as workspace:
            workspace.add(note)
            workspace.shrink("note", method=method, ratio=4)
        firsts.append(cells.layers(state_file.read(state_files(tmp_path / method)[0])[1])[1].values)
    assert np.array_equal(firsts[0][0], firsts[1][0]) and not np.array_equal(firsts[0], firsts[1])


def test_an_adapter_answers_without_text_and_shares_no_state(workspace, note, write, home, events, tmp_path, logits):
    workspace.add(note)
    workspace.add(note, pack="same")
    workspace.ask(QUESTION, packs=["same"], max_tokens=1)
    done = workspace.shrink("note", method="lora")
    [file] = (home / "trained").glob("*.gguf")
    assert (done.method, done.bytes_after) == ("lora", file.stat().st_size) and len(losses(events)) > 5
    answer = workspace.ask(QUESTION, packs=["note"], max_tokens=1)
    assert not answer.exact and answer.sources[0].text == NOTE and answer.usage.prefilled_tokens < len(NOTE)
    assert answer.usage.restored_tokens < len(NOTE)
    assert workspace.ask(QUESTION, packs=["same"], max_tokens=1).exact and np.array_equal(logits[0], logits[2])

    workspace.export_pack("note", tmp_path / "note.kpack")
    workspace.import_pack(tmp_path / "note.kpack", pack="copy")
    workspace.ask(QUESTION, packs=["copy"], max_tokens=1)
    assert np.array_equal(logits[1], logits[3]) and workspace.shrink("copy", method="lora").banks_built == 0
    workspace.remove("copy")

    workspace.add(write("gate.txt", GATE), pack="note")
    assert [each.path[-8:] for each in workspace.sync().unshrunk] == ["gate.txt"]
    assert workspace.ask("What is the gate code?", packs=["note"], max_tokens=1).exact
    flip(file, 5000)
    assert "damaged adapter" in workspace.verify().damaged[0].reason
    assert workspace.shrink("note", undo=True).method == "full" and not list((home / "trained").glob("*.gguf"))
