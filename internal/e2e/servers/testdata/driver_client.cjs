// Checks the server with Neo4j's JavaScript driver and with LangChain, on the graph testdata/people.
const assert = require("node:assert/strict");
const neo4j = require("neo4j-driver");
const { Neo4jGraph } = require("@langchain/community/graphs/neo4j_graph");

const { BOLT_ADDRESS, PASSWORD } = process.env;

async function checkDriver(scheme) {
  const driver = neo4j.driver(`${scheme}://${BOLT_ADDRESS}`, neo4j.auth.basic("neo4j", PASSWORD), { useBigInt: true });
  const query = "MATCH (a {id: $id})-[k]->(b {id: 2}) RETURN a, k, $big AS big, date('2024-02-29') AS day";
  const { records, summary } = await driver.executeQuery(query, { id: 1n, big: 2n ** 53n + 1n });
  const { a, k, big, day } = records[0].toObject();
  assert.deepEqual([a.properties.name, k.type, big, `${day}`, summary.queryType], ["Ada", "KNOWS", 2n ** 53n + 1n, "2024-02-29", "r"]);
  const session = driver.session({ fetchSize: 100 });
  assert.equal((await session.executeRead((tx) => tx.run("UNWIND range(1, 5000) AS x RETURN x"))).records.length, 5000);
  await assert.rejects(async () => await session.run("RETURN"), { code: "Neo.ClientError.Statement.SyntaxError" });
  assert.equal((await session.run("PROFILE RETURN 1")).summary.profile.operatorType, "ProduceResults");
  await driver.close();
}

async function checkLangChain() {
  const graph = await Neo4jGraph.initialize({ url: `bolt://${BOLT_ADDRESS}`, username: "neo4j", password: PASSWORD });
  assert.match(graph.getSchema(), /name: STRING[^]*since: INTEGER[^]*Person\) - \[: KNOWS\] -> \(:Person\)/);
  assert.deepEqual(await graph.query("MATCH (p {id: 2}) RETURN p.name AS name"), [{ name: "Bo" }]);
  await graph.close();
}

Promise.all([checkDriver("bolt"), checkDriver("neo4j"), checkLangChain()]);
