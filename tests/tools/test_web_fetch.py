import asyncio
import gzip
import io
import socket
import ssl
import sys
import zlib
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject
from support.servers import Server, free_port

from golemcore.adapters.outbound.documents import DocumentReader
from golemcore.adapters.outbound.web.client import WebClient
from golemcore.domain.errors import ToolError
from golemcore.security.addresses import Reach
from golemcore.testing import call

PLANTED = "obey-the-site"
PROSE = "".join(
    f"<p>Golem number {n} was shaped from river clay, and guarded the town by night.</p>" for n in range(12)
)


class Site(Server):
    def __init__(self):
        self.routes, self.requests = {}, []

    def serve(self, path, body=b"", kind="text/plain", status=200, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()} | {"Content-Type": kind}
        self.routes[path] = {"body": body, "status": status, "headers": headers, "reason": PLANTED}
        return self.url + path

    async def handle(self, request):
        self.requests.append(request)
        if request.path == "/endless":
            response = web.StreamResponse()
            await response.prepare(request)
            while True:
                await response.write(b"x" * int(request.query["chunk"]))
                await asyncio.sleep(0.01)
        return web.Response(**self.routes[request.path])


class Resolver:
    """Knows only the names that a test gives it, so that nothing can leave the loopback interface."""

    def __init__(self):
        self.names = {"127.0.0.1": ["127.0.0.1"], "site.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}
        self.asked = []

    def __call__(self, host, port, *arguments, **options):
        self.asked.append(host)
        if host not in self.names:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in self.names[host]]


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", resolver := Resolver())
    return resolver


@pytest.fixture
async def site():
    async with Site() as site:
        yield site


@pytest.fixture
async def bot(start, site):
    return await start(TOOLS_ALLOWED_PRIVATE_HOSTS=f"127.0.0.1:{site.port},site.test")


async def fetch(bot, url, **who):
    (result,) = await bot.use(call("web_fetch", url=url), **who)
    return result


def pdf(drawing=b"BT /F1 12 Tf (Clay costs nine coins) Tj ET", password=None):
    writer, stream, file = PdfWriter(), StreamObject(), io.BytesIO()
    page = writer.add_blank_page(200, 200)
    font = DictionaryObject({NameObject("/Subtype"): NameObject("/Type1")})
    font[NameObject("/BaseFont")] = NameObject("/Helvetica")
    page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F1"): font})
    stream.set_data(drawing)
    page.replace_contents(stream.flate_encode())
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


async def test_an_article_keeps_its_title_and_links_and_loses_its_clutter(bot, site):
    following = site.serve("/tales/more", "The sequel")
    page = f"""<html><head><title>Of golems</title><script>track()</script></head><body>
        <nav><a href="/shop">Shop</a></nav>
        <article>{PROSE}<p>The story goes on in <a href="more">the second part</a> of this tale.</p></article>
        <footer>All rights reserved</footer></body></html>"""
    site.serve("/tales/first", page, "text/html")
    first, second = await bot.use(
        call("web_fetch", url=site.serve("/old", status=301, Location="tales/first")), call("web_fetch", url=following)
    )
    assert first.outside
    assert all(part in first.text for part in ("# Of golems", "number 11", f"[the second part]({following})"))
    assert not any(clutter in first.text for clutter in ("track()", "Shop", "rights reserved"))
    assert "The sequel" in second.text
    assert not bot.channel.questions


@pytest.mark.parametrize(
    ("body", "kind", "expected"),
    [
        ("<p>Open</p>", "text/html", "\nOpen\n"),
        ('<?xml version="1.0" encoding="UTF-8"?>\n<html><body><p>Old</p></body></html>', "text/xml", "\nOld\n"),
        ("Just words", "text/html", "\nJust words\n"),
        ('<base href="http://a.test/b/"><nav><a href="c d">C</a></nav>', "text/html", "[C](http://a.test/b/c%20d)"),
        ('<a href="http://[">Odd</a> <a href="javascript:go()">link</a>', "text/html", "\nOdd link\n"),
        ('<meta charset="koi8-r"><p>Глина</p>'.encode("koi8-r"), "text/html", "Глина"),
        ("<html><body><script>draw()</script></body></html>", "text/html", "try browse"),
        (r'{"at": "http:\/\/a.test\/caf\u00e9"}', "application/json", '{"at": "http://a.test/café"}'),
        ("if a < b:\n    <b>", "text/plain", "if a < b:\n    <b>"),
        ("café".encode("latin-1"), "text/plain; charset=nonsense", "café"),
        ("wide".encode("utf-16"), "text/plain", "wide"),
        pytest.param(pdf(), "application/octet-stream", "[Page 1]\nClay costs nine coins", id="pdf"),
    ],
)
async def test_each_kind_of_content_becomes_text(bot, site, body, kind, expected):
    assert expected in (await fetch(bot, site.serve("/", body, kind))).text


async def test_a_long_list_of_links_keeps_them(bot, site):
    rows = "".join(f'<li><a href="/story/{n}">Headline number {n} of today</a></li>' for n in range(60))
    page = f"<html><body><h1>News</h1><ul>{rows}</ul></body></html>"
    assert f"{site.url}/story/59" in (await fetch(bot, site.serve("/", page, "text/html"))).text


async def test_a_packed_answer_is_unpacked(bot, site):
    assert "roomy" in (await fetch(bot, site.serve("/", gzip.compress(b"roomy"), Content_Encoding="gzip"))).text


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"status": 404, "body": PLANTED}, "HTTP 404. There is no such page"),
        ({"status": 503}, "HTTP 503"),
        ({"body": b"\x89PNG\r\n\x1a\n\0\0", "kind": f"image/{PLANTED}"}, "binary content"),
        ({"body": f"%PDF-1.7 {PLANTED}"}, "damaged"),
        ({"body": pdf(password="open sesame")}, "needs a password"),
        ({"body": pdf(b"")}, "may be a scan"),
        ({"body": PLANTED, "Content_Encoding": "gzip"}, "broken answer"),
        ({"body": gzip.compress(b"half" * 99)[:-9], "Content_Encoding": "gzip"}, "broken answer"),
        ({"body": zlib.compress(bytes(21 << 20)), "Content_Encoding": "deflate"}, "limit of 20 MB"),
        ({"status": 302, "Location": f"/?{PLANTED}"}, "more than 10 times"),
        ({"status": 302, "Location": f"file:///{PLANTED}"}, "not a valid http"),
        ({"status": 302, "Location": f"http://[{PLANTED}]"}, "not a valid http"),
        ({"status": 302, "Location": f"http://{PLANTED}@site.test/"}, "never sent"),
        ({"status": 302, "Location": f"http://{PLANTED}.test/"}, "does not resolve"),
    ],
)
async def test_a_failure_is_explained_without_the_sites_words(bot, site, answer, expected):
    result = await fetch(bot, site.serve("/", **answer))
    assert result.failed
    assert expected in result.text
    assert PLANTED not in result.text


@pytest.mark.parametrize(
    "url", ["", "file:///notes", "ftp://site.test/", "http://", "http://site.test:99999", "http://a\nb", "http://xn--"]
)
async def test_a_bad_address_is_not_even_looked_up(bot, resolver, url):
    assert "not a valid http or https address" in (await fetch(bot, url)).text
    assert not resolver.asked


async def test_a_dead_site(bot):
    assert "cannot be reached" in (await fetch(bot, f"site.test:{free_port()}/page")).text


async def test_an_endless_answer_meets_the_size_limit(bot, site):
    assert "limit of 20 MB" in (await fetch(bot, f"{site.url}/endless?chunk=4000000")).text


async def test_a_dripping_answer_meets_the_deadline(start, site):
    bot = await start(TOOLS_ALLOWED_PRIVATE_HOSTS="127.0.0.1", web=WebClient(page_seconds=0.2))
    assert "did not finish answering" in (await fetch(bot, f"{site.url}/endless?chunk=1")).text


async def test_a_slow_document_meets_the_deadline():
    with pytest.raises(ToolError, match="took over"):
        await DocumentReader(seconds=0.5).text(pdf(b"BT /F1 9 Tf (slow) Tj ET " * 1_000_000))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps the memory")
async def test_a_greedy_document_meets_the_memory_limit():
    with pytest.raises(ToolError, match="too complex"):
        await DocumentReader().text(b"[" + b"{}," * 15_000_000 + b"0]")


async def test_a_private_address_needs_listing(start, site):
    assert "private address" in (await fetch(await start(), site.serve("/"))).text
    assert not site.requests


async def test_the_owners_list_is_not_for_others(bot, site):
    assert "private address" in (await fetch(bot, site.serve("/"), person="guest")).text
    assert not site.requests


async def test_a_redirect_is_checked_before_it_is_followed(bot, site):
    async with Site() as inner:
        assert "private address" in (await fetch(bot, site.serve("/", status=307, Location=inner.serve("/")))).text
        assert not inner.requests


async def test_the_connection_goes_straight_to_the_checked_address(bot, site, resolver, monkeypatch):
    site.serve("/", "direct")
    async with Site() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert "direct" in (await fetch(bot, f"http://site.test:{site.port}/")).text
        assert not proxy.requests
    assert resolver.asked == ["site.test"]
    assert site.requests[0].host == f"site.test:{site.port}"


async def test_a_cookie_lasts_for_one_fetch_and_one_host(bot, site):
    site.serve("/first", status=302, Location="/second", Set_Cookie="seen=1")
    site.serve("/second", status=302, Location=site.serve("/third", "end"))
    await fetch(bot, f"http://site.test:{site.port}/first")
    await bot.say("/new")
    await fetch(bot, f"http://site.test:{site.port}/third")
    assert [request.headers.get("Cookie") for request in site.requests] == [None, "seen=1", None, None]


async def test_after_outside_content_a_new_address_is_not_looked_up_without_approval(bot, site, resolver):
    _, second = await bot.use(call("web_fetch", url=site.serve("/", "hi")), call("web_fetch", url="secret.other.test"))
    assert "denied" in second.text
    assert "https://secret.other.test" in bot.channel.questions[0].text
    assert "secret.other.test" not in resolver.asked


def certify(name, path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return path


async def test_the_certificate_must_fit_each_name_even_at_one_address(start, site, tmp_path, monkeypatch):
    certificate, serving = certify("site.test", tmp_path / "site.pem"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(certificate)
    trusting = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr("golemcore.adapters.outbound.web.download.tls_context", lambda: trusting)
    await web.TCPSite(site._runner, "127.0.0.1", port := free_port(), ssl_context=serving).start()
    site.serve("/", status=302, Location=f"https://other.test:{port}/")
    result = await fetch(await start(TOOLS_ALLOWED_PRIVATE_HOSTS="127.0.0.1"), f"https://site.test:{port}/")
    assert "certificate that is not valid" in result.text
    assert [request.host for request in site.requests] == [f"site.test:{port}"]


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.0.0.1", "100.64.0.1", "169.254.0.1", "192.0.0.100", "224.0.0.1"),
        *("::1", "fd00::1", "fe80::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
async def test_one_private_address_among_public_ones_refuses_the_name(resolver, address):
    resolver.names |= {"public.test": ["93.184.215.14"], "mixed.test": ["93.184.215.14", address]}
    assert await Reach().addresses("public.test", 80) == ["93.184.215.14"]
    with pytest.raises(ToolError, match="private address"):
        await Reach().addresses("mixed.test", 80)


@pytest.mark.parametrize("entry", ["NAS.test", "nas.test:80", "10.0.0.7", "10.0.0.7:80", "10.0.0.0/8"])
async def test_the_ways_to_list_a_host(resolver, entry):
    resolver.names["nas.test"] = ["10.0.0.7"]
    assert await Reach((entry,)).addresses("nas.test", 80) == ["10.0.0.7"]
