"""Converts Whisper's published weights to CTranslate2's format in 8 bits. Its own converter would need PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from tokenizers import Tokenizer

Weights = dict[str, NDArray[Any]]

NUMBER_TYPES = {"F32": "<f4", "F16": "<f2"}
HEADER_SIZE_BYTES = 8
SECONDS_PER_TIMESTAMP = 0.02


def convert_whisper(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    weights = _read_safetensors(source / "model.safetensors")
    _fill_encoder(spec.encoder, _under(weights, "model.encoder"))
    _fill_decoder(spec.decoder, _under(weights, "model.decoder"))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json", config["vocab_size"]))
    spec.validate()
    spec.optimize(quantization="int8_float32")
    target.mkdir(exist_ok=True)
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)


def _read_safetensors(path: Path) -> Weights:
    """In 16 bits, which halves the memory and is still more than the result keeps."""
    weights = {}
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(HEADER_SIZE_BYTES), "little")))
        header.pop("__metadata__", None)
        origin = file.tell()
        for name, entry in header.items():
            start, end = entry["data_offsets"]
            file.seek(origin + start)
            numbers = np.frombuffer(file.read(end - start), NUMBER_TYPES[entry["dtype"]])
            weights[name] = numbers.astype(np.float16).reshape(entry["shape"])
    return weights


def _under(weights: Weights, scope: str) -> Weights:
    return {name.removeprefix(f"{scope}."): tensor for name, tensor in weights.items() if name.startswith(f"{scope}.")}


def _vocabulary(file: Path, size: int) -> list[str]:
    numbers = Tokenizer.from_file(str(file)).get_vocab()
    tokens = sorted(numbers, key=numbers.__getitem__)
    # Older tokenizers leave out the timestamps.
    return tokens + [f"<|{step * SECONDS_PER_TIMESTAMP:.2f}|>" for step in range(size - len(tokens))]


def _fill_encoder(encoder: Any, weights: Weights) -> None:
    _fill_linear(encoder.conv1, weights, "conv1")
    _fill_linear(encoder.conv2, weights, "conv2")
    _fill_stack(encoder, weights)


def _fill_decoder(decoder: Any, weights: Weights) -> None:
    decoder.embeddings.weight = decoder.projection.weight = weights["embed_tokens.weight"]
    _fill_stack(decoder, weights)
    for number, layer in enumerate(decoder.layer):
        own = _under(weights, f"layers.{number}")
        _fill_attention(layer.attention, own, "encoder_attn", fused=["q", "kv", "o"])


def _fill_stack(stack: Any, weights: Weights) -> None:
    stack.position_encodings.encodings = weights["embed_positions.weight"]
    _fill_norm(stack.layer_norm, weights, "layer_norm")
    for number, layer in enumerate(stack.layer):
        own = _under(weights, f"layers.{number}")
        _fill_attention(layer.self_attention, own, "self_attn", fused=["qkv", "o"])
        _fill_linear(layer.ffn.linear_0, own, "fc1")
        _fill_linear(layer.ffn.linear_1, own, "fc2")
        _fill_norm(layer.ffn.layer_norm, own, "final_layer_norm")


def _fill_attention(attention: Any, weights: Weights, name: str, fused: list[str]) -> None:
    """CTranslate2 stacks the projections that read the same input."""
    projections = {"q": "q_proj", "k": "k_proj", "v": "v_proj", "o": "out_proj"}
    for linear, letters in zip(attention.linear, fused, strict=True):
        _fill_linear(linear, weights, *(f"{name}.{projections[letter]}" for letter in letters))
    _fill_norm(attention.layer_norm, weights, f"{name}_layer_norm")


def _fill_linear(linear: Any, weights: Weights, *names: str) -> None:
    matrices = {name: weights[f"{name}.weight"] for name in names}
    linear.weight = np.concatenate(list(matrices.values())) if len(names) > 1 else matrices[names[0]]
    # Keys have no bias.
    biases = [weights.get(f"{name}.bias", np.zeros(len(matrix), matrix.dtype)) for name, matrix in matrices.items()]
    linear.bias = np.concatenate(biases)


def _fill_norm(norm: Any, weights: Weights, name: str) -> None:
    norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]
