"""A large trace reads the same with a second thread as on one processor, which gets none."""

import os
import struct
from pathlib import Path

import pytest
from harness import BUILD, PIKES, run
from planted import MS, SAMPLE, Trace

EVENTS = 1_100_000


def on_each(*words):
    first = min(os.sched_getaffinity(0))
    alone = run("taskset", "-c", str(first), PIKES, *words, status=None)
    helped = run(PIKES, *words, status=None)
    assert (helped.returncode, helped.stderr) == (alone.returncode, alone.stderr)
    assert helped.stdout == alone.stdout
    return helped


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two processors")
def test_events_ranges_and_damage_are_the_same():
    trace = Trace()
    for thread in range(3):
        trace.thread((10, 11 + thread, thread, "app", f"worker{thread}"))
        trace.stack(["main", f"work{thread}"])
    kind = trace.kind("Pikes-Cpu", 1, 0, SAMPLE)
    trace.lines.append(f"R {EVENTS} {kind} {struct.pack('<QB', MS, 0).hex()}")
    path = Path(trace.write(BUILD))
    totals = ["report", "--by", "tid,function,time", "--show", "count", "--format", "csv", path]
    rows = on_each(*totals).stdout.splitlines()[1:]
    assert sum(int(row.split(",")[-1]) for row in rows) == EVENTS
    assert on_each("dump", "--format", "jsonl", "--from", "500ms", "--to", "510ms", path).stdout

    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    content[content.index(b"\xc1PKc", len(content) * 3 // 4) + 8] ^= 0xFF
    path.write_bytes(content)
    warnings = on_each(*totals).stderr
    assert "fails its checksum" in warnings and "damaged bytes" in warnings
