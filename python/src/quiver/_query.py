"""A query that opens its own engine."""

import copy
from typing import Any

import pyarrow as pa

from ._config import GraphConfig
from ._datasets import Datasets
from ._engine import CypherEngine
from ._namespace import DirNamespace
from ._outline import outline_query
from ._vector_search import VectorSearch


class CypherQuery:
    """A query with its configuration and parameters. Each `with_` method returns a new query.

    Each execution opens and closes an engine, so use a `CypherEngine` for more than one.
    """

    def __init__(self, query_text: str) -> None:
        """Raises ValueError if `query_text` has a syntax error."""
        self._outline = outline_query(query_text)
        self._text = query_text
        self._config: GraphConfig | None = None
        self._params: dict[str, Any] = {}

    def with_config(self, config: GraphConfig) -> "CypherQuery":
        query = copy.copy(self)
        query._config = config
        return query

    def with_parameter(self, key: str, value: object) -> "CypherQuery":
        query = copy.copy(self)
        query._params = {**self._params, key: value}
        return query

    def _open_engine(self, datasets: Datasets) -> CypherEngine:
        if self._config is None:
            raise ValueError("the query has no GraphConfig; call with_config first")
        return CypherEngine(self._config, datasets, lazy_indexes=True)

    def execute(self, datasets: Datasets, *, timeout: float | None = None) -> pa.Table:
        with self._open_engine(datasets) as engine:
            return engine.execute(self._text, self._params, timeout=timeout)

    def execute_with_namespace(self, namespace: DirNamespace) -> pa.Table:
        return self.execute(namespace)

    def execute_with_vector_rerank(self, datasets: Datasets, vector_search: VectorSearch) -> pa.Table:
        return vector_search.search(self.execute(datasets))

    def explain(self, datasets: Datasets) -> str:
        with self._open_engine(datasets) as engine:
            return engine.explain(self._text, self._params)

    def query_text(self) -> str:
        return self._text

    def parameters(self) -> dict[str, Any]:
        return dict(self._params)

    def variables(self) -> list[str]:
        """Returns the node and relationship variables of the MATCH clauses, sorted."""
        return sorted({*self._outline["node_variables"], *self._outline["relationship_variables"]})

    def node_labels(self) -> list[str]:
        """Returns the labels in the MATCH clauses, sorted."""
        return sorted(set(self._outline["labels"]))

    def relationship_types(self) -> list[str]:
        """Returns the relationship types in the MATCH clauses, sorted."""
        return sorted(set(self._outline["types"]))
