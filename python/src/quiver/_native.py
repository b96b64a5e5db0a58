"""Calls into the shared library. python/native/call.go describes the protocol."""

import ctypes
import functools
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import pyarrow as pa

from ._cancellation import CancellationToken, raise_if_cancelled
from ._errors import get_exception_class
from ._progress import ProgressLine

_BATCHES, _TEXT, _FAILED, _ENDED = 1, 2, 4, 8

_Stream = c_void_p * 5  # struct ArrowArrayStream
_RELEASE = 3  # its callback, which is null once the stream has been moved
_forked = False


class Call(ctypes.Structure):
    """One call's state, and its latest reply. Leaving a `with` block stops the call and frees it."""

    _fields_ = (("_batches", _Stream), ("_text", c_char_p), ("_handle", c_size_t))
    _flags = 0
    cancellation: CancellationToken | None = None

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, *_: object) -> None:
        if (self._handle or self._text or self._batches[_RELEASE]) and not _forked:
            _load_library().quiver_finish(self)

    def start(self, function: str, *arguments: object) -> None:
        """Starts the call, waits for its first reply, and raises it if it is a failure.

        If `function` can wait, its first argument is an engine's ID.
        """
        self._engine_id = arguments[0]
        self._flags = getattr(_get_library(), function)(self, *arguments)
        if not self._flags:
            self.wait()
        self.raise_if_failed()

    def wait(self) -> None:
        """Waits for the next reply. Signal handlers run between the library's short waits."""
        self._flags = 0
        progress = ProgressLine(functools.partial(call_for_value, "quiver_take_progress", self._engine_id))
        try:
            while not self._flags:
                raise_if_cancelled(self.cancellation)
                progress.redraw_if_due()
                self._flags = _get_library().quiver_wait(self)
        finally:
            progress.erase()

    def raise_if_failed(self) -> None:
        if self._flags & _FAILED:
            failure = self.get_value()
            raise get_exception_class(failure["exception"])(failure["message"])

    @property
    def ended(self) -> bool:
        return bool(self._flags & _ENDED)

    @property
    def has_batches(self) -> bool:
        return bool(self._flags & _BATCHES)

    def get_value(self) -> Any:
        return json.loads(self._text) if self._flags & _TEXT else None

    def import_batches(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(self))


def call_for_value(function: str, *arguments: object) -> Any:
    """Makes a call that has one reply, and returns its value."""
    with Call() as call:
        call.start(function, *arguments)
        return call.get_value()


def close_engine(engine: int) -> None:
    if not _forked:
        _load_library().quiver_close(engine)


@contextmanager
def export_streams(tables: list[pa.Table]) -> Iterator[object]:
    """Yields the tables as a C array of streams, which the library may move."""
    streams = (_Stream * len(tables))()
    try:
        for table, stream in zip(tables, streams, strict=True):
            table.to_reader()._export_to_c(ctypes.addressof(stream))
        yield streams
    finally:
        for stream in streams:
            if release := stream[_RELEASE]:
                ctypes.CFUNCTYPE(None, c_void_p)(release)(stream)


def _get_library() -> ctypes.CDLL:
    if _forked:
        raise RuntimeError(
            "Quiver cannot run in a process that was forked after its parent had opened an engine. Use threads, which share "
            'an engine, or start processes with multiprocessing.get_context("spawn") and open an engine in each'
        )
    return _load_library()


@functools.cache
def _load_library() -> ctypes.CDLL:
    """Loading starts Go's threads, which a fork does not copy. It is deferred to the first engine, so importing is fork-safe."""
    suffix = {"darwin": "dylib", "win32": "dll"}.get(sys.platform, "so")
    library = ctypes.CDLL(str(Path(__file__).with_name(f"libquiver.{suffix}")))
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_mark_forked)
    call, engine, request = ctypes.POINTER(Call), c_int64, (c_char_p, c_size_t)
    library.quiver_open.argtypes = (call, engine, c_char_p, c_void_p, c_size_t)
    library.quiver_execute.argtypes = library.quiver_execute_batches.argtypes = (call, engine, *request, c_double, c_int)
    library.quiver_explain.argtypes = (call, engine, *request, c_int)
    library.quiver_to_sql.argtypes = (call, engine, *request, c_char_p, c_int)
    library.quiver_refresh.argtypes = library.quiver_schema.argtypes = library.quiver_stats.argtypes = (call, engine)
    library.quiver_take_warnings.argtypes = library.quiver_take_progress.argtypes = (call, engine)
    library.quiver_store_indexes.argtypes = (call, engine)
    library.quiver_format_schema.argtypes = (call, engine, c_char_p)
    library.quiver_outline_query.argtypes = (call, *request)
    library.quiver_wait.argtypes = library.quiver_finish.argtypes = (call,)
    library.quiver_close.argtypes = (engine,)
    return library


def _mark_forked() -> None:
    global _forked
    _forked = True
