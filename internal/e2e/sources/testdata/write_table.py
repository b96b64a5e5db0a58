"""Usage: write_table.py delta|iceberg ROOT. Commits each line of standard input, "OPERATION START END", to a table of edges."""

import sys
from pathlib import Path

import pyarrow as pa


def create_edges(start: int, end: int) -> pa.Table:
    ids = pa.array(range(start, end), pa.int64())
    return pa.table({"src": ids, "dst": pa.array(range(start + 1, end + 1), pa.int64()), "weight": ids})


def commit_delta(root: Path, operation: str, start: int, end: int) -> None:
    from deltalake import DeltaTable, write_deltalake

    if operation == "append":
        write_deltalake(root, create_edges(start, end), mode="append")
    elif operation == "delete":
        DeltaTable(root).delete(f"src >= {start} and src < {end}")
    elif operation == "compact":
        DeltaTable(root).optimize.compact()
        DeltaTable(root).create_checkpoint()


def commit_iceberg(root: Path, operation: str, start: int, end: int) -> None:
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("test", uri=f"sqlite:///{root.parent}/catalog.db")
    catalog.create_namespace_if_not_exists("graph")
    table = catalog.create_table_if_not_exists("graph.edges", create_edges(0, 0).schema, location=str(root))
    if operation == "append":
        table.append(create_edges(start, end))
    elif operation == "delete":
        table.delete(f"src >= {start} and src < {end}")
    elif operation == "compact":
        table.overwrite(table.scan().to_arrow().combine_chunks())


if __name__ == "__main__":
    commit = {"delta": commit_delta, "iceberg": commit_iceberg}[sys.argv[1]]
    for line in sys.stdin:
        name, first, last = line.split()
        commit(Path(sys.argv[2]), name, int(first), int(last))
        print("committed", flush=True)
