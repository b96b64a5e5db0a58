"""Converts columns of the extension types for `to_pandas`, which would otherwise lose digits or return numbers as text."""

from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

# The sets of Python types that one Arrow type can hold.
_NATIVE_TYPE_SETS: tuple[set[type], ...] = ({int, float}, {int, Decimal}, {datetime}, {timedelta})


class PandasConverter:
    """Implements the protocol that pyarrow expects of the result of `to_pandas_dtype`."""

    def __from_arrow__(self, column: pa.Array | pa.ChunkedArray) -> object:
        import pandas as pd  # optional, and installed if this runs

        if pa.types.is_string(column.type.storage_type) and (native := convert_to_native(column.to_pylist())) is not None:
            return pd.arrays.ArrowExtensionArray(native)
        # NumPy-backed structs would turn an integer field with nulls into floats.
        return pd.arrays.ArrowExtensionArray(column.cast(_strip_extensions(column.type)))


def convert_to_native(values: list[Any]) -> pa.Array | None:
    """Returns `values` as an array of numbers, timestamps or durations, or None if no such type holds them all."""
    types = {type(value) for value in values if value is not None}
    is_naive = {value.tzinfo is None for value in values if isinstance(value, datetime)}
    if types and len(is_naive) < 2 and any(types <= native for native in _NATIVE_TYPE_SETS):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
    return None


def _strip_extensions(data_type: pa.DataType) -> pa.DataType:
    if isinstance(data_type, pa.BaseExtensionType):
        return _strip_extensions(data_type.storage_type)
    if pa.types.is_struct(data_type):
        return pa.struct([field.with_type(_strip_extensions(field.type)) for field in data_type])
    if pa.types.is_list(data_type):
        return pa.list_(_strip_extensions(data_type.value_type))
    return data_type
