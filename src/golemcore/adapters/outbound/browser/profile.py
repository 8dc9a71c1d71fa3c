"""One person's cookies and storage, behind a proxy of their own."""

import asyncio
from collections.abc import Callable
from typing import Self

from playwright.async_api import Browser, BrowserContext, Page

from golemcore.adapters.outbound.browser.failures import quietly
from golemcore.adapters.outbound.browser.proxy import USER, Proxy
from golemcore.domain.ports.web import Reach

WIDTH, HEIGHT = 1280, 800

OnPopup = Callable[[Page], bool]
"""Says whether the tab takes a window that one of its pages opened."""


class Profile:
    def __init__(self, context: BrowserContext, proxy: Proxy) -> None:
        self.context = context
        self.proxy = proxy
        self._wanted: dict[Page, OnPopup] = {}
        self._opening = asyncio.Lock()
        context.on("page", self._close_unless_wanted)

    @classmethod
    async def create(cls, browser: Browser, reach: Reach) -> Self:
        proxy = Proxy(reach)
        server = await proxy.start()
        try:
            context = await browser.new_context(
                # Without this rule, Chromium goes to loopback and link-local addresses directly.
                proxy={"server": server, "username": USER, "password": proxy.password, "bypass": "<-loopback>"},
                viewport={"width": WIDTH, "height": HEIGHT},
                accept_downloads=False,
                service_workers="block",
            )
        except BaseException:
            await proxy.close()
            raise
        # Each step has one deadline of ours, however many calls it takes.
        context.set_default_timeout(0)
        return cls(context, proxy)

    async def new_page(self, on_popup: OnPopup) -> Page:
        async with self._opening:
            page = await self.context.new_page()
            self._keep(page, on_popup)
            return page

    async def close(self) -> None:
        await self.proxy.close()
        async with quietly():
            await self.context.close()

    def _keep(self, page: Page, on_popup: OnPopup) -> None:
        self._wanted = {kept: tab for kept, tab in self._wanted.items() if not kept.is_closed()} | {page: on_popup}

    async def _close_unless_wanted(self, page: Page) -> None:
        """Also catches a page whose call was cancelled while it was being made."""
        async with self._opening:
            if page in self._wanted:
                return
        async with quietly():
            opener = await page.opener()
            if opener and (on_popup := self._wanted.get(opener)) and on_popup(page):
                self._keep(page, on_popup)
            else:
                await page.close()
