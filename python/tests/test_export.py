import random
from collections import defaultdict

import pyarrow as pa
import pytest
from scipy.sparse.csgraph import shortest_path

from quiver import CypherEngine, DataWarning, GraphConfig


@pytest.fixture
def two_label_engine():
    """Person 1 and City 1 have the same key."""
    builder = GraphConfig.builder().node_table("Person", "id").node_table("City", "id").node_table("Unrelated", "id")
    builder = builder.rel_table("LIVES IN`", "Person", "City", "src", "dst").rel_table("KNOWS", "Person", "Person", "src", "dst")
    tables = {
        "Person": pa.table({"id": [2, 1, 3], "name": ["Bo", "Ada", "Cy"]}),
        "City": pa.table({"id": pa.array([1], pa.int32()), "name": ["Oslo"]}),
        "Unrelated": pa.table({"id": [9]}),
        "LIVES IN`": pa.table({"src": [1], "dst": [1], "note": ["text"]}),
        "KNOWS": pa.table({"src": [1, 1], "dst": [2, 2], "cost": [3, 4]}),
    }
    return CypherEngine(builder.build(), tables)


def list_edges(export, direction="out"):
    """Returns (key, neighbor's key, weight) in the order of the arrays."""
    offsets, neighbors, weights = (getattr(export, f"{direction}_{name}") for name in ("indptr", "indices", "weights"))
    assert offsets.type == neighbors.type == pa.uint64()
    keys, offsets = export.node_keys.to_pylist(), offsets.to_pylist()
    return [
        (keys[node], keys[neighbors[i].as_py()], weights and weights[i].as_py())
        for node in range(export.num_nodes)
        for i in range(offsets[node], offsets[node + 1])
    ]


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("combine", [sum, min, max])
def test_exports_match_a_naive_adjacency(config, directed, combine):
    generator = random.Random(1)
    rows = [(generator.randrange(12), generator.randrange(12), generator.choice([None, -1, 2, 5])) for _ in range(150)]
    edges = pa.table(list(zip(*rows, (99, 1, 1), strict=True)), names=["src", "dst", "cost"])
    with pytest.warns(DataWarning):
        engine = CypherEngine(config, {"Person": pa.table({"id": range(14)}), "KNOWS": edges})
    weights_by_edge = defaultdict(list)
    for source, target, weight in rows:
        for edge in {(source, target)} if directed else {(source, target), (target, source)}:
            weights_by_edge[edge] += [] if weight is None else [weight]
    expected = sorted((*edge, combine(weights)) for edge, weights in weights_by_edge.items() if weights)

    options = {"directed": directed, "weight": "cost", "combine_edges": combine.__name__}
    graph = engine.export_graph(**options)
    subgraph = engine.export_subgraph("MATCH (a)-[r]->(b) RETURN a.id, b.id, r.cost AS cost", **options)
    assert list_edges(graph) == list_edges(subgraph) == expected
    assert (graph.num_nodes, subgraph.num_nodes) == (14, 12)
    assert graph.dropped_edges == subgraph.dropped_edges + 1 == edges["cost"].null_count + 1
    if directed:
        assert list_edges(graph, "in") == sorted((target, source, weight) for source, target, weight in expected)
    else:
        assert graph.in_indptr is graph.in_indices is graph.in_weights is None
    assert list_edges(engine.export_graph(directed=directed)) == [(*edge, None) for edge in sorted(weights_by_edge)]


def test_each_label_has_a_range(two_label_engine):
    graph = two_label_engine.export_graph(weight={"KNOWS": "cost"}, default_weight=0.5)
    assert (graph.label_ranges, graph.node_keys.to_pylist()) == ({"City": (0, 1), "Person": (1, 4)}, [1, 2, 1, 3])
    assert list_edges(graph) == [(1, 1, 0.5), (1, 2, 7)]
    assert two_label_engine.export_graph("KNOWS").label_ranges == {"Person": (0, 3)}
    assert two_label_engine.export_graph([]).out_indptr.to_pylist() == [0]


@pytest.mark.parametrize("items", ["a.id, b.id", "DISTINCT /* é */ (a).id AS x, // first\nb.id AS y ORDER BY x"])
def test_a_subgraph_separates_equal_keys_of_two_labels(two_label_engine, items):
    subgraph = two_label_engine.export_subgraph(f"MATCH (a)-->(b) RETURN {items}")
    assert (subgraph.label_ranges, subgraph.node_keys.to_pylist()) == ({"City": (0, 1), "Person": (1, 3)}, [1, 1, 2])
    assert subgraph.out_indices.to_pylist() == [0, 2]


def test_a_subgraph_of_other_values_has_no_labels(two_label_engine):
    query = "MATCH (a:Person) OPTIONAL MATCH (a)-->(b) WHERE a.id = $id RETURN a.name, b.name"
    subgraph = two_label_engine.export_subgraph(query, {"id": 1}, default_weight=1)
    assert (subgraph.label_ranges, subgraph.dropped_edges) == ({}, 2)
    assert list_edges(subgraph) == [("Ada", "Bo", 2), ("Ada", "Oslo", 1)]
    for items in "a.id, b.id", "a.name, b.name":
        empty = two_label_engine.export_subgraph(f"MATCH (a {{id: 7}})-->(b) RETURN {items}", default_weight=1)
        assert (empty.num_nodes, empty.to_scipy().shape) == (0, (0, 0))


def test_keys_of_different_types_and_hidden_keys():
    builder = GraphConfig.builder().node_table("A", "id").node_table("B", "id", hidden="id").implied_nodes("C", "name")
    config = builder.rel_table("R", "A", "B", "a", "b").rel_table("S", "A", "C", "a", "c", dataset="R").build()
    tables = {
        "A": pa.table({"id": [1]}),
        "B": pa.table({"id": ["secret"]}),
        "R": pa.table({"a": [1], "b": ["secret"], "c": ["x"]}),
    }
    first, hidden, last = CypherEngine(config, tables).export_graph().node_keys.to_pylist()
    assert (first, hidden[:2], last) == ("1", "B@", "x")


def test_a_scipy_matrix(engine):
    assert engine.export_graph().to_scipy().toarray().tolist() == [[0, 1, 1], [0, 0, 1], [0, 0, 0]]
    assert shortest_path(engine.export_graph(weight="since").to_scipy(), indices=0).tolist() == [0, 2019, 2021]


@pytest.mark.parametrize(
    ("options", "exception", "message"),
    [
        ({"rel_types": ["LIKES"]}, ValueError, "unknown relationship type 'LIKES'"),
        ({"weight": "price"}, ValueError, "weight property 'price'"),
        ({"weight": "cost"}, ValueError, "set default_weight"),
        ({"weight": {"KNOWS": "price"}, "default_weight": 1}, ValueError, "KNOWS.price"),
        ({"weight": "note", "default_weight": 1}, TypeError, "must be numeric"),
        ({"combine_edges": "mean"}, ValueError, "sum, min, max"),
    ],
)
def test_invalid_export_options(two_label_engine, options, exception, message):
    with pytest.raises(exception, match=message):
        two_label_engine.export_graph(**options)


@pytest.mark.parametrize(
    ("items", "message"),
    [("a.id", "first two columns"), ("a, b", "first two columns"), ("a.id, b.id", "'cost'"), ("a.id, b.id, x", "column 36")],
)
def test_invalid_subgraph_queries(engine, items, message):
    with pytest.raises(ValueError, match=message):
        engine.export_subgraph(f"MATCH (a)-->(b) RETURN {items}", weight="cost")
