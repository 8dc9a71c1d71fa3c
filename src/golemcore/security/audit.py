"""Writes every tool call and every decision to the audit log."""

import json

from golemcore.domain.model.audit import AuditLine
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.safety import Mask
from golemcore.domain.ports.storage import AuditLog
from golemcore.domain.tools import Invocation
from golemcore.domain.windows import shorten

LONGEST_DETAIL = 2000


class Audit:
    def __init__(self, log: AuditLog, clock: Clock, mask: Mask) -> None:
        self._log = log
        self._clock = clock
        self._mask = mask

    async def note(self, invocation: Invocation, result: str) -> None:
        call = invocation.call
        await self.write(invocation.turn, call.name, json.dumps(call.arguments, ensure_ascii=False), result)

    async def write(self, turn: Turn, tool: str, detail: str, result: str) -> None:
        detail, result = shorten(self._mask(detail), LONGEST_DETAIL), self._mask(result)
        line = AuditLine(self._clock.now(), turn.conversation.key, turn.sender.id, tool, detail, result)
        await self._log.add(turn.conversation.owner, turn.id, line)
