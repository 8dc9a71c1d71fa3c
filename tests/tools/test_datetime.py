import pytest

from golemcore.testing import call


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "Friday 2030-05-17T09:30:00+00:00"),
        ({"time": "9:00", "timezone": "America/New_York", "to_timezone": "Asia/Tokyo"}, "2030-05-17T22:00:00+09:00"),
        ({"time": "2032-01-31", "months": 1}, "2032-02-29"),
        ({"time": "2030-03-30T12:00", "timezone": "Europe/Berlin", "days": 1}, "2030-03-31T12:00:00+02:00"),
        ({"time": "2030-03-30T12:00", "timezone": "Europe/Berlin", "hours": 24}, "2030-03-31T13:00:00+02:00"),
        ({"until": "2030-12-25"}, "222 days"),
        ({"timezone": "Lisbon"}, "IANA"),
        ({"time": "next week"}, "Write it like"),
        ({"days": 10**12}, "no usable time"),
    ],
)
async def test_datetime(bot, arguments, expected):
    assert expected in (await bot.use(call("datetime", **arguments)))[0].text
