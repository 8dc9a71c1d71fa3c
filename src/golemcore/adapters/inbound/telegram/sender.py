"""Replies and the typing signal, sent to Telegram."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from telegram import Bot, CallbackQuery, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageEntity
from telegram.error import BadRequest, TelegramError

from golemcore.adapters.inbound.richtext.markdown import render
from golemcore.adapters.inbound.richtext.splitting import split
from golemcore.adapters.inbound.richtext.text import RichText, Span
from golemcore.adapters.inbound.telegram.api import CHANNEL, send_errors
from golemcore.domain.errors import SendError
from golemcore.domain.events import Subscription
from golemcore.domain.model.events import Began, Finished
from golemcore.domain.model.messages import Attachment, Button, Ending, Reply
from golemcore.domain.model.people import Address

TYPING_SHOWS_FOR = 4.5
# Telegram would fetch any address in a reply, which is a way for a misled model to send data out.
NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


@dataclass(frozen=True)
class TextPart:
    rich: RichText
    buttons: tuple[Button, ...] = ()


class TelegramSender:
    name = CHANNEL

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._presses: dict[str, CallbackQuery] = {}

    def parts(self, reply: Reply) -> Sequence[TextPart | Attachment]:
        texts = [TextPart(rich) for rich in split(render(reply.text))]
        return [*texts[:-1], *(replace(last, buttons=reply.buttons) for last in texts[-1:]), *reply.files]

    async def send(self, address: Address, part: TextPart | Attachment) -> None:
        with send_errors():
            if isinstance(part, Attachment):
                await self._send_file(address, part)
            else:
                await self._send_text(address, part)

    async def _send_text(self, address: Address, part: TextPart) -> None:
        keys = [[InlineKeyboardButton(button.label, callback_data=button.sends)] for button in part.buttons]
        message: dict[str, Any] = _place(address) | {"text": part.rich.text, "link_preview_options": NO_PREVIEW}
        message["reply_markup"] = InlineKeyboardMarkup(keys) if keys else None
        try:
            await self._bot.send_message(**message, entities=[_entity(span) for span in part.rich.spans] or None)
        except BadRequest:
            if not part.rich.spans:
                raise
            await self._bot.send_message(**message)

    async def _send_file(self, address: Address, file: Attachment) -> None:
        try:
            content = await asyncio.to_thread(file.path.read_bytes)
        except OSError as error:
            raise SendError(f"{file.path} cannot be read ({error.strerror}).") from None
        await self._bot.send_document(**_place(address), document=content, filename=file.name, write_timeout=300)

    def expect_press(self, key: str, query: CallbackQuery) -> None:
        self._presses[key] = query

    async def show_progress(self, events: Subscription) -> None:
        typing: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            async for message, event in events:
                if isinstance(event, Began) and message.key not in typing:
                    typing[message.key] = tasks.create_task(self._keep_typing(message.conversation.address))
                elif isinstance(event, Finished) and message.key in typing:
                    typing.pop(message.key).cancel()
                elif isinstance(event, Finished) and (query := self._presses.pop(message.key, None)):
                    tasks.create_task(self._acknowledge(query, taken=event.outcome.ending is Ending.ANSWERED))

    async def _acknowledge(self, query: CallbackQuery, *, taken: bool) -> None:
        """End the button's spinner, and take away buttons that have been used."""
        with suppress(TelegramError):
            await self._bot.answer_callback_query(query.id)
            if taken and query.message:
                await self._bot.edit_message_reply_markup(query.message.chat.id, query.message.message_id)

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
