"""The days that a query names."""

import re
from datetime import date, datetime, time, timedelta

from golemcore.adapters.outbound.recall.words import fold

Period = tuple[float, float]

_MONTHS = (
    "jan(?:uary)?|январ[ьяе]",
    "feb(?:ruary)?|феврал[ьяе]",
    "mar(?:ch)?|март[ае]?",
    "apr(?:il)?|апрел[ьяе]",
    "may|ма[ияе]",
    "june?|июн[ьяе]",
    "july?|июл[ьяе]",
    "aug(?:ust)?|август[ае]?",
    "sep(?:t|tember)?|сентябр[ьяе]",
    "oct(?:ober)?|октябр[ьяе]",
    "nov(?:ember)?|ноябр[ьяе]",
    "dec(?:ember)?|декабр[ьяе]",
)
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th)?", r"((?:19|20)\d\d)"
_WORDED = re.compile(
    rf"\b(?:(in|of|during|в) )?(?:{_DAY} (?:of )?)?({'|'.join(_MONTHS)})\b(?:\.? {_DAY}\b)?(?:,? ?{_YEAR}\b)?"
)
_NUMBERED = re.compile(rf"{_YEAR}-(\d\d)(?:-(\d\d))?|(?:{_YEAR}[年년] ?)?(\d\d?)[月월] ?(?:(\d\d?)[日号일])?")
_YEARS = re.compile(rf"(?<!\d){_YEAR}(?!\d)")
_DAYS_AGO = {
    r"yesterday|\bвчера|昨天|昨日": (1, 1),
    "last week|прошлои неделе|上周|先週": (14, 1),
    "last month|прошлом месяце|上个月|先月": (62, 1),
}
YEARS_BACK = 10


def periods(text: str, now: datetime) -> list[Period]:
    """Each from its first second to its last. A date without a year stands for that date in any recent year."""
    text = fold(text)
    named = [
        (year, next(n for n, name in enumerate(_MONTHS, 1) if re.fullmatch(name, month)), before or after)
        for preposition, before, month, after, year in _WORDED.findall(text)
        # Alone, "may" and "march" are seldom months.
        if preposition or before or after or year
    ]
    named += [(a or d, int(b or e), c or f) for a, b, c, d, e, f in _NUMBERED.findall(text)]
    spans = [
        span
        for year, month, day in named
        for candidate in ([int(year)] if year else range(now.year - YEARS_BACK, now.year + 1))
        if (span := _days(candidate, month, int(day or 0)))
    ] or [(date(int(year), 1, 1), date(int(year), 12, 31)) for year in _YEARS.findall(text)]
    spans = spans or [
        (now.date() - timedelta(first), now.date() - timedelta(last))
        for words, (first, last) in _DAYS_AGO.items()
        if re.search(words, text)
    ]
    return [(_second(first, time.min, now), _second(last, time.max, now)) for first, last in dict.fromkeys(spans)]


def _days(year: int, month: int, day: int) -> tuple[date, date] | None:
    try:
        first = date(year, month, day or 1)
    except ValueError:
        return None
    return first, first if day else (first + timedelta(31)).replace(day=1) - timedelta(1)


def _second(day: date, moment: time, now: datetime) -> float:
    return datetime.combine(day, moment, now.tzinfo).timestamp()
