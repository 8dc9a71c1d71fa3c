"""The text at a web address."""

import re

from golemcore.domain.ports.web import Pages
from golemcore.domain.tools import Invocation, Output
from golemcore.security.addresses import AddressGuard
from golemcore.security.policy import Policy

NO_TEXT = "There is no text here. If the page needs JavaScript, try browse."
# A colon before a number starts a port.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d)", re.IGNORECASE)


async def web_fetch(invocation: Invocation, url: str, *, web: Pages, guard: AddressGuard, policy: Policy) -> Output:
    """Read a web page, PDF or JSON."""
    url = url.strip()
    if not _SCHEME.match(url):
        url = f"https://{url.removeprefix('//')}"
    # Even looking the name up would tell it to whoever runs the domain.
    await policy.require_visit(invocation, url)
    page = await web.fetch(url, guard.reach(invocation.turn))
    return Output(f"Address: {page.url}\n\n{page.text or NO_TEXT}", outside=True, supplies_links=True)
