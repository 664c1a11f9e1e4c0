"""Names get into a trace while it is recorded, or are added when it is read."""

import csv
import io
import json
import os
import platform
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from addresses import SOURCES
from harness import BUILD, PIKES, build, events, pikes, run, wait_until
from manual import blocks
from recording import steered
from sessions import consumer, session

SOURCE = SOURCES / "stages.c"


def line_of(comment):
    return 1 + SOURCE.read_text().split(f"/* {comment} */")[0].count("\n")


EARLY = [
    ("announce", str(SOURCE), line_of("the write")),
    ("early", str(SOURCE), line_of("in early")),
    ("main", str(SOURCE), line_of("in main")),
]


def app(*flags):
    return build("app", SOURCE, flags=flags)


def places(event):
    """The frames from the function that wrote the event to main."""
    found = [(frame["function"], frame["file"], frame["line"]) for frame in event["stack"]]
    functions = [function for function, _, _ in found]
    return found[functions.index("announce") :][:3] if "announce" in functions else []


def has_events():
    return pikes("dump", status=None).stdout


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"], ["-no-pie"]])
def test_a_trace_reads_the_same_after_its_binary_is_rebuilt_or_deleted(flags):
    pikes("record", "--stacks", "--", app(*flags))
    before = events()
    assert places(before[0]) == EARLY
    app("-O0", *flags)
    assert events() == before
    os.remove("app")
    assert events() == before


def test_every_format_and_the_library_show_functions_and_lines():
    pikes("record", "--stacks", "--", app())
    stack = events()[0]["stack"]
    assert f"app!early at stages.c:{line_of('in early')}, app!main at" in pikes("dump").stdout
    row = next(csv.DictReader(io.StringIO(pikes("dump", "--format", "csv").stdout)))
    assert json.loads(row["stack"]) == stack
    root = ElementTree.fromstring(pikes("dump", "--format", "xml").stdout)
    expected = [(each["function"] or "", each["file"] or "", each["line"] or 0) for each in stack]
    assert expected == [
        (frame.get("Function", ""), frame.get("File", ""), int(frame.get("Line", 0)))
        for frame in root.find("*/{urn:pikes:event}Stack")
    ]
    reader = build("reader", SOURCES / "print_frames.c", flags=[f"-L{BUILD}", "-lpikes-read"])
    lines = run(reader, "trace.pikes").stdout.splitlines()
    assert lines == ["|".join(map(str, place)) for place in [*expected, ("", "", 0)]]


def test_a_binary_that_is_replaced_during_the_recording():
    with steered(PIKES, "record", "--stacks", "--", app()) as recorder:
        wait_until(has_events)
        app("-O0")
        recorder.finish()
    early, late = events()
    assert places(early) == EARLY and places(late)[1][0] == "late"


def test_a_binary_that_was_deleted_before_it_ran():
    app()
    shell = "exec 3<app; rm app; exec /proc/self/fd/3"
    with steered(PIKES, "record", "--stacks", "--", "sh", "-c", shell) as recorder:
        wait_until(has_events)
        recorder.finish()
    assert places(events()[0]) == EARLY


def test_a_killed_recorder_leaves_its_names():
    with steered(PIKES, "record", "--stacks", "--", app()) as recorder:
        wait_until(has_events)
        os.remove("app")
        wait_until(lambda: "app!early" in has_events())
        recorder.kill()
    assert places(events()[0]) == EARLY


@pytest.mark.release_only
def test_named_sessions_snapshots_and_live_consumers():
    start = "start", "--provider", "Stages", "--stacks"
    try:
        session(*start, "live", "--realtime", "-o", "live.pikes")
        session(*start, "ring", "--memory")
        with consumer("live") as live:
            wait_until(lambda: '"consumers":1' in session("list", "--format", "json").stdout)
            run(app())
            assert places(json.loads(live.stdout.readline())) == EARLY
        session("snapshot", "ring", "-o", "ring.pikes")
    finally:
        session("stop", "live", status=None)
        session("stop", "ring", status=None)
    os.remove("app")
    assert places(events("live.pikes")[0]) == places(events("ring.pikes")[0]) == EARLY


def test_debug_files_given_when_recording_or_later():
    app()
    os.mkdir("kept")
    run("objcopy", "--only-keep-debug", "app", "kept/app.debug")
    run("strip", "app")
    pikes("record", "--stacks", "--symbols", "kept", "-o", "named.pikes", "--", "./app")
    pikes("record", "--stacks", "--", "./app")
    own = [frame["function"] for frame in events()[0]["stack"] if frame["module"] == "app"]
    assert own and all(re.fullmatch(r"app\+0x\w+", function) for function in own)
    assert places(events("--symbols", ".", "--symbols", "kept")[0]) == EARLY
    os.remove("app")
    shutil.move("kept/app.debug", "app.debug")
    assert places(events()[0]) == EARLY
    os.remove("app.debug")
    assert places(events("named.pikes")[0]) == EARLY


@pytest.mark.release_only
def test_generated_code_whose_map_is_written_at_the_exit():
    if platform.machine() != "x86_64":
        pytest.skip("the generated code is for x86-64")
    with steered(PIKES, "record", "--stacks", "--", build("jit", SOURCES / "jit.c")) as recorder:
        wait_until(has_events)
        path = Path(recorder.ask("go"))
        recorder.finish()
    path.unlink()
    assert "generated thunk" in [frame["function"] for frame in events()[0]["stack"]]


def test_a_report_says_how_to_get_the_symbols_that_matter():
    app()
    run("strip", "app", "-o", "bare")
    pikes("record", "--stacks", "--", "./bare")
    by_stack = "report", "--table", "events", "--by", "stack"
    [warning] = pikes(*by_stack).stderr.splitlines()
    assert "no symbols for bare" in warning and "--symbols" in warning
    assert not pikes(*by_stack, "--symbols", "app").stderr
    assert not pikes("dump").stderr and not pikes("info").stderr


def test_a_symbols_path_must_exist():
    assert "--symbols absent: No such file" in pikes("dump", "--symbols", "absent", status=1).stderr


@pytest.mark.release_only
def test_the_manual_works_as_written(monkeypatch):
    prefix = Path("prefix").resolve()
    run("cmake", "--install", BUILD, "--prefix", prefix)
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{prefix}/lib/pkgconfig")
    shutil.copy(SOURCE, "app.c")
    [block] = blocks("reference/symbols.md")
    assert f"app!early at app.c:{line_of('in early')}" in run("sh", "-ec", block).stdout
