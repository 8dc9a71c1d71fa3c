"""The MCP client: one shared server for each configuration."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from golemcore.adapters.outbound.mcp.errors import ServerError
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.mcp import McpResult, McpServer, McpTool

if TYPE_CHECKING:
    from golemcore.adapters.outbound.mcp.shared import SharedServer

log = logging.getLogger(__name__)


class McpConnections:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._servers: dict[McpServer, SharedServer] = {}
        self._closed = False

    async def tools(self, server: McpServer) -> Sequence[McpTool]:
        async with self._using(server) as shared:
            return await shared.tools()

    async def call(self, server: McpServer, tool: str, arguments: Mapping[str, Any]) -> McpResult:
        async with self._using(server) as shared:
            return await shared.call(tool, arguments)

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(shared.close() for shared in self._servers.values()))

    @asynccontextmanager
    async def _using(self, server: McpServer) -> AsyncIterator["SharedServer"]:
        try:
            if server not in self._servers:
                share = await asyncio.to_thread(_load_sdk)
                self._servers.setdefault(server, share(server, self._now))
            if self._closed:
                raise ServerError("was stopped")
            yield self._servers[server]
        except ServerError as error:
            raise ToolError(f"The MCP server {server.name} {error}.") from None


@cache
def _load_sdk() -> type["SharedServer"]:
    """The import takes most of a second."""
    from golemcore.adapters.outbound.mcp.shared import SharedServer

    # The SDK logs a traceback for each bad message, and we report what matters in a line of our own.
    for logger in map(logging.getLogger, ("mcp", "client")):
        logger.handlers, logger.propagate = [_AsDebug()], False
    return SharedServer


class _AsDebug(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.debug("%s", record.getMessage(), exc_info=record.exc_info)
