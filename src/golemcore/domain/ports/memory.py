"""What the assistant knows beyond the conversation in view."""

from datetime import datetime
from typing import Protocol

from golemcore.domain.model.memory import Passage


class PromptFiles(Protocol):
    def sections(self) -> dict[str, str]:
        """Text by name, such as "IDENTITY", in the order that the model reads them."""

    def problems(self) -> list[str]: ...


class Notes(Protocol):
    def working_memory(self, owner: str) -> str: ...

    def log(self, owner: str, at: datetime, line: str) -> None:
        """Add a line to the day's notes."""


class Recall(Protocol):
    def catch_up(self) -> None:
        """Start indexing what the journal has gained, and return at once."""

    async def search(self, owner: str, text: str, limit: int) -> list[Passage]:
        """The owner's own past, best first."""
