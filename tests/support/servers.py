"""Loopback servers."""

import json
import socket

from aiohttp import web


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Sends every request to `handle`, within `async with`."""

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_route("*", "/{path:.*}", self.handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *error):
        await self._runner.cleanup()

    async def handle(self, request):
        raise NotImplementedError


class PlainModel(Server):
    """The least OpenAI-compatible endpoint that the installed program can talk to.

    `reply` is async, takes the request's body, and returns text, a (tool, arguments) pair or a whole response.
    """

    def __init__(self):
        self.bodies = []

    async def reply(self, body):
        return "ok"

    async def handle(self, request):
        self.bodies.append(body := await request.json())
        delta = await self.reply(body)
        if isinstance(delta, web.Response):
            return delta
        if isinstance(delta, str):
            delta = {"content": delta}
        else:
            function = {"name": delta[0], "arguments": json.dumps(delta[1])}
            delta = {"tool_calls": [{"index": 0, "id": f"call_{len(self.bodies)}", "function": function}]}
        chunk = json.dumps({"choices": [{"delta": delta, "finish_reason": "stop"}]})
        return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")
