"""All that a chat channel needs of the assistant, so that its adapter stays thin."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

from golemcore.domain.commands.registry import Commands
from golemcore.domain.conversations import Conversations
from golemcore.domain.courier import Courier
from golemcore.domain.events import Events, Subscription
from golemcore.domain.model.events import Finished
from golemcore.domain.model.messages import Ending, Incoming
from golemcore.domain.ports.channels import Channel
from golemcore.domain.previews import Previews


class ChannelHost:
    def __init__(
        self, conversations: Conversations, commands: Commands, courier: Courier, previews: Previews, events: Events
    ) -> None:
        self._conversations = conversations
        self._commands = commands
        self._courier = courier
        self._previews = previews
        self._events = events
        self._watched: dict[str, asyncio.Future[Ending | None]] = {}

    @asynccontextmanager
    async def hosting(self, channel: Channel[Any]) -> AsyncIterator[None]:
        """Deliver its outbox, go on with its turns, and show their progress."""
        with self._events.subscribe(channel.name) as progress, self._events.subscribe(channel.name) as endings:
            await self._courier.attach(channel)
            await self._conversations.resume([channel.name])
            async with asyncio.TaskGroup() as group:
                tasks = [
                    group.create_task(self._previews.follow(channel, progress)),
                    group.create_task(self._tell(endings)),
                ]
                yield
                for task in tasks:
                    task.cancel()

    def menu(self) -> list[tuple[str, str]]:
        return [(command.name, command.summary) for command in self._commands.by_name.values()]

    async def submit(self, message: Incoming) -> None:
        """Once this returns, the message is stored and may be acknowledged."""
        await self._conversations.submit(message)

    async def submit_and_watch(self, message: Incoming) -> Awaitable[Ending | None]:
        """As `submit`. What it returns gives the turn's ending, or None for a duplicate."""
        self._watched[message.key] = ending = asyncio.get_running_loop().create_future()
        if not await self._conversations.submit(message) and not ending.done():
            del self._watched[message.key]
            ending.set_result(None)
        return ending

    async def _tell(self, events: Subscription) -> None:
        async for message, event in events:
            if isinstance(event, Finished) and (ending := self._watched.pop(message.key, None)) and not ending.done():
                ending.set_result(event.outcome.ending)
