"""Reads the ISO 8601 texts of Cypher's temporal values. Python's own parser accepts too few of them before 3.11."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa

_BELOW_MICROSECONDS = re.compile(r"(?<=\.\d{6})\d+")
_DURATION = re.compile(r"P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?T?(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?")


def _normalize_iso_text(text: str) -> str:
    return (_BELOW_MICROSECONDS.sub("", text) if "." in text else text).replace("Z", "+00:00")


def _has_python_year(text: str) -> bool:
    return text[0] not in "+-" and not text.startswith("0000")


def get_zone_name(value: date | time) -> str | None:
    """Returns the name of a zone of zoneinfo or pytz."""
    zone = getattr(value, "tzinfo", None)
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def parse_date(text: str) -> date | str:
    return date.fromisoformat(text) if _has_python_year(text) else text


def parse_time(text: str) -> time:
    return time.fromisoformat(_normalize_iso_text(text))


def parse_datetime(text: str) -> datetime | str:
    if not _has_python_year(text):
        return text
    timestamp, _, zone = text.partition("[")
    value = datetime.fromisoformat(_normalize_iso_text(timestamp))
    if not zone:
        return value
    local = value.replace(tzinfo=ZoneInfo(zone[:-1]))  # astimezone would overflow in the years 1 and 9999
    for candidate in local, local.replace(fold=1):
        if candidate.utcoffset() == value.utcoffset():
            return candidate
    return value  # Python's zone database disagrees with the engine's, and the instant matters more


def parse_duration(text: str) -> object:
    match = _DURATION.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not a duration")
    *integer_fields, seconds = match.groups("0")
    years, months, days, hours, minutes = map(int, integer_fields)
    months += 12 * years
    nanoseconds = (hours * 60 + minutes) * 60 * 10**9 + round(float(seconds) * 1e9)  # under a minute, so exact
    if months == 0:
        with suppress(OverflowError):
            return timedelta(days=days, microseconds=nanoseconds // 1000)
    return pa.MonthDayNano((months, days, nanoseconds))
