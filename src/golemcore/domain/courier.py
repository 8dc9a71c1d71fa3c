"""Delivers the outbox: in order within a chat, and part by part, so that a retry never starts from the top."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import Any

from golemcore.domain.errors import GolemError, SendError, SendForbiddenError, SendUncertainError, StorageError
from golemcore.domain.gates import Gates
from golemcore.domain.lanes import Lanes
from golemcore.domain.model.messages import Parcel, Reply
from golemcore.domain.model.people import Address
from golemcore.domain.ports.channels import Channel
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.media import Speech
from golemcore.domain.ports.storage import Outbox
from golemcore.domain.previews import Previews

log = logging.getLogger(__name__)

LOOK_EVERY = 2
# Rendering more than this would hold up the event loop noticeably.
LONG_REPLY = 5000


class Courier:
    def __init__(self, outbox: Outbox, gates: Gates, previews: Previews, speech: Speech, clock: Clock) -> None:
        self._outbox = outbox
        self._gates = gates
        self._previews = previews
        self._speech = speech
        self.channels: dict[str, Channel[Any]] = {}
        self._lanes: Lanes[tuple[str, str]] = Lanes(self._drain, clock)

    async def attach(self, channel: Channel[Any]) -> None:
        """Deliver through this channel from now on, starting with what was left for it."""
        self.channels[channel.name] = channel
        await self._look()

    async def watch(self) -> None:
        """Notice what other processes put in the outbox, such as a message sent from the terminal."""
        while True:
            await asyncio.sleep(LOOK_EVERY)
            with suppress(StorageError):
                await self._look()

    def wake(self, address: Address) -> None:
        if address.channel in self.channels:
            self._lanes.wake((address.channel, address.chat))

    async def idle(self) -> None:
        await self._lanes.idle()

    async def close(self, grace: float = 0) -> None:
        await self._lanes.close(grace)
        self._gates.close()

    async def _look(self) -> None:
        for channel in list(self.channels):
            for parcel in await self._outbox.undelivered(channel):
                self.wake(parcel.reply.conversation.address)

    async def _drain(self, lane: tuple[str, str]) -> None:
        channel, chat = lane
        for parcel in await self._outbox.undelivered(channel, chat):
            try:
                await self._deliver(self.channels[channel], parcel)
            except SendForbiddenError as error:
                log.warning("A reply to %s was dropped: %s", parcel.reply.conversation.key, error)
            await self._outbox.remove(parcel.id)
            for file in parcel.reply.files:
                file.path.unlink(missing_ok=True)

    async def _deliver(self, channel: Channel[Any], parcel: Parcel) -> None:
        reply, address = parcel.reply, parcel.reply.conversation.address
        parts = await asyncio.to_thread(channel.parts, reply) if len(reply.text) > LONG_REPLY else channel.parts(reply)
        preview = await self._previews.hand_over(reply)
        # An edit rings no bell, so a question or a file is a message of its own.
        replaced = preview if reply.final and parts else None
        if preview and not replaced:
            await self._send(reply, "a preview's removal", partial(channel.delete, address, preview))
        for number in range(parcel.parts_done, len(parts)):
            sending = partial(channel.send, address, parts[number], None if number else replaced)
            await self._send(reply, f"part {number + 1}", sending)
            if number + 1 < len(parts) or preview or reply.spoken:
                await self._outbox.advance(parcel.id, number + 1)
        if preview:
            await self._previews.release(reply, preview)
        if reply.spoken and parcel.parts_done <= len(parts):
            # Counted first: the text has arrived, and an engine that crashes must not do so at every start.
            await self._outbox.advance(parcel.id, len(parts) + 1)
            await self._speak(channel, reply)

    async def _speak(self, channel: Channel[Any], reply: Reply) -> None:
        try:
            opus = await self._speech.speak(reply.text)
        except GolemError as error:
            await self._outbox.add(Reply(reply.conversation, f"I could not say that aloud. {error}"))
            self.wake(reply.conversation.address)
        else:
            await self._send(reply, "the voice note", partial(channel.send_voice, reply.conversation.address, opus))

    async def _send(self, reply: Reply, what: str, attempt: "partial[Any]") -> None:
        try:
            await self._gates.insist(reply.conversation, attempt)
        except SendForbiddenError:
            raise
        except SendError as error:
            verdict = "may not have arrived" if isinstance(error, SendUncertainError) else "was refused"
            log.warning("In a reply to %s, %s %s: %s", reply.conversation.key, what, verdict, error)
