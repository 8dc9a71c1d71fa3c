"""Tells when a page has done what an action set off."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import BrowserContext, Request

QUIET_SECONDS = 0.3
BRIEF_SECONDS = 0.05
LONGEST_SECONDS = 3


@asynccontextmanager
async def settling(context: BrowserContext, *, briefly: bool = False) -> AsyncIterator[None]:
    """Waits on leaving until the requests begun inside have ended. Some never do, so that wait is bounded."""
    pending: set[Request] = set()
    changed = asyncio.Event()

    def began(request: Request) -> None:
        pending.add(request)
        changed.set()

    def ended(request: Request) -> None:
        if request in pending:
            pending.remove(request)
            changed.set()

    context.on("request", began)
    context.on("requestfinished", ended)
    context.on("requestfailed", ended)
    try:
        yield
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_SECONDS):
                while True:
                    changed.clear()
                    await asyncio.sleep(BRIEF_SECONDS if briefly else QUIET_SECONDS)
                    if not pending and not changed.is_set():
                        break
    finally:
        context.remove_listener("request", began)
        context.remove_listener("requestfinished", ended)
        context.remove_listener("requestfailed", ended)
