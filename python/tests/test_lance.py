import lance
import pyarrow as pa
import pytest

from quiver import CypherEngine, CypherQuery, DirNamespace, GraphConfig
from support import NODES_ONLY, PAIRS, query_pairs


class LanceDBTable:
    """The one method of a LanceDB table that the package uses."""

    def __init__(self, handle):
        self.handle = handle

    def to_lance(self):
        return self.handle


@pytest.mark.parametrize(
    "convert",
    [
        lambda path: path,
        lance.dataset,
        lambda path: lance.dataset(path.as_uri()),
        lambda path: LanceDBTable(lance.dataset(path)),
    ],
    ids=["path", "handle", "uri", "lancedb"],
)
def test_every_form_of_lance_dataset(config, tables, tmp_path, convert):
    paths = {name: tmp_path / f"{name} é.lance" for name in tables}
    for name, table in tables.items():
        lance.write_dataset(table, paths[name])
    engine = CypherEngine(config, {name: convert(path) for name, path in paths.items()})
    assert (query_pairs(engine), engine.dataset_versions()) == (["Ada>Bo", "Ada>Cy", "Bo>Cy"], {"Person": 1, "KNOWS": 1})


def test_a_lance_handle_that_hides_rows_or_columns_is_rejected(tmp_path):
    lance.write_dataset(pa.table({"id": [1, 2], "secret": [3, 4]}), tmp_path / "n.lance")
    for options in {"filter": "id = 1"}, {"columns": ["id"]}, {"limit": 0}:
        with pytest.raises(ValueError, match=f"default_scan_options {next(iter(options))}"):
            CypherEngine(NODES_ONLY, {"N": lance.dataset(tmp_path / "n.lance", default_scan_options=options)})
    handle = lance.dataset(tmp_path / "n.lance", default_scan_options={"batch_size": 1, "filter": None})
    assert CypherEngine(NODES_ONLY, {"N": handle}).node_index_stats()["N"]["nodes"] == 2


def test_a_handle_is_read_at_its_version_until_a_refresh(config, tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    handles = {name: lance.write_dataset(table, f"{name}.lance") for name, table in tables.items()}
    lance.write_dataset(pa.table({"src": [3], "dst": [1], "since": [2024]}), "KNOWS.lance", mode="append")
    engine = CypherEngine(config, handles)
    pinned = GraphConfig.builder().node_table("Person", "id").rel_table("KNOWS", "Person", "Person", "src", "dst", version=1)
    pinned = CypherEngine(pinned.build(), handles)
    assert (len(query_pairs(engine)), engine.dataset_versions()) == (3, {"Person": 1, "KNOWS": 1})

    monkeypatch.chdir("/")
    engine.checkout_latest()
    pinned.refresh()
    assert (len(query_pairs(engine)), engine.dataset_versions()) == (4, {"Person": 1, "KNOWS": 2})
    assert engine.csr_stats()["KNOWS"].items() >= {"change": "updated", "update": "delta"}.items()
    assert len(query_pairs(pinned)) == 3


def test_a_namespace(config, tables, tmp_path):
    for name, table in tables.items():
        lance.write_dataset(table, tmp_path / f"{name}.lance")
    namespace = DirNamespace(tmp_path)
    assert query_pairs(CypherEngine(config, namespace)) == ["Ada>Bo", "Ada>Cy", "Bo>Cy"]
    assert CypherQuery(PAIRS).with_config(config).execute_with_namespace(namespace).num_rows == 3
    with pytest.raises(ValueError, match="path separator"):
        CypherEngine(GraphConfig.builder().node_table("N", "id", dataset="../Person").build(), namespace)
    with pytest.raises(ValueError, match="unsupported storage option 'azure_key'"):
        DirNamespace(tmp_path, {"azure_key": "x"})
