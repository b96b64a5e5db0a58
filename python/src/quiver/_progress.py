"""Shows the progress of a long call in a notebook."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

_INITIAL_DELAY_SECONDS = 0.5  # a shorter call shows nothing
_REDRAW_INTERVAL_SECONDS = 0.2


class ProgressLine:
    """One line of a cell's output, with the elapsed time and the engine's current task."""

    def __init__(self, take_report: Callable[[], dict[str, Any] | None]) -> None:
        self._take_report = take_report
        self._start_time = time.monotonic()
        self._redraw_time = self._start_time + _INITIAL_DELAY_SECONDS
        self._status = "running"
        self._display: Any = None

    def redraw_if_due(self) -> None:
        now = time.monotonic()
        if now < self._redraw_time or not _is_notebook_cell():
            return
        self._redraw_time = now + _REDRAW_INTERVAL_SECONDS
        if report := self._take_report():
            self._status = _format_report(**report)
        content = {"text/plain": f"{now - self._start_time:.1f}s  {self._status}"}
        if self._display is None:
            self._display = sys.modules["IPython.display"].display(content, raw=True, display_id=True)
        else:
            self._display.update(content, raw=True)

    def erase(self) -> None:
        if self._display is not None:
            self._display.update({"text/plain": ""}, raw=True)


def _is_notebook_cell() -> bool:
    """Whether this is a Jupyter kernel's main thread. Another thread's output could appear under any cell."""
    if "IPython.display" not in sys.modules or threading.current_thread() is not threading.main_thread():
        return False
    return hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _format_report(task: str, done: int, total: int) -> str:
    if total == 0:
        return f"{task}: {done:,}"
    return f"{task}: {100 * done // total}%" if done < total else "running"
