"""Moves stored deliveries into their sources' queues. It may be cut off after any write."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from golemcore.auto.events.model import Arrival, EventGroup, Queue, owner_of
from golemcore.domain.ports.jobs import JobStore

PAGE = 500


class Queues:
    def __init__(self, store: JobStore[EventGroup]) -> None:
        self._store = store

    async def due(self, now: datetime) -> dict[str, Queue]:
        """By source. None is due while deliveries are left to gather, so that a backlog is not split among runs."""
        rows = await self._store.due(now, PAGE)
        arrivals: defaultdict[str, dict[str, Arrival]] = defaultdict(dict)
        for row in rows:
            if row.arrival:
                arrivals[row.id.partition(":")[0]][row.id] = row.arrival
        for source, by_key in arrivals.items():
            await self._gather(source, by_key)
        if expired := [row.id for row in rows if not row.arrival and not row.queue]:
            await self._store.remove(*expired)
        if len(rows) == PAGE:
            return {}
        return {row.id: row.queue for row in (await self._store.due(now, PAGE) if arrivals else rows) if row.queue}

    async def change(self, source: str, edit: Callable[[Queue], Queue]) -> None:
        def edited(row: EventGroup) -> EventGroup:
            queue = edit(row.queue or Queue())
            return replace(row, queue=queue, due=queue.due)

        while not await self._store.change(source, edited):
            await self._store.add(EventGroup(source, owner_of(source), None))

    async def _gather(self, source: str, arrivals: dict[str, Arrival]) -> None:
        await self.change(source, lambda queue: queue.gathering(list(arrivals.values()), remember=2 * PAGE))
        for key in arrivals:
            await self._store.change(key, _receipt)


def _receipt(row: EventGroup) -> EventGroup:
    return EventGroup(row.id, row.owner, row.arrival.remembered_until) if row.arrival else row
