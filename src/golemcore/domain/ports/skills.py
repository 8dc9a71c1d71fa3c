"""Where skills come from, and what picks one."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from golemcore.domain.model.skills import BrokenSkill, Route, Skill
from golemcore.domain.model.turn import Turn


class SkillLibrary(Protocol):
    async def skills(self) -> Mapping[str, Skill]:
        """By name. The same object is returned for as long as no skill changes."""

    async def broken(self) -> Sequence[BrokenSkill]: ...


class SkillRouter(Protocol):
    async def route(self, turn: Turn) -> Route: ...
