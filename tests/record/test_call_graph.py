"""Every stack of a program with known calls is one that it had, or a part of one that is marked."""

import itertools

import pytest
from harness import PIKES, events, program
from profiling import CUT, functions, milliseconds, need_perf_events, ordinary_user, run_profiler

pytestmark = pytest.mark.release_only

WAYS = [
    *itertools.product(["perf", "timer"], [False, True], ["-O0", "-O2"]),
    *itertools.product(["outside"], [True], ["-O0", "-O2"]),
]


def is_possible(stack, paths):
    """`stack` and the paths have the outermost function first."""
    known = {name for path in paths for name in path}
    own = [name for name in stack if name in known]
    for path in paths:
        starts = [0, *(i for i, name in enumerate(path) if name == "in_fiber" or CUT in stack)]
        if any(path[start : start + len(own)] == own for start in starts):
            return True
    return False


@pytest.mark.parametrize(("seed", "way"), list(enumerate(WAYS)), ids=str)
def test_no_stack_is_impossible(seed, way, monkeypatch):
    sampler, is_ordinary, level = way
    prefix = ordinary_user() if is_ordinary else []
    if sampler != "timer":
        need_perf_events(*prefix)
    monkeypatch.setenv("PIKES_SAMPLER", sampler)
    graph = program("cpu/graph.c", level, "-fno-optimize-sibling-calls")
    result = run_profiler(*prefix, PIKES, "record", "--cpu", "--waits", "--", graph, seed)
    paths = [["main", *line.split()] for line in result.stdout.splitlines()]
    recorded = events()
    for stack in {tuple(reversed(functions(event))) for event in recorded}:
        assert is_possible(stack, paths), stack
    assert sum(milliseconds(recorded, f"leaf{i}") for i in range(len(paths))) > 10
