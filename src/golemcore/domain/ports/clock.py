"""Time, so that tests can set it."""

from datetime import datetime
from typing import Protocol


class Clock(Protocol):
    def now(self, zone: str | None = None) -> datetime:
        """In that IANA zone, or else the configured one."""

    async def sleep(self, seconds: float) -> None: ...
