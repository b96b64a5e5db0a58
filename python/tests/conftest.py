from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pytest

from quiver import CypherEngine, GraphConfig


@pytest.fixture(scope="session")
def repository() -> Path:
    return Path(__file__).parents[2]


@pytest.fixture
def config() -> GraphConfig:
    return GraphConfig.builder().node_table("Person", "id").rel_table("KNOWS", "Person", "Person", "src", "dst").build()


@pytest.fixture
def tables() -> dict[str, pa.Table]:
    return {
        "Person": pa.table({"id": [1, 2, 3], "name": ["Ada", "Bo", "Cy"], "age": [36, 41, None]}),
        "KNOWS": pa.table({"src": [1, 1, 2], "dst": [2, 3, 3], "since": [2019, 2021, 2020]}),
    }


@pytest.fixture
def engine(config, tables) -> Iterator[CypherEngine]:
    with CypherEngine(config, tables) as engine:
        yield engine


@pytest.fixture
def evaluate(engine):
    """Returns the Python value of one expression, in which `p`, `r` and `path` are Bo, Bo's relationship and its path."""

    def evaluate(expression, lossless=False, **params):
        query = f"MATCH path = (p {{id: 2}})-[r]->() RETURN {expression} AS v"
        (row,) = engine.execute(query, params, lossless=lossless).to_pylist()
        return row["v"]

    return evaluate


@pytest.fixture(scope="session")
def long_running_query() -> str:
    """A query that runs for hours in little memory."""
    return "UNWIND range(1, 200000) AS a UNWIND range(1, 200000) AS b WITH a, b WHERE sin(a * b) > 2 RETURN count(*)"
