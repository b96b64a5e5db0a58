"""Checks the server with Neo4j's Python driver, on the graph testdata/people."""

import datetime
import os

import neo4j

for scheme in ("bolt", "neo4j"):
    url = f"{scheme}://{os.environ['BOLT_ADDRESS']}"
    with neo4j.GraphDatabase.driver(url, auth=("neo4j", os.environ["PASSWORD"])) as driver:
        driver.verify_connectivity()
        instant = datetime.datetime(2024, 2, 29, 12, tzinfo=datetime.timezone.utc)
        query = "MATCH path = ({id: 2})<--({id: 1}) RETURN path, $at + duration('P1D')"
        path, next_day = driver.execute_query(query, at=instant).records[0]
        assert [node["name"] for node in path.nodes] == ["Bo", "Ada"]
        assert path.relationships[0].start_node["name"] == "Ada"
        assert next_day.to_native() == instant + datetime.timedelta(days=1)
        with driver.session(fetch_size=100) as session, session.begin_transaction() as transaction:
            assert len(transaction.run("UNWIND range(1, 5000) AS x RETURN x").values()) == 5000
            assert transaction.run("EXPLAIN RETURN 1").consume().query_type == "r"
