"""What must outlive the process. Each method is one transaction, and raises StorageError when it cannot commit."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal, Protocol

from golemcore.domain.model.entries import Entry, Recorded
from golemcore.domain.model.llm import Spending, Usage
from golemcore.domain.model.messages import Accepted, Incoming, Parcel, Reply
from golemcore.domain.model.people import Conversation, Preferences

Grouping = Literal["model", "skill", "owner"]


class Inbox(Protocol):
    async def accept(self, message: Incoming) -> Accepted | None:
        """Store a message; None when its key was seen before."""

    async def waiting_in(self, conversation: Conversation) -> list[Accepted]:
        """Its messages that are not closed yet, oldest first."""

    async def waiting_on(self, channels: Collection[str]) -> list[Accepted]: ...


class Journal(Protocol):
    async def in_view(self, conversation: Conversation) -> list[Recorded]:
        """Everything after the last reset that the last summary does not cover, and that summary."""

    async def append(
        self,
        conversation: Conversation,
        turn: int,
        entries: Sequence[Entry],
        *,
        closes: int | None = None,
        reply: Reply | None = None,
    ) -> list[Recorded]:
        """Add entries, and in the same commit close an inbox message and put a reply in the outbox."""

    async def said_since(self, entry: int, limit: int) -> list[tuple[str, Recorded]]:
        """What people and the model said after that entry in any conversation, each with its owner."""


class Outbox(Protocol):
    async def undelivered(self, channel: str, chat: str | None = None) -> list[Parcel]:
        """Oldest first."""

    async def advance(self, parcel: int, parts_done: int) -> None: ...

    async def remove(self, parcel: int) -> None: ...


class PreferenceStore(Protocol):
    async def get(self, conversation: Conversation) -> Preferences: ...

    async def put(self, conversation: Conversation, preferences: Preferences) -> None: ...


class UsageLedger(Protocol):
    async def add(
        self, conversation: Conversation, turn: int, model: str, skill: str | None, usage: Usage, dollars: float | None
    ) -> None: ...

    async def totals(
        self,
        *,
        by: Grouping | None = None,
        since: datetime | None = None,
        owner: str | None = None,
        turn: int | None = None,
    ) -> list[Spending]:
        """One sum for each value of `by`, or a single sum without it."""
