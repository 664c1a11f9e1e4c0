"""Each wait names the thread and the function that a program has arranged to end it."""

import csv
import os
import sqlite3

import pytest
from harness import PIKES, events, pikes, program, wait_until
from joining import Running, is_restored, joined
from profiling import need_perf_events, only, ordinary_user, run_profiler

pytestmark = pytest.mark.release_only

CALLS = {
    "futex": "mutex rwlock condition semaphore join",
    "read": "pipe pair local tcp udp",
    "write": "full_pipe",
    "accept": "accept",
    "poll": "poll",
    "select": "select",
    "epoll": "eventfd signal",
    "wait4": "child",
}


def rows(*words):
    return list(csv.DictReader(pikes(*words, "--format", "csv").stdout.splitlines()))


@pytest.fixture(params=["root", "perf", "timer"])
def record(request, monkeypatch):
    user = [] if request.param == "root" else ordinary_user()
    if request.param == "root" and os.geteuid():
        pytest.skip("needs root")
    if request.param != "timer":
        need_perf_events(*user)
    monkeypatch.setenv("PIKES_SAMPLER", "timer" if request.param == "timer" else "perf")
    return lambda *command: run_profiler(*user, PIKES, "record", "--waits", "--", *command).stdout


def test_each_kind_of_wait_has_its_waker(record):
    planted = [line.split() for line in record(program("cpu/wakers.c")).splitlines()]
    longest = "select *, max(duration_ns) from waits where caller like 'wait%' group by caller"
    found = {row["caller"]: row for row in rows("sql", longest)}
    calls = {name: call for call, names in CALLS.items() for name in names.split()}
    assert {name for name, _, _ in planted} == set(calls)
    for name, waiter, waker in planted:
        row = found[f"wait_{name}"]
        assert (
            row["tid"],
            row["waker_tid"],
        ) == (waiter, waker), name
        # Nothing tells a poll who has sent a signal.
        assert row["waker"] in ("waker", "waker (likely)" if name == "signal" else "waker"), name
        assert calls[name] in row["call"], name
        assert bool(row["lock"]) == (name in ("mutex", "rwlock", "semaphore")), name
        if name not in ("join", "child"):
            assert row["waker_function"] == f"wake_{name}"
            assert f"run_waker;wake_{name};" in row["waker_stack"]
            assert 0 <= int(row["ready_ns"]) < int(row["duration_ns"]), name
    assert not rows("sql", "select * from waits where call like '%sleep' and waker_tid")
    assert not only("CallBegin", events())


def test_a_chain_leads_from_a_wait_to_the_holder_that_slept(record):
    record(program("cpu/wakers.c"), "chain")
    chain = (
        "ask (wakers, read) ← take_lock (server, futex) ← sleep_with_lock (holder, clock_nanosleep)"
    )
    assert any(row["chain"].startswith(chain) for row in rows("report", "--view", "wake-chains"))
    [lock] = rows("report", "--view", "locks", "--where", "caller == 'take_lock'")
    assert (lock["waker"], lock["waker_function"]) == ("holder", "run_holder")
    [wait] = rows("report", "--view", "wakers", "--where", "waker_stack == 'answer'")
    assert (wait["thread"], wait["caller"]) == ("wakers", "ask")

    joined = "select frames.function from waits join frames on frames.stack_id = waker_stack_id"
    assert {"function": "answer"} in rows("sql", joined)
    pikes("export", "--as", "sqlite", "-o", "trace.db")
    assert ("answer",) in sqlite3.connect("trace.db").execute(joined).fetchall()


@pytest.mark.parametrize("way", ["locks", "queues"])
def test_no_waker_is_wrong_among_many_threads(record, way):
    """A thread can be woken only by those of its own group, and only from one function."""
    record(program("cpu/crowd.c"), way)
    waits = rows("sql", "select * from waits where caller = 'take' and reason = 'blocked'")
    woken = [row for row in waits if row["waker_tid"] and row["call"]]
    # Of several readers of one pipe, it is seldom known which a write has woken.
    assert len(woken) > (len(waits) / 2 if way == "locks" else 0)
    for row in woken:
        assert row["waker"] == row["thread"] and row["waker_tid"] != row["tid"]
        assert row["waker_function"] in ("give", "take", "")


@pytest.mark.parametrize("record", ["perf", "timer"], indirect=True)
def test_a_write_that_is_not_recorded_gives_no_other_the_credit(record):
    def wakers(*words):
        record(program("cpu/unrecorded_writer.c"), *words)
        query = "select caller, waker, max(duration_ns) from waits where caller like 'wait%' "
        return {row["caller"]: row["waker"] for row in rows("sql", query + "group by caller")}

    ways = ["wait_part", "wait_all", "wait_poll", "wait_peek", "wait_datagram"]
    name = os.path.basename(program("cpu/unrecorded_writer.c"))[:15]
    assert wakers("alone") == dict.fromkeys(ways, name)
    found = wakers()
    assert found.pop("wait_datagram") in ("", f"{name} (likely)")
    assert found == dict.fromkeys(ways[:-1], "")


@pytest.mark.parametrize("record", ["perf", "timer"], indirect=True)
def test_a_waker_among_decoys_is_right_or_marked_or_absent(record):
    seed = os.environ.get("PIKES_SEED", 1)
    rounds = [line.split() for line in record(program("cpu/decoys.c"), seed).splitlines()]
    query = "select *, max(duration_ns) from waits where caller = 'take' and reason = 'blocked' "
    found = {row["tid"]: row for row in rows("sql", query + "group by tid")}
    wrong, plain = [], {}
    for way, waiter, waker, is_plain in rounds:
        row = found[waiter]
        is_marked = row["waker"].endswith("(likely)")
        if row["waker_tid"] not in ("", waker) and not is_marked:
            wrong.append(way)
        if is_plain == "1" and row["waker_tid"] == waker:
            plain[way] = is_marked
    assert not wrong
    assert plain == {way: way in ("polled_signalfd", "full_socket") for way, *_ in rounds}


def test_a_running_program_is_joined_for_its_wakers():
    user = ordinary_user()
    need_perf_events(*user)
    with Running(*user, program("cpu/crowd.c"), "locks", "again") as crowd:
        for _ in range(2):
            with joined(crowd.pid, "record", "--waits", prefix=[*user, PIKES]):
                crowd.ask()
            assert rows("sql", "select * from waits where waker_function = 'give'")
            crowd.ask()
            wait_until(lambda: is_restored(crowd.pid))
