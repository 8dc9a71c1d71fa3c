"""Embedding search over the skills."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from golemcore.domain.model.skills import Candidate, Skill
from golemcore.domain.ports.models import Encoder
from golemcore.domain.ports.skills import SkillLibrary

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

CANDIDATES = 10
UNRELATED, CLEAR_MATCH, CLEAR_LEAD = 0.2, 0.55, 0.12


@dataclass(frozen=True)
class Search:
    candidates: tuple[Candidate, ...]
    skill: str | None
    sure: bool


class SkillIndex:
    def __init__(self, library: SkillLibrary, encoder: Encoder) -> None:
        self._library = library
        self._encoder = encoder
        self._indexed: Mapping[str, Skill] = {}
        self._vectors: dict[Skill, NDArray[np.float32]] = {}
        self._lock = asyncio.Lock()

    async def search(self, text: str) -> Search:
        skills = await self.refresh()
        if not skills:
            return Search((), None, sure=True)
        (query,) = await self._encoder.encode([text])
        scores = (Candidate(skill.name, float(vector @ query)) for skill, vector in self._vectors.items())
        best, *others = sorted(scores, key=lambda candidate: -candidate.score)[:CANDIDATES]
        if best.score < UNRELATED:
            return Search((best, *others), None, sure=True)
        lead = best.score - (others[0].score if others else 0)
        return Search((best, *others), best.name, sure=best.score >= CLEAR_MATCH and lead >= CLEAR_LEAD)

    async def refresh(self) -> Mapping[str, Skill]:
        async with self._lock:
            skills = await self._library.skills()
            if skills is not self._indexed:
                self._vectors = {skill: await self._vector(skill) for skill in skills.values()}
                self._indexed = skills
            return skills

    async def _vector(self, skill: Skill) -> "NDArray[np.float32]":
        if skill in self._vectors:
            return self._vectors[skill]
        centre = (await self._encoder.encode([f"{skill.name}: {skill.description}", *skill.examples])).mean(axis=0)
        return centre / (centre @ centre) ** 0.5  # type: ignore[no-any-return]
