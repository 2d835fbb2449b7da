"""Writes a SmolLM2 model as a GGUF file, which llama.cpp can serve."""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def add_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Any) -> None:
    layout = json.loads(tokenizer.backend_tokenizer.to_str())
    numbers: dict[str, int] = layout["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.__getitem__)
    special = {token["content"] for token in layout["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([" ".join(pair) for pair in layout["model"]["merges"]])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)


def pair_rotary_rows(weight: torch.Tensor, head_size: int) -> torch.Tensor:
    """transformers rotates each row of a head with the row half a head on; llama.cpp, the next."""
    heads = weight.split(head_size)
    return torch.cat([torch.stack(head.chunk(2), dim=1).flatten(0, 1) for head in heads])


def add_weights(writer: gguf.GGUFWriter, model: Any) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach()
        if "q_proj" in name or "k_proj" in name:
            weight = pair_rotary_rows(weight, model.config.head_dim)
        known_as = names.get_name(name, try_suffixes=[".weight"])
        if known_as is None:
            raise SystemExit(f"llama.cpp has no name for {name}; this is not a SmolLM2 model")
        writer.add_tensor(known_as, weight.numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    partial = args.output.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    add_shape(writer, model.config)
    add_tokenizer(writer, AutoTokenizer.from_pretrained(args.model))
    add_weights(writer, model)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(args.output)


if __name__ == "__main__":
    main()
