// Rewrites the fixtures in this directory, which need LanceDB's Node.js API.
// Needs the modules of internal/testkit/lancedb/package.json on NODE_PATH.
const fs = require("node:fs");
const arrow = require("apache-arrow");
const lancedb = require("@lancedb/lancedb");

const removeMatches = (pattern) => fs.globSync(pattern).forEach((path) => fs.rmSync(path, { recursive: true }));
const idField = new arrow.Field("id", new arrow.Int32(), false);

async function writeMemWAL(db) {
  const schema = new arrow.Schema([idField]);
  const table = await db.createTable("memwal", [{ id: 1 }], { schema });
  await table.setUnenforcedPrimaryKey("id");
  await table.setLsmWriteSpec({ specType: "unsharded" });
  await table.mergeInsert("id").whenMatchedUpdateAll().whenNotMatchedInsertAll().execute(lancedb.makeArrowTable([{ id: 2 }], { schema }));
  await table.closeLsmWriters();
}

async function writeJSONText(db) {
  const table = await db.createEmptyTable("json_text", new arrow.Schema([lancedb.makeJsonField("doc")]));
  await table.add(['{"a": 1}', " 12345678", '"é"', "@abcdefg", null].map((doc) => ({ doc })));
}

async function writeBfloat16(db) {
  const metadata = new Map([["ARROW:extension:name", "lance.bfloat16"], ["ARROW:extension:metadata", ""]]);
  const type = new arrow.FixedSizeList(2, new arrow.Field("item", new arrow.FixedSizeBinary(2), true, metadata));
  const vector = arrow.vectorFromArray([[Uint8Array.of(0x80, 0x3f), Uint8Array.of(0x00, 0xc0)]], type);
  await db.inner.createTable("bfloat16", Buffer.from(arrow.tableToIPC(new arrow.Table({ vector }), "file")), "create", []);
}

async function writeNullableVectors(db) {
  const type = new arrow.FixedSizeList(64, new arrow.Field("item", new arrow.Float32(), true));
  const rows = [Array(64).fill(1), Array(64).fill(2), null].map((vector) => ({ vector }));
  await db.createTable("nullable_vectors", rows, { schema: new arrow.Schema([new arrow.Field("vector", type, true)]) });
}

async function writeTags(db) {
  const table = await db.createTable("tags", [{ id: 1 }]);
  await table.add([{ id: 2 }]);
  for (const name of ["1", "2", "2024", "é"]) await (await table.tags()).create(name, 2);
}

(async () => {
  process.chdir(__dirname);
  removeMatches("*.lance");
  const db = await lancedb.connect(".");
  for (const write of [writeMemWAL, writeJSONText, writeBfloat16, writeNullableVectors, writeTags]) await write(db);
  removeMatches(["*.lance/_transactions", "*.lance/_mem_wal/*/*_gen_*"]);
})();
