"""The engine."""

import functools
import itertools
import json
import math
import os
import threading
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from . import _export, _native
from ._cancellation import CancellationToken, raise_if_cancelled
from ._config import GraphConfig
from ._csr import CombineEdges, GraphExport
from ._datasets import Binding, Datasets
from ._errors import DataWarning, InferenceWarning, QueryWarning
from ._namespace import DirNamespace
from ._options import EngineOptions, build_settings, choose_index_directory
from ._params import Params, encode_request

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._vector_search import VectorSearch

_engine_ids = itertools.count(1)

_INDEX_FILE_NAME = "graph.qidx"

# lance-csr's `update` for each `change`.
_UPDATES = {"opened": "build", "reused": "reused", "updated": "delta", "rebuilt": "rebuild"}


class CypherEngine:
    """Answers Cypher queries on one graph. Any number of threads may use it at once."""

    inferred_graph_file: str | None
    """The text of the graph file that `open` inferred, which can be corrected and saved as graph.yaml in that directory."""

    def __init__(self, config: GraphConfig, datasets: Datasets, use_csr: bool = True, **options: "Unpack[EngineOptions]") -> None:
        """Opens a graph, and builds its indexes. Without `use_csr` it keeps no adjacency, and every hop is a join.

        A path, and a Lance, LanceDB, Delta or Iceberg table, is read in place. A list of files, a pyarrow dataset, a Polars lazy
        frame and anything with `__arrow_c_stream__` is held in memory. Columns that NumPy or pandas could modify in place
        are copied, unless `share_buffers` is set.
        """
        if not isinstance(config, GraphConfig):
            raise TypeError(f"config must be a GraphConfig, which a builder's build() returns, not {type(config).__name__}")
        if isinstance(datasets, DirNamespace):
            options["s3"] = {**datasets._s3_options, **(options.get("s3") or {})}  # type: ignore[typeddict-item]
        settings = build_settings(use_csr, options)
        open_engine = functools.partial(CypherEngine, s3=options.get("s3") or {}, memory_limit=options.get("memory_limit"))
        binding = Binding(config, datasets, options.get("share_buffers", False), open_engine)
        if options.get("persist_csr") and not options.get("index_directory"):
            settings["Options"]["index_directory"] = choose_index_directory(binding.request["Config"])
        self._open(binding.request | settings, binding.tables, config)

    @classmethod
    def open(cls, path: str | os.PathLike[str], use_csr: bool = True, **options: "Unpack[EngineOptions]") -> "CypherEngine":
        """Opens a graph file, or a directory that holds graph.yaml.

        For any other directory it infers the graph from the tables, and issues an InferenceWarning for each doubtful guess.
        """
        engine = cls.__new__(cls)
        engine._open({"GraphFile": os.path.expanduser(path) or "."} | build_settings(use_csr, options), [], None)
        return engine

    def _open(self, request: dict[str, Any], tables: list[pa.Table], config: GraphConfig | None) -> None:
        self._engine_id, self._config = next(_engine_ids), config
        self._refresh_lock = threading.Lock()
        self._close = weakref.finalize(self, _close_engine, self._engine_id, tables)
        self._close.atexit = False  # type: ignore[misc]
        try:
            with _native.export_streams(tables) as streams:
                opened = _native.call_for_value(
                    "quiver_open", self._engine_id, json.dumps(request).encode(), streams, len(tables)
                )
            self.inferred_graph_file, self._index_directory = opened["inferred_graph_file"] or None, opened["index_directory"]
            for guess in opened["guesses"] or ():
                warnings.warn(guess, InferenceWarning, stacklevel=3)
            persist_csr = request["Options"].get("persist_csr")
            self._is_load_only = persist_csr == "load"
            self._persists_indexes = bool(persist_csr and not self._is_load_only and self._index_directory)
            self._superseded_notices = self._store_stale_indexes(stacklevel=4)
            self._has_lazy_indexes = bool(request["Options"].get("lazy_indexes"))
            self._warn_about_data(stacklevel=4)
        except BaseException:
            self._close()  # an interrupt may arrive just as the engine has opened
            raise

    def _store_stale_indexes(self, stacklevel: int) -> list[str]:
        """Implements `persist_csr=True`, and returns the notices about the stored indexes that it replaced."""
        if not self._persists_indexes:
            return []
        stats = self._get_stats()
        notices: list[str] = stats.get("notices", [])
        tables = (stats["nodes"] or []) + (stats["relationships"] or [])
        if notices or not any(table.get("stored_index") == "used" for table in tables):
            try:
                self.store_indexes()
            except (OSError, RuntimeError, ValueError) as error:
                warnings.warn(f"persist_csr could not store the indexes: {error}", DataWarning, stacklevel)
        return notices

    def _warn_about_data(self, stacklevel: int) -> None:
        """Issues each warning once. With lazy indexes, a table's warnings are known only after a query has scanned it."""
        for message in _native.call_for_value("quiver_take_warnings", self._engine_id) or ():
            if message not in self._superseded_notices:
                warnings.warn(message, DataWarning, stacklevel)

    def execute(
        self,
        query: str,
        params: Params | None = None,
        *,
        timeout: float | None = None,
        lossless: bool = False,
        cancel: CancellationToken | None = None,
    ) -> pa.Table:
        """Runs a query and returns its whole result. After `timeout` seconds it raises TimeoutError.

        Once `cancel` is cancelled it raises CancelledError.
        With `lossless`, computed numbers, timestamps and durations keep Quiver's extension types, not native Arrow types.
        """
        request = encode_request(query, params)
        raise_if_cancelled(cancel)
        with _native.Call() as call:
            call.cancellation = cancel
            call.start("quiver_execute", self._engine_id, request, len(request), _validate_timeout(timeout), bool(lossless))
            _warn_about_query(call.get_value(), stacklevel=3)
            if self._has_lazy_indexes:
                self._warn_about_data(stacklevel=3)
            return call.import_batches().read_all()

    def execute_batches(
        self,
        query: str,
        params: Params | None = None,
        *,
        timeout: float | None = None,
        lossless: bool = False,
        cancel: CancellationToken | None = None,
    ) -> pa.RecordBatchReader:
        """Starts a query and streams its result. It runs a few batches ahead of the reader, and stops when that is deleted.

        Errors in the text and the parameters are raised here, and the rest by the reader.
        `timeout` and `cancel` cover the reading too.
        """
        stream = self._stream_batches(encode_request(query, params), _validate_timeout(timeout), bool(lossless), cancel)
        return pa.RecordBatchReader.from_batches(next(stream), stream)

    def _stream_batches(self, request: bytes, timeout: float, lossless: bool, cancel: CancellationToken | None) -> Iterator[Any]:
        """Yields the schema and then the batches. As a method, it keeps the engine from being collected meanwhile."""
        raise_if_cancelled(cancel)
        with _native.Call() as call:
            call.cancellation = cancel
            call.start("quiver_execute_batches", self._engine_id, request, len(request), timeout, lossless)
            _warn_about_query(call.get_value(), stacklevel=4)
            yield call.import_batches().schema
            while not call.ended:
                call.wait()
                for batch in call.import_batches().read_all().to_batches() if call.has_batches else ():
                    raise_if_cancelled(cancel)
                    yield batch
                call.raise_if_failed()
        if self._has_lazy_indexes:
            self._warn_about_data(stacklevel=3)

    def execute_with_vector_rerank(self, query: str, vector_search: "VectorSearch", params: Params | None = None) -> pa.Table:
        """Returns the rows of `query` that are nearest by `vector_search`, whose column the query must return."""
        return vector_search.search(self.execute(query, params))

    def explain(self, query: str, params: Params | None = None, *, analyze: bool = False) -> str:
        """Returns a query's plan. With `analyze` it runs the query, and adds actual rows and times."""
        request = encode_request(query, params)
        return str(_native.call_for_value("quiver_explain", self._engine_id, request, len(request), bool(analyze)))

    def to_sql(
        self, query: str, params: Params | None = None, *, tables: Mapping[str, str] | None = None, checks: bool = True
    ) -> str:
        """Returns Spark SQL that has the same rows as `query`, or raises an error if Spark would answer differently.

        `tables` maps names of the graph's tables to the Spark tables or views to read instead of their files.
        With `checks`, the SQL fails on data that breaks the graph's rules, such as a repeated key.
        """
        request, sql_names = encode_request(query, params), json.dumps(dict(tables or {})).encode()
        return str(_native.call_for_value("quiver_to_sql", self._engine_id, request, len(request), sql_names, bool(checks)))

    def refresh(self) -> None:
        """Moves to the latest contents of the files. Running queries finish on the old ones; a failure changes nothing."""
        with self._refresh_lock:
            _native.call_for_value("quiver_refresh", self._engine_id)
        self._warn_about_data(stacklevel=3)

    checkout_latest = refresh

    def store_indexes(self) -> None:
        """Writes every index to the index directory, from which later engines load them. In-memory tables are omitted."""
        _native.call_for_value("quiver_store_indexes", self._engine_id)

    def optimize_csr(self) -> None:
        """Stores the current indexes if `persist_csr` is True. Those in memory have no deltas to merge."""
        if self._persists_indexes:
            self.store_indexes()

    def delete_stored_csr(self) -> int:
        """Deletes the stored indexes, and returns the number of files deleted. Open engines are not affected."""
        if self._is_load_only:
            raise ValueError('an engine with persist_csr="load" does not modify its index directory')
        path = Path(self._index_directory, _INDEX_FILE_NAME)
        if not self._index_directory or not path.exists():
            return 0
        path.unlink()
        return 1

    def export_graph(
        self,
        rel_types: str | Sequence[str] | None = None,
        *,
        directed: bool = True,
        weight: _export.Weight = None,
        combine_edges: CombineEdges = "sum",
        default_weight: float | None = None,
    ) -> GraphExport:
        """Returns the relationships of `rel_types`, by default all, and the nodes of their endpoint labels, as CSR arrays.

        `weight` is a numeric property, or a dict of one for each type; `default_weight` is the weight in the other types.
        Parallel relationships become one edge, whose weight `combine_edges` computes.
        """
        with self._refresh_lock:
            return _export.export_graph(self, rel_types, directed, weight, combine_edges, default_weight)

    def export_subgraph(
        self,
        query: str,
        params: Params | None = None,
        *,
        directed: bool = True,
        weight: str | None = None,
        combine_edges: CombineEdges = "sum",
        default_weight: float | None = None,
    ) -> GraphExport:
        """Returns the rows of `query`, whose first two columns are the keys of a source and a target, as CSR arrays.

        `weight` is a numeric column. Without it, each row has `default_weight`, if that is set.
        """
        return _export.export_subgraph(self, query, params, directed, weight, combine_edges, default_weight)

    def config(self) -> GraphConfig | None:
        """Returns the configuration that the engine was given, or None if it came from `open`."""
        return self._config

    def format_schema(self, format: Literal["prompt", "text", "json", "mermaid"] = "prompt") -> str:
        """Returns the schema as `quiver schema` prints it. The default is for a language model, and has no property values."""
        return str(_native.call_for_value("quiver_format_schema", self._engine_id, format.encode()))

    def schema(self) -> dict[str, Any]:
        """Returns the graph's `labels`, `types`, `patterns`, `property_keys` and any search `indexes`, with types and counts."""
        return {part: entries or [] for part, entries in _native.call_for_value("quiver_schema", self._engine_id).items()}

    def node_index_stats(self) -> dict[str, dict[str, Any]]:
        """Returns, by node table: `rows`, `nodes`, `duplicates`, `null_keys`, `index_bytes`, `version` and `change`."""
        return _index_by_name(self._get_stats()["nodes"])

    def csr_stats(self) -> dict[str, dict[str, Any]]:
        """Returns, by relationship table: `rows`, `edges`, `skipped`, `index_bytes`, `version` and `change`.

        lance-csr's `update`, `delta_edges`, `tombstones` and `unindexed_edges` are included. The last three are always 0.
        """
        tables = _index_by_name(self._get_stats()["relationships"])
        for table in tables.values():
            is_loaded = table["change"] == "opened" and table.get("stored_index") in ("used", "updated")
            table.update(
                update="loaded" if is_loaded else _UPDATES[table["change"]], delta_edges=0, tombstones=0, unindexed_edges=0
            )
        return tables

    def dataset_versions(self) -> dict[str, int]:
        """Returns the version that queries see of each Lance, Delta or Iceberg table."""
        stats = self._get_stats()
        tables = _index_by_name(stats["nodes"]) | _index_by_name(stats["relationships"])
        return {name: table["version"] for name, table in tables.items() if table["version"] is not None}

    def _get_stats(self) -> Any:
        return _native.call_for_value("quiver_stats", self._engine_id)

    def close(self) -> None:
        """Stops running queries, and frees the indexes and the datasets. Tables already returned stay valid."""
        self._close()

    def __enter__(self) -> "CypherEngine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("an engine cannot be pickled or copied: open one in each process")


def _close_engine(engine_id: int, tables: list[pa.Table]) -> None:
    # The tables outlive the library's references to them, so that Python's objects are never freed on one of Go's threads.
    _native.close_engine(engine_id)
    tables.clear()


def _validate_timeout(timeout: float | None) -> float:
    if timeout is None:
        return math.inf
    if not timeout >= 0:
        raise ValueError(f"timeout must be a number of seconds that is not negative, not {timeout}")
    return float(timeout)


def _warn_about_query(notices: list[str] | None, stacklevel: int) -> None:
    for notice in notices or ():
        warnings.warn(notice, QueryWarning, stacklevel)


def _index_by_name(tables: list[dict[str, Any]] | None) -> dict[str, dict[str, Any]]:
    for table in tables or ():
        version = table.get("version", "")
        table["version"] = int(version) if version.isdigit() else None  # other files have a fingerprint
    return {table.pop("name"): table for table in tables or ()}
