"""A real browser, in which each conversation has one current page."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from golemcore.domain.ports.web import Reach


@dataclass(frozen=True)
class Visitor:
    owner: str
    """Whose cookies are used."""
    conversation: str
    reach: Reach


class Control(Protocol):
    """One element of one document, so what was approved for it cannot land on a page that loads later."""

    @property
    def url(self) -> str:
        """Of the page or frame that holds it."""

    @property
    def takes_text(self) -> bool:
        """Otherwise it offers choices, and the page never sees the value that picks one."""

    async def fill(self, value: str) -> None: ...

    async def click(self) -> None: ...

    async def press_enter(self) -> None: ...


class Tab(Protocol):
    """Its ToolErrors never quote the page."""

    @property
    def was_typed_into(self) -> bool:
        """Since an address was last opened."""

    async def open(self, url: str) -> None: ...

    async def control(self, ref: int) -> Control: ...

    async def heading(self) -> str:
        """The title and the address, and whatever happened that the page does not show."""

    async def text(self) -> str: ...

    async def html(self) -> str: ...

    async def screenshot(self) -> bytes: ...


class Browser(Protocol):
    def tab(self, visitor: Visitor) -> AbstractAsyncContextManager[Tab]:
        """The conversation's tab, for one call at a time. It is closed if that call is cancelled."""
