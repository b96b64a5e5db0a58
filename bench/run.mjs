// Generates a graph, times the workload on each engine in turn, checks that they agree, and writes a table and a chart.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { duckdb, ladybug, quiver } from "./engines.mjs";
import { workload } from "./workload.mjs";

const here = import.meta.dirname;

async function timeEngines(people) {
  const temporaryDirectory = mkdtempSync(path.join(os.tmpdir(), "quiver-bench-"));
  try {
    const binary = path.join(temporaryDirectory, "quiver.exe"); // Windows needs the suffix, and other systems ignore it
    const directory = path.join(temporaryDirectory, "graph");
    console.error("Building Quiver and generating the graph");
    execFileSync("go", ["build", "-o", binary, "../cmd/quiver"], { cwd: here, stdio: "inherit" });
    execFileSync(binary, ["demo", "--people", people, "--keep", directory], { stdio: ["ignore", "ignore", "inherit"] });
    const results = {};
    for (const [name, engine] of Object.entries({ Quiver: quiver.bind(null, binary), Ladybug: ladybug, DuckDB: duckdb })) {
      console.error(`Timing ${name}`);
      results[name] = await engine(directory, workload);
    }
    return results;
  } finally {
    rmSync(temporaryDirectory, { recursive: true });
  }
}

function findMismatches(results) {
  return workload.flatMap(({ name }, i) => {
    const answers = Object.entries(results).map(([engine, byQuery]) => [engine, byQuery[i].rows]);
    if (answers.every(([, rows]) => isDeepStrictEqual(rows, answers[0][1]))) return [];
    return [`${name}: the answers differ`, ...answers.map(([engine, rows]) => `  ${engine}: ${JSON.stringify(rows)}`)];
  });
}

const rounded = (x) => Number(x.toPrecision(3));

function printTable(engines, rows) {
  const speedUp = ([ours, ...peers]) => Math.min(...peers) / ours;
  const print = (cells) => console.log(`| ${cells.map((cell, i) => (i ? String(cell).padStart(8) : cell.padEnd(28))).join(" | ")} |`);
  print(["Median, ms", ...engines, "Speed-up"]);
  print(["-".repeat(28), ...Array(engines.length + 1).fill("-------:")]);
  for (const { name, times } of rows) print([name, ...times.map(rounded), `${rounded(speedUp(times))}x`]);
  const mean = Math.exp(rows.reduce((sum, { times }) => sum + Math.log(speedUp(times)), 0) / rows.length);
  console.log(`\nAll answers agree. The geometric mean of the speed-ups over the faster peer is ${rounded(mean)}x.`);
}

function writeChart(engines, rows) {
  const [data, chart] = ["csv", "svg"].map((suffix) => path.join(here, "out", `benchmarks.${suffix}`));
  const lines = [["Median time", ...engines], ...rows.map(({ name, times }) => [name, ...times.map(rounded)])];
  mkdirSync(path.dirname(data), { recursive: true });
  writeFileSync(data, lines.join("\n") + "\n");
  writeFileSync(chart, execFileSync(process.execPath, [path.join(here, "chart.mjs"), data]));
  console.error(`Wrote ${data} and ${chart}`);
}

const { people } = parseArgs({ options: { people: { type: "string", default: "100000" } } }).values;
const results = await timeEngines(people);
const faults = findMismatches(results);
if (faults.length > 0) {
  console.error(faults.join("\n"));
  process.exit(1);
}
const engines = Object.keys(results);
const rows = workload.map(({ name }, i) => ({ name, times: engines.map((engine) => results[engine][i].ms) }));
console.log(`${people} people; ${os.availableParallelism()} cores of ${os.cpus()[0].model}; ${os.platform()}/${os.arch()}\n`);
printTable(engines, rows);
writeChart(engines, rows);
