import json
from datetime import date
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import quiver
from quiver import CypherEngine, Node

COLUMNS = """
MATCH path = (p:Person) OPTIONAL MATCH (p)-[r]->({id: 3})
RETURN p, r, path, [p] AS nested, p.age * 200000000000000001 AS exact, p.name AS name,
       CASE p.id WHEN 1 THEN 1 WHEN 2 THEN date('2024-02-29') END AS mixed
ORDER BY name
"""


@pytest.mark.parametrize("convert", [quiver.to_pandas, quiver.to_polars])
@pytest.mark.parametrize("method", ["execute", "execute_batches"])
def test_frames_have_decoded_elements(engine, convert, method):
    frame = convert(getattr(engine, method)(COLUMNS))
    expected = engine.execute(COLUMNS).to_pydict()
    for name in "p", "r", "path", "nested", "name":
        assert list(frame[name]) == expected[name]
    assert list(frame["mixed"]) == [1, date(2024, 2, 29), None]
    assert frame["exact"][0] == 7200000000000000036
    assert "Node(element_id=" in str(frame["p"])


def test_frames_keep_native_types(engine):
    result = engine.execute("MATCH (p) RETURN p.id AS id, coalesce(p.age, 0.5) AS age", lossless=True)
    assert quiver.to_polars(result).dtypes == [pl.Int64, pl.Float64]
    assert all(map(pd.api.types.is_numeric_dtype, quiver.to_pandas(result).dtypes))
    empty = engine.execute("MATCH (p {id: 9}) RETURN p, p.id")
    assert quiver.to_pandas(empty).shape == quiver.to_polars(empty).shape == (0, 2)
    with pytest.raises(TypeError, match="not list"):
        quiver.to_pandas(result.to_pylist())


def test_networkx_gets_each_element_once(engine):
    graph = quiver.to_networkx(engine.execute("MATCH path = (a)-[r]->() RETURN path, {nodes: [a, 1]}, r"))
    assert (len(graph), graph.size(), graph.is_directed()) == (3, 3, True)
    assert graph.nodes["Person:3"] == {"labels": ["Person"], "id": 3, "name": "Cy"}
    assert list(graph["Person:1"]["Person:2"].values()) == [{"type": "KNOWS", "since": 2019}]
    with pytest.raises(ValueError, match="no nodes"):
        quiver.to_networkx(engine.execute("MATCH (a)-->(b) RETURN a.id, b.id"))


def test_networkx_keeps_parallel_edges_and_every_property(config, tables):
    edges = pa.table({"src": [1, 1], "dst": [2, 2], "type": ["a", "b"], "type_": [1, 2], "key": [0, 0]})
    graph = quiver.to_networkx(CypherEngine(config, tables | {"KNOWS": edges}).execute("MATCH ()-[r]->() RETURN r"))
    assert dict(graph.nodes) == {"Person:1": {}, "Person:2": {}}
    assert list(graph["Person:1"]["Person:2"].values()) == [
        {"type": "KNOWS", "type_": "a", "type__": 1, "key": 0},
        {"type": "KNOWS", "type_": "b", "type__": 2, "key": 0},
    ]


def test_elements_convert_to_dicts_and_json(engine, evaluate):
    node = evaluate("p")
    assert dict(node) == {**node} == dict(node.items()) == {"id": 2, "name": "Bo", "age": 41}
    assert dict(evaluate("r")) == {"since": 2020}
    assert Node("N:1", [], {})
    expected = {"element_id": "Person:2", "labels": ["Person"], "properties": dict(node)}
    assert json.loads(quiver.to_json(node)) == json.loads(quiver.to_json(evaluate("path")))["nodes"][0] == expected
    assert json.loads(quiver.to_json(engine.execute("MATCH (p {id: 2}) RETURN p"))) == [{"p": expected}]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[null, true, 2.0, 'é\"', 0.0 / 0.0]", '[null, true, 2.0, "é\\"", "NaN"]'),
        ("{a: $decimal, b: $bytes}", '{"a": 12345678901234567890.50, "b": "AP8="}'),
        ("date('2024-02-29')", '"2024-02-29"'),
        ("datetime('2024-02-29T12:30[Europe/Oslo]')", '"2024-02-29T12:30:00+01:00[Europe/Oslo]"'),
        ("duration('PT-100.25S')", '"PT-100.25S"'),
        ("duration('P1M2DT1M')", '"P1M2DT60S"'),
    ],
)
def test_json_forms(evaluate, expression, expected):
    assert quiver.to_json(evaluate(expression, decimal=Decimal("12345678901234567890.50"), bytes=b"\0\xff")) == expected
