"""The library's table, and over it those of each owner: one with what they taught, and one with the guesses too."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from golemcore.domain.model.skills import Lesson, Search, Skill, Teacher
from golemcore.domain.ports.embedding import Encoder, VectorCache
from golemcore.routing.indexer import Indexer, Progress, Sources
from golemcore.routing.layers import Layers
from golemcore.routing.profiles import Source
from golemcore.routing.scoring import by_words
from golemcore.routing.space import Space

MOST_OWNERS = 16


@dataclass(frozen=True)
class _Learned:
    skills: Mapping[str, Skill]
    lessons: Sequence[Lesson]
    taught: Indexer | None
    guessed: Indexer | None


class Tables:
    def __init__(self, encoder: Encoder, vectors: VectorCache) -> None:
        self._encoder = encoder
        self._vectors = vectors
        self._space: Space | None = None
        self._skills: Mapping[str, Skill] | None = None
        self._library: Indexer | None = None
        self._owners: dict[str, _Learned] = {}

    async def layers(
        self,
        skills: Mapping[str, Skill],
        owner: str,
        lessons: Sequence[Lesson],
        size: int,
        progress: Progress | None = None,
    ) -> Layers | None:
        """For vectors of that size. None while there is much left to index, unless `progress` is given to watch it."""
        if not self._space or self._space.size != size:
            self._space = Space(self._encoder, self._vectors, size)
        space = self._space
        if not (library := await self._of_library(skills).embedded(space, progress)):
            return None
        learned = self._of_owner(owner, skills, lessons)
        taught = await learned.taught.embedded(space, progress) if learned.taught else None
        guessed = await learned.guessed.embedded(space, progress) if learned.guessed else None
        if (learned.taught and not taught) or (learned.guessed and not guessed):
            return None
        return Layers(space, library, taught, guessed)

    async def by_words(self, text: str, skills: Mapping[str, Skill]) -> Search:
        table = await self._of_library(skills).worded()
        # The table may still be that of the library as it was.
        candidates = tuple(found for found in by_words(text, table) if found.name in skills) if table else ()
        return Search(candidates, None, sure=False)

    async def close(self) -> None:
        indexers = [self._library, *(i for learned in self._owners.values() for i in (learned.taught, learned.guessed))]
        await asyncio.gather(*(task for i in indexers if i for task in i.cancel()), return_exceptions=True)

    def _of_library(self, skills: Mapping[str, Skill]) -> Indexer:
        def sources() -> Sources:
            return {None: Source(None), **{name: Source(skill) for name, skill in skills.items()}}

        if not self._library or skills is not self._skills:
            self._skills, self._library = skills, Indexer(sources, self._library)
        return self._library

    def _of_owner(self, owner: str, skills: Mapping[str, Skill], lessons: Sequence[Lesson]) -> _Learned:
        learned = self._owners.pop(owner, None) or _Learned({}, (), None, None)
        if learned.skills is not skills or learned.lessons is not lessons:
            taught, guessed = _sources(skills, lessons)
            learned = _Learned(skills, lessons, _next(learned.taught, taught), _next(learned.guessed, guessed))
        if lessons:
            self._owners[owner] = learned
        if len(self._owners) > MOST_OWNERS:
            oldest = self._owners.pop(next(iter(self._owners)))
            for indexer in filter(None, (oldest.taught, oldest.guessed)):
                indexer.cancel()
        return learned


def _next(earlier: Indexer | None, sources: Sources) -> Indexer | None:
    if earlier and not sources:
        earlier.cancel()
    return Indexer(lambda: sources, earlier) if sources else None


def _sources(skills: Mapping[str, Skill], lessons: Sequence[Lesson]) -> tuple[Sources, Sources]:
    about: dict[str | None, list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        if lesson.skill is None or lesson.skill in skills:
            about[lesson.skill].append(lesson)
    taught, guessed = {}, {}
    for answer, own in about.items():
        skill = skills[answer] if answer else None
        if certain := tuple(lesson for lesson in own if lesson.teacher is Teacher.PERSON):
            taught[answer] = Source(skill, certain)
        if len(certain) < len(own):
            guessed[answer] = Source(skill, tuple(own))
    return taught, guessed
