"""Parses a query without a graph. python/native/outline.go defines the result."""

from typing import Any

from . import _native


def outline_query(query: str) -> dict[str, list[Any]]:
    """Returns the names in the MATCH clauses of `query`, and its columns. A syntax error is a ValueError."""
    if not isinstance(query, str):
        raise TypeError(f"the query must be a str, not {type(query).__name__}")
    text = query.encode()
    return {part: items or [] for part, items in _native.call_for_value("quiver_outline_query", text, len(text)).items()}
