"""What every provider's stand-in shares: a script of moves, a record of requests, and ways to fail."""

import asyncio
import base64
import json
from dataclasses import dataclass, field, replace

from aiohttp import web
from support.servers import Server

KEY = "sk-right-0123456789abcdef"


@dataclass(frozen=True)
class Reply:
    text: str | None = None
    calls: tuple[tuple[str, str], ...] = ()
    """Each is a tool's name and its arguments as JSON text, which may be broken."""
    thought: str = "Let me think it over. "
    cut_off: bool = False
    cached: int = 0
    """Of the 1,000 input tokens that every reply reports, with 20 output tokens."""
    breaks: str | None = None
    """Halfway through, the stream ends as if whole (`close`), is `reset`, falls `silent`, or reports an `error`."""
    hold: asyncio.Event | None = None
    """Halfway through, the stream waits for this."""


@dataclass
class RefusalError(Exception):
    status: int
    message: str
    headers: dict[str, str] = field(default_factory=dict)


def calling(tool, /, **arguments):
    return Reply(calls=((tool, json.dumps(arguments)),))


def require(condition, message, status=400):
    if not condition:
        raise RefusalError(status, message)


def only(fields, allowed):
    extra = set(fields) - set(allowed.split())
    require(not extra, f"Extra inputs are not permitted: {', '.join(sorted(extra))}")


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text or ""), 5)]


async def silence(request):
    await asyncio.Event().wait()


class StandIn(Server):
    """Plays its moves in order, and then repeats the last. A move is text, a Reply, a RefusalError or a handler."""

    content_type = "text/event-stream"
    history = "messages"
    wrong_key = (401, "Incorrect API key provided: {key}.")
    no_model = (404, "The model `{model}` does not exist or you do not have access to it.")
    overflow = "This model's maximum context length is {window} tokens. However, you requested {tokens} tokens."

    def __init__(self):
        self.moves = ["ok"]
        self.bodies, self.accepted, self.refused, self.signed = [], [], [], {}
        self.window, self.key, self.hung_up = 1_000_000, KEY, False

    def script(self, *moves):
        self.moves = list(moves)

    @property
    def last(self):
        return self.bodies[-1]

    def sign(self, content):
        """A signature that is good for this content alone, and only here."""
        signature = base64.b64encode(f"signed:{self.port}:{len(self.bodies)}:{len(self.signed)}".encode()).decode()
        self.signed[signature] = content
        return signature

    def given_key(self, request):
        return request.headers.get("authorization", "").removeprefix("Bearer ")

    def model_in(self, request, body):
        return body["model"]

    def error(self, status, message):
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}

    def frame(self, event):
        return f"data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}\n\n"

    async def handle(self, request):
        self.bodies.append(body := await request.json())
        try:
            self._admit(request, body)
        except RefusalError as refusal:
            self.refused.append(refusal.message)
            return self._refuse(refusal)
        self.accepted.append(body)
        move = self.moves.pop(0) if len(self.moves) > 1 else self.moves[0]
        if isinstance(move, RefusalError):
            return self._refuse(move)
        if callable(move):
            return await move(request)
        return await self._stream(request, body, Reply(move) if isinstance(move, str) else move)

    def _admit(self, request, body):
        require(request.path.endswith(self.path), f"No route {request.path}", 404)
        key, self.model, tokens = self.given_key(request), self.model_in(request, body), len(json.dumps(body)) // 4
        require(key == self.key, self.wrong_key[1].format(key=key), self.wrong_key[0])
        require("missing" not in self.model, self.no_model[1].format(model=self.model), self.no_model[0])
        self.check(body)
        require(tokens <= self.window, self.overflow.format(tokens=tokens, window=self.window))

    def _refuse(self, refusal):
        body = self.error(refusal.status, refusal.message)
        return web.json_response(body, status=refusal.status, headers=refusal.headers)

    async def _stream(self, request, body, reply):
        response = web.StreamResponse(headers={"content-type": self.content_type})
        await response.prepare(request)
        events = list(self.events(body, replace(reply, thought="") if reply.breaks or reply.hold else reply))
        for position, event in enumerate(events):
            if position == len(events) // 2:
                if reply.hold:
                    await reply.hold.wait()
                if reply.breaks:
                    await self._break(request, response, reply.breaks)
                    break
            await response.write(self.frame(event).encode())
        return response

    async def _break(self, request, response, how):
        if how == "reset":
            request.transport.close()
        elif how == "silent":
            try:
                await silence(request)
            finally:
                self.hung_up = True
        elif how == "error":
            await response.write(self.frame(self.error(503, "Overloaded")).encode())
