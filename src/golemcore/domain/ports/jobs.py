"""Stored work that comes due: goals, schedules and the like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar


class Job(Protocol):
    """A frozen dataclass. Its fields are stored by name, so a new one needs a default."""

    @property
    def id(self) -> str: ...

    @property
    def owner(self) -> str: ...

    @property
    def due(self) -> datetime | None:
        """When the scheduler should next look at it; None for never."""


@dataclass(frozen=True)
class LogLine:
    job: str
    at: datetime
    text: str


J = TypeVar("J", bound=Job)


class JobStore(Protocol[J]):
    async def add(self, job: J) -> bool:
        """False when its id is taken."""

    async def get(self, name: str) -> J | None: ...

    async def all(self, owner: str | None = None) -> list[J]:
        """Oldest first."""

    async def due(self, now: datetime, limit: int = 100) -> list[J]:
        """Longest due first."""

    async def change(self, name: str, edit: Callable[[J], J], log: Sequence[LogLine] = ()) -> J | None:
        """Read, edit and log in one transaction, safe from other processes. None if it is gone.

        `edit` runs on another thread. If it raises, nothing changes.
        """

    async def remove(self, *names: str) -> None:
        """With their logs."""

    async def log(self, owner: str, limit: int, job: str | None = None) -> list[LogLine]:
        """The latest lines, oldest first. A job keeps its last 500."""
