"""--heap=SIZE estimates planted totals, says that it does, and never calls a held block lost."""

import csv
import json
from pathlib import Path

import pytest
from harness import BUILD, PIKES, ROOT, events, pikes, program, run
from heap import NOTHING, amount, leaks, totals

# (blocks, bytes) of each function in the case "sites".
PLANTED = {
    "small": (20000, 2_000_000),
    "zeroed": (20000, 14_000_000),
    "grown": (40000, 8_000_000),
    "held": (20000, 4_000_000),
    "mingle": (40000, 2_000_000),
}


def sampled(*flags):
    linking = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lpikes"]
    return program("heap/sampled.c", "-fno-builtin", "-Wl,--no-as-needed", *flags, *linking)


def by_function(*arguments):
    text = pikes("report", "--by=function", "--format=csv", *arguments).stdout
    rows = csv.DictReader(text.splitlines())
    return {row["function"]: (int(row["count"]), int(row["bytes"])) for row in rows}


@pytest.mark.release_only
@pytest.mark.parametrize("other", [[], ["--verify", "tracking"]])
def test_each_site_is_estimated_within_a_tenth(other):
    pikes("record", "--heap=32K", *other, "--", sampled(), "sites")
    found = by_function("--table=heap")
    for function, planted in PLANTED.items():
        assert found[function] == pytest.approx(planted, rel=0.1)
    assert found["large"] == (4, 4 << 20)
    assert len(events("--where", 'provider == "Pikes-Heap"')) < 2500
    assert amount(leaks(), "reachable") == pytest.approx((4_000_000, 20000), rel=0.1)


@pytest.mark.release_only
def test_every_report_and_export_has_the_estimates_and_says_so():
    pikes("record", "--heap=32K", "--", sampled(), "sites")
    said = "estimates, from one allocation in each 32.0 KB"
    for view in "heap", "heap-peak", "heap-over-time":
        result = pikes("report", "--view", view)
        assert said in result.stdout + result.stderr
    assert said in pikes("leaks", status=4).stdout
    assert leaks()["sample_bytes"] == 32 << 10

    query = "select sum(stands_for) n, sum(size) s, max(block_size) b from heap"
    result = pikes("sql", "--format=json", f"{query} where function = 'zeroed'")
    (row,) = json.loads(result.stdout)
    assert (row["n"], row["s"]) == pytest.approx(PLANTED["zeroed"], rel=0.1)
    assert row["b"] == 700 and said in result.stderr

    assert said in pikes("export", "--as=folded", "--table=heap", "-o", "heap.txt").stderr
    lines = Path("heap.txt").read_text().splitlines()
    exported = sum(int(line.split()[-1]) for line in lines if ";zeroed" in line)
    assert exported == row["s"]


@pytest.mark.release_only
@pytest.mark.parametrize("allocator", ["c", "jemalloc"])
def test_blocks_outside_the_sample_hold_those_in_it(allocator):
    report = leaks("--heap=2K", "--", sampled(f"-l{allocator}"), "sound")
    assert totals(report)[:2] == [NOTHING, NOTHING]
    assert report["reachable"]["bytes"] == pytest.approx(2 * 20000 * 73.5, rel=0.1)
    assert report["status"] == 4
    assert "outside the sample" in json.dumps(report["unobserved"])


@pytest.mark.release_only
def test_a_leak_in_the_sample_is_found_and_estimated():
    report = leaks("--heap=16K", "--", sampled(), "lose")
    assert amount(report, "definite") == pytest.approx((20000 * 256, 20000), rel=0.1)
    assert (report["status"], report["sites"][0]["stack"][0]["function"]) == (3, "lose")


@pytest.mark.release_only
def test_children_do_not_all_choose_alike():
    pikes("record", "--heap=4K", "--", sampled(), "children")
    # 24 are expected, with a deviation of 4. Copies of one choice would give 0 or 100.
    chosen = [event for event in events() if event["event"] == "Sample"]
    assert 2 < len([event for event in chosen if event["fields"]["size"] == 100]) < 55


@pytest.mark.parametrize("size", ["0", "2G", "lots"])
def test_a_wrong_size_is_refused(size):
    result = run(PIKES, "record", f"--heap={size}", "--", "true", status=2)
    assert "--heap takes a size" in result.stderr


@pytest.mark.release_only
@pytest.mark.parametrize(
    "command",
    [
        ["--heap=8K", "--", "sampled.c", "sites"],
        ["--heap", "--", "planted.c", "forked"],
        ["--heap", "--", "planted.c", "replaced"],
        ["--heap", "--", "churn.c"],
    ],
)
def test_the_peak_that_the_recorder_summed_is_that_of_the_replay(command):
    source = sampled() if command[2] == "sampled.c" else program(f"heap/{command[2]}")
    pikes("record", *command[:2], source, *command[3:])
    summed = pikes("report", "--view=heap-peak", "--format=json").stdout
    replayed = pikes("report", "--view=heap-peak", "--format=json", "--where=block != 0").stdout
    assert json.loads(summed)["rows"] == json.loads(replayed)["rows"] != []
    assert json.loads(summed)["count"] == json.loads(replayed)["count"]
