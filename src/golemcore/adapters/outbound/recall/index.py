"""Recall: full-text and vector search over all that a person has said and been told."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from golemcore.adapters.outbound.recall.file import DamageError, Part
from golemcore.adapters.outbound.recall.follower import Follower
from golemcore.adapters.outbound.recall.meaning import Meaning
from golemcore.adapters.outbound.recall.shelf import Shelf
from golemcore.domain.lanes import Lanes
from golemcore.domain.model.memory import Passage
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.embedding import Encoder
from golemcore.domain.ports.memory import History, Progress

log = logging.getLogger(__name__)


class RecallIndex:
    def __init__(self, folder: Path, history: History, encoder: Encoder, clock: Clock) -> None:
        self._history = history
        self._shelf = Shelf(folder)
        self._follower = Follower(self._shelf, history, Meaning(encoder, clock))
        self._lanes = Lanes(self._drain, clock)

    def catch_up(self, owner: str) -> None:
        self._lanes.wake(owner)

    async def ready(self, owner: str, progress: Progress) -> None:
        try:
            while await self._follower.add_words(owner) or await self._follower.add_vectors(owner):
                pass
        except DamageError:
            await self._shelf.forget(owner, None)
            await self.ready(owner, progress)

    async def search(self, owner: str, text: str, limit: int) -> list[Passage]:
        return await self._read_back(owner, (await self._find(owner, text, 0))[:limit])

    async def relevant(self, owner: str, text: str, budget: int, in_view: Collection[int]) -> list[Passage]:
        parts = [part for part in await self._find(owner, text, 0.5) if part.entry not in in_view]
        found = await self._read_back(owner, parts[:10])
        return [p for p in found if not p.outside and (budget := budget - len(p.text) - 30) >= 0]

    async def forget(self, owner: str, entries: Collection[int] | None) -> None:
        await self._shelf.forget(owner, None if entries is None else frozenset(entries))

    async def close(self) -> None:
        await self._lanes.close()
        self._shelf.close()

    async def _drain(self, owner: str) -> None:
        await asyncio.sleep(0.25)
        await self.ready(owner, lambda done, total: None)

    async def _find(self, owner: str, text: str, share: float) -> list[Part]:
        from golemcore.adapters.outbound.recall.ranking import sharing_words

        await self._follower.add_words(owner)
        return await self._shelf.read(owner, lambda table, _: sharing_words(table, text, share)) or []

    async def _read_back(self, owner: str, parts: Sequence[Part]) -> list[Passage]:
        known = {p.entry: p for p in await self._history.passages(owner, {part.entry for part in parts})}
        return [replace(p, text=p.text[part.start : part.stop]) for part in parts if (p := known.pop(part.entry, None))]
