"""Converts Llama-architecture safetensors to a Q8_0 GGUF file, a few rows at a time."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray
from tqdm import tqdm

from golemcore.adapters.outbound.llm.local.vocabulary import Vocabulary
from golemcore.domain.errors import GolemError

ROWS_AT_ONCE = 256
SOURCE_ENCODINGS = {"BF16": Encoding.BF16, "F16": Encoding.F16, "F32": Encoding.F32}
Q8_BLOCK, _ = gguf.GGML_QUANT_SIZES[Encoding.Q8_0]


class Checkpoint:
    """A model as `transformers` saves it. The constructor needs no weights, and refuses what cannot be converted."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self._config = config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") != "llama":
            raise self._unsupported(f"the architecture {config.get('model_type')}")
        if "quantization_config" in config:
            raise self._unsupported("quantised weights")

        # transformers 5 moved the base and the scaling into `rope_parameters`.
        self._rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        self._rope_base = float(self._rope.get("rope_theta") or config.get("rope_theta", 10_000))
        self._rope_type = self._rope.get("rope_type") or self._rope.get("type", "default")
        if self._rope_type not in ("default", "llama3"):
            raise self._unsupported(f"{self._rope_type} position scaling")
        self._head_size: int = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]

        self._vocabulary = Vocabulary(folder, config["vocab_size"])
        if not self._vocabulary.is_supported:
            raise self._unsupported("an unfamiliar tokenizer")

    def convert(self, weights: list[Path], target: Path) -> None:
        tensors = list(self._tensors(weights))
        writer = gguf.GGUFWriter(target, "llama")
        self._add_settings(writer)
        self._vocabulary.add_to(writer)
        for tensor in tensors:
            writer.add_tensor_info(tensor.name, tensor.source.shape, np.dtype("f4"), tensor.size, tensor.encoding)
        if self._rope_type == "llama3":
            writer.add_tensor("rope_freqs.weight", self._llama_3_rope_divisors())
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        writer.close()

        # GGUFWriter would want each tensor whole, which is gigabytes for a large embedding table.
        size = sum(tensor.size for tensor in tensors)
        bar = tqdm(desc="Converting", total=size, unit="B", unit_scale=True, disable=None)
        with bar, target.open("ab") as file:
            for tensor in tensors:
                writer.write_padding(file, file.tell())
                for rows in tensor.encoded():
                    bar.update(file.write(rows))
            writer.write_padding(file, file.tell())
            if self._rope_type == "llama3":
                file.write(self._llama_3_rope_divisors().tobytes())
                writer.write_padding(file, file.tell())
            file.flush()
            os.fsync(file.fileno())

    def _add_settings(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        writer.add_name(self._name)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        writer.add_vocab_size(config["vocab_size"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
        writer.add_key_length(self._head_size)
        writer.add_value_length(self._head_size)
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_dimension_count(self._head_size)
        writer.add_rope_freq_base(self._rope_base)

    def _tensors(self, weights: list[Path]) -> Iterator["_Tensor"]:
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self._config["num_hidden_layers"])
        for path in weights:
            for original, source in SafetensorsLocal(path).tensors.items():
                if original.endswith(".inv_freq"):  # A cache that old checkpoints saved with the weights.
                    continue
                name = names.get_name(original, try_suffixes=(".weight", ".bias"))
                if name is None or source.dtype not in SOURCE_ENCODINGS:
                    raise self._unsupported(f"the {source.dtype} tensor {original}")
                row_order = np.arange(source.shape[0])
                if ".attn_q." in name or ".attn_k." in name:
                    # transformers rotates a head's first half against its second; llama.cpp rotates neighbours.
                    row_order = row_order.reshape(-1, 2, self._head_size // 2).swapaxes(1, 2).ravel()
                yield _Tensor(name, source, row_order)

    def _llama_3_rope_divisors(self) -> NDArray[np.float32]:
        """Llama 3 stretches its window by slowing the slow rotations, keeping the fast ones and blending between."""
        rope = self._rope
        frequencies = self._rope_base ** -(np.arange(0, self._head_size, 2) / self._head_size)
        turns_in_window = frequencies * rope["original_max_position_embeddings"] / math.tau
        speeds = np.interp(
            turns_in_window, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1]
        )
        return np.asarray(1 / speeds, dtype=np.float32)

    def _unsupported(self, what: str) -> GolemError:
        return GolemError(f"{self._name} has {what}, which golemcore cannot convert; choose a GGUF version of it.")


@dataclass(frozen=True)
class _Tensor:
    name: str
    source: LocalTensor
    row_order: NDArray[np.intp]

    @property
    def encoding(self) -> Encoding:
        shape = self.source.shape
        return Encoding.Q8_0 if len(shape) == 2 and shape[1] % Q8_BLOCK == 0 else Encoding.F32

    @property
    def size(self) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.source.shape, self.encoding))

    def encoded(self) -> Iterator[bytes]:
        rows = np.asarray(self.source.mmap_bytes()).reshape(len(self.row_order), -1)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            batch = rows[self.row_order[start : start + ROWS_AT_ONCE]]
            values = gguf.dequantize(batch, SOURCE_ENCODINGS[self.source.dtype])
            yield gguf.quantize(values, self.encoding).tobytes()
