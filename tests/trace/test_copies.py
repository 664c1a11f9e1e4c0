"""An event that several copies of a recording hold counts once, and so does a loss."""

import itertools
import shutil
import subprocess
from pathlib import Path

import pytest
from exporting import duckdb
from harness import PIKES, info, pikes, program, run
from sessions import session

pytestmark = pytest.mark.release_only
DATA = Path(__file__).parents[1] / "data"


def counts(*paths):
    found = info(*paths)
    return found["events"], found["lost"]


def distinct_lines(*paths):
    return len({line for path in paths for line in pikes("dump", path).stdout.splitlines()})


def dataset_counts(*paths):
    shutil.rmtree("out", ignore_errors=True)
    for path in paths:
        pikes("export", "--as", "parquet", "-o", "out", path)
    return stored_counts()


def stored_counts():
    events, traces = (
        f"read_parquet('out/{table}/*/*/*.parquet')" for table in ("events", "traces")
    )
    (row,) = duckdb(
        f"select (select count(*) from {events}) n, sum(lost)::bigint lost from {traces}"
    )
    return row["n"], row["lost"]


def copies(mode, *bursts):
    """A copy of one session after each burst of events."""
    session("start", "s", "*", *mode)
    try:
        for number, count in enumerate(bursts):
            run(program("runtime/counter.c"), 1, count)
            if "--memory" in mode:
                session("snapshot", "s", "-o", f"{number}.pikes")
            else:
                session("flush", "s")
                shutil.copy("live", f"{number}.pikes")
    finally:
        session("stop", "s")
    return [f"{number}.pikes" for number in range(len(bursts))]


@pytest.mark.parametrize(
    "mode, bursts",
    [
        (["--memory"], [10, 10]),
        (["--memory", "--buffer", "256K"], [9000, 8000]),
        (["--memory", "--buffer", "256K"], [20000, 30000, 3000]),
        (["-o", "live", "--circular", "64K"], [30000, 15000]),
    ],
)
def test_overlapping_copies_give_each_event_once(mode, bursts):
    paths = copies(mode, *bursts)
    read = distinct_lines(*paths)
    expected = read, sum(bursts) - read
    assert read < sum(counts(path)[0] for path in paths)
    assert counts(*paths) == counts(*reversed(paths)) == expected
    pikes("export", "--as", "pikes", "-o", "merged", paths[0], paths[-1])
    assert counts("merged", *paths) == counts(*paths[1:-1], "merged") == expected
    assert dataset_counts(*paths, paths[0]) == expected
    assert dataset_counts(*reversed(paths), "merged") == expected


def test_exports_of_copies_at_the_same_time_take_turns():
    paths = copies(["--memory", "--buffer", "256K"], 9000, 6000, 6000)
    words = [PIKES, "export", "--as", "parquet", "-o", "out"]
    assert [export.wait() for export in [subprocess.Popen([*words, p]) for p in paths]] == [0] * 3
    assert stored_counts() == counts(*paths)


def test_a_file_counts_once_beside_itself_its_cuts_and_its_merges():
    shutil.copy(DATA / "format-1.0.pikes", "a")
    pikes("record", "-o", "b", program("runtime/counter.c"), 2, 50)
    pikes("export", "--as", "pikes", "-o", "ab", "a", "b")
    pikes("export", "--as", "pikes", "-o", "cut", "--where", "fields.n > 20", "b")
    read, lost = counts("a")
    assert lost and counts("a", "a") == (read, lost)
    assert counts("a", "b", "ab", "cut") == counts("b", "ab") == (read + 100, lost)
    for order in itertools.permutations(["b", "cut", "ab"]):
        assert dataset_counts(*order, "a") == (read + 100, lost)


def test_copies_in_format_1_1_count_once():
    a, b, merged, first, second = (
        DATA / "copies-1.1" / f"{name}.pikes" for name in ["a", "b", "merged", "first", "second"]
    )
    assert counts(merged, b) == counts(a, b, merged) == (100, 0)
    assert dataset_counts(b, merged) == dataset_counts(merged, b, a) == (100, 0)
    assert counts(first, second) == dataset_counts(second, first) == (20, 0)


def test_two_sessions_that_took_the_same_events_both_keep_them():
    for name in "ab":
        session("start", name, "*", "-o", name)
    run(program("runtime/counter.c"), 1, 20000)
    for name in "ab":
        session("stop", name)
    assert counts("a", "b") == dataset_counts("a", "b") == (40000, 0)
