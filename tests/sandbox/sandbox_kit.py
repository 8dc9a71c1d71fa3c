"""What the sandbox's tests share."""

import asyncio
import shlex
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from golemcore.adapters.outbound.sandbox.plan import SYSTEM_PATH
from golemcore.adapters.outbound.sandbox.runner import ProcessSandbox
from golemcore.domain.ports.sandbox import Job, JobResult

# Prints "done" or "refused" for each statement, so that a mistake in a test cannot pass for a refusal.
ATTEMPTS = """
import ctypes, fcntl, os, resource, signal, socket, sys
libc = ctypes.CDLL(None, use_errno=True)
def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "failed")
for statement in sys.argv[1:]:
    try:
        exec(statement)
        print("done")
    except OSError:
        print("refused")
"""


@dataclass
class Shell:
    mechanism: str
    sandbox: ProcessSandbox
    folder: Path

    async def __call__(self, script: str, timeout: float = 20, write: bool = False, **job) -> JobResult:
        if write:
            job["writable"] = [self.folder]
        return await self.sandbox.run(Job(script, self.folder, timeout, **job))

    def having(self, **settings) -> "Shell":
        return replace(self, sandbox=ProcessSandbox(self.mechanism, **settings))

    async def manages(self, *statements: str, **job) -> list[str]:
        """Those of the Python statements that the kernel allows."""
        result = await self(shlex.join([system_program("python3"), "-Sc", ATTEMPTS, *statements]), **job)
        assert result.exit_code == 0, result.output
        return [it for it, verdict in zip(statements, result.output.split(), strict=True) if verdict == "done"]


class Sleeper:
    """A command that ends by itself, and whose processes can be found from outside."""

    def __init__(self) -> None:
        self._seconds = f"30.{uuid.uuid4().int % 10**12}"

    def __str__(self) -> str:
        return f"sleep {self._seconds}"

    def count(self) -> int:
        found = 0
        for cmdline in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                found += cmdline.read_bytes() == f"sleep\0{self._seconds}\0".encode()
        return found


def system_program(name: str) -> str:
    return shutil.which(name, path=":".join(SYSTEM_PATH)) or pytest.skip(f"the system has no {name}")


async def until(condition) -> None:
    async with asyncio.timeout(15):
        while not condition():
            await asyncio.sleep(0.01)
