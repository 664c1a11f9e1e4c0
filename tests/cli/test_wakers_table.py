"""The table waits joins planted wake-ups to the waits that they end."""

import csv

import pytest
from harness import BUILD, pikes
from planted import APP, CUT, MS, Trace

SERVER = (20, 21, 0, "db", "server")
WRITER = (20, 22, 1, "db", "writer")
BY_INTERRUPT, UNTIMED = 1, 2


def rows(*words):
    return list(csv.DictReader(pikes(*words, "--format", "csv").stdout.splitlines()))


@pytest.fixture(autouse=True)
def trace():
    trace = Trace()
    trace.event(9 * MS, "Request", 1)
    trace.block(10 * MS, 100 * MS, ["main", "query"], APP, "read")
    trace.block(11 * MS, 2 * MS, ["serve", "parse"], SERVER, "read")
    trace.block(20 * MS, 80 * MS, ["serve", "commit"], SERVER, "futex")
    trace.block(5 * MS, 90 * MS, ["flush"], WRITER, "fsync")
    trace.wake(94 * MS, [], SERVER, WRITER, BY_INTERRUPT)
    trace.wake(99 * MS, ["flush", "unlock"], WRITER, SERVER)
    trace.wake(107 * MS, ["serve", "reply"], SERVER, APP)
    trace.event(111 * MS, "Request", 2)
    # The server's long waits are over by now, and its last waking came between two waits.
    trace.block(120 * MS, 10 * MS, ["main", "ping"], APP, "read")
    trace.wake(129 * MS, ["serve", "pong"], SERVER, APP, UNTIMED)
    trace.wake(131 * MS, ["serve", "late"], SERVER, APP)
    trace.block(132 * MS, 118 * MS, [CUT, "idle"], APP, "poll")
    trace.write(BUILD)


def test_a_wait_has_the_wake_up_that_fell_in_it():
    query = "select caller, waker, waker_tid, waker_stack, ready_ms from waits order by time_ns"
    assert [tuple(row.values()) for row in rows("sql", query)] == [
        ("flush", "[interrupt]", "", "", "1"),
        ("query", "server", "21", "serve;reply", "3"),
        ("parse", "", "", "", ""),
        ("commit", "writer", "22", "flush;unlock", "1"),
        ("ping", "server", "21", "serve;pong", ""),
        ("idle", "", "", "", ""),
    ]


def test_a_chain_follows_only_the_waits_that_held_the_waker_up():
    chain = "query (main, read) ← commit (server, futex) ← flush (writer, fsync) ← [interrupt]"
    words = ["report", "--view", "wake-chains"]
    assert [row["chain"] for row in rows(*words, "--inside", "name == 'Request'")] == [chain]
    assert [row["chain"] for row in rows(*words, "--from", "121ms", "--to", "122ms")] == [
        "ping (main, read) ← pong (server)"
    ]


def test_the_share_of_incomplete_stacks_is_that_of_the_time():
    assert "29.5% of the time has incomplete stacks" in pikes("report", "--view", "waits").stdout


def test_exports_have_the_wakers():
    pikes("export", "--as", "perfetto", "-o", "out")
    with open("out", "rb") as exported:
        assert b"waker_function" in exported.read()
    pikes("export", "--as", "pikes", "-o", "copy.pikes")
    assert rows("report", "copy.pikes", "--view", "wakers") == rows("report", "--view", "wakers")
