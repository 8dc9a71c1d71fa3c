"""The append-only record of every conversation."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select

from golemcore.adapters.outbound.storage.database import Database
from golemcore.adapters.outbound.storage.inbox import CLOSE
from golemcore.adapters.outbound.storage.outbox import post
from golemcore.adapters.outbound.storage.schema import journal, questions
from golemcore.adapters.outbound.storage.values import dump, load
from golemcore.domain.model import entries
from golemcore.domain.model.entries import Entry, Recorded, Summary
from golemcore.domain.model.messages import Reply
from golemcore.domain.model.people import Conversation
from golemcore.domain.ports.clock import Clock

KINDS: dict[str, type[Entry]] = {
    "said": entries.Said,
    "note": entries.Note,
    "answer": entries.Answer,
    "tool_started": entries.ToolStarted,
    "tool_result": entries.ToolResult,
    "skill_chosen": entries.SkillChosen,
    "tools_loaded": entries.ToolsLoaded,
    "allowed": entries.Allowed,
    "plan": entries.Plan,
    "summary": entries.Summary,
    "reset": entries.Reset,
    "turn_ended": entries.TurnEnded,
}
_KIND_OF = {kind: name for name, kind in KINDS.items()}

_ADD = insert(journal)
_DROP_QUESTIONS = delete(questions).where(questions.c.turn == bindparam("closes"))
_OWN = select(journal).where(journal.c.owner == bindparam("owner"), journal.c.conversation == bindparam("conversation"))
_LATEST = _OWN.where(journal.c.kind == bindparam("kind")).order_by(journal.c.id.desc()).limit(1)
_AFTER = _OWN.where(journal.c.id > bindparam("after")).order_by(journal.c.id)
_SAID_SINCE = (
    select(journal)
    .where(journal.c.id > bindparam("after"), journal.c.kind.in_(["said", "answer"]))
    .order_by(journal.c.id)
    .limit(bindparam("limit"))
)


class SqlJournal:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def in_view(self, conversation: Conversation) -> list[Recorded]:
        place = {"owner": conversation.owner, "conversation": conversation.key}

        def read(db: Connection) -> list[Recorded]:
            reset = db.execute(_LATEST, place | {"kind": "reset"}).first()
            summary = db.execute(_LATEST, place | {"kind": "summary"}).first()
            start = max(reset.id if reset else 0, load(Summary, summary.entry).through if summary else 0)
            return [_recorded(row) for row in db.execute(_AFTER, place | {"after": start})]

        return await self._database.run(read)

    async def append(
        self,
        conversation: Conversation,
        turn: int,
        entries: Sequence[Entry],
        *,
        closes: int | None = None,
        reply: Reply | None = None,
    ) -> list[Recorded]:
        now = self._clock.now().astimezone(UTC)
        place = {"owner": conversation.owner, "conversation": conversation.key, "turn": turn, "at": now.timestamp()}

        def write(db: Connection) -> list[Recorded]:
            if closes:
                db.execute(CLOSE, {"closes": closes})
                db.execute(_DROP_QUESTIONS, {"closes": closes})
            if reply:
                post(db, reply)
            rows = ((entry, place | {"kind": _KIND_OF[type(entry)], "entry": dump(entry)}) for entry in entries)
            return [Recorded(db.execute(_ADD, row).lastrowid, turn, now, entry) for entry, row in rows]

        return await self._database.run(write)

    async def said_since(self, entry: int, limit: int) -> list[tuple[str, Recorded]]:
        page = {"after": entry, "limit": limit}
        return await self._database.run(
            lambda db: [(row.owner, _recorded(row)) for row in db.execute(_SAID_SINCE, page)]
        )


def _recorded(row: Row[Any]) -> Recorded:
    return Recorded(row.id, row.turn, datetime.fromtimestamp(row.at, UTC), load(KINDS[row.kind], row.entry))
