"""The documents that people add to their knowledge."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from golemcore.domain.model.memory import Excerpt

LARGEST_DOCUMENT = 30_000_000


@dataclass(frozen=True)
class Document:
    name: str
    added: datetime
    characters: int
    outside: bool
    indexed: bool

    def __str__(self) -> str:
        remarks = ", outside content" * self.outside + ", waiting to be indexed" * (not self.indexed)
        return f"{self.name} ({self.added:%Y-%m-%d}, {self.characters:,} characters{remarks})"


class Documents(Protocol):
    """Each owner has their own. Failures are GolemErrors."""

    async def documents(self, owner: str) -> list[Document]: ...

    async def document(self, owner: str, name: str) -> Document | None: ...

    async def add(self, owner: str, name: str, file: Path, *, outside: bool) -> Document:
        """Keep the file's text in place of any of that name. `catch_up` has it indexed."""

    async def remove(self, owner: str, name: str) -> None:
        """With all that was made from it."""

    def catch_up(self, owner: str) -> None: ...

    async def look_up(self, owner: str, text: str, budget: int, in_view: Collection[int]) -> list[Excerpt]:
        """A search on purpose: it waits for a graph that is loading, and fails rather than finding nothing."""
