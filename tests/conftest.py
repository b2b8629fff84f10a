import contextlib
import functools
import gc
import os
import shutil
from pathlib import Path

import hypothesis
import platformdirs
import pytest
from filelock import FileLock

from kpedge import Workspace
from kpedge.answer import writer
from kpedge.engine import encoder, machine
from kpedge.engine.context import Context
from kpedge.engine.model import Model
from kpedge.events import Reporter
from kpedge.hub import catalog, elsewhere
from kpedge.hub.convert import convert
from kpedge.hub.download import Repository
from kpedge.hub.models import Models
from kpedge.runtime import loader
from tests import tiny
from tests.support import NOTE, PAIRS, Events, find_llama_source

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[hypothesis.HealthCheck.function_scoped_fixture, hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

# Apart from the user's models, where a small model on disk would become the default.
DOWNLOADS = Path(os.environ.get("KPEDGE_TEST_MODELS") or platformdirs.user_cache_path("kpedge") / "test-models")


def pytest_addoption(parser):
    parser.addoption(
        "--tiny-only", action="store_true", help="leave out real models, which a software GPU takes hours over"
    )


def pytest_xdist_auto_num_workers():
    """Engines that share a core wait for each other, so there are two workers only where each can have its own."""
    return 2 if hasattr(os, "sched_setaffinity") and machine.usable_cores(logical=True) > 1 else 0


def pytest_xdist_setupnodes():
    """A worker loads numpy and OpenMP before it takes its cores. Their idle threads would spin on those cores."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GOMP_SPINCOUNT", "100")


def pytest_configure(config):
    if (worker := getattr(config, "workerinput", None)) and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[int(worker["workerid"][2:]) % len(cores) :: worker["workercount"]])


def pytest_collection_modifyitems(config, items):
    if config.getoption("--tiny-only"):
        items[:] = [
            item
            for item in items
            if not {"smollm", "embedder_file", "reranker_file", "checker_files"} & set(item.fixturenames)
        ]


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would look through all modules and tests.


@pytest.fixture(scope="session")
def smollm():
    """SmolLM2-135M, by weight type. Downloaded and converted once for a machine."""
    paths = {kind: DOWNLOADS / f"smollm2-135m-{kind}.gguf" for kind in ("Q8_0", "Q4_K_M")}
    entry = catalog.load().entries["smollm2-135m"]
    names = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    with FileLock(DOWNLOADS / "smollm.lock"):
        for kind, path in paths.items():
            if not path.exists():
                Repository(entry.repository, entry.revision).download(names, DOWNLOADS / "safetensors", Reporter())
                convert(DOWNLOADS / "safetensors", path, kind, Reporter())
    return paths


@pytest.fixture(scope="session")
def embedder_file():
    """The default embedder, or the fallback if the hub refuses that. Downloaded and converted once for a machine."""
    with FileLock(DOWNLOADS / "embedder.lock"):
        return Models(DOWNLOADS, DOWNLOADS).obtain_embedder("auto", Reporter()).on_disk()


def obtain(name):
    models = Models(DOWNLOADS, DOWNLOADS)
    return models.obtain(models.source(name), Reporter())


@pytest.fixture(scope="session")
def reranker_file():
    return obtain("minilm-reranker")


@pytest.fixture(scope="session")
def checker_files():
    return [obtain("squad-reader"), obtain("minilm-entailment")]


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return {family: tiny.write(folder / f"{family}.gguf", family) for family in tiny.ALL}


@pytest.fixture(scope="session")
def llama_source():
    if found := find_llama_source():
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("Set KPEDGE_LLAMA_SOURCE: see CONTRIBUTING.md")


@pytest.fixture(scope="session")
def load_model():
    loaded = {}

    def load(path, **options):
        if path not in loaded:
            loaded[path] = Model(path, **options)
        return loaded[path]

    yield load
    for model in loaded.values():
        model.close()


class KeptModel(Model):
    def close(self):
        self.rest()


@pytest.fixture(scope="session", autouse=True)
def real_models_stay_loaded():
    """Loading one takes longer than most tests. Its weights never change, and each user has a context of its own."""
    kept = {}

    def load(path, gpu_layers=None):
        if not (file := path.resolve()).is_relative_to(DOWNLOADS.resolve()):
            return Model(path, gpu_layers)
        if (file, gpu_layers) not in kept:
            kept[file, gpu_layers] = KeptModel(file, gpu_layers)
        return kept[file, gpu_layers]

    with pytest.MonkeyPatch.context() as patch:
        for module in (encoder, loader):
            patch.setattr(module, "Model", load)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, tiny_models, monkeypatch):
    """Each test has its own home, the tiny model, and no network."""
    monkeypatch.setenv("KPEDGE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("KPEDGE_MODELS_DIR", str(tmp_path_factory.getbasetemp() / "models"))
    monkeypatch.setenv("KPEDGE_MODEL", str(tiny_models["qwen3"]))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for variable in ("HOME", "USERPROFILE", "HF_HUB_CACHE", "OLLAMA_MODELS"):  # Where other programs keep models.
        monkeypatch.setenv(variable, str(tmp_path / "user"))
    monkeypatch.setattr(elsewhere, "_OLLAMA_SERVICES", ())
    catalog.load()
    monkeypatch.setattr(catalog, "checkout_folders", list)  # Models dropped into the checkout stay out of the tests.
    return tmp_path / "home"


@contextlib.contextmanager
def on_disk(*files):
    """In the one models folder, which also remembers how each model was tuned: that takes seconds for a real one."""
    links = {Path(os.environ["KPEDGE_MODELS_DIR"], file.name): file for file in files}
    for link, file in links.items():
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(file)
    yield
    for link in links:
        link.unlink(missing_ok=True)


@pytest.fixture
def embedder(embedder_file):
    """Puts the real embedder on disk. Other tests search by keywords alone."""
    with on_disk(embedder_file):
        yield


@pytest.fixture
def reranker(reranker_file):
    """Puts the real English reranker on disk. In other tests, keywords choose evidence."""
    with on_disk(reranker_file):
        yield


@pytest.fixture
def checkers(checker_files):
    """Puts the real reader and entailment model on disk."""
    with on_disk(*checker_files):
        yield


@pytest.fixture
def helpers(reranker, checkers):
    """Both of those."""


@pytest.fixture
def data():
    return Path(os.environ.get("KPEDGE_TEST_DATA") or pytest.skip("needs KPEDGE_TEST_DATA"))


@pytest.fixture
def events():
    return Events()


@pytest.fixture
def workspace(events):
    with Workspace(on_event=events) as opened:
        yield opened


@pytest.fixture
def real_workspace(smollm, events):
    with Workspace(model=smollm["Q8_0"], on_event=events) as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def note(write):
    return write("note.txt", NOTE)


@pytest.fixture(scope="session")
def fitted_home(tiny_models, tmp_path_factory):
    @functools.cache
    def fitted(family):
        folder = tmp_path_factory.mktemp("fitted")
        (folder / "pairs.csv").write_text(PAIRS)
        with Workspace(folder / "home", tiny_models[family]) as workspace:
            workspace.make_style("loud", folder / "pairs.csv")
        return folder / "home"

    return fitted


@pytest.fixture
def loud(fitted_home, home, request):
    """Gives the home a style of that name, fitted to the tiny model of the test's `family`, or to the usual one."""
    family = request.getfixturevalue("family") if "family" in request.fixturenames else "qwen3"
    shutil.copytree(fitted_home(family), home)


@pytest.fixture
def batches(monkeypatch):
    """The length of every batch that a chat model has read."""
    lengths, decode = [], Context.decode_in

    def counted(context, handle, batch):
        decode(context, handle, batch)
        lengths.append(batch.n_tokens)

    monkeypatch.setattr(Context, "decode_in", counted)
    return lengths


@pytest.fixture
def logits(monkeypatch):
    """Those of each answer's first token."""
    seen, generate = [], writer.generate

    def record(context, *arguments):
        seen.append(context.logits())
        return generate(context, *arguments)

    monkeypatch.setattr(writer, "generate", record)
    return seen
