"""Where a named session's events go: files of limited size, memory, and live consumers."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness import PIKES, events, info, program, run, wait_until
from recording import steered
from sessions import consumer, is_running, service, session, status


def numbers(*paths):
    return [event["fields"]["n"] for event in events(*paths)]


def test_a_circular_file_keeps_the_newest_and_counts_the_rest(start):
    start("s", "*", "-o", "s.pikes", "--circular", "64K")
    with service() as writer:
        for written in range(4000, 32001, 4000):
            writer.ask("noise 4000")
            session("flush", "s")
            found = info("s.pikes")
            assert found["events"] + found["lost"] == written
            assert Path("s.pikes").stat().st_size <= 64 << 10
    dropped = status("s")["dropped"]
    session("stop", "s")
    assert 40 << 10 < Path("s.pikes").stat().st_size <= 64 << 10
    assert numbers("--strict", "s.pikes") == list(range(dropped, 32000))
    assert [path.name for path in Path().glob("*pikes*")] == ["s.pikes"]


@pytest.mark.parametrize(("path", "first"), [("s.pikes", "s-0001.pikes"), ("s%d", "s1")])
def test_each_new_file_stands_alone(start, path, first):
    start("s", "*", "-o", path, "--new-file", "64K")
    with service() as writer:
        writer.ask("noise 20000")
    session("stop", "s")
    files = sorted(Path().glob("s*"))
    assert files[0].name == first and len(files) > 2
    assert all(file.stat().st_size <= 64 << 10 for file in files)
    assert [n for file in files for n in numbers("--strict", file)] == list(range(20000))


def test_a_full_file_stops_its_session(start):
    start("s", "*", "-o", "s.pikes", "--max-size", "64K")
    with service() as writer:
        writer.ask("noise 20000")
    wait_until(lambda: session("list", "s", status=None).returncode)
    kept = numbers("--strict", "s.pikes")
    assert kept and kept == list(range(len(kept)))
    assert Path("s.pikes").stat().st_size <= 64 << 10


def test_a_file_that_cannot_be_written_is_reported_and_counted(start):
    recorder = start("s", "*", "-o", "s.pikes")
    run("prlimit", "--pid", recorder, "--fsize=4096")
    with service() as writer:
        writer.ask("noise 5000")
    assert "File too large" in status("s")["error"]
    assert "File too large" in session("stop", "s", status=1).stderr
    found = info("s.pikes")
    assert found["lost"] and found["events"] + found["lost"] == 5000


def test_snapshots_leave_the_session_as_it_was(start):
    start("s", "*", "--memory", "--buffer", "512K")
    with service() as writer:
        writer.ask("noise 100")
        session("snapshot", "s", "-o", "a.pikes")
        assert numbers("--strict", "a.pikes") == list(range(100))
        writer.ask("noise 49900")
        for path in ("b.pikes", "c.pikes"):
            session("snapshot", "s", path)
            lost = info(path)["lost"]
            assert 0 < lost < 45000 and numbers(path) == list(range(lost, 50000))
    assert status("s")["events"] == 50000


def test_a_snapshot_of_a_busy_program_has_no_gap(start):
    start("s", "*", "--memory", "--buffer", "512K")
    with steered(program("runtime/obey.c")) as writer:
        writer.ask("write 1")
        writer.send("forever count")
        for _ in range(3):
            session("snapshot", "s")
            found = numbers("--strict", "trace.pikes")
            assert not found or found == list(range(found[0], found[-1] + 1))


def test_consumers_get_the_backlog_then_live_events_then_the_end(start):
    def read(reader, count):
        return [json.loads(reader.stdout.readline())["fields"]["n"] for _ in range(count)]

    start("s", "*", "--realtime", "-o", "s.pikes")
    with service() as writer:
        writer.ask("noise 3")
        session("flush", "s")
        with consumer("s") as first:
            assert read(first, 3) == [0, 1, 2]
            with consumer("S") as second:
                wait_until(lambda: status("s")["consumers"] == 2)
                writer.ask("noise 2")
                assert read(first, 2) == read(second, 2) == [3, 4]
                second.send_signal(signal.SIGINT)
                assert second.wait(30) == 0
            wait_until(lambda: status("s")["consumers"] == 1)
            writer.ask("noise 1")
            session("stop", "s")
            assert (read(first, 1), first.finish(), first.returncode) == ([5], "", 0)
    assert numbers("s.pikes") == list(range(6))


def test_a_report_on_a_session_comes_when_it_stops(start):
    start("s", "*")
    with service() as writer, steered(PIKES, "report", "--session", "s") as reader:
        wait_until(lambda: status("s")["consumers"] == 1)
        writer.ask("noise 7")
        session("stop", "s")
        output, _ = reader.communicate(timeout=60)
    assert reader.returncode == 0 and "Events: 7 events" in output
    assert output.startswith("session s: no events lost\n")


@pytest.mark.parametrize("resumes", ["before the end", "after the end"])
def test_a_stopped_consumer_holds_nothing_up_and_is_told_what_it_missed(start, resumes):
    recorder = start("s", "*", "--on-full", "wait")
    command = [PIKES, "info", "--session", "s", "--format", "json"]
    with service() as writer, steered(*command) as reader:
        wait_until(lambda: status("s")["consumers"] == 1)
        reader.send_signal(signal.SIGSTOP)
        writer.ask("noise 400000")
        now = status("s")
        assert (now["events"], now["lost"]) == (400000, 0) and now["missed"]
        session("stop", "s")
        if resumes == "after the end":
            wait_until(lambda: not is_running(recorder))
        reader.send_signal(signal.SIGCONT)
        output, errors = reader.communicate(timeout=60)
    found = json.loads(output)
    assert found["lost"] >= now["missed"] and found["events"] + found["lost"] == 400000
    assert "missed" in errors and "killed" not in errors


def test_a_consumer_hears_that_the_recorder_was_killed(start):
    recorder = start("s")
    with consumer("s", "--strict") as reader:
        wait_until(lambda: status("s")["consumers"] == 1)
        os.kill(recorder, signal.SIGKILL)
        assert "was killed" in reader.finish() and reader.returncode == 1
