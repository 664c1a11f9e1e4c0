"""--memory accounts for what programs are known to hold, and adds up to the kernel's figure."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import PIKES, ROOT, pikes, program, record, run, sql_dicts, wait_until
from joining import Running, is_restored, joined
from profiling import need_perf_events
from pytest import approx

MB = 1 << 20
PARTS = "heap_live + heap_free + mapped + files + stacks + other"


def holder(*flags):
    return program("memory/holder.c", *flags)


def trace(*command, options=(), **more):
    return record(*command, options=["--memory", *options], **more)


def row(query):
    [only] = sql_dicts(query)
    return only


def by_function(column, table="mappings"):
    found = sql_dicts(f"select function, sum({column}) as total from {table} group by 1")
    return {each["function"]: each["total"] for each in found}


def peak():
    return row("select * from memory where at_peak")


def test_the_parts_add_up_and_each_mapping_has_its_pages():
    kernels = int(trace(holder()).stdout)
    assert sql_dicts(f"select * from memory where rss != {PARTS}") == []
    parts = peak()
    assert parts["rss"] == approx(kernels, rel=0.05)
    assert parts["mapped"] == approx(20 * MB, rel=0.02)
    assert (parts["heap_live"], parts["heap_free"]) == (approx(12e6, rel=0.05), 0)
    assert parts["stacks"] == approx(3 * MB, rel=0.1)
    resident, sizes = by_function("resident"), by_function("size")
    assert (sizes["touch_all"], sizes["touch_quarter"]) == (16 * MB, 16 * MB)
    if "[always]" not in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
        assert (resident["touch_all"], resident["touch_quarter"]) == (16 * MB, 4 * MB)
    assert sum(by_function("at_peak").values()) == parts["rss"]
    assert row("select path, part, resident from mappings where function = 'read_own_file'") == {
        "path": str(Path("data").resolve()),
        "part": "files",
        "resident": 2 * MB,
    }


def test_with_the_heap_the_free_part_and_its_pins_are_found():
    trace(holder(), options=["--heap"])
    parts = peak()
    assert parts["heap_live"] < MB and parts["heap_free"] == approx(12e6, rel=0.05)
    assert by_function("pinned", "pins")["make_pin"] == approx(12e6, rel=0.02)
    assert "make_pin" in pikes("report").stdout.split("keep free memory resident")[1]


def test_a_mapping_is_followed_through_partial_unmapping_and_moving():
    trace(holder(), "reshape")
    query = "select function, state, size, resident from mappings where stack like '%reshape%'"
    assert sorted(tuple(each.values()) for each in sql_dicts(query)) == [
        ("move", "live", 6 * MB, 6 * MB),
        ("reshape", "live", MB, MB),
        ("reshape", "unmapped", MB, 0),
        ("reshape", "unmapped", 2 * MB, 0),
    ]


@pytest.mark.release_only
def test_a_peak_is_measured_before_it_is_given_back():
    trace(holder(), "spike")
    found = row("select state, resident, at_peak from mappings where function = 'spike'")
    assert found == {"state": "unmapped", "resident": 0, "at_peak": 24 * MB}


@pytest.mark.release_only
@pytest.mark.parametrize(("way", "processes", "status"), [("fork", 2, 0), ("crash", 1, 143)])
def test_children_and_dying_processes_are_measured(way, processes, status):
    trace("sh", "-c", f"exec {holder()} {way}", status=status)
    held = sql_dicts(
        "select sum(resident) as bytes from mappings"
        " where stack like '%touch_all%' and process = 'holder' group by pid"
    )
    assert held == [{"bytes": 16 * MB}] * processes


@pytest.mark.release_only
def test_page_faults_have_stacks_and_places():
    need_perf_events()
    trace(holder(), options=["--fault-period", "61"])
    touched = "select sum(bytes) as bytes, min(part) as part, min(path) as path from faults where"
    assert row(f"{touched} stack like '%touch_quarter%' and part = 'mapped'")["bytes"] <= 5 * MB
    in_file = row(f"{touched} stack like '%read_own_file%' and path like '%/data'")
    assert in_file["bytes"] and in_file["part"] == "files"


@pytest.mark.release_only
def test_without_perf_events_faults_are_counted():
    refuse = program("refuse_calls.c", "-DALLOW_MADVISE")
    result = run(refuse, PIKES, "record", "--memory", "--", holder())
    assert "page faults will be counted" in result.stderr
    assert row("select sum(weight) as faults from faults")["faults"] > 1000
    assert "only counted" in pikes("report", "--view", "faults").stdout
    assert by_function("size")["touch_all"] == 16 * MB


@pytest.mark.release_only
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_a_running_process_is_measured_from_outside(flags):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([holder(*flags), "wait"], **pipes) as running:
        kernels = int(running.stdout.readline())
        wait_until(lambda: ") S " in Path(f"/proc/{running.pid}/stat").read_text())
        pikes("record", "--memory", "-p", running.pid, "--duration", "10ms")
    parts = peak()
    assert parts["rss"] == approx(kernels, rel=0.15)
    assert parts["heap_live"] == approx(12e6, rel=0.05)
    assert parts["stacks"] == approx(3 * MB, rel=0.1)
    assert parts["mapped"] == approx(20 * MB, rel=0.15)


@pytest.mark.release_only
def test_a_joined_process_gives_the_stacks_of_its_new_mappings():
    with Running(holder(), "serve") as running:
        for rounds in 1, 2:
            with joined(running.pid, "record", "--memory"):
                running.ask()
            assert by_function("resident")["touch_all"] == 16 * MB
            assert peak()["mapped"] == approx(rounds * 16 * MB, rel=0.05)
            wait_until(lambda: is_restored(running.pid))


@pytest.mark.release_only
def test_inside_keeps_what_a_region_did():
    trace(program("memory_regions.c"))

    def inside(table, show):
        words = ["--table", table, "--by", "process", "--show", show, "--format", "json"]
        [found] = json.loads(pikes("report", *words, "--inside", "name == 'Request'").stdout)[
            "rows"
        ]
        return found[show]

    assert inside("mappings", "max(size)") == 8 * MB
    assert inside("memory", "max_mapped") == approx(10 * MB, rel=0.05)


@pytest.mark.release_only
def test_a_heap_report_says_that_it_is_far_below_the_resident_size():
    script = "import mmap; mmap.mmap(-1, 64 << 20, flags=2 | 0x8000)"  # MAP_PRIVATE | MAP_POPULATE
    record("python3", "-S", "-c", script, options=["--heap"])
    for words in ["report", "--view", "heap-peak"], ["leaks"]:
        assert "--memory shows the rest" in pikes(*words, status=None).stdout
    assert "--memory" not in pikes("leaks", "--", holder(), "reshape").stdout


@pytest.mark.release_only
def test_perfetto_gets_each_part_as_a_counter():
    trace(holder())
    pikes("export", "--as", "perfetto", "--table", "memory", "-o", "counters")
    with open("counters", "rb") as file:
        words = ["-I", ROOT / "tests/export", "--decode=Trace", "perfetto.proto"]
        text = run("protoc", *words, stdin=file).stdout
    assert re.search(r'name: "mapped"\s+parent: \d+\s+counter {', text)
    assert f"counter_value: {peak()['rss']}\n" in text


@pytest.mark.release_only
def test_a_view_turns_on_what_it_needs():
    assert "make_pin" in pikes("report", "--view", "pins", "--", holder()).stdout
    pikes("export", "--as", "folded", "--memory", "-o", "folded", "--", holder())
    assert "touch_all" in Path("folded").read_text()


def test_the_memory_of_pikes_has_one_name_and_its_faults_are_left_out():
    need_perf_events()
    trace(program("runtime/frugal.c"), "size", options=["--heap", "--fault-period", "1"])
    [own] = sql_dicts(
        "select part, stack, resident from mappings where path like '%pikes%'"
        " and path not like '%/frugal'"
    )
    assert (own["part"], own["stack"] or "") == ("other", "") and own["resident"] > 100_000
    assert row("select sum(at_peak) as total from mappings")["total"] == peak()["rss"]
    faults = sql_dicts("select module, path, part from faults")
    assert len(faults) > 20
    assert not [each for each in faults if re.search(r"libpikes|\[pikes", each["path"] or "")]
    assert not [each for each in faults if "libpikes" in each["module"] and each["part"] == "files"]
