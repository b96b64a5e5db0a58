"""Writes Python values in the JSON forms that docs/values.md specifies."""

import base64
import dataclasses
import json
import math
from datetime import date, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa

from ._results import Result, read_table
from ._temporal import get_zone_name
from ._values import Node, Path, Relationship


def to_json(value: object) -> str:
    """Returns the JSON of a result, as a list of rows, or of any value in one, such as a node.

    Decimals keep their digits. Temporal values are ISO 8601 strings, bytes are base64, and NaN and the infinities are strings.
    """
    if isinstance(value, Result):
        value = read_table(value).to_pylist(maps_as_pydicts="strict")
    return _encode_value(value)


def _encode_value(value: object) -> str:
    if (text := format_as_string(value)) is not None:
        return json.dumps(text, ensure_ascii=False)
    if isinstance(value, Node | Relationship | Path):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_encode_value(str(key))}: {_encode_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_encode_value, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def format_as_string(value: object) -> str | None:
    """Returns the content of the JSON string that represents `value`, or None if it has another JSON type."""
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, date | time):
        zone = get_zone_name(value)
        return value.isoformat() + ("" if zone in (None, "UTC") else f"[{zone}]")
    if isinstance(value, timedelta):
        return _format_duration(0, 0, value // timedelta(microseconds=1) * 1000 + getattr(value, "nanoseconds", 0))
    if isinstance(value, pa.MonthDayNano):
        return _format_duration(*value)
    return None


def _format_duration(months: int, days: int, nanoseconds: int) -> str:
    seconds = f"{Decimal(nanoseconds).scaleb(-9).normalize():f}"
    return "P" + (f"{months}M" if months else "") + (f"{days}D" if days else "") + f"T{seconds}S"
