"""The part of a conversation's journal that is in view."""

from collections.abc import Iterable
from typing import TypeVar

from golemcore.domain.model.entries import (
    Allowed,
    Answer,
    LoadedTool,
    Note,
    Plan,
    Recorded,
    Said,
    SkillChosen,
    Summary,
    ToolCall,
    ToolResult,
    ToolsLoaded,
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

    @property
    def tools(self) -> tuple[LoadedTool, ...]:
        earlier = self.summary.tools if self.summary else ()
        return (*earlier, *(tool for loaded in self.all(ToolsLoaded) for tool in loaded.tools))

    @property
    def allowed(self) -> tuple[str, ...]:
        earlier = self.summary.allowed if self.summary else ()
        return (*earlier, *(key for entry in self.all(Allowed) for key in entry.keys))

    @property
    def plan(self) -> str:
        latest = self.last(Plan)
        return latest.text if latest else self.summary.plan if self.summary else ""

    @property
    def tainted(self) -> bool:
        """Whether the model has read outside content that is still in view.

        The results of its latest calls do not count yet: it wrote all of those calls before it saw any of them.
        """
        unread = {call.id for call in answer.calls} if self.open_calls and (answer := self.last(Answer)) else set()
        read = (result for result in self.all(ToolResult) if result.call_id not in unread)
        return (
            bool(self.summary and self.summary.outside)
            or any(result.outside for result in read)
            or any(r.entry.outside for r in self.records if isinstance(r.entry, Said | Answer))
        )

    def until(self, last: int) -> "Transcript":
        """As it stood at that entry."""
        earlier = Transcript(record for record in self.records if record.id <= last)
        earlier.summary = self.summary
        return earlier
