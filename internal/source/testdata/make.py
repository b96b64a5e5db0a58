"""Writes the fixtures in this directory with pyarrow, DuckDB and Polars.

Each NAME.VARIANT.parquet or .arrow holds the same rows as NAME.expected, an Arrow stream.
"""

import datetime as dt
import shutil
import uuid
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
ROWS = 70


def make_column(make: Callable[[int], object], data_type: pa.DataType, null_interval: int = 7) -> pa.Array:
    return pa.array([None if i % null_interval == 3 else make(i) for i in range(ROWS)], data_type)


def make_instant(i: int) -> dt.datetime:
    return dt.datetime(1965, 1, 1, tzinfo=dt.UTC) + dt.timedelta(days=400 * i, microseconds=i)


def make_items(i: int) -> list[int | None]:
    return [None if k == 2 else i * k for k in range(i % 6)]


def make_record(i: int) -> dict[str, object]:
    return {"b": make_items(i), "a": None if i % 4 == 0 else f"x{i}"}


def write_expected(name: str, table: pa.Table) -> None:
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(HERE / f"{name}.expected", table.schema, options=options) as out:
        out.write_table(table.combine_chunks())


def write_parquet(name: str, table: pa.Table, **options: Any) -> None:
    pq.write_table(table, HERE / f"{name}.parquet", **options)


def write_ipc(name: str, table: pa.Table, new_writer: Callable[..., Any], **options: Any) -> None:
    with new_writer(HERE / name, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        out.write_table(table, max_chunksize=40)


record_type = pa.struct([("b", pa.list_(pa.int64())), ("a", pa.string())])
plain = pa.table(
    {
        "id": pa.array(range(ROWS), pa.int64()),
        "small": make_column(lambda i: -i * 1000, pa.int32()),
        "real": make_column(lambda i: i / 7, pa.float64()),
        "text": make_column(lambda i: f"größe {i}" * (i % 4), pa.string()),
        "flag": make_column(lambda i: i % 3 == 0, pa.bool_()),
        "list": make_column(make_items, pa.list_(pa.int64())),
    }
)
common = plain
for name, values in {
    "byte": make_column(lambda i: i - 35, pa.int8()),
    "u32": make_column(lambda i: 2**32 - 1 - i, pa.uint32()),
    "u64": make_column(lambda i: 2**63 - 30 + i, pa.uint64()),
    "single": make_column(lambda i: i / 3, pa.float32()),
    "money": make_column(lambda i: Decimal(i - 30) / 100, pa.decimal128(9, 2)),
    "huge": make_column(lambda i: Decimal(i - 30) * 10**20 / 4, pa.decimal128(30, 3)),
    "blob": make_column(lambda i: bytes([i, 255]) * (i % 3), pa.binary()),
    "day": make_column(lambda i: make_instant(i).date(), pa.date32()),
    "clock": make_column(lambda i: make_instant(i).time(), pa.time64("us")),
    "local": make_column(make_instant, pa.timestamp("us")),
    "utc": make_column(make_instant, pa.timestamp("us", "UTC")),
    "grid": make_column(lambda i: [make_items(i), None, []][: i % 4], pa.list_(pa.list_(pa.int64()))),
    "record": make_column(make_record, record_type),
    "records": make_column(lambda i: [make_record(i), None][: i % 3], pa.list_(record_type)),
    "vector": make_column(lambda i: [i, 0.5, -i], pa.list_(pa.float32(), 3), null_interval=1),
}.items():
    common = common.append_column(name, values)
rare = pa.table(
    {
        "nothing": pa.nulls(ROWS),
        "half": make_column(lambda i: i / 4, pa.float32()).cast(pa.float16()),
        "paris": make_column(make_instant, pa.timestamp("ns", "Europe/Paris")),
        "span": make_column(lambda i: i * 1500, pa.duration("ms")),
        "wide": make_column(lambda i: Decimal(i - 30) * 10**50, pa.decimal256(60, 0)),
        "code": make_column(lambda i: bytes([i, 1, 2]), pa.binary(3)),
        "uuid": make_column(lambda i: uuid.UUID(int=i << 70).bytes, pa.binary(16)).cast(pa.uuid()),
        "kind": make_column(lambda i: "abc"[i % 3], pa.string()).dictionary_encode(),
        "tags": make_column(lambda i: [("z", i), ("a", None)][: i % 3], pa.map_(pa.string(), pa.int32())),
        "pairs": make_column(lambda i: [(i, "x")], pa.map_(pa.int32(), pa.string())),
    }
)
small_pages = {"data_page_size": 64, "write_batch_size": 16}

write_expected("plain", plain)
for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
    write_parquet(f"plain.{codec}", plain, compression=codec, row_group_size=40, **small_pages)
write_parquet("plain.v2", plain, data_page_version="2.0", write_page_checksum=True, **small_pages)
write_parquet("plain.fallback", plain, dictionary_pagesize_limit=100, **small_pages)
for name, encodings in {
    "delta": {
        "id": "DELTA_BINARY_PACKED",
        "small": "DELTA_BINARY_PACKED",
        "text": "DELTA_BYTE_ARRAY",
    },
    "split": {
        "id": "BYTE_STREAM_SPLIT",
        "real": "BYTE_STREAM_SPLIT",
        "text": "DELTA_LENGTH_BYTE_ARRAY",
    },
}.items():
    write_parquet(
        f"plain.{name}",
        plain,
        use_dictionary=False,
        column_encoding=encodings,
        compression="none",
    )
write_ipc("plain.stream.arrows", plain, pa.ipc.new_stream)

write_expected("common", common)
write_parquet("common.pyarrow", common, **small_pages)
spark = common.drop_columns("utc")
write_expected("spark", spark)
write_parquet(
    "spark.int96",
    spark,
    flavor="spark",
    store_schema=False,
    store_decimal_as_integer=True,
)
duckdb.sql("SET TimeZone = 'UTC'")
for version in ["v1", "v2"]:
    duckdb.sql(f"COPY common TO '{HERE}/common.duckdb-{version}.parquet' (PARQUET_VERSION {version})")
pl.from_arrow(common).write_parquet(HERE / "common.polars.parquet")
pl.from_arrow(common).write_ipc(HERE / "common.polars.arrow", compression="lz4")

write_expected("rare", rare)
write_parquet("rare.pyarrow", rare)
write_ipc("rare.file.arrow", rare, pa.ipc.new_file)

shutil.rmtree(HERE / "hive", ignore_errors=True)
for directory, table in {
    "year=2023/city=S%C3%A3o%20Paulo": pa.table({"id": pa.array([1, 2], pa.int32())}),
    "year=2024/city=007": pa.table({"note": ["new"], "id": [3]}),
    "year=__HIVE_DEFAULT_PARTITION__/city=Oslo": pa.table({"id": [4]}),
}.items():
    (HERE / "hive" / directory).mkdir(parents=True)
    write_parquet(f"hive/{directory}/part-0", table)
(HERE / "hive" / "_SUCCESS").touch()
