import re
import shutil
import subprocess
import sys
from datetime import date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa

from quiver import CypherEngine
from support import NODES_ONLY


def test_documented_examples_print_the_expected_output(repository, tmp_path):
    """The blocks run as one program, in which a comment that starts with an arrow is a line of output."""
    program = "\n".join(re.findall(r"```python\n(.*?)```", (repository / "docs/python.md").read_text(), re.DOTALL))
    process = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    expected = re.findall(r"# -> (.*)", program)
    assert len(expected) > 5
    assert [line for line in process.stdout.splitlines() if line in expected] == expected


def test_the_retrieval_page(repository, tmp_path):
    page = (repository / "docs/jobs/retrieval.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    shutil.copytree(repository / "testdata/library", tmp_path / "testdata/library")
    (tmp_path / "retrieve.cypher").write_text(blocks["cypher"])
    assert subprocess.check_output([sys.executable, "-c", blocks["python"]], cwd=tmp_path, text=True) == blocks["text"]
    assert "polonium" in (tmp_path / "retrieval.html").read_text()


def test_only_a_map_with_string_keys_keeps_its_type():
    by_name = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int32()))
    by_number = pa.array([[(1, "a")]], pa.map_(pa.int32(), pa.string()))
    with CypherEngine(NODES_ONLY, {"N": pa.table({"id": [1], "by_name": by_name, "by_number": by_number})}) as engine:
        result = engine.execute("MATCH (n) RETURN n.by_name AS by_name, n.by_number AS by_number")
    assert result["by_name"].type == by_name.type
    assert result["by_number"].to_pylist() == [[{"key": 1, "value": "a"}]]


def test_the_table_of_values(repository, evaluate):
    table = (repository / "docs/python.md").read_text().split("| Expression |")[1].split("\n\n")[0]
    rows = re.findall(r"\| `(.+)` \| `(.+)` \|", table)
    names = {kind.__name__: kind for kind in (date, datetime, time, timedelta, timezone, ZoneInfo)} | {"pa": pa}
    assert len(rows) > 5
    for expression, value in rows:
        assert evaluate(expression) == eval(value, names)


def test_the_retrieval_example(repository):
    example = repository / "examples/retrieval"
    process = subprocess.run([sys.executable, example / "retrieval.py"], stdout=subprocess.PIPE, text=True, check=True)
    assert f"```text\n{process.stdout}```" in (example / "README.md").read_text()
