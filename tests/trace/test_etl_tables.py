"""The kernel's events in .etl files fill the same tables as the sources do on Linux."""

import re
import socket

import pytest
from etl import (
    KERNEL,
    RAW,
    buffer,
    compact_switches,
    disk,
    file_name,
    file_request,
    hard_fault,
    kernel,
    log,
    pack,
    process,
    ready,
    sample,
    save,
    stack,
    switch,
    thread,
    virtual,
    volume,
    wide,
)
from harness import corpus, events, pikes, record, sql
from pytest import approx

MS = 10_000  # in the trace's ticks
C = "\\Device\\HarddiskVolume2\\"
APP = [process(0, 3, 20, "app.exe"), thread(0, 3, 20, 24, "main"), thread(0, 3, 20, 28, "worker")]


def rows(query, trace="t.etl"):
    return sql(query, "--strict", trace)


def write(*records, **options):
    return save(log(buffer(*APP, *records), **options))


def test_disk_transfers_have_names_owners_and_durations():
    write(
        volume(C, "C:\\"),
        volume("\\Device\\HarddiskVolume22\\", "X:\\"),
        kernel(5, 1, 12, pack("PI", 0x100, 28), 3, pid=20, tid=28),
        stack(6, 5, 20, 28, KERNEL + 5),
        disk(10, 10, key=7, size=512, ticks=3 * MS, irp=0x100, tid=28),
        file_name(20, 35, 7, C + "first.txt"),
        file_name(30, 32, 7, C + "second.txt"),
        disk(40, 11, key=7, size=1024, ticks=MS, tid=24),
        disk(50, 10, key=8, size=1, ticks=MS, tid=24),
        disk(60, 10, key=9, size=2, ticks=MS, tid=24),
        file_name(90, 36, 8, "\\device\\harddiskvolume22\\late.txt"),
    )
    assert rows("select operation, path, bytes, duration_ms, thread, address from io") == [
        ("read", "C:\\first.txt", 512, 3, "worker", KERNEL + 5 - (1 << 64)),
        ("write", "C:\\second.txt", 1024, 1, "main", None),
        ("read", "X:\\late.txt", 1, 1, "main", None),
        ("read", None, 2, 1, "main", None),
    ]


def test_a_disks_time_is_in_the_performance_counters_ticks_whatever_the_clock():
    write(disk(10, 10, key=7, size=1, ticks=6000, tid=24), clock=3, frequency=3_000_000)
    assert rows("select duration_ms from io") == [(2,)]


@pytest.mark.parametrize("bits", [32, 64])
def test_a_file_transfer_lasts_until_its_end_and_has_the_bytes_that_were_moved(bits):
    def end(time, irp, moved, status=0):
        return kernel(time, 4, 76, pack("PPI", irp, moved, status, bits=bits), 3, bits=bits)

    create = pack("PP4I", 0x80, 0x50, 24, 0, 0, 0, bits=bits) + wide(C + "a.log")
    requests = [
        kernel(1, 4, 64, create, 3, bits=bits),
        file_request(MS, 67, irp=0x100, opened=0x50, size=4096, tid=24, bits=bits),
        file_request(2 * MS, 68, irp=0x200, opened=0x50, size=10, tid=28, bits=bits),
        file_request(6 * MS, 68, irp=0x200, opened=0x50, size=11, tid=28, bits=bits),
    ]
    ends = [end(4 * MS, 0x200, 10), end(5 * MS, 0x100, 70), end(7 * MS, 0x200, 0, 0xC000007F)]
    query = "select kind, operation, path, bytes, duration_ms, tid from io order by time"
    write(volume(C, "C:\\"), *requests, *ends, end(8 * MS, 0x100, 1))
    assert rows(query) == [
        ("file", "read", "C:\\a.log", 70, 4, 24),
        ("file", "write", "C:\\a.log", 10, 2, 28),
    ]
    write(*requests)
    assert rows(query)[0] == ("file", "read", C + "a.log", 4096, None, 24)


def test_the_network_is_named_by_its_peer():
    def packet(time, group, opcode, size, to, source, family=socket.AF_INET):
        addresses = socket.inet_pton(family, to) + socket.inet_pton(family, source)
        rest = (80).to_bytes(2) + (5000).to_bytes(2) + bytes(12 + 8 * (group == 6 and opcode == 10))
        return kernel(time, group, opcode, pack("II", 20, size) + addresses + rest)

    write(
        packet(1, 6, 10, 1, "10.0.0.9", "10.0.0.1"),
        packet(2, 6, 27, 2, "2001:db8::9", "2001:db8::1", socket.AF_INET6),
        packet(3, 8, 11, 3, "10.0.0.1", "10.0.0.7"),
    )
    assert rows("select operation, path, peer, bytes, process from io") == [
        ("write", "10.0.0.9:80", "10.0.0.9", 1, "app.exe"),
        ("read", "[2001:db8::9]:80", "[2001:db8::9]", 2, "app.exe"),
        ("read", "10.0.0.7:5000", "10.0.0.7", 3, "app.exe"),
    ]


def test_page_faults():
    write(
        file_name(1, 0, 7, C + "a.dll"),
        hard_fault(5 * MS, start=3 * MS, key=7, tid=28, size=8192),
        kernel(6 * MS, 2, 11, pack("PP", 0x5000, 0), pid=20, tid=24),
    )
    assert rows("select kind, path, bytes, duration_ms, tid from faults order by time") == [
        ("major", C + "a.dll", 8192, 2, 28),
        ("minor", None, 4096, None, 24),
    ]


def test_virtual_allocations_are_mappings_until_they_are_freed_or_their_process_ends():
    write(
        virtual(MS, 98, 20, 0x10000, 0x8000, 0x2000),
        virtual(2 * MS, 98, 20, 0x10000, 0x1000, 0x1000),
        virtual(3 * MS, 98, 20, 0x30000, 0x3000, 0x3000),
        virtual(4 * MS, 99, 20, 0x30000, 0x3000, 0x8000),
        process(5 * MS, 2, 20, "app.exe"),
        process(6 * MS, 1, 20, "next.exe"),
        virtual(7 * MS, 98, 20, 0x10000, 0x2000, 0x3000),
    )
    assert rows("select process, size, state, resident from mappings order by time, size") == [
        ("app.exe", 0x1000, "unmapped", 0),
        ("app.exe", 0x7000, "live", None),
        ("app.exe", 0x1000, "live", None),
        ("app.exe", 0x3000, "unmapped", 0),
        ("next.exe", 0x2000, "live", None),
    ]


def test_processes():
    write(
        process(MS, 1, 40, "cl.exe"),
        process(4 * MS, 2, 40, "cl.exe"),
        process(9 * MS, 4, 20, "app.exe"),
    )
    assert rows("select pid, ppid, command, status, duration_ms from processes order by pid") == [
        (20, 4, "app.exe -x", None, 9),
        (40, 4, "cl.exe -x", 259, 3),
    ]


WAKERS = "select tid, duration_ms, waker, waker_tid, ready_ms from waits where tid = 24"


@pytest.mark.parametrize(
    ("wake", "waker"),
    [
        (ready(4 * MS, 24, pid=20, tid=28), ("worker", 28)),
        (ready(4 * MS, 24, header="perfinfo"), ("worker", 28)),
        (ready(4 * MS, 24, pid=20, tid=28, flags=1), ("[interrupt]", None)),
    ],
)
def test_a_wait_has_the_thread_that_readied_it(wake, waker):
    write(switch(MS, 24, 28), wake, switch(6 * MS, 28, 24))
    assert rows(WAKERS) == [(24, 5, *waker, 2)]


def test_compact_switches_are_expanded_across_batches_and_processors():
    waiting, preempted = 6, 43
    first = compact_switches(
        20 * MS, MS, ("full", 0, 24, waiting), ("lite", 2 * MS, 28, preempted), ("short", MS)
    )
    second = compact_switches(30 * MS, 9 * MS, ("lite", 0, 24, waiting), ("idle", 8 * MS))
    other = compact_switches(30 * MS, 5 * MS, ("idle", 2 * MS), ("full", MS, 28, waiting))
    save(log(buffer(*APP, second), buffer(other, cpu=1), buffer(first)))
    assert rows("select tid, reason, duration_ms, cpu from waits order by time") == [
        (24, "blocked", 3, 0),
        (28, "preempted", 4, 1),
    ]
    found = [each for each in events("t.etl") if each["event"] == "Thread/CSwitch"]
    assert [(each["fields"]["OldThreadId"], each["tid"]) for each in found] == [
        (24, 28), (28, 0), (0, 24), (0, 28), (28, -1), (24, 0), (0, -1)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("build", "last_reason", "ready"),
    [(7601, 36, 38), (14393, 38, 40), (19045, 39, 41), (22000, 41, 43)],
)
def test_each_version_of_windows_has_its_own_number_of_wait_reasons(build, last_reason, ready):
    batch = compact_switches(9 * MS, MS, ("full", 0, 24, last_reason), ("lite", MS, 28, ready))
    save(log(buffer(*APP, batch), build=build))
    found = [each["fields"] for each in events("t.etl") if each["event"] == "Thread/CSwitch"]
    assert [each["OldThreadState"] for each in found] == [5, 1]
    assert found[0]["OldThreadWaitReason"] == last_reason


def test_a_batch_that_is_cut_or_has_impossible_times_gives_what_it_can():
    whole = compact_switches(9 * MS, MS, ("full", 0, 24, 6), ("full", MS, 28, 6))
    cut = kernel(9 * MS, 5, 37, whole[16:-3], header="perfinfo")
    wild = kernel(9 * MS, 5, 37, pack("q", (1 << 63) - 1 - RAW) + whole[24:], header="perfinfo")
    assert [each["event"] for each in events(write(cut, wild))].count("Thread/CSwitch") == 1


def test_a_converted_trace_has_the_same_rows_and_no_more_events():
    write(
        file_name(1, 0, 7, "a.dll"),
        disk(10, 10, key=7, size=1, ticks=5, tid=24),
        hard_fault(20, start=5, key=7, tid=28, size=1),
        virtual(30, 98, 20, 0x10000, 0x1000, 0x3000),
        switch(MS, 24, 28),
        ready(4 * MS, 24, pid=20, tid=28),
        switch(6 * MS, 28, 24),
    )
    pikes("export", "t.etl", "--as", "pikes", "-o", "t.pikes")
    for table in "io", "faults", "mappings", "processes":
        assert rows(f"select * from {table}", "t.pikes") == rows(f"select * from {table}") != []
    assert rows(WAKERS, "t.pikes") == rows(WAKERS)
    for trace in "t.etl", "t.pikes":
        assert {each["provider"] for each in events(trace)} <= {"Windows Kernel", "Pikes-Cpu"}
    pikes("export", "t.etl", "--where", "event ~ 'DiskIo*'", "--as", "pikes", "-o", "cut.pikes")
    counts = "select (select count(*) from io), (select count(*) from faults)"
    assert rows(counts, "cut.pikes") == [(1, 0)]


@pytest.mark.release_only
def test_a_converted_sample_is_the_same_kind_of_event_as_a_recorded_one():
    def kinds(trace):
        keys = "provider", "provider_guid", "event", "id", "version", "level", "keywords"
        samples = events(trace, "--where", "event == 'Sample'")
        return {(*(each[key] for key in keys), *each["fields"]) for each in samples}

    pikes("export", write(sample(MS, 0x1000, 24)), "--as", "pikes", "-o", "converted.pikes")
    spin = "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"
    record(*spin, options=["--cpu"])
    assert kinds("converted.pikes") == kinds("trace.pikes") != set()


@pytest.mark.release_only
def test_the_corpus_agrees_with_microsofts_reader():
    trace = corpus("etl/net.4.5.2.x64.etl")
    baseline = corpus("etl/net.4.5.2.x64.baseline.txt").read_text()
    disks = "select tid, bytes, duration_ms, path from io where kind = 'disk' and operation"
    ending = "order by time_ns + duration_ns"
    for name, size, count, query in [
        ("DiskIO/Read", "TransferSize", 1208, f"{disks} = 'read' {ending}"),
        ("DiskIO/Write", "TransferSize", 21, f"{disks} = 'write' {ending}"),
        (
            "HardFault",
            "ByteCount",
            153,
            f"select tid, bytes, duration_ms, path from faults {ending}",
        ),
    ]:
        found = rows(query, trace)
        lines = re.findall(rf"^EVENT .*/{name} .*", baseline, re.M)
        assert (len(found), len(lines)) == (count, 5)
        for line, (tid, moved, duration, path) in zip(lines, found, strict=False):
            theirs = dict(re.findall(r"(\w+)=([^;]*);", line))
            assert (tid, moved) == (int(theirs["TID"]), int(theirs[size].replace(",", "")))
            assert duration == approx(float(theirs["ElapsedTimeMSec"]), abs=0.001)
            assert path.startswith(theirs["FileName"].removesuffix("..."))
    query = "select ppid, command, status, peak_rss, cpu_time_ms from processes where pid = 3676"
    assert rows(query, trace) == [(3508, "Test.x64.exe", 0, 18_219_008, approx(5129, rel=0.03))]
