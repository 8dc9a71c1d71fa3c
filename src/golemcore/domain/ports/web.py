"""Pages, search and the weather. A failure is a ToolError, which is trusted, so it never quotes the other side."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol


class Reach(Protocol):
    async def addresses(self, host: str, port: int) -> Sequence[str]:
        """The only addresses at which the host may be contacted. Raises a ToolError where it may not be."""


@dataclass(frozen=True)
class Page:
    url: str
    """Where the redirects ended."""
    text: str


class Pages(Protocol):
    async def fetch(self, url: str, reach: Reach) -> Page: ...


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


class Search(Protocol):
    async def find(self, query: str) -> Sequence[Hit]:
        """Best first. Empty only where the engine searched and found nothing."""


@dataclass(frozen=True)
class Place:
    name: str
    """With its region and country. It is short and plain, and so safe to show as our own words."""
    latitude: float
    longitude: float


@dataclass(frozen=True)
class Conditions:
    """At the place's own time. None is a value that the service lacks."""

    time: datetime
    sky: str
    temperature: float | None
    feels_like: float | None
    humidity: float | None
    wind: float | None


@dataclass(frozen=True)
class Day:
    day: date
    sky: str
    low: float | None
    high: float | None
    precipitation: float | None
    chance: float | None
    wind: float | None


@dataclass(frozen=True)
class Forecast:
    now: Conditions
    days: Sequence[Day]


class Forecasts(Protocol):
    async def locate(self, location: str) -> Place | None:
        """The likeliest place that fits all of what is said."""

    async def forecast(self, place: Place, days: int, *, imperial: bool) -> Forecast:
        """In °C, mm and km/h, or else in °F, inches and mph."""
