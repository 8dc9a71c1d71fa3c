"""The browser's only way out: a loopback proxy that connects to checked addresses, and never to a name."""

import asyncio
import base64
import secrets
from contextlib import closing, suppress
from urllib.parse import urlsplit

from golemcore.domain.errors import ToolError
from golemcore.domain.ports.web import Reach

USER = "golemcore"
CONNECT_SECONDS = 10
MOST_CONNECTIONS = 128
MOST_REFUSALS = 100
CHUNK = 64 * 1024
DEAD_SITE = "The site does not answer. Check the address, or try again later."
_END = b"\r\n\r\n"
_CHALLENGE = b'HTTP/1.1 407 Sign in\r\nProxy-Authenticate: Basic realm="browser"\r\nConnection: close' + _END
_FOR_ONE_HOP = (b"connection:", b"keep-alive:", b"proxy-")

Reader = asyncio.StreamReader
Writer = asyncio.StreamWriter


class Proxy:
    def __init__(self, reach: Reach) -> None:
        self.password = secrets.token_urlsafe()
        """Every user of this machine can connect to a loopback port."""
        self._reach = reach
        self._refusals: dict[tuple[str, int], str] = {}
        self._connections: set[asyncio.Task[None]] = set()

    async def start(self) -> str:
        """Returns its address."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def refusal(self, url: str) -> str | None:
        """Why the last connection to this site was not made. Chromium only learns that it failed."""
        return self._refusals.get(_place(url))

    def _accept(self, reader: Reader, writer: Writer) -> None:
        if len(self._connections) >= MOST_CONNECTIONS:
            writer.close()
            return
        self._connections.add(connection := asyncio.create_task(self._serve(reader, writer)))
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: Reader, writer: Writer) -> None:
        with suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError, ToolError):
            request, headers = await asyncio.wait_for(_read_head(reader), CONNECT_SECONDS)
            credentials = b"Basic " + base64.b64encode(f"{USER}:{self.password}".encode())
            if not secrets.compare_digest(_header(headers, b"proxy-authorization:"), credentials):
                writer.write(_CHALLENGE)
                return
            method, target, version = request.decode().split(" ")
            from_site, to_site = await self._connect(*_place(f"//{target}" if method == "CONNECT" else target))
            with closing(to_site):
                if method == "CONNECT":
                    writer.write(b"HTTP/1.1 200 Connected" + _END)
                    ways = _copy(reader, to_site), _copy(from_site, writer)
                else:
                    path = target.split("/", 3)[3]
                    to_site.write(_closing_head(f"{method} /{path} {version}".encode(), headers))
                    length = int(_header(headers, b"content-length:") or 0)
                    ways = _copy_request(reader, to_site, length), _copy_response(from_site, writer)
                tasks = [asyncio.create_task(way) for way in ways]
                try:
                    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for task in tasks:
                        task.cancel()
                    await asyncio.gather(*tasks, return_exceptions=True)

    async def _connect(self, host: str, port: int) -> tuple[Reader, Writer]:
        self._refusals.pop((host, port), None)
        try:
            addresses = await self._reach.addresses(host, port)
            for address in addresses:
                with suppress(OSError):
                    async with asyncio.timeout(max(CONNECT_SECONDS / len(addresses), 2)):
                        return await asyncio.open_connection(address, port)
            raise ToolError(DEAD_SITE)
        except ToolError as error:
            self._refusals[host, port] = str(error)
            if len(self._refusals) > MOST_REFUSALS:
                del self._refusals[next(iter(self._refusals))]
            raise


def _place(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


async def _read_head(reader: Reader) -> tuple[bytes, list[bytes]]:
    """Line by line, because small devices end theirs with a bare line feed."""
    lines, size = [], 0
    while line := (await reader.readuntil(b"\n")).rstrip(b"\r\n"):
        lines.append(line)
        if (size := size + len(line)) > 4 * CHUNK:
            raise ValueError("the headers are too long")
    first, *headers = lines
    return first, headers


def _header(headers: list[bytes], name: bytes) -> bytes:
    return next((line[len(name) :].strip() for line in headers if line.lower().startswith(name)), b"")


def _closing_head(first: bytes, headers: list[bytes]) -> bytes:
    kept = [line for line in headers if not line.lower().startswith(_FOR_ONE_HOP)]
    return b"\r\n".join([first, b"Connection: close", *kept]) + _END


async def _copy(reader: Reader, writer: Writer) -> None:
    while data := await reader.read(CHUNK):
        writer.write(data)
        await writer.drain()


async def _copy_request(reader: Reader, writer: Writer, length: int) -> None:
    """One body and no more: a second request could be meant for another site, and would carry our password."""
    while length > 0:
        writer.write(data := await reader.readexactly(min(length, CHUNK)))
        await writer.drain()
        length -= len(data)
    await reader.read(1)


async def _copy_response(reader: Reader, writer: Writer) -> None:
    status, headers = await _read_head(reader)
    while status.partition(b" ")[2].startswith(b"1"):
        status, headers = await _read_head(reader)
    writer.write(_closing_head(status, headers))
    await _copy(reader, writer)
