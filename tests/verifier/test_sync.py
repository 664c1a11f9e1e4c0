"""The checks irql and locks."""

import graphlib
import json

import pytest
from harness import pikes, program
from verifying import assert_clean, functions, only_finding, verify

pytestmark = pytest.mark.release_only


def has(stack, word):
    return any(word in (name or "") for name in functions(stack))


def query(*arguments):
    return json.loads(pikes("verifier", "--format=json", *arguments, status=None).stdout)


@pytest.mark.parametrize(
    ("case", "caller", "raiser"),
    [
        ("spin-allocate", "allocate", "under_spin_lock"),
        ("spin-nap", "nap", "under_spin_lock"),
        ("spin-say", "say", "under_spin_lock"),
        ("in-real-time", "take_mutex", "in_real_time"),
    ],
)
def test_blocking_at_level_2(case, caller, raiser):
    finding = only_finding("--", program("verifier/levels.c"), case)
    assert (finding["kind"], finding["count"]) == ("blocking-at-raised-level", 1)
    assert functions(finding["stack"])[0] == caller
    assert raiser in functions(finding["related"][0]["stack"])
    assert_clean("--", program("verifier/levels.c"), case, "fixed")


@pytest.mark.parametrize(
    ("case", "handler", "count"),
    [("signal-allocate", "allocating_handler", 2), ("signal-print", "printing_handler", 1)],
)
def test_an_unsafe_call_in_a_handler_is_one_finding(case, handler, count):
    finding = only_finding("--", program("verifier/levels.c"), case)
    assert (finding["kind"], finding["count"]) == ("unsafe-in-signal", count)
    assert handler in functions(finding["stack"])
    assert "SIGALRM" in finding["message"]
    assert_clean("--", program("verifier/levels.c"), case, "fixed")


@pytest.mark.parametrize("case", ["jump-out", "suspend", "same-action"])
def test_correct_handlers_are_clean(case):
    assert_clean("--checks=standard,hang", "--", program("verifier/levels.c"), case)


@pytest.mark.parametrize(("case", "level"), [("spin-nap", 2), ("jump-out", 3)])
def test_the_log_has_each_change_of_level(case, level):
    assert_clean("-o", "run.pikes", "--", program("verifier/levels.c"), case, "fixed")
    (process,) = query("run.pikes", "8")["processes"]
    changes = {(entry["old"], entry["new"]) for entry in process["irql_log"]}
    assert changes == {(0, level), (level, 0)}
    assert (process["raises"], process["spin_locks"]) == (1, int(level == 2))


@pytest.mark.parametrize(
    ("case", "edges"),
    [("mutexes", 2), ("rwlocks", 2), ("spin-locks", 2), ("c11", 2), ("three", 3), ("gated", 2)],
)
def test_a_cycle_is_reported_with_each_edge(case, edges):
    finding = only_finding("--", program("verifier/locks.cpp"), case)
    assert finding["kind"] == "lock-order"
    assert has(finding["stack"], "backward")
    assert [has(other["stack"], "forward") for other in finding["related"]] == [True] * (edges - 1)
    assert_clean("--", program("verifier/locks.cpp"), case, "fixed")


@pytest.mark.parametrize(
    ("case", "kind", "function"),
    [
        ("deadlock", "lock-order", "meet"),
        ("again", "lock-order", "forward"),
        ("foreign-unlock", "bad-unlock", "release"),
        ("not-locked", "bad-unlock", "release"),
    ],
)
def test_deadlocks_end_the_run_and_bad_unlocks_are_found(case, kind, function):
    finding = only_finding("--", program("verifier/locks.cpp"), case)
    assert finding["kind"] == kind
    assert has(finding["stack"], function)
    assert_clean("--", program("verifier/locks.cpp"), case, "fixed")


@pytest.mark.parametrize("case", ["scoped", "readers", "condition", "reuse", "freed-between"])
def test_orders_that_cannot_deadlock_are_clean(case):
    assert_clean("--", program("verifier/locks.cpp"), case)


def test_cycles_in_random_orders_agree_with_graphlib():
    answers = set()
    for seed in range(1, 17):
        report = verify("--", program("verifier/locks.cpp"), "pairs", seed)
        graph = graphlib.TopologicalSorter()
        for line in report["result"].stdout.splitlines():
            graph.add(*line.split())
        try:
            graph.prepare()
            has_cycle = False
        except graphlib.CycleError:
            has_cycle = True
        assert bool(report["findings"]) == has_cycle, seed
        answers.add(has_cycle)
    assert answers == {False, True}


def test_other_modules_are_left_alone():
    assert_clean("--module=libm", "--", program("verifier/locks.cpp"), "mutexes")
    assert_clean("--module=libm", "--", program("verifier/levels.c"), "spin-nap")
