"""Replies and the typing signal, sent to Telegram."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from telegram import Bot, LinkPreviewOptions, MessageEntity
from telegram.error import BadRequest, TelegramError

from golemcore.adapters.inbound.richtext.markdown import render
from golemcore.adapters.inbound.richtext.splitting import split
from golemcore.adapters.inbound.richtext.text import RichText, Span
from golemcore.adapters.inbound.telegram.api import CHANNEL, send_errors
from golemcore.domain.events import Subscription
from golemcore.domain.model.events import Began, Finished
from golemcore.domain.model.messages import Reply
from golemcore.domain.model.people import Address

TYPING_SHOWS_FOR = 4.5
# Telegram would fetch any address in a reply, which is a way for a misled model to send data out.
NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class TelegramSender:
    name = CHANNEL

    def __init__(self, bot: Bot) -> None:
        self._bot = bot

    def parts(self, reply: Reply) -> Sequence[RichText]:
        return split(render(reply.text))

    async def send(self, address: Address, part: RichText) -> None:
        place: dict[str, Any] = _place(address) | {"text": part.text, "link_preview_options": NO_PREVIEW}
        with send_errors():
            try:
                await self._bot.send_message(**place, entities=[_entity(span) for span in part.spans] or None)
            except BadRequest:
                if not part.spans:
                    raise
                await self._bot.send_message(**place)

    async def show_typing(self, events: Subscription) -> None:
        typing: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            async for message, event in events:
                if isinstance(event, Began) and message.key not in typing:
                    typing[message.key] = tasks.create_task(self._keep_typing(message.conversation.address))
                elif isinstance(event, Finished) and message.key in typing:
                    typing.pop(message.key).cancel()

    async def _keep_typing(self, address: Address) -> None:
        # Cancelling a request under way would also throw away its connection.
        while await asyncio.shield(self._signal_typing(address)):
            await asyncio.sleep(TYPING_SHOWS_FOR)

    async def _signal_typing(self, address: Address) -> bool:
        with suppress(TelegramError):
            return await self._bot.send_chat_action(**_place(address), action="typing")
        return False


def _place(address: Address) -> dict[str, Any]:
    return {"chat_id": int(address.chat), "message_thread_id": int(address.thread) if address.thread else None}


def _entity(span: Span) -> MessageEntity:
    url, language = (span.detail, None) if span.style == "text_link" else (None, span.detail or None)
    return MessageEntity(span.style, span.offset, span.length, url=url, language=language)
