"""Reading pages and getting through forms, and what a page cannot do."""

import asyncio
import contextlib
import re
import struct

import pytest
from support.browsing import Site, browse, entries, needs_chromium, open_pages, ref, until

from golemcore.domain.model.questions import APPROVE
from golemcore.security.addresses import Reach

pytest.importorskip("playwright")

from playwright.async_api import Browser

from golemcore.adapters.outbound.browser import controls, instance, tab, traffic

pytestmark = needs_chromium


@pytest.fixture
async def site():
    async with Site() as site:
        yield site


@pytest.fixture
async def private():
    async with Site() as site:
        yield site


@pytest.fixture
def static_pages(monkeypatch):
    monkeypatch.setattr(traffic, "QUIET_SECONDS", 0.01)


@pytest.fixture
async def bot(start, site):
    return await start(TOOLS_ALLOWED_PRIVATE_HOSTS=f"127.0.0.1:{site.port}")


async def test_a_page_is_read_as_text_html_and_picture(bot, site):
    url = site.page(f"""<title>Shop</title><h1>Tea</h1><p hidden>unseen</p><p id=late></p><div id=host></div>
        <table><tr><td>Green<td>4 euros</table><pre>a\n  b</pre><a href=/about>About</a>
        <iframe src="{site.page("<button>Framed</button>")}"></iframe><div style="height: 9000px; width: 9000px"></div>
        <script>host.attachShadow({{mode: "open"}}).innerHTML = "<button>Shadowed</button>";
        fetch("{site.page("fetched")}").then(r => r.text()).then(t => late.innerText = t)</script>""")
    read = await browse(bot, url=url)
    for shown in ("Shop", "# Tea", "fetched", "Green | 4 euros", "a\n  b", f"[2 link: About <{site.url}/about>]"):
        assert shown in read.text
    assert (ref(read, "Shadowed"), ref(read, "Framed")) == (1, 3)
    assert "unseen" not in read.text
    assert read.outside
    assert '<p hidden="">unseen</p>' in (await browse(bot, mode="html")).text

    path = re.search(r"\.results/\w+\.png", (await browse(bot, mode="screenshot")).text)[0]
    assert struct.unpack(">II", next(bot.home.rglob(path)).read_bytes()[16:24]) == (1280, 4000)

    assert "status 404" in (await browse(bot, "Follow the link", url=f"{site.url}/about")).text
    assert not bot.channel.questions
    assert "denied" in (await browse(bot, "Go on", url=f"{site.url}/made-up")).text
    assert "/made-up" not in [request.path for request in site.seen]


async def test_a_form_takes_one_call_and_one_question(bot, site, monkeypatch):
    hosts = set()

    async def only_the_site(reach, host, port):
        hosts.add(host)
        return [host] if port == site.port else []

    monkeypatch.setattr(Reach, "addresses", only_the_site)
    form = await browse(bot, url=f"{site.url}/form")
    fill = entries(form, Size="large", Gift=True, Express="true", Name="Ada King", PIN=4711)
    assert "denied" in (await browse(bot, fill=fill, click=ref(form, "Next"))).text
    assert (await browse(bot)).text == form.text

    bot.always_press(APPROVE)
    sent = await browse(bot, fill=fill, click=ref(form, "Next"))
    assert site.posts == [{"name": "Ada King", "pin": "4711", "size": "l", "gift": "on", "fast": "on"}]
    assert len(bot.channel.questions) == 2
    assert "type this into `127.0.0.1`?\n```\nAda King\n4711\n```" in bot.channel.questions[-1].text
    assert not sent.links
    assert "no ref" in (await browse(bot, click=ref(form, "Next"))).text
    assert "Nothing here" in (await browse(bot, click=ref(sent, "Receipt"))).text
    assert hosts == {"127.0.0.1"}, "Chromium made a connection of its own"


async def test_the_persons_own_words_on_their_own_site_ask_nothing(bot, site):
    form = await browse(bot, url=f"{site.url}/form")
    assert "(filled)" in (await browse(bot, "It is 4711.", fill=entries(form, PIN="4711", Size="Large"))).text
    assert not bot.channel.questions
    assert "denied" in (await browse(bot, "I am Ada", fill=entries(form, Name="Ad"))).text
    assert "denied" in (await browse(bot, "Go on", fill=entries(form, Name="4711"))).text
    assert "Thanks" in (await browse(bot, "I am Ada", fill=entries(form, Name="Ada"), submit=True)).text

    framed = await browse(bot, url=site.page(f"<iframe src=http://localhost:{site.port}/form></iframe>"))
    assert "denied" in (await browse(bot, "I am Ada", fill=entries(framed, Name="Ada"))).text
    assert "`localhost`" in bot.channel.questions[-1].text


async def test_approved_text_never_lands_on_a_page_that_loaded_meanwhile(bot, site):
    form = await browse(bot, url=f"{site.url}/form")
    (page,) = open_pages(bot)

    async def swap_and_approve(question):
        await page.goto(site.page(f"<input {tab.REF}={ref(form, 'Name')}>"))
        await bot.press(question, APPROVE)

    bot.channel.on_buttons = swap_and_approve
    assert "is gone" in (await browse(bot, fill=entries(form, Name="Ada"))).text
    assert await page.input_value("input") == ""


async def test_no_private_address_is_reached_by_any_way(bot, site, private, monkeypatch):
    # Service workers are off, but the proxy must hold without that.
    new_context = Browser.new_context
    monkeypatch.setattr(Browser, "new_context", lambda *a, **k: new_context(*a, **k | {"service_workers": "allow"}))
    knocks = []

    class Listener(asyncio.DatagramProtocol):
        def datagram_received(self, data, sender):
            knocks.append(data)

    udp, _ = await asyncio.get_running_loop().create_datagram_endpoint(Listener, local_addr=("127.0.0.1", 0))
    tcp = await asyncio.start_server(lambda reader, writer: knocks.append(writer.close()), "127.0.0.1", 0)
    udp_at, tcp_at = (f"127.0.0.1:{s.getsockname()[1]}" for s in (udp.get_extra_info("socket"), tcp.sockets[0]))
    site.pages["/worker.js"] = f"""oninstall = e => e.waitUntil(
        fetch("http://{tcp_at}/").catch(() => fetch("/worker-tried")))"""
    url = site.page(f"""<img src=http://{tcp_at}/><iframe src=https://{tcp_at}/></iframe>
        <link rel=preconnect href=http://{tcp_at}><a href={private.url}/form>Inside</a><script>
        const socket = (url) => new Promise(end => {{ const s = new WebSocket(url); s.onmessage = s.onerror = end }});
        const peer = new RTCPeerConnection({{iceServers: [
            {{urls: ["stun:{udp_at}", "turn:{tcp_at}?transport=tcp"], username: "u", credential: "c"}}]}});
        peer.createDataChannel("");
        peer.setLocalDescription();
        navigator.serviceWorker.register("/worker.js");
        Promise.allSettled([
            fetch("http://{tcp_at}/"), fetch("/redirect?to=http://{tcp_at}/"), socket("ws://{tcp_at}/"),
            new WebTransport("https://{udp_at}/").ready,
            socket("/socket").then(event => document.body.append(event.data)),
            new Promise(end => peer.onicecandidate = event => event.candidate || end()),
        ]).then(() => fetch("/page-tried"))</script>""")
    with contextlib.closing(udp), contextlib.closing(tcp):
        await browse(bot, url=url)
        await until(lambda: knocks or {"/page-tried", "/worker-tried"} <= {request.path for request in site.seen})
    assert not knocks
    assert "pushed" in (page := await browse(bot)).text
    assert "private address" in (await browse(bot, click=ref(page, "Inside"))).text
    for url in (private.url, f"{site.url}/redirect?to={private.url}", f"https://127.0.0.1:{private.port}"):
        assert "private address" in (await browse(bot, url=url)).text
    assert "private address" in (await browse(bot, person="guest", url=f"{site.url}/form")).text
    assert not private.seen
    assert not any("Proxy-Authorization" in request.headers for request in site.seen)


async def test_people_have_their_own_cookies_and_chats_their_own_page(bot, site, static_pages, monkeypatch):
    monkeypatch.setattr(instance, "MOST_TABS", 2)
    monkeypatch.setattr(bot.container.grants(), "has", lambda turn, right: True)
    url = site.page("<body><script>document.body.append(`had (${document.cookie})`); document.cookie = 'a=1'</script>")
    assert "had ()" in (await browse(bot, url=url)).text
    assert "No page is open" in (await browse(bot, chat="other")).text
    assert "had (a=1)" in (await browse(bot, chat="other", url=url)).text
    assert "had ()" in (await browse(bot, person="guest", url=url)).text
    assert len(open_pages(bot)) == 2


async def test_dialogs_downloads_and_popups_do_not_get_in_the_way(bot, site):
    url = site.page("""<a href=/file>File</a> <a href=/form target=_blank>Window</a>
        <button onclick="confirm('Sure?'); for (let n = 0; n < 9; n++) window.open('/form')">Ask</button>""")
    page = await browse(bot, url=url)
    assert "download was refused" in (await browse(bot, click=ref(page, "File"))).text
    popup = await browse(bot, click=ref(page, "Ask"))
    assert "dialog was dismissed: Sure?" in popup.text
    assert "button: Next" in popup.text
    await until(lambda: len(open_pages(bot)) <= 2)
    page = await browse(bot, url=url)
    assert "Order" in (await browse(bot, click=ref(page, "Window"))).text
    assert "file to download" in (await browse(bot, url=f"{site.url}/file")).text
    await until(lambda: not open_pages(bot))


async def test_a_click_waits_for_a_page_that_is_slow_to_come(bot, site, monkeypatch):
    monkeypatch.setattr(traffic, "LONGEST_SECONDS", 0.2)
    await browse(bot, url=site.page("<form action=/slow><button>Go</button></form>"))
    assert "At last" in (await browse(bot, click=1)).text


async def test_errors_say_what_to_do_and_never_quote_the_page(bot, site, static_pages, monkeypatch):
    monkeypatch.setattr(controls, "PATIENCE_MS", 100)
    (secret := bot.home / "secret.txt").write_text("PLANTED")
    page = await browse(bot, url=site.page("<button disabled>PLANTED</button><select><option>PLANTED</select>"))
    assert "PLANTED" in page.text
    for arguments, advice in [
        ({"click": 9}, "no ref 9"),
        ({"click": 1}, "disabled"),
        ({"fill": [{"ref": 1, "value": "x"}]}, "Use `click`"),
        ({"fill": [{"ref": 2, "value": "x"}]}, "no such option"),
        ({"submit": True}, "goes with `fill`"),
        ({"url": site.url, "click": 1}, "Open `url` first"),
        ({"url": secret.as_uri()}, "starts with https://"),
        ({"url": f"{site.url}/redirect?to={secret.as_uri()}"}, "refuses that address"),
        ({"url": f"{site.url}/drop"}, "does not answer"),
    ]:
        result = await browse(bot, **arguments)
        assert result.failed
        assert advice in result.text
        assert "PLANTED" not in result.text
