"""Sets aside work that keeps taking the process down with it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field

from golemcore.domain.errors import GolemError, StorageError
from golemcore.domain.model.messages import Accepted
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.storage import Inbox

# A kill from outside also leaves a strike now and then, most of all in the slow first second of a process.
MOST_STRIKES = 5


@dataclass
class _Suspect:
    strikes: int | None = None
    """From earlier processes. They are read once, so that a strike which could not be given back is not counted."""
    busy: int = 0
    alone: bool = False
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)


class Suspects:
    """Work that was cut off holds a stored strike while our own code is busy with it, and gives it back afterwards.

    So a strike stays only if the process dies in that code. Work that was never cut off pays nothing for this.
    """

    def __init__(self, strike: Callable[[int, int], Awaitable[int]]) -> None:
        self._strike = strike
        self._suspects: dict[int, _Suspect] = {}
        self._one_at_a_time = asyncio.Lock()

    def add(self, work: int) -> None:
        self._suspects.setdefault(work, _Suspect())

    async def is_guilty(self, work: int) -> bool:
        return work in self._suspects and await self._earlier_strikes(work) >= MOST_STRIKES

    def forgive(self, work: int) -> None:
        if work in self._suspects:
            self._suspects[work].strikes = 0

    def working(self, work: int) -> AbstractAsyncContextManager[None]:
        return self._busier(work, +1)

    def waiting(self, work: int) -> AbstractAsyncContextManager[None]:
        return self._busier(work, -1)

    @asynccontextmanager
    async def _busier(self, work: int, change: int) -> AsyncIterator[None]:
        if work not in self._suspects:
            yield
            return
        try:
            await self._shift(work, change)
            yield
        finally:
            await self._shift(work, -change)

    async def _shift(self, work: int, change: int) -> None:
        suspect = self._suspects[work]
        suspect.busy += change
        async with suspect.changing:
            busy, earlier = suspect.busy > 0, await self._earlier_strikes(work)
            # Those with a strike take turns, so that the guilty one cannot take the others with it again.
            if busy and earlier and not suspect.alone:
                suspect.alone = await self._one_at_a_time.acquire()
            try:
                # A write that was cancelled may still have been committed, so the stored count is looked up.
                if difference := earlier + busy - await self._strike(work, 0):
                    await self._strike(work, difference)
            finally:
                if suspect.alone and not busy:
                    suspect.alone = False
                    self._one_at_a_time.release()

    async def _earlier_strikes(self, work: int) -> int:
        suspect = self._suspects[work]
        if suspect.strikes is None:
            suspect.strikes = await self._strike(work, 0)
        return suspect.strikes


class CrashGuard:
    """Watches the turns that were cut off."""

    def __init__(self, inbox: Inbox) -> None:
        self._turns = Suspects(inbox.strike)

    def suspect(self, cut_off: Iterable[Accepted]) -> None:
        for accepted in cut_off:
            self._turns.add(accepted.id)

    @asynccontextmanager
    async def watching(self, turn: Turn) -> AsyncIterator[None]:
        if await self._turns.is_guilty(turn.id):
            raise GolemError(
                "I set your message aside, because I crashed each time that I worked on it; try it in another form."
            )
        try:
            async with self._turns.working(turn.id):
                yield
        except StorageError:
            # Its next try then begins with a write, and pays for no answer that could not be stored.
            self._turns.add(turn.id)
            raise

    def waiting(self, turn: Turn) -> AbstractAsyncContextManager[None]:
        """For the model, or for the person."""
        # A turn that has got further since the restart is not stuck at what crashes, so its strikes were chance.
        if len(turn.records) > turn.found_records:
            self._turns.forgive(turn.id)
        return self._turns.waiting(turn.id)
