"""--syscalls gives each call with its path, and changes nothing. strace is the peer."""

import os
import platform
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PIKES,
    PROGRAMS,
    events,
    info,
    pikes,
    program,
    record,
    run,
    sql,
    wait_until,
)
from profiling import ordinary_user
from recording import steered

pytestmark = pytest.mark.release_only

WAYS = {"dynamic": [], "static": ["-static"]}


@pytest.fixture(autouse=True, scope="module")
def needs_ptrace():
    if not shutil.which("strace") or run("strace", "true", status=None).returncode:
        pytest.skip("needs strace, and leave to use ptrace")


def planted(way="dynamic"):
    return program("syscalls/planted.c", "-pthread", *WAYS[way])


def trace(*command, calls="", **options):
    return record(*command, options=[f"--syscalls{calls}"], **options)


def paths_by_size():
    return dict(sql("select bytes, path from io where operation = 'write'"))


def stacks(name):
    found = [event for event in events("trace.pikes") if event["event"] == name]
    return [[frame["function"] for frame in event.get("stack", [])] for event in found]


@pytest.mark.parametrize("way", WAYS)
def test_paths_follow_descriptors_through_dup_fork_and_chdir(way):
    trace(planted(way), "files")
    here = Path.cwd()
    first, second = str(here / "first.txt"), str(here / "inner/second.txt")
    paths = paths_by_size()
    assert re.fullmatch(r"pipe:\[\d+\]", paths.pop(7))
    assert paths == {
        **dict.fromkeys((1, 2, 3, 6), first),
        **dict.fromkeys((4, 5, 9), second),
        10: str(here / "inner" / ("n" * 255)),
        77: str(here / "inner/stdio.txt"),
    }
    assert sql(
        "select operation, bytes from io where path like '%first.txt' and bytes in (0, 9)"
    ) == [
        ("flush", 0),
        ("read", 9),
    ]
    assert sql("select path from syscalls where call = 'close' and path like '%second%'") == [
        (second,)
    ]
    failed = sql("select call, error, path from syscalls where failed")
    assert failed[-4:] == [
        ("openat", "ENOENT", str(here / "absent")),
        (failed[-3][0], "ENOENT", str(here / "inner/nothing\n\033[31m")),
        ("openat", "EFAULT", None),
        ("write", "EBADF", None),
    ]
    assert any({"save_through_stdio", "main"} <= set(stack) for stack in stacks("write"))
    assert b"top secret" not in pikes("dump", "--format", "jsonl", "trace.pikes").stdout.encode()


@pytest.mark.parametrize("way", WAYS)
def test_a_spawned_child_has_its_own_pid_and_descriptors(way):
    trace(planted(way), "spawn")
    names = {size: Path(path).name for size, path in paths_by_size().items()}
    assert names == {1: "parent.txt", 2: "parent.txt", 3: "child.txt"}
    (parent,), (child,) = sql("select pid from io where bytes in (1, 3) order by bytes")
    assert sql("select pid from syscalls where call like 'dup_'") == [(child,)]
    assert sql("select pid, error from syscalls where call = 'execve' order by time") == [
        (parent, None),
        (child, None),
        (parent, "ENOENT"),
        (parent, "EACCES"),
    ]


@pytest.mark.parametrize("way", WAYS)
def test_a_socket_is_named_by_its_peer(way):
    server, client, receiver = trace(planted(way), "sockets").stdout.split()
    assert sql("select operation, bytes, path, peer from io where kind = 'network'") == [
        ("write", 11, f"127.0.0.1:{server}", "127.0.0.1"),
        ("read", 11, f"127.0.0.1:{client}", "127.0.0.1"),
        ("write", 12, f"127.0.0.1:{receiver}", "127.0.0.1"),
        ("write", 13, "unix:local.sock", "unix:local.sock"),
    ]


@pytest.mark.parametrize("way", WAYS)
def test_a_path_is_what_the_kernel_took_it_for(way):
    trace(planted(way), "misleading")
    old, new = Path.cwd() / "old", Path.cwd() / "new"
    assert sql("select path from syscalls where call = 'chdir'") == [(str(old),)] * 2
    failed = sql("select path from syscalls where call = 'openat' and failed")
    assert failed[-2:] == [(str(new / "absent"),), (None,)]
    assert not sql("select 1 from syscalls where call = 'mmap' and path like '%kept.txt'")
    assert paths_by_size()[4] == str(new / "kept.txt")


@pytest.mark.parametrize("way", WAYS)
def test_a_peer_that_is_not_certain_is_not_named_and_a_peek_takes_nothing(way):
    trace(planted(way), "datagrams")
    assert sql("select bytes, path from io where kind = 'network'") == [
        (11, "unix:sender"),
        (5, "unix:one"),
        (0, "unix:two"),
        (6, "unix:sender"),
    ]


def test_a_number_that_is_still_being_closed_can_name_another_file():
    trace(planted(), "reuse")
    ((path,),) = sql("select path from io where operation = 'read' and bytes = 1")
    assert path.startswith("pipe:")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
@pytest.mark.parametrize("way", WAYS)
def test_only_a_signal_with_a_handler_interrupts_a_wait(way):
    trace(planted(way), "interruptions")


def test_a_program_that_inherits_a_filter_lives_and_is_followed():
    assert trace(planted(), "confined").stdout == "top"
    assert 3 in paths_by_size()


def counts_by_strace(*command, **options):
    run("strace", "-f", "-c", "-o", "counts.txt", *command, **options)
    table = [line.split() for line in Path("counts.txt").read_text().splitlines()[2:-2]]
    return Counter({line[-1]: int(line[3]) for line in table})


COMMANDS = {
    "compile": lambda: ["gcc", "-c", "-o", "/dev/null", PROGRAMS / "syscalls/planted.c"],
    "sqlite3": lambda: [
        "sqlite3",
        "db",
        "create table t(a); insert into t values(1); drop table t",
    ],
    "signals": lambda: [planted(), "signals"],
    "static": lambda: ["sh", "-c", f"{planted('static')} spawn; {planted()} spawn"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_counts_equal_those_of_strace(name, monkeypatch):
    # An agent that was built for a glibc before 2.34 has the loader open these too.
    needs = run("readelf", "-d", BUILD / "agents/libpikes-basic.so").stdout
    if parts := re.findall(r"\[(lib(?:pthread|dl)\..*)\]", needs):
        monkeypatch.setenv("LD_PRELOAD", " ".join(parts))
    expected = counts_by_strace(*COMMANDS[name]())
    Path("db").unlink(missing_ok=True)
    trace(*COMMANDS[name]())
    counts = Counter(dict(sql("select call, count(*) from syscalls group by call")))
    # The loader may need one more page for the agent. The others depend on random numbers.
    assert 0 <= counts.pop("mmap") - expected.pop("mmap") <= expected["execve"]
    del counts["getrandom"], expected["getrandom"], counts["brk"], expected["brk"]
    assert counts == expected
    assert (info("trace.pikes")["lost"], info("trace.pikes")["unobserved"]) == (0, [])


def test_an_ordinary_user_gets_the_same():
    command = ["sh", "-c", f"{planted()} spawn"]
    run(*ordinary_user(), PIKES, "record", "--syscalls", "--", *command)
    assert Path(paths_by_size()[3]).name == "child.txt"
    assert sql("select count(*) from syscalls where call = 'execve' and not failed") == [(3,)]


@pytest.mark.parametrize("flags", [[], ["-buildmode=pie"]], ids=["static", "dynamic"])
def test_the_calls_of_go_are_seen(flags):
    if not shutil.which("go"):
        pytest.skip("needs go")
    cache = {"GOCACHE": str(PIKES.parent / f"go-cache-{os.geteuid()}"), "CGO_ENABLED": "0"}
    source = PROGRAMS / "syscalls/lines.go"
    run("go", "build", *flags, "-o", "lines", source, env={**os.environ, **cache})
    trace("./lines")
    assert sql("select count(*), sum(bytes) from io where path like '%lines.txt'") == [(100, 500)]
    assert sum("main.save" in stack for stack in stacks("write")) == 100


def test_the_children_of_a_go_program_with_libc_are_followed():
    if not shutil.which("go"):
        pytest.skip("needs go")
    trace("go", "tool", "compile", "-V")
    assert sql(
        "select distinct process from io where operation = 'write' and path like 'pipe:%'"
    ) == [("compile",)]


def test_registers_cancellation_and_handlers_are_not_disturbed():
    handled = int(trace(program("syscalls/delicate.cpp")).stdout)
    counts = dict(sql("select call, count(*) from syscalls group by call"))
    assert counts.get("getppid", 0) == handled
    assert sql("select count(*) from io where path = '/dev/null'") == [(20000,)]
    assert counts["clock_gettime"] >= 1
    assert counts.get("getpgrp") == 1 or "avx" not in Path("/proc/cpuinfo").read_text()


def test_a_duration_and_a_region_choose_calls():
    trace(planted(), "signals")
    assert sql("select duration_ms >= 30 from syscalls where call = 'clock_nanosleep'") == [(1,)]
    slowest = pikes("report", "--view", "syscalls-slowest", "--format", "csv", "trace.pikes").stdout
    assert "clock_nanosleep" in slowest


@pytest.mark.parametrize("way", WAYS)
def test_only_the_chosen_calls_are_recorded(way):
    trace(planted(way), "files", calls="=WRITE,f*sync")
    assert sql("select distinct call from syscalls order by call") == [("fsync",), ("write",)]
    assert Path(paths_by_size()[5]).name == "second.txt"
    assert paths_by_size()[7].startswith("pipe:")


def test_a_wrong_name_gets_a_suggestion():
    said = trace("true", calls="=opnat", status=2).stderr
    assert 'no system call is named "opnat" (did you mean "openat"?)' in said


def test_dump_reads_like_strace():
    trace(planted(), "files")
    lines = re.sub(r"(?m)^\S+ +\S+ +| <[\d.]+>$", "", pikes("dump", "trace.pikes").stdout).split(
        "\n"
    )
    here = Path.cwd()
    assert f'openat(AT_FDCWD, "first.txt", O_RDWR|O_CREAT, 0644) = 3<{here}/first.txt>' in lines
    assert f"fsync(3<{here}/first.txt>) = 0" in lines
    assert any(
        line.endswith('"absent", O_RDONLY) = -1 ENOENT (No such file or directory)')
        for line in lines
    )
    assert lines[-2] == "exit_group(0) = ?"
    assert "\033" not in "".join(lines)


@pytest.mark.parametrize("way", WAYS)
def test_a_program_goes_on_when_the_recorder_is_killed(way):
    script = f"echo ready; read line; {planted(way)} greet >out; touch done"
    with steered(PIKES, "record", "--syscalls", "--", "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(signal.SIGKILL)
        recorder.wait()
        recorder.send("go")
        wait_until(Path("done").exists)
    assert Path("out").read_text() == "top"


def test_a_program_under_a_debugger_runs_and_is_named():
    result = pikes(
        "report", "--syscalls", "--", "strace", "-o", "log", planted(), "greet", status=4
    )
    assert "the recorder cannot follow with ptrace" in " ".join(
        (result.stdout + result.stderr).split()
    )
    assert 'write(1, "top", 3)' in Path("log").read_text()
