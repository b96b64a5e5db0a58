"""Measures the time and resident memory of the Python layer."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from quiver import CypherEngine, GraphConfig


def measure_median_ms(run: Callable[[], object]) -> float:
    """Follows `quiver bench`: a warm-up, then up to 25 runs within a second, and at least 3."""
    run()
    times: list[float] = []
    while len(times) < 3 or (len(times) < 25 and sum(times) < 1):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def measure_workload(graph: Path, cases: Path, command: str) -> None:
    graph_file, builder, tables = yaml.safe_load(graph.read_text()), GraphConfig.builder(), {}
    for node in graph_file["nodes"]:
        builder.node_table(node["label"], node["key"])
        tables[node["label"]] = pq.read_table(graph.parent / node["source"])
    for rel in graph_file["relationships"]:
        builder.rel_table(rel["type"], rel["from"]["label"], rel["to"]["label"], rel["from"]["column"], rel["to"]["column"])
        tables[rel["type"]] = pq.read_table(graph.parent / rel["source"])
    engine = CypherEngine(builder.build(), tables)
    in_go = subprocess.check_output([command, "bench", "-g", graph, cases, "--format", "jsonl"], text=True)
    for case, go in zip(map(json.loads, cases.read_text().splitlines()), map(json.loads, in_go.splitlines()), strict=True):
        python = measure_median_ms(partial(engine.execute, case["query"], case["params"]))
        print(f"{case['name']:10} Go {go['median_ms']:8.3f} ms   Python {python:8.3f} ms")


def measure_transfers() -> None:
    rows = 10_000_000
    table = pa.table({"id": np.arange(rows), "x": np.arange(rows) / 2, "text": pa.array(np.arange(rows)).cast(pa.string())})
    engine = CypherEngine(GraphConfig.builder().node_table("N", "id").build(), {"N": table})
    ints, one_row, size = list(range(1_000_000)), "MATCH (n {id: $id}) RETURN n.text", "RETURN size($x)"
    all_rows = "MATCH (n) RETURN n.id, n.x, n.text"
    runs: dict[str, Callable[[], object]] = {
        "1 row": partial(engine.execute, one_row, {"id": 7}),
        "10M rows, 3 columns": partial(engine.execute, all_rows),
        "the same, left in Go": partial(engine.explain, all_rows, analyze=True),
        "the same, streamed": lambda: sum(map(len, engine.execute_batches(all_rows))),
        "100k nodes, to_pylist": lambda: engine.execute("MATCH (n) RETURN n LIMIT 100000").to_pylist(),
        "768-float numpy vector": partial(engine.execute, size, {"x": np.ones(768, np.float32)}),
        "1M ints, numpy": partial(engine.execute, size, {"x": np.array(ints)}),
        "1M ints, list": partial(engine.execute, size, {"x": ints}),
        "1M floats, list": partial(engine.execute, size, {"x": list(map(float, ints))}),
        "1M strings, list": partial(engine.execute, size, {"x": list(map(str, ints))}),
        "100k dicts, list": partial(engine.execute, size, {"x": [{"id": i, "name": str(i)} for i in ints[:100_000]]}),
    }
    for name, run in runs.items():
        print(f"{name:24} {measure_median_ms(run):9.3f} ms")


def measure_leaks() -> None:
    engine = CypherEngine(GraphConfig.builder().node_table("N", "id").build(), {"N": pa.table({"id": [1], "text": ["a"]})})
    for calls in range(25_000, 125_001, 25_000):
        for _ in range(25_000):
            engine.execute("MATCH (n {id: $id}) RETURN n.text", {"id": 1})
        print(f"{calls:7} calls: {psutil.Process().memory_info().rss / 2**20:.1f} MiB resident")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("transfers", help="small and large results and parameters").set_defaults(run=measure_transfers)
    commands.add_parser("leaks", help="resident memory over many calls").set_defaults(run=measure_leaks)
    cases = commands.add_parser("workload", help="a graph of Parquet files, in Go and in Python")
    cases.set_defaults(run=measure_workload)
    cases.add_argument("graph", type=Path)
    cases.add_argument("cases", type=Path)
    cases.add_argument("--command", default="quiver")
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)
