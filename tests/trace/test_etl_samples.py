"""Windows's samples and context switches, as the tables cpu and waits show them."""

import csv

import pytest
from etl import KERNEL, buffer, interval, log, sample, save, stack, switch, thread
from harness import corpus, pikes
from windows_images import Library

MS = 10_000  # in the trace's ticks, and in the units of an interval


def report(trace, table, columns, *options):
    result = pikes("report", trace, "--table", table, "--by", columns, "--format=csv", *options)
    return {
        ",".join(row[column] for column in columns.split(",")): (
            int(row["count"]),
            float(row["weight_ms"]),
        )
        for row in csv.DictReader(result.stdout.splitlines())
    }


def trace(*records):
    return save(log(*map(buffer, (thread(1, 3, 20, 24), thread(1, 3, 20, 28), *records))))


def test_a_sample_weighs_the_interval_of_its_moment():
    path = trace(
        sample(2, 1, 24),
        interval(3, 73, 2 * MS, 9 * MS),
        interval(4, 73, 65536, source=2),
        interval(10, 72, MS // 8, 2 * MS),
        sample(20, 1, 28, count=4),  # its count is no weight
    )
    assert report(path, "cpu", "tid") == {"24": (1, 2.0), "28": (1, 0.125)}
    assert report(path, "cpu", "tid", "--from", "1500ns") == {"28": (1, 0.125)}
    assert report(trace(sample(2, 1, 24)), "cpu", "tid") == {"24": (1, 1.0)}
    path = trace(sample(2, 1, 24), interval(3, 72, MS, 4 * MS))
    assert report(path, "cpu", "tid") == {"24": (1, 4.0)}


@pytest.mark.parametrize(("bits", "high"), [(32, 1 << 31), (64, KERNEL)])
def test_flags_and_address_give_the_context(bits, high):
    places = [(high - 1 & 0x7FFFFFFF, 0x58), (high, 0x58), (high, 1), (high, 2), (high, 3)]
    path = trace(*(sample(5, address, 24, bits, flags) for address, flags in places))
    counts = {context: count for context, (count, _) in report(path, "cpu", "context").items()}
    assert counts == {"user": 1, "kernel": 1, "softirq": 1, "hardirq": 2}


def test_a_wait_runs_from_one_switch_to_the_next():
    path = trace(
        switch(1 * MS, 0, 24),
        switch(2 * MS, 24, 28),
        switch(5 * MS, 28, 24, state=1),
        stack(5 * MS + 1, 5 * MS, 20, 24, 7),
        switch(12 * MS, 24, 28, state=4),
        switch(13 * MS, 28, 0),
        switch(20 * MS, 0, 24),
    )
    assert report(path, "waits", "tid,reason") == {"24,blocked": (1, 3), "28,preempted": (1, 7)}


def test_sections_are_the_coff_groups_of_a_pdb_or_those_of_an_image():
    library = Library("out")
    path = library.trace(library.functions[name].start for name in ("leaf", "cold", "paged"))
    for symbols, cold in ((library.pdb, ".text$cold"), (library.dll, ".text")):
        found = report(path, "cpu", "section,function", "--symbols", symbols)
        assert set(found) == {".text,leaf", f"{cold},cold", "PAGE,paged"}


def test_a_real_profile_has_its_known_numbers():
    path = corpus("etl/net.4.5.2.x64.etl")
    found = report(path, "cpu", "process,context")
    assert all(count == weight for count, weight in found.values())

    def total(part):
        return sum(count for key, (count, _) in found.items() if part in key)

    assert (total(""), total("Idle,kernel")) == (79528, 73208)
    assert (total(",softirq"), total(",hardirq")) == (107, 28)
    assert [total(name) for name in ("Test.x64.exe", "MsMpEng.exe", "dwm.exe")] == [5129, 283, 132]
    modules = report(path, "cpu", "module", "--where", "pid == 3676")
    assert (modules["clr.dll"][0], modules["clrjit.dll"][0]) == (315, 110)
