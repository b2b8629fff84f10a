"""Private, offline chat with your own documents. The names in `__all__` are public; all else is internal."""

from typing import TYPE_CHECKING

from kpedge.errors import Cancelled, KpedgeError
from kpedge.events import Notice, Piece, Progress
from kpedge.results import Answer, Source

if TYPE_CHECKING:
    from kpedge.workspace import Workspace

__all__ = ["Answer", "Cancelled", "KpedgeError", "Notice", "Piece", "Progress", "Source", "Workspace"]


def __getattr__(name: str) -> object:
    # Workspace brings in llama.cpp and numpy, which `kpedge --help` should not wait for.
    if name == "Workspace":
        from kpedge.workspace import Workspace

        return Workspace
    raise AttributeError(f"module 'kpedge' has no attribute '{name}'")
