"""Delivers the outbox: in order within a chat, part by part, with the only layer of retries."""

import asyncio
import logging
from contextlib import suppress
from itertools import count
from typing import Any

from golemcore.domain.errors import SendError, SendLaterError, SendUncertainError, StorageError
from golemcore.domain.lanes import LONGEST_PAUSE, Lanes
from golemcore.domain.model.messages import Parcel
from golemcore.domain.model.people import Address
from golemcore.domain.ports.channels import Channel
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.safety import Rates
from golemcore.domain.ports.storage import Outbox

log = logging.getLogger(__name__)

LOOK_EVERY = 2


class Courier:
    def __init__(self, outbox: Outbox, rates: Rates, clock: Clock) -> None:
        self._outbox = outbox
        self._rates = rates
        self._clock = clock
        self._channels: dict[str, Channel[Any]] = {}
        self._lanes: Lanes[tuple[str, str]] = Lanes(self._drain, clock)

    async def attach(self, channel: Channel[Any]) -> None:
        """Deliver through this channel from now on, starting with what was left for it."""
        self._channels[channel.name] = channel
        await self._look()

    async def watch(self) -> None:
        """Notice what other processes put in the outbox, such as a message sent from the terminal."""
        while True:
            await asyncio.sleep(LOOK_EVERY)
            with suppress(StorageError):
                await self._look()

    async def _look(self) -> None:
        for channel in list(self._channels):
            for parcel in await self._outbox.undelivered(channel):
                self.wake(parcel.reply.conversation.address)

    def wake(self, address: Address) -> None:
        if address.channel in self._channels:
            self._lanes.wake((address.channel, address.chat))

    async def idle(self) -> None:
        await self._lanes.idle()

    async def close(self, grace: float = 0) -> None:
        await self._lanes.close(grace)

    async def _drain(self, lane: tuple[str, str]) -> None:
        channel, chat = lane
        for parcel in await self._outbox.undelivered(channel, chat):
            await self._deliver(self._channels[channel], parcel)

    async def _deliver(self, channel: Channel[Any], parcel: Parcel) -> None:
        address, parts = parcel.reply.conversation.address, channel.parts(parcel.reply)
        for number in range(parcel.parts_done, len(parts)):
            try:
                await self._send(channel, address, parts[number])
            except SendUncertainError as error:
                log.warning("Part %d of a reply to %s may not have arrived: %s", number + 1, address, error)
            except SendError as error:
                log.warning("Part %d of a reply to %s was refused: %s", number + 1, address, error)
            if number + 1 < len(parts):
                await self._outbox.advance(parcel.id, number + 1)
        await self._outbox.remove(parcel.id)
        for file in parcel.reply.files:
            file.path.unlink(missing_ok=True)

    async def _send(self, channel: Channel[Any], address: Address, part: object) -> None:
        for attempt in count():
            await self._rates.pace_channel(channel.name)
            try:
                await channel.send(address, part)
                return
            except SendLaterError as error:
                if not attempt:
                    log.info("A reply to %s has to wait: %s", address, error)
                await self._clock.sleep(error.retry_after or min(2**attempt, LONGEST_PAUSE))
