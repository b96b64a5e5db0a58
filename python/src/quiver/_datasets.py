"""Binds a graph's configuration to its data."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa

from ._config import GraphConfig, Table
from ._names import quote_name
from ._namespace import DirNamespace

if TYPE_CHECKING:
    from ._engine import CypherEngine


@runtime_checkable
class LanceHandle(Protocol):
    @property
    def uri(self) -> str: ...
    @property
    def version(self) -> int: ...


FilePath = str | os.PathLike[str]
Datasets = Mapping[str, object] | DirNamespace  # most types of dataset belong to optional libraries
OpenEngine = Callable[[GraphConfig, Datasets], "CypherEngine"]

# The default scan options of a Lance handle that restrict neither its rows nor its columns.
_IGNORABLE_SCAN_OPTIONS = frozenset(
    (
        *("batch_size", "batch_readahead", "fragment_readahead", "io_buffer_size", "late_materialization", "scan_in_order"),
        *("use_scalar_index", "use_stats", "with_row_id", "with_row_address"),
    )
)


class Binding:
    """The part of an open request that describes the graph, and the in-memory tables that it refers to by index."""

    def __init__(self, config: GraphConfig, datasets: Datasets, share_buffers: bool, open_engine: OpenEngine) -> None:
        if isinstance(datasets, DirNamespace):
            names = [table.dataset for table in config._nodes + config._relationships if table.dataset is not None]
            datasets = {name: datasets._get_table_uri(name) for name in names}
        self.tables: list[pa.Table] = []
        self._datasets = dict(datasets)
        self._share_buffers = share_buffers
        self._open_engine = open_engine
        self._table_indexes: dict[int, int] = {}  # by object identity: a reader that serves two tables can be read only once
        self._streams: list[int | None] = []
        nodes, relationships = map(self._bind_table, config._nodes), map(self._bind_table, config._relationships)
        tables = {"Nodes": list(nodes), "Relationships": list(relationships), "Indexes": list(config._indexes)}
        self.request: dict[str, Any] = {"Config": tables, "Streams": self._streams}

    def _bind_table(self, table: Table) -> dict[str, Any]:
        source, stream = table.source | {"Version": "" if table.version is None else str(table.version)}, None
        if table.dataset is not None:
            if table.dataset not in self._datasets:
                raise ValueError(f"the graph needs a dataset named {table.dataset!r}, but was given {list(self._datasets)}")
            dataset = self._datasets[table.dataset]
            if isinstance(dataset, str | os.PathLike):
                source["Path"] = os.fspath(dataset) if "catalog" in source else _resolve_path(os.fspath(dataset))
            elif location := _locate_handle(table.dataset, dataset):
                source |= location
            else:
                stream = self._register_table(table, dataset)
        self._streams.append(stream)
        return {**table.fields, "Source": source}

    def _register_table(self, table: Table, dataset: object) -> int:
        """Returns the index of `dataset` in `tables`."""
        if id(dataset) not in self._table_indexes:
            self._table_indexes[id(dataset)] = len(self.tables)
            rows = self._read_rows(table, dataset)
            if not self._share_buffers:
                rows = pa.Table.from_arrays(list(map(_copy_if_mutable, rows.columns)), schema=rows.schema)
            self.tables.append(_append_range_index(rows, dataset))
        return self._table_indexes[id(dataset)]

    def _read_rows(self, table: Table, dataset: Any) -> pa.Table:
        """Reads here, so that a stream which runs Python code does so on this thread, and raises its own errors."""
        if type(dataset).__name__ == "LazyFrame":
            dataset = dataset.collect()
        if hasattr(type(dataset), "__arrow_c_stream__"):
            return pa.RecordBatchReader.from_stream(dataset).read_all()
        if hasattr(type(dataset), "to_table"):  # a pyarrow dataset or scanner, which may filter its files' rows and columns
            return dataset.to_table()
        if isinstance(dataset, list | tuple) and all(isinstance(path, str | os.PathLike) for path in dataset):
            return self._read_files(table, dataset)
        raise TypeError(
            f"the dataset {table.dataset!r} is a {type(dataset).__name__}, not a path, a list of paths, a Lance, Delta or "
            "Iceberg table, a pyarrow dataset, or a table with __arrow_c_stream__ such as pyarrow's, pandas' or Polars'"
        )

    def _read_files(self, table: Table, paths: Sequence[FilePath]) -> pa.Table:
        """Reads each file with the engine, so that formats and settings are those of any other path."""
        if not paths:
            raise ValueError(f"the dataset {table.dataset!r} is an empty list of files")
        settings = {name: value for name, value in table.source.items() if name in ("format", "csv")}
        files = {f"File{i}": path for i, path in enumerate(paths)}
        config = GraphConfig(tuple(Table(label, None, {"Labels": [label]}, settings) for label in files))
        parts = {}
        with self._open_engine(config, files) as engine:
            for label in engine.schema()["labels"]:
                names = [column["name"] for column in label["properties"]]
                items = ", ".join(f"n.{quote_name(name)} AS c{i}" for i, name in enumerate(names))
                query = f"MATCH (n:{label['name']}) RETURN {items} ORDER BY id(n)"
                parts[label["name"]] = engine.execute(query, lossless=True).rename_columns(names)
        try:
            return pa.concat_tables([parts[label] for label in files], promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"the files of the dataset {table.dataset!r} have no common schema: {error}") from None


def _locate_handle(name: str, handle: Any) -> dict[str, str] | None:
    """Returns the source fields of a Lance, Delta or Iceberg table, or None. It imports none of their libraries."""
    if hasattr(type(handle), "__arrow_c_stream__"):
        return None
    if hasattr(type(handle), "to_lance"):  # LanceDB
        handle = handle.to_lance()
    if hasattr(type(handle), "table_uri"):  # deltalake
        return {"Path": _resolve_path(handle.table_uri), "format": "delta", "FirstVersion": str(handle.version())}
    if hasattr(type(handle), "current_snapshot"):  # pyiceberg, whose locations are not percent-encoded
        snapshot = handle.current_snapshot()
        # A snapshot is read with its own schema, which lacks the changes made since.
        has_current_schema = snapshot is not None and snapshot.schema_id in (None, handle.schema().schema_id)
        version = str(snapshot.snapshot_id) if has_current_schema else ""
        return {"Path": _resolve_path(handle.location().removeprefix("file://")), "format": "iceberg", "FirstVersion": version}
    if isinstance(handle, LanceHandle):
        _check_scan_options(name, handle)
        return {"Path": _resolve_path(handle.uri), "FirstVersion": f"number:{handle.version}"}
    return None


def _copy_if_mutable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Copies a column unless its layout is one that NumPy lacks. A buffer's own flag does not show who else can write to it."""
    if column.type in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()):
        return column
    return pa.chunked_array([pa.concat_arrays([chunk]) for chunk in column.chunks], column.type)


def _append_range_index(table: pa.Table, dataset: object) -> pa.Table:
    """Adds a pandas frame's named RangeIndex as a column. pandas exports every other index as one, but this as metadata."""
    index: Any = getattr(dataset, "index", None)
    if type(index).__name__ != "RangeIndex" or index.name is None or str(index.name) in table.column_names:
        return table
    column = pa.array(np.arange(index.start, index.stop, index.step, dtype=np.int64))
    return pa.Table.from_arrays([*table.columns, column], schema=table.schema.append(pa.field(str(index.name), column.type)))


def _check_scan_options(name: str, handle: LanceHandle) -> None:
    """Rejects a handle that hides rows or columns, since the engine reads the dataset by its path and would expose them."""
    options = getattr(handle, "_default_scan_options", None) or {}
    if restrictions := [key for key, value in options.items() if key not in _IGNORABLE_SCAN_OPTIONS and value is not None]:
        raise ValueError(
            f"the Lance dataset {name!r} has the default_scan_options {', '.join(restrictions)}, which Quiver cannot apply; "
            "pass dataset.to_table() to apply them, or dataset.uri to read every row and column"
        )


def _resolve_path(path: str) -> str:
    """Makes a local path absolute, so that it stays valid if the working directory changes."""
    if not path:
        raise ValueError("a dataset's path is empty")
    if path.startswith("file://"):
        from urllib.request import url2pathname  # slow to import

        return url2pathname(urlsplit(path).path)
    return path if "://" in path else os.path.abspath(os.path.expanduser(path))
