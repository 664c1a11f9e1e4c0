"""Every recording has its programs, however they could be watched. The answers are planted."""

import base64
import os
import re
import shutil
import sqlite3
import subprocess
import zlib
from pathlib import Path

import pytest
from harness import (
    PIKES,
    PROGRAMS,
    build,
    compile_once,
    events,
    info,
    pikes,
    program,
    record,
    run,
    sql_dicts,
)
from profiling import need_perf_events, ordinary_user

MB = 1 << 20
PRELOADS = ["--heap"]


@pytest.fixture(autouse=True)
def planted():
    shutil.copy(program("processes/planted.c"), "planted")
    shutil.copy(program("processes/planted.c", "-static"), "static")


def without_perf():
    refusing = compile_once("refuse", "gcc", "-DALLOW_MADVISE", PROGRAMS / "refuse_calls.c")
    if run(refusing, "true", status=None).returncode:
        pytest.skip("no seccomp")
    return [refusing]


def trace(script, *options, prefix=()):
    return run(*prefix, PIKES, "record", *options, "--", "sh", "-c", script)


def programs(path="trace.pikes"):
    return {row["command"]: row for row in sql_dicts("select * from processes", path)}


def report(*words):
    return pikes("report", *words, env={**os.environ, "COLUMNS": "100"}).stdout


@pytest.mark.release_only
@pytest.mark.parametrize("options", [[], PRELOADS], ids=["outside", "inside"])
@pytest.mark.parametrize("refuses", [False, True], ids=["perf", "no perf"])
def test_a_program_has_its_parent_status_times_and_peak(options, refuses):
    prefix = without_perf() if refuses else ordinary_user()
    first, second = "./planted use=40 spin=100 sleep=300 exit=7", "./static 'a b' sleep=200 kill=15"
    script = f"{first}; {second}; exit 0"
    trace(script, *options, prefix=prefix)
    rows = programs()
    assert len(rows) == 3
    busy, killed = rows.pop(first), rows.pop(second)
    (shell,) = rows.values()
    assert (shell["process"], shell["status"]) == ("sh", 0)
    assert busy["ppid"] == killed["ppid"] == shell["pid"]
    # Only the newest kernels keep a status once the parent has taken it.
    assert busy["status"] == 7 or (not options and busy["status"] is None)
    assert killed["status"] == 143 or (not options and killed["status"] is None)
    assert 40 * MB <= busy["peak_rss"] < 50 * MB
    assert 100 <= busy["cpu_time_ms"] <= busy["duration_ms"] <= shell["duration_ms"]
    assert (shell["cpu_time_ms"] or 0) < 50


@pytest.mark.parametrize("options", [[], PRELOADS], ids=["outside", "inside"])
def test_no_brief_process_is_missed_or_given_anothers_arguments(options):
    need_perf_events()
    trace("for i in $(seq 20); do ./static exit=$i; ./planted exit=$i; done; :", *options)
    rows = sql_dicts("select * from processes where process in ('static', 'planted') order by time")
    assert [row["process"] for row in rows] == ["static", "planted"] * 20
    for index, row in enumerate(rows):
        status = index // 2 + 1
        for known, planted in (
            (row["command"], f"./{row['process']} exit={status}"),
            (row["status"], status),
        ):
            assert known == planted or (known is None and not options)


@pytest.mark.release_only
def test_the_interposer_alone_sees_brief_processes_and_long_commands():
    words = " ".join(f"word{number}" for number in range(2000))
    script = f"./static exit=3; ./planted {words}; ./planted {words} {words} {words} {words}; :"
    trace(script, *PRELOADS, prefix=without_perf())
    _, brief, long, cut = sql_dicts("select * from processes order by time")
    assert (brief["command"], brief["status"]) == ("./static exit=3", 3)
    assert long["command"] == f"./planted {words}"
    assert cut["command"].endswith(" …") and cut["command"].startswith(long["command"])


def test_what_may_be_missing_is_said():
    trace("./planted sleep=100; :", prefix=without_perf())
    assert "short-lived ones may be missing" in report("--view", "programs")


def test_each_exec_is_a_program_and_one_that_outlives_the_recording_has_no_status():
    trace("./planted sleep=1500 >/dev/null 2>&1 & sleep 0.2; exec ./planted sleep=100")
    rows = programs()
    shell, last = next(iter(rows.values())), rows["./planted sleep=100"]
    assert (shell["ending"], shell["status"]) == ("exec", None)
    assert (last["pid"], last["ending"], last["depth"]) == (shell["pid"], "exit", 1)
    assert (rows["./planted sleep=1500"]["ending"], last["status"]) == ("running", 0)


def test_a_recording_that_needs_no_agent_preloads_nothing_and_shows_only_its_own_events():
    result = record("sh", "-c", "env; cat /proc/self/status; :")
    assert "LD_PRELOAD" not in result.stdout and "TracerPid:\t0" in result.stdout
    assert "0 events" in result.stderr
    assert events("trace.pikes") == [] and info("trace.pikes")["events"] == 0
    assert sql_dicts("select count(*) as n from events") == [{"n": 0}]


@pytest.mark.release_only
def test_the_critical_path_of_a_build_follows_what_was_waited_for():
    Path("Makefile").write_text(
        "link: long short\n\t./planted link sleep=100\n"
        "long: first\n\t./planted long sleep=900\n"
        "short: first\n\t./planted short sleep=50\n"
        "first:\n\t./planted first sleep=100\n"
    )
    record("make", "-j2")
    path = sql_dicts("select * from processes where critical_ns > 0 order by time")
    assert [row["command"].split()[1] for row in path] == ["-j2", "first", "long", "link"]
    assert sum(row["critical_ns"] for row in path) == path[0]["duration_ns"]
    assert re.search(r"first.*\n.*long.*\n.*link", report("--view", "critical-path"))
    assert re.search(r"make -j2\n(.*─ planted.*\n){4}", report("--view", "process-tree"))
    assert re.search(r" 4 .* planted\n", report("--view", "programs"))
    assert "planted long" in report()


@pytest.mark.release_only
def test_any_table_leads_to_the_command():
    flags = " ".join(f"-Dflag{number}" for number in range(30))
    slow = f"./planted {flags} spin=150 src/slow.c -o slow.o"
    trace(f"./planted spin=30; {slow}; :", "--cpu")
    top = "select command from cpu group by command order by sum(weight_ns) desc limit 1"
    assert sql_dicts(top) == [{"command": slow}]
    assert "planted … src/slow.c" in report("--by", "command")
    middle = programs()[slow]["start_ms"] + programs()[slow]["duration_ms"] / 2
    assert "src/slow.c" in report("--by", "command", "--from", f"{middle}ms")
    pikes("export", "--as", "pikes", "--from", f"{middle}ms", "-o", "cut.pikes")
    assert sql_dicts(top, "cut.pikes") == [{"command": slow}]
    assert "./planted spin=30" not in programs("cut.pikes")


def test_inside_keeps_what_a_region_started():
    need_perf_events()
    record(build("serves", "processes/serves.c"))
    answer = report("--view", "programs", "--inside", "name == 'Slow'", "--format", "csv")
    assert {line.split(",")[0] for line in answer.splitlines()[1:]} == {"sh", "sleep"}


def test_a_running_process_has_its_command():
    with subprocess.Popen(["./planted", "sleep=60000"]) as running:
        try:
            pikes("record", "-p", running.pid, "--duration", "0.1")
        finally:
            running.kill()
    row = programs()["./planted sleep=60000"]
    assert (row["pid"], row["ppid"], row["ending"]) == (running.pid, os.getpid(), "running")


def readable(path):
    """With the answers of a saved page, which are packed."""
    content = Path(path).read_bytes()
    packed = re.search(rb'id="data"[^>]*>([^<]*)', content)
    return content + (zlib.decompress(base64.b64decode(packed[1])) if packed else b"")


@pytest.mark.release_only
def test_arguments_can_be_left_out_and_the_environment_is_never_there(monkeypatch):
    monkeypatch.setenv("TOKEN", "from-the-environment")
    trace("./planted spin=30 hunter2; cat /hunter2 2>/dev/null; :", "--cpu", "--syscalls")
    for options in [], ["--no-arguments"]:
        pikes("view", "--html", "page.html", *options)
        for kind in "sqlite", "perfetto", "pikes":
            pikes("export", "--as", kind, "-o", f"out.{kind}", *options)
        pikes("export", "--as", "sqlite", "-o", "again.sqlite", "out.pikes")
        for path in "page.html", "out.sqlite", "out.perfetto", "again.sqlite":
            assert (b"hunter2" in readable(path)) == (not options), path
            assert b"from-the-environment" not in readable(path)
    commands = sqlite3.connect("out.sqlite").execute("select command from processes").fetchall()
    assert commands == [("sh",), ("./planted",), ("cat",)]


@pytest.mark.release_only
def test_a_title_is_left_out_with_the_arguments():
    trace("bash -c 'exec -a \"server: hunter2\" true'", "--syscalls")
    pikes("export", "--as", "sqlite", "-o", "out.sqlite", "--no-arguments")
    commands = sqlite3.connect("out.sqlite").execute("select command from processes").fetchall()
    assert commands[-1] == ("'server:'",)


@pytest.mark.release_only
@pytest.mark.parametrize("check", [["leaks"], ["verifier"]], ids=["leaks", "verifier"])
def test_a_defect_names_its_command(check):
    Path("bad.c").write_text(
        "#include <stdlib.h>\n"
        "int main(int n, char **w) { char *volatile p = malloc(9); p[n > 1 ? 9 : 0] = 1;"
        "  if (n < 2 || *w[1] == 'v') free(p); p = 0; }"
    )
    run("gcc", "bad.c", "-o", "bad")
    command = f"./bad {check[0]} --case 7"
    words = ["--", "sh", "-c", f"./bad; {command}; :"]
    assert f"command: {command}\n" in pikes(*check, *words, status=3).stdout
    assert f'"{command}"' in pikes(*check, "--format", "json", *words, status=3).stdout
