"""A server as a child process, on POSIX.

The SDK's own transport leaves the children of a server that exits by itself, takes four seconds to end a stubborn
one, and holds a line of any length in memory.
"""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import cast

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from golemcore.domain.ports.mcp import McpServer

LARGEST_MESSAGE = 32 * 2**20
TOO_LARGE = f"sent a message of over {LARGEST_MESSAGE // 2**20} MB"
MOST_STRAY_LINES = 10_000
PATIENCE = 0.4
ALSO_INHERITED = ("LANG", "LC_ALL", "TMPDIR", "TZ")
STDIN, STDOUT = 0, 1

Streams = tuple[MemoryObjectReceiveStream[SessionMessage], MemoryObjectSendStream[SessionMessage]]


@asynccontextmanager
async def in_process_group(
    server: McpServer, on_stderr: Callable[[bytes], None], on_end: Callable[[str], None]
) -> AsyncIterator[Streams]:
    inherited = get_default_environment() | {name: os.environ[name] for name in ALSO_INHERITED if name in os.environ}
    process, pipes = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Pipes(on_stderr),
        *server.command,
        env=inherited | dict(server.environment),
        cwd=server.folder,
        start_new_session=True,
    )
    stdin = cast(asyncio.WriteTransport, process.get_pipe_transport(STDIN))
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with suppress(anyio.BrokenResourceError):
            on_end(await _relay(pipes.stdout, to_client))

    async def write() -> None:
        async for sent in from_client:
            line = json.dumps(sent.message.model_dump(mode="json", by_alias=True, exclude_unset=True))
            if stdin.get_write_buffer_size() > LARGEST_MESSAGE:
                on_end("stopped reading its input")
            elif not stdin.is_closing():
                stdin.write(f"{line}\n".encode())

    pumps = [asyncio.create_task(read()), asyncio.create_task(write())]
    try:
        with to_client, incoming, outgoing, from_client:
            yield incoming, outgoing
    finally:
        for pump in pumps:
            pump.cancel()
        await _end(process, stdin)


class _Pipes(asyncio.SubprocessProtocol):
    def __init__(self, on_stderr: Callable[[bytes], None]) -> None:
        self.stdout = asyncio.StreamReader(LARGEST_MESSAGE)
        self._on_stderr = on_stderr
        self._ended = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        # The reader then pauses the pipe while its buffer is full.
        if pipe := cast(asyncio.SubprocessTransport, transport).get_pipe_transport(STDOUT):
            self.stdout.set_transport(pipe)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd != STDOUT:
            self._on_stderr(data)
        elif not self._ended:
            self.stdout.feed_data(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == STDOUT:
            self._end_stdout()

    def process_exited(self) -> None:
        # A child that it left behind may hold the pipe open for ever.
        asyncio.get_running_loop().call_later(PATIENCE, self._end_stdout)

    def _end_stdout(self) -> None:
        self._ended = True
        self.stdout.feed_eof()


async def _relay(stdout: asyncio.StreamReader, to_client: MemoryObjectSendStream[SessionMessage]) -> str:
    """Pass on each message and skip other lines, such as a banner. Returns why that ended."""
    strays = 0
    while strays < MOST_STRAY_LINES:
        try:
            line = await stdout.readline()
        except ValueError:
            return TOO_LARGE
        if not line:
            return "exited"
        try:
            # Pydantic's own parser would refuse a whole list for one deeply nested tool.
            message = jsonrpc_message_adapter.validate_python(json.loads(line.decode(errors="replace")), by_name=False)
        except (ValueError, RecursionError):
            strays += 1
        else:
            strays = 0
            await to_client.send(SessionMessage(message))
    return "kept printing text that is not MCP"


async def _end(process: asyncio.SubprocessTransport, stdin: asyncio.WriteTransport) -> None:
    """Close stdin, then TERM, then KILL. Signals go to the group, because `npx` leaves the work to a grandchild."""
    group = process.get_pid()
    try:
        stdin.close()
        await _briefly_until(lambda: process.get_returncode() is not None)
        _signal(group, signal.SIGTERM)
        await _briefly_until(lambda: not _signal(group, 0))
    finally:
        _signal(group, signal.SIGKILL)
        try:
            await _briefly_until(lambda: process.get_returncode() is not None)
        finally:
            process.close()


async def _briefly_until(condition: Callable[[], bool]) -> None:
    with anyio.move_on_after(PATIENCE):
        while not condition():
            await asyncio.sleep(0.01)


def _signal(group: int, number: int) -> bool:
    """Whether anyone was there to get it. macOS denies permission for a group of zombies."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
