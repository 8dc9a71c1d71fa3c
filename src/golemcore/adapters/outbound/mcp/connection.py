"""One connection, from its handshake to its end."""

import asyncio
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from importlib.metadata import version
from typing import Any, Protocol

import httpx2
from mcp import Client
from mcp.client import Transport
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import Implementation, ToolListChangedNotification

from golemcore.adapters.outbound.mcp.content import result_of
from golemcore.adapters.outbound.mcp.errors import ServerError
from golemcore.adapters.outbound.mcp.listing import all_tools, keep_usable_tools
from golemcore.adapters.outbound.mcp.transports import over_http, over_stdio
from golemcore.domain.ports.mcp import McpResult, McpServer, McpTool

log = logging.getLogger(__name__)

LONGEST_GOODBYE = 1.5
LONGEST_DETAIL = 2000
UNSURE = "The call may have had its effect, so check before you repeat it"


class OnFailure(Protocol):
    def __call__(self, cause: str, *, had_worked: bool) -> None: ...


class Connection:
    """A task of its own opens and closes it. The SDK's cancel scopes live in that task, and so reach no caller."""

    def __init__(self, server: McpServer, on_failure: OnFailure) -> None:
        self.in_doubt = True
        """Whether its tools may have changed, or it may have stopped working."""
        self._server = server
        self._on_failure = on_failure
        self._client: Client | None = None
        self._ending: str | None = None
        self._had_worked = False
        self._calls = 0
        self._stderr = b""
        self._settled = asyncio.Event()
        self._owner = asyncio.create_task(self._own(), name=f"mcp:{server.name}")

    @property
    def is_open(self) -> bool:
        return self._had_worked and not self.is_over

    @property
    def is_over(self) -> bool:
        return self._ending is not None

    @property
    def is_busy(self) -> bool:
        return self._calls > 0

    async def opened(self) -> Client:
        await self._settled.wait()
        if self.is_over or not self._client:
            raise ServerError(self._ending)
        return self._client

    async def tools(self) -> Sequence[McpTool]:
        """A server that cannot list its tools is of no use, so that ends the connection."""
        client = await self.opened()
        self.in_doubt = False
        try:
            async with asyncio.timeout(self._server.startup_timeout):
                tools = await all_tools(client)
        except asyncio.CancelledError:
            self.in_doubt = True
            raise
        except Exception as error:
            self._fail("did not list its tools", error)
            raise ServerError(self._ending) from None
        self._had_worked = True
        return tools

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> McpResult:
        client = await self.opened()
        self._calls += 1
        try:
            async with asyncio.timeout(self._server.call_timeout):
                return result_of(await client.call_tool(tool, dict(arguments)))
        except TimeoutError:
            self.in_doubt = True
            raise ServerError(f"did not answer within {self._server.call_timeout:g} s. {UNSURE}") from None
        except SessionNotFoundError as error:
            self._fail("ended its session", error)
            raise ServerError("ended its session, so the call did not run. Try it again") from None
        except ConnectionClosedError as error:
            self._fail("closed the connection", error)
            raise ServerError(f"{self._ending}. {UNSURE}") from None
        except MCPError as error:
            self.in_doubt = True
            return McpResult(error.message, failed=True)
        except Exception as error:
            log.warning("The MCP server %s gave an unusable answer: %s", self._server.name, _detail(error))
            raise ServerError(f"{self._ending or 'gave an answer that cannot be read'}. {UNSURE}") from None
        finally:
            self._calls -= 1

    def stop(self, cause: str = "was stopped") -> None:
        if not self.is_over:
            self._ending = cause
            self._settled.set()
            self._owner.cancel()
            if self._server.url:
                # The SDK would wait without end for the server to confirm that the session is over.
                asyncio.get_running_loop().call_later(LONGEST_GOODBYE, self._owner.cancel)

    async def close(self) -> None:
        self.stop()
        await asyncio.wait([self._owner])

    async def _own(self) -> None:
        seconds = self._server.startup_timeout
        deadline = asyncio.get_running_loop().call_later(seconds, self._fail, f"did not start within {seconds:g} s")
        try:
            async with AsyncExitStack() as stack:
                self._client = await self._shake_hands(stack)
                deadline.cancel()
                self._settled.set()
                await self._subscribe(self._client)
                await asyncio.Event().wait()
        except Exception as error:
            self._fail(_cause(_first(error)), error)
        finally:
            deadline.cancel()

    async def _shake_hands(self, stack: AsyncExitStack) -> Client:
        """`initialize` goes first, because some older servers hang or exit on the newer `server/discover`."""
        try:
            return await stack.enter_async_context(self._new_client("legacy"))
        except Exception as error:
            refusal = _first(error)
            if self.is_over or not isinstance(refusal, MCPError) or isinstance(refusal, ConnectionClosedError):
                raise
        return await stack.enter_async_context(self._new_client("auto"))

    def _new_client(self, mode: str) -> Client:
        server = self._server
        if server.url:
            transport: Transport = over_http(server.url, server.headers, self._fail)
        else:
            transport = over_stdio(server, self._overhear, self._fail)
        return Client(
            transport,
            mode=mode,
            client_info=Implementation(name="golemcore", version=version("golemcore")),
            message_handler=self._notice,
            middleware=[keep_usable_tools(server.name)],
            # By then the call has had its effect, and the model can read a result that misses its schema.
            validate_tool_results=False,
        )

    async def _subscribe(self, client: Client) -> None:
        """Since the protocol of 2026, a server tells of changes only when it is asked to."""
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
            async with client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    self.in_doubt = True

    async def _notice(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self.in_doubt = True

    def _overhear(self, stderr: bytes) -> None:
        self._stderr = (self._stderr + stderr)[-LONGEST_DETAIL:]

    def _fail(self, cause: str, error: BaseException | None = None) -> None:
        if not self.is_over:
            self.stop(cause)
            self._on_failure(cause, had_worked=self._had_worked)
            # Its last words may still be in the pipe.
            self._owner.add_done_callback(lambda _: self._report(error))

    def _report(self, error: BaseException | None) -> None:
        detail = f" ({_detail(error)})" if error else ""
        # A word that was cut may be the end of a secret, which masking would miss.
        whole = self._stderr if len(self._stderr) < LONGEST_DETAIL else re.sub(rb"^\S+", b"", self._stderr)
        last_words = f" Its stderr ended: {whole.decode(errors='replace').strip()}" if whole else ""
        printable = "".join(letter for letter in detail + "." + last_words if letter.isprintable() or letter == "\n")
        log.warning("The MCP server %s %s%s", self._server.name, self._ending, printable)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _detail(error: BaseException) -> str:
    return f"{type(_first(error)).__name__}: {_first(error)}"[:LONGEST_DETAIL]


def _cause(error: BaseException) -> str:
    match error:
        case FileNotFoundError():
            return "could not start, because its program was not found"
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return "could not be reached"
        case ConnectionClosedError() | httpx2.TransportError():
            return "closed the connection"
    return "failed, for a reason that is in the owner's log"
