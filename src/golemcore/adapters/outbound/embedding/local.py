"""An encoder whose model runs in this process, off the event loop."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from golemcore.adapters.outbound.embedding.base import BatchingEncoder
from golemcore.adapters.threads import detached, finished
from golemcore.domain.ports.embedding import Vectors

RETRY_LOAD_AFTER = 300


class Model(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors: ...

    def embed_query(self, text: str) -> Vectors:
        """Its row, and then any of its phrases."""


class LocalEncoder(BatchingEncoder):
    def __init__(self, name: str, batch: int, open_model: Callable[[], Model]) -> None:
        super().__init__(name, batch)
        self._open_model = open_model
        self._model: Future[Model] | None = None
        self._tried_at = 0.0
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="encoder")

    def load(self) -> "Future[Model]":
        """Start loading in the background, if that has not begun."""
        failed = self._model and self._model.done() and self._model.exception()
        if not self._model or (failed and time.monotonic() - self._tried_at > RETRY_LOAD_AFTER):
            self._model, self._tried_at = detached(self._open_model), time.monotonic()
        return self._model

    async def _embed(self, texts: Sequence[str]) -> Vectors:
        model = await finished(self.load())
        return await asyncio.get_running_loop().run_in_executor(self._thread, model.embed, texts)

    async def _embed_query(self, text: str) -> Vectors:
        model = await finished(self.load())
        return await asyncio.get_running_loop().run_in_executor(self._thread, model.embed_query, text)
