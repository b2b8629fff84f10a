"""Writes a Hugging Face Unigram tokenizer, of the kind that SentencePiece makes, into a GGUF file."""

import base64
import json
from pathlib import Path
from typing import Any

from kpedge.engine import unigram
from kpedge.errors import KpedgeError

# What the engine does. A tokenizer with other steps would load, and make the model worse without a word.
_STEPS = ["charsmap", "merge spaces", "mark words"]


def write(writer: Any, folder: Path) -> int:
    """Returns the number of tokens."""
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    model = tokenizer["model"]
    steps = [*_flatten(tokenizer.get("normalizer")), *_flatten(tokenizer.get("pre_tokenizer"))]
    added = tokenizer["added_tokens"]
    is_plain = not model.get("byte_fallback") and all(each["special"] for each in added)
    if model.get("type") != "Unigram" or not is_plain or [_name(step) for step in steps] != _STEPS:
        raise KpedgeError(f"kpedge cannot convert the kind of tokenizer in {folder}. Use a GGUF file of this model.")

    controls = {each["content"]: each["id"] for each in added}
    pieces = [(piece, token, score) for token, (piece, score) in enumerate(model["vocab"]) if piece not in controls]
    opening, _, closing = tokenizer["post_processor"]["single"]
    bos, eos = (controls[each["SpecialToken"]["id"]] for each in (opening, closing))
    charsmap = base64.b64decode(steps[0]["precompiled_charsmap"])
    for key, text in unigram.metadata(pieces, charsmap, bos, eos, model["unk_id"]).items():
        writer.add_string(key, text)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(len(model["vocab"]))
    return len(model["vocab"])


def _flatten(step: dict[str, Any] | None) -> list[dict[str, Any]]:
    match step:
        case {"normalizers": parts} | {"pretokenizers": parts}:
            return [each for part in parts for each in _flatten(part)]
    return [step] if step else []


def _name(step: dict[str, Any]) -> str:
    match step:
        case {"type": "Precompiled"}:
            return "charsmap"
        case {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "} | {"type": "WhitespaceSplit"}:
            return "merge spaces"
        case {"type": "Metaspace", "add_prefix_space": True} | {"type": "Metaspace", "prepend_scheme": "always"}:
            return "mark words"
    return "unknown"
