"""Writes a Hugging Face byte-level BPE tokenizer, and its chat template, into a GGUF file."""

import json
from pathlib import Path
from typing import Any

import gguf

from kpedge.errors import KpedgeError

_CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
_REST = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
# llama.cpp has its own code for each way to split text before merging, chosen by name. A wrong name would load, and
# make the model worse without a word, so an unknown way is refused.
_PRE_TOKENIZERS: dict[tuple[str, ...], str] = {
    ("words",): "gpt-2",
    ("digits", "words"): "smollm",
    (_CONTRACTIONS + r"\p{N}{1,3}" + _REST,): "llama-bpe",
    (_CONTRACTIONS + r"\p{N}" + _REST,): "qwen2",
}


def write(writer: Any, folder: Path, size: int) -> None:
    _write_vocabulary(writer, folder, size)
    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    if not special.chat_template:
        raise KpedgeError(
            f"{folder} has no chat template, so it is not a chat model. Use its instruction-tuned version."
        )
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _write_vocabulary(writer: Any, folder: Path, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    steps = tuple(_steps(tokenizer.get("pre_tokenizer") or {}))
    if tokenizer["model"].get("type") != "BPE" or steps not in _PRE_TOKENIZERS:
        raise KpedgeError(f"kpedge cannot convert the kind of tokenizer in {folder}. Use a GGUF file of this model.")

    names = [f"[PAD{token}]" for token in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for name, token in tokenizer["model"]["vocab"].items():
        names[token], kinds[token] = name, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", []):
        is_control = added["special"] or (added["content"].startswith("<|") and added["content"].endswith("|>"))
        names[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if is_control else gguf.TokenType.USER_DEFINED

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer(steps, tokenizer["model"]))
    writer.add_token_list(names)
    writer.add_token_types(kinds)


def _pre_tokenizer(steps: tuple[str, ...], model: dict[str, Any]) -> str:
    name = _PRE_TOKENIZERS[steps]
    # Both split alike. Llama 3 then takes a word that is a token as it is, where Granite still merges its bytes.
    return "dbrx" if name == "llama-bpe" and not model.get("ignore_merges") else name


def _steps(pre_tokenizer: dict[str, Any]) -> list[str]:
    match pre_tokenizer:
        case {"type": "Sequence", "pretokenizers": parts}:
            return [step for part in parts for step in _steps(part)]
        case {"type": "Digits", "individual_digits": True}:
            return ["digits"]
        case {"type": "Split", "pattern": {"Regex": pattern}}:
            return [pattern]
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return ["words"] if pre_tokenizer.get("use_regex", True) else []
    return ["unknown"]
