"""Named sessions: their lives, their filters and their callbacks."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PIKES, build, events, info, pikes, program, wait_until
from recording import steered
from sessions import is_running, listing, service, session, status

GRID = [(number, keywords) for number in range(1, 6) for keywords in (1, 2, 3)]


def grid_of(path):
    return [(event["id"], int(event["keywords"], 16)) for event in events(path)]


def test_nine_sessions_each_get_what_their_filters_take(start):
    with service() as early:
        filters = [
            ([], GRID * 2),
            (["--level", "error"], [e for e in GRID if e[0] <= 2] * 2),
            (["--keywords", "1"], [e for e in GRID if e[1] & 1] * 2),
            (["--all-keywords", "3"], [e for e in GRID if e[1] == 3] * 2),
            (["--event-ids", "1,4-5"], [e for e in GRID if e[0] in (1, 4, 5)] * 2),
            (["--exclude-event-ids", "3"], [e for e in GRID if e[0] != 3] * 2),
            (["--pid", early.pid], GRID),
            (["--pid", os.getpid()], []),
            (["test-*:2:1"], [(1, 2), (1, 3)] * 2),
        ]
        for number, (words, _) in enumerate(filters):
            start(f"s{number}", "--provider", "Test-Service", "-o", f"{number}.pikes", *words)
        early.ask("grid")
        with service() as late:
            late.ask("grid")
        [provider] = listing()["providers"]
        assert (provider["pid"], len(provider["sessions"])) == (early.pid, 8)
    for number, (_, expected) in enumerate(filters):
        assert status(f"s{number}")["events"] == len(expected)
        session("stop", f"s{number}")
        assert grid_of(f"{number}.pikes") == expected
    assert listing() == {"sessions": [], "providers": []}


def test_the_newest_rule_counts(start):
    start("s", "-o", "s.pikes")
    with service() as program:
        guid = listing()["providers"][0]["guid"]
        steps = [
            (["enable", "s", "Test-Service::1"], 3),
            (["enable", "s", "test-service", "--level", "2"], 6),
            (["enable", "s", "*"], 15),
            (["disable", "s", guid], 0),
            (["enable", "s", "--provider", guid, "--keywords", "2"], 10),
            (["disable", "s", "Test-*"], 0),
        ]
        for words, expected in steps:
            before = status("s")["events"]
            session(*words)
            program.ask("grid")
            assert status("s")["events"] - before == expected, words
        session("disable", "s", "*")
        assert status("s")["providers"] == []
        assert "does not enable" in session("disable", "s", guid, status=1).stderr
        session("enable", "s", *["Test-Service"] * 60)
        session("enable", "s", *["Test-Service"] * 60)
        program.ask("grid")
        session("flush", "s")
        assert len(events("s.pikes")) == 49


def test_callbacks_have_run_when_a_command_returns_also_in_a_forked_child(start):
    def heard():
        lines = [tuple(map(int, line.split())) for line in Path("callbacks").open()]
        Path("callbacks").write_text("")
        assert sorted(line[0] for line in lines) == sorted(pids)
        return {line[1:] for line in lines}

    with service("listen") as program:
        pids = [program.pid, int(program.ask("fork"))]
        start("a", "Test-Service::3", "-o", "a.pikes")
        assert heard() == {(1, 1, 3)}
        session("enable", "a", "Test-Service::5")
        assert heard() == {(1, 1, 5)}
        session("capture", "a")
        assert heard() == {(2, 1, 5)}
        session("stop", "a")
        assert heard() == {(0, 0, 0)}
    assert sorted(event["pid"] for event in events("a.pikes")) == sorted(pids)


def test_names_are_any_text_in_any_case_under_a_long_directory(start, monkeypatch):
    monkeypatch.setenv("PIKES_RUNTIME_DIR", str(Path("d" * 200).resolve()))
    name = 'Größe/../"\x1b ' + "x" * 1000
    start(name)
    assert "already running" in session("start", name.replace("ö", "Ö"), status=1).stderr
    assert "\x1b" not in session("list").stdout
    assert status(name.replace("x", "X"))["name"] == name
    session("start", "x" * 1025, status=2)
    session("stop", name)


def test_of_racing_starts_one_wins():
    command = [PIKES, "session", "start", "s", "--buffer", "1M", "-o", "s.pikes"]
    racers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(5)]
    statuses = sorted(racer.wait(60) for racer in racers)
    session("stop", "s")
    assert statuses == [0, 1, 1, 1, 1]
    assert [path.name for path in Path().glob("*pikes*")] == ["s.pikes"]


def resident_pool_bytes(creator):
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return sum(int(row[14]) for row in rows if int(row[4]) == creator)


def test_a_killed_recorder_leaves_no_memory_and_blocks_nothing(start):
    with service() as program:
        recorder = start("s", "*", "-o", "s.pikes", "--on-full", "wait")
        program.ask("grid")
        session("flush", "s")
        os.kill(recorder, signal.SIGKILL)
        wait_until(lambda: not is_running(recorder))
        assert resident_pool_bytes(recorder)
        assert "was killed" in session("stop", "s", status=1).stderr
        # The locks stay until the program has seen that none of its threads holds one.
        assert resident_pool_bytes(recorder) <= 192 << 10
        program.ask("grid")
        assert not resident_pool_bytes(recorder)
        assert grid_of("s.pikes") == GRID
        start("s", "*", "-o", "again.pikes")
        program.ask("grid")
        session("stop", "s")
        assert grid_of("again.pikes") == GRID
    assert not list(Path(".runtime").glob("session-*"))


@pytest.mark.release_only
def test_a_stopped_recorder_times_out_and_ignores_the_request_later(start):
    recorder = start("s")
    os.kill(recorder, signal.SIGSTOP)
    assert f"process {recorder}, does not answer" in session("stop", "s", status=1).stderr
    os.kill(recorder, signal.SIGCONT)
    assert status("s")["pid"] == recorder


def test_a_recorder_whose_directory_is_deleted_finishes_its_file(start):
    recorder = start("s", "*", "-o", "s.pikes")
    with service() as program:
        program.ask("grid")
    shutil.rmtree(".runtime")
    wait_until(lambda: not is_running(recorder))
    assert info("--strict", "s.pikes")["events"] == len(GRID)


def test_stop_says_what_became_of_the_file(start):
    start("moved", "-o", "moved.pikes")
    os.rename("moved.pikes", "moved.pikes.old")
    assert "moved.pikes.old" in session("stop", "moved").stderr
    start("removed", "-o", "removed.pikes")
    os.remove("removed.pikes")
    assert "was removed" in session("stop", "removed", status=1).stderr
    assert listing()["sessions"] == []


def test_mistakes_are_explained(start):
    start("web", "-o", "web.pikes")
    for words, code, text in [
        (["stop", "wbe"], 1, "is not running"),
        (["start", "s", "-o", "no/such.pikes"], 1, "No such file"),
        (["start", "s", "-o", "web.pikes"], 1, "is writing it"),
        (["start", "s", "-o", "./web.pikes"], 1, "is writing it"),
        (["start", "s", "--circular", "1K"], 2, "at least"),
        (["start", "s", "--circular", "1M", "--memory"], 2, "either"),
        (["enable", "web", "x", "--event-ids", "1-100"], 2, "at most 64"),
        (["snapshot", "web"], 1, "--memory"),
    ]:
        assert text in session(*words, status=code).stderr
    assert "--realtime" in pikes("dump", "--session", "web", status=1).stderr
    assert [found["name"] for found in listing()["sessions"]] == ["web"]


def test_record_attaches_to_one_process_or_to_all():
    with service() as one, service() as other:
        with (
            steered(PIKES, "record", "-p", one.pid, "-o", "one.pikes") as of_one,
            steered(PIKES, "record", "-a", "-o", "all.pikes") as of_all,
        ):
            assert "recording" in of_one.stderr.readline()
            assert "recording" in of_all.stderr.readline()
            one.ask("grid")
            other.ask("grid")
            one.finish()
            of_all.send_signal(signal.SIGINT)
            assert (of_one.wait(30), of_all.wait(30)) == (0, 0)
        assert (grid_of("one.pikes"), grid_of("all.pikes")) == (GRID, GRID * 2)
        pikes("record", "-p", other.pid, "--duration", "10ms")
        assert other.ask("sync")
        assert "no process" in pikes("record", "-p", one.pid, status=1).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be two users")
@pytest.mark.release_only
def test_users_are_apart_and_root_asks_explicitly(start, monkeypatch):
    owner, stranger = ({"user": n, "group": n, "extra_groups": []} for n in (64001, 64002))
    as_owner = ("--user", "64001")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        monkeypatch.setenv("PIKES_RUNTIME_DIR", f"{name}/runtime")
        tool = shutil.copy(PIKES, folder)
        program = build(folder / "service", "runtime/service.c", static=True)
        with steered(program, cwd=folder, **owner) as running:
            running.ask("sync")
            start("s", "*", "-o", "roots.pikes", "--realtime", user=as_owner)
            running.ask("grid")
            for words in (["session", "stop", "s"], ["dump", "--session", "s"]):
                pikes(*words, status=1)
                for more in ((), as_owner):
                    pikes(*words, *more, status=1, executable=tool, cwd=folder, **stranger)
            pikes("record", "-p", running.pid, "--duration", "10ms")
            pikes("record", "-p", running.pid, "--duration", "10ms", *as_owner)
            assert len(events("--session", "s", "--duration", "100ms", *as_owner)) == len(GRID)
            session("stop", "s", *as_owner)
    assert (grid_of("roots.pikes"), Path("roots.pikes").stat().st_uid) == (GRID, 0)


def test_no_thread_goes_on_writing_to_the_buffer_of_a_killed_session(start):
    with steered(program("runtime/obey.c")) as writer:
        start("old", "--provider", "Test-Obey", "-o", "old.pikes")
        writer.ask("write 10")
        os.kill(status("old")["pid"], signal.SIGKILL)
        session("stop", "old", status=1)
        start("new", "--provider", "Test-Obey", "-o", "new.pikes")
        writer.ask("aside")
        writer.ask("write 10")
        session("stop", "new")
    assert [event["fields"]["n"] for event in events("new.pikes")] == list(range(10, 21))
