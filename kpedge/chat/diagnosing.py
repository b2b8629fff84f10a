"""`doctor`: how the model runs on this machine."""

from kpedge.chat.job import Job
from kpedge.engine import backend, graphics, machine
from kpedge.results import Diagnosis


def diagnose(job: Job, *, measure: bool) -> Diagnosis:
    source = job.loader.source()
    path = source.on_disk()
    runtime = job.runtime if path else None
    if runtime and measure:
        runtime.measure()
    return Diagnosis(
        backend=backend.name(),
        devices=[device.description for device in backend.devices()],
        threads=runtime.context.tuning.threads if runtime else None,
        flash_attention=runtime.context.tuning.flash_attention if runtime else None,
        model=source.name,
        model_path=str(path) if path else None,
        embedding_model=job.embeddings.on_disk(),
        home=str(job.home),
        models_dir=str(job.loader.models.folder),
        engine=backend.VERSION,
        memory_bytes=machine.memory_bytes(),
        cache_bytes=job.cache.used(),
        disk_budget_bytes=job.cache.budget(),
        layers=runtime.model.layers if runtime else None,
        gpu_layers=runtime.model.gpu_layers if runtime else None,
        advice=graphics.advice(),
    )
