from deltalake import DeltaTable, write_deltalake

from quiver import CypherEngine
from support import query_pairs


def test_a_delta_table_is_read_at_its_version_until_a_refresh(config, tables, tmp_path):
    path = tmp_path / "knows é"
    write_deltalake(path, tables["KNOWS"])
    DeltaTable(path).delete("src = 1")
    engine = CypherEngine(config, tables | {"KNOWS": DeltaTable(path, version=0)})
    assert (query_pairs(engine), engine.dataset_versions()) == (["Ada>Bo", "Ada>Cy", "Bo>Cy"], {"KNOWS": 0})
    engine.refresh()
    assert query_pairs(engine) == ["Bo>Cy"]
