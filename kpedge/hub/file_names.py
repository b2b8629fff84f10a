"""What the name of a file tells about it."""

import re

_PREFERRED_TYPES = ("q4_k_m", "q8_0", "q5_k_m", "q6_k", "q4_0", "f16")
# Draft heads and importance matrices are GGUF files too, and lie beside the model.
_ACCESSORY = re.compile(r"(?:^|/)(?:eagle3|mtp|dflash|dspark)-|imatrix", re.IGNORECASE)


def weight_files(names: list[str]) -> list[str]:
    """Those of a model's files that hold its weights, leaving out adapters and copies in other forms."""
    return sorted(name for name in names if name.startswith("model") and name.endswith(".safetensors"))


def is_model_file(name: str) -> bool:
    """Leaves out vision projectors, and all but the first part of a split model."""
    later_part = re.search(r"-(?!00001)\d{5}-of-\d{5}\.gguf$", name)
    return name.lower().endswith(".gguf") and "mmproj" not in name.lower() and not later_part


def preferred_gguf(names: list[str]) -> str | None:
    def rank(name: str) -> tuple[bool, int, str]:
        places = (place for place, kind in enumerate(_PREFERRED_TYPES) if kind in name.lower())
        return bool(_ACCESSORY.search(name)), next(places, len(_PREFERRED_TYPES)), name

    return min(filter(is_inside, filter(is_model_file, names)), key=rank, default=None)


def is_inside(name: str) -> bool:
    """Whether a name from a user or from the hub stays inside the folder that it is joined to."""
    return all(re.fullmatch(r"[^\\:\0]+", part) and part not in (".", "..") for part in name.split("/"))
