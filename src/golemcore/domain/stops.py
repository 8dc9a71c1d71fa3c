"""Lets a conversation's running turn, and its subagents, be stopped from outside it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from golemcore.domain.model.people import Conversation

AWAITED = "awaited-"
"""Begins the name of a subagent that may run only while its parent waits for it."""


class Stops:
    def __init__(self) -> None:
        self._running: dict[Conversation, tuple[asyncio.Event, Conversation | None]] = {}
        self._errands: dict[asyncio.Event, Conversation] = {}
        self._awaited: set[Conversation] = set()

    @contextmanager
    def running(self, conversation: Conversation, parent: Conversation | None = None) -> Iterator[asyncio.Event]:
        self._running[conversation] = (signal := asyncio.Event()), parent
        # After a restart nobody waits for it any more, so it ends before it does anything else.
        if parent and conversation.address.chat.startswith(AWAITED) and conversation not in self._awaited:
            signal.set()
        try:
            yield signal
        finally:
            del self._running[conversation]

    @contextmanager
    def delegating(self, parent: Conversation) -> Iterator[asyncio.Event]:
        """The signal for an errand as a whole, which covers the subagents that have not started yet."""
        self._errands[signal := asyncio.Event()] = parent
        try:
            yield signal
        finally:
            del self._errands[signal]

    @contextmanager
    def awaiting(self, child: Conversation) -> Iterator[None]:
        """The child is stopped when this ends, however it ends."""
        self._awaited.add(child)
        try:
            yield
        finally:
            self._awaited.remove(child)
            self.stop(child)

    def stop(self, conversation: Conversation) -> bool:
        """Stop its turn, and its subagents. Returns whether its own turn was running."""
        for signal in self._of_children(conversation):
            signal.set()
        if conversation in self._running:
            self._running[conversation][0].set()
        return conversation in self._running

    def has_children(self, conversation: Conversation) -> bool:
        return bool(self._of_children(conversation))

    def _of_children(self, conversation: Conversation) -> list[asyncio.Event]:
        signals = (*self._running.values(), *self._errands.items())
        return [signal for signal, parent in signals if parent == conversation]
