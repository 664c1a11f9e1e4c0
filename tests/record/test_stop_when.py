"""--stop-when ends a recording at a match, and named sessions take the sources."""

import contextlib
import platform
from pathlib import Path

import pytest
from harness import events, info, pikes, program, record, sql, wait_until
from recording import steered

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="--calls is for x86-64")

SLOW = 'name == "handle" && duration > 1400ms'
NUMBERS = "select min(fields->>'number'), max(fields->>'number'), count(*) from regions"


def stalling():
    return program("calls/stalling.c")


@contextlib.contextmanager
def session(*options):
    with steered(stalling()) as service:
        assert service.stdout.readline() == "ready\n"
        pikes("session", "start", "s", "-p", service.pid, *options)
        try:
            yield service
        finally:
            pikes("session", "stop", "s", status=None)
        assert service.poll() is None


def test_overwriting_keeps_what_came_just_before_a_slow_call():
    options = ["--calls", "handle(number)", "--on-full", "overwrite", "--buffer", "256K"]
    said = record(stalling(), 40000, options=[*options, "--stop-when", SLOW]).stderr
    assert "--stop-when matched at" in said
    [(first, last, count)] = sql(NUMBERS)
    assert 0 < first < 39000 and last >= 40000
    assert count == last - first + 1
    assert info()["lost"] + info()["events"] >= 2 * (last + 1)
    assert sql("select fields->>'number' from regions where duration_ms > 1400") == [(40000,)]


@pytest.mark.parametrize(
    "condition",
    [
        'fields.path ~ "/absent/*"',
        'error == "ENOENT" && path ~ "/absent/*"',
        'call == "clock_nanosleep" && duration > 1s',
    ],
)
def test_an_event_or_a_row_of_another_table_stops_it(condition):
    record(stalling(), 10, options=["--syscalls", "--stop-when", condition])
    assert sql("select count(*) from syscalls where path = '/absent/planted'") == [(1,)]


def test_it_says_when_nothing_matched_or_the_filter_is_wrong():
    assert "nothing matched --stop-when" in record("true", options=["--stop-when", SLOW]).stderr
    said = record("touch", "ran", options=["--stop-when", "duraton > 1s"], status=2).stderr
    assert "--stop-when: " in said and 'did you mean "duration"' in said
    assert not Path("ran").exists()


def test_a_session_in_memory_joins_a_service_and_stops_by_itself():
    sources = ["--calls", "handle(number)", "--cpu", "--syscalls", "--resident"]
    with session(*sources, "--memory", "--buffer", "1M", "-o", "trace.pikes", "--stop-when", SLOW):

        def has_calls():
            pikes("session", "snapshot", "s", "-o", "now.pikes")
            return sql("select count(*) from regions", "now.pikes")[0][0]

        wait_until(has_calls)
        Path("stall").touch()
        wait_until(lambda: "is not running" in pikes("session", "flush", "s", status=None).stderr)
    assert sql("select count(*) from regions where duration_ms > 1400") == [(1,)]
    inside = ["--table", "syscalls", "--by", "path", "--inside", SLOW]
    assert "/absent/planted" in pikes("report", *inside).stdout
    assert sql("select count(*) > 0 from memory") == [(1,)]


def test_a_session_records_the_heap_of_a_service():
    with session("--heap", "-o", "trace.pikes"):
        wait_until(lambda: pikes("session", "flush", "s") and info()["events"] > 100)
    allocations = [event for event in events() if event["event"] == "Allocate"]
    assert {event["stack"][0]["function"] for event in allocations} == {"handle"}


def test_a_session_says_when_not_all_was_checked():
    with session("--calls", "handle,absent", "-o", "trace.pikes"):
        assert "not all was checked" in pikes("session", "stop", "s").stderr
    assert "absent" in pikes("info", status=None).stdout


def test_a_source_that_needs_a_process_is_refused_without_one():
    said = pikes("session", "start", "s", "--heap", "-o", "trace.pikes", status=None)
    assert said.returncode in (1, 2) and "-p" in said.stderr
    assert not Path("trace.pikes").exists()
