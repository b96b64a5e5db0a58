import pytest
from pyiceberg.catalog.sql import SqlCatalog

from quiver import CypherEngine
from support import query_pairs


@pytest.fixture
def knows(tables, tmp_path):
    catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("graph")
    return catalog.create_table("graph.knows", tables["KNOWS"].schema)


def test_an_iceberg_table_is_read_at_its_snapshot_until_a_refresh(config, tables, knows):
    assert query_pairs(CypherEngine(config, tables | {"KNOWS": knows})) == []
    knows.append(tables["KNOWS"])
    knows.catalog.load_table("graph.knows").delete("src = 1")
    engine = CypherEngine(config, tables | {"KNOWS": knows})
    assert query_pairs(engine) == ["Ada>Bo", "Ada>Cy", "Bo>Cy"]
    engine.refresh()
    assert query_pairs(engine) == ["Bo>Cy"]


def test_a_schema_change_after_the_last_snapshot_is_visible(config, tables, knows):
    knows.append(tables["KNOWS"])
    knows.update_schema().rename_column("since", "year").commit()
    engine = CypherEngine(config, tables | {"KNOWS": knows})
    assert engine.execute("MATCH ()-[r]->() RETURN min(r.year) AS year").to_pylist() == [{"year": 2019}]
