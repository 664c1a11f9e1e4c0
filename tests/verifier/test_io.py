"""The checks io, hang and pending, and I/O calls that are made to fail."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from harness import PIKES, pikes, program, run, wait_until
from verifying import assert_clean, functions, only_finding, verify

pytestmark = pytest.mark.release_only

LIBRARY = ("-Wl,--no-as-needed", "-luring", "-Wno-pedantic")


@pytest.fixture
def requests():
    return program("verifier/requests.c", *LIBRARY)


def skip_without_rings(requests, case):
    if "ring" in case and run(requests, "has-rings", status=None).returncode:
        pytest.skip("this kernel refuses io_uring")


def query(*arguments):
    result = pikes("verifier", "--format=json", *arguments, status=None)
    return json.loads(result.stdout)["processes"][0]


@contextlib.contextmanager
def waiting(*arguments):
    """Yields the tool's pid while the program waits for the end of its input."""
    command = [PIKES, "verifier", "--format=json", "--report=report.json", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
        assert tool.stdout.readline() == b"ready\n"
        yield tool.pid


def findings():
    return json.loads(Path("report.json").read_text())["findings"]


def hangs(pid):
    return [(entry["action"], entry["call"]) for entry in query("-p", pid, "20")["hang_log"]]


@pytest.mark.parametrize(
    ("case", "kind", "function", "earlier"),
    [
        ("close-twice", "double-close", "close_twice", "shut"),
        ("close-under-stream", "double-close", "close_under_stream", "shut"),
        ("complete-twice", "completed-twice", "complete_twice", "finish"),
        ("aio-twice", "completed-twice", "aio_twice", "finish_aio"),
        ("forget", "never-completed", "begin", None),
        ("aio-forget", "never-completed", "start_aio", None),
        ("ring-forget", "never-completed", "start_ring", None),
    ],
)
def test_a_mishandled_request_is_caught(requests, case, kind, function, earlier):
    skip_without_rings(requests, case)
    finding = only_finding("--", requests, case)
    assert finding["kind"] == kind
    assert function in functions(finding["stack"])[:2]
    assert not earlier or earlier in functions(finding["related"][0]["stack"])
    assert_clean("--", requests, case, "fixed")


def test_closing_every_descriptor_is_clean(requests):
    assert_clean("--", requests, "sweep")


@pytest.mark.parametrize(
    ("case", "name", "result"),
    [("forget", "job", 7), ("aio-forget", "aio_read", 1), ("ring-forget", "uring read", 1)],
)
def test_the_log_has_each_step_of_a_request(requests, case, name, result):
    skip_without_rings(requests, case)
    assert_clean("-o", "run.pikes", "--", requests, case, "fixed")
    log = [entry for entry in query("run.pikes", "100")["request_log"] if entry["call"] == name]
    sizes = {entry["action"]: entry["size"] for entry in log}
    assert (len(log), set(sizes), sizes["complete"]) == (2, {"allocate", "complete"}, result)


def test_new_limits_apply_at_once_and_an_idle_read_is_no_hang(requests):
    with waiting("--completion-time=0", "--", requests, "outstanding") as pid:
        assert hangs(pid) == []
        pikes("verifier", "-p", pid, "20", "1", "0", "0", status=None)
        wait_until(lambda: hangs(pid))
    (finding,) = findings()
    assert finding["kind"] == "hang"
    assert "begin" in functions(finding["stack"])


def test_a_cancellation_that_is_ignored_is_a_hang(requests):
    options = ("--completion-time=0", "--cancel-time=10ms")
    with waiting(*options, "--", requests, "outstanding", "1") as pid:
        wait_until(lambda: hangs(pid) == [("cancel-timeout", "job")])
    assert [finding["kind"] for finding in findings()] == ["hang"]
    assert_clean("--", requests, "outstanding", "1")


@pytest.mark.parametrize(
    ("case", "name"), [("idle", "read"), ("late-aio", "aio_read"), ("late-ring", "uring read")]
)
def test_naming_hang_watches_pipes(requests, case, name):
    skip_without_rings(requests, case)
    with waiting("--checks=hang", "--completion-time=50ms", "--", requests, case) as pid:
        wait_until(lambda: ("completion-timeout", name) in hangs(pid))
    assert {finding["kind"] for finding in findings()} == {"hang"}


def test_forced_cancellation_calls_the_routine(requests):
    options = ("--completion-time=50ms", "--force-cancel", "-o", "run.pikes")
    assert only_finding(*options, "--", requests, "late")["kind"] == "hang"
    actions = {entry["action"] for entry in query("run.pikes", "20")["hang_log"]}
    assert actions == {"completion-timeout", "forced-cancel"}


def is_whole_json(path):
    try:
        json.loads(path.read_text())
    except (FileNotFoundError, ValueError):
        return False
    return True


def test_forced_cancellation_ends_a_blocked_call(requests):
    options = ("--checks=hang", "--completion-time=50ms", "--force-cancel")
    with waiting(*options, "--", requests, "idle"):
        report = Path("report.json")
        wait_until(lambda: is_whole_json(report))
    assert any("idle" in functions(finding["stack"]) for finding in findings())


def test_the_cancelling_thread_does_not_keep_a_process_alive(requests):
    assert_clean("--checks=hang", "--completion-time=0", "--", requests, "leave-main")


@pytest.mark.parametrize(
    ("case", "kind"), [("unchecked-open", "crash-on-failure"), ("lose-on-write", "leak-on-failure")]
)
def test_each_io_call_is_failed(requests, case, kind):
    options = ("--each-failure", "--fail-calls=io")
    finding = only_finding(*options, "--", requests, case)
    assert finding["kind"] == kind
    assert functions(finding["failed"])[0] == case.replace("-", "_")
    assert verify(*options, "--", requests, case, "fixed")["findings"] == []


def results(binary, *options, handler=0):
    report = assert_clean("--checks=pending", *options, "--", binary, "results", handler)
    return report["result"].stdout.splitlines()


@pytest.mark.parametrize("flags", [(), ("-D_FORTIFY_SOURCE=3", "-D_FILE_OFFSET_BITS=64")])
def test_pending_gives_only_what_each_descriptor_allows(flags):
    binary = program("verifier/requests.c", *LIBRARY, *flags, name=f"pending{len(flags)}")
    always = {"pipe read short", "long-pipe read short", "long-pipe write short"}
    interrupted = set()
    for call in ("read", "write"):
        always |= {f"stream {call} short", f"stream {call} EAGAIN", f"datagram {call} EAGAIN"}
        interrupted |= {f"pipe {call} EINTR", f"long-pipe {call} EINTR"}
    assert set(results(binary, "--pending-probability=60%")) == always
    assert set(results(binary, "--pending-probability=60%", handler=1)) == always | interrupted


def test_pending_follows_the_seed_and_is_logged(requests):
    first = results(requests, "--seed=5", "-o", "run.pikes")
    assert first == results(requests, "--seed=5") != results(requests, "--seed=6")
    logged = [entry["action"] for entry in query("run.pikes", "40")["pending_log"]]
    assert sorted(logged) == sorted(line.split()[2] for line in first)


def test_make_and_bash_show_only_the_closes_that_really_fail():
    Path("Makefile").write_text("all: a b c\na b c:\n\t@echo $(shell echo x) > $@\n")
    assert_clean("--", "make", "-s", "-j3")
    script = "trap 'echo usr1' USR1; kill -USR1 $$; sleep 0.01 & wait; echo a | cat | cat"
    assert_clean("--", "bash", "-c", script)
    report = verify("--module=bash", "--", "bash", "-c", script)
    assert report["result"].stdout == "usr1\na\n"
    assert {finding["kind"] for finding in report["findings"]} <= {"double-close"}
    Path("known.txt").write_text("double-close:/bash$\n")
    assert_clean("--module=bash", "--suppressions=known.txt", "--", "bash", "-c", script)
