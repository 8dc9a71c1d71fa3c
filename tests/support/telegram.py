"""A loopback Bot API that keeps to the documented limits, and an assistant connected to it."""

import asyncio
import itertools
import json
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from aiohttp import web

from golemcore import runtime
from support.helpers import until
from support.servers import Server

TOKEN = "123:telegram-token-0123456789"
OWNER_ID, FRIEND_ID, STRANGER_ID = 1000, 1001, 666
ME = {"id": 123, "is_bot": True, "first_name": "Golem", "username": "golem_bot"}


class RefusedError(Exception):
    def __init__(self, description, status=400, **parameters):
        self.body = {"ok": False, "error_code": status, "description": description, "parameters": parameters}


@dataclass
class Sent:
    id: int
    chat: int
    text: str
    thread: int | None = None
    entities: list = field(default_factory=list)
    buttons: list = field(default_factory=list)


class Telegram(Server):
    """Keeps an update until a later offset confirms it. `before` may delay or refuse any call."""

    def __init__(self):
        self.pending, self.sent, self.calls = [], [], []
        self.me = ME
        self.ids = itertools.count(1)
        self._arrived = asyncio.Event()

    @property
    def settings(self):
        users = f"{OWNER_ID},{FRIEND_ID}"
        return {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_API_URL": self.url, "TELEGRAM_ALLOWED_USERS": users}

    async def before(self, method, params):
        pass

    def say(self, text, user=OWNER_ID, chat=None, **extra):
        message = {"message_id": next(self.ids), "date": int(time.time()), "text": text, **extra}
        self.push(message=message | {"from": _user(user), "chat": _chat(chat or user)})

    def press(self, sent, label, user=OWNER_ID):
        data = next(button["callback_data"] for button in sent.buttons if button["text"] == label)
        query = {"id": str(next(self.ids)), "from": _user(user), "chat_instance": "1", "data": data}
        self.push(callback_query=query | {"message": self._message(sent)})

    def push(self, **update):
        self.pending.append({"update_id": next(self.ids), **update})
        self._arrived.set()

    async def ask(self, text, expect="ok", **where):
        before = len(self.sent)
        self.say(text, **where)
        return (await until(lambda: [sent for sent in self.sent[before:] if expect in sent.text]))[0]

    async def handle(self, request):
        method, params = request.path.rpartition("/")[2], dict(await request.post())
        for name in ("entities", "reply_markup"):
            params[name] = json.loads(params.get(name, "null"))
        self.calls.append((method, params))
        try:
            await self.before(method, params)
            answer = getattr(self, f"_{method}", None)
            return web.json_response({"ok": True, "result": await answer(params) if answer else True})
        except RefusedError as refusal:
            return web.json_response(refusal.body, status=refusal.body["error_code"])

    async def _getMe(self, params):  # noqa: N802
        return self.me

    async def _getUpdates(self, params):  # noqa: N802
        self.pending = [update for update in self.pending if update["update_id"] >= int(params.get("offset", 0))]
        if not self.pending:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), float(params.get("timeout", 0)))
        return self.pending[:100]

    async def _sendMessage(self, params):  # noqa: N802
        thread = int(params["message_thread_id"]) if "message_thread_id" in params else None
        if thread == 1:
            raise RefusedError("Bad Request: message thread not found")
        sent = Sent(next(self.ids), int(params["chat_id"]), _checked(params), thread, params["entities"] or [])
        sent.buttons = [button for row in (params["reply_markup"] or {}).get("inline_keyboard", []) for button in row]
        if any(len(button["callback_data"].encode()) > 64 for button in sent.buttons):
            raise RefusedError("Bad Request: BUTTON_DATA_INVALID")
        self.sent.append(sent)
        return self._message(sent)

    async def _editMessageText(self, params):  # noqa: N802
        sent, changed = self._find(params, "edit"), (_checked(params), params["entities"] or [])
        if changed == (sent.text, sent.entities):
            raise RefusedError("Bad Request: message is not modified")
        sent.text, sent.entities = changed
        return self._message(sent)

    async def _deleteMessage(self, params):  # noqa: N802
        self.sent.remove(self._find(params, "delete"))
        return True

    def _find(self, params, verb):
        for sent in self.sent:
            if (sent.chat, sent.id) == (int(params["chat_id"]), int(params["message_id"])):
                return sent
        raise RefusedError(f"Bad Request: message to {verb} not found")

    async def _sendDocument(self, params):  # noqa: N802
        upload = params["document"]
        self.sent.append(Sent(next(self.ids), int(params["chat_id"]), f"{upload.filename}: {upload.file.read()!r}"))
        return self._message(self.sent[-1])

    def _message(self, sent):
        return {
            "message_id": sent.id,
            "date": int(time.time()),
            "chat": _chat(sent.chat),
            "from": ME,
            "text": sent.text,
        }


def _checked(params):
    units, entities = len(params["text"].encode("utf-16-le")) // 2, params["entities"] or []
    if not params["text"].strip():
        raise RefusedError("Bad Request: message text is empty")
    if units > 4096:
        raise RefusedError("Bad Request: message is too long")
    if len(entities) > 100 or any(entity["offset"] + entity["length"] > units for entity in entities):
        raise RefusedError("Bad Request: can't parse entities")
    return params["text"]


def _user(number):
    return {"id": number, "is_bot": False, "first_name": f"User{number}"}


def _chat(number):
    return {"id": number, "type": "private"} if number > 0 else {"id": number, "type": "supergroup", "title": "Group"}


@asynccontextmanager
async def serving(bot):
    """Run what `golemcore serve` runs. The assistant needs BOT_HTTP_PORT=0."""
    stop = asyncio.Event()
    server = asyncio.create_task(runtime.serve(bot.container, stop))
    try:
        yield f"http://127.0.0.1:{bot.container.http().port}"
    finally:
        stop.set()
        await server
