"""The weather at a place, now and in the next days."""

from typing import Annotated

from pydantic import Field

from golemcore.domain.errors import ToolError
from golemcore.domain.ports.web import Forecasts


async def weather(
    location: Annotated[str, Field(max_length=200, description='A town or postcode, as in "Paris, Texas"')],
    days: Annotated[int, Field(ge=1, le=16)] = 4,
    imperial: bool = False,
    *,
    forecasts: Forecasts,
) -> str:
    """The weather now, and the forecast of temperature, rain, snow and wind from today on."""
    if not (place := await forecasts.locate(location)):
        raise ToolError("No such place was found. Give a nearby town, with its region or country in full, in English.")
    forecast = await forecasts.forecast(place, days, imperial=imperial)
    degrees, depth, speed = ("°F", " in", " mph") if imperial else ("°C", " mm", " km/h")
    now = forecast.now
    lines = [
        f"{place.name} (from Open-Meteo.com)",
        _line(
            f"Now, {now.time:%H:%M} local time",
            now.sky,
            ("temperature", now.temperature, degrees),
            ("feels like", now.feels_like, degrees),
            ("humidity", now.humidity, "%"),
            ("wind", now.wind, speed),
        ),
    ]
    lines += [
        _line(
            f"{day.day:%a %Y-%m-%d}",
            day.sky,
            ("low", day.low, degrees),
            ("high", day.high, degrees),
            ("precipitation", day.precipitation, depth),
            ("chance", day.chance, "%"),
            ("wind up to", day.wind, speed),
        )
        for day in forecast.days
    ]
    return "\n".join(lines)


def _line(when: str, sky: str, *readings: tuple[str, float | None, str]) -> str:
    known = [f"{name} {value:g}{unit}" for name, value, unit in readings if value is not None]
    return f"{when}: {', '.join(filter(None, [sky, *known])) or 'no data'}"
