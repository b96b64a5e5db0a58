import html
import os
import re
import shutil
import subprocess

import pyarrow as pa
import pytest
from IPython.core.interactiveshell import InteractiveShell

import quiver
from quiver import CancellationToken, CancelledError, CypherEngine, GraphConfig

MARKUP = "</script><!--<script><img src=x>&amp;{{data}}$style"


@pytest.fixture
def drawing():
    config = GraphConfig.builder().node_table(MARKUP, "id", dataset="nodes").rel_table("R", MARKUP, MARKUP, "a", "b").build()
    tables = {
        "nodes": pa.table({"id": [2**60 + 1, 2], MARKUP: [MARKUP] * 2}),
        "R": pa.table({"a": [2**60 + 1] * 3, "b": [2] * 3}),
    }
    return quiver.draw(CypherEngine(config, tables).execute("MATCH path = ()-->() RETURN path"), height=300, max_rows=2)


def test_a_notebook_gets_the_page_in_a_sandboxed_frame(drawing):
    frame = re.fullmatch(
        r'<iframe [^<>]*sandbox="allow-scripts"[^<>]*300px[^<>]*srcdoc="([^<>"]*)"></iframe>', drawing._repr_html_()
    )
    assert html.unescape(frame[1]) == drawing.html


@pytest.mark.skipif(not shutil.which("chromium") and "QUIVER_REQUIRE_ALL" not in os.environ, reason="needs Chromium")
def test_a_browser_draws_the_page_offline_with_values_as_text(drawing, tmp_path):
    page = tmp_path / "graph.html"
    drawing.save(page)
    with page.open("a") as file:
        select_first_node = 'document.querySelector("canvas").dispatchEvent(new KeyboardEvent("keydown", {key: "n"}))'
        file.write(f'<script type="module">{select_first_node}</script>')
    flags = "--headless", "--no-sandbox", "--dump-dom", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    escaped = html.escape(MARKUP)
    assert f"<dd>{2**60 + 1}</dd><dt>{escaped}</dt><dd>{escaped}</dd>" in dom
    assert f'{html.escape(MARKUP[:39])}… <span class="muted">(2)</span>' in dom  # the legend truncates a label
    assert "<li>The graph shows 2 of 3 rows" in dom
    assert "<img" not in dom


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance()
    shell.kernel = None  # as in Jupyter's subclass
    yield shell
    InteractiveShell.clear_instance()


def test_a_long_call_shows_its_task_and_then_erases_it(shell, monkeypatch):
    """Betweenness on this ring takes minutes. The first report of it cancels the query."""
    node_count, token, lines = 200_000, CancellationToken(), []

    def record_line(data, **_):
        lines.append(data["text/plain"])
        if "%" in lines[-1] and "betweenness" in lines[-1]:
            token.cancel()

    monkeypatch.setattr(shell.display_pub, "publish", record_line)
    config = GraphConfig.builder().implied_nodes("N", "id").rel_table("R", "N", "N", "a", "b").build()
    engine = CypherEngine(config, {"R": pa.table({"a": range(node_count), "b": [*range(1, node_count), 0]})})
    with pytest.raises(CancelledError):
        engine.execute("CALL gds.betweenness.stream({}) YIELD score RETURN sum(score)", cancel=token, timeout=120)
    assert re.fullmatch(r"[\d.]+s  .*betweenness.*: \d+%", lines[-2])
    assert lines[-1] == ""


def test_a_terminal_shows_no_progress(shell, engine, long_running_query, capsys):
    del shell.kernel
    with pytest.raises(TimeoutError):
        engine.execute(long_running_query, timeout=0.7)
    assert capsys.readouterr() == ("", "")
