"""Polls Telegram. The library's own polling confirms updates before they are stored, so we call getUpdates."""

import asyncio
import logging
from contextlib import suppress
from time import monotonic

from telegram import Bot, User
from telegram.error import Conflict, InvalidToken, RetryAfter, TelegramError

from golemcore.adapters.inbound.telegram.api import CHANNEL, new_bot, seconds_to_wait
from golemcore.adapters.inbound.telegram.sender import TelegramSender
from golemcore.adapters.inbound.telegram.updates import incoming
from golemcore.domain.conversations import Conversations
from golemcore.domain.courier import Courier
from golemcore.domain.errors import GolemError
from golemcore.domain.events import Events
from golemcore.domain.ports.clock import Clock
from golemcore.security.allowlist import Allowlist
from golemcore.settings import Telegram

log = logging.getLogger(__name__)

POLL_SECONDS = 25
STALLED_AFTER = 90
LONGEST_PAUSE = 30


class TelegramService:
    name = CHANNEL

    def __init__(
        self,
        settings: Telegram,
        allowlist: Allowlist,
        conversations: Conversations,
        courier: Courier,
        events: Events,
        clock: Clock,
    ) -> None:
        assert settings.token, "the channel is on only with a token"
        self._token = settings.token.get_secret_value()
        self._settings = settings
        self._allowlist = allowlist
        self._conversations = conversations
        self._courier = courier
        self._events = events
        self._clock = clock
        self._sending = new_bot(self._token, settings.api_url, connections=16)
        self._sender = TelegramSender(self._sending)
        self._offset: int | None = None
        self._polled_at = monotonic()
        self._complaint = ""

    @property
    def healthy(self) -> bool:
        """Sending can work while nothing comes in, so only a completed poll counts."""
        return monotonic() - self._polled_at < STALLED_AFTER

    async def run(self) -> None:
        if not self._settings.allowed_users:
            log.warning("TELEGRAM_ALLOWED_USERS is empty, so nobody is admitted; write to the bot to see your id here.")
        with self._events.subscribe(CHANNEL) as events:
            await self._courier.attach(self._sender)
            await self._conversations.resume([CHANNEL])
            await asyncio.gather(self._poll_for_ever(), self._sender.show_progress(events))

    async def close(self) -> None:
        await _shut(self._sending)

    async def _poll_for_ever(self) -> None:
        pause = 0.5
        while True:
            # A fresh client after each failure, because a dead connection can outlive the error that it caused.
            bot, began = new_bot(self._token, self._settings.api_url, connections=2), monotonic()
            try:
                me = await bot.get_me()
                if not self._complaint:
                    log.info("Listening on Telegram as @%s.", me.username)
                while True:
                    await self._poll(bot, me)
            except RetryAfter as error:
                pause = seconds_to_wait(error)
            except Exception as error:
                pause = 1 if self._polled_at > began else min(2 * pause, LONGEST_PAUSE)
                await self._explain(error, bot)
            finally:
                await _shut(bot)
            await self._clock.sleep(pause)

    async def _poll(self, bot: Bot, me: User) -> None:
        updates = await bot.get_updates(
            self._offset, timeout=POLL_SECONDS, allowed_updates=["message", "callback_query"]
        )
        # Telegram may restart its numbering after a quiet week, and an old offset would then skip everything.
        self._offset = None
        for update in updates:
            if message := incoming(update, me, self._allowlist):
                if query := update.callback_query:
                    self._sender.expect_press(message.key, query)
                await self._conversations.submit(message)
            self._offset = update.update_id + 1
        self._polled_at, self._complaint = monotonic(), ""

    async def _explain(self, error: Exception, bot: Bot) -> None:
        """One line for each new kind of trouble, however long it lasts."""
        match error:
            case Conflict() if "webhook" in error.message.lower():
                complaint = "The bot had a webhook, which is being removed so that it can poll."
                with suppress(TelegramError):
                    await bot.delete_webhook()
            case Conflict():
                complaint = "Another program is polling with this bot token; stop it, or give each its own bot."
            case InvalidToken():
                complaint, self._polled_at = "Telegram refused the bot token; check TELEGRAM_BOT_TOKEN.", -STALLED_AFTER
            case GolemError():
                complaint = f"Messages wait at Telegram. {error}"
            case _:
                complaint = f"Telegram cannot be polled ({error}); check the network. I keep trying."
        if complaint != self._complaint:
            log.error("%s", complaint)
        self._complaint = complaint


async def _shut(bot: Bot) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(bot.request.shutdown(), 2)
