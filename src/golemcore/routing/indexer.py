"""Keeps one table in step with its sources, in a task of its own, so that a cancelled search loses no work."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence

from golemcore.domain.errors import GolemError
from golemcore.domain.ports.embedding import Vectors
from golemcore.routing.profiles import Profile, Source, Table
from golemcore.routing.space import Space

log = logging.getLogger(__name__)

Sources = Mapping[str | None, Source]
Progress = Callable[[int, int], None]

# Up to this much work, a search waits for it.
FEW_PROFILES, FEW_TEXTS = 400, 200
PROFILES_A_READ, TEXTS_A_WRITE = 64, 32
LOG_EVERY = 10


class Indexer:
    """Indexes words at once, and meanings when it is given a space. Its successor takes over what it has done."""

    def __init__(self, sources: Callable[[], Sources], earlier: "Indexer | None") -> None:
        self.table: Table | None = earlier.table if earlier else None
        """The predecessor's until the words are indexed."""
        self._profiles: dict[str | None, Profile] = earlier._profiles if earlier else {}
        self._space: Space | None = None
        self._replaced: dict[str | None, Profile] = {}
        self._done = self._total = self._embedded = 0
        self._logged_at = time.monotonic()
        self._lengthy = asyncio.get_running_loop().create_future()
        self._wording = asyncio.create_task(self._index_words(sources))
        self._embedding: asyncio.Task[GolemError | None] | None = None
        if earlier:
            earlier.cancel()

    def cancel(self) -> list[asyncio.Task[object]]:
        tasks: list[asyncio.Task[object]] = [task for task in (self._wording, self._embedding) if task]
        for task in tasks:
            task.cancel()
        return tasks

    async def worded(self) -> Table | None:
        if not (self._wording.done() or self._lengthy.done()):
            await asyncio.wait([self._wording, self._lengthy], return_when=asyncio.FIRST_COMPLETED)
        return self.table

    async def embedded(self, space: Space, progress: Progress | None = None) -> Table | None:
        """None while there is much left to do, unless `progress` is given to watch it. Raises the encoder's error."""
        if not self._embedding or space is not self._space:
            if self._embedding:
                self._embedding.cancel()
            self._embedding = asyncio.create_task(self._index_meanings(space))
            self._space = space
        task = self._embedding
        while progress and not task.done():
            await asyncio.wait([task], timeout=0.25)
            progress(self._done, self._total)
        if not (task.done() or self._lengthy.done()):
            await asyncio.wait([task, self._lengthy], return_when=asyncio.FIRST_COMPLETED)
        if not task.done() or task.cancelled():
            return None
        if error := task.result():
            self._embedding = None
            raise error
        return self.table

    async def _index_words(self, gather: Callable[[], Sources]) -> None:
        def compare() -> tuple[Sources, Sources]:
            sources = gather()
            return sources, {a: s for a, s in sources.items() if a not in known or known[a].source != s}

        def index() -> tuple[dict[str | None, Profile], Table]:
            profiles = {a: Profile.of(source) if a in changed else known[a] for a, source in sources.items()}
            return profiles, Table(profiles)

        known = self._profiles
        sources, changed = await asyncio.to_thread(compare)
        if self.table and not changed and len(sources) == len(known):
            return
        self._note_work(len(changed) > FEW_PROFILES)
        self._profiles, self.table = await asyncio.to_thread(index)
        self._replaced = {answer: known[answer] for answer in changed if answer in known}

    async def _index_meanings(self, space: Space) -> GolemError | None:
        await asyncio.shield(self._wording)
        pending = [answer for answer, profile in self._profiles.items() if profile.space is not space]
        self._total = len(self._profiles.keys() - {None})
        self._done = self._total - len({*pending} - {None})
        try:
            await space.measure()
            for at in range(0, len(pending), PROFILES_A_READ):
                await self._embed(space, pending[at : at + PROFILES_A_READ], left=len(pending) - at)
        except GolemError as error:
            return error
        assert self.table
        if self.table.space is not space:
            await asyncio.to_thread(self.table.embed, space, self._profiles)
        if self._embedded > FEW_TEXTS:
            log.info("Skill search has indexed %s texts.", f"{self._embedded:,}")
        return None

    async def _embed(self, space: Space, answers: Sequence[str | None], left: int) -> None:
        texts = {answer: self._profiles[answer].source.texts() for answer in answers}
        vectors: dict[str, Vectors] = {}
        for answer in answers:
            if (replaced := self._replaced.pop(answer, None)) and replaced.space is space:
                vectors |= replaced.known()
        wanted = dict.fromkeys(text for own in texts.values() for text in own if text not in vectors)
        vectors |= await space.stored(list(wanted))
        missing = [text for text in wanted if text not in vectors]
        self._note_work(self._embedded + len(missing) * left / len(answers) > FEW_TEXTS)
        self._embedded += len(missing)
        for answer, own in texts.items():
            while not own.keys() <= vectors.keys():
                vectors |= await space.embed(missing[:TEXTS_A_WRITE])
                del missing[:TEXTS_A_WRITE]
            self._profiles[answer] = self._profiles[answer].embedded(space, vectors)
            self._done += answer is not None
            if time.monotonic() - self._logged_at > LOG_EVERY:
                self._logged_at = time.monotonic()
                log.info("Indexing skills: %s of %s", f"{self._done:,}", f"{self._total:,}")

    def _note_work(self, lengthy: bool) -> None:
        if lengthy and not self._lengthy.done():
            self._lengthy.set_result(None)
