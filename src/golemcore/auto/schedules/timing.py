"""When a schedule fires. Moments are in UTC, because two times in one zone compare by their wall clocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from golemcore.domain.errors import RefusalError
from golemcore.setting_types import known_zone

UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
SHORTEST_INTERVAL, LONGEST_WAIT = 60, 3650 * UNITS["d"]
LONGEST_CRON = 200


@dataclass(frozen=True)
class Timing:
    zone: str
    start: datetime
    """The one time of a one-shot, and what an interval counts from."""
    every: int = 0
    cron: str = ""

    @property
    def repeats(self) -> bool:
        return bool(self.every or self.cron)

    def after(self, moment: datetime) -> datetime | None:
        if self.cron:
            return next((slot for slot in self._by_cron(moment) if slot > moment), None)
        if self.every:
            step = timedelta(seconds=self.every)
            return self.start + step * ((moment - self.start) // step + 1)
        return self.start if self.start > moment else None

    def slots(self, first: datetime | None, until: datetime) -> Iterator[datetime]:
        while first and first <= until:
            yield first
            first = self.after(first)

    def _by_cron(self, moment: datetime) -> Iterator[datetime]:
        from cronsim import CronSim

        # Given no zone, it knows nothing of clock changes, and so names each time on the wall once.
        wall = moment.astimezone(ZoneInfo(self.zone)).replace(tzinfo=None)
        return (_on_the_wall(slot, self.zone) for slot in CronSim(self.cron, wall))

    def __str__(self) -> str:
        if self.every:
            unit = next(unit for unit, seconds in UNITS.items() if self.every % seconds == 0)
            return f"every {self.every // UNITS[unit]}{unit}"
        return f"`{self.cron}` in {self.zone}" if self.cron else "once"


@dataclass(frozen=True)
class When:
    """A timing as someone gave it. Spans are in seconds."""

    at: str | None = None
    delay: float | None = None
    every: float | None = None
    cron: str | None = None
    zone: str | None = None

    def checked(self, now: datetime, usual_zone: str) -> Timing:
        if sum(given is not None for given in (self.at, self.delay, self.every, self.cron)) != 1:
            raise RefusalError("Say when in exactly one way: a time, an interval or a cron expression.")
        try:
            zone = known_zone(self.zone or usual_zone)
        except ValueError as error:
            raise RefusalError(f"I do not know that zone: {error}.") from None
        if self.cron is not None:
            return _checked_cron(Timing(zone, now, cron=" ".join(self.cron.split())))
        if self.every is not None:
            if not SHORTEST_INTERVAL <= self.every <= LONGEST_WAIT:
                raise RefusalError(f"An interval must be at least {SHORTEST_INTERVAL} seconds, and at most ten years.")
            return Timing(zone, now, every=round(self.every))
        wait = (self.delay or 0) if self.at is None else (_moment(self.at.strip(), now, zone) - now).total_seconds()
        if wait <= 0:
            raise RefusalError(f"That time is in the past; it is now {shown(now, zone)}.")
        if wait > LONGEST_WAIT:
            raise RefusalError("That time is more than ten years away; give an earlier one.")
        return Timing(zone, now + timedelta(seconds=wait))


def shown(moment: datetime, zone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M %Z}"


def _on_the_wall(wall: datetime, zone: str) -> datetime:
    """A repeated time means its first passing, and a skipped one the end of the gap."""
    place = ZoneInfo(zone)
    while (moment := wall.replace(tzinfo=place, fold=0).astimezone(UTC)).astimezone(place).replace(tzinfo=None) != wall:
        wall = wall.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return moment


def _moment(text: str, now: datetime, zone: str) -> datetime:
    try:
        if len(text) <= len("09:00") and ":" in text:
            today = datetime.combine(now.astimezone(ZoneInfo(zone)), time.fromisoformat(text.zfill(5)))
            moment = _on_the_wall(today, zone)
            return moment if moment > now else _on_the_wall(today + timedelta(days=1), zone)
        given = datetime.fromisoformat(text.upper())
        return given.astimezone(UTC) if given.tzinfo else _on_the_wall(given, zone)
    except (ValueError, OverflowError):
        raise RefusalError("I cannot read that time; write 09:00, 2030-05-17T09:00 or 2030-05-17T09:00:00Z.") from None


def _checked_cron(timing: Timing) -> Timing:
    from cronsim import CronSimError

    form = "write minute, hour, day, month and weekday, as in `0 9 * * 1-5`"
    # cronsim would take a sixth field for seconds.
    if len(timing.cron.split()) != 5 or len(timing.cron) > LONGEST_CRON:
        raise RefusalError(f"A cron expression has five short fields; {form}.")
    try:
        first = timing.after(timing.start)
    except CronSimError as error:
        raise RefusalError(f"That cron expression has a {str(error).lower()}; {form}.") from None
    if not first:
        raise RefusalError(f"That cron expression never comes due; {form}.")
    return timing
