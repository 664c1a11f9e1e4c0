"""What remains at exit is sorted as planted, and as valgrind sorts it."""

import os

import pytest
from counting import build_unmodified, line_of
from harness import BUILD, PIKES, ROOT, corpus, events, pikes, program, run
from heap import NOTHING, amount, counts, leaks, planted_line, totals, valgrind

# (bytes, blocks) that are definite, indirect, possible and reachable.
PLANTED = {
    "simple": [(100, 1), NOTHING, NOTHING, (7, 1)],
    "clean": [NOTHING] * 4,
    "lists": [(32, 1), (288, 9), NOTHING, (160, 5)],
    "cycles": [(128, 4), (160, 5), NOTHING, NOTHING],
    "interior": [(24, 1), NOTHING, (196, 4), (93, 3)],
    "family": [(1054298, 11), NOTHING, NOTHING, NOTHING],
    "mapped": [(1048664, 3), (44, 1), NOTHING, (33, 2)],
    "ended_thread": [(50, 1), NOTHING, NOTHING, (80, 1)],
    "exit_inside": [(100, 1), NOTHING, NOTHING, (47, 2)],
    "exit_at_once": [(100, 1), NOTHING, NOTHING, (47, 2)],
    "exit_quickly": [(100, 1), NOTHING, NOTHING, (7, 1)],
    "handlers": [NOTHING] * 4,
    "reused_small": [(100, 1), NOTHING, NOTHING, (2064, 2)],
    "reused_large": [(100, 1), NOTHING, NOTHING, (18000, 2)],
    "reused_by_realloc": [(100, 1), NOTHING, NOTHING, (18000, 2)],
    "replaced": [(100, 1), NOTHING, NOTHING, (7, 1)],
}
OBJECTS = [(234, 5), NOTHING, NOTHING, (80, 2)]


@pytest.mark.parametrize("case", PLANTED)
def test_planted_blocks_are_sorted(case):
    report = leaks("--", program("heap/planted.c"), case)
    assert totals(report) == PLANTED[case]
    assert report["status"] == (3 if report["definite"]["blocks"] else 0)
    assert amount(report, "unsorted") == NOTHING


@pytest.mark.release_only
@pytest.mark.parametrize("case", ["simple", "lists", "interior", "ended_thread", "exit_inside"])
def test_optimized_programs_leave_no_pointers_behind(case):
    assert totals(leaks("--", program("heap/planted.c", "-O2"), case)) == PLANTED[case]


@pytest.mark.release_only
@pytest.mark.parametrize("case", ["clean", "lists", "cycles", "interior", "mapped", "objects"])
def test_totals_and_counts_equal_valgrinds(case):
    command = (
        [program("heap/objects.cpp")] if case == "objects" else [program("heap/planted.c"), case]
    )
    report = leaks("--", *command)
    assert [(totals(report), counts(report))] == valgrind(*command)


@pytest.mark.release_only
def test_threads_hold_blocks_as_they_do_for_valgrind():
    command = [program("heap/planted.c"), "running_thread"]
    [(theirs, _)] = valgrind(*command)
    ours = totals(leaks("--", *command))
    # What is possibly lost is libc's table of each thread's variables.
    assert ours[:2] + ours[3:] == theirs[:2] + theirs[3:] == [(50, 1), NOTHING, (210, 3)]


@pytest.mark.release_only
@pytest.mark.parametrize("workload", ["orders.sql", "records.jq"])
def test_a_small_run_of_each_workload_equals_valgrinds(workload):
    text = corpus(f"workloads/{workload}").read_text()
    text = text.replace("400000", "1000").replace("150000", "300")
    command = ["sqlite3", ":memory:"] if workload.endswith("sql") else ["jq", "-n", text]
    report = leaks("--", *command, input=text)
    assert report["allocations"] > 3000
    assert [(totals(report), counts(report))] == valgrind(*command, input=text)


@pytest.mark.release_only
def test_each_process_of_a_fork_equals_valgrinds():
    command = [program("heap/planted.c"), "forked"]
    ours = [totals(process) for process in leaks("--", *command)["processes"]]
    assert ours == [sorted_blocks for sorted_blocks, _ in valgrind(*command)]


def test_a_leak_from_before_a_fork_counts_once():
    report = leaks("--", program("heap/planted.c"), "forked")
    child, parent = report["processes"]
    assert totals(child) == [(150, 2), NOTHING, NOTHING, (400, 1)]
    assert totals(parent) == [(100, 1), NOTHING, NOTHING, (200, 1)]
    assert amount(report, "definite") == (150, 2)


@pytest.mark.parametrize(
    ("case", "lost"), [("forked_from_threads", (55, 2)), ("main_ends_first", (100, 1))]
)
def test_threads_that_are_gone_cause_no_false_leaks(case, lost):
    assert totals(leaks("--", program("heap/planted.c"), case))[:2] == [lost, NOTHING]


@pytest.mark.release_only
@pytest.mark.parametrize("allocator", ["c", "jemalloc", "mimalloc"])
def test_every_new_and_delete_is_seen(allocator):
    report = leaks("--", program("heap/objects.cpp", "-Wl,--no-as-needed", f"-l{allocator}"))
    assert totals(report) == OBJECTS
    site = next(site for site in report["sites"] if site["bytes"] == 8)
    assert site["line"] == site["stack"][0]["line"] == planted_line("objects.cpp")


@pytest.mark.release_only
@pytest.mark.parametrize("allocator", ["jemalloc", "mimalloc"])
@pytest.mark.parametrize("case", ["cycles", "interior", "mapped", "ended_thread"])
def test_another_allocators_memory_holds_no_roots(allocator, case):
    planted = program("heap/planted.c", "-Wl,--no-as-needed", f"-l{allocator}")
    assert totals(leaks("--", planted, case)) == PLANTED[case]


@pytest.mark.release_only
@pytest.mark.parametrize("allocator", ["c", "jemalloc"])
def test_a_new_that_fails_still_throws(allocator):
    objects = program("heap/objects.cpp", "-Wl,--no-as-needed", f"-l{allocator}")
    report = leaks("--", objects, env=os.environ | {"FAIL_TO_ALLOCATE": "1"})
    assert totals(report) == OBJECTS


@pytest.mark.release_only
def test_a_closed_plugin_in_cxx_is_named_in_a_c_program():
    program("heap/objects.cpp", "-shared", "-fPIC", name="plugin.so", folder=".")
    environment = os.environ | {"FAIL_TO_ALLOCATE": "1"}
    report = leaks("--", program("heap/planted.c"), "plugin", env=environment)
    assert totals(report)[:2] == OBJECTS[:2]
    frame = next(site for site in report["sites"] if site["bytes"] == 8)["stack"][0]
    assert (frame["module"], frame["line"]) == ("plugin.so", planted_line("objects.cpp"))


@pytest.mark.release_only
def test_threads_that_reuse_each_others_blocks_are_in_order():
    # With one arena and no cache, a block that one thread frees is the next that another gets.
    tunables = "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0"
    churn = program("heap/churn.c", "-O2")
    pikes("record", "--heap", "--", churn, env=os.environ | {"GLIBC_TUNABLES": tunables})
    report = leaks()
    assert totals(report) == [NOTHING] * 4
    assert report["allocations"] == report["frees"] > 20000
    live = set()
    for event in events():
        address = event["fields"].get("address")
        if event["event"] in ("Allocate", "Resized"):
            assert address not in live
            live.add(address)
        elif event["event"] in ("Free", "Resizing"):
            live.remove(address)
    assert not live


@pytest.mark.parametrize("allocator", ["c", "jemalloc"])
def test_threads_that_are_busy_at_exit_lose_nothing(allocator):
    churn = program("heap/churn.c", "-O2", "-Wl,--no-as-needed", f"-l{allocator}")
    report = leaks("--", churn, "endless")
    assert totals(report)[:2] == [NOTHING, NOTHING]
    assert report["reachable"]["blocks"]


@pytest.mark.release_only
@pytest.mark.parametrize(
    "command",
    [["planted.c", "running_thread"], ["planted.c", "main_ends_first"], ["churn.c", "endless"]],
)
def test_without_ptrace_a_process_holds_its_own_threads(command):
    command = [program(f"heap/{command[0]}", "-O2"), command[1]]
    expected = totals(leaks("--", *command))
    recording = [program("heap/confined.c"), PIKES, "record", "--heap", "--", *command]
    if run(*recording, status=None).returncode == 77:
        pytest.skip("this machine has no seccomp")
    assert "cannot be" not in pikes("leaks", status=None).stdout
    report = leaks()
    assert totals(report)[:2] == expected[:2]
    assert amount(report, "unsorted") == NOTHING


@pytest.mark.release_only
def test_glibs_slices_are_blocks(tmp_path):
    report = leaks("--", build_unmodified(tmp_path, "library.c"), "file")
    lines = {f"library.c:{site['line']}" for site in report["sites"] if site["kind"] == "definite"}
    assert line_of("library.c", "fault: file") in lines


@pytest.mark.release_only
@pytest.mark.parametrize("other", [["--cpu"], ["--verify", "standard"], ["--stacks"]])
def test_other_sources_share_the_recording(other):
    assert totals(leaks(*other, "--", program("heap/planted.c"), "lists")) == PLANTED["lists"]


@pytest.mark.parametrize("linking", ["shared", "static"])
@pytest.mark.release_only
def test_blocks_of_a_programs_own_pools(linking):
    flags = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lpikes"]
    if linking == "static":
        flags = ["-no-pie", "-fno-pic", BUILD / "libpikes.a"]
    report = leaks("--", program("heap/pools.c", f"-I{ROOT}/include", *flags))
    assert {(site["kind"], site["heap"], site["bytes"]) for site in report["sites"]} == {
        ("definite", "fixed", 32),
        ("definite", "grown", 32),
        ("definite", "named", 600),
        ("indirect", None, 10),
        ("indirect", "grown", 32),
        ("reachable", "fixed", 32),
        ("reachable", None, 20),
        ("reachable", None, 128),
    }
    pooled = next(site for site in report["sites"] if site["heap"] == "fixed")
    assert pooled["stack"][0]["line"] == planted_line("pools.c")
