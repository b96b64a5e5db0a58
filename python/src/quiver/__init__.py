"""Quiver: an embedded, read-only Cypher engine over Lance, Delta Lake, Iceberg, Parquet, Arrow, CSV and JSON Lines."""

from . import _extensions
from ._cancellation import CancellationToken
from ._config import GraphConfig, GraphConfigBuilder, SourceOptions
from ._csr import GraphExport
from ._drawing import Drawing, draw
from ._engine import CypherEngine
from ._errors import CancelledError, DataWarning, InferenceWarning, QueryWarning, StaleError
from ._json import to_json
from ._namespace import DirNamespace
from ._options import EngineOptions, S3Options
from ._query import CypherQuery
from ._results import to_networkx, to_pandas, to_polars
from ._values import Node, Path, Relationship
from ._vector_search import DistanceMetric, VectorSearch

__version__ = "0.1.0"

__all__ = [
    "CancellationToken",
    "CancelledError",
    "CypherEngine",
    "CypherQuery",
    "DataWarning",
    "DirNamespace",
    "DistanceMetric",
    "Drawing",
    "EngineOptions",
    "GraphConfig",
    "GraphConfigBuilder",
    "GraphExport",
    "InferenceWarning",
    "Node",
    "Path",
    "QueryWarning",
    "Relationship",
    "S3Options",
    "SourceOptions",
    "StaleError",
    "VectorSearch",
    "draw",
    "to_json",
    "to_networkx",
    "to_pandas",
    "to_polars",
]

_extensions.register_types()
