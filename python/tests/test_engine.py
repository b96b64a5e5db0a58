import copy
import gc
import importlib.metadata
import threading

import pyarrow as pa
import pytest

import quiver
from quiver import CancellationToken, CancelledError, CypherEngine, GraphConfig, QueryWarning

FRIENDS = "MATCH (a:Person {id: $id})-[:KNOWS]->(b) RETURN b.name ORDER BY b.name"


@pytest.mark.parametrize("use_csr", [True, False])
def test_execute(config, tables, use_csr):
    engine = CypherEngine(config, tables, use_csr=use_csr)
    result = engine.execute(FRIENDS, {"id": 1})
    assert result == pa.table({"b.name": ["Bo", "Cy"]})


def test_the_csr_is_on_by_default(config, tables):
    def get_index_bytes(**options):
        return CypherEngine(config, tables, **options).csr_stats()["KNOWS"]["index_bytes"]

    assert get_index_bytes() == get_index_bytes(use_csr=True) > get_index_bytes(use_csr=False)


def test_an_empty_result_has_its_schema(engine):
    assert engine.execute(FRIENDS, {"id": 3}) == pa.table({"b.name": pa.array([], pa.string())})
    assert engine.execute_batches(FRIENDS, {"id": 3}).read_all() == engine.execute(FRIENDS, {"id": 3})


def test_many_batches_keep_their_order(engine):
    query = "UNWIND range(1, 200000) AS i RETURN i, toString(i) AS text, CASE WHEN i % 3 = 0 THEN [i] END AS list ORDER BY i"
    table = engine.execute(query)
    table.validate(full=True)
    assert table["i"].to_pylist() == list(range(1, 200001))
    assert table[-3:].to_pylist()[0] == {"i": 199998, "text": "199998", "list": [199998]}
    assert engine.execute_batches(query).read_all() == table


def test_a_stream_starts_before_the_query_ends(engine):
    reader = engine.execute_batches("UNWIND range(1, 200000) AS a UNWIND range(1, 200000) AS b RETURN a, b")
    assert isinstance(reader, pa.RecordBatchReader)
    assert reader.read_next_batch().schema.names == ["a", "b"]


def test_a_stream_retains_its_engine(config, tables):
    reader = CypherEngine(config, tables).execute_batches("UNWIND range(1, 500000) AS i RETURN i")
    gc.collect()
    assert reader.read_all().num_rows == 500000


def test_explain_runs_the_query_only_to_analyze(engine):
    failing = "MATCH (p:Person) RETURN 1 / (p.id - 1)"
    assert "Person" in engine.explain(failing)
    with pytest.raises(ArithmeticError):
        engine.explain(failing, analyze=True)


@pytest.mark.parametrize(
    ("query", "exception", "message"),
    [
        ("MATCH (p RETURN p", ValueError, r"line 1, column 7: .*\nMATCH \(p RETURN p\n {6}\^"),
        ("MATCH (p:Persn) RETURN p", ValueError, "did you mean .?Person"),
        ("RETURN $missing", ValueError, "missing"),
        ("CREATE (:Person)", NotImplementedError, "CREATE"),
        ("UNWIND [1, 'a'] AS x RETURN x * 2", TypeError, "STRING"),
        ("UNWIND [0] AS x RETURN 1 / x", ArithmeticError, "zero"),
    ],
)
def test_errors(engine, query, exception, message):
    with pytest.raises(exception, match=message):
        engine.execute(query)
    with pytest.raises(exception, match=message):
        engine.execute_batches(query).read_all()


def test_a_stream_raises_errors_in_the_text_at_once_and_others_when_read(engine):
    with pytest.raises(ValueError, match="line 1"):
        engine.execute_batches("RETURN")
    reader = engine.execute_batches("UNWIND range(0, 5) AS x RETURN 1 / x")
    with pytest.raises(ArithmeticError):
        reader.read_all()


def test_timeout(engine, long_running_query):
    with pytest.raises(TimeoutError):
        engine.execute(long_running_query, timeout=0.05)
    with pytest.raises(TimeoutError):
        engine.execute_batches(long_running_query, timeout=0.05).read_all()
    assert engine.execute("RETURN 1", timeout=1e300).num_rows == 1
    for invalid_timeout in -1, float("nan"):
        with pytest.raises(ValueError, match="timeout"):
            engine.execute("RETURN 1", timeout=invalid_timeout)


def test_a_token_cancels_a_running_query(engine, long_running_query):
    for run in engine.execute, lambda query, cancel: engine.execute_batches(query, cancel=cancel).read_all():
        token = CancellationToken()
        threading.Timer(0.05, token.cancel).start()
        with pytest.raises(CancelledError):
            run(long_running_query, cancel=token)
        with pytest.raises(CancelledError):
            run("RETURN 1", cancel=token)
    assert engine.execute("RETURN 1", cancel=CancellationToken()).num_rows == 1


def test_a_token_cancels_the_next_read_of_a_stream(engine):
    token = CancellationToken()
    reader = engine.execute_batches("UNWIND range(1, 5000000) AS i RETURN i", cancel=token)
    reader.read_next_batch()
    token.cancel()
    with pytest.raises(RuntimeError, match="Query cancelled"):
        reader.read_next_batch()


def test_the_memory_limit_covers_operators_and_whole_results(config, tables):
    engine = CypherEngine(config, tables, memory_limit=16 << 20)
    rows = "UNWIND range(1, 2000) AS a UNWIND range(1, 2000) AS b"
    with pytest.raises(MemoryError):
        engine.execute(f"{rows} RETURN last(collect(toString(a * b)))")
    with pytest.raises(MemoryError, match="execute_batches"):
        engine.execute(f"{rows} RETURN a, b")
    assert sum(len(batch) for batch in engine.execute_batches(f"{rows} RETURN a, b")) == 4_000_000


def test_options(config, tables):
    engine = CypherEngine(config, tables, lenient=True, threads=1, column_cache=0, lazy_indexes=True, memory_limit=None)
    assert not engine.csr_stats()["KNOWS"]["counted"]
    assert engine.execute("MATCH (p {id: 1}) RETURN p.height AS h").to_pylist() == [{"h": None}]
    with pytest.raises(TypeError, match=r"'thread'; the options are threads"):
        CypherEngine(config, tables, thread=1)
    with pytest.raises(TypeError, match="memory_limit must be an int"):
        CypherEngine(config, tables, memory_limit="2GiB")
    for name in "threads", "target_partitions":
        with pytest.raises(ValueError, match="threads"):
            CypherEngine(config, tables, **{name: -1})
    with pytest.raises(TypeError, match="build"):
        CypherEngine(GraphConfig.builder(), tables)


def test_a_pattern_that_cannot_match_warns(tables):
    config = GraphConfig.builder().node_table("Person", "id").implied_nodes("Year", "number")
    engine = CypherEngine(config.rel_table("KNOWS", "Person", "Year", "src", "since").build(), tables)
    for run in engine.execute, engine.execute_batches:
        with pytest.warns(QueryWarning, match="KNOWS") as caught:
            run("MATCH (:Year)-[:KNOWS]->(p:Person) RETURN p.name")
        assert caught[0].filename == __file__


def test_schema_and_stats(engine):
    assert engine.schema()["patterns"] == [{"from": "Person", "type": "KNOWS", "to": "Person", "count": 3}]
    assert engine.schema()["labels"][0]["properties"][0] == {"name": "id", "type": "INTEGER", "key": True}
    assert engine.node_index_stats()["Person"].items() >= {"rows": 3, "version": None}.items()
    assert engine.csr_stats()["KNOWS"].items() >= {"edges": 3, "skipped": 0, "change": "opened"}.items()
    assert engine.dataset_versions() == {}


def test_the_schema_as_text(engine):
    assert "(:Person)-[:KNOWS {since: INTEGER}]->(:Person)" in engine.format_schema()
    assert "3 relationships" in engine.format_schema("text")
    with pytest.raises(ValueError, match="mermaid"):
        engine.format_schema("yaml")


def test_the_version_is_that_of_the_wheel():
    assert quiver.__version__ == importlib.metadata.version("quiver-graph")


def test_close(engine):
    table = engine.execute(FRIENDS, {"id": 1})
    reader = engine.execute_batches("UNWIND range(1, 5000000) AS i RETURN i")
    engine.close()
    engine.close()
    for operation in reader.read_all, engine.refresh, engine.schema, engine.csr_stats, lambda: engine.execute("RETURN 1"):
        with pytest.raises(ValueError, match="closed"):
            operation()
    assert table["b.name"].to_pylist() == ["Bo", "Cy"]


def test_an_engine_is_not_copied(engine):
    with pytest.raises(TypeError, match="open one in each process"):
        copy.copy(engine)
