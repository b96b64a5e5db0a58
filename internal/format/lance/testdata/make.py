"""Rewrites the fixtures in this directory with the real LanceDB writer.

Needs pyarrow, and node with the modules of internal/testkit/lancedb/package.json on NODE_PATH.
NAME.arrow holds the rows that were given to the writer, so it is independent of any Lance reader.
"""

import base64
import decimal
import json
import pathlib
import random
import shutil
import subprocess

import pyarrow as pa
import pyarrow.compute as pc

HERE = pathlib.Path(__file__).resolve().parent
DRIVER = HERE.parents[2] / "testkit" / "lancedb" / "driver.cjs"
WORDS = ["arrow", "bow", "fletch", "nock", "quiver", "shaft", "string", "target", "yew", "ünï"]
rng = random.Random(1)
node = subprocess.Popen(["node", DRIVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
node.stdout.readline()


def run(name, operation, rows=None, /, **request):
    if rows is not None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as stream:
            stream.write_table(rows)
        request["rows"] = base64.b64encode(sink.getvalue()).decode()
    print(json.dumps({"operation": operation, "path": str(HERE / f"{name}.lance"), **request}), file=node.stdin, flush=True)
    reply = json.loads(node.stdout.readline())
    assert "error" not in reply, reply


def expect(name, rows):
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(HERE / f"{name}.arrow", rows.schema, options=options) as file:
        file.write_table(rows.combine_chunks())


def table(n, **columns):
    """Each column is a type, a function of the row number, and optionally its encoding options."""
    fields, arrays = [], []
    for name, (kind, value, *options) in columns.items():
        metadata = {f"lance-encoding:{key}": setting for key, setting in (options[0] if options else {}).items()}
        fields.append(pa.field(name, kind, metadata=metadata))
        arrays.append(pa.array([value(i) for i in range(n)], kind))
    return pa.table(arrays, schema=pa.schema(fields))


def words(n):
    return " ".join(rng.choices(WORDS, k=n))


def maybe(value):
    return None if rng.random() < 0.2 else value


def some(item):
    return maybe([item() for _ in range(rng.randrange(4))])


def scalars():
    return table(
        1100,
        id=(pa.int64(), lambda i: i),
        src=(pa.int64(), lambda i: i // 9 * 1000),
        runs=(pa.int32(), lambda i: None if 400 < i < 700 else i // 300),
        small=(pa.uint16(), lambda i: maybe(rng.randrange(500))),
        flag=(pa.bool_(), lambda i: maybe(i % 3 == 0)),
        label=(pa.string(), lambda i: maybe(words(1))),
        url=(pa.string(), lambda i: maybe(f"https://example.org/people/{words(1)}/{i}")),
        same=(pa.string(), lambda i: maybe("same")),
        nothing=(pa.int8(), lambda i: None),
        split=(pa.float32(), lambda i: i / 4, {"compression": "zstd", "bss": "on"}),
        lz4=(pa.large_string(), lambda i: f"{i % 700:08}", {"compression": "lz4"}),
    )


def nested(format):
    point = pa.struct([("x", pa.int16()), ("name", pa.string())])
    null_struct = maybe if format != "2.0" else lambda value: value
    columns = {
        "tags": (pa.list_(pa.string()), lambda i: some(lambda: maybe(words(1)))),
        "grid": (pa.list_(pa.list_(pa.int8())), lambda i: some(lambda: some(lambda: i))),
        "long": (pa.list_(pa.uint8()), lambda i: [k % 251 for k in range(9000 if i == 7 else i % 3)]),
        "points": (pa.list_(point), lambda i: some(lambda: null_struct({"x": maybe(i), "name": words(1)}))),
        "empty": (pa.list_(pa.int8()), lambda i: maybe([])),
        "pair": (pa.list_(pa.int16(), 2), lambda i: maybe([maybe(i), 2])),
        "hollow": (pa.list_(pa.int16(), 2), lambda i: maybe([None, None])),
        "vector": (pa.list_(pa.float32(), 64), lambda i: [i + k for k in range(64)]),
        "essay": (pa.string(), lambda i: maybe(words(80 if i % 9 == 0 else 2))),
        "book": (pa.binary(), lambda i: b"page " * (9000 if i == 3 else 1)),
        "packed": (pa.struct([("a", pa.int8()), ("b", pa.float32())]), lambda i: {"a": i, "b": i}, {"packed": "true"}),
        "price": (pa.decimal128(9, 2), lambda i: maybe(decimal.Decimal(i) / 4)),
        "seen": (pa.timestamp("us", "+05:30"), lambda i: i * 10**9),
    }
    if format == "2.2":
        columns["scores"] = (pa.map_(pa.string(), pa.int32()), lambda i: maybe([(w, maybe(i)) for w in WORDS[: i % 3]]))
    else:
        columns["blob"] = (pa.large_binary(), lambda i: maybe(words(i % 4).encode()), {"blob": "true"})
    return table(24, **columns)


def documents():
    texts = ['{"a":[1,-2,300,-70000,5000000000,18446744073709551615],"b":{"c":null,"d":true},"é":"<\\"\\n>"}']
    texts += ["[]", "{}", "0", "1.5", "-0.25", "2.0", '"text"', "false", "null", None, '[[[{"k":[]}]]]']
    field = pa.field("doc", pa.string(), metadata={"ARROW:extension:name": "arrow.json"})
    run("json", "create", pa.table([texts], schema=pa.schema([field])))
    expect("json", pa.table({"doc": texts}))


def history():
    def people(first, end):
        return pa.table({"id": range(first, end), "name": [WORDS[i % 7] for i in range(first, end)]})

    rows = people(0, 6000)
    run("history", "create", rows)
    run("history", "tag", name="first")
    expect("history.1", rows)
    run("history", "append", people(6000, 6020))
    expect("history.2", rows := people(0, 6020))
    run("history", "delete", where="id IN (3, 6005, 6001)")  # an Arrow deletion file
    expect("history.3", rows := rows.filter(~pc.field("id").isin([3, 6005, 6001])))
    run("history", "delete", where="id >= 100 AND id < 5900")  # a roaring one
    expect("history.4", rows := rows.filter((pc.field("id") < 100) | (pc.field("id") >= 5900)))
    run("history", "addColumn", name="twice", sql="id * 2")
    expect("history.5", rows := rows.append_column("twice", pc.multiply(rows["id"], 2)))
    run("history", "addColumn", name="later", sql="CAST(NULL AS STRING)")
    expect("history.6", rows.append_column("later", pa.nulls(len(rows), pa.string())))


for old in HERE.glob("*.lance"):
    shutil.rmtree(old)
for format in ["2.0", "2.1", "2.2"]:
    for kind, rows in [("scalars", scalars()), ("nested", nested(format))]:
        name = f"{kind}_{format.replace('.', '')}"
        run(name, "create", rows, format=format)
        expect(name, rows)
documents()
history()
node.stdin.close()
for unread in HERE.glob("*.lance/_transactions"):
    shutil.rmtree(unread)
