"""A group gets a new id when it becomes a supergroup. We keep to its first, so its history and grants stay."""

from golemcore.domain.model.people import OWNER
from golemcore.domain.ports.storage import Marks

KIND = "telegram group moved"


class MovedGroups:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._current: dict[str, str] = {}

    async def load(self) -> None:
        self._current = dict(mark.split() for mark in await self._marks.all(OWNER, KIND))

    async def note(self, old: int, new: int) -> None:
        await self._marks.add(OWNER, KIND, [f"{old} {new}"])
        self._current[str(old)] = str(new)

    def current_id(self, chat: str) -> int:
        return int(self._current.get(chat, chat))

    def first_id(self, chat: int) -> str:
        return next((old for old, new in self._current.items() if new == str(chat)), str(chat))
