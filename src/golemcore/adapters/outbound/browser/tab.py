"""A conversation's current page, and the windows that its clicks opened."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from playwright.async_api import Dialog, Error, Frame, Page, Request, Response

from golemcore.adapters.outbound.browser import failures
from golemcore.adapters.outbound.browser.controls import KIND, Act, PageControl
from golemcore.adapters.outbound.browser.failures import quietly
from golemcore.adapters.outbound.browser.profile import WIDTH, Profile
from golemcore.adapters.outbound.browser.traffic import settling
from golemcore.domain.errors import ToolError

STEP_SECONDS: float = 30
FRAME_SECONDS = 2
MOST_WINDOWS = 3
MOST_FRAMES = 10
MOST_NOTES = 5
LONGEST_TEXT = 500_000
TALLEST_SCREENSHOT = 4000
REF = "data-golem-ref"
_OUTLINE = Path(__file__).with_name("outline.js").read_text(encoding="utf-8")
_HTML = "longest => document.documentElement.outerHTML.slice(0, longest + 1)"
_WEB = ("http://", "https://")


class PageTab:
    def __init__(self, profile: Profile) -> None:
        self.was_typed_into = False
        self._profile = profile
        self._windows: list[Page] = []
        """The last one that is still open is the current page."""
        self._held = asyncio.Lock()
        self._next_ref = 1
        self._takes_popup = False
        self._notes: list[str] = []
        self._failure: str | None = None

    @property
    def is_held(self) -> bool:
        return self._held.locked()

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        async with self._held:
            try:
                yield
            except asyncio.CancelledError:
                await self.close()
                raise

    async def close(self) -> None:
        windows, self._windows = self._windows, []
        await asyncio.shield(asyncio.gather(*map(_close, windows)))

    async def open(self, url: str) -> None:
        """In a new page, so that one which hangs is left behind."""
        await self.close()
        self.was_typed_into, self._next_ref, self._notes, self._failure = False, 1, [], None
        async with self._step():
            self._adopt(page := await self._profile.new_page(self._take_popup))
            async with settling(self._profile.context):
                try:
                    await page.goto(url, wait_until="domcontentloaded")
                except Error as error:
                    code = error.message.partition(" at ")[0].partition("\n")[0]
                    if "interrupted by another navigation" not in error.message:
                        await self.close()
                        is_file = "Download is starting" in code or "ERR_ABORTED" in code
                        cause = failures.DOWNLOAD if is_file else self._failure or failures.load_failure(code)
                        raise ToolError(cause) from None
            await self._arrive()

    async def control(self, ref: int) -> PageControl:
        async with self._step():
            for frame in self._frames():
                async with quietly(STEP_SECONDS if frame.parent_frame is None else FRAME_SECONDS):
                    if element := await frame.query_selector(f'[{REF}="{ref}"]:visible'):
                        url = _url_of(frame)
                        # This fails if the frame has moved on, so the address is that of the element's own document.
                        return PageControl(ref, url, str(await element.evaluate(KIND)), element, self._acting)
        raise ToolError(failures.NO_REF.format(ref=ref))

    async def heading(self) -> str:
        title = ""
        async with quietly(FRAME_SECONDS):
            title = await self._page.title()
        notes, self._notes = self._notes, []
        return "\n".join(filter(None, [title[:200], self._page.url[:2000], *notes]))

    async def text(self) -> str:
        async with self._step():
            try:
                parts = [await self._outline(self._page.main_frame)]
            except Error:
                # The page moved on while it was being read.
                await self._arrive()
                parts = [await self._outline(self._page.main_frame)]
            for frame in self._frames()[1:]:
                async with quietly(FRAME_SECONDS):
                    if await (await frame.frame_element()).is_visible() and (text := await self._outline(frame)):
                        parts.append(f"In a frame from {_url_of(frame)[:200]}\n{text}")
        return _bounded("\n\n".join(parts)) or "The page shows no text. Look again, or take a screenshot."

    async def html(self) -> str:
        async with self._step():
            return _bounded(str(await self._page.evaluate(_HTML, LONGEST_TEXT)))

    async def screenshot(self) -> bytes:
        async with self._step():
            return await self._page.screenshot(
                full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": TALLEST_SCREENSHOT}
            )

    @property
    def _page(self) -> Page:
        self._windows = [window for window in self._windows if not window.is_closed()]
        if not self._windows:
            raise ToolError(failures.NO_PAGE)
        return self._windows[-1]

    def _frames(self) -> list[Frame]:
        """The page itself comes first."""
        return [frame for frame in self._page.frames if not frame.url.startswith("chrome-error:")][: 1 + MOST_FRAMES]

    async def _outline(self, frame: Frame) -> str:
        given = {"attribute": REF, "next": self._next_ref, "longest": LONGEST_TEXT}
        text, following = await frame.evaluate(_OUTLINE, given)
        self._next_ref = max(self._next_ref, int(following))
        return str(text)

    @asynccontextmanager
    async def _step(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(STEP_SECONDS):
                yield
        except TimeoutError:
            await self.close()
            raise ToolError(failures.TOO_SLOW.format(seconds=STEP_SECONDS)) from None
        except Error:
            await self.close()
            raise ToolError(failures.CRASHED) from None

    @asynccontextmanager
    async def _acting(self, ref: int, act: Act) -> AsyncIterator[None]:
        self.was_typed_into |= act == "type"
        self._takes_popup, self._failure = act == "press", None
        try:
            async with self._step():
                async with settling(self._profile.context, briefly=act != "press"):
                    try:
                        yield
                    except Error:
                        raise ToolError(failures.STUCK.format(ref=ref)) from None
                await self._arrive()
        finally:
            self._takes_popup = False

    async def _arrive(self) -> None:
        # Chromium holds a script back while a navigation is pending, so this waits for a slow next page too.
        with suppress(Error):
            await self._page.evaluate("0")
        await self._page.wait_for_load_state("domcontentloaded")
        if not (page := self._page).url.startswith(_WEB):
            await _close(page)
            failed = page.url.startswith("chrome-error:")
            raise ToolError(self._failure or failures.load_failure("") if failed else failures.NOT_WEB)

    def _take_popup(self, page: Page) -> bool:
        """One for each click, and none that a page opens by itself."""
        wanted, self._takes_popup = self._takes_popup, False
        if wanted and sum(not window.is_closed() for window in self._windows) < MOST_WINDOWS:
            self._adopt(page)
            return True
        self._note("A new window was closed. To see a link's page, open its address.")
        return False

    def _adopt(self, page: Page) -> None:
        self._windows.append(page)
        page.on("dialog", self._dismiss)
        page.on("download", lambda _: self._note("A download was refused. Try web_fetch for the file."))
        page.on("response", self._note_status)
        page.on("requestfailed", self._note_failure)

    async def _dismiss(self, dialog: Dialog) -> None:
        async with quietly():
            # Dismissing "Leave this page?" would keep us on it for good.
            if dialog.type == "beforeunload":
                await dialog.accept()
            else:
                self._note(f"A dialog was dismissed: {dialog.message[:200]}")
                await dialog.dismiss()

    def _note_status(self, response: Response) -> None:
        if response.status >= 400 and _loads_page(response.request):
            self._note(f"The site answered with status {response.status}.")

    def _note_failure(self, request: Request) -> None:
        if _loads_page(request):
            self._failure = self._profile.proxy.refusal(request.url) or failures.load_failure(request.failure or "")

    def _note(self, text: str) -> None:
        if text not in self._notes and len(self._notes) < MOST_NOTES:
            self._notes.append(text)


async def _close(page: Page) -> None:
    async with quietly():
        await page.close()


def _loads_page(request: Request) -> bool:
    return request.is_navigation_request() and request.frame.parent_frame is None


def _url_of(frame: Frame) -> str:
    """A frame with no address of its own was written by the one around it."""
    return frame.url if frame.url.startswith(_WEB) or not frame.parent_frame else _url_of(frame.parent_frame)


def _bounded(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}\n(The rest of the page is left out.)"
