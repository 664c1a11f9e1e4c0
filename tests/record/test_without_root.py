"""Time in the kernel, and short waits, go to the functions that a program itself measures."""

import csv

import pytest
from harness import PIKES, events, info, pikes, program
from profiling import CUT, functions, need_perf_events, only, ordinary_user, run_profiler

pytestmark = pytest.mark.release_only


def milliseconds(table, where):
    words = ["--table", table, "--by", "process", "--format", "csv", "--where", where]
    rows = csv.DictReader(pikes("report", *words).stdout.splitlines())
    return sum(float(row["weight_ms"]) for row in rows)


def record(sampler, monkeypatch, *command):
    if sampler == "perf":
        need_perf_events(*ordinary_user())
    monkeypatch.setenv("PIKES_SAMPLER", sampler)
    return run_profiler(*ordinary_user(), PIKES, "record", "--cpu", "--waits", "--", *command)


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_each_function_has_its_share(sampler, monkeypatch):
    result = record(sampler, monkeypatch, program("cpu/calls.c"))
    truth = {
        name: tuple(map(float, ms)) for name, *ms in map(str.split, result.stdout.splitlines())
    }
    total = sum(running for running, _ in truth.values())
    ran = {name: milliseconds("cpu", f'stack ~ "*{name}*"') for name in truth}
    # A busy host adds time that the kernel does not charge.
    slack = 0.05 * total + info()["lost"] + max(sum(ran.values()) - total, 0)
    for name in "long_reads", "computing", "faulting":
        assert ran[name] == pytest.approx(truth[name][0], abs=slack), name
    # The program's own figure includes the hooks, which the profile leaves out.
    assert truth["brief_reads"][0] / 2 < ran["brief_reads"] < truth["brief_reads"][0] + slack
    assert milliseconds("cpu", 'stack ~ "pk_syscall_enter"') < 0.02 * total
    for name in "short_sleeps", "polling", "on_futex", "interrupted":
        waited = milliseconds("waits", f'stack ~ "*{name}*"')
        assert waited == pytest.approx(truth[name][1], rel=0.1, abs=slack / 2), name
    assert milliseconds("waits", 'thread == "sleeper" && stack ~ "*never_woken*"') > total / 2


def test_the_stubs_of_patches_do_not_pass_for_generated_code():
    need_perf_events(*ordinary_user())
    run_profiler(*ordinary_user(), PIKES, "record", "--cpu=8000", "--", program("cpu/forker.c"))
    assert milliseconds("cpu", 'stack ~ "*fork*"') > 0
    assert milliseconds("cpu", 'module == "[jit]"') == 0


def test_a_static_program_is_sampled_and_its_system_time_has_no_guessed_callers(monkeypatch):
    result = record("perf", monkeypatch, program("cpu/busy.c", "-static"), "kernel")
    assert "statically" not in result.stderr
    stacks = [functions(sample) for sample in only("Sample", events())]
    assert any("in_user_mode" in stack for stack in stacks)
    assert all(
        stack == ["[kernel]", CUT] for stack in stacks if "[kernel]" in stack[:1] and len(stack) < 5
    )


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_a_program_with_its_own_signals_sees_no_change(sampler, monkeypatch):
    flags = ["-D_GNU_SOURCE", "-Wl,-z,now"]
    record(sampler, monkeypatch, program("stacks/burn.c", *flags), "own_signals")


def test_timers_keep_the_wait_that_the_end_of_the_duration_cuts_short(monkeypatch):
    monkeypatch.setenv("PIKES_SAMPLER", "timer")
    pikes("record", "--waits", "--duration", "500ms", "--", "sleep", "100")
    assert milliseconds("waits", 'stack ~ "*nanosleep*"') > 0


def test_timers_give_short_bursts_their_own_time(monkeypatch):
    truth = float(record("timer", monkeypatch, program("cpu/calls.c"), "bursts").stdout)
    short, long, unknown = (
        milliseconds("cpu", f'stack ~ "*{name}*"')
        for name in ("short_burst", "long_burst", "incomplete")
    )
    assert 100 * long / (short + long + unknown) == pytest.approx(100 - truth, abs=10)
