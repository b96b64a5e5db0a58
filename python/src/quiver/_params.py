"""Encodes a query and its parameters for python/native/params.go."""

import array
import struct
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from ._temporal import get_zone_name

Params = Mapping[str, Any]

_pack_int = struct.Struct("=q").pack
_pack_tagged_int = struct.Struct("=cq").pack
_pack_tagged_float = struct.Struct("=cd").pack

_MIN_PACKED_LENGTH = 8  # a shorter list is faster to encode item by item


def encode_request(query: str, params: Params | None) -> bytes:
    if not isinstance(query, str):
        raise TypeError(f"the query must be a str, not {type(query).__name__}")
    if params is None:
        return _encode_text(query) + b"N"
    if not isinstance(params, dict | Mapping):
        raise TypeError(f"params must be a dict of names and values, not {type(params).__name__}")
    parts = [_encode_text(query), _pack_tagged_int(b"m", len(params))]
    for name, value in params.items():
        try:
            parts += _encode_key(name), _encode_value(value)
        except RecursionError:
            raise ValueError(f"parameter ${name} contains itself, or nests too deep") from None
        except TypeError as error:
            raise TypeError(f"parameter ${name}: {error}") from None
        except ValueError as error:
            raise ValueError(f"parameter ${name}: {error}") from None
    return b"".join(parts)


def _encode_value(value: object) -> bytes:
    kind = type(value)
    return (_ENCODERS.get(kind) or _find_encoder(kind))(value)


def _find_encoder(kind: type) -> Callable[[Any], bytes]:
    for base, encoder in _ENCODERS.items():
        if issubclass(kind, base):
            return encoder
    if hasattr(kind, "dtype") and hasattr(kind, "to_list"):  # a pandas or Polars series
        return lambda series: _encode_arrow(
            pa.chunked_array(series) if hasattr(series, "__arrow_c_stream__") else pa.array(series)
        )
    if kind.__name__ == "NAType":  # pandas' missing value
        return _ENCODERS[type(None)]
    raise TypeError(f"Cypher has no type for a {kind.__name__}")


def _encode_text(text: str) -> bytes:
    data = text.encode()
    return _pack_int(len(data)) + data


def _encode_buffer(tag: bytes, buffer: Any) -> bytes:
    data = memoryview(buffer)
    return _pack_tagged_int(tag, data.nbytes) + data


def _encode_ints(tag: bytes, *numbers: int) -> bytes:
    return tag + array.array("q", numbers).tobytes()


def _encode_key(key: object) -> bytes:
    if not isinstance(key, str):
        raise TypeError(f"a key must be a str, not {type(key).__name__}")
    return _encode_text(key)


def _encode_integer(number: int) -> bytes:
    try:
        return _pack_tagged_int(b"i", number)
    except struct.error:
        return _encode_scaled(number, 0)


def _encode_scaled(unscaled: int, scale: int) -> bytes:
    return b"n" + _encode_text(f"{unscaled:x}") + _pack_int(scale)


def _encode_decimal(number: Decimal) -> bytes:
    sign, digits, exponent = number.as_tuple()
    if not isinstance(exponent, int):
        return _encode_value(float(number))
    return _encode_scaled(int(Decimal((sign, digits, 0))), -exponent)


def _encode_map(entries: Mapping[object, object]) -> bytes:
    return _pack_tagged_int(b"m", len(entries)) + b"".join(
        [_encode_key(key) + _encode_value(item) for key, item in entries.items()]
    )


def _encode_list(items: Collection[Any]) -> bytes:
    if len(items) >= _MIN_PACKED_LENGTH:
        kinds = set(map(type, items))
        if kinds == {int}:
            with suppress(OverflowError):
                return _encode_buffer(b"I", array.array("q", items))
        elif kinds == {float}:
            return _encode_buffer(b"D", array.array("d", items))
        elif kinds == {str} and (joined := "\0".join(items)).count("\0") == len(items) - 1:
            return _encode_buffer(b"S", joined.encode())
        elif kinds == {dict} and len(set(map(len, items))) == 1:
            with suppress(KeyError):  # rows with the same keys go as columns, which may in turn be packed
                columns = {key: [row[key] for row in items] for key in next(iter(items))}
                return _pack_tagged_int(b"R", len(items)) + _encode_map(columns)
    return _pack_tagged_int(b"l", len(items)) + b"".join(map(_encode_value, items))


def _encode_ndarray(values: "np.ndarray[Any, Any]") -> bytes:
    kind = values.dtype.kind
    if isinstance(values, np.ma.MaskedArray):
        return _encode_value(values.tolist())
    if values.ndim == 0:
        return _encode_value(values[()])
    if values.ndim > 1:
        return _encode_list(list(np.asarray(values)))
    if kind in "mM":
        return _encode_list(list(values))
    if kind == "f":
        tag, dtype = (b"V", "float32") if values.itemsize <= 4 else (b"D", "float64")
        return _encode_buffer(tag, np.ascontiguousarray(values, dtype))
    if kind == "i" or (kind == "u" and values.itemsize < 8):
        return _encode_buffer(b"I", np.ascontiguousarray(values, "int64"))
    return _encode_list(values.tolist())


def _encode_numpy_scalar(value: "np.generic[Any]") -> bytes:
    if isinstance(value, np.complexfloating):
        return _encode_value(complex(value))
    if isinstance(value, np.floating):
        return _encode_value(float(value))
    if isinstance(value, np.datetime64 | np.timedelta64) and np.datetime_data(value.dtype)[0] == "ns":
        return _encode_value(pa.array(np.array([value]))[0])  # item() would give a bare count
    return _encode_value(value.item())


def _encode_arrow(values: Any) -> bytes:
    if values.null_count == 0 and (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        return _encode_ndarray(values.to_numpy())
    return _encode_list(values.to_pylist(maps_as_pydicts="strict"))


def _get_time_fields(value: time | datetime) -> tuple[int, ...]:
    return value.hour, value.minute, value.second, value.microsecond * 1000 + getattr(value, "nanosecond", 0)


def _encode_time(value: time) -> bytes:
    if value.tzinfo is None:
        return _encode_ints(b"t", *_get_time_fields(value))
    if (offset := value.utcoffset()) is None:
        raise ValueError(f"a time needs a fixed offset, which the zone {value.tzinfo} has only on a given date")
    return _encode_ints(b"o", *_get_time_fields(value), int(offset.total_seconds()))


def _encode_datetime(value: datetime) -> bytes:
    if value != value:  # pandas' NaT
        return b"N"
    fields = value.year, value.month, value.day, *_get_time_fields(value)
    if (offset := value.utcoffset()) is None:
        return _encode_ints(b"w", *fields)
    return _encode_ints(b"z", *fields, int(offset.total_seconds())) + _encode_text(get_zone_name(value) or "")


def _encode_timedelta(value: timedelta) -> bytes:
    return _encode_ints(
        b"p", 0, 0, value.days * 86400 + value.seconds, value.microseconds * 1000 + getattr(value, "nanoseconds", 0)
    )


# A subclass takes the first match, so each type comes before its bases.
_ENCODERS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: b"N",
    bool: lambda value: b"T" if value else b"F",
    int: _encode_integer,
    float: lambda value: _pack_tagged_float(b"f", value),
    str: lambda value: b"s" + _encode_text(value),
    **dict.fromkeys((bytes, bytearray, memoryview), lambda value: _encode_buffer(b"b", bytes(value))),
    Decimal: _encode_decimal,
    UUID: lambda value: _encode_value(str(value)),
    datetime: _encode_datetime,
    date: lambda value: _encode_ints(b"d", value.year, value.month, value.day),
    time: _encode_time,
    timedelta: _encode_timedelta,
    pa.MonthDayNano: lambda value: _encode_ints(b"p", value.months, value.days, *divmod(value.nanoseconds, 10**9)),
    **dict.fromkeys((list, tuple, set, frozenset, range), _encode_list),
    **dict.fromkeys((dict, Mapping), _encode_map),
    np.ndarray: _encode_ndarray,
    np.generic: _encode_numpy_scalar,
    **dict.fromkeys((pa.Array, pa.ChunkedArray), _encode_arrow),
    pa.Scalar: lambda value: _encode_value(value.as_py(maps_as_pydicts="strict")),
}
