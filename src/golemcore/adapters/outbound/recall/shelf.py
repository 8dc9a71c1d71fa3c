"""Every owner's file, and the tables of those who searched last. All work on them runs on one thread."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from golemcore.adapters.outbound.recall.file import IndexFile, Snapshot, State
from golemcore.domain.errors import GolemError
from golemcore.domain.model.people import folder_name
from golemcore.domain.ports.embedding import Vectors

if TYPE_CHECKING:
    from golemcore.adapters.outbound.recall.table import Table

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

MOST_TABLES, MOST_BYTES = 64, 40_000_000


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tables: dict[str, Table] = {}
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="recall")

    def file(self, owner: str) -> IndexFile:
        return IndexFile(self._folder / f"{folder_name(owner)}.db")

    def holds(self, owner: str) -> bool:
        return owner in self._tables

    async def run(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def read(self, owner: str, work: Callable[["Table", Snapshot], T]) -> T | None:
        """Do the work on a table that agrees with the file. None if nothing is indexed."""

        def read() -> T | None:
            from golemcore.adapters.outbound.recall.table import Table

            table = self._tables.pop(owner, None)
            with self.file(owner).reading() as snapshot:
                if not snapshot:
                    return None
                if table is None or table.state.generation != snapshot.state.generation:
                    table = Table(snapshot.state)
                table.follow(snapshot)
                self._keep(owner, table)
                return work(table, snapshot) if len(table) else None

        return await self.run(read)

    async def add_vectors(self, owner: str, seen: State, encoder: str, parts: Sequence[int], vectors: Vectors) -> None:
        def add() -> None:
            from golemcore.adapters.outbound.recall.table import pack

            self.file(owner).add_vectors(seen, encoder, dict(zip(parts, pack(vectors), strict=True)))

        await self.run(add)

    async def forget(self, owner: str, entries: frozenset[int] | None) -> None:
        def forget() -> None:
            self._tables.pop(owner, None)
            if entries is None:
                return self.file(owner).remove()
            try:
                return self.file(owner).forget(entries)
            except GolemError:
                # Removing it all works on a damaged file and on a full disk.
                return self.file(owner).remove()

        await self.run(forget)

    def close(self) -> None:
        self._thread.shutdown()
        self._tables.clear()

    def _keep(self, owner: str, table: "Table") -> None:
        room = MOST_BYTES - table.size
        while self._tables and (len(self._tables) >= MOST_TABLES or sum(t.size for t in self._tables.values()) > room):
            del self._tables[next(iter(self._tables))]
        self._tables[owner] = table
