"""Dates as exports write them, turned into the ISO 8601 text that SQLite's date functions read."""

import datetime
import re
from typing import Literal

Order = Literal["day-first", "month-first", "year-first"]

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_TIME = re.compile(r"(?:T|,? +)(\d{1,2}):(\d\d)(:\d\d(?:\.\d+)?)? ?(?:([AaPp])[Mm])? ?(Z|UTC|[-+]\d\d:?\d\d)?$")
_NUMERIC = re.compile(r"(\d{4}|\d\d?)([-/.年]) ?(\d\d?)(?:\2|月) ?(\d{4}|\d\d?)[.日]?")
_WEEKDAY = r"(?:[^\W\d]+, )?"
_NAMED = (
    re.compile(rf"{_WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th)?[-./ ]*(?P<month>[^\W\d]+)[-./, ]*(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"{_WEEKDAY}(?P<month>[^\W\d]+)[-./ ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+(?P<year>\d{{4}}|\d\d)"),
    re.compile(r"(?P<year>\d{4})[-/ ](?P<month>[^\W\d]+)[-/ ](?P<day>\d\d?)"),
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_SERIAL = re.compile(r"[1-7]\d{4}([.,]\d+)?")
_SERIAL_ZERO = datetime.datetime(1899, 12, 30)
_DATE_WORD = re.compile(
    r"(?<!to )\b(dated?|fecha)\b|datum|(buchungs|valuta)tag|^(data|dato|day|posted|valuta)$|日[期付]"
)
_LONGEST = 64


def names_a_date(column: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]", " ", column).casefold()
    return _DATE_WORD.search(words) is not None


def read_date(text: str, order: Order, expected: bool) -> str | None:
    """None if the text is not a date in that order. Spellings that could as well be a number, a version or a bank's
    sort code (45293, 20240102, 1.2.10, 20-12-34) count only where a date is `expected`."""
    if len(text) > _LONGEST:
        return None
    try:
        if expected and _SERIAL.fullmatch(text):
            seconds = round(float(text.replace(",", ".")) * 86400)
            return str(_SERIAL_ZERO + datetime.timedelta(seconds=seconds)).removesuffix(" 00:00:00")
        time = _TIME.search(text)
        day = _day(text[: time.start()] if time else text, order, expected)
        return f"{day} {_time(time)}" if time else str(day)
    except (ValueError, KeyError):
        return None


def _day(text: str, order: Order, expected: bool) -> datetime.date:
    if numeric := _NUMERIC.fullmatch(text):
        first, mark, second, third = numeric.groups()
        if len(first) == 4:
            return _date(first, second, third)
        if len(third) == 4 or mark == "/" or (mark == "." and len(text) == len("dd.mm.yy")) or expected:
            if order == "year-first":
                return _date(first, second, third)
            return _date(third, second, first) if order == "day-first" else _date(third, first, second)
    elif expected and (compact := _COMPACT.fullmatch(text)):
        return _date(*compact.groups())
    for pattern in _NAMED:
        if named := pattern.fullmatch(text):
            return _date(named["year"], _MONTHS[named["month"].lower()], named["day"])
    raise ValueError(text)


def _date(year: str, month: str | int, day: str) -> datetime.date:
    if len(year) == 1:
        raise ValueError(year)
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    return datetime.date(century + int(year), int(month), int(day))


def _time(written: re.Match[str]) -> str:
    hour, minute, seconds, half, offset = written.groups("")
    hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
    zone = "Z" if offset in ("Z", "UTC") else offset and f"{offset[:3]}:{offset[-2:]}"
    return f"{datetime.time(hours, int(minute)):%H:%M}{seconds or ':00'}{zone}"
