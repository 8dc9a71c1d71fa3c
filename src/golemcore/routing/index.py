"""Searches the skills by meaning and by words, with each owner's lessons laid over them."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from golemcore.domain.errors import GolemError
from golemcore.domain.model.skills import Search, Skill
from golemcore.domain.ports.embedding import Encoder, PhraseEncoder, VectorCache, Vectors
from golemcore.domain.ports.skills import LessonStore, SkillLibrary

if TYPE_CHECKING:
    from golemcore.routing.tables import Tables

log = logging.getLogger(__name__)

LONGEST_QUERY = 2000
PATIENCE, RETRY_AFTER = 4, 30
PROBE = "hi"


class SkillIndex:
    def __init__(self, library: SkillLibrary, encoder: Encoder, lessons: LessonStore, vectors: VectorCache) -> None:
        self._library = library
        self._encoder = encoder
        self._lessons = lessons
        self._vectors = vectors
        self._tables: Tables | None = None
        self._retry_at = 0.0

    async def search(self, text: str, owner: str) -> Search:
        skills, text = await self._library.skills(), text[:LONGEST_QUERY]
        if not skills:
            return Search((), None, sure=True)
        if time.monotonic() >= self._retry_at:
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE):
                    if search := await self._by_meaning(text, owner, skills):
                        return search
        return await (await self._opened()).by_words(text, skills)

    async def ready(self, owner: str, progress: Callable[[int, int], None]) -> None:
        """Wait until the skills and the owner's lessons are indexed. Raises the encoder's error."""
        while skills := await self._library.skills():
            (probe,) = await self._encoder.encode([PROBE])
            if await (await self._opened()).layers(skills, owner, await self._lessons.of(owner), len(probe), progress):
                self._retry_at = 0.0
                return

    async def close(self) -> None:
        if self._tables:
            await self._tables.close()

    async def _by_meaning(self, text: str, owner: str, skills: Mapping[str, Skill]) -> Search | None:
        lessons = await self._lessons.of(owner)
        try:
            query = await self._encode(text)
            layers = await (await self._opened()).layers(skills, owner, lessons, query.shape[1])
        except GolemError as error:
            self._retry_at = time.monotonic() + RETRY_AFTER
            log.warning("Skill search goes by words alone for now. %s", error)
            return None
        return layers.search(text, query) if layers else None

    async def _encode(self, text: str) -> Vectors:
        if isinstance(self._encoder, PhraseEncoder):
            return await self._encoder.encode_phrases(text)
        return await self._encoder.encode([text])

    async def _opened(self) -> "Tables":
        if not self._tables:
            tables = await asyncio.to_thread(_import_tables)
            self._tables = self._tables or tables(self._encoder, self._vectors)
        return self._tables


def _import_tables() -> "type[Tables]":
    """It brings in numpy, which takes too long for the event loop."""
    from golemcore.routing.tables import Tables

    return Tables
