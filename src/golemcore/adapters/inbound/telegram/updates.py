"""Reads Telegram's updates as messages for the assistant."""

import logging
import re

from telegram import Message, Update, User

from golemcore.adapters.inbound.telegram.api import CHANNEL
from golemcore.domain.model.messages import Incoming
from golemcore.domain.model.people import Address, Conversation
from golemcore.security.allowlist import Allowlist

log = logging.getLogger(__name__)

GENERAL_TOPIC = 1


def incoming(update: Update, me: User, allowlist: Allowlist) -> Incoming | None:
    """None for an update that is not meant for us, or not from someone allowed."""
    message, user, press = update.effective_message, update.effective_user, update.callback_query
    if not message or not user or user.is_bot or not (update.message or press):
        return None
    in_group = message.chat.type != message.chat.PRIVATE
    text = (press.data if press else message.text or message.caption) or ""
    if in_group and not (press or _addresses(me, message, text)):
        return None
    if not (sender := allowlist.admit(str(user.id), user.first_name)):
        log.warning("Telegram user %d is not allowed; add the id to TELEGRAM_ALLOWED_USERS to admit them.", user.id)
        return None
    if in_group and not allowlist.admits_group(str(message.chat.id)):
        log.warning("Telegram group %d is not allowed; add the id to TELEGRAM_ALLOWED_GROUPS.", message.chat.id)
        return None
    if not message.text and not press:
        text += "\n[This message carries something other than text, which cannot be read here.]"
    # An ordinary reply chain also has a thread id, which sending refuses, as it does that of the General topic.
    in_topic = message.is_topic_message and message.message_thread_id not in (None, GENERAL_TOPIC)
    address = Address(CHANNEL, str(message.chat.id), str(message.message_thread_id) if in_topic else None)
    conversation = Conversation(address, f"{CHANNEL}:{message.chat.id}" if in_group else sender.id, in_group)
    text = re.sub(rf"(?i)^@{me.username}\b[,:]?\s+(?=\S)", "", text.strip("\n"))
    key = f"{CHANNEL}:{me.id}:{update.update_id}"
    return Incoming(conversation, sender, text, key, sent_at=message.date, is_button=bool(press))


def _addresses(me: User, message: Message, text: str) -> bool:
    quoted = message.reply_to_message
    if quoted and quoted.from_user and quoted.from_user.id == me.id and not quoted.forum_topic_created:
        return True
    return bool(re.search(rf"(?i)@{me.username}\b|^/\w+(\s|$)", text))
