"""Consistent copies of files that may be in use."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import IO

from golemcore.domain.variables import SECRET_ANSWERS

SQLITE_HEADER = b"SQLite format 3\0"
SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
LOCK_WAIT, ATTEMPTS, PAUSE = 10, 5, 0.3


def is_database(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER


def snapshot(database: Path, copy: Path) -> None:
    with (
        closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=LOCK_WAIT)) as source,
        closing(sqlite3.connect(copy)) as target,
    ):
        # `backup` would wait for a lock forever, whereas a read gives up.
        source.execute("BEGIN")
        tables(source)
        source.backup(target)


def remove_secret_answers(copy: Path) -> int:
    """Returns how many there were."""
    erasures = {
        "marks": ("DELETE FROM marks WHERE kind = ?", [SECRET_ANSWERS]),
        "questions": ("UPDATE questions SET decision = NULL WHERE decision IS NOT NULL", []),
    }
    with closing(sqlite3.connect(copy, isolation_level=None)) as db:
        count = sum(db.execute(*erasures[table]).rowcount for table in tables(db) & erasures.keys())
        # Built anew from its rows, so that no free page keeps a trace.
        db.execute("VACUUM")
    return count


def tables(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def copy_at_rest(source: IO[bytes], copy: IO[bytes], *, is_document: bool) -> bool:
    """Whether a copy was had between two writes. A document, in JSON or XML, must also reach its closing bracket."""
    for attempt in range(ATTEMPTS):
        time.sleep(PAUSE * attempt)
        before = os.fstat(source.fileno())
        source.seek(0)
        copy.seek(0)
        shutil.copyfileobj(source, copy)
        copy.truncate(size := copy.tell())
        after = os.fstat(source.fileno())
        copy.seek(max(size - 16, 0))
        is_whole = not is_document or copy.read().rstrip().endswith((b"}", b"]", b"</graphml>"))
        if is_whole and (before.st_mtime_ns, before.st_size) == (after.st_mtime_ns, after.st_size):
            return True
    return False
