"""Calls in both directions between two processes, as lines of JSON."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from itertools import count
from typing import Any

from golemcore.domain.errors import GolemError

Handlers = Mapping[str, Callable[..., Awaitable[Any]]]


class DamageError(GolemError):
    """The graph's files cannot be used as they are."""


class Peer:
    def __init__(self, write: Callable[[bytes], object], handlers: Handlers) -> None:
        self._write = write
        self._handlers = handlers
        self._numbers = count()
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self._end: str | None = None

    async def call(self, method: str, *arguments: object) -> Any:
        if self._end:
            raise GolemError(self._end)
        number = next(self._numbers)
        answer = self._calls[number] = asyncio.get_running_loop().create_future()
        try:
            self._send(number, method=method, arguments=arguments)
            return await answer
        finally:
            del self._calls[number]

    def receive(self, line: bytes) -> None:
        message = json.loads(line)
        if "method" in message:
            task = asyncio.create_task(self._answer(**message))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)
        elif (answer := self._calls.get(message["number"])) and not answer.done():
            if "error" in message:
                answer.set_exception((DamageError if message["damage"] else GolemError)(message["error"]))
            else:
                answer.set_result(message["result"])

    async def hang_up(self, reason: str) -> None:
        self._end = reason
        for answer in self._calls.values():
            if not answer.done():
                answer.set_exception(GolemError(reason))
        for task in self._answering:
            task.cancel()
        await asyncio.gather(*self._answering, return_exceptions=True)

    async def _answer(self, number: int, method: str, arguments: list[Any]) -> None:
        try:
            self._send(number, result=await self._handlers[method](*arguments))
        except Exception as error:
            reason = str(error) if isinstance(error, GolemError) else f"{type(error).__name__}: {error}"
            self._send(number, error=reason, damage=isinstance(error, DamageError))

    def _send(self, number: int, **message: object) -> None:
        self._write(json.dumps({"number": number, **message}).encode() + b"\n")
