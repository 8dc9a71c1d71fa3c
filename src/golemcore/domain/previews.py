"""Shows a turn in a chat while it runs: typing, and one message that grows into the answer."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from golemcore.domain.errors import GolemError, SendError
from golemcore.domain.events import Subscription
from golemcore.domain.gates import Gates
from golemcore.domain.model.events import Asked, Began, Drafted, Event, Finished, ToolRunning
from golemcore.domain.model.messages import Incoming, Reply
from golemcore.domain.ports.channels import Channel
from golemcore.domain.ports.storage import Marks

log = logging.getLogger(__name__)

# An answer that is whole within this moment needs no preview, and a quick tool no line of its own.
FIRST_WORDS_AFTER, TOOL_LINE_AFTER = 0.025, 1.0
EDIT_EVERY, EDIT_EVERY_IN_GROUPS = 1.0, 4.0
TYPING_EVERY = 4.5
LONGEST_PREVIEW = 3800
KIND = "preview"


@dataclass
class _Live:
    message: Incoming
    text: str = ""
    tool: str = ""
    tool_since: float = 0
    resting: bool = False
    """The turn is waiting for its person."""
    done: bool = False
    shown: str = ""
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    painting: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def wanted(self) -> str:
        slow = self.tool and (self.shown or monotonic() - self.tool_since >= TOOL_LINE_AFTER)
        line = f"`{self.tool.replace('`', ' ').strip()}` …" if slow else ""
        return "" if self.resting else "\n\n".join(filter(None, (self.text[:LONGEST_PREVIEW].strip(), line)))


class Previews:
    """A preview's id is stored, so that after a restart the answer still replaces it and is not sent beside it."""

    def __init__(self, gates: Gates, marks: Marks) -> None:
        self._gates = gates
        self._marks = marks
        self._live: dict[str, _Live] = {}

    async def follow(self, channel: Channel[Any], events: Subscription) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                async for message, event in events:
                    if isinstance(event, Began) and message.key not in self._live:
                        self._live[message.key] = _Live(message)
                        tasks.create_task(self._show(channel, self._live[message.key]))
                    elif live := self._live.get(message.key):
                        _apply(live, event)
        finally:
            self._live.clear()

    async def hand_over(self, reply: Reply) -> str | None:
        """Stop drawing on the preview that this reply follows, and return its id."""
        if live := self._live.get(reply.follows):
            live.done |= reply.final
            async with live.painting:
                live.text = live.tool = live.shown = ""
        return await self._stored(reply.conversation.owner, reply.follows) if reply.follows else None

    async def release(self, reply: Reply, preview: str) -> None:
        await self._marks.remove(reply.conversation.owner, KIND, [f"{reply.follows} {preview}"])

    async def _stored(self, owner: str, key: str) -> str | None:
        marks = (mark.rpartition(" ") for mark in await self._marks.all(owner, KIND))
        return next((preview for about, _, preview in marks if about == key), None)

    async def _show(self, channel: Channel[Any], live: _Live) -> None:
        try:
            await asyncio.gather(self._keep_typing(channel, live), self._keep_drawing(channel, live))
        finally:
            self._live.pop(live.message.key, None)

    async def _keep_typing(self, channel: Channel[Any], live: _Live) -> None:
        conversation = live.message.conversation
        with suppress(SendError):
            while not live.done:
                if not live.resting:
                    await self._gates.try_once(conversation, lambda: channel.typing(conversation.address), counts=False)
                await _pause(live, TYPING_EVERY)

    async def _keep_drawing(self, channel: Channel[Any], live: _Live) -> None:
        every = EDIT_EVERY_IN_GROUPS if live.message.conversation.is_group else EDIT_EVERY
        while not live.done:
            live.changed.clear()
            if live.wanted in ("", live.shown):
                with suppress(TimeoutError):
                    await asyncio.wait_for(live.changed.wait(), TOOL_LINE_AFTER / 4 if live.tool else None)
                continue
            await _pause(live, 0 if live.shown else FIRST_WORDS_AFTER)
            try:
                async with live.painting:
                    await self._draw(channel, live)
            except GolemError as error:
                log.debug("The preview in %s stops: %s", live.message.conversation.key, error)
                return
            await _pause(live, every)

    async def _draw(self, channel: Channel[Any], live: _Live) -> None:
        conversation, text = live.message.conversation, live.wanted
        if live.done or not (parts := channel.parts(Reply(conversation, text))):
            return
        earlier = await self._stored(conversation.owner, live.message.key)
        if drawn := await self._gates.try_once(
            conversation, lambda: channel.send(conversation.address, parts[0], earlier)
        ):
            live.shown = text
            if drawn != earlier:
                await self._marks.remove(conversation.owner, KIND, [f"{live.message.key} {earlier}"] if earlier else [])
                await self._marks.add(conversation.owner, KIND, [f"{live.message.key} {drawn}"])


def _apply(live: _Live, event: Event) -> None:
    match event:
        case Drafted(text):
            live.text, live.tool, live.resting = text, "", False
        case ToolRunning(name, detail):
            live.tool, live.tool_since, live.resting = f"{name} {detail}", live.tool_since or monotonic(), False
        case Asked():
            live.resting = True
        case Finished():
            live.done = True
            live.ended.set()
    live.changed.set()


async def _pause(live: _Live, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(live.ended.wait(), seconds)
