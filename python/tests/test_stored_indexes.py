import pyarrow.parquet as pq
import pytest

from quiver import CypherEngine, DataWarning

FRIENDS = "MATCH (a:Person {id: 1})-[:KNOWS]->(b) RETURN b.name ORDER BY b.name"


@pytest.fixture
def paths(tables, tmp_path):
    paths = {name: str(tmp_path / f"{name}.parquet") for name in tables}
    for name, table in tables.items():
        pq.write_table(table, paths[name])
    return paths


def test_a_later_engine_uses_stored_indexes(config, paths, tmp_path):
    directory = tmp_path / "indexes"
    with CypherEngine(config, paths, index_directory=directory) as engine:
        expected = engine.execute(FRIENDS)
        engine.store_indexes()
    with CypherEngine(config, paths, index_directory=directory) as engine:
        assert engine.csr_stats()["KNOWS"]["stored_index"] == "used"
        assert engine.execute(FRIENDS) == expected

    (directory / "graph.qidx").write_bytes(b"truncated")
    with pytest.warns(DataWarning, match="damaged"):
        assert CypherEngine(config, paths, index_directory=directory).execute(FRIENDS) == expected


def test_persist_csr_stores_missing_and_stale_indexes(config, tables, paths, tmp_path):
    def get_status(persist_csr):
        return CypherEngine(config, paths, persist_csr=persist_csr).csr_stats()["KNOWS"].get("stored_index")

    assert get_status("load") is None
    assert not (tmp_path / ".quiver").exists()
    get_status(True)
    (index_file,) = tmp_path.glob(".quiver/*/graph.qidx")
    inode = index_file.stat().st_ino
    assert [get_status(mode) for mode in (True, "load", False)] == ["used", "used", None]
    assert index_file.stat().st_ino == inode

    pq.write_table(tables["KNOWS"].slice(1), paths["KNOWS"])
    engine = CypherEngine(config, paths, persist_csr=True)
    assert engine.execute(FRIENDS)["b.name"].to_pylist() == ["Cy"]
    assert get_status("load") == "used"

    pq.write_table(tables["KNOWS"], paths["KNOWS"])
    engine.refresh()
    engine.optimize_csr()
    reader = CypherEngine(config, paths, persist_csr="load")
    assert reader.csr_stats()["KNOWS"]["update"] == "loaded"
    with pytest.raises(ValueError, match="load"):
        reader.delete_stored_csr()
    assert [engine.delete_stored_csr(), engine.delete_stored_csr()] == [1, 0]


def test_persist_csr_without_a_writable_directory(config, tables, paths):
    assert CypherEngine(config, tables, persist_csr=True).delete_stored_csr() == 0
    with pytest.warns(DataWarning) as caught:
        engine = CypherEngine(config, paths, persist_csr=True, index_directory=paths["KNOWS"])
    assert "could not store" in str(caught[0].message)
    assert engine.execute(FRIENDS).num_rows == 2
    with pytest.raises(ValueError, match="persist_csr must be"):
        CypherEngine(config, paths, persist_csr="yes")
