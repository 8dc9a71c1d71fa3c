"""One encoder's vectors: stored, and levelled so that unrelated texts score alike whatever the encoder."""

from collections.abc import Mapping, Sequence

import numpy as np

from golemcore.domain.errors import GolemError
from golemcore.domain.ports.embedding import Encoder, VectorCache, Vectors
from golemcore.routing.small_talk import SMALL_TALK

UNRELATED = 0.17
"""The mean cosine within the small talk that search's thresholds assume."""


class Space:
    def __init__(self, encoder: Encoder, cache: VectorCache, size: int) -> None:
        self.size = size
        self._encoder = encoder
        self._cache = cache
        # A server may put another model behind the same name.
        self._name = f"{encoder.name}/{size}"
        self._common: Vectors | None = None

    async def measure(self) -> None:
        """Find how much of every vector is the same. Nothing can be levelled before."""
        if self._common is None:
            stored = await self._cache.get(self._name, SMALL_TALK)
            stored |= await self._encode([text for text in SMALL_TALK if text not in stored])
            mean = np.mean([stored[text] for text in SMALL_TALK], axis=0)
            shared = float(np.clip(mean @ mean, UNRELATED, 1))
            self._common = mean * (1 - (UNRELATED * (1 - shared) / (shared * (1 - UNRELATED))) ** 0.5)

    async def stored(self, texts: Sequence[str]) -> dict[str, Vectors]:
        return self._levelled(await self._cache.get(self._name, texts)) if texts else {}

    async def embed(self, texts: Sequence[str]) -> dict[str, Vectors]:
        return self._levelled(await self._encode(texts))

    def level(self, vectors: Vectors) -> Vectors:
        assert self._common is not None
        return unit(vectors - self._common)

    def _levelled(self, vectors: Mapping[str, Vectors]) -> dict[str, Vectors]:
        return dict(zip(vectors, self.level(np.array([*vectors.values()])), strict=True)) if vectors else {}

    async def _encode(self, texts: Sequence[str]) -> dict[str, Vectors]:
        if not texts:
            return {}
        rows = await self._encoder.encode(texts)
        if rows.shape[1] != self.size:
            raise GolemError(f"The vectors of {self._encoder.name} changed their size, so the index will be rebuilt.")
        vectors = dict(zip(texts, rows, strict=True))
        await self._cache.put(self._name, vectors)
        return vectors


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), np.float32)
