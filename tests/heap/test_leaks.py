"""The command: its reports, what it cannot observe, suppressions, services and the table."""

import contextlib
import csv
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PIKES, PROGRAMS, events, pikes, program, record, run, wait_until
from heap import NOTHING, amount, leaks, planted_line, totals
from manual import blocks


def record_planted(case):
    record(program("heap/planted.c"), case, options=["--heap"], status=None)
    leaks()  # skips the test where no scan is allowed


def test_the_text_starts_with_the_file_and_line():
    record_planted("simple")
    lines = pikes("leaks", status=3).stdout.splitlines()
    place = f"{PROGRAMS}/heap/planted.c:{planted_line('planted.c')}"
    assert lines[:2] == [f"{place}: 100 bytes in 1 block definitely lost", f"    simple  {place}"]
    assert " still reachable: 7 bytes in 1 block" in lines
    assert ": 7 bytes in 1 block still reachable" in pikes("leaks", "--reachable", status=3).stdout


def test_a_site_is_the_programs_own_line_and_not_libcs():
    sites = leaks("--", program("heap/planted.c"), "family")["sites"]
    assert len(sites) == 11
    assert all(site["file"].endswith("planted.c") for site in sites)


def test_the_programs_output_and_status_are_its_own():
    planted = program("heap/planted.c")
    assert leaks("--", planted, "clean")["output"] == "clean\n"
    assert leaks("--", planted, "loader_error")["output"] == run(planted, "loader_error").stdout
    pikes("record", "--heap", "--", planted, "no-such-case", status=2)


def test_after_a_kill_the_live_blocks_are_unsorted():
    record_planted("killed")
    assert amount(leaks(), "unsorted") == (107, 2)
    text = pikes("leaks", status=137).stdout
    assert "live, unsorted: 107 bytes in 2 blocks" in text
    assert "planted.c" not in text
    assert "100 bytes in 1 block live, unsorted" in pikes("leaks", "--reachable", status=137).stdout
    assert "killed before it could be scanned" in text
    assert "definitely lost" not in text


@pytest.mark.parametrize("case", ["forked", "replaced", "cycles", "killed"])
def test_a_trace_without_its_end_gives_the_same(case):
    record_planted(case)
    whole = leaks()
    data = Path("trace.pikes").read_bytes()
    Path("cut.pikes").write_bytes(data[:-10])
    # A killed process has its command only if all events are read, as those of a cut trace are.
    cut = leaks("cut.pikes")["sites"]
    assert [{**site, "command": None} for site in cut] == [
        {**site, "command": None} for site in whole["sites"]
    ]
    assert cut


def test_lost_events_give_no_false_leaks():
    report = leaks("--on-full", "overwrite", "--", program("heap/planted.c"), "lists")
    assert totals(report) == [NOTHING] * 4
    assert amount(report, "unsorted") == (480, 15)


def test_a_process_that_cannot_be_read_is_no_clean_report():
    # Root can read any process, until it gives up that right.
    before = [] if os.geteuid() else ["setpriv", "--bounding-set=-sys_ptrace"]
    if before and (not shutil.which("setpriv") or run(*before, "true", status=None).returncode):
        pytest.skip("root cannot drop its capabilities here")
    result = run(*before, PIKES, "leaks", "--", program("heap/planted.c"), "private", status=None)
    if "definitely lost: 100 bytes" in result.stdout:
        pytest.skip("this user may read any process")
    assert result.returncode == 4
    assert "Not checked: planted" in result.stdout


def test_where_and_several_traces():
    record_planted("family")
    assert amount(leaks("--where", "fields.size == 300"), "definite") == (300, 1)
    pikes("record", "--heap", "-o", "other.pikes", "--", program("heap/planted.c"), "simple")
    assert amount(leaks("trace.pikes", "other.pikes"), "definite") == (1054398, 12)


def test_the_same_site_in_several_runs_is_one():
    planted = program("heap/planted.c")
    report = leaks("--", "sh", "-c", f"{planted} simple; {planted} simple; true")
    lost = [site for site in report["sites"] if site["kind"] == "definite"]
    assert [(site["bytes"], site["blocks"]) for site in lost] == [(200, 2)]
    assert report["unobserved"] == []


@pytest.mark.parametrize("starter", ["shell", "spawn"])
def test_a_child_that_cannot_be_observed_is_named_in_the_trace(starter):
    static = program("heap/planted.c", "-static")
    Path("Makefile").write_text(f"all:\n\t{static} simple\n")
    command = ["sh", "-c", f"{static} simple; true"] if starter == "shell" else ["make"]
    assert "is linked statically" in pikes("record", "--heap", "--", *command).stderr
    line = rf"Not checked: {re.escape(str(static))} \(process \d+\): it is linked statically"
    assert re.search(line, pikes("leaks", status=None).stdout)


@pytest.mark.release_only
def test_a_recorder_inside_a_recording_has_its_own_scans():
    report = leaks("--", PIKES, "leaks", "--", program("heap/planted.c"), "simple")
    assert "100 bytes in 1 block definitely lost" in report["output"]
    ours = [process for process in report["processes"] if process["name"] == "pikes"]
    assert {process["unsorted_because"] for process in ours} == {None}


def test_mistakes_are_explained():
    pikes("record", "--", "true")
    assert "record --heap" in pikes("leaks", status=1).stderr
    assert "needs --from" in pikes("leaks", "--growth", status=2).stderr
    assert "30s" in pikes("leaks", "--older-than", "old", status=2).stderr
    assert "COMMAND" in pikes("record", "--heap", "-a", status=2).stderr
    Path("bad.supp").write_text("# fine\nrace:thing\n")
    assert "bad.supp:2: expected" in pikes("leaks", "--suppressions", "bad.supp", status=1).stderr


@pytest.mark.parametrize(
    ("text", "encoding", "is_suppressed"),
    [
        ("leak:^cycles$\n", "utf-8", True),
        ("# known\r\n\r\n  leak:heap/*.c  \r\n", "utf-8-sig", True),
        ("leak:/planted$", "utf-16", True),
        ("leak:cy?les\nleak:cy[c]les\n", "utf-8", False),
        ("leak:^ycles\nleak:cycle$\n", "utf-8", False),
    ],
)
def test_suppressions_match_functions_files_and_modules(text, encoding, is_suppressed):
    record_planted("cycles")
    Path("known.supp").write_bytes(text.encode(encoding))
    report = leaks("--suppressions", "known.supp")
    assert amount(report, "suppressed") == ((288, 9) if is_suppressed else NOTHING)
    assert report["status"] == (0 if is_suppressed else 3)


def test_what_a_suppressed_block_leads_to_goes_with_it():
    record_planted("owned")
    Path("known.supp").write_text("leak:make_owner\n")
    report = leaks("--suppressions", "known.supp")
    assert (report["status"], amount(report, "suppressed")) == (0, (128, 4))


@contextlib.contextmanager
def service(*options):
    """Gives its pid, its recorder, and a function that has it do things."""
    command = [PIKES, "record", "--heap", *options, "--", program("heap/service.c")]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as recorder:

        def do(letters):
            for letter in letters:
                print(letter, end="", file=recorder.stdin, flush=True)
                assert recorder.stdout.readline() == "done\n"

        yield int(recorder.stdout.readline()), recorder, do


def sizes(report):
    """Without the buffer of standard output."""
    sites = [site for site in report["sites"] if site["stack"][0]["module"] == "service"]
    return {site["stack"][0]["function"]: (site["kind"], site["bytes"]) for site in sites}


def test_a_running_service_is_scanned_on_request():
    with service() as (pid, recorder, do):
        do("kkl")
        assert sizes(leaks("-p", pid)) == {"lose": ("definite", 100), "keep": ("reachable", 2000)}
        do("lld")
        report = leaks("-p", pid)
        assert sizes(report) == {"lose": ("definite", 300), "keep": ("reachable", 1000)}
        assert (report["status"], report["errors"]) == (3, "")
        assert sizes(leaks("-p", pid, "--growth", "--from", "0"))["keep"] == ("growth", 1000)
        assert sizes(leaks("-p", pid, "--older-than", "1h")) == {}
        do("d")
    assert recorder.returncode == 0
    assert sizes(leaks()) == {"lose": ("definite", 300)}


def test_growth_and_age_between_two_moments():
    with service() as (_, _, do):
        do("kkkllddlk")
    steps = [event["time"] for event in events("--where", "fields.size == 100")]
    growth = leaks("--growth", "--from", steps[0], "--to", steps[2])
    assert sizes(growth) == {"lose": ("growth", 200), "keep": ("growth", -2000)}
    assert (growth["status"], amount(growth, "growth")) == (0, (-1800, 0))
    then = leaks("--to", steps[1])
    assert sizes(then) == {"lose": ("unsorted", 200), "keep": ("unsorted", 3000)}
    assert sizes(leaks("--from", steps[2]))["lose"] == ("definite", 100)

    oldest = next(site for site in leaks()["sites"] if site["kind"] == "definite")["oldest_ns"]
    old = leaks("--older-than", f"{oldest}ns")
    assert sizes(old) == {"lose": ("definite", 100), "keep": ("reachable", 1000)}


def test_a_program_outlives_its_killed_recorder():
    with service() as (pid, recorder, do):
        do("k")
        recorder.send_signal(signal.SIGKILL)
        recorder.wait()
        do("kd")
        recorder.stdin.close()
        assert recorder.stdout.read() == ""
    status = Path(f"/proc/{pid}/stat")

    def has_ended():
        with contextlib.suppress(OSError):
            return ") Z " in status.read_text()
        return True

    wait_until(has_ended)


def table(*arguments):
    rows = csv.DictReader(pikes("report", "--format", "csv", *arguments).stdout.splitlines())
    return {next(iter(row.values())): (int(row["bytes"]), int(row["count"])) for row in rows}


def test_the_table_has_a_row_for_each_allocation():
    record_planted("forked")
    states = {"definite": (150, 2), "freed": (400, 1), "reachable": (200, 1)}
    assert table("--table", "heap", "--by", "state") == states
    assert table("--view", "heap-leaks", "--by", "size") == {"100": (100, 1), "50": (50, 1)}
    assert "Heap blocks: 4 allocations" in pikes("report").stdout


def test_the_peak_is_what_was_live_at_once():
    with service() as (_, _, do):
        do("kkdkkddlk")
    peak = table("--view", "heap-peak", "--by", "function")
    assert (peak["keep"], "lose" in peak) == ((3000, 3), False)
    assert table("--view", "heap-allocations", "--by", "function")["keep"] == (5000, 5)


@pytest.mark.release_only
def test_a_killed_childs_blocks_leave_the_heap_when_it_is_collected():
    pikes("record", "--heap", "--", program("heap/succession.c"), "killed")
    for replays in [], ["--where=block != 0"]:
        peak = table("--view", "heap-peak", "--by", "function", *replays)
        assert peak == {"in_child": (1_000_000, 50_000)}


@pytest.mark.release_only
def test_the_recorders_peak_is_the_replays_when_a_process_allocates_during_anothers_scan():
    pikes("record", "--heap", "--", program("heap/succession.c"), "exiting")
    words = ["--view", "heap-peak", "--by", "function"]
    summed, replayed = table(*words), table(*words, "--where=block != 0")
    assert summed["in_child"] == replayed["in_child"] == (1_000_000, 50_000)
    # One write may be in progress, which the recorder then reads after its time.
    assert abs(summed.get("in_parent", (0, 0))[1] - replayed.get("in_parent", (0, 0))[1]) <= 1


@pytest.mark.release_only
def test_the_manuals_commands_run(monkeypatch):
    program("heap/planted.c", folder=".")
    for name in "app", "server":
        Path(name).write_text("#!/bin/sh\nexec ./planted simple\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{PIKES.parent}:{os.environ['PATH']}")
    [suppressions] = blocks("reference/heap.md", "text")
    Path("known.supp").write_text(suppressions)
    lines = "".join(blocks("leaks.md") + blocks("reference/heap.md")).splitlines()
    with service("-o", "running.pikes") as (pid, _, _):
        for line in lines:
            result = run("sh", "-c", line.replace("1234", str(pid)), status=None)
            assert result.returncode in (0, 3), f"{line}: {result.stderr}"
    assert len(lines) == 10  # tests/project/test_manual.py runs those whose output is shown
