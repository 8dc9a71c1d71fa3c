"""Chat in the terminal, as the owner."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import quote

from golemcore.adapters.inbound.terminal.screen import Screen
from golemcore.adapters.outbound.files.workspace import Workspace
from golemcore.adapters.threads import detached, finished
from golemcore.domain.conversations import Conversations
from golemcore.domain.model.events import Finished
from golemcore.domain.model.messages import Ending, Incoming
from golemcore.domain.model.people import OWNER, Address, Conversation, Person, folder_name
from golemcore.domain.stops import Stops

CHANNEL = "terminal"
QUIT = ("/quit", "/exit")


class TerminalChat:
    def __init__(self, session: str, conversations: Conversations, stops: Stops, workspace: Workspace) -> None:
        self._conversation = Conversation(Address(CHANNEL, quote(session, safe="")), OWNER)
        self._conversations = conversations
        self._stops = stops
        self._workspace = workspace
        self._screen = Screen()

    async def say(self, text: str) -> Ending:
        message, ending = Incoming(self._conversation, Person(OWNER), text, awaited=True), Ending.FAILED
        async with self._alone():
            with self._stoppable():
                async for cause, event in self._conversations.follow(message):
                    self._screen.show(event, own=cause.key == message.key)
                    ending = event.outcome.ending if isinstance(event, Finished) else ending
        return ending

    async def converse(self) -> None:
        async for line in _typed_lines() if sys.stdin.isatty() and sys.stdout.isatty() else _piped_lines():
            if line.strip().lower() in QUIT:
                return
            if line.strip():
                await self.say(line)

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """Two terminals in one conversation take turns."""
        lock = self._workspace.lock(folder_name(self._conversation.key))
        while True:
            try:
                lock.acquire(blocking=False)
                break
            except TimeoutError:
                await asyncio.sleep(0.05)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        """Ctrl-C stops the turn, and not the program."""
        loop = asyncio.get_running_loop()
        before = signal.signal(
            signal.SIGINT, lambda *_: loop.call_soon_threadsafe(self._stops.stop, self._conversation)
        )
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)


async def _typed_lines() -> AsyncIterator[str]:
    from prompt_toolkit import PromptSession

    session: PromptSession[str] = PromptSession("> ")
    print("Type a message. /help lists the commands, and /quit ends the chat.")
    while True:
        try:
            yield await session.prompt_async()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


async def _piped_lines() -> AsyncIterator[str]:
    while line := await finished(detached(sys.stdin.readline)):
        yield line.rstrip("\r\n")
