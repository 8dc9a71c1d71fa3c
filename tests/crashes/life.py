"""One life of the assistant, and the world outside it. A crash is a copy of both, so nothing of the dying runs on."""

import asyncio
import shutil
import sqlite3
import threading
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy.exc import OperationalError

from crashes.script import Model, tools
from golemcore.adapters.outbound.files.workspace import Workspace
from golemcore.adapters.outbound.llm.table import ModelTable
from golemcore.adapters.outbound.storage.database import Database
from golemcore.domain.errors import SendError, StorageError
from golemcore.domain.model.messages import Incoming
from golemcore.domain.model.people import Address, Conversation, Person
from golemcore.testing import Trial

SETTINGS = {
    "BOT_SKILLS_BUILTIN_ENABLED": "false",
    "SKILL_MATCHER_ENABLED": "false",
    "BOT_MEMORY_RECALL_CHARACTERS": "0",
}
# Shared by all lives, as reading it is a quarter of a start.
MODEL_TABLE = ModelTable(Path(__file__).with_name("models.json"))


@dataclass
class World:
    messages: dict = field(default_factory=dict)
    """What people see, by message id."""
    effects: list = field(default_factory=list)
    unrecorded: dict = field(default_factory=dict)
    """The window: a new message's id, from its acceptance until the very next commit of the task that sent it."""
    sent: int = 0

    def copy(self):
        return World(dict(self.messages), list(self.effects), dict(self.unrecorded), self.sent)


@dataclass
class Remains:
    moment: str
    home: Path
    world: World


class WatchedDatabase(Database):
    def __init__(self, life):
        super().__init__(Workspace(life.home / "workspace"))
        self._life = life

    async def run(self, work, **options):
        return await super().run((work, asyncio.current_task()), **options)

    def _transact(self, job):
        (work, task), life, changes = job, self._life, 0

        def watched(db):
            nonlocal changes
            before = db.connection.driver_connection.total_changes
            result = work(db)
            if changes := db.connection.driver_connection.total_changes - before:
                life.commits += 1
                if life.commits in life.failing:
                    raise OperationalError("COMMIT", None, sqlite3.OperationalError("database or disk is full"))
                life.at(f"before commit {life.commits}")
            return result

        with life.still:
            result = super()._transact(watched)
            if changes:
                life.world.unrecorded.pop(task, None)
                life.at(f"after commit {life.commits}")
        return result

    def _connect(self):
        connection = super()._connect()
        # A copy of the files sees every write, so waiting for the disk would only cost time.
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        connection.commit()
        return connection


class Chat:
    """A channel that has a part for each paragraph, and whose people approve whatever they are asked."""

    name = "chat"

    def __init__(self, life):
        self._life = life

    def parts(self, reply):
        return [replace(reply, text=text) for text in reply.text.split("\n\n") if text]

    async def send(self, address, part, replacing=None):
        life, world = self._life, self._life.world
        with life.still:
            life.at(f"before sending {part.text!r}")
            if replacing not in world.messages:
                world.sent += 1
                replacing = world.unrecorded[asyncio.current_task()] = str(world.sent)
            world.messages[replacing] = part
            life.at(f"after sending {part.text!r}")
        return replacing

    async def delete(self, address, message):
        with self._life.still:
            self._life.at("before a deletion")
            if not self._life.world.messages.pop(message, None):
                raise SendError("there is no such message.")
            self._life.at("after a deletion")

    async def typing(self, address):
        pass


class Life:
    def __init__(self, home, encoder, world=None, settings=None):
        self.home, self.world = home, world or World()
        self.chat, self.model, self.commits = Chat(self), Model(self), 0
        self.failing = ()
        """The numbers of the commits that fail."""
        self.remains = None
        """Given a list, it gets what a crash would leave at every commit, send and effect."""
        self.still = threading.RLock()
        fakes = {"llm": self.model, "database": WatchedDatabase(self), "everyday_tools": tools(self)}
        self.trial = Trial(home, SETTINGS | (settings or {}), encoder=encoder, model_table=MODEL_TABLE, **fakes)

    async def __aenter__(self):
        self._running = AsyncExitStack()
        await self._running.enter_async_context(self.trial)
        await self._running.enter_async_context(self.container.host().hosting(self.chat))
        return self

    async def __aexit__(self, *error):
        await self._running.aclose()

    @property
    def container(self):
        return self.trial.container

    def at(self, moment):
        if self.remains is not None:
            self.remains.append(self.crash(moment, self.home.with_name(f"{self.home.name}-{len(self.remains)}")))

    def crash(self, moment, home):
        with self.still:
            ignored = shutil.ignore_patterns("*-shm", "cache", "*.lock", "*.tmp")
            shutil.copytree(self.home / "workspace", home / "workspace", ignore=ignored)
            return Remains(moment, home, self.world.copy())

    async def hear(self, person, text, **details):
        """As from Telegram, it is offered until it is stored, and under the same key after a restart."""
        sender = Person(f"chat:{person}", person)
        conversation = Conversation(Address("chat", person), sender.id)
        message = Incoming(conversation, sender, text, f"{person}:{text}", **details)
        while True:
            try:
                return await self.container.conversations().submit(message)
            except StorageError:
                await asyncio.sleep(0)

    async def settle(self):
        """Approve every question, until nothing is left to do."""
        pressed, idle = set(), asyncio.ensure_future(self.trial.settle())
        async with asyncio.timeout(20):
            while not (await asyncio.wait([idle], timeout=0.002))[0]:
                asked = {(m.conversation.address.chat, m.buttons[0].sends) for m in self.shown() if m.buttons}
                for press in asked - pressed:
                    await self.hear(*press, is_button=True)
                pressed |= asked
            await self.trial.settle()

    def shown(self):
        return list(self.world.messages.values())

    def texts(self, person):
        return [message.text for message in self.shown() if message.conversation.address.chat == person]

    def rows(self, query):
        with closing(sqlite3.connect(self.home / "workspace/golemcore.db")) as db:
            return db.execute(query).fetchall()

    def leftovers(self):
        return self.rows(
            "SELECT 'inbox', message FROM inbox WHERE message IS NOT NULL UNION ALL SELECT 'outbox', reply FROM outbox "
            "UNION ALL SELECT 'question', question FROM questions "
            "UNION ALL SELECT kind, value FROM marks WHERE kind = 'preview' OR kind LIKE 'strikes%'"
        )
