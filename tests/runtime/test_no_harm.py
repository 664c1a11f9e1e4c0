"""A program with little stack, few addresses, locked memory or a sandbox runs as it does alone."""

import functools
import os
import re
import resource
import signal
from pathlib import Path

import pytest
from harness import FOLDER, PIKES, build, events, info, pikes, program, run
from manual import page
from recording import steered

pytestmark = pytest.mark.release_only

SMALL = ["--buffer", "300K"]
SOURCES = {
    "events": ["record", *SMALL],
    "stacks": ["record", "--stacks", *SMALL],
    "refs": ["record", "--refs", "Object,Block", *SMALL],
    "heap": ["record", "--heap", *SMALL],
    "syscalls": ["record", "--syscalls", *SMALL],
    "memory": ["record", "--memory", *SMALL],
    "verifier": ["verifier"],
}
ROUNDS = 5000


def under(source, *command, **options):
    return pikes(*SOURCES[source], "--", *command, **options)


def first_number(result):
    return int(result.stdout.split()[0])


# ---- Stacks ----


@pytest.mark.parametrize("source", SOURCES)
def test_a_kilobyte_of_stack_is_enough(source):
    # A patched system call must pass over the red zone, and save the vector registers.
    most = 1536 if source in ("syscalls", "memory") else 1024
    assert first_number(under(source, program("runtime/frugal.c"), "stack")) <= most


def test_a_handler_needs_no_more_and_keeps_its_stacks():
    assert first_number(under("stacks", program("runtime/frugal.c"), "signal")) <= 1024
    assert "main" in [frame["function"] for frame in events()[0]["stack"]]


def test_text_logs_and_clang_need_no_more(monkeypatch):
    frugal = build("frugal", "runtime/frugal.c", compiler="clang")
    assert first_number(under("stacks", frugal, "stack")) <= 1024
    monkeypatch.setenv("XPCOM_MEM_REFCNT_LOG", "refs.log")
    assert first_number(run(frugal, "stack")) <= 1024
    assert Path("refs.log").read_text().count("Ctor") == 2 * ROUNDS


# ---- Addresses ----


@pytest.mark.parametrize("source", SOURCES)
def test_most_of_a_limit_on_addresses_is_left_to_the_program(source):
    limited = ["sh", "-c", 'ulimit -v 100000; exec "$0" size', program("runtime/frugal.c")]
    words = [word for word in SOURCES[source] if word not in SMALL]
    result = pikes(*words, "--", *limited)
    assert first_number(result) < 30000
    assert source == "verifier" or (info()["lost"], info()["lost_stacks"]) == (0, 0)


def as_ordinary_user():
    """Takes the right to lock any amount, which root has."""
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] not in (-1, *range(8 << 20, (8 << 20) + 1)):
        pytest.skip("the limit on locked memory is not the usual one")
    without_right = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
    return ["prlimit", f"--memlock={8 << 20}", *without_right]


@pytest.mark.parametrize("source", [None, *SOURCES])
def test_mlockall_locks_the_program_and_nothing_else(source):
    command = [*as_ordinary_user(), program("runtime/frugal.c"), "lock"]
    locked = first_number(under(source, *command) if source else run(*command))
    assert 5000 < locked < 7000
    if source in ("events", "stacks"):
        assert (info()["events"], info()["lost"], info()["lost_stacks"]) == (2 * ROUNDS, 0, 0)


def test_a_program_that_has_locked_its_memory_can_be_joined(monkeypatch):
    monkeypatch.setenv("WAIT", "1")
    with steered(*as_ordinary_user(), program("runtime/frugal.c"), "lock") as locked:
        assert locked.stdout.readline() == "locked\n"
        pikes("session", "start", "s", "Test-Frugal", "--stacks", "-o", "trace.pikes")
        try:
            assert 5000 < int(locked.ask("")) < 7000
        finally:
            pikes("session", "stop", "s")
    assert (info()["events"], info()["lost"], info()["lost_stacks"]) == (ROUNDS, 0, 0)


def address_space(pid):
    """The number of mappings, and their bytes."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in lines]
    return len(lines), sum(int(end, 16) - int(start, 16) for start, end in ranges)


def test_ended_sessions_are_given_back():
    with steered(program("runtime/obey.c")) as service:
        service.ask("write 1")
        untraced = address_space(service.pid)
        after = []
        for number in range(6):
            stacks = ["--stacks"] * (number % 2)
            pikes("session", "start", "s", "*", *stacks, "-o", f"{number}.pikes")
            service.ask("write 100")
            pikes("session", "stop", "s")
            service.ask("write 1")
            assert service.ask("enabled") == "0"
            assert info(f"{number}.pikes")["events"] == 100
            after.append(address_space(service.pid))
        assert after[-1] == after[1]
        assert after[-1][1] - untraced[1] < 4 << 20


def test_a_write_may_outlast_its_session():
    with steered(program("runtime/obey.c")) as service:
        pikes("session", "start", "s", "*", "-o", "trace.pikes")
        assert service.ask("stall") == "stalled"
        pikes("session", "stop", "s")
        assert service.ask("") == "0"
        service.ask("write 1")
        assert "SYSV" not in Path(f"/proc/{service.pid}/maps").read_text()


def test_writes_that_are_left_unfinished_do_not_use_up_the_buffer():
    pikes("record", "--", program("runtime/jumper.c"))
    assert [event["fields"]["i"] for event in events()] == list(range(1000))
    assert info()["lost"] == 0


def test_the_tool_too_works_under_a_limit_on_addresses():
    result = run(
        "prlimit", f"--as={150 << 20}", PIKES, "leaks", "--", program("runtime/frugal.c"), "size"
    )
    assert "definitely lost: 0 bytes" in result.stdout


# ---- Sandboxes ----


@functools.cache
def call_numbers():
    macros = run("gcc", "-dM", "-E", "-include", "sys/syscall.h", "-xc", "/dev/null").stdout
    return dict(re.findall(r"#define __NR_(\w+) (\d+)", macros))


def listed_calls(*rows):
    """Those in the rows of the manual's table that start with these words."""
    section = page("reference/library.md").split("## Sandboxes")[1]
    cells = [re.search(rf"^\| {row}.*?\|(.*)\|", section, re.M)[1] for row in rows]
    return re.findall(r"`(\w+)", " ".join(cells))


# What the test program needs alone: to write, fork, wait, end threads and exit.
OWN_CALLS = "write brk clone wait4 set_robust_list futex madvise exit exit_group".split()
OWN_CALLS += ["rt_sigprocmask"]
LOADING_CALLS = "openat read newfstatat fstat mmap munmap mprotect close".split()


def confined(how, calls):
    numbers = [call_numbers()[name] for name in calls if name in call_numbers()]
    return [program("runtime/confined.c"), how, *numbers]


def test_writing_needs_only_the_listed_calls():
    """The filter comes by a way that the library does not see, so it cannot hold back."""
    written = first_number(
        under("events", *confined("syscall", OWN_CALLS + listed_calls("Writing")))
    )
    assert (info()["events"], info()["lost"]) == (written, 0)


@pytest.mark.parametrize("source", ["stacks", "refs", "heap", "verifier"])
@pytest.mark.parametrize("loads", [False, True])
def test_each_source_needs_only_the_listed_calls(source, loads, monkeypatch):
    calls = OWN_CALLS + listed_calls("Writing", "Stacks")
    if loads:
        plugin = Path(FOLDER.name) / "caller.so"
        if not plugin.exists():
            build(plugin, "runtime/caller.c", flags=["-shared", "-fPIC"])
        monkeypatch.setenv("PLUGIN", str(plugin))
        calls += LOADING_CALLS
    result = under(source, *confined("syscall", calls))
    assert first_number(result) == (5 if loads else 4) * 4000
    assert "seccomp" not in result.stdout + result.stderr
    assert source == "verifier" or (info()["lost"], info()["lost_stacks"]) == (0, 0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGSEGV])
def test_a_sandboxed_program_dies_of_its_own_signal(number, monkeypatch):
    monkeypatch.setenv("DIE_BY", str(int(number)))
    command = confined("syscall", OWN_CALLS + listed_calls("Writing", "Stacks"))
    under("heap", *command, status=128 + number)


def confinement(how):
    command = confined(how, OWN_CALLS)
    if how in ("strict", "counter") and run(*command, status=None).returncode == 77:
        pytest.skip("the kernel refuses it, as it does under a container's filter")
    return command


@pytest.mark.parametrize("how", ["prctl", "errno", "strict", "counter"])
def test_events_that_a_sandbox_leaves_no_way_to_write_are_counted(how):
    written = first_number(under("stacks", *confinement(how), status=None))
    assert info()["events"] + info()["lost"] == written


@pytest.mark.parametrize("command", ["leaks", "verifier"])
@pytest.mark.parametrize(
    "how, reason",
    [
        ("syscall", "its seccomp filter forbids mmap"),
        ("errno", "its seccomp filter forbids mmap"),
        ("strict", "it entered strict seccomp mode"),
        ("counter", "it turned off the cycle counter"),
    ],
)
def test_a_sandbox_that_leaves_too_little_is_named(command, how, reason):
    result = run(PIKES, command, "--", *confinement(how), status=4)
    assert first_number(result) in (4000, 4 * 4000)
    assert reason in result.stdout + result.stderr


# What launcher.c needs alone, from its exec on.
LAUNCHED_CALLS = OWN_CALLS + LOADING_CALLS + ["execve", "access", "faccessat", "pread64", "rseq"]
LAUNCHED_CALLS += "arch_prctl set_tid_address prlimit64 getrandom pipe pipe2 clone3".split()
LAUNCHED_CALLS += ["rt_sigaction", "clock_nanosleep"]
UNLISTED_CALLS = "readlinkat readlink getcwd getrusage ioctl socket ppoll timer_create".split()
WITH_AGENTS = [SOURCES[name] for name in ("heap", "syscalls", "memory", "verifier")]
WITH_AGENTS += [["record", "--cpu", "--waits"], ["record", "--verify", "io,locks,hang"]]


def launched(how, calls, *flags):
    numbers = [call_numbers()[name] for name in calls if name in call_numbers()]
    command = [program("runtime/launcher.c", *flags), how, *numbers, "--"]
    if run(*command, program("runtime/launcher.c"), status=None).returncode == 77:
        pytest.skip("this machine has no seccomp")
    return command


@pytest.mark.parametrize("words", WITH_AGENTS, ids=" ".join)
def test_a_program_lives_under_a_filter_that_it_inherits(words, monkeypatch):
    monkeypatch.setenv("PIKES_SAMPLER", "timer")
    child = program("runtime/launcher.c")
    unseen = pikes(*words, "--", *launched("a", LAUNCHED_CALLS, "-static"), child, status=None)
    assert unseen.stdout.startswith("lived")
    assert unseen.returncode == (4 if words == ["verifier"] else 0)
    allowed = LAUNCHED_CALLS + listed_calls("Writing", "Stacks", "Starting")
    seen = pikes(*words, "--", *launched("a", allowed), "/usr/bin/env", "-i", child)
    assert seen.stdout.startswith("lived")
    assert not re.search("never started|cannot start", seen.stdout + seen.stderr)


@pytest.mark.parametrize("way", ["static", "instruction", "no exec"])
def test_calls_are_recorded_under_a_filter_that_libc_did_not_set(way):
    command = launched("i", UNLISTED_CALLS, *["-static"] * (way == "static"))
    command += [program("runtime/launcher.c")] * (way != "no exec")
    assert under("syscalls", *command).stdout == "lived\n"
    query = "select bytes from syscalls where call = 'write'"
    assert pikes("sql", query, "--format", "csv").stdout.split() == ["bytes", "6", "6"]
