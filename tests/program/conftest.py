import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest
from support.servers import PlainModel, free_port


class Program:
    """The installed program, in a home of its own."""

    def __init__(self, home, model):
        self.home, self.model, self.workspace, self.started = home, model, home / ".golemcore/workspace", []
        self.env = {name: value for name, value in os.environ.items() if name in ("PATH", "SYSTEMROOT", "HF_HUB_CACHE")}
        self.env |= {
            "HOME": str(home),
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "OPENAI_API_KEY": "sk-test-0123456789abcdef",
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "BOT_ROUTER_DEFAULT_MODEL": "openai/main",
            "BOT_SKILLS_BUILTIN_ENABLED": "false",
            "BOT_HTTP_PORT": str(free_port()),
        }

    async def start(self, *arguments, **streams):
        streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
        command = (sys.executable, "-m", "golemcore", *arguments)
        self.started.append(await asyncio.create_subprocess_exec(*command, env=self.env, cwd=self.home, **streams))
        return self.started[-1]

    async def run(self, *arguments, stdin=""):
        process = await self.start(*arguments)
        out, err = await asyncio.wait_for(process.communicate(stdin.encode()), 60)
        return process.returncode, out.decode(), err.decode()


@pytest.fixture
async def program(tmp_path, encoder):
    async with PlainModel() as model:
        yield (program := Program(tmp_path, model))
        for process in program.started:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
