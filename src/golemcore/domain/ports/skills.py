"""Where skills come from, and what picks one."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from golemcore.domain.model.skills import Lesson, Route, Search, Skill, SkillProblem
from golemcore.domain.model.turn import Turn


class SkillLibrary(Protocol):
    async def skills(self) -> Mapping[str, Skill]:
        """The usable ones by name, without waiting long. The same object is returned until one of them changes."""

    async def refresh(self) -> Mapping[str, Skill]:
        """As `skills`, after waiting for a whole new look at the files."""

    async def problems(self) -> Sequence[SkillProblem]: ...

    async def body(self, skill: Skill) -> str: ...

    async def folder(self, skill: Skill) -> Path:
        """Where tools may read the skill's scripts and references. It never holds `vars.json`."""

    async def values(self, skill: Skill) -> Mapping[str, str]:
        """What the owner set: in `vars.json`, else `variables.json`, the header's `value`, or the environment."""


class LessonStore(Protocol):
    """Bounded for each owner and skill. A text has one lesson, and a guess never replaces what a person taught."""

    async def add(self, owner: str, lessons: Sequence[Lesson], conversation: str = "") -> None: ...

    async def of(self, owner: str) -> Sequence[Lesson]:
        """Oldest first. The same object is returned until they change, here or in another process."""

    async def drop(self, skills: Collection[str]) -> None:
        """Everyone's lessons for these skills."""

    async def skills(self) -> set[str]:
        """The skills that have any."""


class SkillSearch(Protocol):
    async def search(self, text: str, owner: str) -> Search:
        """With that owner's lessons. It never waits long for indexing, and is not sure until that is done."""


class SkillRouter(Protocol):
    async def route(self, turn: Turn, text: str) -> Route: ...
