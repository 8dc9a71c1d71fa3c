"""Full-text search over what was said. The index follows the journal, and can always be rebuilt from it."""

import asyncio
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from golemcore.domain.errors import GolemError
from golemcore.domain.lanes import Lanes
from golemcore.domain.model.entries import Answer, Said
from golemcore.domain.model.memory import Passage
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.storage import Journal

BATCH = 500
SHORTEST_WORD, MOST_WORDS, WORDS_IN_COMMON = 4, 24, 2


class FullTextRecall:
    def __init__(self, path: Path, journal: Journal, clock: Clock) -> None:
        self._path = path
        self._journal = journal
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="recall")
        self._indexing: Lanes[None] = Lanes(self._index, clock)

    def catch_up(self) -> None:
        self._indexing.wake(None)

    async def search(self, owner: str, text: str, limit: int) -> list[Passage]:
        words = list(dict.fromkeys(re.findall(rf"\w{{{SHORTEST_WORD},}}", text.casefold())))[:MOST_WORDS]
        if not words:
            return []
        query = "SELECT rowid, at, speaker, text FROM said WHERE said MATCH ? AND owner = ? ORDER BY rank LIMIT ?"
        rows = await self._run(query, [(" OR ".join(f'"{word}"' for word in words), owner, limit)])
        return [
            Passage(entry, datetime.fromtimestamp(at, UTC), speaker, said)
            for entry, at, speaker, said in rows
            if sum(word in said.casefold() for word in words) >= min(WORDS_IN_COMMON, len(words))
        ]

    async def close(self) -> None:
        await self._indexing.close(grace=1)
        self._thread.shutdown()

    async def _index(self, _: None) -> None:
        while True:
            last = await self._run("SELECT rowid FROM said ORDER BY rowid DESC LIMIT 1", [()])
            records = await self._journal.said_since(last[0][0] if last else 0, BATCH)
            rows = [
                (r.id, owner, r.at.timestamp(), "You" if isinstance(r.entry, Answer) else "Person", r.entry.text)
                for owner, r in records
                if isinstance(r.entry, Said | Answer)
            ]
            await self._run(
                "INSERT OR REPLACE INTO said (rowid, owner, at, speaker, text) VALUES (?, ?, ?, ?, ?)", rows
            )
            if len(records) < BATCH:
                return

    async def _run(self, statement: str, rows: list[tuple[Any, ...]]) -> list[Any]:
        def transact() -> list[Any]:
            with self._db:
                return [found for row in rows for found in self._db.execute(statement, row)]

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, transact)
        except sqlite3.DatabaseError as error:
            raise GolemError(f"The index {self._path} cannot be used ({error}); delete it to rebuild it.") from None

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path, check_same_thread=False)
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE VIRTUAL TABLE IF NOT EXISTS said USING fts5"
            "(text, owner UNINDEXED, at UNINDEXED, speaker UNINDEXED, tokenize = trigram)"
        )
        return db
