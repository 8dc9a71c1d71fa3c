"""Gets an address that anyone may have chosen, checking each hop before it connects."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import httpx

from golemcore.adapters.outbound.web.transfer import HEADERS, body_of
from golemcore.adapters.tls import tls_context
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.web import Reach

MOST_REDIRECTS = 10
CONNECT_SECONDS = 5
_PORTS = {"http": 80, "https": 443}
_ACCEPT = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
_ADVICE = {
    401: "The page needs a login.",
    403: "The site refuses this request. Try another source.",
    404: "There is no such page. Check the address, or search for it.",
    410: "The page is gone. Search for a copy.",
    429: "The site is limiting requests. Try later, or another source.",
}


@dataclass(frozen=True)
class Download:
    url: str
    content_type: str
    content: bytes


async def download(address: str, reach: Reach) -> Download:
    url = _fetchable(httpx.URL(), address, "That address")
    # Some sites set a cookie and redirect to see it. It lasts for this download alone.
    cookies = httpx.Cookies()
    for _ in range(MOST_REDIRECTS + 1):
        request = httpx.Request("GET", url, headers=HEADERS | _ACCEPT, cookies=cookies)
        addresses = await reach.addresses(url.raw_host.decode(), url.port or _PORTS[url.scheme])
        # A pool knows a connection by its address, so a shared one would lend one name's TLS session to another.
        # A bare transport also takes no proxy from the environment, which would resolve the name anew.
        async with httpx.AsyncHTTPTransport(verify=tls_context()) as transport:
            response = await _send(transport, request, addresses)
            if response.is_success:
                return Download(str(url), response.headers.get("Content-Type", ""), await body_of(response))
        if not response.has_redirect_location:
            advice = _ADVICE.get(response.status_code, "Try later, or another source.")
            raise ToolError(f"The site answered with HTTP {response.status_code}. {advice}")
        response.request = request
        cookies.extract_cookies(response)
        url = _fetchable(url, response.headers["Location"], "The address that the site redirects to")
    raise ToolError(f"The site redirected more than {MOST_REDIRECTS} times. Try another source.")


def _fetchable(base: httpx.URL, address: str, subject: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = base.join(address)
        if url.userinfo:
            raise ToolError(f"{subject} holds a user name or a password, and those are never sent.")
        if url.scheme in _PORTS and url.host and (url.port is None or 0 < url.port < 65536):
            return url.copy_with(fragment=None)
    raise ToolError(f"{subject} is not a valid http or https address.")


async def _send(
    transport: httpx.AsyncHTTPTransport, request: httpx.Request, addresses: Sequence[str]
) -> httpx.Response:
    """To the first address that answers, under the name that was asked for."""

    def pinned(address: str) -> httpx.Request:
        name = request.url.raw_host.decode().rstrip(".")
        extensions = {"sni_hostname": name, "timeout": {"connect": CONNECT_SECONDS}}
        return httpx.Request("GET", request.url.copy_with(host=address), headers=request.headers, extensions=extensions)

    for address in addresses[:-1]:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await transport.handle_async_request(pinned(address))
    return await transport.handle_async_request(pinned(addresses[-1]))
