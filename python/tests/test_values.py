import enum
import math
import pickle
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from quiver import CypherEngine, GraphConfig, Node, Path, Relationship

OSLO = ZoneInfo("Europe/Oslo")
BO = Node("Person:2", ["Person"], {"id": 2, "name": "Bo", "age": 41})
CY = Node("Person:3", ["Person"], {"id": 3, "name": "Cy"})
KNOWS = Relationship("KNOWS(Person:2,Person:3,0)", "KNOWS", "Person:2", "Person:3", {"since": 2020})


def make_dynamic(expression):
    """Returns an equal expression whose Arrow type is quiver.value."""
    return f"[{expression}, 'text', 1][p.id - 2]"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("null", None),
        ("2.0", 2.0),
        ("-1 / 0.0", -math.inf),
        ("''", ""),
        ("""'{"$date": 1}'""", '{"$date": 1}'),
        ("[1, 'x', null, [2.5]]", [1, "x", None, [2.5]]),
        ("{`$date`: 'not one'}", {"$date": "not one"}),
        ("{`$map`: {`$map`: date('2024-02-29')}}", {"$map": {"$map": date(2024, 2, 29)}}),
        ("properties(r)", {"since": 2020}),
        ("localtime('12:30:15.5')", time(12, 30, 15, 500000)),
        ("time('12:30-01:30')", time(12, 30, tzinfo=timezone(-timedelta(minutes=90)))),
        ("localdatetime('2024-02-29T12:30:00.123456789')", datetime(2024, 2, 29, 12, 30, 0, 123456)),
        ("datetime('2024-02-29T12:30Z')", datetime(2024, 2, 29, 12, 30, tzinfo=timezone.utc)),
        ("datetime('2024-10-27T02:30+01:00[Europe/Oslo]')", datetime(2024, 10, 27, 2, 30, tzinfo=OSLO, fold=1)),
        ("localdatetime({year: 12345})", "+12345-01-01T00:00"),
        ("duration('P2DT3M4.5S')", timedelta(days=2, minutes=3, seconds=4.5)),
        ("duration('PT-1H-0.25S')", -timedelta(hours=1, seconds=0.25)),
        ("duration('P1Y2M3DT1M')", pa.MonthDayNano((14, 3, 60 * 10**9))),
        ("p", BO),
        ("r", KNOWS),
        ("path", Path([BO, CY], [KNOWS])),
        ("{who: [p, null], span: duration('P1D')}", {"span": timedelta(1), "who": [BO, None]}),
    ],
)
def test_results(evaluate, expression, expected):
    for value in evaluate(expression, lossless=True), evaluate(make_dynamic(expression)):
        assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("coalesce(p.age / 2.0, 0)", [18.0, 20.5, 0.0]),
        ("localdatetime({year: 2024, month: 1, day: p.id})", [datetime(2024, 1, day) for day in (1, 2, 3)]),
        (
            "datetime('2024-01-01T00:00+05:30') + duration({days: p.id})",
            [pd.Timestamp(f"2024-01-0{d}T18:30Z") for d in (1, 2, 3)],
        ),
        ("duration({minutes: p.id})", [timedelta(minutes=minutes) for minutes in (1, 2, 3)]),
    ],
)
def test_computed_columns_have_native_types_in_data_frames(engine, expression, expected):
    query = f"MATCH (p) RETURN {expression} AS x ORDER BY p.id"
    assert engine.execute(query).to_pandas().x.tolist() == expected
    assert engine.execute(query, lossless=True).to_pandas().x.tolist() == expected
    assert pl.from_arrow(engine.execute_batches(query).read_all())["x"].to_list() == expected


def test_an_integer_that_a_float_would_round_is_an_error(engine):
    query = "UNWIND [0.5, 9007199254740993] AS x RETURN x"
    with pytest.raises(ValueError, match=r"9007199254740993.*float64.*lossless=True"):
        engine.execute(query)
    assert engine.execute(query, lossless=True)["x"].to_pylist() == [0.5, 9007199254740993]


def test_extension_columns_in_pandas():
    nodes = pa.table({"id": [1, 2], "ref": [2**60 + 1, None]})
    frame = (
        CypherEngine(GraphConfig.builder().node_table("N", "id").build(), {"N": nodes})
        .execute(
            "MATCH path = (n) RETURN n, path, coalesce(n.ref, 'none') AS mixed, "
            "duration.between(date('2024-01-01'), date({year: 2024, month: 1, day: n.id})) AS gap ORDER BY n.id"
        )
        .to_pandas()
    )
    assert frame.n[0]["properties"] == frame.path[0]["nodes"][0]["properties"] == {"id": 1, "ref": 2**60 + 1}
    assert frame.mixed.tolist() == [str(2**60 + 1), '"none"']
    assert frame.gap.sum() == timedelta(days=1)
    assert "element_id" in repr(frame.n)


def test_a_datetime_keeps_its_zone(evaluate):
    value = evaluate("datetime('2024-10-27T02:30+01:00[Europe/Oslo]')")
    assert (str(value.tzinfo), value.utcoffset()) == ("Europe/Oslo", timedelta(hours=1))
    assert evaluate("datetime('9999-12-31T23:00[America/Lima]')") == datetime(9999, 12, 31, 23, tzinfo=ZoneInfo("America/Lima"))


def test_every_table_accessor_decodes_extension_types(engine):
    table = engine.execute(
        "MATCH (a) WHERE a.id > 1 OPTIONAL MATCH path = (a)-[r]->() RETURN a, r, path, [2, a.name][a.id - 2] AS v ORDER BY a.id"
    )
    rows = [{"a": BO, "r": KNOWS, "path": Path([BO, CY], [KNOWS]), "v": 2}, {"a": CY, "r": None, "path": None, "v": "Cy"}]
    assert table.to_pylist() == rows
    assert table[1:].to_pylist() == rows[1:]
    assert [{name: table[name][i].as_py() for name in table.column_names} for i in range(2)] == rows
    assert [node["element_id"] for node in table.to_pandas()["a"]] == ["Person:2", "Person:3"]
    assert pickle.loads(pickle.dumps(table)).to_pylist() == rows
    assert ("age" in BO, "age" in CY, CY.get("age")) == (True, False, None)
    assert (BO["name"], KNOWS["since"], len({BO, BO, KNOWS, rows[0]["path"]})) == ("Bo", 2020, 3)


def test_nodes_hold_properties_of_every_type_as_pyarrow_reads_them():
    values = [1, 0.5, True, "a", b"b", date(2024, 2, 29), datetime(2024, 2, 29), Decimal("1.5"), [1, None], {"x": [[1.5], None]}]
    rows = [{"id": 0} | {f"c{i}": value for i, value in enumerate(values)}, {"id": 1}]
    engine = CypherEngine(GraphConfig.builder().node_table("N", "id").build(), {"N": pa.Table.from_pylist(rows)})
    for count in 1, 2:
        nodes = engine.execute("MATCH (n) RETURN n ORDER BY n.id LIMIT $count", {"count": count})["n"].to_pylist()
        assert repr([node.properties for node in nodes]) == repr(rows[:count])


def test_a_result_is_a_dataset(engine):
    table = engine.execute("UNWIND [1, 2] AS id RETURN id, [date('2024-02-29'), 'x'][id - 1] AS v, duration({days: id}) AS d")
    again = CypherEngine(GraphConfig.builder().node_table("N", "id").build(), {"N": table})
    assert again.execute("MATCH (n) RETURN n.id AS id, n.v AS v, n.d AS d ORDER BY id").to_pylist() == table.to_pylist()


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, -(2**63), 1.5, "é\0🙂", b"\0\xff", Decimal("-12.340")),
        *(date(1, 1, 1), time(1, 2, 3, 4), time(1, 2, tzinfo=timezone(timedelta(hours=2))), datetime(2024, 2, 29, 1, 2, 3, 4)),
        *(datetime(2024, 7, 1, tzinfo=OSLO), datetime(2024, 7, 1, tzinfo=timezone(timedelta(hours=-5)))),
        *(timedelta(days=3, microseconds=1), timedelta(microseconds=-1), pa.MonthDayNano((1, 2, 3))),
        *([], {}, {"a": [1, {"b": None}]}),
        *([{"a": i, "b": [str(i)], "c": "x"} for i in range(9)], [{}] * 9, [{"a": 1}] * 9 + [{"b": 1}]),
        # Long lists of one type are packed, and these nearly are.
        *([1] * 9, [0.1] * 9, ["a", ""] * 9, [True] * 9, [1] * 9 + [True], [1] * 9 + [1.0], ["a\0b"] * 9),
    ],
    ids=repr,
)
def test_parameters_round_trip(evaluate, value):
    assert repr(evaluate("$x", lossless=True, x=value)) == repr(value)
    assert evaluate("$x", x=value) == value


class Colour(enum.IntEnum):
    RED = 4


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (-(2**70), Decimal(-(2**70))),
        ([1] * 9 + [2**70], [1] * 9 + [Decimal(2**70)]),
        ((1, 2), [1, 2]),
        ({3}, [3]),
        (range(10), list(range(10))),
        (Colour.RED, 4),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (Decimal("1E+3"), Decimal(1000)),
        (Decimal("Infinity"), math.inf),
        (np.int8(3), 3),
        (np.float32(0.5), 0.5),
        (np.bool_(True), True),
        (np.array(2), 2),
        (np.array([], np.float32), []),
        (np.array([0.5, 2], np.float32), [0.5, 2.0]),
        (np.array([0.1, 2], ">f8"), [0.1, 2.0]),
        (np.arange(6, dtype=np.uint8)[::2], [0, 2, 4]),
        (np.array([2**63], np.uint64), [Decimal(2**63)]),
        (np.arange(4).reshape(2, 2).T, [[0, 2], [1, 3]]),
        (np.array([True]), [True]),
        (np.array(["a", "bc"]), ["a", "bc"]),
        (np.ma.masked_equal([1, 2], 2), [1, None]),
        (np.array(["2024-02-29", "NaT"], "datetime64[D]"), [date(2024, 2, 29), None]),
        (np.datetime64("2024-02-29T01:02", "ns"), datetime(2024, 2, 29, 1, 2)),
        (np.datetime64("2024-02-29T01:02"), datetime(2024, 2, 29, 1, 2)),
        (np.timedelta64(2, "h"), timedelta(hours=2)),
        (pd.NaT, None),
        (pd.NA, None),
        (pd.Timestamp("2024-07-01", tz="Europe/Oslo"), datetime(2024, 7, 1, tzinfo=OSLO)),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pl.Series(["a", "b"]), ["a", "b"]),
        (pa.chunked_array([[1], [2]]), [1, 2]),
        (pa.array([True, False]), [True, False]),
        (pa.scalar("a"), "a"),
    ],
    ids=repr,
)
def test_parameters_of_other_types(evaluate, value, expected):
    assert repr(evaluate("$x", lossless=True, x=value)) == repr(expected)


def test_equal_bytes_match_from_any_parameter_type(evaluate):
    data = b"a\0\xff"
    for value in bytearray(data), memoryview(data), np.bytes_(data), np.void(data), pa.scalar(data, pa.binary(3)):
        assert evaluate("$x = $y", x=data, y=value) is True


def test_a_parameter_keeps_nanoseconds(evaluate):
    assert evaluate("toString($x)", x=pd.Timestamp("2024-02-29T01:02:03.000000004")) == "2024-02-29T01:02:03.000000004"
    assert evaluate("toString($x)", x=np.timedelta64(4, "ns")) == "PT0.000000004S"


def test_invalid_parameters(engine):
    circular = []
    circular.append(circular)
    for value, exception, message in [
        (object(), TypeError, "no type for a object"),
        (np.clongdouble(1), TypeError, "no type for a c"),
        (pd.DataFrame(), TypeError, "DataFrame"),
        (BO, TypeError, "Node"),
        ([{1: 2}], TypeError, "key must be a str"),
        ("\ud800", ValueError, "surrogates"),
        (time(1, tzinfo=OSLO), ValueError, "fixed offset"),
        (Decimal("1E-99999999999"), ValueError, "out of range"),
        (circular, ValueError, "contains itself"),
    ]:
        with pytest.raises(exception, match=rf"parameter \$x.*{message}"):
            engine.execute("RETURN $x", {"x": value})
    with pytest.raises(TypeError, match="params must be a dict"):
        engine.execute("RETURN $x", [1])
    with pytest.raises(TypeError, match="query must be a str"):
        engine.execute(b"RETURN 1")
