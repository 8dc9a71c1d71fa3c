"""all-MiniLM-L6-v2 on onnxruntime: a few milliseconds a message, without PyTorch."""

import asyncio
import os
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from golemcore.adapters.threads import detached, finished
from golemcore.domain.errors import GolemError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
LONGEST_INPUT = 256
RETRY_DOWNLOAD_AFTER = 300


class OnnxEncoder:
    def __init__(self) -> None:
        self._model: Future[_Model] | None = None
        self._tried_at = 0.0
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="encoder")

    def load(self) -> "Future[_Model]":
        """Start loading in the background, if that has not begun."""
        failed = self._model and self._model.done() and self._model.exception()
        if not self._model or (failed and time.monotonic() - self._tried_at > RETRY_DOWNLOAD_AFTER):
            self._model, self._tried_at = detached(_Model), time.monotonic()
        return self._model

    async def encode(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        model = await finished(self.load())
        return await asyncio.get_running_loop().run_in_executor(self._thread, model.encode, texts)


class _Model:
    def __init__(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(_file("tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(LONGEST_INPUT)
        options = onnxruntime.SessionOptions()
        # One short text at a time gains nothing from more threads or from an arena, which only grows.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(_file("onnx/model_quantized.onnx"), options)

    def encode(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        import numpy as np

        vectors = []
        # An int8 model scales each batch as a whole, so a text's vector would depend on its neighbours.
        for text in texts:
            ids = np.array([self._tokenizer.encode(text[: 8 * LONGEST_INPUT]).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean = self._session.run(None, inputs)[0][0].mean(axis=0)
            vectors.append(mean / np.linalg.norm(mean))
        return np.array(vectors, np.float32)


def _file(name: str) -> str:
    """Look in the hub's cache first, by its documented layout, because importing its client costs 150 ms."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
    if cached := sorted(cache.glob(f"models--{REPOSITORY.replace('/', '--')}/snapshots/*/{name}")):
        return str(cached[0])
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download(REPOSITORY, name, cache_dir=cache)
    except Exception as error:
        raise GolemError(
            f"The embedding model {REPOSITORY} could not be downloaded ({type(error).__name__}); check the network."
        ) from error
