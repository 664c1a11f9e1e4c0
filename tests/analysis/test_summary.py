"""The sentences that open a report name the cause that was planted, also on a busy machine."""

import json
import platform
import re
import shlex
from pathlib import Path

import pytest
from harness import PIKES, PROGRAMS, pikes, program, record, run
from profiling import need_perf_events, ordinary_user
from recording import steered

KEYS = {"kind", "text", "function", "share", "file", "line", "command"}


def planted():
    return program("summary/planted.c", "-D_GNU_SOURCE")


def summary_of(*arguments):
    return json.loads(pikes("report", "--format", "json", *arguments).stdout)["summary"]


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("case", "kind", "function", "words"),
    [
        ("hot-worker", "hot", "blur_tile", r"^Thread \d+ spends"),
        ("random-bytes", "kernel", "make_key", "most of that is in the kernel"),
        ("sleeps", "sleep", "back_off", "^The main thread sleeps"),
        ("writer-holds", "lock", "reload_table", r"^3 threads wait .* for a lock in read_table"),
        ("crowded", "processors", "trace_rays", r"^8 threads wait .* compete for 1;"),
        ("grows", "memory", "remember_reply", r"grows from [\d.]+ .B to [5-7]\d\.\d MB"),
        ("slow-command", "child", "run_converter", '^The child process "sleep 0.5"'),
        ("slow-peer", "io", "fetch_price", r"waiting for thread \d+, which .* far_server"),
        ("rare-sleep", "regions", "reconnect", r"^\d+ of 300 Request regions"),
    ],
)
def test_the_first_sentence_names_the_planted_function_and_its_line(case, kind, function, words):
    first, *others = summary_of("--", planted(), case)
    assert (first["kind"], first["function"]) == (kind, function), first
    assert re.search(words, first["text"]) and set(first) == KEYS and len(others) < 3
    assert f"{function} (planted.c:{first['line']})" in first["text"]
    source = (PROGRAMS / "summary" / "planted.c").read_text().split("\n")
    assert f" {function}(" in source[first["line"] - 1]
    percent = int(re.search(r"(\d+)%", first["text"])[1])
    assert kind == "memory" or percent == pytest.approx(100 * first["share"], abs=1)
    assert not re.search("spare_worker|control_reader|network_poller|statistics", str(others))


@pytest.mark.release_only
@pytest.mark.parametrize("case", ["even", "idle-server"])
def test_when_nothing_stands_out_the_report_says_so(case):
    lines = pikes("report", "--", planted(), case).stdout.split("\n")
    assert lines[2] == "Nothing in the program stands out."
    assert not lines[3] or "for a processor" in lines[3]


@pytest.mark.release_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="joining is for x86-64")
@pytest.mark.parametrize(("words", "named"), [([], []), (["busy"], ["make_thumbnail"])])
def test_a_joined_service_is_held_up_by_its_children_and_not_by_a_napping_thread(words, named):
    with steered(program("summary/service.c", "-D_GNU_SOURCE"), *words) as service:
        assert service.stdout.readline() == "ready\n"
        summary = summary_of("-p", service.pid, "--duration", "1s")
    assert [one["function"] for one in summary if one["function"]][:1] == named


@pytest.mark.release_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="joining is for x86-64")
@pytest.mark.parametrize(("call", "is_root"), [("poll", False), ("select", True)])
def test_a_poll_of_nothing_is_a_sleep(call, is_root):
    user = [] if is_root else ordinary_user()
    with steered(*user, program("summary/service.c", "-D_GNU_SOURCE"), call) as service:
        assert service.stdout.readline() == "ready\n"
        words = "report", "--format=json", "-p", service.pid, "--duration=1s"
        first = json.loads(run(*user, PIKES, *words).stdout)["summary"][0]
    assert (first["kind"], first["function"]) == ("sleep", "back_off")


@pytest.mark.release_only
def test_make_is_not_blamed_for_waiting_for_many_small_jobs():
    jobs = " ".join(f"job{number}" for number in range(16))
    Path("Makefile").write_text(f"all: {jobs}\njob%:\n\t@sleep 0.05\n")
    assert "pselect6" not in str(summary_of("--", "env", "-u", "MAKEFLAGS", "make", "-j2"))


@pytest.mark.release_only
def test_one_long_region_is_told_where_nothing_else_stands_out():
    first = summary_of("--", planted(), "one-stall")[0]
    assert (first["kind"], first["function"]) == ("regions", "reconnect")
    assert re.match(r"The only Request region takes \d+ ms", first["text"])


@pytest.mark.release_only
def test_kernel_time_without_callers_names_what_runs_between_the_calls():
    user = ordinary_user()
    need_perf_events(*user)
    with steered(*user, program("summary/service.c", "-D_GNU_SOURCE"), "files") as service:
        assert service.stdout.readline() == "ready\n"
        words = "report", "--format=json", "-p", service.pid, "--duration=3s"
        first, *_ = json.loads(run(*user, PIKES, *words).stdout)["summary"]
    assert (first["kind"], first["function"]) == ("kernel", "check_config"), first


@pytest.mark.release_only
def test_a_sentence_agrees_with_the_tables_and_its_command_shows_more():
    record(planted(), "sleeps", options=["--cpu", "--waits"], output="my trace.pikes")
    first = summary_of("my trace.pikes")[0]
    query = """select
        (select sum(duration_ns) from waits where call like '%nanosleep' and pid = tid)
        * 1.0 / ((select sum(duration_ns) from waits where pid = tid)
        + (select sum(weight_ns) from cpu where pid = tid))"""
    share = pikes("sql", "--format", "csv", query, "my trace.pikes").stdout.split()[-1]
    assert first["share"] == pytest.approx(float(share), abs=0.05)

    screen = pikes("report", "my trace.pikes").stdout
    assert screen.split("\n")[2:4] == [first["text"], "    " + first["command"]]
    assert "back_off" in run(PIKES, *shlex.split(first["command"])[1:]).stdout

    waits = screen[screen.index("Longest waits") :]
    assert "Left out: where 6 threads wait" in waits and "spare_worker" not in waits
    assert "spare_worker" in pikes("report", "--idle", "my trace.pikes").stdout
    # Shares of what a filter has left would be false.
    assert "sleeps " not in pikes("report", "--where", "pid == 1", "my trace.pikes").stdout
    assert not summary_of("--to", "1ms", "my trace.pikes")


@pytest.mark.release_only
def test_what_is_recorded_by_default_does_not_fail_a_static_program(tmp_path):
    source = tmp_path / "still.c"
    source.write_text(
        "#include <unistd.h>\nvoid hold(void) { usleep(200000); }\nint main(void) { hold(); }\n"
    )
    run("gcc", "-g", "-static", source, "-o", "still")
    report = json.loads(pikes("report", "--format", "json", "--", "./still").stdout)
    assert report["unobserved"] == []
    assert report["summary"][0]["command"].endswith(" -- ./still")
