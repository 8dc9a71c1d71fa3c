"""Keeps a graph in step with its sources."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path

from pydantic import BaseModel

from golemcore.adapters.outbound.knowledge.files import Lock, load, save
from golemcore.adapters.outbound.knowledge.graph import Graph
from golemcore.adapters.outbound.knowledge.sources import Sources

UNKNOWN = "unknown"


class Holdings(BaseModel):
    sent: set[str] = set()
    """Noted before a part leaves, so that the graph never holds anything else."""
    indexed: set[str] = set()
    unfinished: bool = False


async def holdings_in(record: Path) -> Holdings:
    return await load(record, Holdings) or Holdings(sent={UNKNOWN} if await asyncio.to_thread(record.exists) else set())


class Index:
    """Whoever holds `writing` may change the graph. Whoever takes `erasing` has the others make way."""

    def __init__(self, graph: Graph, sources: Sources, record: Path, writing: Lock, erasing: Lock) -> None:
        self.graph = graph
        self.record = record
        self._sources = sources
        self._writing = writing
        self._erasing = erasing
        self._failures: Counter[str] = Counter()

    async def holdings(self) -> Holdings:
        return await holdings_in(self.record)

    async def advance(self, among: Collection[str] | None = None) -> bool:
        """Index one part. Returns whether there may be more to do."""
        async with self._erasing.held():
            pass
        async with self._writing.held():
            work = asyncio.create_task(self._step(among))
            called_off = asyncio.create_task(self._erasing.until_taken())
            try:
                await asyncio.wait([work, called_off], return_when=asyncio.FIRST_COMPLETED)
            finally:
                work.cancel()
                called_off.cancel()
                await asyncio.gather(work, called_off, return_exceptions=True)
        return work.cancelled() or work.result()

    async def purge(self) -> None:
        """Return once the graph holds nothing but what its sources still have."""
        async with self._erasing.held(), self._writing.held():
            parts, holdings = set(await self._sources.parts()), await self.holdings()
            if holdings.sent - parts:
                await self._prune(self.graph.erase_all_but, parts, holdings)

    async def _step(self, among: Collection[str] | None) -> bool:
        parts, holdings = await self._sources.parts(), await self.holdings()
        if not (parts or holdings.sent):
            return False
        if holdings.unfinished or holdings.sent.difference(parts) or not await self.graph.is_sound():
            holdings = await self._prune(self.graph.keep_only, set(parts), holdings)
        if not (due := [part for part in parts if part not in holdings.indexed and (among is None or part in among)]):
            return False
        # A part that always fails must not hold up the others.
        part = min(due, key=lambda part: self._failures[part])
        self._failures[part] += 1
        holdings.sent.add(part)
        holdings.unfinished = True
        await save(self.record, holdings)
        await self.graph.insert(part, await self._sources.text(part))
        holdings.indexed.add(part)
        holdings.unfinished = False
        await save(self.record, holdings)
        del self._failures[part]
        return True

    async def _prune(
        self, keep: Callable[[set[str]], Awaitable[set[str]]], parts: set[str], before: Holdings
    ) -> Holdings:
        held = await keep(parts)
        # A part that has to be indexed again may still have answers in the cache.
        holdings = Holdings(sent=held | (before.sent & parts), indexed=held)
        await save(self.record, holdings)
        return holdings
