"""Language models, embeddings, and the count of what they cost."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from golemcore.domain.model.llm import Completion, ModelChoice, ModelInfo, ModelRequest, Usage
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

OnText = Callable[[str], None]


class LanguageModel(Protocol):
    async def complete(self, request: ModelRequest, on_text: OnText) -> Completion:
        """Make one attempt, passing the text so far as it grows. Raises a ModelError."""


class ModelCatalog(Protocol):
    def choice(self, tier: Tier) -> ModelChoice: ...

    async def info(self, name: str) -> ModelInfo:
        """Raises a ModelError when the name cannot be served."""


class Meter(Protocol):
    async def admit(self, turn: Turn, model: ModelInfo, input_tokens: int) -> None:
        """Wait for the model's rate limit, or raise an OverLimitError at a spending cap."""

    async def record(self, turn: Turn, model: ModelInfo, usage: Usage) -> None: ...


class Encoder(Protocol):
    async def encode(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """One row of unit length for each text. Raises a GolemError while the model is not at hand."""
