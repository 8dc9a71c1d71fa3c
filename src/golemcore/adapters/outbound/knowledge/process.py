"""Starts and ends a worker."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from golemcore.adapters.outbound.knowledge import worker
from golemcore.adapters.outbound.knowledge.peer import Handlers, Peer
from golemcore.domain.errors import GolemError

LONGEST_LINE = 1 << 26
_INHERITED = ("APPDATA", "HOME", "LD_LIBRARY_PATH", "PATH", "PYTHONHOME", "PYTHONPATH", "SYSTEMROOT", "USERPROFILE")
_OWN = {"PYTHON_DOTENV_DISABLED": "1", "PYTHONUTF8": "1", "OPENBLAS_NUM_THREADS": "1"}
_STOPPED = "LightRAG's process has stopped. It is started again when it is next needed."


class WorkerProcess:
    """It goes on loading when whoever first needed it has given up waiting."""

    def __init__(self, folder: Path, dimension: int, handlers: Handlers) -> None:
        self._child: asyncio.subprocess.Process | None = None
        self._peer = Peer(self._write, handlers)
        self._spawned = asyncio.Event()
        self._running = asyncio.create_task(self._run(folder.parents[1]))
        self._opening = asyncio.create_task(self._open(folder, dimension))

    @property
    def has_failed(self) -> bool:
        return self._running.done() or (self._opening.done() and self._opening.result() is not None)

    async def call(self, method: str, *arguments: object) -> Any:
        if failure := await asyncio.shield(self._opening):
            raise failure
        return await self._peer.call(method, *arguments)

    async def stop(self) -> None:
        await self._spawned.wait()
        self._kill()
        await asyncio.wait([self._running, self._opening])

    async def _open(self, folder: Path, dimension: int) -> GolemError | None:
        await self._spawned.wait()
        try:
            await self._peer.call("open", str(folder), dimension)
        except GolemError as error:
            return error
        return None

    async def _run(self, home: Path) -> None:
        reason = _STOPPED
        try:
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", worker.__name__),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                cwd=home,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ} | _OWN,
                limit=LONGEST_LINE,
                # Ctrl-C in a chat stops the turn, not the indexing.
                start_new_session=True,
            )
            self._spawned.set()
            assert self._child.stdout
            async for line in self._child.stdout:
                self._peer.receive(line)
        except (OSError, ValueError) as error:
            reason = f"LightRAG's process failed ({error})."
        finally:
            self._spawned.set()
            self._kill()
            await self._peer.hang_up(reason)
            if self._child:
                await self._child.communicate(b"")

    def _write(self, line: bytes) -> None:
        if self._child and self._child.stdin and not self._child.stdin.is_closing():
            self._child.stdin.write(line)

    def _kill(self) -> None:
        # One that has closed its output is ending by itself.
        if self._child and self._child.stdout and not self._child.stdout.at_eof():
            with suppress(ProcessLookupError):
                self._child.kill()
