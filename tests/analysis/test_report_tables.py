"""Planted answers for regions, waits and events, and the known ones of a Windows profile."""

from harness import BUILD, corpus, info
from planted import APP, MS, Trace
from reports import document, figures, report, rows, text

OTHER = (10, 12, 1, "app", "other")
START, STOP = 1, 2


def durations(by="fields.path", *arguments):
    return figures("--table", "regions", "--by", by, *arguments, of="total_ms")


def test_regions_pair_by_nesting_and_by_activity():
    trace = Trace()
    for time, opcode, thread, activity, path in [
        (0, START, APP, 0, "outer"),
        (1, START, APP, 0, "inner"),
        (2, START, OTHER, 0, "beside"),
        (4, STOP, APP, 0, ""),
        (10, STOP, APP, 0, ""),
        (11, STOP, OTHER, 0, ""),
        (20, START, APP, 1, "first"),
        (21, START, APP, 2, "second"),
        (22, STOP, APP, 3, ""),
        (25, STOP, OTHER, 1, ""),
        (28, STOP, APP, 2, ""),
        (30, START, APP, 0, "never"),
    ]:
        trace.event(time * MS, "Request", opcode, thread, activity, path=path)
    trace.event(40 * MS, "LoadStart")
    trace.event(41 * MS, "Restart")
    trace.event(42 * MS, "LoadStop")
    trace.write(BUILD)
    assert durations() == {"outer": 10, "inner": 3, "beside": 9, "first": 5, "second": 7, "": 2}
    assert durations("name") == {"Request": 34, "Load": 2}
    assert durations("fields.path", "--from", "1ms", "--to", "3ms") == {"inner": 3, "beside": 9}
    assert durations("name", "--where", "fields.path ~ '*er' && duration < 5ms") == {"Request": 3}
    notes = ["1 start had no stop: Request", "1 stop had no start: Request"]
    assert document("--table", "regions")["notes"] == notes
    assert notes[0] in text() and notes[1] in report("--view", "regions", "--format", "csv").stderr


def test_lost_events_do_not_pair_scopes_wrongly():
    trace = Trace()
    trace.event(0, "Work", START, path="outer")
    trace.event(1 * MS, "Work", START, path="its stop is lost")
    trace.event(9 * MS, "Work", STOP, duration_ns=2 * MS)
    trace.event(10 * MS, "Work", STOP, duration_ns=10 * MS)
    trace.write(BUILD)
    assert durations() == {"outer": 10, "": 2}


def test_percentiles_are_exact_and_then_close():
    for count, margin in (1000, 0), (70_000, 0.002):
        trace = Trace()
        for i in range(count):
            trace.event(i, "Size", size=1 + i * 7919 % count)
        trace.write(BUILD)
        show = "p50(fields.size),p99.9(fields.size),max(fields.size),sum(fields.size)"
        median, high, most, total = map(
            int, list(rows("--by", "event", "--show", show)[0].values())[1:]
        )
        assert abs(median - count // 2) <= margin * count / 2
        assert abs(high - count * 999 // 1000) <= margin * count
        assert (most, total) == (count, count * (count + 1) // 2)


def test_waits_are_cut_to_the_range_and_spread_over_time():
    trace = Trace()
    trace.wait(5 * MS, 20 * MS, ["main", "read"])
    trace.wait(30 * MS, 2 * MS, ["main", "work"], reason=1)
    trace.event(40 * MS, "End")
    trace.write(BUILD)
    assert figures("--by", "reason", of="weight_ms") == {"blocked": 20, "preempted": 2}
    cut = figures(
        "--table", "waits", "--by", "function", "--from", "20ms", "--to", "31ms", of="weight_ms"
    )
    assert cut == {"read": 5, "work": 1}
    assert document("--view", "waits-over-time", "--step", "10ms")["rows"][0]["series"] == [
        5,
        10,
        5,
        2,
    ]


def test_the_table_follows_the_columns_and_the_trace():
    trace = Trace()
    for size in 9, 10, 10:
        trace.event(size, "Put", START if size == 9 else STOP, size=size)
    trace.write(BUILD)
    assert document("--by", "process")["table"] == "events"
    trace.sample(MS, ["main"])
    trace.write(BUILD)
    assert document("--by", "process")["table"] == "cpu"
    assert figures("--by", "provider") == {"Shop": 3, "Pikes-Cpu": 1}
    found = document("--by", "fields.size", "--sort", "fields.size")["rows"]
    assert [list(row.values()) for row in found] == [[None, 1], [9, 1], [10, 2]]
    assert "record with --waits" in report("--view", "waits").stderr


def test_a_windows_profile():
    path = corpus("etl/net.4.5.2.x64.etl")
    found = document(path, "--by", "process,pid,context,module")["rows"]

    def count(**keys):
        return sum(row["count"] for row in found if keys.items() <= row.items())

    assert count() == sum(row["weight_ms"] for row in found) == 79528
    assert (count(context="softirq"), count(context="hardirq")) == (107, 28)
    assert count(process="Idle", context="kernel") == 73208
    assert count(process="Test.x64.exe", pid=3676) == 5129
    assert (count(pid=1632), count(pid=980)) == (283, 132)
    # Seven of these come before the rundown names their thread.
    assert count(process="PerfView.exe", pid=3988) == 349 + 7
    assert (count(pid=3676, module="clr.dll"), count(pid=3676, module="clrjit.dll")) == (315, 110)
    screen = text(path)
    assert "6,320 samples, 6.32 s; without 73,208 idle" in screen and "Test.Program.Main" in screen
    # Each of its seven tables has a short section.
    assert len(screen.splitlines()) <= 90
    assert max(len(section.splitlines()) for section in screen.split("\n\n")) <= 16
    assert sum(figures(path, "--view", "dpc-isr", "--by", "context").values()) == 135


def test_events_of_a_windows_trace_are_counted_as_info_counts_them():
    path = corpus("etl/gcevents.etl")
    counts = {provider["name"]: provider["events"] for provider in info(path)["providers"]}
    assert figures(path, "--table", "events", "--by", "provider") == counts
