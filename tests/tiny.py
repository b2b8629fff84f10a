"""Two-layer models with random weights. Their answers are noise, but every token of a prompt changes that noise."""

import gguf
import numpy as np

FAMILIES = ("qwen3", "gemma3", "lfm2", "qwen35")
# Llama differs from Qwen3 only in how it rotates keys, and Granite from Llama only in four factors.
ALL = ("llama", "granite", *FAMILIES)
WINDOW = 32
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
CONTROL = ["<|im_start|>", "<|im_end|>"]
MERGES = ["Ġ t", "h e"]

E, F, D = 64, 128, 32


def byte_tokens():
    """GPT-2 spells each byte as one visible character."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in visible]
    return [chr(byte if byte in visible else 256 + others.index(byte)) for byte in range(256)]


TOKENS = [*byte_tokens(), *(merge.replace(" ", "") for merge in MERGES), *CONTROL]


def write(path, family="qwen3", seed=0, context=4096, template=TEMPLATE, script=()):
    """With a `script` of tokens, the model follows each with the next, whatever came before."""
    added = [name for name in script if name not in TOKENS]
    tokens = [*TOKENS[:-2], *added, *CONTROL]
    writer = gguf.GGUFWriter(path, family)
    writer.add_block_count(2)
    writer.add_context_length(context)
    writer.add_embedding_length(E)
    writer.add_feed_forward_length(F)
    writer.add_head_count(2)
    writer.add_head_count_kv([0, 1] if family == "lfm2" else 1)
    writer.add_layer_norm_rms_eps(1e-5)
    if family == "granite":
        writer.add_attention_scale(1 / 16)
        writer.add_embedding_scale(3.0)
        writer.add_residual_scale(0.4)
        writer.add_logit_scale(2.0)
    if family == "gemma3":
        writer.add_sliding_window(WINDOW)
        writer.add_uint32("gemma3.attention.sliding_window_pattern", 2)
    if family == "lfm2":
        writer.add_uint32("lfm2.shortconv.l_cache", 3)
    if family == "mamba":
        for key, size in {"conv_kernel": 4, "inner_size": 2 * E, "state_size": 16, "time_step_rank": 4}.items():
            writer.add_uint32(f"mamba.ssm.{key}", size)
    if family == "qwen35":
        writer.add_array("qwen35.rope.dimension_sections", [6, 5, 5, 0])
        writer.add_uint32("qwen35.full_attention_interval", 2)
        sizes = {"conv_kernel": 4, "inner_size": 64, "state_size": 32, "time_step_rank": 2, "group_count": 1}
        for key, size in sizes.items():
            writer.add_uint32(f"qwen35.ssm.{key}", size)

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    kinds = dict.fromkeys(CONTROL, gguf.TokenType.CONTROL) | dict.fromkeys(added, gguf.TokenType.USER_DEFINED)
    writer.add_token_types([kinds.get(name, gguf.TokenType.NORMAL) for name in tokens])
    writer.add_token_merges(MERGES)
    writer.add_bos_token_id(len(tokens) - 2)
    writer.add_eos_token_id(len(tokens) - 1)
    writer.add_add_bos_token(False)
    if template:
        writer.add_chat_template(template)

    random = np.random.default_rng(seed)
    for name, shape in _shapes(family).items():
        shape = (len(tokens), E) if name == "token_embd" else shape
        values = np.ones(shape) if "norm" in name else random.normal(0, 0.2, shape)
        if name == "token_embd":
            values[-1] = 0  # So that the model does not end its turn.
        if script and name == "token_embd":
            output = np.zeros(shape, np.float32)
            output[[tokens.index(each) for each in script[1:]]] = values[[tokens.index(each) for each in script[:-1]]]
            writer.add_tensor("output.weight", output)
        if script and name.endswith(("attn_output", "ffn_down")):
            values[:] = 0
        suffix = "" if name.endswith(("ssm_a", "ssm_d", ".bias")) else ".weight"
        writer.add_tensor(name + suffix, (-abs(values) if name.endswith("ssm_a") else values).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_thinker(path):
    """It thinks "hm" if it may, and answers "OK"."""
    template = TEMPLATE + "{% if not enable_thinking %}<think></think>{% endif %}"
    return write(path, template=template, script=["Ċ", "<think>", "h", "m", "</think>", "O", "K", "<|im_end|>"])


def _shapes(family):
    if family == "mamba":  # Purely recurrent, so not among the FAMILIES.
        block = {
            "attn_norm": E,
            "ssm_in": (4 * E, E),
            "ssm_conv1d": (2 * E, 4),
            "ssm_conv1d.bias": 2 * E,
            "ssm_x": (36, 2 * E),
            "ssm_dt": (2 * E, 4),
            "ssm_dt.bias": 2 * E,
            "ssm_a": (2 * E, 16),
            "ssm_d": 2 * E,
            "ssm_out": (E, 2 * E),
        }
        blocks = {f"blk.{number}.{name}": shape for number in (0, 1) for name, shape in block.items()}
        return {"token_embd": (len(TOKENS), E), "output_norm": E, **blocks}
    attention = {
        "attn_q": ((4 if family == "qwen35" else 2) * D, E),
        "attn_k": (D, E),
        "attn_v": (D, E),
        "attn_output": (E, 2 * D),
    } | ({} if family in ("llama", "granite") else {"attn_q_norm": D, "attn_k_norm": D})
    recurrent = {
        "lfm2": {"shortconv.conv": (E, 3), "shortconv.in_proj": (3 * E, E), "shortconv.out_proj": (E, E)},
        "qwen35": {
            "attn_qkv": (128, E),
            "attn_gate": (64, E),
            "ssm_conv1d": (128, 4),
            "ssm_dt.bias": 2,
            "ssm_a": 2,
            "ssm_beta": (2, E),
            "ssm_alpha": (2, E),
            "ssm_norm": 32,
            "ssm_out": (E, 64),
        },
    }
    norms = {"gemma3": ["ffn_norm", "post_attention_norm", "post_ffw_norm"], "qwen35": ["post_attention_norm"]}
    shapes = {"token_embd": (len(TOKENS), E), "token_embd_norm" if family == "lfm2" else "output_norm": E}
    for block, mixer in enumerate([recurrent.get(family, attention), attention]):
        own = {"ffn_gate": (F, E), "ffn_up": (F, E), "ffn_down": (E, F), **mixer}
        own |= dict.fromkeys(["attn_norm", *norms.get(family, ["ffn_norm"])], E)
        shapes |= {f"blk.{block}.{name}": shape for name, shape in own.items()}
    return shapes
