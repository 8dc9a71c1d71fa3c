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
from golemcore.domain.errors import RefusalError
from golemcore.domain.model.events import Asked, Finished
from golemcore.domain.model.messages import Ending, Incoming
from golemcore.domain.model.people import OWNER, Address, Conversation, Person, folder_name
from golemcore.domain.model.questions import APPROVE, DENY, Question
from golemcore.domain.questions import Questions
from golemcore.domain.stops import Stops

CHANNEL = "terminal"
SHORT_ANSWERS = {"y": APPROVE, "yes": APPROVE, "n": DENY, "no": DENY}
QUIT = ("/quit", "/exit")


class TerminalChat:
    def __init__(
        self, session: str, conversations: Conversations, questions: Questions, stops: Stops, workspace: Workspace
    ) -> None:
        self._conversation = Conversation(Address(CHANNEL, quote(session, safe="")), OWNER)
        self._conversations = conversations
        self._questions = questions
        self._stops = stops
        self._workspace = workspace
        self._screen = Screen()

    async def say(self, text: str) -> Ending:
        message = Incoming(self._conversation, Person(OWNER), text, awaited=True, takes_questions=sys.stdin.isatty())
        ending = Ending.FAILED
        async with self._alone():
            with self._stoppable():
                async for cause, event in self._conversations.follow(message):
                    self._screen.show(event, own=cause.key == message.key)
                    if isinstance(event, Asked):
                        await self._put(event.question)
                    ending = event.outcome.ending if isinstance(event, Finished) else ending
            # What follows a reply, such as forgetting, must be done before the program exits.
            await self._conversations.idle()
        return ending

    async def _put(self, question: Question) -> None:
        """Prompt until the question is closed, by the person here, by someone elsewhere or by its timeout."""
        if not sys.stdin.isatty():
            self._screen.aside(f"To go on, run: golemcore approval approve {question.id}")
            return
        prompting = asyncio.create_task(self._prompt(question))
        try:
            while not prompting.done() and question in await self._questions.pending():
                await asyncio.wait([prompting], timeout=0.25)
        finally:
            prompting.cancel()
            await asyncio.wait([prompting])

    async def _prompt(self, question: Question) -> None:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.input import create_input, typeahead
        from prompt_toolkit.output import create_output

        # What was typed or pasted before the question appeared must not answer it.
        keyboard = create_input()
        with keyboard.raw_mode():
            keyboard.read_keys()
        typeahead.clear_typeahead(keyboard)
        session: PromptSession[str] = PromptSession("? ", input=keyboard, output=create_output(sys.stderr))
        while True:
            try:
                typed = (await session.prompt_async(handle_sigint=False)).strip()
                answer = SHORT_ANSWERS.get(typed.lower(), typed) if question.is_approval else typed
                await self._questions.answer(question.id, answer, OWNER)
                return
            except RefusalError as refusal:
                self._screen.aside(str(refusal))
            except (KeyboardInterrupt, EOFError):
                self._stops.stop(self._conversation)
                return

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
