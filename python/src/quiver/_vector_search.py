"""Ranks the rows of a table by their distance from a vector."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum

import pyarrow as pa

from ._config import GraphConfig
from ._engine import CypherEngine

# The engine has one table, so a node's ID is its row index.
_NEAREST_ROWS = """
MATCH (n) WHERE n.vector IS NOT NULL
RETURN id(n) AS row, vector_distance(n.vector, $vector, $metric) AS distance ORDER BY distance, row LIMIT $k
"""


class DistanceMetric(Enum):
    """The metrics of `vector_distance`."""

    L2 = "l2"
    Cosine = "cosine"
    Dot = "dot"


@dataclass(frozen=True, eq=False)
class VectorSearch:
    """An exact nearest-neighbor search of one column. Each method except `search` returns a new search."""

    column: str
    _vector: tuple[float, ...] | None = None
    _metric: DistanceMetric = DistanceMetric.L2
    _top_k: int = 10
    _includes_distance: bool = True
    _distance_column: str = "_distance"

    def query_vector(self, vector: Collection[float]) -> "VectorSearch":
        return replace(self, _vector=tuple(vector))

    def metric(self, metric: DistanceMetric | str) -> "VectorSearch":
        return replace(self, _metric=DistanceMetric(metric))

    def top_k(self, k: int) -> "VectorSearch":
        return replace(self, _top_k=k)

    def include_distance(self, include: bool) -> "VectorSearch":
        return replace(self, _includes_distance=include)

    def distance_column_name(self, name: str) -> "VectorSearch":
        return replace(self, _distance_column=name)

    def use_lance_index(self, enabled: bool) -> "VectorSearch":
        """Accepts lance-csr's hint. The search stays exact; a `vector_index` gives an approximate one."""
        return self

    def search(self, table: pa.Table) -> pa.Table:
        """Returns the `top_k` nearest rows of `table`, nearest first. Rows with a null vector are omitted."""
        if self._vector is None:
            raise ValueError("the search has no vector; call query_vector first")
        if self.column not in table.column_names:
            raise ValueError(f"the table has no column {self.column!r}; its columns are {table.column_names}")
        config = GraphConfig.builder().node_table("Row").build()
        with CypherEngine(config, {"Row": pa.table({"vector": table[self.column]})}, share_buffers=True) as engine:
            nearest = engine.execute(_NEAREST_ROWS, {"vector": self._vector, "metric": self._metric.value, "k": self._top_k})
        rows = table.take(nearest["row"])
        return rows.append_column(self._distance_column, nearest["distance"]) if self._includes_distance else rows
