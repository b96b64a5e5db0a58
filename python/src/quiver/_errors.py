"""The exceptions and warnings that have no built-in Python class."""

import builtins


class StaleError(RuntimeError):
    """A source changed after it was opened or refreshed. Call `refresh`, and run the query again."""


class CancelledError(RuntimeError):
    """The query's `CancellationToken` was cancelled."""


class QueryWarning(UserWarning):
    """A warning about a query that ran, such as why a pattern cannot match in the graph's schema."""


class DataWarning(UserWarning):
    """A problem in a source, such as relationship rows that were skipped because an endpoint matches no node."""


class InferenceWarning(DataWarning):
    """A doubtful guess, or an unused file, in the graph that was inferred for a directory with no graph file."""


def get_exception_class(name: str) -> type[Exception]:
    return StaleError if name == StaleError.__name__ else getattr(builtins, name)
