// Runs LanceDB operations for lancedb.go: one JSON request a line in, one JSON reply a line out.
const path = require("node:path");
const readline = require("node:readline");

const reply = (message) => process.stdout.write(JSON.stringify(message) + "\n");

let arrow, lancedb;
try {
  arrow = require("apache-arrow");
  lancedb = require("@lancedb/lancedb");
} catch (error) {
  reply({ error: error.message.split("\n")[0] });
  process.exit(0);
}

const decodeRows = (request) => arrow.tableFromIPC(Buffer.from(request.rows, "base64"));

const operations = {
  append: (table, request) => table.add(decodeRows(request)),
  delete: (table, { where }) => table.delete(where),
  update: (table, { where, values }) => table.update({ where, valuesSql: values }),
  compact: (table) => table.optimize({ cleanupOlderThan: new Date(0) }),
  cleanup: (table) => table.optimize({ cleanupOlderThan: new Date(Date.now() + 1), deleteUnverified: true }),
  addColumn: (table, { name, sql }) => table.addColumns([{ name, valueSql: sql }]),
  dropColumn: (table, { name }) => table.dropColumns([name]),
  renameColumn: (table, { name, to }) => table.alterColumns([{ path: name, rename: to }]),
};

// Times a read of one column, up to the last Arrow batch, and returns the median and the last run's rows.
async function measure(table, { column, rows, nearest, runs }) {
  const query = () => {
    if (rows) return table.takeOffsets(rows).select([column]);
    if (nearest) return table.vectorSearch(nearest).distanceType("cosine").bypassVectorIndex().limit(10).select([column, "_distance"]);
    return table.query().select([column]);
  };
  const times = [];
  let result;
  for (let run = 0; run < runs; run++) {
    const start = process.hrtime.bigint();
    result = await query().toArrow({ maxBatchLength: 1 << 16 }); // its default of 1,024 rows is far slower
    times.push(Number(process.hrtime.bigint() - start));
  }
  const first = Array.from(result.getChild(column).slice(0, 10), String);
  return { timing: { median: times.sort((a, b) => a - b)[runs >> 1], rows: result.numRows, first } };
}

async function run(request) {
  const db = await lancedb.connect(path.dirname(request.path));
  const name = path.basename(request.path, ".lance");
  const storageOptions = request.format ? { newTableDataStorageVersion: request.format } : {};
  const creates = request.operation === "create" || request.operation === "overwrite";
  const table = await (creates ? db.createTable(name, decodeRows(request), { mode: request.operation, storageOptions }) : db.openTable(name));
  try {
    if (request.operation === "scan") {
      return { rows: Buffer.from(arrow.tableToIPC(await table.toArrow(), "stream")).toString("base64") };
    }
    if (request.operation === "measure") return await measure(table, request);
    if (!creates) await operations[request.operation](table, request);
    return { version: await table.version() };
  } finally {
    table.close();
    db.close();
  }
}

(async () => {
  reply({});
  for await (const line of readline.createInterface({ input: process.stdin })) {
    reply(await run(JSON.parse(line)).catch((error) => ({ error: String(error) })));
  }
})();
