import asyncio
from pathlib import Path

import pytest

from golemcore.adapters.outbound.embedding.cache import VectorFile
from golemcore.domain.model.skills import Lesson, Skill, Teacher
from golemcore.routing.index import SkillIndex


class WatchedEncoder:
    """The real model. It notes what it embeds in bulk, and can be held up, broken or distorted."""

    name = "watched"

    def __init__(self, real):
        self._real = real
        self.embedded = []
        self.waiting = False
        self.error = None
        self.distort = lambda rows: rows
        self.may_work = asyncio.Event()
        self.may_work.set()

    async def encode(self, texts):
        if self.error:
            raise self.error
        if len(texts) > 1:
            self.waiting = not self.may_work.is_set()
            await self.may_work.wait()
            self.embedded += texts
        return self.distort(await self._real.encode(texts))


class Bench:
    """An index, with the library and the lessons that it reads."""

    def __init__(self, folder, encoder):
        self.folder, self.encoder = folder, WatchedEncoder(encoder)
        self._skills, self._lessons = {}, {}
        self.open()

    def open(self):
        self.vectors = VectorFile(self.folder)
        self.index = SkillIndex(self, self.encoder, self, self.vectors)

    async def close(self):
        await self.index.close()
        await self.vectors.close()

    async def restart(self):
        await self.close()
        self.encoder.embedded.clear()
        self.open()

    async def skills(self):
        return self._skills

    async def of(self, owner):
        return self._lessons.get(owner, ())

    def add(self, name, description, **header):
        self._skills = self._skills | {name: Skill(name, description, Path(name), **header)}

    def remove(self, name):
        self._skills = {other: skill for other, skill in self._skills.items() if other != name}

    def teach(self, text, skill, teacher=Teacher.PERSON, owner="ann"):
        self._lessons[owner] = (*self._lessons.get(owner, ()), Lesson(text, skill, teacher))

    async def search(self, text, owner="ann"):
        return await self.index.search(text, owner)

    async def sure_of(self, text, owner="ann"):
        search = await self.search(text, owner)
        return search.skill if search.sure else "unsure"


@pytest.fixture
async def bench(tmp_path, encoder, monkeypatch):
    # A busy machine must not turn a search into one by words alone.
    monkeypatch.setattr("golemcore.routing.index.PATIENCE", 60)
    bench = Bench(tmp_path, encoder)
    bench.add("sourdough", "Sourdough bread baking: starters, hydration, proofing")
    bench.add("taxes", "Filing an income tax return and deductions")
    yield bench
    await bench.close()
