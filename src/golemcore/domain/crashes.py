"""Sets aside a turn that keeps taking the process down with it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, nullcontext

from golemcore.domain.errors import GolemError
from golemcore.domain.model.messages import Accepted
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.storage import Inbox

MOST_STRIKES = 3


class CrashGuard:
    """A resumed turn holds a strike while our own code works on it, and gives it back while it only waits.

    So a strike stays only if the process dies in that work. A turn that was never cut off pays nothing for this.
    """

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._resumed: set[int] = set()
        self._suspects = asyncio.Lock()

    def suspect(self, cut_off: Iterable[Accepted]) -> None:
        self._resumed.update(accepted.id for accepted in cut_off)

    @asynccontextmanager
    async def watching(self, turn: Turn) -> AsyncIterator[None]:
        if turn.id not in self._resumed:
            yield
            return
        if (strikes := await self._inbox.strike(turn.id, 0)) >= MOST_STRIKES:
            raise GolemError(
                "I set your message aside, because I crashed each time that I worked on it; try it in another form."
            )
        # Turns with a strike run one at a time, so that the guilty one cannot take the others with it again.
        async with self._suspects if strikes else nullcontext(), self._striking(turn, +1):
            yield
        self._resumed.discard(turn.id)

    @asynccontextmanager
    async def waiting(self, turn: Turn) -> AsyncIterator[None]:
        """For the model, or for the person."""
        async with self._striking(turn, -1) if turn.id in self._resumed else nullcontext():
            yield

    @asynccontextmanager
    async def _striking(self, turn: Turn, change: int) -> AsyncIterator[None]:
        await self._inbox.strike(turn.id, change)
        try:
            yield
        finally:
            await self._inbox.strike(turn.id, -change)
