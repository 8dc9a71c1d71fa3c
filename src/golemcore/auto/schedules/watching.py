"""Polls the pages of watches beside the scheduler, which must not wait for a site."""

import asyncio
import difflib
import hashlib
import logging
from collections.abc import Collection
from dataclasses import dataclass

from golemcore.auto.schedules.model import Schedule
from golemcore.domain.errors import GolemError
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.safety import Mask
from golemcore.domain.ports.web import Pages
from golemcore.domain.windows import shorten
from golemcore.security.addresses import AddressGuard
from golemcore.security.unicode import reveal

log = logging.getLogger(__name__)

POLLS_AT_ONCE = 4
LONGEST_PAGE, LONGEST_CHANGE = 100_000, 4000


@dataclass(frozen=True)
class Look:
    page: str = ""
    change: str = ""
    failure: str = ""


class Polls:
    """A poll only reads, so one that a restart cuts off is simply made again."""

    def __init__(self, web: Pages, guard: AddressGuard, mask: Mask) -> None:
        self._web = web
        self._guard = guard
        self._mask = mask
        self._polls: dict[str, asyncio.Task[Look]] = {}
        self._room = asyncio.Semaphore(POLLS_AT_ONCE)

    def drive(self, job: Schedule) -> Look | None:
        """Start this occurrence's poll unless it has been started, and return what it saw once it has ended."""
        if not (poll := self._polls.get(job.run_name)):
            poll = self._polls[job.run_name] = asyncio.create_task(self._look(job))
        return poll.result() if poll.done() else None

    def keep_only(self, runs: Collection[str]) -> None:
        for name in self._polls.keys() - runs:
            self._polls.pop(name).cancel()

    async def close(self) -> None:
        polls = list(self._polls.values())
        self.keep_only(())
        await asyncio.gather(*polls, return_exceptions=True)

    async def _look(self, job: Schedule) -> Look:
        try:
            async with self._room:
                page = await self._web.fetch(job.url, self._guard.reach(Turn.background(job.chat.owner, "watch")))
            return await asyncio.to_thread(self._compared, job.page, page.text)
        except GolemError as error:
            return Look(failure=str(error))
        except Exception:
            log.exception("The watch %s met a bug", job.id)
            return Look(failure="Something went wrong on my side, and the log says what.")

    def _compared(self, before: str | None, text: str) -> Look:
        lines = (" ".join(line.split()) for line in self._mask(reveal(text)).splitlines())
        page = "\n".join(filter(None, lines)).encode(errors="replace").decode()
        if rest := page[LONGEST_PAGE:]:
            digest = hashlib.sha256(rest.encode()).hexdigest()[:16]
            page = f"{page[:LONGEST_PAGE]}\n[the rest of the page, too long to show, has the checksum {digest}]"
        if before is None or before == page:
            return Look(page)
        _, _, *difference = difflib.unified_diff(_pieces(before), _pieces(page), n=1, lineterm="")
        return Look(page, shorten("\n".join(difference), LONGEST_CHANGE))


def _pieces(page: str) -> list[str]:
    """Compact JSON is one long line, in which a change would be lost, so such a line is cut at its commas."""
    return [piece for line in page.split("\n") for piece in (_at_commas(line) if len(line) > 1000 else [line])]


def _at_commas(line: str) -> list[str]:
    return line.replace(",", ",\n").split("\n")
