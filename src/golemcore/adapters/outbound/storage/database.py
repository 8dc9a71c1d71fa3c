"""One connection on one thread, so that the event loop never waits for the disk."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine
from sqlalchemy.exc import DatabaseError, OperationalError

from golemcore.adapters.outbound.files.workspace import Workspace
from golemcore.adapters.outbound.storage.schema import REVISION, metadata
from golemcore.domain.errors import GolemError, StorageError

T = TypeVar("T")

LOCK_WAIT = 10


class Database:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")
        self._connection: Connection | None = None
        self._queue: deque[tuple[Callable[[Connection], Any], Future[Any]]] = deque()

    async def run(self, work: Callable[[Connection], T], *, urgent: bool = False) -> T:
        """Do the work in one transaction. Urgent work, which a crash should not catch waiting, passes the queue."""
        result: Future[T] = Future()
        (self._queue.appendleft if urgent else self._queue.append)((work, result))
        self._thread.submit(self._work_off_one)
        return await asyncio.wrap_future(result)

    async def scrub(self) -> None:
        """Empty the write-ahead log, which holds earlier versions of every page."""
        busy = await self.run(lambda db: db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0])
        if busy:
            raise GolemError("That is erased, but a reader keeps old pages in the database's log; ask again later.")

    async def close(self) -> None:
        if connection := self._connection:
            await asyncio.get_running_loop().run_in_executor(self._thread, connection.invalidate)
        self._thread.shutdown()

    def _work_off_one(self) -> None:
        work, result = self._queue.popleft()
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(self._transact(work))
            except Exception as error:
                result.set_exception(error)

    def _transact(self, work: Callable[[Connection], T]) -> T:
        try:
            self._connection = self._connection or self._connect()
            with self._connection.begin():
                return work(self._connection)
        except DatabaseError as error:
            # Its other subclasses are bugs of ours, and not the state of the file.
            if type(error) not in (DatabaseError, OperationalError):
                raise
            raise StorageError(
                f"The database {self._workspace.database} cannot be used ({error.orig}); "
                "check its disk and permissions, and that no other program holds it."
            ) from None

    def _connect(self) -> Connection:
        url = URL.create("sqlite", database=str(self._workspace.database))
        options = {"timeout": LOCK_WAIT, "isolation_level": "IMMEDIATE"}
        self._workspace.database.touch(mode=0o600)
        connection = create_engine(url, connect_args=options, hide_parameters=True).connect()
        # What was acknowledged must survive a power cut, and what was deleted must really be gone.
        connection.exec_driver_sql("PRAGMA synchronous = FULL")
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
        if _revision(connection) != REVISION:
            with self._workspace.lock("migration"):
                self._migrate(connection)
        connection.commit()
        return connection

    def _migrate(self, connection: Connection) -> None:
        revision = _revision(connection)
        if revision > REVISION:
            raise StorageError(f"{self._workspace.database} was written by a newer golemcore; upgrade this one.")
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        # Python's driver opens no transaction for schema changes, and a half-done migration must not stay.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        if revision:
            upgrade(connection)
        else:
            _create(connection)
        connection.commit()


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command, config

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(setup, revision)


def _create(connection: Connection) -> None:
    """A new database starts at today's schema, which spares a first run Alembic's 12 MB."""
    metadata.create_all(connection, checkfirst=False)
    connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (REVISION,))


def _revision(connection: Connection) -> str:
    if not connection.exec_driver_sql("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").all():
        return ""
    return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or "")
