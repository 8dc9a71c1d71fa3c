"""Language models, embeddings, and the count of what they cost."""

from collections.abc import Callable
from typing import Protocol

from golemcore.domain.model.llm import Completion, ModelChoice, ModelInfo, ModelRequest, Usage
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn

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
