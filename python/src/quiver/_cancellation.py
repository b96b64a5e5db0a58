"""Cancels queries from another thread."""

from ._errors import CancelledError


class CancellationToken:
    """Stops the queries that were given it as `cancel`, within about 25 ms. Any thread may use it. It cannot be reset."""

    def __init__(self) -> None:
        self._is_cancelled = False

    def cancel(self) -> None:
        self._is_cancelled = True

    @property
    def is_cancelled(self) -> bool:
        return self._is_cancelled


def raise_if_cancelled(token: CancellationToken | None) -> None:
    if token is not None and token.is_cancelled:
        raise CancelledError("Query cancelled")
