"""Vectors in one SQLite file, each under a hash of its encoder and text. Several processes may share it."""

import asyncio
import hashlib
import logging
import sqlite3
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from golemcore.domain.ports.embedding import Vectors

log = logging.getLogger(__name__)

DAY, UNUSED_DAYS = 86400, 30
KEYS_A_QUERY = 500
DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
SCHEMA = """
PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON; PRAGMA cache_size = -256;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, used INTEGER, checksum INTEGER, vector BLOB);
CREATE INDEX IF NOT EXISTS by_use ON vectors (used);
"""
PRUNE = "DELETE FROM vectors WHERE used < ?"


class VectorFile:
    def __init__(self, folder: Path, now: Callable[[], float] = time.time) -> None:
        self._path = folder / "vectors.db"
        self._now = now
        self._first_day = int(now() // DAY)
        self._db: sqlite3.Connection | None = None
        self._warned = False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="vectors")

    async def get(self, encoder: str, texts: Sequence[str]) -> dict[str, Vectors]:
        found: dict[str, Vectors] = {}

        def read(db: sqlite3.Connection, today: int) -> None:
            import numpy as np

            stale = []
            for at in range(0, len(texts), KEYS_A_QUERY):
                wanted = {_key(encoder, text): text for text in texts[at : at + KEYS_A_QUERY]}
                query = f"SELECT key, used, checksum, vector FROM vectors WHERE key IN ({','.join('?' * len(wanted))})"
                for key, used, checksum, vector in db.execute(query, list(wanted)):
                    if isinstance(vector, bytes) and zlib.crc32(vector) == checksum:
                        found[wanted[key]] = np.frombuffer(vector, "<f4")
                        stale += [(today, key)] * (used != today)
            db.executemany("UPDATE vectors SET used = ? WHERE key = ?", stale)

        await self._run(read)
        return found

    async def put(self, encoder: str, vectors: Mapping[str, Vectors]) -> None:
        def write(db: sqlite3.Connection, today: int) -> None:
            packed = {_key(encoder, text): vector.astype("<f4").tobytes() for text, vector in vectors.items()}
            rows = [(key, today, zlib.crc32(vector), vector) for key, vector in packed.items()]
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)

        await self._run(write)

    async def close(self) -> None:
        """Prunes last, once what is still wanted has been asked for, and spares what this process has used."""
        if self._db:
            await self._run(lambda db, _: db.execute(PRUNE, [self._first_day - UNUSED_DAYS]))
            await asyncio.get_running_loop().run_in_executor(self._thread, self._disconnect)

    async def _run(self, work: Callable[[sqlite3.Connection, int], object]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._transact, work)

    def _transact(self, work: Callable[[sqlite3.Connection, int], object]) -> None:
        try:
            if not self._db:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._db = sqlite3.connect(self._path, timeout=2)
                self._db.executescript(SCHEMA)
            with self._db:
                work(self._db, int(self._now() // DAY))
        except (sqlite3.Error, OSError) as error:
            self._disconnect()
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGED:
                log.warning("%s is damaged (%s), and is being rebuilt.", self._path, error)
                for suffix in ("-wal", "-shm", ""):
                    with suppress(OSError):
                        Path(f"{self._path}{suffix}").unlink()
            elif not self._warned:
                self._warned = True
                log.warning("%s cannot be used (%s), so texts will be embedded again.", self._path, error)

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db = None


def _key(encoder: str, text: str) -> bytes:
    return hashlib.blake2b(f"{encoder}\0{text}".encode(errors="replace"), digest_size=16).digest()
