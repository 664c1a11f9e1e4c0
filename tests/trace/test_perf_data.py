"""perf.data files: made-up ones with planted answers, and perf's own beside perf script."""

import re
import struct
from pathlib import Path

import perf_data as perf
import pytest
from harness import events, info, pikes, program, run
from perf_data import IN_KERNEL, IN_USER, ROUND
from profiling import functions, milliseconds, need_perf, only, perf_record, run_profiler, shares


def samples_of(content):
    Path("perf.data").write_bytes(content)
    return only("Sample", events("perf.data"))


def leaves(content):
    return [(s["process"], s["stack"][0]["module"]) for s in samples_of(content)]


STORY = [
    perf.name(1, 7, 7, "shell", True),
    perf.mapping(2, 7, 0x1000, 0x3000, "/gone/first"),
    perf.fork(3, 8, 8, 7),
    perf.sample(5, 7, IN_USER, 0x2000),
    ROUND,
    # Another processor's records, which come a round late.
    perf.mapping(4, 7, 0x2000, 0x1000, "/gone/second (deleted)"),
    perf.sample(6, 7, IN_USER, 0x3000),
    perf.sample(7, 8, IN_USER, 0x2000),
    perf.name(8, 8, 8, "child", True),
    ROUND,
    perf.sample(9, 8, IN_USER, 0x2000),
    perf.end(10, 8, 8),
    perf.fork(11, 8, 8, 7),
    perf.sample(12, 8, IN_USER, 0x2000),
    perf.sample(13, 0, IN_KERNEL, 2**63),
    perf.lost(14, 5),
]
LEAVES = [
    ("shell", "second"),
    ("shell", "first"),
    ("shell", "first"),
    ("child", None),
    ("shell", "second"),
    ("Idle", None),
]


@pytest.mark.parametrize(
    "content",
    [perf.file(*STORY), perf.pipe(*STORY), perf.file(perf.compressed(b"".join(STORY)))],
    ids=["file", "pipe", "compressed"],
)
def test_mappings_follow_fork_exec_and_reuse(content):
    assert leaves(content) == LEAVES
    assert info("perf.data")["lost"] == 5


def test_a_cut_file_gives_what_is_whole():
    content = perf.file(*STORY)
    assert leaves(content[: content.index(STORY[-2]) + 20]) == LEAVES[:-1]
    assert "cut short" in pikes("info", "perf.data").stderr
    pikes("info", "--strict", "perf.data", status=1)


def test_counters_raw_data_and_branches_are_stepped_over():
    everything = perf.USUAL | perf.READ | perf.RAW | perf.BRANCHES
    counters = struct.pack("<6Q", 2, 99, 1, 1, 2, 2)
    rest = struct.pack("<I4xQ24x", 4, 1)
    sample = perf.sample(1, 7, IN_USER, 0x10, 0x20, counters=counters, rest=rest)
    (found,) = samples_of(perf.pipe(sample, event=perf.attributes(1, 0, everything, 0, 13)))
    assert [frame["address"] for frame in found["stack"]] == ["0x10", "0x20"]


def test_cycles_are_weighed_in_time_and_other_events_are_counters():
    records = [perf.sample(1, 7, IN_USER, 1, period=period, event=2) for period in (100, 300)]
    kinds = [perf.attributes(kind=2), perf.attributes(kind=0, frequency=1000)]
    found = samples_of(perf.file(*records, perf.sample(2, 7, IN_USER, 1), events=kinds))
    assert [sample["fields"]["weight_ns"] for sample in found[:2]] == [500_000, 1_500_000]
    assert found[2]["fields"] == {"weight": 1000, "counter": "2:0x0"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2ELIFREP" + bytes(100), "big-endian"),
        (b"PERFILE2", "cut short"),
        (b"PERFILE2" + struct.pack("<Q", 16) + STORY[3], "before any event"),
        (perf.file()[:75] + b"\1" + perf.file()[76:], "--threads"),
    ],
    ids=range(4),
)
def test_what_is_not_supported_is_named(content, message):
    Path("perf.data").write_bytes(content)
    assert re.search(f"perf.data: .*{message}", pikes("dump", "perf.data", status=1).stderr)


def script(*fields):
    return run("perf", "script", "-i", "perf.data", "--ns", "--no-inline", *fields).stdout


def user_functions(names):
    return [name for name in names if name in {"in_child", "in_parent", "family", "main"}]


@pytest.mark.parametrize("words", [["-g"], ["--call-graph=dwarf", "-z"]])
def test_samples_and_stacks_agree_with_perf_script(words):
    need_perf("-g")
    run_profiler(*perf_record(*words, "--", program("cpu/busy.c", "-O0"), "family"))
    ours = only("Sample", events("perf.data"))
    theirs = script("-F", "tid,period,ip,sym").strip().split("\n\n")
    assert len(ours) == len(theirs) > 100
    for sample, text in zip(ours, theirs, strict=True):
        head, *frames = [line.split() for line in text.strip().splitlines()]
        assert [sample["tid"], sample["fields"]["weight_ns"]] == list(map(int, head))
        expected = user_functions(frame[1] for frame in frames)
        assert user_functions(functions(sample))[: len(expected)] == expected
    assert milliseconds(ours, "in_child", "family", "main") > 20


@pytest.mark.release_only
def test_a_pipe_gives_the_shares_of_perf_report():
    need_perf("-g")
    words = perf_record("--call-graph=dwarf", "--", program("cpu/busy.c"), "clocks", output="-")
    Path("perf.data").write_bytes(run_profiler(*words, encoding=None).stdout)
    samples = only("Sample", events("perf.data"))
    ours = shares(samples, lambda sample: sample["stack"][0]["module"])
    report = run(
        "perf", "report", "-i", "perf.data", "-q", "--no-children", "-g", "none", "-s", "dso"
    )
    theirs = {
        line.split()[1]: float(line.split("%")[0]) for line in report.stdout.split("\n") if line
    }
    assert theirs and all(ours[name] == pytest.approx(theirs[name], abs=0.02) for name in theirs)
    assert milliseconds(samples, "clocks", "main") > 0.8 * milliseconds(samples)


@pytest.mark.release_only
def test_a_rebuilt_program_is_not_used():
    need_perf("-g")
    Path("busy").write_bytes(program("cpu/busy.c").read_bytes())
    Path("busy").chmod(0o755)
    run_profiler(*perf_record("--call-graph=dwarf", "--", "./busy", "signalled"))
    assert milliseconds(events("perf.data"), "in_handler", "main") > 50
    Path("busy").write_bytes(program("cpu/busy.c", "-O0").read_bytes())
    names = {name for event in events("perf.data") for name in functions(event)}
    assert not names & {"in_handler", "handler", "sixty", "thirty", "ten"}
