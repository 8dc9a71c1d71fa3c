"""Turning text into vectors, and keeping those."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """Identifies the model. Vectors made under different names cannot be compared."""

    async def encode(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length for each text. Raises a GolemError while the model is not at hand.

        A single text is taken for a query: it overtakes longer lists, and is remembered for a while.
        """

    async def close(self) -> None: ...


@runtime_checkable
class PhraseEncoder(Protocol):
    """What an encoder may offer besides."""

    async def encode_phrases(self, text: str) -> Vectors:
        """The query's own row, and then one for each short run of its words, as they read in their context."""


class VectorCache(Protocol):
    """It never fails: what cannot be read is missing, and what cannot be written is dropped."""

    async def get(self, encoder: str, texts: Sequence[str]) -> dict[str, Vectors]:
        """The vectors of those texts that it has."""

    async def put(self, encoder: str, vectors: Mapping[str, Vectors]) -> None: ...
