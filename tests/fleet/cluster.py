"""Fifty hosts' traces through a Spark cluster on loopback, and through DuckDB: ./dev test fleet"""

import contextlib
import csv
import io
import json
import os
import re
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pyarrow.dataset
import pyspark
from harness import BUILD, ROOT, build, pikes, run, wait_until
from manual import blocks
from reports import figures, rows
from second_reader import chunks, make_chunk

HOSTS = ["007", "db/1 é", *(f"web-{number}" for number in range(48))]
BUILDS = {"v1": 1, "it's v2": 3}


def move_to_host(path, host):
    data = path.read_bytes()
    first, *_, index, _ = chunks(data)
    content = re.sub(rb"^host\0[^\0]*", b"host\0" + host.encode(), first.content)
    session = make_chunk(1, content, first.count, first.first_time)
    end = make_chunk(7, bytes(8), time=index.last_time)
    path.write_bytes(data[:16] + session + data[first.end : index.offset] + end)


def record_fleet():
    program = build("member", "fleet_member.c")
    for number, host in enumerate(HOSTS):
        label = list(BUILDS)[number % 2]
        path = Path("traces", label, f"{number}.pikes")
        path.parent.mkdir(parents=True, exist_ok=True)
        pikes("record", "--cpu", "--heap", "-o", path, program, 10 + number, BUILDS[label])
        move_to_host(path, host)
    for label in 2 * list(BUILDS):
        pikes("export", f"traces/{label}", "--as", "parquet", "--build", label, "-o", "dataset")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def cluster():
    """Yields the master's address, and a function that gives its state."""
    port, page = free_port(), free_port()
    launcher = Path(pyspark.__file__).parent / "bin" / "spark-class"
    master = f"spark://127.0.0.1:{port}"

    def state():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError, ValueError):
            return json.load(opener.open(f"http://127.0.0.1:{page}/json/"))
        return {}

    with contextlib.ExitStack() as running, open("spark.log", "w") as log:

        def start(role, *options):
            command = [launcher, f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", *options]
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
            running.callback(process.wait)
            running.callback(process.terminate)

        start("master.Master", "--port", port, "--webui-port", page)
        wait_until(state, 120)
        for name in "ab":
            start("worker.Worker", "-c", 1, "-m", "1G", "-d", name, "--webui-port", 0, master)
        wait_until(lambda: state().get("aliveworkers") == 2, 120)
        yield master, state


def summarize(output, *options, **expectations):
    job = ROOT / "fleet" / "summarize.py"
    command = [sys.executable, "-B", job, Path("dataset").resolve(), "-o", output, *options]
    return run(*command, timeout=900, **expectations)


def check_against_reports(folder):
    traces, totals = [f"traces/{label}" for label in BUILDS], f"{folder}/fleet.pikes"
    for by in "process,module,function", "frame":
        options = ["--by", by, "--show", "count,weight_ms", "--limit", 0, "--min", 0]
        ours = rows(totals, "--view", "fleet-profile", *options)
        theirs = rows(*traces, "--table", "cpu", *options)
        assert sorted(map(str, ours)) == sorted(map(str, theirs)) != []
    count = sum(range(10, 60))
    assert figures(totals, "--view", "fleet-events") == {"Acme-Shop/Request": 2 * count}
    assert figures(*traces, "--table", "events", "--by", "provider")["Acme-Shop"] == 2 * count
    options = ["--by", "function,line", "--show", "count,bytes"]
    leaks = rows(*traces, "--table", "heap", "--where", "state == 'definite'", *options)
    assert rows(totals, "--view", "fleet-leaks", *options) == leaks
    assert leaks[0]["function"] == "reply" and int(leaks[0]["count"]) >= count - len(HOSTS)

    options = ["--by", "function", "--show", "weight_ms"]
    ours = rows(
        f"{folder}/changed.pikes", "--diff", f"{folder}/base.pikes", "--table", "fleet", *options
    )
    theirs = rows(traces[1], "--diff", traces[0], "--table", "cpu", *options)
    assert sorted(map(str, ours)) == sorted(map(str, theirs))
    changes = list(csv.DictReader(io.StringIO(Path(folder, "difference.csv").read_text())))
    assert {row["function"]: float(row["points"]) > 0 for row in changes[:2]} == {
        "parse": True,
        "reply": False,
    }


def test_both_engines_give_what_pikes_report_gives(monkeypatch):
    record_fleet()
    table = pyarrow.dataset.dataset("dataset/traces", partitioning="hive").to_table()
    assert (
        sorted(table["host"].to_pylist()) == sorted(table["hostname"].to_pylist()) == sorted(HOSTS)
    )

    summarize("duckdb", "--engine", "duckdb", "--diff", *BUILDS)
    check_against_reports("duckdb")
    Path("fleet").symlink_to(ROOT / "fleet")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{BUILD}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    assert "parse" in run("sh", "-ec", blocks("fleet.md")[0]).stdout
    wrong = summarize("none", "--engine", "duckdb", "--diff", "v1", "v3", status=1)
    assert '"v3"' in wrong.stderr and not Path("none").exists()

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
    monkeypatch.setenv("SPARK_LOCAL_DIRS", os.getcwd())
    with cluster() as (master, state):
        summarize("spark", "--master", master, "--diff", *BUILDS)
        assert [app["cores"] for app in state()["completedapps"] + state()["activeapps"]] == [2]
    check_against_reports("spark")
    for path in Path("duckdb").glob("*.csv"):
        assert Path("spark", path.name).read_text() == path.read_text(), path.name
