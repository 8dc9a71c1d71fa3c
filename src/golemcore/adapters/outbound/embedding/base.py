"""What all encoders share: recent queries are remembered, and bulk work gives way to them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from golemcore.domain.ports.embedding import Vectors

RECENT_QUERIES = 16
LONGEST_TEXT = 2000


class BatchingEncoder(ABC):
    def __init__(self, name: str, batch: int) -> None:
        self.name = name
        self._batch = batch
        self._recent: dict[str, Vectors] = {}

    def load(self) -> object:
        """Get ready in the background, where there is anything to load."""
        return None

    async def close(self) -> None:
        self._recent.clear()

    async def encode(self, texts: Sequence[str]) -> Vectors:
        if len(texts) == 1:
            return (await self.encode_phrases(texts[0]))[:1]
        texts = [_fit(text) for text in texts]
        # A message is indexed a moment after it was the query.
        rows = {text: self._recent[text][0] for text in texts if text in self._recent}
        new = [text for text in dict.fromkeys(texts) if text not in rows]
        # One batch is under way at a time, so a query waits for no more than that.
        for at in range(0, len(new), self._batch):
            rows.update(zip(batch := new[at : at + self._batch], await self._embed(batch), strict=True))
        import numpy as np

        return np.stack([rows[text] for text in texts]) if texts else np.empty((0, 0), np.float32)

    async def encode_phrases(self, text: str) -> Vectors:
        text = _fit(text)
        known = self._recent.pop(text, None)
        rows = self._recent[text] = await self._embed_query(text) if known is None else known
        if len(self._recent) > RECENT_QUERIES:
            del self._recent[next(iter(self._recent))]
        return rows.copy()

    async def _embed_query(self, text: str) -> Vectors:
        return await self._embed([text])

    @abstractmethod
    async def _embed(self, texts: Sequence[str]) -> Vectors: ...


def _fit(text: str) -> str:
    """Half of a surrogate pair can be neither tokenised nor sent, and providers refuse an empty text."""
    return text[:LONGEST_TEXT].encode(errors="replace").decode().strip() or "."


def unit_rows(rows: object) -> Vectors:
    import numpy as np

    matrix = np.array(rows, np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
    return matrix
