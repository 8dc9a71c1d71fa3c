"""The audit log."""

from sqlalchemy import insert, select

from golemcore.adapters.outbound.storage.database import Database
from golemcore.adapters.outbound.storage.schema import audit as table
from golemcore.adapters.outbound.storage.values import dump, load
from golemcore.domain.model.audit import AuditLine

_ADD = insert(table)


class SqlAuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, owner: str, turn: int, line: AuditLine) -> None:
        row = {"owner": owner, "conversation": line.conversation, "turn": turn, "line": dump(line)}
        await self._database.run(lambda db: db.execute(_ADD, row))

    async def latest(self, limit: int) -> list[AuditLine]:
        query = select(table.c.line).order_by(table.c.id.desc()).limit(limit)
        return [load(AuditLine, row) for row in reversed(await self._database.run(lambda db: db.scalars(query).all()))]
