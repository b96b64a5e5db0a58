from quiver import GraphConfig

PAIRS = "MATCH (a)-[:KNOWS]->(b) RETURN a.name + '>' + b.name AS pair ORDER BY pair"
NODES_ONLY = GraphConfig.builder().node_table("N", "id").build()


def query_pairs(engine):
    return engine.execute(PAIRS)["pair"].to_pylist()
