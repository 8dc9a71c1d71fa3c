"""What the model is told after the history."""

import logging
from datetime import timedelta

from golemcore.domain.errors import GolemError
from golemcore.domain.model.entries import Said
from golemcore.domain.model.llm import ModelInfo
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.memory import Notes, Recall
from golemcore.domain.prompt import Remark, is_news, key_of
from golemcore.domain.windows import shorten

log = logging.getLogger(__name__)

LATE = timedelta(minutes=2)
RECALL_HEADING = "From earlier conversations:\n"
WORKING_MEMORY = 3000
RECALLED_PASSAGES = 5
PASSAGE_LENGTH = 400


class TimeBriefing:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    async def remarks(self, turn: Turn, model: ModelInfo, *, new_input: bool) -> list[Remark]:
        if not new_input:
            return []
        now, sent = self._clock.now(turn.preferences.timezone), turn.request.message.sent_at
        text = f"Now: {now:%A %Y-%m-%d %H:%M %Z}"
        if now - sent > LATE:
            text += f"\nThis message was sent {(now - sent) // timedelta(minutes=1):,} minutes ago."
        if language := turn.preferences.language:
            text += f"\nAnswer in {language}."
        return [Remark(text)]


class MemoryBriefing:
    def __init__(self, notes: Notes, recall: Recall) -> None:
        self._notes = notes
        self._recall = recall

    async def remarks(self, turn: Turn, model: ModelInfo, *, new_input: bool) -> list[Remark]:
        try:
            return self._working_memory(turn) + (await self._recalled(turn) if new_input else [])
        except GolemError as error:
            log.warning("This turn goes without memories: %s", error)
            return []

    def _working_memory(self, turn: Turn) -> list[Remark]:
        memory = shorten(self._notes.working_memory(turn.conversation.owner), WORKING_MEMORY)
        key = key_of("memory", memory)
        return [Remark(f"Your notes:\n{memory}", (key,))] if memory and is_news(turn, key) else []

    async def _recalled(self, turn: Turn) -> list[Remark]:
        said = turn.transcript.last(Said)
        in_view = turn.transcript.shown | {f"entry:{record.id}" for record in turn.transcript.records}
        found = await self._recall.search(turn.conversation.owner, said.text, 4 * RECALLED_PASSAGES) if said else []
        passages = [passage for passage in found if f"entry:{passage.entry}" not in in_view][:RECALLED_PASSAGES]
        if not passages:
            return []
        lines = (f"{p.at:%Y-%m-%d} {p.speaker}: {shorten(p.text, PASSAGE_LENGTH)}" for p in passages)
        return [Remark(RECALL_HEADING + "\n".join(lines), tuple(f"entry:{p.entry}" for p in passages))]
