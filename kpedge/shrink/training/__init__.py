"""Gradient descent through the whole model, with torch. Import its modules only after `require_torch`."""

import importlib.util

from kpedge.errors import KpedgeError

ARCHITECTURES = ("granite", "llama", "qwen3")
INSTALL = "Install kpedge with the extra `train`; in a checkout: make train"


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def require_torch() -> None:
    if not has_torch():
        raise KpedgeError(f"Training needs PyTorch, though using its result does not. {INSTALL}")
