"""What sets a dense Granite 4 apart from a Llama: four constant factors, and a fused feed-forward weight."""

from typing import Any

from kpedge.errors import KpedgeError
from kpedge.hub.weights import Tensor


def describe(
    writer: Any, config: dict[str, Any], weights: dict[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Writes the factors. Returns the config and the weights as a Llama would have them."""
    # The whole family has one model_type, whatever its layers are.
    is_dense = set(config["layer_types"]) == {"attention"} and not config["num_local_experts"]
    if not is_dense or config["position_embedding_type"] != "rope":
        raise KpedgeError("kpedge cannot convert a Granite with experts or Mamba layers. Use a GGUF file of it.")
    writer.add_attention_scale(float(config["attention_multiplier"]))
    writer.add_embedding_scale(float(config["embedding_multiplier"]))
    writer.add_residual_scale(float(config["residual_multiplier"]))
    writer.add_logit_scale(float(config["logits_scaling"]))

    width = config["shared_intermediate_size"]
    renamed = {}
    for name, tensor in weights.items():
        if name.endswith("shared_mlp.input_linear.weight"):
            renamed[name.replace("shared_mlp.input_linear", "mlp.gate_proj")] = tensor.part(0, width)
            renamed[name.replace("shared_mlp.input_linear", "mlp.up_proj")] = tensor.part(width, width)
        else:
            renamed[name.replace("shared_mlp.output_linear", "mlp.down_proj")] = tensor
    return config | {"intermediate_size": width}, renamed
