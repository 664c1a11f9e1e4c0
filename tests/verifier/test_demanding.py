"""Every process is checked, and none is harmed, however it forks and however little room it has."""

import os
import signal

import pytest
from harness import PIKES, program, run
from verifying import assert_clean, only_finding, verify

pytestmark = pytest.mark.release_only


@pytest.fixture
def demanding():
    # The loader's lazy binding would itself need more than a small stack has.
    return program("verifier/demanding.c", "-Wl,-z,now")


def checked(*arguments):
    report = verify(*arguments)
    assert report["unobserved"] == []
    return report


def counts(report):
    return sorted((finding["kind"], finding["count"]) for finding in report["findings"])


def kilobytes(report):
    return int(report["result"].stdout)


def test_a_crowd_of_processes_is_checked_and_shares_one_finding(demanding):
    assert counts(checked("--", demanding, "crowd", "600")) == [("double-free", 600)]


def test_a_crowd_is_checked_under_a_tight_limit_on_addresses(demanding):
    report = checked("--", "sh", "-c", f"ulimit -v 20000; {demanding} crowd 40")
    assert counts(report) == [("double-free", 40)]
    script = f"ulimit -v 300000; {PIKES} verifier -- {demanding} crowd 40"
    result = run("sh", "-c", script, status=3)
    assert "(40 times)" in result.stdout + result.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_children_are_checked_after_a_change_of_user_and_root(demanding):
    assert counts(checked("--", demanding, "changed-user", "3")) == [("double-free", 3)]


def test_a_child_outlives_a_vfork_child_of_its_own(demanding):
    assert counts(checked("--", demanding, "vfork-first")) == [("double-free", 1)]


def test_a_child_has_the_name_of_its_program(demanding):
    assert only_finding("--", demanding, "retitled", "1")["process"] == "demanding"


@pytest.mark.parametrize("guard", ["sample", "all"])
def test_forks_beside_threads_that_hold_every_kind_of_lock(demanding, guard):
    run(demanding, "forks", "fixed", "8")
    assert not checked(f"--guard={guard}", "--", demanding, "forks", "48")["findings"]


def test_the_loaders_lock_is_not_needed_in_a_parent_or_a_child(demanding):
    run(demanding, "loader-held")
    assert_clean("--", demanding, "loader-held")


def test_workers_that_are_forked_in_a_handler_are_checked_and_not_in_it(demanding):
    assert counts(checked("--", demanding, "fork-in-handler", "20")) == [("double-free", 20)]


def test_a_careless_handler_is_one_finding_in_all_processes(demanding):
    assert only_finding("--", demanding, "careless-handlers")["kind"] == "unsafe-in-signal"


def test_the_fatal_finding_gets_into_a_full_table(demanding):
    report = verify("--", demanding, "flood-then-crash")
    assert [each["kind"] for each in report["findings"] if each["fatal"]] == ["use-after-free"]
    assert report["unobserved"]


def test_an_order_outlasts_many_locks_that_come_and_go(demanding):
    report = checked("--", demanding, "locks-come-and-go", "5000")
    assert counts(report) == [("lock-order", 1)]


def test_locks_that_are_not_followed_are_no_pass(demanding):
    result = run(PIKES, "verifier", "--", demanding, "many-locks-held", "5000", status=4)
    assert "held too many locks" in result.stdout + result.stderr


def test_hundreds_of_locks_may_be_held_at_once(demanding):
    assert counts(checked("--", demanding, "many-locks-held", "200")) == [("lock-order", 1)]
    assert not checked("--", demanding, "all-locks-for-fork")["findings"]


def test_a_gate_within_many_locks_is_no_false_finding(demanding):
    assert not checked("--", demanding, "deep-gate", "7")["findings"]
    assert assert_clean("--", demanding, "deep-gate", "12")["unobserved"]


@pytest.mark.parametrize("ending", [0, signal.SIGTERM])
def test_patterns_are_checked_when_a_process_ends_without_exit(demanding, ending):
    finding = only_finding("--guard=none", "--", demanding, "ends-abruptly", str(int(ending)))
    assert (finding["kind"], finding["count"]) == ("overrun", 1)


def test_mallinfo_sees_the_blocks(demanding):
    run(demanding, "asks-usage")
    assert_clean("--", demanding, "asks-usage")


def test_a_small_program_stays_small(demanding):
    alone = int(run(demanding, "small").stdout)
    assert kilobytes(checked("--", demanding, "small")) < alone + 7000


def test_untouched_pages_stay_so_and_a_moved_block_is_still_checked(demanding):
    report = checked("--", demanding, "barely-touched")
    assert counts(report) == [("overrun", 1)]
    assert kilobytes(assert_clean("--", demanding, "barely-touched", "fixed")) < 20_000


def test_what_one_size_has_freed_serves_another(demanding):
    assert kilobytes(checked("--", demanding, "phases", "60")) < 2 * 60_000
    report = checked("--", "sh", "-c", f"ulimit -v 90000; {demanding} phases 60")
    assert not report["findings"]


EXERCISED = ["double-close", "double-free", "lock-order"]


def test_every_slow_path_fits_a_small_stack(demanding):
    report = checked("--", demanding, "small-stack", "1536")
    assert [kind for kind, _ in counts(report)] == EXERCISED


@pytest.mark.parametrize("by_seccomp_call", ["0", "1"])
def test_only_the_listed_system_calls_are_made_in_a_sandbox(demanding, by_seccomp_call):
    report = checked("--", demanding, "sandboxed", by_seccomp_call, "11")
    assert counts(report) == [(kind, 2) for kind in EXERCISED]
