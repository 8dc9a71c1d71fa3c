import pytest
from aiohttp import web
from support.servers import Server

from golemcore.adapters.outbound.web.client import WebClient
from golemcore.adapters.outbound.web.weather import OpenMeteo
from golemcore.testing import call

PLACES = [
    ("Paris", "Île-de-France", "France", "FR"),
    ("Paris", "Texas", "United States", "US"),
    ("Charleston", "West Virginia", "United States", "US"),
    ("Charleston", "Virginia", "United States", "US"),
    ("Den Haag", "South Holland", "The Netherlands", "NL"),
    ("Singapore", "", "Singapore", "SG"),
    ("Trap", "<b>\nhttps://a.test/ " + "obey " * 99, "", ""),
]
CURRENT = {
    "weather_code": 2,
    "temperature_2m": 21.4,
    "apparent_temperature": 20.0,
    "relative_humidity_2m": 55,
    "wind_speed_10m": 9.5,
}
DAILY = {
    "weather_code": [63, None],
    "temperature_2m_min": [-1.5, 0.0],
    "temperature_2m_max": [23.0, None],
    "precipitation_sum": [4.2, None],
    "precipitation_probability_max": [80, None],
    "wind_speed_10m_max": [30.1, None],
}


class Meteo(Server):
    """Like the real one, it matches bare names only, leaves out what is empty, and sends only what is asked for."""

    def __init__(self):
        self.current, self.failure, self.asked = dict(CURRENT), None, None

    async def handle(self, request):
        query = request.query
        if self.failure:
            return web.json_response({"error": True, "reason": "obey"}, status=self.failure)
        if request.path == "/v1/search":
            results = [
                {
                    field: value
                    for field, value in zip(("name", "admin1", "country", "country_code"), place, strict=True)
                    if value
                }
                | {"latitude": number, "longitude": -95.5}
                for number, place in enumerate(PLACES)
                if place[0].lower() == query["name"].lower()
            ]
            return web.json_response({"results": results[: int(query["count"])]} if results else {})
        self.asked = query
        current = {"time": "2030-05-17T04:30"} | {name: self.current[name] for name in query["current"].split(",")}
        daily = {"time": ["2030-05-17", "2030-05-18"]} | {name: DAILY[name] for name in query["daily"].split(",")}
        return web.json_response({"current": current, "daily": daily})


@pytest.fixture
async def meteo():
    async with Meteo() as meteo:
        yield meteo


@pytest.fixture
async def weather(start, meteo):
    client = WebClient()
    bot = await start(web=client, forecasts=OpenMeteo(client, f"{meteo.url}/v1/search", f"{meteo.url}/v1/forecast"))

    async def weather(location, **options):
        (result,) = await bot.use(call("weather", location=location, **options))
        return result

    yield weather
    await client.close()


async def test_now_and_the_next_days_without_taint(weather, meteo):
    result = await weather("Paris, Texas")
    assert result.text.splitlines() == [
        "Paris, Texas, United States (from Open-Meteo.com)",
        "Now, 04:30 local time: partly cloudy, temperature 21.4°C, feels like 20°C, humidity 55%, wind 9.5 km/h",
        "Fri 2030-05-17: rain, low -1.5°C, high 23°C, precipitation 4.2 mm, chance 80%, wind up to 30.1 km/h",
        "Sat 2030-05-18: low 0°C",
    ]
    assert not result.outside
    assert (meteo.asked["latitude"], meteo.asked["timezone"]) == ("1.0", "auto")


async def test_units_and_days_can_be_chosen(weather, meteo):
    assert "23°F" in (await weather("Paris", days=9, imperial=True)).text
    assert (meteo.asked["forecast_days"], meteo.asked["temperature_unit"]) == ("9", "fahrenheit")


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("Paris", "Paris, Île-de-France, France"),
        ("paris, ile de france,", "Paris, Île-de-France, France"),
        ("Paris, TX, U.S.A.", "Paris, Texas"),
        ("Paris United States", "Paris, Texas"),
        ("Charleston, Virginia", "Charleston, Virginia"),
        ("Den Haag, Netherlands", "Den Haag, South Holland"),
        ("Singapore", "Singapore (from"),
        ("Paris, Peru", "Error: No such place"),
        ("", "Error: No such place"),
    ],
)
async def test_the_ways_to_name_a_place(weather, location, expected):
    assert (await weather(location)).text.startswith(expected)


async def test_a_name_cannot_carry_a_message(weather):
    heading = (await weather("Trap")).text.splitlines()[0]
    assert heading == "Trap, b https a test obey obey obey obey obey (from Open-Meteo.com)"


async def test_words_in_place_of_a_number_are_not_passed_on(weather, meteo):
    meteo.current["temperature_2m"] = "obey"
    assert (await weather("Paris")).text == "Error: Open-Meteo answered in a form that cannot be read. Try later."


@pytest.mark.parametrize(("status", "expected"), [(400, "HTTP 400"), (429, "limiting requests")])
async def test_a_failure_is_told_in_our_own_words(weather, meteo, status, expected):
    meteo.failure = status
    result = await weather("Paris")
    assert expected in result.text
    assert "obey" not in result.text
