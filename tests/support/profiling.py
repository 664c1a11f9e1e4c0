"""The ways to run the recorder, and sums over what it recorded."""

import collections
import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import PIKES, run, wait_until

CUT = "[incomplete]"


REFUSALS = {}


def need_perf_events(*prefix):
    """Asks once for each way to run the recorder, whatever the test's folder."""
    way = tuple(word for word in prefix if str(Path.cwd()) not in str(word))
    if way not in REFUSALS:
        command = [*prefix, PIKES, "record", "--cpu", "-o", "/dev/null", "true"]
        result = run(*command, status=None, env=os.environ | {"PIKES_SAMPLER": "perf"})
        REFUSALS[way] = result.returncode and result.stderr
    if REFUSALS[way]:
        assert re.search("refused|perf_event_open|locked memory|setpriv|prlimit", REFUSALS[way])
        pytest.skip(REFUSALS[way])


def need_perf(*words):
    is_there = shutil.which("perf") and Path("/proc/sys/kernel/perf_event_paranoid").exists()
    if not is_there or run(*perf_record(*words, "true"), status=None).returncode:
        pytest.skip("perf cannot record here")


def run_profiler(*words, **options):
    """A user's profilers share one allowance of locked memory, which another may have taken."""
    result = run(*words, status=None, **options)
    perf_failed = "perf" in words and result.returncode == 255
    if perf_failed or "too little locked memory" in str(result.stderr):
        pytest.skip(f"no room for perf events: {result.stderr}")
    assert result.returncode == 0, result.stderr
    return result


def perf_record(*words, output="perf.data"):
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    event = "cpu-clock:u" if os.geteuid() and level > 1 else "cpu-clock"
    return ["perf", "record", "-q", "-N", "-e", event, "-F", 1000, "-o", output, *words]


def ordinary_user(*limits):
    """Words that run a command with no right to the kernel, but with a way to the test's files."""
    words = ["prlimit", *limits] if limits else []
    if os.geteuid():
        return words
    words += ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    words += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    return [*words, "env", f"PIKES_RUNTIME_DIR={Path.cwd()}/.ordinary"]


@contextlib.contextmanager
def own_cgroup():
    """A new cgroup inside the test's own."""
    mount = re.search(r" (\S+) cgroup2 ", Path("/proc/mounts").read_text())
    own = re.search(r"^0::(.*)$", Path("/proc/self/cgroup").read_text(), re.M)
    if os.geteuid() or not mount or not own:
        pytest.skip("needs root and cgroup2")
    try:
        folder = Path(tempfile.mkdtemp(prefix="pikes-test-", dir=mount[1] + own[1]))
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    try:
        options = ["-a", "--cpu", "--cgroup", folder, "--duration", "1ms", "-o", "/dev/null"]
        if (result := run(PIKES, "record", *options, status=None)).returncode:
            assert re.search("refused|perf_event_open|not a cgroup", result.stderr)
            pytest.skip(result.stderr)
        yield folder
    finally:
        wait_until(lambda: "populated 0" in (folder / "cgroup.events").read_text())
        folder.rmdir()


def inside(cgroup):
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup]


def functions(event):
    return [frame["function"] for frame in event.get("stack") or []]


def only(name, events):
    return [event for event in events if event["event"] == name]


def milliseconds(events, *within):
    """Of the samples and waits whose stacks have all these functions."""
    fields = [event["fields"] for event in events if set(within) <= set(functions(event))]
    return sum(each.get("weight_ns", 0) + each.get("duration_ns", 0) for each in fields) / 1e6


def shares(samples, key):
    """In percent."""
    weights = collections.Counter()
    for sample in samples:
        weights[key(sample)] += sample["fields"]["weight_ns"]
    return collections.Counter({k: 100 * v / weights.total() for k, v in weights.items()})
