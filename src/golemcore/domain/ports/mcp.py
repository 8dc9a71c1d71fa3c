"""Tool servers that speak the Model Context Protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True)
class McpServer:
    """Equal values share one connection. It has a command or a URL."""

    name: str = field(compare=False)
    command: tuple[str, ...] = ()
    url: str | None = None
    environment: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    folder: Path | None = None
    startup_timeout: float = 30
    idle_timeout: float = 300
    call_timeout: float = 120


@dataclass(frozen=True)
class McpTool:
    name: str
    """As the server spells it."""
    description: str
    parameters: Mapping[str, Any]
    read_only: bool = False
    destructive: bool = False
    """Only where the server says so outright."""
    open_world: bool = True


@dataclass(frozen=True)
class McpResult:
    text: str
    failed: bool = False
    files: tuple[tuple[str, bytes], ...] = ()
    """Images, audio and other binary content, each with its media type."""


class McpClient(Protocol):
    """Starts a server at its first use. Both methods raise a ToolError that names the server and the cause."""

    async def tools(self, server: McpServer) -> Sequence[McpTool]: ...

    async def call(self, server: McpServer, tool: str, arguments: Mapping[str, Any]) -> McpResult: ...
