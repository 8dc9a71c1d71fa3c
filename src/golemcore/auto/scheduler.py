"""The one scheduler. It looks at stored state, so a restart, or a change by another process, needs no special care."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Protocol

from golemcore.auto.runs import CHANNEL
from golemcore.domain.conversations import Conversations
from golemcore.domain.errors import GolemError
from golemcore.domain.events import Events, Subscription
from golemcore.domain.model.events import Finished
from golemcore.domain.ports.clock import Clock

log = logging.getLogger(__name__)

LOOK_EVERY = 1


class Source(Protocol):
    async def tick(self, now: datetime) -> None:
        """Start what is due, and take in what has ended. It waits for no model, and may be cut off anywhere."""


class Scheduler:
    name = "scheduler"
    healthy = True

    def __init__(self, sources: Sequence[Source], conversations: Conversations, events: Events, clock: Clock) -> None:
        self._sources = sources
        self._conversations = conversations
        self._events = events
        self._clock = clock
        self._failing: set[int] = set()

    async def run(self) -> None:
        with self._events.subscribe(CHANNEL) as events:
            await self._conversations.resume([CHANNEL])
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(_an_ending(events), LOOK_EVERY)
                await self.tick()

    async def close(self) -> None:
        """Nothing is held in memory."""

    async def tick(self) -> None:
        for number, source in enumerate(self._sources):
            try:
                await source.tick(self._clock.now())
                self._failing.discard(number)
            except Exception as error:
                if number not in self._failing:
                    log.error(
                        "%s is held up: %s", type(source).__name__, error, exc_info=not isinstance(error, GolemError)
                    )
                self._failing.add(number)


async def _an_ending(events: Subscription) -> None:
    async for _, event in events:
        if isinstance(event, Finished):
            return
