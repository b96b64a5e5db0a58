"""Translation to Spark SQL. The Go tests run the SQL on Spark."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import quiver


def test_translates_with_only_metadata(tmp_path: Path) -> None:
    pq.write_table(pa.table({"id": [1, 1]}), tmp_path / "person.parquet")
    (tmp_path / "graph.yaml").write_text("nodes: [{label: Person, source: person.parquet, key: id}]")
    query = "MATCH (p:Person {id: $id}) RETURN p.id AS id"
    with quiver.CypherEngine.open(tmp_path, metadata_only=True) as engine:
        sql = engine.to_sql(query, {"id": 7})
        assert "person.parquet" in sql
        assert "= 7L" in sql
        assert "raise_error" in sql
        sql = engine.to_sql(query, {"id": 7}, tables={"Person": "crm.people"}, checks=False)
        assert "`crm`.`people`" in sql
        assert "person.parquet" not in sql
        assert "raise_error" not in sql
        with pytest.raises(ValueError, match="line 1, column 25: cannot translate"):
            engine.to_sql("MATCH (p:Person) RETURN p")
        with pytest.raises(ValueError, match="only its metadata"):
            engine.execute(query, {"id": 7})
