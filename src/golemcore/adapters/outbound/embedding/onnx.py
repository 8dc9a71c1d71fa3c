"""all-MiniLM-L6-v2 on onnxruntime: a few milliseconds a message, without PyTorch."""

import os
import platform
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from golemcore.adapters.outbound.embedding.base import unit_rows
from golemcore.adapters.outbound.embedding.local import LocalEncoder
from golemcore.adapters.outbound.embedding.word_table import NAME, WordTable
from golemcore.adapters.outbound.embedding.wordpiece import WordPiece
from golemcore.domain.errors import GolemError
from golemcore.domain.ports.embedding import Vectors

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256
BATCH = 2
MOST_PHRASES = 64
TRIM_AFTER_TOKENS = 2000
GRAPH, WEIGHTS = "model.onnx", "weights.bin"


class OnnxEncoder(LocalEncoder):
    def __init__(self) -> None:
        super().__init__(f"{REPOSITORY}:int8", BATCH, _MiniLm)


class _MiniLm:
    def __init__(self) -> None:
        vocabulary, model = _hub_file("tokenizer.json"), _hub_file("onnx/model_quantized.onnx")
        try:
            self._tokenizer = WordPiece(vocabulary)
            self._words = WordTable(model, len(self._tokenizer))
            self._session = _quick_session(model, self._words)
        except Exception as error:
            raise GolemError(
                f"The embedding model could not be loaded; delete {vocabulary.parents[2]} to download it again."
            ) from error
        self._untrimmed = TRIM_AFTER_TOKENS

    def embed(self, texts: Sequence[str]) -> Vectors:
        # An int8 model scales each batch as a whole, so a text's vector would depend on its neighbours.
        return unit_rows([self._tokens(text).mean(axis=0) for text in texts])

    def embed_query(self, text: str) -> Vectors:
        tokens = self._tokens(text)
        phrases = tokens[:-2] + tokens[1:-1] + tokens[2:]
        return unit_rows([tokens.mean(axis=0), *phrases[:: 1 + len(phrases) // MOST_PHRASES]])

    def _tokens(self, text: str) -> Any:
        import numpy as np

        ids = np.array([self._words.fill(self._tokenizer.ids(text, MOST_TOKENS))], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, inputs)[0][0]
        self._untrimmed += ids.size
        if self._untrimmed > TRIM_AFTER_TOKENS:
            self._untrimmed = 0
            _return_free_memory()
        return tokens


def _quick_session(model: Path, words: WordTable) -> Any:
    """An optimised copy opens in a third of the time."""
    import onnxruntime

    made_for = f"{model.parents[1].name[:12]}-{onnxruntime.__version__}-{platform.machine()}"
    folder = _hub_home() / "assets" / "golemcore" / made_for
    # onnxruntime's errors share no base class. The original serves where the copy can be neither read nor written.
    with suppress(Exception):
        return _session(folder / GRAPH, words, optimised=True)
    with suppress(Exception):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            _session(model, None, save_as=Path(draft, GRAPH))
            for name in (WEIGHTS, GRAPH):
                Path(draft, name).replace(folder / name)
        return _session(folder / GRAPH, words, optimised=True)
    return _session(model, words)


def _session(model: Path, words: WordTable | None, *, optimised: bool = False, save_as: Path | None = None) -> Any:
    import onnxruntime

    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    # The level above this one would tie the copy to this processor.
    options.graph_optimization_level = levels.ORT_DISABLE_ALL if optimised else levels.ORT_ENABLE_EXTENDED
    # One short text at a time gains nothing from more threads or from an arena, which only grows.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    if words:
        options.add_initializer(NAME, words.blank)
    if save_as:
        options.optimized_model_filepath = str(save_as)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", WEIGHTS)
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def _return_free_memory() -> None:
    """glibc keeps what loading, indexing and long texts have freed, unless it is asked."""
    import ctypes

    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _hub_home() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return Path(os.environ.get("HF_HOME") or default).expanduser()


def _hub_file(name: str) -> Path:
    """Look in the hub's cache first, by its documented layout, because importing its client costs 150 ms."""
    cache = Path(os.environ.get("HF_HUB_CACHE") or _hub_home() / "hub").expanduser()
    if cached := sorted(cache.glob(f"models--{REPOSITORY.replace('/', '--')}/snapshots/*/{name}")):
        return cached[0]
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, name, cache_dir=cache))
    except Exception as error:
        raise GolemError(
            f"The embedding model {REPOSITORY} could not be downloaded ({type(error).__name__}); check the network."
        ) from error
