"""The timers' samples add up to the time used, and the program cannot tell that they are taken."""

import pytest
from harness import BUILD, PROGRAMS, events, record, run

pytestmark = pytest.mark.release_only


@pytest.fixture(scope="module")
def burn(tmp_path_factory):
    output = tmp_path_factory.mktemp("burn") / "burn"
    flags = ["-O2", "-pthread", "-D_GNU_SOURCE", "-Wl,-z,now"]
    run("gcc", *flags, PROGRAMS / "stacks" / "burn.c", "-o", output)
    return output


def record_sampled(burn, way):
    agent = f"LD_PRELOAD={BUILD}/agents/libpikes-basic.so"
    return record("env", "PIKES_AGENTS=cpu", "PIKES_CPU_HZ=1000", agent, burn, way)


def sample(burn, way):
    """The samples, once their total is known to be the kernel's figure, less the hooks' time."""
    result = record_sampled(burn, way)
    samples = [event for event in events() if event["event"] == "Sample"]
    charged = int(result.stdout.split()[-1]) * 1000
    assert 0.9 * charged - 2e7 < weight(samples) < 1.05 * charged + 2e7
    return samples


def weight(samples, function=None):
    return sum(
        each["fields"]["weight_ns"]
        for each in samples
        if function in [None, *(frame["function"] for frame in each["stack"])]
    )


def test_shares_are_right_and_stacks_are_whole(burn):
    samples = sample(burn, "shares")
    for function, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        assert weight(samples, function) / weight(samples) == pytest.approx(share, abs=0.03)
    assert weight(samples, "_start") >= 0.97 * weight(samples)


def test_threads_that_live_for_a_moment_are_charged(burn):
    samples = sample(burn, "moments")
    assert weight(samples, "moment") > 0.8 * weight(samples)
    assert not weight(samples, "run_posix_thread")
    names = [event["event"] for event in events()]
    assert names.count("ThreadStart") == names.count("ThreadEnd") == 151


def test_fork_and_exec(burn):
    samples = sample(burn, "children")
    assert weight(samples, "ten") > 0.15e9 and weight(samples, "moment") > 0.15e9


def test_no_signal_is_pending_after_exec(burn):
    record_sampled(burn, "execs")
    assert [event["event"] for event in events()].count("ThreadStart") == 201


def test_the_programs_own_signals_and_masks(burn):
    assert weight(sample(burn, "own_signals"), "ten") > 0.07e9


def test_small_stacks(burn):
    assert weight(sample(burn, "small_stacks"), "ten") > 0.07e9


def test_the_timer_for_readers_of_their_clocks_interrupts_no_call(burn):
    record_sampled(burn, "clocks_and_naps")
