"""Parquet through DuckDB, the database through SQLite's own shell, and pikes' own format."""

import json
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from exporting import duckdb, export, mixed
from harness import (
    BUILD,
    PIKES,
    ROOT,
    corpus,
    events,
    info,
    pikes,
    program,
    run,
    sql_dicts,
    wait_until,
)
from manual import page
from planted import MS, Trace
from reports import rows

COLUMNS = {
    "cpu": "time_ns, weight_ns, context, process, thread, tid, stack_id, function, line",
    "waits": "time_ns, duration_ns, reason, stack_id",
    "regions": "time_ns, duration_ns, name, fields, activity_id",
    "events": "time_ns, provider, event, opcode, fields, message, stack_id",
    "frames": "stack_id, depth, module, function, file, line, inlined, module_offset",
}


def table(name):
    return f"read_parquet('out/{name}/*/*/*.parquet', hive_partitioning = true)"


def files():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", COLUMNS)
def test_both_stores_hold_the_same_rows_as_the_trace(name):
    mixed()
    query = f"select {COLUMNS[name]} from {{}} order by 1, 2"
    expected = sql_dicts(query.format(name))
    stored = run("sqlite3", "-json", export("sqlite", output="db"), query.format(name)).stdout
    assert expected and json.loads(stored) == expected
    export("parquet")
    assert duckdb(query.format(table(name))) == expected


def test_a_dataset_is_typed_compressed_and_has_statistics_and_the_reports_totals():
    trace = Trace()
    for i in range(140_000):
        trace.sample(i * i, [f"f{i % 300}"], weight=i % 70_000 * 1000)
    export("parquet", trace.write(BUILD), "--table", "cpu")
    found = duckdb(f"select function f, sum(weight_ns)::bigint w from {table('cpu')} group by 1")
    expected = {r["function"]: round(float(r["weight_ms"]) * MS) for r in rows("--by", "function")}
    assert {row["f"]: row["w"] for row in found} == expected
    assert duckdb(
        f"select sum(time_ns - 1700000000000000000)::bigint n, any_value(typeof(time)) t, "
        f"bool_and(epoch_us(time) = time_ns // 1000)::int same, any_value(date) "
        f"d from {table('cpu')}"
    ) == [
        {
            "n": sum(i * i for i in range(140_000)),
            "t": "TIMESTAMP WITH TIME ZONE",
            "same": 1,
            "d": "2023-11-14",
        }
    ]
    assert duckdb(
        "select compression c, stats_min_value low, stats_max_value high from "
        "parquet_metadata('out/cpu/*/*/*') where path_in_schema = 'function'"
    ) == 2 * [{"c": "ZSTD", "low": "f0", "high": "f99"}]


def test_texts_that_never_repeat_and_values_that_come_and_go_are_kept():
    trace = Trace()
    for i in range(12_000):
        thread = (10, 11 + i // 100 % 3, 0, "app", "")
        if i % 50 < 2:
            trace.sample(i, ["main"], thread)
        else:
            trace.event(i, "Note", 0, thread, i % 7 and i + 1, n=i // (1 + (i > 9000)))
    query = "select time_ns, tid, event, activity_id, fields, function from {} order by 1"
    expected = sql_dicts(query.format("events"), trace.write(BUILD))
    export("parquet")
    assert duckdb(query.format(table("events"))) == expected
    assert duckdb(
        "select encodings from parquet_metadata('out/events/*/*/*') where path_in_schema = 'fields'"
    ) == [{"encodings": "RLE, PLAIN"}]


def test_rows_go_to_their_own_day_and_a_stack_has_one_id_everywhere():
    trace = Trace()
    trace.sample(0, ["other"])
    trace.sample(1, ["main", "work"])
    trace.sample(86_400_000 * MS, ["main", "work"])
    export("parquet", trace.write(BUILD))
    found = duckdb(
        f"select date, stack_id from {table('cpu')} join {table('frames')} f "
        "using (stack_id, date) "
        "where f.function = 'main' order by 1"
    )
    alone = Trace()
    alone.sample(5, ["main", "work"], (7, 7, 0, "another", ""))
    [key] = sql_dicts("select stack_id from cpu", alone.write(BUILD, "alone.pikes"))
    assert found == [{"date": f"2023-11-{day}", **key} for day in (14, 15)]


def test_exporting_again_adds_nothing_and_other_traces_are_added():
    Path("traces").mkdir()
    for name in "ab":
        pikes("record", "-o", f"traces/{name}.pikes", program("runtime/counter.c"), 1, 50)
    export("parquet", "traces/a.pikes", output="out/")
    first = files()
    export("parquet", "traces/a.pikes", output="out/")
    assert files() == first
    export("parquet", "traces", "--build", "v2")
    assert len(files()) == 2 * len(first)
    export("parquet", "traces/b.pikes", "--where", "pid == 0")
    assert duckdb(f"select count(*) n from {table('events')}") == [{"n": 50}]
    assert duckdb(f"select build from {table('traces')} order by start_time") == [
        {"build": "v2"},
        {"build": None},
    ]


def test_a_folder_may_hold_an_archive_of_one_trace():
    Path("traces").mkdir()
    mixed(path="traces/a.pikes")
    shutil.copy(Path(__file__).parents[1] / "data" / "format-1.0.pikes", "b.pikes")
    shutil.make_archive("traces/b", "zip", base_dir="b.pikes")
    export("parquet", "traces")
    assert duckdb(f"select count(*) n from {table('events')}") == [{"n": info("traces")["events"]}]


@pytest.mark.release_only
def test_the_numbered_files_of_a_session_are_all_kept():
    Path("parts").mkdir()
    counter = program("runtime/counter.c")
    pikes("session", "start", "s", "*", "-o", "parts/s.pikes", "--new-file", "64K")
    try:
        run(counter, 1, 300_000)
    finally:
        pikes("session", "stop", "s")
    assert len(list(Path("parts").iterdir())) > 1
    for _ in range(2):
        export("parquet", "parts")
    assert duckdb(f"select count(*) n from {table('events')}") == [{"n": info("parts")["events"]}]


@pytest.mark.release_only
def test_a_killed_export_leaves_no_file():
    pikes("record", "--on-full", "wait", program("runtime/counter.c"), 1, 5_000_000)
    with subprocess.Popen([PIKES, "export", "--as", "parquet", "-o", "out"]) as process:
        wait_until(Path("out/events").exists)
        process.kill()
    assert process.returncode == -signal.SIGKILL and files() == {}


def test_own_format_cuts_and_merges_with_stacks_and_schemas():
    pikes("record", "--stacks", "-o", "a.pikes", program("runtime/fields.c"))
    mixed(path="b.pikes")
    assert events("--strict", export("pikes", "a.pikes", "b.pikes")) == events("a.pikes", "b.pikes")
    filters = ["b.pikes", "--from", "20ms", "--to", "90ms", "--where", "tid == 11"]
    assert events(export("pikes", *filters)) == events(*filters) != []


def test_own_format_keeps_the_count_of_lost_events():
    sample = Path(__file__).parents[1] / "data" / "format-1.0.pikes"
    assert info(export("pikes", sample))["lost"] == 1


@pytest.mark.parametrize(
    "name", ["AMSITrace", "HTTP_Server", "ShutdownPerfDiagLogger", "gcevents", "primitive-types"]
)
def test_a_converted_windows_trace_needs_no_manifest(name):
    manifests = {"HTTP_Server": "HTTP_Server.man", "gcevents": "ClrEtwAll.man"}
    source = [corpus(f"etl/{name}.etl")]
    source += ["--manifest", corpus(f"manifests/{manifests[name]}")] if name in manifests else []
    copied = events(export("pikes", *source))
    assert copied == [
        {key: old[key] for key in new} for old, new in zip(events(*source), copied, strict=True)
    ]


@pytest.mark.release_only
def test_a_converted_windows_profile_reports_the_same():
    source = corpus("etl/net.4.5.2.x64.etl")
    export("pikes", source)
    for view in (
        ["--by", "process,pid,tid,context,module,function"],
        ["--by", "frame"],
        ["--table", "regions"],
    ):
        assert rows("out", *view) == rows(source, *view)


def test_the_manuals_commands_work():
    mixed()
    manual = page("reference/exports.md")
    commands = [line for line in manual.splitlines() if line.startswith("pikes export")]
    printed = "".join(pikes(*shlex.split(command)[1:]).stdout for command in commands)
    assert printed.startswith(("=cmd();", "app;")) and Path("cpu.pb.gz").exists()
    assert {event["pid"] for event in events("part.pikes")} == {10}


def test_a_stored_dataset_keeps_its_rows_and_takes_more():
    data = ROOT / "tests" / "data"
    shutil.copytree(data / "dataset-1", "out")
    names = [path.name for path in Path("out").iterdir()]

    def counts():
        return {name: duckdb(f"select count(*) n from {table(name)}")[0]["n"] for name in names}

    before = counts()
    assert before["events"] == info(data / "format-1.1.pikes")["events"] + 10
    # A later snapshot of a session that is in the dataset, with ten more events.
    pikes("export", "--as=parquet", "-o", "out", data / "copies-1.1" / "second.pikes")
    assert counts() == before | {"events": before["events"] + 10}
    stored = files()
    pikes("export", "--as=parquet", "-o", "out", data / "format-1.2.pikes")
    assert stored.items() <= files().items()
    assert all(duckdb(f"select * from {table(name)}") for name in names)
