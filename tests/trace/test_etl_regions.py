"""The starts and stops of Windows providers pair by what they are about, or not at all."""

import pytest
from etl import (
    DOTNET,
    KERNEL,
    KERNEL_PROCESS,
    PROVIDER,
    buffer,
    event,
    log,
    pack,
    save,
    tracelogging,
    wide,
)
from harness import corpus, pikes, sql

MS = 10_000
OTHER = "87654321-0001-0002-0304-05060708090a"
# TraceLogging's numbers for the types of fields.
STRING, NUMBER, POINTER = 1, 8, 16


def edge(opcode, ms, pid=4, tid=8, activity=None, **fields):
    """Of a provider that pikes has never seen. A field's name gives its type."""
    metadata = payload = b""
    for name, value in fields.items():
        kind = STRING if isinstance(value, str) else POINTER if name == "Request" else NUMBER
        metadata += name.encode() + bytes([0, kind])
        payload += wide(value) if kind == STRING else pack("P" if kind == POINTER else "I", value)
    options = {"opcode": opcode, "pid": pid, "tid": tid, "activity": activity}
    return tracelogging(ms * MS, b"Job", metadata, payload, **options)


def start(*arguments, **fields):
    return edge(1, *arguments, **fields)


def stop(*arguments, **fields):
    return edge(2, *arguments, **fields)


def durations(*records):
    """In the order of the starts."""
    query = "select duration_ms from regions order by time"
    return [ms for (ms,) in sql(query, save(log(buffer(*records))))]


@pytest.mark.parametrize(
    ("name", "a", "b"),
    [("JobId", 1, 2), ("job_id", 1, 2), ("Request", 8, 16), ("FileName", "a", "b"), ("Job", 1, 2)],
)
def test_work_that_overlaps_on_one_thread_is_told_apart(name, a, b):
    a, b = {name: a}, {name: b}
    assert durations(start(1, **a), start(2, **b), stop(11, **a), stop(32, **b)) == [10, 30]


@pytest.mark.parametrize("name", ["JobId", "Request", "FileHandle"])
def test_an_id_follows_work_to_another_thread_of_its_process(name):
    a, b = {name: 1}, {name: 2}
    records = start(1, **a), start(2, tid=12, **b), stop(5, pid=40, **a), stop(11, tid=12, **a)
    assert durations(*records, stop(32, **b)) == [10, 30]


@pytest.mark.parametrize("fields", [{"ThreadId": 20}, {"Request": KERNEL + 8}])
def test_a_global_id_follows_it_to_another_process(fields):
    assert durations(start(1, **fields), stop(11, pid=40, tid=44, **fields)) == [10]


def test_results_may_differ_and_regions_nest():
    records = start(1, Valid=0), start(2, Valid=0), stop(5, Valid=1), stop(11, Valid=1)
    assert durations(*records) == [10, 3]


def test_an_activity_pairs_across_threads_unless_an_id_differs():
    assert durations(start(1, activity=OTHER), stop(3, tid=12, activity=OTHER)) == [2]
    assert durations(start(1, activity=OTHER, JobId=1), stop(3, activity=OTHER, JobId=2)) == []
    assert durations(start(1, activity=OTHER), stop(3, activity=PROVIDER)) == []


@pytest.mark.parametrize(
    "records",
    [
        [start(1, JobId=1), stop(2, JobId=2)],
        [start(1, FileName="a"), stop(2, FileName="b")],
        [start(1, FileName="a"), stop(2, tid=12, FileName="a")],
        [start(1), stop(2, tid=12)],
        [start(1, ClrInstanceID=9), stop(2, tid=12, ClrInstanceID=9)],
        [start(1, SessionId=1), start(2, tid=12, SessionId=1), stop(3, tid=16, SessionId=1)],
        [event(1, 1, b"a", opcode=1, task=1), event(2, 2, b"b", opcode=2, task=1)],
    ],
)
def test_there_is_no_region_where_the_subject_is_not_known_to_be_the_same(records):
    assert durations(*records) == []


def test_a_background_collection_ends_on_another_thread():
    def collection(ms, opcode, count, tid):
        payload = pack("II", count, 2) + bytes(10 if opcode == 1 else 2)
        return event(ms * MS, opcode, payload, DOTNET, 1, opcode=opcode, task=1, tid=tid)

    records = [(1, 1, 7, 8), (2, 1, 8, 8), (4, 2, 8, 8), (21, 2, 7, 12)]
    assert durations(*(collection(*record) for record in records)) == [20, 2]


def test_a_thread_lives_from_its_own_start_also_after_conversion():
    def thread(ms, opcode, tid, writer):
        payload = pack("II7P", 4, tid, *[ms] * 7)
        options = {"opcode": opcode, "task": 2 + opcode, "tid": writer}
        return event(ms * MS, 2 + opcode, payload, KERNEL_PROCESS, **options)

    records = thread(1, 1, 20, 8), thread(2, 1, 24, 20), thread(6, 2, 20, 20), thread(9, 2, 24, 24)
    assert durations(*records) == [5, 7]
    pikes("export", "t.etl", "--as", "pikes", "-o", "t.pikes")
    assert sql("select duration_ms from regions order by time", "t.pikes") == [(5,), (7,)]


def test_real_threads_live_as_long_as_their_events_say():
    trace, thread = corpus("etl/Process.etl"), "fields->>'ThreadID'"
    started, lives = {}, []
    query = f"select id, {thread}, time_ns from events where id in (3, 4) order by time_ns"
    for number, tid, ns in sql(query, trace):
        if number == 3:
            started[tid] = ns
        elif tid in started:
            lives.append((tid, ns - started.pop(tid)))
    query = f"select {thread}, round(duration_ms * 1e6) from regions where name = 'Thread'"
    assert sorted(sql(query, trace)) == sorted(lives)
    assert (3580, pytest.approx(21_356_000, abs=1000)) in lives
