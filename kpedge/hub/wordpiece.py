"""Writes the WordPiece tokenizer of an uncased BERT into a GGUF file."""

from typing import Any

import gguf

from kpedge.errors import KpedgeError


def write(writer: Any, tokenizer: dict[str, Any], *, twice: bool) -> int:
    """Returns the number of tokens. With `twice`, as many again follow them, which no text gives."""
    # llama.cpp lowers case and strips accents. Another tokenizer would load, and make the model worse without a word.
    match tokenizer:
        case {
            "normalizer": {"type": "BertNormalizer", "lowercase": True, "strip_accents": None | True},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": {"type": "WordPiece", "continuing_subword_prefix": "##", "vocab": vocabulary},
        }:
            controls = {each["content"]: each["id"] for each in tokenizer["added_tokens"]}
        case _:
            raise KpedgeError("kpedge cannot convert this model's kind of tokenizer. Choose another model.")

    names, kinds = [], []
    for piece in sorted(vocabulary, key=vocabulary.get):
        names.append(piece if piece in controls else _spelled(piece))
        kinds.append(gguf.TokenType.CONTROL if piece in controls else gguf.TokenType.NORMAL)
    if twice:  # A name with a space is in no word.
        names += [f"{token} again" for token in range(len(vocabulary))]
        kinds += [gguf.TokenType.UNUSED] * len(vocabulary)

    writer.add_tokenizer_model("bert")
    writer.add_token_list(names)
    writer.add_token_types(kinds)
    writer.add_bos_token_id(controls["[CLS]"])
    writer.add_eos_token_id(controls["[SEP]"])
    writer.add_sep_token_id(controls["[SEP]"])
    writer.add_unk_token_id(controls["[UNK]"])
    writer.add_pad_token_id(controls["[PAD]"])
    writer.add_mask_token_id(controls["[MASK]"])
    return len(vocabulary)


def _spelled(piece: str) -> str:
    """WordPiece marks the pieces that continue a word, and llama.cpp those that start one."""
    return piece.removeprefix("##") if piece.startswith("##") else f"▁{piece}"
