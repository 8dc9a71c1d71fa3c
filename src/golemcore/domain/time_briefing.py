"""Tells the model the time, which must stay out of the prompt's fixed prefix."""

from datetime import timedelta

from golemcore.domain.model.llm import ModelInfo
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.clock import Clock
from golemcore.domain.prompt import Remark

LATE = timedelta(minutes=1)


class TimeBriefing:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    async def remarks(self, turn: Turn, model: ModelInfo, *, new_input: bool) -> list[Remark]:
        if not new_input:
            return []
        now, sent = self._clock.now(turn.preferences.timezone), turn.intake.message.sent_at
        text = f"Now: {now:%A %Y-%m-%d %H:%M %Z}"
        if now - sent > LATE:
            text += f"\nThis message was sent {_span(now - sent)} ago."
        if language := turn.preferences.language:
            text += f"\nAnswer in {language}."
        return [Remark(text)]


def _span(age: timedelta) -> str:
    unit = "days" if age >= timedelta(days=2) else "hours" if age >= timedelta(hours=2) else "minutes"
    return f"{round(age / timedelta(**{unit: 1})):,} {unit}"
