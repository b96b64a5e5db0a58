"""Threads, signals, forks and memory."""

import contextlib
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pyarrow as pa
import pytest

from quiver import CypherEngine, GraphConfig


def test_threads_share_an_engine(engine):
    def query_name(i):
        return engine.execute("MATCH (p {id: $id}) RETURN p.name AS n", {"id": i % 3 + 1})["n"][0].as_py()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(query_name, range(600))) == ["Ada", "Bo", "Cy"] * 200


def test_other_threads_query_and_close_while_one_runs(engine, long_running_query):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(engine.execute, long_running_query)
        for _ in range(100):
            assert engine.execute("RETURN 1").num_rows == 1
        engine.close()
        with pytest.raises(ValueError, match="closed"):
            running.result()


@contextlib.contextmanager
def expect_interrupt():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    "run",
    [
        lambda engine, query: engine.execute(query),
        lambda engine, query: engine.execute_batches(query).read_all(),
        lambda engine, query: engine.explain(query, analyze=True),
    ],
    ids=["execute", "execute_batches", "explain"],
)
def test_sigint_cancels_a_query_and_leaves_the_engine_usable(engine, long_running_query, run):
    with expect_interrupt():
        run(engine, long_running_query)
    assert engine.execute("RETURN 1").num_rows == 1


def test_an_inline_query_restarts_when_it_runs_long(engine):
    """A short query runs on the calling thread, where signal handlers cannot run."""
    query = "UNWIND range(1, $n) AS a UNWIND range(1, $n) AS b WITH a, b WHERE sin(a * b) < 2 RETURN count(*) AS pairs"

    def execute_after_short_runs(n, **options):
        for _ in range(3):
            assert engine.execute(query, {"n": 1}).to_pylist() == [{"pairs": 1}]
        return engine.execute(query, {"n": n}, **options)

    assert execute_after_short_runs(3000).to_pylist() == [{"pairs": 9_000_000}]
    for timeout in 0.005, 0.1:
        with pytest.raises(TimeoutError):
            execute_after_short_runs(200_000, timeout=timeout)
    with expect_interrupt():
        execute_after_short_runs(200_000)


@pytest.mark.filterwarnings("ignore:lance is not fork-safe", "ignore:This process .* is multi-threaded")
def test_a_forked_child_gets_an_error_and_keeps_its_results(engine, config, tables):
    inherited = [engine.execute("RETURN 7 AS x"), engine.execute_batches("UNWIND range(1, 5000000) AS i RETURN i")]

    def run_child():
        for operation in lambda: engine.execute("RETURN 1"), lambda: CypherEngine(config, tables), inherited[1].read_all:
            with pytest.raises(RuntimeError, match="spawn"):
                operation()
        assert inherited[0].to_pylist() == [{"x": 7}]
        inherited.clear()
        engine.close()

    process = multiprocessing.get_context("fork").Process(target=run_child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
    assert inherited[1].read_all().num_rows == 5000000


def run_script(script):
    prelude = """
import os, threading, numpy, pyarrow, quiver
def open_engine():
    config = quiver.GraphConfig.builder().node_table("N", "id").build()
    return quiver.CypherEngine(config, {"N": pyarrow.table({"id": numpy.arange(5)})})
"""
    # pyarrow starts a thread on import, so Python 3.12 and later warn about any fork.
    command = [sys.executable, "-Wignore:This process", "-c", prelude + script]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def test_importing_defers_the_modules_that_few_programs_need():
    assert run_script("import sys; print({'hashlib', 'html', 'pandas', 'urllib.request'} & sys.modules.keys())") == "set()\n"


def test_a_fork_before_the_first_engine_is_supported():
    assert run_script("os.wait() if os.fork() else print(open_engine().execute('MATCH (n) RETURN n').num_rows)") == "5\n"


def test_the_interpreter_exits_with_running_queries(long_running_query):
    script = f"""
engine = open_engine()
threading.Thread(target=engine.execute, args=[{long_running_query!r}], daemon=True).start()
reader = engine.execute_batches("UNWIND range(1, 5000000) AS i RETURN i")
print(len(reader.read_next_batch()) > 0)
"""
    assert run_script(script) == "True\n"


def test_calls_leak_no_memory(engine):
    """Each iteration allocates hundreds of kilobytes on every code path that owns C memory, so a leak exceeds the noise."""
    params = {"text": "x" * 200_000}

    def measure_resident_bytes(iterations):
        for _ in range(iterations):
            engine.execute("RETURN $text", params)
            engine.execute_batches("UNWIND range(1, 20000) AS i RETURN i").read_next_batch()
            engine.execute_batches("RETURN $text", params)
            with contextlib.suppress(ArithmeticError):
                engine.execute("UNWIND range(20000, 0, -1) AS i RETURN 1 / i")
        return psutil.Process().memory_info().rss

    before = measure_resident_bytes(100)
    assert measure_resident_bytes(400) - before < 40 << 20


def test_closing_a_large_engine_releases_its_memory():
    config = GraphConfig.builder().node_table("N", "id").build()
    table = pa.table({"id": np.arange(6_000_000) ** 2})
    engine = CypherEngine(config, {"N": table})
    index, resident = engine.node_index_stats()["N"]["index_bytes"], psutil.Process().memory_info().rss
    engine.close()
    assert resident - psutil.Process().memory_info().rss > index / 2
