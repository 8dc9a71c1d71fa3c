"""Tells the model the time, which must stay out of the prompt's fixed prefix."""

from datetime import timedelta

from golemcore.domain.model.llm import ModelInfo
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.clock import Clock
from golemcore.domain.prompt import Remark

LATE = timedelta(minutes=2)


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
