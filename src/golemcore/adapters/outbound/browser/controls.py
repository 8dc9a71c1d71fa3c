"""Fills and clicks one element of a page."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal

from playwright.async_api import ElementHandle

from golemcore.domain.errors import ToolError

PATIENCE_MS = 3000
KIND = """element => element.matches("select") ? "select"
    : element.matches("[type=checkbox], [type=radio], [role=checkbox], [role=radio], [role=switch]")
        || element.control?.matches("[type=checkbox], [type=radio]") ? "box"
    : element.isContentEditable || element.matches("textarea, input:not([type=submit], [type=button])") ? "text"
    : "other\""""
_OPTIONS = "select => [...select.options].map(option => option.label)"
_TICKS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Act = Literal["type", "choose", "press"]


@dataclass(frozen=True)
class PageControl:
    ref: int
    url: str
    kind: str
    element: ElementHandle
    acting: Callable[[int, Act], AbstractAsyncContextManager[None]]

    @property
    def takes_text(self) -> bool:
        return self.kind == "text"

    async def fill(self, value: str) -> None:
        async with self.acting(self.ref, "type" if self.takes_text else "choose"):
            if self.takes_text:
                await self.element.fill(value, timeout=PATIENCE_MS)
            elif self.kind == "select":
                await self.element.select_option(index=await self._options(value), timeout=PATIENCE_MS)
            elif self.kind != "box":
                raise ToolError(f"Ref {self.ref} cannot be filled. Use `click` for it.")
            elif (ticked := _TICKS.get(value.lower())) is None:
                raise ToolError(f"Ref {self.ref} is a check box or a radio button. Give true or false.")
            else:
                await self.element.set_checked(ticked, timeout=PATIENCE_MS)

    async def click(self) -> None:
        async with self.acting(self.ref, "press"):
            # Waiting for the next page is the tab's work, which has more patience.
            await self.element.click(timeout=PATIENCE_MS, no_wait_after=True)

    async def press_enter(self) -> None:
        async with self.acting(self.ref, "press"):
            await self.element.press("Enter", timeout=PATIENCE_MS, no_wait_after=True)

    async def _options(self, value: str) -> list[int]:
        """Matched here and not in the page, which must not see a value that nobody approved."""
        labels = [_plain(str(label)) for label in await self.element.evaluate(_OPTIONS)]
        wanted = [_plain(value)] if _plain(value) in labels else [_plain(part) for part in value.split("|")]
        if not set(wanted) <= set(labels):
            raise ToolError(f"Ref {self.ref} has no such option. Give a label as the page shows it.")
        return [labels.index(label) for label in wanted]


def _plain(label: str) -> str:
    return " ".join(label.casefold().split())
