"""The part of a conversation's journal that is in view."""

from collections.abc import Iterable
from typing import TypeVar

from golemcore.domain.model.entries import (
    Answer,
    Note,
    Recorded,
    Said,
    SkillChosen,
    Summary,
    ToolCall,
    ToolResult,
)

E = TypeVar("E")


class Transcript:
    """The latest summary, if any, and every entry after what it covers."""

    def __init__(self, records: Iterable[Recorded] = ()) -> None:
        self.records: list[Recorded] = []
        self.summary: Summary | None = None
        self.summarised_at = 0
        """The summary's own id. Signed reasoning from before it no longer matches its context."""
        self.extend(records)

    def extend(self, records: Iterable[Recorded]) -> None:
        for record in records:
            if isinstance(record.entry, Summary):
                self.summary, self.summarised_at = record.entry, record.id
                self.records = [kept for kept in self.records if kept.id > record.entry.through]
            else:
                self.records.append(record)

    def all(self, kind: type[E]) -> list[E]:
        return [record.entry for record in self.records if isinstance(record.entry, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next((record.entry for record in reversed(self.records) if isinstance(record.entry, kind)), None)

    @property
    def awaits_model(self) -> bool:
        """Whether it ends in something that the model has not answered."""
        for record in reversed(self.records):
            match record.entry:
                case Answer(calls=calls):
                    return bool(calls)
                case Said() | Note() | ToolResult() | SkillChosen(hand_over=True):
                    return True
        return bool(self.summary and self.summary.request)

    @property
    def open_calls(self) -> list[ToolCall]:
        """The calls of the model's latest answer that have no result yet."""
        answered = set()
        for record in reversed(self.records):
            match record.entry:
                case ToolResult(call_id=call_id):
                    answered.add(call_id)
                case Answer(calls=calls):
                    return [call for call in calls if call.id not in answered]
                case Said():
                    break
        return []

    @property
    def skill(self) -> str | None:
        chosen = self.last(SkillChosen) or self.summary
        return chosen.skill if chosen else None

    @property
    def shown(self) -> set[str]:
        return {key for note in self.all(Note) for key in note.shows}
