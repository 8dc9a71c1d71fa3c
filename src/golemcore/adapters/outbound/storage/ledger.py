"""A row for each model call."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import func, insert, literal, select

from golemcore.adapters.outbound.storage.database import Database
from golemcore.adapters.outbound.storage.schema import usage as table
from golemcore.domain.model.llm import Spending, Usage
from golemcore.domain.model.people import Conversation
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.storage import Grouping

_ADD = insert(table)


class SqlLedger:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def add(
        self, conversation: Conversation, turn: int, model: str, skill: str | None, usage: Usage, dollars: float | None
    ) -> None:
        row = asdict(usage) | {"owner": conversation.owner, "conversation": conversation.key, "turn": turn}
        row |= {"at": self._clock.now().timestamp(), "model": model, "skill": skill, "dollars": dollars}
        await self._database.run(lambda db: db.execute(_ADD, row))

    async def totals(
        self,
        *,
        by: Grouping | None = None,
        since: datetime | None = None,
        owner: str | None = None,
        turn: int | None = None,
    ) -> list[Spending]:
        columns = (table.c.input_tokens, table.c.output_tokens, table.c.cache_read_tokens, table.c.dollars)
        sums = [func.coalesce(func.sum(column), 0) for column in columns]
        label = func.coalesce(table.c[by], "") if by else literal("")
        query: Any = select(label, func.count(), *sums, func.count() - func.count(table.c.dollars))
        if by:
            query = query.group_by(table.c[by]).order_by(sums[0].desc())
        if since:
            query = query.where(table.c.at >= since.timestamp())
        if owner:
            query = query.where(table.c.owner == owner)
        if turn:
            query = query.where(table.c.turn == turn)
        return [Spending(*row) for row in await self._database.run(lambda db: db.execute(query).all())]
