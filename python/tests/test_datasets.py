import gc
import re
import threading
import warnings
import weakref
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from quiver import CypherEngine, DataWarning, DirNamespace, GraphConfig, InferenceWarning, Node, StaleError
from support import NODES_ONLY, PAIRS, query_pairs


def make_file_converter(write, suffix):
    def convert(table, path):
        write(table, path.with_suffix(suffix))
        return path.with_suffix(suffix)

    return convert


def write_one_file_per_row(table, path):
    paths = [f"{path}{i}.parquet" for i in range(len(table))]
    for i, row_path in enumerate(paths):
        pq.write_table(table.slice(i, 1), row_path)
    return paths


DATASET_CONVERTERS = {
    "batch": lambda table, _: table.to_batches()[0],
    "reader": lambda table, _: pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(max_chunksize=1))),
    "slice": lambda table, _: pa.concat_tables([table, table]).combine_chunks()[3:],
    "pandas": lambda table, _: table.to_pandas(),
    "polars": lambda table, _: pl.from_arrow(table),
    "parquet": make_file_converter(pq.write_table, ".parquet"),
    "csv": make_file_converter(lambda table, path: table.to_pandas().to_csv(path, index=False), ".csv"),
    "pyarrow dataset": lambda table, _: ds.dataset(table),
    "lazy frame": lambda table, _: pl.from_arrow(table).lazy(),
    "list of files": write_one_file_per_row,
}


@pytest.mark.parametrize("form", DATASET_CONVERTERS)
def test_every_form_of_dataset(config, tables, tmp_path, form):
    datasets = {name: DATASET_CONVERTERS[form](table, tmp_path / f"{name} é") for name, table in tables.items()}
    assert query_pairs(CypherEngine(config, datasets)) == ["Ada>Bo", "Ada>Cy", "Bo>Cy"]


@pytest.mark.parametrize("library", [pd, pl])
def test_the_column_types_of_frames(library):
    frame = pd.DataFrame(
        {
            "id": ["a", "a key that is too long to be inlined"],
            "kind": pd.Categorical(["x", "y"]),
            "at": pd.to_datetime(["2024-02-29 12:00", None]).tz_localize("Europe/Oslo"),
            "tags": [["p", "q"], []],
            "point": [{"x": 1.5}, None],
            "nothing": [None, None],
        }
    )
    if library is pl:
        frame = pl.from_pandas(frame)
    columns = ", ".join(f"n.{name} AS {name}" for name in frame.columns)
    result = CypherEngine(NODES_ONLY, {"N": frame}).execute(f"MATCH (n) RETURN {columns} ORDER BY id")
    result.validate(full=True)
    assert result.to_pylist() == pa.table(frame).to_pylist()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_modifying_a_numpy_array_does_not_change_answers(library):
    ids, vectors = np.arange(100), np.zeros(200, np.float32)
    dataset = {
        "pandas": lambda: pd.DataFrame({"id": ids, "vector": vectors[:100]}, copy=False),
        "polars": lambda: pl.DataFrame({"id": ids, "vector": vectors.reshape(100, 2)}),
        "pyarrow": lambda: pa.table({"id": ids, "vector": pa.FixedSizeListArray.from_arrays(vectors, 2)}),
    }[library]()
    engine = CypherEngine(NODES_ONLY, {"N": dataset})
    ids[:], vectors[:] = -1, -1
    (row,) = engine.execute("MATCH (n {id: 7}) RETURN n.id AS id, n.vector AS vector").to_pylist()
    assert (row["id"], np.sum(row["vector"])) == (7, 0)


def test_a_named_range_index_is_a_column():
    frame = pd.DataFrame({"x": [5, 6, 7]}, index=pd.RangeIndex(10, 4, -2, name="id"))
    assert CypherEngine(NODES_ONLY, {"N": frame}).execute("MATCH (n {id: 8}) RETURN n.x").to_pylist() == [{"n.x": 6}]


@pytest.mark.parametrize("lazy_indexes", [False, True])
def test_skipped_relationship_rows_warn_once(config, tables, tmp_path, lazy_indexes):
    path = tmp_path / "knows.parquet"
    pq.write_table(pa.table({"src": [1, 9], "dst": [2, 3]}), path)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        engine = CypherEngine(config, tables | {"KNOWS": path}, lazy_indexes=lazy_indexes)
        assert engine.execute(PAIRS)["pair"].to_pylist() == query_pairs(engine) == ["Ada>Bo"]
        pq.write_table(pa.table({"src": [1, 9, 8], "dst": [2, 3, 3]}), path)
        engine.refresh()
        engine.execute_batches(PAIRS).read_all()
    first, second = caught
    assert (first.category, first.filename, second.filename) == (DataWarning, __file__, __file__)
    assert re.match(r"(?s)KNOWS.*skipped 1 of 2 rows.*src is 9", str(first.message))
    assert "skipped 2 of 3 rows" in str(second.message)


def test_shared_buffers_are_retained_until_close():
    weights = np.arange(1000, dtype=np.int64)
    engine = CypherEngine(NODES_ONLY, {"N": pa.table({"id": range(1000), "weight": weights})}, share_buffers=True)
    weights[7] = -1  # visible only if opening made no copy
    weak_reference = weakref.ref(weights)
    del weights
    gc.collect()
    assert engine.execute("MATCH (n {id: 7}) RETURN n.weight AS w").to_pylist() == [{"w": -1}]
    assert weak_reference() is not None
    engine.close()
    assert weak_reference() is None


def test_a_deleted_or_failed_engine_releases_its_tables():
    for keys in [1, 2], [1, 1]:
        ids = np.array(keys)
        weak_reference = weakref.ref(ids)
        try:
            CypherEngine(NODES_ONLY, {"N": pa.table({"id": ids})}, share_buffers=True).execute("MATCH (n) RETURN n")
        except ValueError:
            assert keys == [1, 1]
        del ids
        assert weak_reference() is None


def test_one_reader_serves_two_tables(tables):
    builder = GraphConfig.builder().implied_nodes("P", "id")
    builder.rel_table("KNOWS", "P", "P", "src", "dst").rel_table("KNOWN_BY", "P", "P", "dst", "src", dataset="KNOWS")
    engine = CypherEngine(builder.build(), {"KNOWS": tables["KNOWS"].to_reader()})
    assert [table["edges"] for table in engine.csr_stats().values()] == [3, 3]


def test_table_settings():
    config = (
        GraphConfig.builder()
        .node_table(["A", "B"], "id", dataset="rows", label_column="kind", hidden="secret", duplicates="last")
        .build()
    )
    rows = pa.table({"id": [1, 1], "kind": ["X", "Y"], "secret": [5, 6]})
    node = CypherEngine(config, {"rows": rows}).execute("MATCH (n) RETURN n")["n"][0].as_py()
    assert node == Node("A:1", ["A", "B", "Y"], {"id": 1, "kind": "Y"})


def test_mappings():
    builder = GraphConfig.builder().node_table("N", ["a", "b"], options={"where": "b < 3", "rename": {"c": "name"}})
    builder.rel_table("R", "N", "", ["a", "b"], ["a", "targets"], to_label_column="kind")
    nodes = pa.table({"a": [1, 1, 1], "b": [1, 2, 3], "c": ["x", "y", "z"]})
    edges = pa.table({"a": [1], "b": [1], "targets": [[1, 2]], "kind": ["N"]})
    engine = CypherEngine(builder.build(), {"N": nodes, "R": edges})
    assert engine.execute("MATCH ()-->(n) RETURN n.name AS name ORDER BY name")["name"].to_pylist() == ["x", "y"]
    with pytest.raises(ValueError, match="unknown setting 'delimeter'"):
        builder.node_table("M", options={"csv": {"delimeter": ";"}})


def test_builder_method_aliases(config):
    builder = GraphConfig.builder().with_node_label("Person", "id").with_relationship("KNOWS", "src", "dst")
    assert builder.build() == config
    assert (config.node_labels(), config.relationship_types()) == (["Person"], ["KNOWS"])
    with pytest.raises(ValueError, match="source_label"):
        builder.with_node_label("City", "id").with_relationship("LIVES_IN", "src", "dst")


def test_a_replaced_file_is_stale_until_a_refresh(tmp_path):
    path = tmp_path / "n.parquet"
    pq.write_table(pa.table({"id": [1], "name": ["old"]}), path)
    engine = CypherEngine(NODES_ONLY, {"N": path}, column_cache=0)
    pq.write_table(pa.table({"id": [1, 2], "name": ["new", "newer"]}), path)
    with pytest.raises(StaleError):
        engine.execute("MATCH (n) RETURN n.name")
    engine.refresh()
    assert engine.execute("MATCH (n) RETURN n.name").num_rows == 2
    assert engine.dataset_versions() == {}


def test_a_graph_file(repository, tmp_path):
    with CypherEngine.open(repository / "testdata/people/graph.yaml", threads=1) as engine:
        assert query_pairs(engine) == ["Ada>Bo", "Ada>Cy", "Bo>Cy"]
    with pytest.raises(FileNotFoundError, match=r"graph\.yaml"):
        CypherEngine.open(tmp_path)


@pytest.mark.parametrize(
    ("datasets", "exception", "message"),
    [
        ({"n": "x.csv"}, ValueError, r"named 'N', but was given \['n'\]"),
        ({"N": [{"id": 1}]}, TypeError, "'N' is a list"),
        ({"N": []}, ValueError, "empty list"),
        ({"N": ["missing.parquet"]}, FileNotFoundError, "missing.parquet"),
        ({"N": ""}, ValueError, "empty"),
        ({"N": "missing.parquet"}, FileNotFoundError, "missing.parquet"),
        ({"N": pa.table({"ID": [1]})}, ValueError, "id"),
    ],
)
def test_invalid_datasets(datasets, exception, message):
    with pytest.raises(exception, match=message):
        CypherEngine(NODES_ONLY, datasets)


def test_s3_settings_come_from_options_and_the_current_environment(engine, monkeypatch, tmp_path):
    signatures = []

    class ForbiddenHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            signatures.append(self.headers["Authorization"])
            self.send_error(403)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), ForbiddenHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        s3 = {"endpoint": f"http://127.0.0.1:{server.server_port}", "region": "here"}
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "set-after-loading")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        for options, key in (s3, "set-after-loading"), (s3 | {"access_key": "given", "secret_key": "secret"}, "given"):
            with pytest.raises((PermissionError, ValueError), match="bucket"):
                CypherEngine(NODES_ONLY, {"N": "s3://bucket/n.parquet"}, s3=options)
            assert f"Credential={key}/" in signatures[-1]
        lance_options = s3 | {"aws_access_key_id": "namespace", "aws_secret_access_key": "secret", "allow_http": "true"}
        with pytest.raises((PermissionError, ValueError), match="bucket"):
            CypherEngine(NODES_ONLY, DirNamespace("s3://bucket/graph", lance_options))
        assert "Credential=namespace/" in signatures[-1]
        server.shutdown()


def test_type_column():
    config = GraphConfig.builder().implied_nodes("N", "id").rel_table("OTHER", "N", "N", "a", "b", type_column="t").build()
    with CypherEngine(config, {"OTHER": pa.table({"a": [1, 2], "b": [2, 3], "t": ["LIKES", None]})}) as engine:
        assert engine.execute("MATCH (n)-[:LIKES]->()-[:OTHER]->() RETURN n.id").to_pylist() == [{"n.id": 1}]


def test_a_pyarrow_dataset_keeps_its_filter_and_partitions(tmp_path):
    pq.write_to_dataset(pa.table({"id": [1, 2, 3], "tenant": ["a", "b", "a"]}), tmp_path, partition_cols=["tenant"])
    dataset = ds.dataset(tmp_path, partitioning="hive").filter(ds.field("id") > 1)
    result = CypherEngine(NODES_ONLY, {"N": dataset}).execute("MATCH (n) RETURN n.tenant AS tenant ORDER BY n.id")
    assert result["tenant"].to_pylist() == ["b", "a"]


def test_a_list_of_files_has_only_those_files_in_order(tmp_path):
    for name, text in {"b": "id;x\n007;1\n", "a": "id;x;y`z\n007;2.5;new\n", "unlisted": "id;x\n009;3\n"}.items():
        (tmp_path / f"{name}.dat").write_text(text)
    options = {"csv": {"delimiter": ";"}, "format": "csv", "rename": {"y`z": "y"}}
    config = GraphConfig.builder().node_table("N", "id", duplicates="last", options=options).build()
    engine = CypherEngine(config, {"N": [tmp_path / "b.dat", tmp_path / "a.dat"]})
    assert engine.execute("MATCH (n) RETURN properties(n) AS n").to_pylist() == [{"n": {"id": "007", "x": 2.5, "y": "new"}}]


def test_a_list_of_files_needs_a_common_schema(tmp_path):
    for name, key in ("a", 1), ("b", "text"):
        pq.write_table(pa.table({"id": [key]}), tmp_path / f"{name}.parquet")
    with pytest.raises(ValueError, match="'N' have no common schema"):
        CypherEngine(NODES_ONLY, {"N": sorted(tmp_path.iterdir())})


def test_a_directory_without_a_graph_file_is_inferred(tmp_path):
    (tmp_path / "person.csv").write_text("id,name\np1,Ada\np2,Bo\np3,Cy\n")
    (tmp_path / "knows.csv").write_text("src,dst\np1,p2\np1,p3\np2,p3\n")
    (tmp_path / "damaged.parquet").write_text("not Parquet")
    with pytest.warns(InferenceWarning, match="damaged.parquet") as caught:
        engine = CypherEngine.open(tmp_path)
    assert caught[0].filename == __file__
    assert query_pairs(engine) == ["Ada>Bo", "Ada>Cy", "Bo>Cy"]
    assert len(list(tmp_path.iterdir())) == 3

    (tmp_path / "graph.yaml").write_text(engine.inferred_graph_file)
    reopened = CypherEngine.open(tmp_path)
    assert (reopened.inferred_graph_file, reopened.schema()) == (None, engine.schema())


def test_each_guess_of_an_inferred_graph_warns(tmp_path):
    (tmp_path / "person.csv").write_text("id,name\np1,Ada\np2,Bo\np2,Bob\np3,Cy\n")
    (tmp_path / "edges.csv").write_text("a,b\np1,p2\np1,p3\np2,p3\n")
    with pytest.warns(InferenceWarning) as caught:
        engine = CypherEngine.open(tmp_path)
    guesses = re.findall("# guess: (.*)", engine.inferred_graph_file)
    assert guesses
    assert [str(warning.message).split(": ", 1)[1] for warning in caught] == guesses


def test_a_builder_can_start_several_graphs():
    base = GraphConfig.builder().node_table("N", "id")
    first, second = (base.rel_table(name, "N", "N", "src", "dst") for name in ("FIRST", "SECOND"))
    third = base.node_table("M", "id").rel_table("THIRD", "N", "M", "src", "dst").build()
    types = [config.relationship_types() for config in (base.build(), first.build(), second.build(), third)]
    assert types == [[], ["FIRST"], ["SECOND"], ["THIRD"]]
    del first, second
    assert base.build() == NODES_ONLY


def test_builder_statements_add_to_the_builder():
    builder = GraphConfig.builder()
    for label in "AB":
        builder.node_table(label, "id").rel_table(f"TO_{label}", "A", label, "src", "dst")
    config = builder.node_table("C", "id").build()
    assert (config.node_labels(), config.relationship_types()) == (["A", "B", "C"], ["TO_A", "TO_B"])


def test_table_is_another_name_for_dataset():
    def build_config(**names):
        return GraphConfig.builder().rel_table("R", "N", "N", "src", "dst", **names).build()

    assert build_config(table="edges") == build_config(dataset="edges") != build_config()
    with pytest.raises(TypeError, match="only one"):
        build_config(table="a", dataset="b")
