"""A loopback site, and ways to drive real Chromium on it through the real container."""

import asyncio
import re
import shutil

import pytest
from aiohttp import web

from golemcore.domain.model.entries import ToolResult
from golemcore.testing import call
from support.servers import Server

pytest.importorskip("playwright", reason="the browser extra is not installed")


from golemcore.adapters.outbound.browser import launch

needs_chromium = pytest.mark.skipif(not any(map(shutil.which, launch.PROGRAMS)), reason="Chromium is not installed")

FORM = """<title>Order</title><form action=/sent method=post>
<label>Name <input name=name required></label> <input type=password name=pin placeholder=PIN>
<label>Size <select name=size><option value=s>Small<option value=l>Large</select></label>
<label><input type=checkbox name=gift> Gift</label>
<input type=checkbox id=fast name=fast hidden><label for=fast>Express</label>
<button>Next</button></form>"""


class Site(Server):
    def __init__(self):
        self.pages, self.seen, self.posts = {"/form": FORM}, [], []
        self.hung, self.released = asyncio.Event(), asyncio.Event()

    async def handle(self, request):
        self.seen.append(request)
        match request.path:
            case "/sent":
                self.posts.append(dict(await request.post()))
                page = "Thanks <a href=/receipt>Receipt</a>"
            case "/redirect":
                raise web.HTTPFound(request.query["to"])
            case "/file":
                return web.Response(body=b"x", headers={"Content-Disposition": "attachment"})
            case "/slow":
                await asyncio.sleep(0.7)
                page = "At last"
            case "/drop":
                request.transport.close()
                page = ""
            case "/socket":
                await (socket := web.WebSocketResponse()).prepare(request)
                await socket.send_str("pushed")
                await socket.close()
                return socket
            case "/hang":
                self.hung.set()
                try:
                    await asyncio.Future()
                finally:
                    self.released.set()
            case path if path not in self.pages:
                return web.Response(text="Nothing here", status=404)
            case path:
                page = self.pages[path]
        return web.Response(text=page, content_type="text/javascript" if request.path.endswith(".js") else "text/html")

    def page(self, html):
        self.pages[path := f"/page{len(self.pages)}"] = html
        return self.url + path


async def browse(bot, words=None, person="owner", chat=None, **arguments):
    """One call, in a turn of its own. Unless `words` are given, the person has typed its address."""
    bot.model.script(call("browse", **arguments), "done")
    await bot.say(words or f"Go on {arguments.get('url', '')}", person, chat)
    return [message for message in bot.model.turns[-1].prompt.messages if isinstance(message, ToolResult)][-1]


def ref(result, name):
    return int(re.search(rf"\[(\d+) \w+: {name}", result.text)[1])


def entries(result, **values):
    return [{"ref": ref(result, name), "value": value} for name, value in values.items()]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


def open_pages(bot):
    return [page for context in bot.container.browser()._instance._browser.contexts for page in context.pages]
