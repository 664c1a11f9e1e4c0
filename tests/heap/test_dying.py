"""A process that a signal ends is scanned first, and then dies as it would have."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PIKES, program, run
from heap import NOTHING, amount, leaks, totals

LOST = [(100, 1), NOTHING]
DEATHS = {
    "abort": signal.SIGABRT,
    "failed_assertion": signal.SIGABRT,
    "fault": signal.SIGSEGV,
    "raise": signal.SIGTERM,
    "overflow": signal.SIGSEGV,
    "in_free": signal.SIGABRT,
    "in_realloc": signal.SIGABRT,
    "on_signal_stack": signal.SIGABRT,
    "on_small_stack": signal.SIGABRT,
    "together": signal.SIGSEGV,
    "before_exit": signal.SIGSEGV,
    "after_first_thread": signal.SIGABRT,
    "after_vfork": signal.SIGABRT,
}


def dying():
    # Binding at first use would leave registers on the stack, and needs more than a small one.
    return program("heap/dying.c", "-O2", "-Wl,-z,now")


def ending_in_shell(how):
    return ["sh", "-c", f"ulimit -c 0; {dying()} {how}; echo $?"]


@pytest.mark.parametrize("how", DEATHS)
def test_a_program_that_crashes_is_scanned(how):
    report = leaks("--", *ending_in_shell(how))
    assert int(report["output"]) == 128 + DEATHS[how]
    assert (report["status"], totals(report)[:2]) == (3, LOST)
    assert amount(report, "unsorted") == NOTHING


@pytest.mark.release_only
def test_a_signal_amid_reallocs_gives_no_false_leak():
    for _ in range(5):
        report = leaks("--", dying(), "busy")
        assert totals(report)[:2] in (LOST, [NOTHING, NOTHING])
        assert amount(report, "unsorted") == NOTHING


@pytest.mark.release_only
@pytest.mark.parametrize("how", ["together", "busy"])
def test_without_ptrace_a_dying_process_holds_its_own_threads(how):
    command = [program("heap/confined.c"), PIKES, "record", "--heap", "--", *ending_in_shell(how)]
    if run(*command, status=None).returncode == 77:
        pytest.skip("this machine has no seccomp")
    report = leaks()
    assert totals(report)[:2] in (LOST, [NOTHING, NOTHING])
    assert amount(report, "unsorted") == NOTHING


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_each_process_of_a_group_that_is_ended_is_scanned(number):
    service = f"{dying()} service"
    command = [PIKES, "leaks", "--format", "json", "--report", "report.json", "--"]
    command += ["sh", "-c", f"{service} >&2 | {service}"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as recorder:
        assert [recorder.stdout.readline() for _ in range(2)] == [b"ready\n"] * 2
        os.killpg(recorder.pid, number)
        recorder.stdout.read()
    report = json.loads(Path("report.json").read_text())
    assert (recorder.returncode, amount(report, "definite")) == (3, (200, 2))
    assert report["unobserved"] == []


def test_a_child_that_is_killed_takes_one_line_and_gives_status_4():
    script = f"{program('heap/planted.c')} killed; true"
    result = run(PIKES, "leaks", "--", "sh", "-c", script, status=4)
    assert result.stdout.count("it was killed before it could be scanned") == 1
    assert "planted.c" not in result.stdout


def test_the_parent_that_daemon_ends_is_scanned():
    report = leaks("--", program("heap/planted.c"), "in_background")
    assert [process["unsorted_because"] for process in report["processes"]] == [None, None]
    assert totals(report)[:2] == LOST


@pytest.mark.release_only
def test_a_librarys_exit_handler_runs_before_libc_frees_its_blocks():
    library = program("heap/late_handler.c", "-shared", "-fPIC", name="liblate.so")
    planted = program("heap/planted.c", "-Wl,--no-as-needed", library)
    assert leaks("--", planted, "clean")["output"] == "clean\nstill set\n"
