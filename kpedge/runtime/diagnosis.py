"""`doctor`: how the model runs on this machine."""

from kpedge import settings
from kpedge.engine import backend, graphics, machine
from kpedge.results import Diagnosis
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home


def diagnose(home: Home, runtime: Runtime, *, measure: bool) -> Diagnosis:
    source = runtime.loader.source()
    path = source.on_disk()
    llm = runtime.llm if path else None
    if llm and measure:
        llm.measure()
    on_disk = [each for each in runtime.loader.models.listing(None, with_found=False) if each.path]
    rerankers = [each.name for each in on_disk if each.kind == "reranker"]
    checkers = [each.name for each in on_disk if each.kind == "checker"]
    return Diagnosis(
        backend=backend.name(),
        devices=[device.description for device in backend.devices()],
        threads=llm.context.tuning.threads if llm else None,
        flash_attention=llm.context.tuning.flash_attention if llm else None,
        model=source.name,
        model_path=str(path) if path else None,
        embedding_model=runtime.embeddings.on_disk(),
        home=str(home.path),
        models_dir=str(runtime.loader.models.folder),
        engine=backend.VERSION,
        memory_bytes=machine.memory_bytes(),
        cache_bytes=home.cache.used(),
        disk_budget_bytes=home.cache.budget(),
        layers=llm.model.layers if llm else None,
        gpu_layers=llm.model.gpu_layers if llm else None,
        advice=graphics.advice(),
        rerankers=[name for name in rerankers if home.settings.reranker in (settings.AUTO, name)],
        checkers=[] if home.settings.checking == settings.OFF else checkers,
    )
