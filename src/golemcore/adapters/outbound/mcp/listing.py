"""A server's list of tools, within bounds and without the ones that would spoil a request."""

import asyncio
import json
import logging
from typing import Any

from mcp import Client
from mcp.client import ClientMiddleware
from mcp.types import Tool, ToolAnnotations

from golemcore.adapters.outbound.mcp.schemas import acceptable
from golemcore.domain.ports.mcp import McpTool

log = logging.getLogger(__name__)

MOST_TOOLS = 1000
MOST_PAGES = 100
LONGEST_NAME = 256
LONGEST_DESCRIPTION = 4096
HINTS = ("readOnlyHint", "destructiveHint", "openWorldHint")


async def all_tools(client: Client) -> list[McpTool]:
    tools: dict[str, McpTool] = {}
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            tools.setdefault(tool.name, _tool_of(tool))
        if len(tools) >= MOST_TOOLS or page.next_cursor in (None, "", cursor):
            break
        cursor = page.next_cursor
    return list(tools.values())[:MOST_TOOLS]


def keep_usable_tools(server: str) -> ClientMiddleware:
    """It must act before the SDK checks a page, because the SDK refuses a whole page for one bad tool."""

    def usable(listed: list[Any]) -> list[dict[str, Any]]:
        kept, faults = [], []
        for tool in listed[:MOST_TOOLS]:
            try:
                kept.append(_mended(tool))
            except ValueError as fault:
                faults.append(f"{tool.get('name') if isinstance(tool, dict) else None!r:.80}: {fault}")
        if faults:
            log.warning("Left out %d tools of the MCP server %s. %s", len(faults), server, "; ".join(faults[:10]))
        return kept

    async def middleware(message: Any, call_next: Any) -> dict[str, Any]:
        result: dict[str, Any] = await call_next(message)
        if message.method == "tools/list" and isinstance(result.get("tools"), list):
            return result | {"tools": await asyncio.to_thread(usable, result["tools"])}
        return result

    return middleware


def _mended(tool: object) -> dict[str, Any]:
    if not isinstance(tool, dict) or not isinstance(name := tool.get("name"), str) or not 0 < len(name) <= LONGEST_NAME:
        raise ValueError("it has no usable name")
    description, hints = tool.get("description") or tool.get("title"), tool.get("annotations")
    mended = {
        "name": name,
        "description": description[:LONGEST_DESCRIPTION] if isinstance(description, str) else "",
        "inputSchema": acceptable(tool.get("inputSchema") or {}),
        "annotations": {h: hints[h] for h in HINTS if isinstance(hints, dict) and isinstance(hints.get(h), bool)},
    }
    # Raises for NaN and for half a surrogate pair, which no request could carry.
    json.dumps(mended, ensure_ascii=False, allow_nan=False).encode()
    return mended


def _tool_of(tool: Tool) -> McpTool:
    hints = tool.annotations or ToolAnnotations()
    return McpTool(
        tool.name,
        tool.description or "",
        tool.input_schema,
        read_only=bool(hints.read_only_hint),
        destructive=bool(hints.destructive_hint and not hints.read_only_hint),
        open_world=hints.open_world_hint is not False,
    )
