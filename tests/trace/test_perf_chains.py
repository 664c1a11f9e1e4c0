"""What current kernels and current perf put in perf.data, and where its binaries are found."""

import os
import shutil
import struct
from pathlib import Path

import perf_data as perf
import pytest
from harness import PROGRAMS, events, pikes, run
from perf_data import DEFERRED, IN_KERNEL, IN_USER
from profiling import CUT, functions, milliseconds, need_perf, only, perf_record, run_profiler

KERNEL = 2**64 - 2**30


def samples_of(content):
    Path("perf.data").write_bytes(content)
    return only("Sample", events("perf.data"))


def chains(content):
    return [
        [
            CUT if frame["function"] == CUT else int(frame["address"], 16)
            for frame in sample["stack"]
        ]
        for sample in samples_of(content)
    ]


def test_the_kernels_mapping_needs_no_execute_bit():
    kernel = perf.mapping(0, 2**32 - 1, KERNEL, 4096, "[kernel.kallsyms]_text", 1, protection=0)
    (sample,) = samples_of(perf.file(kernel, perf.sample(1, 7, IN_KERNEL, KERNEL + 8)))
    assert sample["stack"][0]["module"] == "[kernel.kallsyms]"


def test_a_chain_that_reaches_its_events_limit_is_marked():
    content = perf.file(
        perf.sample(1, 7, IN_USER, 1, 2),
        perf.sample(2, 7, IN_KERNEL, 1, IN_USER, 2, 3),
        perf.sample(3, 7, IN_KERNEL, 1, 2, 3),
        events=[perf.attributes(most_frames=3)],
    )
    assert chains(content) == [[1, 2], [1, 2, 3, CUT], [1, 2, 3, CUT]]


def test_deferred_chains_are_joined_or_marked():
    content = perf.file(
        perf.sample(1, 7, IN_KERNEL, 1, DEFERRED, 90),
        perf.sample(2, 7, IN_KERNEL, 2, DEFERRED, 90),
        perf.sample(3, 8, IN_KERNEL, 3, DEFERRED, 91),
        *[perf.ROUND] * 3,
        perf.deferred(4, 7, 90, 5, 6),
    )
    assert chains(content) == [[1, 5, 6], [2, 5, 6], [3, CUT]]


def test_cycles_that_are_named_through_sysfs_count_on_each_kind_of_core():
    kinds = [perf.attributes(kind, config, frequency=1000) for kind, config in [(10, 60), (4, 9)]]
    others = [perf.record(64, kind + struct.pack("<Q", i + 2)) for i, kind in enumerate(kinds)]
    names = perf.event_names(
        "cpu_core/cycles/P", "cpu_atom/cpu-cycles,freq=9/", "cpu/stall-cycles/"
    )
    records = [perf.sample(event, 7, IN_USER, event, event=event) for event in (1, 2, 3)]
    first = perf.attributes(4, 60, frequency=1000)
    content = perf.pipe(*others, names, *records, event=first)
    assert chains(content) == [[1], [2], [3]]
    counters = [sample["fields"].get("counter") for sample in samples_of(content)]
    assert counters == [None, None, "cpu/stall-cycles/"]


def test_pid_0_with_a_users_stack_is_not_idle():
    stacks = [(IN_KERNEL, 1), (IN_USER, 2), (IN_KERNEL, 1, IN_USER, 2)]
    found = samples_of(perf.file(*[perf.sample(1, 0, *stack) for stack in stacks]))
    assert [sample["process"] for sample in found] == ["Idle", "[outside]", "[outside]"]
    assert "[outside]" in pikes("report", "perf.data", "--by", "process").stdout


def build_busy(*flags):
    run("gcc", "-pthread", *flags, PROGRAMS / "cpu" / "busy.c", "-o", "busy")


@pytest.mark.release_only
def test_a_replaced_program_is_found_in_perfs_cache_or_under_symbols(monkeypatch):
    need_perf("-g")
    monkeypatch.setenv("HOME", os.getcwd())
    build_busy("-O2")
    words = perf_record("--call-graph=dwarf", "--", "./busy", "signalled")
    run_profiler(*[word for word in words if word != "-N"])
    Path("busy").unlink()
    assert milliseconds(events("perf.data"), "in_handler", "main") > 50
    shutil.move(".debug", "kept")
    assert milliseconds(events("perf.data"), "in_handler") == 0
    assert milliseconds(events("perf.data", "--symbols", "kept"), "in_handler", "main") > 50


@pytest.mark.release_only
@pytest.mark.parametrize("has_pointers", [False, True])
def test_frame_pointers_that_end_before_main_are_marked(has_pointers):
    need_perf("-g")
    build_busy("-O0", "-fno-omit-frame-pointer" if has_pointers else "-fomit-frame-pointer")
    run_profiler(*perf_record("-g", "--", "./busy", "family"))
    stacks = [functions(event) for event in events("perf.data")]
    stacks = [names for names in stacks if "in_parent" in names[:2]]
    assert stacks and all((CUT in names) != ("main" in names) for names in stacks)
