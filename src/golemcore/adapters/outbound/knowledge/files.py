"""The small files and the locks through which several processes share one person's knowledge."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from golemcore.adapters.outbound.files.text import write_atomically
from golemcore.adapters.outbound.files.workspace import Workspace

Model = TypeVar("Model", bound=BaseModel)
POLL = 0.05


async def load(path: Path, model: type[Model]) -> Model | None:
    """None if it is missing or damaged."""
    try:
        return await asyncio.to_thread(lambda: model.model_validate_json(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


async def save(path: Path, value: BaseModel) -> None:
    await asyncio.to_thread(write_atomically, path, value.model_dump_json())


class Lock:
    """Excludes other tasks as well as other processes."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace = workspace
        self._name = name

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        lock = self._workspace.lock(self._name)
        while True:
            try:
                lock.acquire(blocking=False)
                break
            except TimeoutError:
                await asyncio.sleep(POLL)
        try:
            yield
        finally:
            lock.release()

    async def until_taken(self) -> None:
        lock = self._workspace.lock(self._name)
        while True:
            await asyncio.sleep(4 * POLL)
            try:
                lock.acquire(blocking=False)
            except TimeoutError:
                return
            lock.release()
