"""Lets a conversation's running turn be stopped from outside it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from golemcore.domain.model.people import Conversation


class Stops:
    def __init__(self) -> None:
        self._running: dict[Conversation, asyncio.Event] = {}

    @contextmanager
    def running(self, conversation: Conversation) -> Iterator[asyncio.Event]:
        self._running[conversation] = asyncio.Event()
        try:
            yield self._running[conversation]
        finally:
            del self._running[conversation]

    def stop(self, conversation: Conversation) -> bool:
        """Returns whether anything was running."""
        if signal := self._running.get(conversation):
            signal.set()
        return signal is not None
