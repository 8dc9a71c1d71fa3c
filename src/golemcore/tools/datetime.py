"""The time now, zone conversion and date arithmetic."""

import calendar
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field

from golemcore.domain.errors import ToolError
from golemcore.domain.ports.clock import Clock
from golemcore.domain.tools import Invocation
from golemcore.setting_types import known_zone


async def datetime_(
    invocation: Invocation,
    time: Annotated[str | None, Field(description="ISO 8601; default now")] = None,
    timezone: Annotated[str | None, Field(description="IANA zone of `time`")] = None,
    to_timezone: str | None = None,
    months: int = 0,
    days: int = 0,
    hours: float = 0,
    until: Annotated[str | None, Field(description="ISO 8601; gives the distance")] = None,
    *,
    clock: Clock,
) -> str:
    """Tell the time, convert it between zones, add months, days or hours, or measure the time until a date."""
    try:
        now = clock.now(known_zone(timezone) if timezone else invocation.turn.preferences.timezone)
        zone = clock.now(known_zone(to_timezone)).tzinfo if to_timezone else now.tzinfo
    except ValueError as error:
        raise ToolError(f"Unknown zone: {error}.") from None
    try:
        moment = _months_later(_parsed(time, now) if time else now, months) + timedelta(days=days)
        # Days follow the wall clock across a clock change, while hours really pass.
        moment = (moment.astimezone(UTC) + timedelta(hours=hours)).astimezone(zone)
        text = f"{moment:%A} {moment.isoformat(timespec='seconds')} ({zone})"
        if until:
            end = _parsed(until, now).astimezone(zone)
            elapsed = (end.timestamp() - moment.timestamp()) / 3600
            text += f"\nUntil {end:%A} {end.isoformat()}: {(end.date() - moment.date()).days} days, {elapsed:.2f} hours"
    except (ValueError, OverflowError) as error:
        raise ToolError(f"That is no usable time ({error}). Write it like 2030-05-17T09:30.") from None
    return text


def _parsed(text: str, now: datetime) -> datetime:
    moment = datetime.fromisoformat(f"{now:%Y-%m-%d}T{text.zfill(5)}" if ":" in text[:3] else text)
    return moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)


def _months_later(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year=year, month=month + 1, day=min(moment.day, calendar.monthrange(year, month + 1)[1]))
