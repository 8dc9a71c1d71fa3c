"""One server over time: started on demand, stopped when idle, and started again after a fault."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from math import ceil
from typing import Any

from golemcore.adapters.outbound.mcp.connection import Connection
from golemcore.adapters.outbound.mcp.errors import ServerError
from golemcore.domain.ports.mcp import McpResult, McpServer, McpTool

LONGEST_PAUSE = 60


class SharedServer:
    def __init__(self, server: McpServer, now: Callable[[], float]) -> None:
        self._server = server
        self._now = now
        self._connection: Connection | None = None
        self._tools: Sequence[McpTool] | None = None
        self._preparing = asyncio.Lock()
        self._users = 0
        self._idle_timer: asyncio.TimerHandle | None = None
        self._failures = 0
        self._last_failure = ""
        self._paused_until = 0.0
        self._closed = False

    async def tools(self) -> Sequence[McpTool]:
        """The list outlives the connection, so that looking for a tool starts nothing."""
        if self._tools is None or (self._connection and self._connection.is_open and self._connection.in_doubt):
            with self._in_use():
                await self._prepared()
        return self._tools or ()

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> McpResult:
        with self._in_use():
            result = await (await self._prepared()).call(tool, arguments)
        self._failures = 0
        return result

    async def close(self) -> None:
        self._closed = True
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._connection:
            await self._connection.close()

    async def _prepared(self) -> Connection:
        """A connection whose tools are known. Listing them has no effect, so it is also how we test one."""
        async with self._preparing:
            connection = self._connection
            if connection and connection.is_open and connection.in_doubt and not connection.is_busy:
                with suppress(ServerError):
                    self._tools = await connection.tools()
            if not connection or not connection.is_open:
                connection = await self._connected()
                self._tools = await connection.tools()
            return connection

    async def _connected(self) -> Connection:
        if self._connection and self._connection.is_over:
            await self._connection.close()
            self._connection = None
        if self._closed:
            raise ServerError("was stopped")
        if (pause := self._paused_until - self._now()) > 0:
            raise ServerError(f"{self._last_failure}, and can be tried again in {ceil(pause)} s")
        # A caller who gave up may have left one that is still starting.
        connection = self._connection = self._connection or Connection(self._server, self._failed)
        await connection.opened()
        return connection

    def _failed(self, cause: str, *, had_worked: bool) -> None:
        """One crash is forgiven at once."""
        self._failures += 1
        self._last_failure = cause
        if self._failures > 1 or not had_worked:
            self._paused_until = self._now() + min(2**self._failures, LONGEST_PAUSE)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        self._users += 1
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            yield
        finally:
            self._users -= 1
            if not self._users and self._connection and not self._connection.is_over:
                loop = asyncio.get_running_loop()
                self._idle_timer = loop.call_later(self._server.idle_timeout, self._connection.stop)
