"""One running Chromium, and who has which tab in it."""

from pathlib import Path
from typing import Self

from playwright.async_api import Browser, Playwright, async_playwright

from golemcore.adapters.outbound.browser.failures import CRASHED, quietly
from golemcore.adapters.outbound.browser.launch import START_SECONDS, launch
from golemcore.adapters.outbound.browser.profile import Profile
from golemcore.adapters.outbound.browser.tab import PageTab
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.browser import Visitor
from golemcore.domain.ports.web import Reach

MOST_TABS = 8


class Instance:
    def __init__(self, playwright: Playwright, browser: Browser) -> None:
        self._playwright = playwright
        self._browser = browser
        # In a group, what the owner's turn opened on a private host must not pass to the next speaker.
        self._profiles: dict[tuple[str, Reach], Profile] = {}
        self._tabs: dict[Visitor, PageTab] = {}
        """The one used longest ago comes first."""

    @classmethod
    async def start(cls, program: Path | None) -> Self:
        playwright = await async_playwright().start()
        try:
            return cls(playwright, await launch(playwright.chromium, program))
        except BaseException:
            await playwright.stop()
            raise

    async def answers(self) -> bool:
        """Being connected is not enough: Chromium may hang, or Playwright's driver may have died."""
        async with quietly():
            await (await self._browser.new_browser_cdp_session()).detach()
            return True
        return False

    async def stop(self) -> None:
        for profile in self._profiles.values():
            await profile.proxy.close()
        async with quietly():
            await self._browser.close()
        # The driver kills a Chromium that has not closed within 30 seconds.
        async with quietly(35):
            await self._playwright.stop()

    async def tab(self, visitor: Visitor) -> PageTab:
        if visitor not in self._tabs and len(self._tabs) >= MOST_TABS:
            await self._close_oldest_tab()
        tab = self._tabs.pop(visitor) if visitor in self._tabs else PageTab(await self._profile(visitor))
        self._tabs[visitor] = tab
        return tab

    async def _profile(self, visitor: Visitor) -> Profile:
        if (key := (visitor.owner, visitor.reach)) not in self._profiles:
            async with quietly(START_SECONDS):
                self._profiles[key] = await Profile.create(self._browser, visitor.reach)
        if key not in self._profiles:
            raise ToolError(CRASHED)
        return self._profiles[key]

    async def _close_oldest_tab(self) -> None:
        oldest = next((visitor for visitor, tab in self._tabs.items() if not tab.is_held), None)
        if oldest is None:
            raise ToolError("The browser is busy with other conversations. Try again later, or use web_fetch.")
        await self._tabs.pop(oldest).close()
        if (key := (oldest.owner, oldest.reach)) not in {(visitor.owner, visitor.reach) for visitor in self._tabs}:
            await self._profiles.pop(key).close()
