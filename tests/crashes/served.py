"""A real `golemcore serve` between a loopback Telegram and a streaming model, and a run of messages through kills."""

import asyncio
import json
import os
import random
import re
import sqlite3
import sys
from collections import Counter
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from support.helpers import until
from support.servers import Server, free_port
from support.telegram import Telegram

from golemcore.domain.courier import SET_ASIDE
from golemcore.testing import UNHURRIED

PEOPLE = range(1000, 1005)
WORD_EVERY = 0.03
INHERITED = ("PATH", "PYTHONPATH", "SYSTEMROOT", "HF_HUB_CACHE")


class StreamingModel(Server):
    """Answers every numbered message since its last answer, word by word. A whole answer ends in a full stop."""

    async def handle(self, request):
        said = ""
        for message in (await request.json())["messages"][1:]:
            said = "" if message["role"] == "assistant" else said + str(message["content"]).partition("<context>")[0]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            for word in ("Here", " is", " my", " answer", " to ", " ".join(re.findall(r"#\w+", said)) + "."):
                await asyncio.sleep(WORD_EVERY)
                await response.write(_event({"delta": {"content": word}}))
            await response.write(_event({"delta": {}, "finish_reason": "stop"}) + b"data: [DONE]\n\n")
        return response


def _event(choice):
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


class Served:
    def __init__(self, home, telegram, model):
        self.home, self.telegram, self.model, self.process = home, telegram, model, None
        self.env = {name: value for name, value in os.environ.items() if name in INHERITED}
        self.env |= UNHURRIED | telegram.settings
        self.env |= {
            "HOME": str(home),
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "STORAGE_PATH": str(home / "workspace"),
            "TELEGRAM_ALLOWED_USERS": ",".join(map(str, PEOPLE)),
            "OPENAI_API_KEY": "sk-test-0123456789abcdef",
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "BOT_ROUTER_DEFAULT_MODEL": "openai/main",
            "BOT_SKILLS_BUILTIN_ENABLED": "false",
            "SKILL_MATCHER_ENABLED": "false",
        }

    async def start(self, *program):
        """Returns once it polls, or has died."""
        self.telegram.calls.clear()
        command = (sys.executable, *(program or ("-m", "golemcore")), "serve")
        env = self.env | {"BOT_HTTP_PORT": str(free_port())}
        with (self.home / "log").open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(*command, env=env, cwd=self.home, stderr=log)
        await until(lambda: self.has_died() or any(method == "getUpdates" for method, _ in self.telegram.calls), 60)

    async def kill(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()

    def has_died(self):
        return self.process.returncode is not None

    def is_idle(self):
        if self.telegram.pending:
            return False
        # Read-only, or closing it would tidy up the write-ahead log that the next start is meant to recover.
        with closing(sqlite3.connect(f"{self.home.as_uri()}/workspace/golemcore.db?mode=ro", uri=True)) as db:
            return not db.execute("SELECT 1 FROM inbox WHERE message IS NOT NULL UNION SELECT 1 FROM outbox").fetchall()

    def texts(self, person):
        return [sent.text for sent in self.telegram.sent if sent.chat == person]


@asynccontextmanager
async def served(home):
    async with Telegram() as telegram, StreamingModel() as model:
        program = Served(home, telegram, model)
        try:
            yield program
        finally:
            if program.process:
                await program.kill()


@dataclass
class Tally:
    lost: int
    set_aside: int
    """Notices that a turn or a reply was set aside. Their messages count as lost too."""
    doubled: int
    stray_previews: int
    busy_kills: int
    """The kills that cut work off."""


async def run_through_kills(home, seed, messages, kills):
    """Each life gets its share of the messages at random moments, and dies within half a second of the last."""
    chance, numbers, busy = random.Random(seed), range(messages), 0
    async with served(home) as program:
        for life in range(kills):
            await program.start()
            for number in numbers[life::kills]:
                await asyncio.sleep(chance.uniform(0, 0.3))
                program.telegram.say(f"Message #{number}.", chance.choice(PEOPLE))
            await asyncio.sleep(chance.uniform(0, 0.5))
            assert not program.has_died(), (home / "log").read_text()
            await program.kill()
            busy += not program.is_idle()
        await program.start()
        await until(program.is_idle, 60)
        texts = [sent.text for sent in program.telegram.sent]
    answers = Counter(int(number) for text in texts if text.endswith(".") for number in re.findall(r"#(\d+)", text))
    return Tally(
        lost=sum(not answers[number] for number in numbers),
        set_aside=sum(text == SET_ASIDE or "message aside" in text for text in texts),
        doubled=sum(times > 1 for times in answers.values()),
        stray_previews=sum(not text.endswith(".") for text in texts),
        busy_kills=busy,
    )
