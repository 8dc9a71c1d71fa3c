"""What the conformance suite runs: our client, calling each tool of the server at the given address."""

import asyncio
import sys

from golemcore.adapters.outbound.mcp.connections import McpConnections
from golemcore.domain.ports.mcp import McpServer


async def main(url):
    client, server = McpConnections(), McpServer("conformance", url=url)
    try:
        for tool in await client.tools(server):
            result = await client.call(server, tool.name, dict.fromkeys(tool.parameters["properties"], 2))
            assert not result.failed, result.text
    finally:
        await client.close()


asyncio.run(main(sys.argv[-1]))
