"""Lets a conversation's running turn be stopped from outside it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from golemcore.domain.model.people import Conversation


class Stops:
    def __init__(self) -> None:
        self._running: dict[Conversation, tuple[asyncio.Event, Conversation | None]] = {}

    @contextmanager
    def running(self, conversation: Conversation, parent: Conversation | None = None) -> Iterator[asyncio.Event]:
        self._running[conversation] = (signal := asyncio.Event()), parent
        try:
            yield signal
        finally:
            del self._running[conversation]

    def stop(self, conversation: Conversation) -> bool:
        """Stop its turn, and those of its subagents. Returns whether its own turn was running."""
        for running, (signal, parent) in self._running.items():
            if conversation in (running, parent):
                signal.set()
        return conversation in self._running

    def has_children(self, conversation: Conversation) -> bool:
        return any(parent == conversation for _, parent in self._running.values())
