"""Changing the owner's skills. A change is drafted first, so that it can be checked and shown before it is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from golemcore.domain.model.skills import Skill


@dataclass(frozen=True)
class Edit:
    """What is None stays as it is."""

    description: str | None = None
    content: str | None = None
    examples: Sequence[str] | None = None


@dataclass(frozen=True)
class Draft:
    skill: Skill
    text: str
    shown: str
    """The text, without the secret values that it held already."""
    replaces: bytes | None
    """What was at the skill's path when this was drafted."""
    version: int | None = None
    """The earlier version that it brings back, with that version's other files."""
    copies: Path | None = None
    """The folder of the bundled skill that it will shadow."""


@dataclass(frozen=True)
class Version:
    number: int
    ended_at: datetime
    ended_by: str

    def __str__(self) -> str:
        return f"{self.number} (before the {self.ended_by} of {self.ended_at:%Y-%m-%d %H:%M})"


class Shelf(Protocol):
    """Every refusal is a GolemError, and changes nothing."""

    async def text(self, name: str) -> str:
        """The SKILL.md, without the values of its secret variables."""

    async def draft_new(self, name: str, edit: Edit) -> Draft: ...

    async def draft_update(self, name: str, edit: Edit) -> Draft: ...

    async def draft_restore(self, name: str, version: int | None) -> Draft:
        """The latest of the earlier versions, unless one is named."""

    async def save(self, draft: Draft) -> None:
        """What it replaces is kept as a version."""

    async def check_removal(self, name: str) -> Sequence[str]:
        """Refuses as `remove` would. Returns the skills that hand over to this one, or require it."""

    async def remove(self, name: str) -> bool:
        """Returns whether the name is gone, which it is not where a bundled skill comes back into view."""

    async def versions(self, name: str) -> Sequence[Version]:
        """Oldest first."""

    async def deleted(self) -> Sequence[str]:
        """The names that have versions and no skill."""
