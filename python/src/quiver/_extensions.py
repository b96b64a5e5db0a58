"""Registers the extension types with pyarrow, so that `to_pylist` and `as_py` return Python values."""

from itertools import pairwise
from typing import Any

import pyarrow as pa

from ._pandas import PandasConverter
from ._values import DECODERS

_PREFIX = "quiver."
_TAGS = "value", "time", "localdatetime", "datetime", "duration", "node", "relationship", "path"


class _Scalar(pa.ExtensionScalar):  # type: ignore[misc]
    def as_py(self, **options: Any) -> object:
        stored = self.value
        return None if stored is None else DECODERS[self.type.tag](stored.as_py(**options))


class _Array(pa.ExtensionArray):  # type: ignore[misc]
    def to_pylist(self, **options: Any) -> list[object]:
        decode = DECODERS[self.type.tag]
        return [None if stored is None else decode(stored) for stored in _to_list(self.storage, options)]


def _to_list(array: pa.Array, options: dict[str, Any]) -> list[Any]:
    """Converts column by column. pyarrow converts cell by cell, which is many times slower for nested values."""
    data_type = array.type
    rows: list[Any]
    if pa.types.is_struct(data_type):
        names, columns = [field.name for field in data_type], [_to_list(column, options) for column in array.flatten()]
        rows = [{} for _ in range(len(array))]
        for name, column in zip(names, columns, strict=True):
            for row, value in zip(rows, column, strict=True):
                row[name] = value
    elif pa.types.is_list(data_type) and len(array) > 0:
        offsets = array.offsets.to_numpy()
        items = _to_list(array.values[offsets[0] : offsets[-1]], options)
        rows = [items[start:end] for start, end in pairwise((offsets - offsets[0]).tolist())]
    else:
        rows = array.to_numpy(zero_copy_only=False).tolist() if _is_exact_in_numpy(array) else array.to_pylist(**options)
        return rows
    if array.null_count == 0:
        return rows
    return [row if valid else None for row, valid in zip(rows, array.is_valid().to_pylist(), strict=True)]


def _is_exact_in_numpy(array: pa.Array) -> bool:
    """Whether conversion through NumPy preserves the values. It would turn a null number into NaN."""
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return bool(array.null_count == 0)
    return array.type in (pa.string(), pa.large_string(), pa.bool_(), pa.date32())


class _Type(pa.ExtensionType):  # type: ignore[misc]
    tag: str

    def __init__(self, storage: pa.DataType) -> None:
        super().__init__(storage, _PREFIX + self.tag)

    def __arrow_ext_serialize__(self) -> bytes:
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, serialized: bytes) -> "_Type":
        return cls(storage)

    def __arrow_ext_scalar_class__(self) -> type:
        return _Scalar

    def __arrow_ext_class__(self) -> type:
        return _Array

    def to_pandas_dtype(self) -> PandasConverter:
        return PandasConverter()

    def __reduce__(self) -> tuple[object, ...]:
        return _create_type, (self.tag, self.storage_type)


# pyarrow deserializes a type by its class alone, so each tag needs its own class.
_CLASSES = {tag: type(f"{tag.title()}Type", (_Type,), {"tag": tag}) for tag in _TAGS}


def _create_type(tag: str, storage: pa.DataType) -> object:
    return _CLASSES[tag](storage)


def register_types() -> None:
    for tag in _TAGS:
        pa.register_extension_type(_create_type(tag, pa.string()))
