// Each engine loads the graph in a directory, and returns the median time and the rows of each query of a workload.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import lbug from "@ladybugdb/core";
import YAML from "yaml";

export function quiver(binary, directory, workload) {
  const input = workload.map(({ name, cypher, params }) => JSON.stringify({ name, query: cypher, params })).join("\n");
  const output = execFileSync(binary, ["bench", "-g", directory, "--format", "jsonl", "-"], { input, encoding: "utf8" });
  return output.trim().split("\n").map((line) => JSON.parse(line)).map(({ median_ms, rows }) => ({ ms: median_ms, rows }));
}

export async function ladybug(directory, workload) {
  const database = new lbug.Database(path.join(directory, "graph.lbug"));
  const connection = new lbug.Connection(database);
  const execute = (statement) => connection.querySync(statement).close();
  const file = (table) => JSON.stringify(path.join(directory, table.source));
  const { nodes, relationships } = tablesOf(directory);
  for (const table of nodes) {
    // The table takes its columns from the file, and the first of them as its key.
    execute(`CREATE NODE TABLE ${table.label} AS LOAD FROM ${file(table)} RETURN *`);
  }
  for (const table of relationships) {
    execute(`CREATE REL TABLE ${table.type} (FROM ${table.from.label} TO ${table.to.label})`);
    execute(`COPY ${table.type} FROM ${file(table)}`);
  }
  execute("ANALYZE");
  execute("CHECKPOINT");
  const results = await timeEach(workload, (query) => {
    const statement = connection.prepareSync(query.ladybug ?? query.cypher);
    return () => {
      const result = connection.executeSync(statement, query.params ?? {});
      const rows = result.getAllSync().map(Object.values);
      result.close();
      return rows;
    };
  });
  await connection.close();
  await database.close();
  return results;
}

export async function duckdb(directory, workload) {
  const database = await DuckDBInstance.create();
  const connection = await database.connect();
  for (const { source } of Object.values(tablesOf(directory)).flat()) {
    await connection.run(`CREATE TABLE ${path.basename(source, ".parquet")} AS FROM read_parquet(?)`, [path.join(directory, source)]);
  }
  const results = await timeEach(workload, async (query) => {
    const statement = await connection.prepare(query.sql);
    statement.bind(query.params ?? {});
    return async () => (await statement.runAndReadAll()).getRowsJS();
  });
  connection.closeSync();
  database.closeSync();
  return results;
}

const tablesOf = (directory) => YAML.parse(readFileSync(path.join(directory, "graph.yaml"), "utf8"));

// The method is that of `quiver bench`: a warm-up, then up to 25 runs within a second, and at least 3.
async function timeEach(workload, prepare) {
  const results = [];
  for (const query of workload) {
    const run = await prepare(query);
    const rows = (await run()).map((row) => row.map((cell) => (typeof cell === "bigint" ? Number(cell) : cell)));
    const times = [];
    const deadline = performance.now() + 1000;
    while (times.length < 3 || (times.length < 25 && performance.now() < deadline)) {
      const started = performance.now();
      await run();
      times.push(performance.now() - started);
    }
    results.push({ ms: times.sort((a, b) => a - b)[Math.floor(times.length / 2)], rows });
  }
  return results;
}
