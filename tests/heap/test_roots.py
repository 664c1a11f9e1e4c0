"""A pointer that a program may legally keep holds its block, and hides no other that is lost."""

import os
import shutil

import pytest
from harness import PIKES, events, program, run
from heap import NOTHING, amount, leaks, planted_line, totals

LOST = [(100, 1), NOTHING]
MEMORY = ["in_break", "in_shared", "in_protected", "in_advised", "in_huge"]
OTHERS = ["disguised", "in_kernel", "as_signal_stack", "in_aio", "in_ring", "in_threads"]


def lost(report):
    """Names the ways in which the lost blocks were kept, for a failure's message."""
    ways = dict(line.split() for line in report["output"].splitlines())
    sites = [site for site in report["sites"] if site["kind"] in ("definite", "indirect")]
    return [ways.get(str(site["bytes"]), site["bytes"]) for site in sites]


def test_any_memory_of_the_programs_holds_blocks():
    report = leaks("--", program("heap/kept.c"), *MEMORY)
    assert totals(report)[:3] == [*LOST, NOTHING], lost(report)


@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
def test_disguised_pointers_and_the_kernel_hold_blocks(flags):
    report = leaks("--", program("heap/kept.c", *flags), *OTHERS, "in_registers")
    assert totals(report)[:2] == LOST, lost(report)


@pytest.mark.parametrize("way", ["under_coroutine", "under_global_coroutine", "under_handler"])
def test_frames_under_a_stack_that_is_cut_from_another_hold_blocks(way):
    report = leaks("--", program("heap/kept.c"), way)
    assert totals(report)[:2] == LOST, lost(report)


def test_stacks_that_share_a_mapping_hide_no_leak():
    report = leaks("--", program("heap/kept.c"), "in_joined_stacks")
    assert totals(report)[:2] == [(400, 4), NOTHING], lost(report)


@pytest.mark.release_only
@pytest.mark.parametrize("way", ["running", "ended", "arena"])
def test_stale_words_in_what_glibc_keeps_hide_no_leak(way):
    report = leaks("--", program("heap/layouts.c"), way)
    assert (amount(report, "definite"), report["unobserved"]) == ((100, 1), [])


@pytest.mark.release_only
@pytest.mark.parametrize("way", ["hidden_running", "hidden_ended", "blocked_break"])
def test_memory_whose_bounds_are_not_known_is_no_pass(way):
    report = leaks("--", program("heap/layouts.c"), way)
    [note] = report["unobserved"]
    assert "may have more leaks" in note and report["status"] in (3, 4)


@pytest.mark.release_only
def test_heaps_of_huge_pages_hide_no_leak(monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=2")
    assert amount(leaks("--", program("heap/layouts.c"), "arena"), "definite") == (100, 1)


@pytest.mark.release_only
def test_a_kernel_that_cannot_list_pages_gives_the_same():
    command = [PIKES, "leaks", "--", program("heap/kept.c"), *MEMORY]
    result = run(program("heap/confined.c", "-DREFUSED=SYS_ioctl"), *command, status=None)
    if result.returncode == 77:
        pytest.skip("this machine has no seccomp")
    assert "definitely lost: 100 bytes in 1 block" in result.stdout


def test_a_child_lists_only_the_inherited_blocks_that_it_has_lost():
    run(PIKES, "record", "--heap", "--", program("heap/planted.c"), "forked_from_large")
    report = leaks()
    everything = [NOTHING, NOTHING, NOTHING, (160000, 5000)]
    first = [(32, 1), NOTHING, NOTHING, (159968, 4999)]
    assert [totals(process) for process in report["processes"]] == [first, *[everything] * 3]
    assert amount(report, "definite") == (32, 1)
    assert len(events("--where", 'event == "Block"')) == 5001
    assert "Unsorted" not in run(PIKES, "report", "--view", "heap-leaks").stdout


@pytest.mark.release_only
def test_a_process_in_another_pid_namespace_is_scanned():
    unshare = ["unshare", "--pid", "--fork", *(["--map-current-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or run(*unshare, "true", status=None).returncode:
        pytest.skip("this user cannot make a pid namespace")
    report = leaks("--", *unshare, program("heap/planted.c"), "running_thread")
    inner = next(process for process in report["processes"] if process["name"] == "planted")
    assert (inner["pid"], totals(inner)[:2]) == (1, [(50, 1), NOTHING])


@pytest.mark.release_only
def test_root_without_the_right_to_trace_scans_a_process_of_another_user():
    confine = ["setpriv", "--bounding-set=-sys_ptrace"]
    if os.geteuid() or not shutil.which("setpriv") or run(*confine, "true", status=None).returncode:
        pytest.skip("it takes root")
    result = run(
        *confine, PIKES, "leaks", "--", program("heap/planted.c"), "other_user", status=None
    )
    if result.returncode == 77:
        pytest.skip("there is no other user here")
    assert "definitely lost: 50 bytes in 1 block" in result.stdout


@pytest.mark.release_only
def test_many_runs_of_a_program_share_their_stacks():
    script = f"for i in {'x ' * 80}; do {program('heap/planted.c')} simple; done"
    run(PIKES, "record", "--heap", "--", "sh", "-c", script)
    [site] = [site for site in leaks()["sites"] if site["kind"] == "definite"]
    assert (site["blocks"], site["line"]) == (80, planted_line("planted.c"))
    made = events("--where", 'event == "Allocate" && process == "planted" && fields.size == 100')
    assert len({event["stack"][0]["address"] for event in made}) <= 64
