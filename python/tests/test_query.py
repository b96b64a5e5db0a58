import pytest

from quiver import CypherQuery


def test_a_query_is_immutable(config, tables):
    query = CypherQuery("MATCH (p:Person {id: $id}) RETURN p.name AS name").with_config(config)
    first, second = query.with_parameter("id", 1), query.with_parameter("id", 2)
    assert [q.execute(tables)["name"].to_pylist() for q in (first, second)] == [["Ada"], ["Bo"]]
    assert (query.parameters(), first.parameters()) == ({}, {"id": 1})
    assert "Person" in first.explain(tables)


def test_the_names_in_a_query():
    query = CypherQuery("MATCH (a:A|B)-[r:R]->(:A) CALL (a) { MATCH (a) ((b:C)-[:S]->()-[:T]->())+ () RETURN b } RETURN a")
    assert (query.variables(), query.node_labels()) == (["a", "b", "r"], ["A", "B", "C"])
    assert query.relationship_types() == ["R", "S", "T"]
    assert CypherQuery("RETURN 1").variables() == []


def test_query_errors(tables):
    with pytest.raises(ValueError, match="line 1, column 7"):
        CypherQuery("MATCH (p RETURN p")
    with pytest.raises(ValueError, match="with_config"):
        CypherQuery("RETURN 1").execute(tables)
