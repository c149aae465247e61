"""Parses the date formats of exports and spreadsheets."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from adrwatch.config.sources import DateOrder

_YEAR_LAST = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_JSON_DATE = re.compile(rb'": ?"(\d\d?\\?[/.-]\d\d?\\?[/.-]\d{2,4})[" ]')
_TEXT_AFTER_YEAR = re.compile(r"(?<=[/. -]\d{4})\D+$")  # such as the label of an adjacent link
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4}
_ZONE_HOURS |= {"CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def describe_ambiguity(text: str) -> str:
    date = next(_YEAR_LAST.finditer(text))[0]
    return f"The date {date} is ambiguous. Give --date-order day-first or month-first"


def detect_json_date_order(head: bytes) -> DateOrder | None:
    """Return the order of the first string value in `head` that is a date in one order only."""
    for match in _JSON_DATE.finditer(head):
        if len(orders := list_possible_orders(match[1].decode().replace("\\", ""))) == 1:
            return orders[0]
    return None


def list_possible_orders(text: str) -> tuple[DateOrder, ...]:
    """Return the orders that fit a date such as 01/02/2024, or none if the order is irrelevant."""
    if not (date := _YEAR_LAST.search(text)) or int(date[1]) == int(date[3]):
        return ()
    if int(date[1]) > 12 or (date[2] == "." and int(date[3]) <= 12):  # 1.2.2024 is European
        return ("day-first",)
    return ("month-first",) if int(date[3]) > 12 else ("day-first", "month-first")


@lru_cache(maxsize=8192)
def parse_date(text: str, order: DateOrder | None) -> datetime:
    """Raises ValueError with a reason that quotes nothing but a numeric date."""
    if text[4:5] == "-":
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    text = _TEXT_AFTER_YEAR.sub("", text[:100])
    if date := _YEAR_LAST.search(text):
        possible = list_possible_orders(text)
        if not order and len(possible) == 2:
            raise ValueError(describe_ambiguity(text))
        if order and int(date[3] if order == "day-first" else date[1]) > 12:
            raise ValueError(f"The date {date[0]} is not {order}. Check --date-order")
        order = order or next(iter(possible), None)
    with suppress(ValueError, OverflowError, OSError):
        if _NUMBER.fullmatch(text) and (timestamp := _parse_numeric_date(float(text))):
            return timestamp
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        parsed = parser.parse(
            re.sub(r"(?:GMT|UTC) ?(?=[+-])", "", text),  # dateutil reads GMT+2 as UTC-2
            default=datetime.min,
            dayfirst=date is not None and order == "day-first",
            tzinfos=_get_zone_offset,
        )
        if parsed.year > 1900:
            return parsed
    raise ValueError("The date format is not recognised. Use ISO 8601, such as 2024-01-31")


def _parse_numeric_date(number: float) -> datetime | None:
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for units_per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 < number / units_per_second < 1e10:
            return datetime.fromtimestamp(number / units_per_second, UTC)
    return None


def _get_zone_offset(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in _ZONE_HOURS:
        raise ValueError("Unknown time zone")
    return _ZONE_HOURS[name] * 3600
