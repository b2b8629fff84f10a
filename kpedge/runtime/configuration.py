"""Changes a setting, and lets go of whatever was loaded under its old value."""

from pathlib import Path

from kpedge import settings
from kpedge.runtime.embeddings import Embeddings
from kpedge.runtime.helpers import Helpers
from kpedge.runtime.loader import Loader
from kpedge.store.home import Home

_NEED_NO_RELOAD = ("bank_tokens", "thinking", "state_bits", "compose", "relink_percent", "reranker", "checking")


def change(
    home: Path, key: str, value: str | int | None, loader: Loader, embeddings: Embeddings, helpers: Helpers
) -> None:
    if key == "model" and value not in (None, "default"):
        value = loader.models.chat_source(str(value)).name
    if key == "embedding_model" and value not in (None, "default", settings.OFF):
        loader.models.embedder(str(value))
    settings.change(home, key, value)
    if key == "model":
        loader.forget_switch()
    if key == "disk_budget":
        loader.release_states()
        Home(home).cache.tidy()
    elif key == "embedding_model":
        embeddings.unload()
    elif key == "threads":
        helpers.unload()
        loader.unload()
    elif key not in _NEED_NO_RELOAD:
        loader.unload()
