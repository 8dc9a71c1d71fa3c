"""The browser's proxy, without a browser."""

import asyncio
import base64

import httpx
import pytest
from aiohttp import web
from support.servers import Server

from golemcore.adapters.outbound.browser.proxy import USER, Proxy


class Echo(Server):
    async def handle(self, request):
        return web.Response(body=f"{request.host} {request.raw_path} ".encode() + await request.read())


class OnLoopback:
    """Knows names that no resolver does, so a connection proves that the checked address was used."""

    def __init__(self):
        self.asked = []

    async def addresses(self, host, port):
        self.asked.append(host)
        return ["127.0.0.1"]


@pytest.fixture
def reach():
    return OnLoopback()


@pytest.fixture
async def proxy(reach):
    proxy = Proxy(reach)
    proxy.url = httpx.URL(await proxy.start())
    yield proxy
    await proxy.close()


async def test_each_request_goes_whole_to_the_address_that_was_checked(proxy, reach):
    body = b"x" * 300_000
    async with Echo() as site, httpx.AsyncClient(proxy=httpx.Proxy(proxy.url, auth=(USER, proxy.password))) as client:
        for _ in range(2):
            response = await client.post(f"http://shop.test:{site.port}/a/b?c=d", content=body)
            assert response.content == f"shop.test:{site.port} /a/b?c=d ".encode() + body
    assert reach.asked == ["shop.test"] * 2


@pytest.mark.parametrize("auth", [None, (USER, "guess")])
async def test_other_local_users_are_turned_away(proxy, reach, auth):
    async with Echo() as site, httpx.AsyncClient(proxy=httpx.Proxy(proxy.url, auth=auth)) as client:
        assert (await client.get(site.url)).status_code == 407
    assert not reach.asked


async def test_a_site_that_keeps_its_connection_open_gets_no_second_request(proxy):
    received = asyncio.Future()

    async def listen(reader, writer):
        received.set_result(await reader.read())
        writer.close()

    async with await asyncio.start_server(listen, "127.0.0.1", 0) as site:
        port, key = site.sockets[0].getsockname()[1], base64.b64encode(f"{USER}:{proxy.password}".encode()).decode()
        _, writer = await asyncio.open_connection(proxy.url.host, proxy.url.port)
        writer.write(f"GET http://shop.test:{port}/ HTTP/1.1\r\nProxy-Authorization: Basic {key}\r\n\r\n".encode() * 2)
        assert await received == b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n"
        writer.close()
