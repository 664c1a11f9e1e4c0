"""pikes xperf, confined to a cgroup of the test's own."""

import contextlib
import os
from pathlib import Path

import etl
import perf_data as perf
import pytest
from harness import events, pikes, program, run, sql
from profiling import inside, milliseconds, only, own_cgroup
from tracepoints import need_tracepoint


@contextlib.contextmanager
def started(cgroup, *words):
    try:
        pikes("xperf", *words, "-cgroup", cgroup)
        yield
    finally:
        pikes("xperf", "-d", "left-over.pikes", status=None)


def test_a_recording_runs_in_the_background_until_it_is_saved():
    words = ["-on", "PROC_THREAD+LOADER+profile+CSWITCH", "-stackwalk", "Profile"]
    with own_cgroup() as cgroup, started(cgroup, *words, "-SetProfInt", 20000):
        assert "already" in pikes("xperf", *words, "-cgroup", cgroup, status=1).stderr
        run(*inside(cgroup), program("cpu/busy.c"), "naps")
        assert "still in" in pikes("xperf", "-d", "no/such.etl", status=1).stderr
        assert "wrote my trace.etl" in pikes("xperf", "-d", "my trace.etl").stderr
        assert "nothing is being recorded" in pikes("xperf", "-stop", status=1).stderr
    recorded = events("my trace.etl")
    assert {sample["fields"]["weight_ns"] for sample in only("Sample", recorded)} == {2_000_000}
    assert milliseconds(only("Sample", recorded), "awake") > 20
    assert "awake" in pikes("xperf", "-i", "my trace.etl", "-symbols", "-a", "stack").stdout


@pytest.mark.parametrize(("words", "path"), [([], "kernel.pikes"), (["-f", "k.etl"], "k.etl")])
def test_stop_keeps_the_trace(words, path):
    with own_cgroup() as cgroup, started(cgroup, "-on", "Latency", *words):
        pikes("xperf", "-stop", "NT Kernel Logger")
    pikes("info", "--strict", path)


def test_a_start_that_fails_says_why():
    result = pikes("xperf", "-on", "PROFILE", "-cgroup", "missing", status=1)
    assert "missing" in result.stderr or "perf" in result.stderr
    assert "no running program" not in result.stderr
    assert "nothing is being recorded" in pikes("xperf", "-stop", status=1).stderr


@pytest.mark.parametrize(
    ("action", "text"),
    [([], "Sample"), (["-a", "TraceStats"], "Duration"), (["-a", "profile", "-detail"], "libx.so")],
)
def test_actions_read_a_trace(action, text):
    mapping = perf.mapping(1, 7, 0x1000, 0x1000, "/gone/libx.so")
    Path("t.data").write_bytes(perf.file(mapping, perf.sample(2, 7, perf.IN_USER, 0x1800)))
    pikes("xperf", "-i", "t.data", "-o", "out.txt", *action)
    assert text in Path("out.txt").read_text()


@pytest.mark.parametrize(
    ("action", "text"), [("diskio", "data.db"), ("hardfault", "a.dll"), ("process", "app.exe -x")]
)
def test_actions_read_the_kernels_events(action, text):
    records = [etl.process(1, 1, 20, "app.exe"), etl.thread(1, 1, 20, 24)]
    records += [etl.file_name(2, 0, 7, "data.db"), etl.file_name(2, 0, 8, "a.dll")]
    records += [etl.disk(9, 10, 7, 512, 5, 24), etl.hard_fault(9, 4, 8, 24, 512)]
    assert (
        text in pikes("xperf", "-i", etl.save(etl.log(etl.buffer(*records))), "-a", action).stdout
    )


def test_the_flags_of_memory_record_only_the_cgroup():
    with own_cgroup() as cgroup, started(cgroup, "-on", "HARD_FAULTS+MEMINFO"):
        run(*inside(cgroup), "sleep", "0.5")
        pikes("xperf", "-stop")
    assert "sleep" in {each["process"] for each in only("Measurement", events("kernel.pikes"))}
    assert os.getpid() not in {each["pid"] for each in events("kernel.pikes")}


@pytest.mark.release_only
def test_the_flags_of_io_fill_the_table_io():
    need_tracepoint("raw_syscalls/sys_enter")
    with own_cgroup() as cgroup, started(cgroup, "-on", "PROC_THREAD+FILE_IO+NETWORKTRACE"):
        run(*inside(cgroup), "dd", "if=/dev/zero", "of=out", "bs=1234", "count=3", "status=none")
        pikes("xperf", "-stop")
    query = "select count(*) from io where operation = 'write' and bytes = 1234"
    assert sql(query, "kernel.pikes") == [(3,)]
    calls = {each["event"] for each in events("kernel.pikes")}
    assert {"execve", "exit_group", "openat"} <= calls and "mmap" not in calls


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-on PROC_THREAD+REGISTRY -cgroup missing", "REGISTRY is not supported"),
        ("-on LOADER -cgroup missing", "records nothing by itself"),
        ("-on PROFILE -stackwalk HeapAlloc -cgroup missing", "HeapAlloc is not supported"),
        ("-on PROFILE -SetProfInt 1 -cgroup missing", "100 ns"),
        ("-start Mine -on Acme -cgroup missing", "pikes session"),
        ("-i t.etl -a registry", "registry is not supported"),
        ("-i t.etl -stop", "command of their own"),
        ("-d C:\\t.etl", "Windows drive"),
        ("-providers", "not supported"),
    ],
)
def test_the_rest_is_refused(words, message):
    assert message in pikes("xperf", *words.split(), status=2).stderr
