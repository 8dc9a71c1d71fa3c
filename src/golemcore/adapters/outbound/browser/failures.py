"""What the model is told when a page fails. Playwright's own messages quote the page, so they are never passed on."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from golemcore.adapters.outbound.browser.proxy import DEAD_SITE

log = logging.getLogger(__name__)

NO_PAGE = "No page is open, or it was closed. Give `url` to open one."
CRASHED = "The page or the browser closed unexpectedly. Open the address again."
TOO_SLOW = "The page took more than {seconds:g} s, and was closed. Try again later, or use web_fetch."
NOT_WEB = "That led to something other than an http or https page, which was closed. Open another address."
DOWNLOAD = "That is a file to download, which the browser refuses. Try web_fetch."
NO_REF = "The current page has no ref {ref}. Call with no arguments to see its refs now."
STUCK = "Ref {ref} is gone, covered or disabled, or does not take that. Call with no arguments to see the page now."
_BY_CODE = {
    "CERT|SSL": "The site's certificate or encryption is not valid, so it was not opened. Tell the person.",
    "TOO_MANY_REDIRECTS": "The site redirects without end. Try another address.",
    "UNSAFE|INVALID_URL|UNKNOWN_URL": "Chromium refuses that address or its port. Check it, or try web_fetch.",
    "HTTP_RESPONSE_CODE|AUTH": "The site answered with an error, or wants a password. Try web_fetch to see which.",
}


def load_failure(code: str) -> str:
    """`code` is Chromium's, such as net::ERR_CERT_DATE_INVALID."""
    return next((text for pattern, text in _BY_CODE.items() if re.search(pattern, code)), DEAD_SITE)


@asynccontextmanager
async def quietly(seconds: float = 10) -> AsyncIterator[None]:
    """For work on what may be dead or hung already. A lost driver raises plain Exceptions."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except Exception as error:
        log.debug("The browser did not respond: %r", error)
