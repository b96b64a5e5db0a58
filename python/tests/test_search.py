import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from quiver import CypherEngine, CypherQuery, DistanceMetric, GraphConfig, VectorSearch

DOCUMENTS = pa.table({"id": [1, 2, 3, 4], "text": ["running dogs", "a cat", "", ""], "v": [[0.5, 0], [3, 1], None, [0, 9]]})
CONFIG = (
    GraphConfig.builder()
    .node_table("Doc", "id")
    .fulltext_index("words", "Doc", "text", analyzer="english")
    .vector_index("vectors", "Doc", "v", metric="euclidean")
    .build()
)


def assert_searches_succeed(engine):
    by_text = engine.execute("CALL db.index.fulltext.queryNodes('words', 'dog') YIELD node RETURN node.id AS id")
    assert by_text.to_pylist() == [{"id": 1}]
    by_vector = engine.execute("CALL db.index.vector.queryNodes('vectors', 1, [3, 0]) YIELD node, score RETURN node.id, score")
    assert by_vector.to_pylist() == [{"node.id": 2, "score": 0.5}]
    filtered = "MATCH (d:Doc) SEARCH d IN (VECTOR INDEX vectors FOR $v WHERE d.id <> 2 LIMIT 1) RETURN d.id AS id"
    assert engine.execute(filtered, {"v": np.array([3, 0], np.float32)}).to_pylist() == [{"id": 1}]


def test_search_indexes():
    assert_searches_succeed(CypherEngine(CONFIG, {"Doc": DOCUMENTS}))


def test_search_indexes_are_stored(tmp_path):
    path, index_file = tmp_path / "documents.parquet", tmp_path / "graph.qidx"
    pq.write_table(DOCUMENTS, path)
    CypherEngine(CONFIG, {"Doc": path}, index_directory=tmp_path).store_indexes()
    assert b"words" in index_file.read_bytes()
    assert b"vectors" in index_file.read_bytes()
    assert_searches_succeed(CypherEngine(CONFIG, {"Doc": path}, index_directory=tmp_path))


@pytest.mark.parametrize(
    ("metric", "ids", "distance"),
    [(DistanceMetric.L2, [1, 2], 0.5), (DistanceMetric.Cosine, [1, 2], 0), (DistanceMetric.Dot, [2, 1], -3)],
)
def test_vector_search(metric, ids, distance):
    nearest = VectorSearch("v").query_vector(np.array([1, 0], np.float32)).metric(metric).top_k(2).search(DOCUMENTS)
    assert (nearest["id"].to_pylist(), nearest["_distance"][0].as_py()) == (ids, distance)


def test_reranking():
    query, search = "MATCH (d:Doc) WHERE d.id > 1 RETURN d.id AS id, d.v", VectorSearch("d.v").query_vector([0, 8])
    engine = CypherEngine(CONFIG, {"Doc": DOCUMENTS})
    reranked = engine.execute_with_vector_rerank(query, search.distance_column_name("score"))
    assert (reranked["id"].to_pylist(), reranked.column_names) == ([4, 2], ["id", "d.v", "score"])
    one_off = (
        CypherQuery(query).with_config(CONFIG).execute_with_vector_rerank({"Doc": DOCUMENTS}, search.include_distance(False))
    )
    assert one_off == reranked.drop_columns("score")
    assert engine.execute_with_vector_rerank(f"{query} LIMIT 0", search).num_rows == 0
    for invalid, message in (VectorSearch("v"), "query_vector"), (search, "no column 'd.v'"):
        with pytest.raises(ValueError, match=message):
            invalid.search(DOCUMENTS)
