"""--counter samples by any perf event. The peers are perf stat and perf report."""

import os
import re
from pathlib import Path

import pytest
from harness import PIKES, pikes, program, run, sql
from profiling import need_perf, need_perf_events, ordinary_user, perf_record

PAGES = (40 << 20) // os.sysconf("SC_PAGESIZE")


def planted():
    return [program("processes/planted.c"), "use=40"]


def weights(by, path="trace.pikes"):
    query = f"select {by} as name, sum(weight) as weight from counter group by 1"
    return dict(sql(query, path))


def with_tracefs():
    """A prefix for a command that has tracefs, in a mount namespace of its own."""
    script = 'mount -t tracefs nodev /sys/kernel/tracing 2>/dev/null; exec "$@"'
    prefix = ["unshare", "-m", "sh", "-c", script, "sh"]
    if run(*prefix, "test", "-r", "/sys/kernel/tracing/events/sched", status=None).returncode:
        pytest.skip("tracepoints may not be read")
    return prefix


@pytest.mark.release_only
@pytest.mark.parametrize("options", [[], ["--counter-period", 500]], ids=["usual", "period"])
def test_faults_go_to_their_function_and_add_up_to_what_perf_stat_counts(options):
    user = ordinary_user()
    need_perf_events(*user)
    run(*user, PIKES, "record", "--counter", "page-faults", *options, "--", *planted())
    by_function = weights("function")
    assert by_function["touch_pages"] > 0.7 * PAGES
    assert any("main;touch_pages" in stack for stack in weights("stack"))
    need_perf()
    counted = run("perf", "stat", "-x,", "-e", "page-faults:u", *planted()).stderr
    assert sum(by_function.values()) == pytest.approx(int(counted.split(",")[0]), rel=0.01)


def test_a_tracepoint_is_counted_exactly_beside_another_counter():
    counters = ["--counter", "sched:sched_process_exec", "--counter", "minor-faults:u"]
    script = "/bin/true; /bin/true; /bin/true; :"
    run(*with_tracefs(), PIKES, "record", *counters, "--", "sh", "-c", script)
    found = weights("counter")
    assert found["sched:sched_process_exec"] == 4 and found["minor-faults:u"] > 100


def test_hardware_is_sampled_or_said_to_be_absent():
    need_perf_events()
    result = pikes("record", "--counter", "instructions", "--", *planted(), status=None)
    if result.returncode:
        assert re.search("--counter instructions: this machine", result.stderr)
        pytest.skip("no hardware counters")
    assert weights("counter")["instructions"] > PAGES


@pytest.mark.release_only
def test_a_report_of_a_counter_adds_no_faults_of_its_own():
    need_perf_events(*ordinary_user())
    options = ["--counter", "page-faults", "--counter-period", "1", "--view", "counter-functions"]
    said = run(*ordinary_user(), PIKES, "report", *options, "--format", "csv", "--", "true").stdout
    assert "ld-linux" in said and "libpikes" not in said


def test_a_device_of_sysfs_takes_terms():
    need_perf_events()
    if not Path("/sys/bus/event_source/devices/software").exists():
        pytest.skip("no sysfs")
    pikes("record", "--counter", "software/config=2/u", "--", *planted())
    assert weights("counter")["software/config=2/u"] >= PAGES


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["page-fault"], 'page-fault: there is no such event (did you mean "page-faults"?)'),
        (["L1-dcache-load-miss"], 'did you mean "L1-dcache-load-misses"'),
        (["zzzzzzzzzzzz"], "give one such as cache-misses"),
        (["nothing/event=1/"], "there is no such device"),
        (["cpu/event=1"], "as in cpu/event=0x3c"),
        (["cs", "--counter", "cs"], "is given twice"),
        (["cs", "--counter-period", "0"], "a number from 1"),
    ],
)
def test_a_wrong_name_is_explained(words, message):
    assert message in pikes("record", "--counter", *words, "--", "true", status=2).stderr


@pytest.mark.parametrize("name", ["sched:sched_swich", "sched_switch"])
def test_a_wrong_tracepoint_gets_a_suggestion(name):
    said = run(*with_tracefs(), PIKES, "record", "--counter", name, "--", "true", status=2).stderr
    assert 'did you mean "sched:sched_switch"' in said


@pytest.mark.release_only
def test_perf_data_has_the_totals_of_perf_report():
    need_perf()
    run(*perf_record("-g", "-e", "page-faults:u"), *planted(), "spin=30")
    text = run("perf", "report", "--stdio", "-i", "perf.data").stdout
    total = re.search(r"of event 'page-faults:u'\n# Event count \(approx.\): (\d+)", text)[1]
    assert weights("counter", "perf.data") == {"page-faults:u": int(total)}
    assert "touch_pages" in pikes("report", "--view", "counter-functions", "perf.data").stdout
