"""The table engine on ten million samples, and SQL and Parquet beside it on as many events."""

import importlib
import os
import random
import struct
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from measure import (
    BUILD,
    PIKES,
    ROOT,
    Report,
    Word,
    compile_with_pikes,
    execute,
    medians,
    peak_megabytes,
)

SAMPLES = EVENTS = 10_000_000
ROUNDS = 15
PROCESSES, THREADS, STACKS = 4, 16, 2000  # the stacks of one thread


def write(path: Path, count: int) -> Path:
    """Each thread's stacks branch off one another, and are about 25 frames deep."""
    sys.path.append(str(ROOT / "tests" / "support"))
    planted = importlib.import_module("planted")
    trace, chance = planted.Trace(), random.Random(1)
    for thread in range(THREADS):
        process = thread % PROCESSES
        trace.thread((100 + process, 200 + thread, thread % 8, f"app{process}", f"worker{thread}"))
        stacks = [[f"start{thread}_{depth}" for depth in range(12)]]
        while len(trace.numbers["S"]) < (thread + 1) * STACKS:
            stack = chance.choice(stacks)[: chance.randint(12, 40)]
            stacks.append(
                stack + [f"f{chance.randrange(3000)}" for _ in range(chance.randint(1, 3))]
            )
            trace.stack(stacks[-1])
    kind = trace.kind("Pikes-Cpu", 1, 0, planted.SAMPLE)
    trace.lines.append(f"R {count} {kind} {struct.pack('<QB', planted.MS, 0).hex()}")
    trace.write(BUILD, path)
    return path


def samples(folder: Path, report: Report) -> None:
    large, small = (
        write(folder / "large.pikes", SAMPLES),
        write(folder / "small.pikes", SAMPLES // 10),
    )
    # This filter costs nothing, so dump only reads the events and their stacks.
    read = (PIKES, "dump", "--where", "false", large)
    group = (PIKES, "report", "--by", "process,thread,stack")
    reading, grouping, overview = medians(
        7,
        lambda: execute(*read).seconds,
        lambda: execute(*group, large).seconds,
        lambda: execute(PIKES, "report", large).seconds,
    )
    beside = f"{reading:.3f} s to read them"
    measure = f"Group 10 million samples by process, thread and stack ({THREADS * STACKS:,} groups)"
    report.row(measure, f"{grouping:.3f} s", beside, grouping / reading, at_most=2)
    report.row("The screen with no options", f"{overview:.3f} s", beside, overview / reading)
    most, less = peak_megabytes(*group, large), peak_megabytes(*group, small)
    report.row(
        "Memory to group them",
        f"{most:.0f} MB",
        f"{less:.0f} MB for a tenth",
        most / less,
        at_most=1.25,
    )


def timer(*command: Word) -> Callable[[], float]:
    return lambda: execute(*command, keep_output=False).seconds


@cache
def record_events(folder: Path) -> Path:
    """Each has a rising id, one of 1,024 statuses and one of 64 paths."""
    trace, writer = folder / "events.pikes", compile_with_pikes(folder, "pikes_writer.c")
    execute(PIKES, "record", "--on-full", "wait", "-o", trace, writer, EVENTS, 1, "random")
    return trace


def beside_report(folder: Path, report: Report, name: str, most: float, *words: Word) -> None:
    trace = record_events(folder)
    ours, reporting = medians(ROUNDS, timer(PIKES, *words, trace), timer(PIKES, "report", trace))
    beside = f"{reporting:.3f} s for `report`"
    report.row(name, f"{ours:.3f} s", beside, ours / reporting, at_most=most)


def sql(folder: Path, report: Report) -> None:
    for key in "fields ->> 'status'", "fields ->> 'path'", "tid":
        name = f"`sql`: group 10 million events by `{key}`"
        query = f"select {key}, count(*) from events group by 1"
        beside_report(folder, report, name, 3, "sql", query)


def parquet(folder: Path, report: Report) -> None:
    name = "`export --as parquet` of 10 million events"
    beside_report(folder, report, name, 6, "export", "--as", "parquet", "-o", folder / "dataset")


def processors(folder: Path, report: Report) -> None:
    allowed = [str(number) for number in sorted(os.sched_getaffinity(0))]
    traces = {"events": record_events(folder), "samples": write(folder / "large.pikes", SAMPLES)}
    for name, trace in traces.items():
        one, two = medians(
            ROUNDS,
            *(
                timer("taskset", "-c", ",".join(allowed[:n]), PIKES, "report", trace)
                for n in (1, 2)
            ),
        )
        row = f"`report` of 10 million {name} on two processors: speed"
        report.row(row, f"{two:.3f} s", f"{one:.3f} s on one", one / two, at_least=1.6)


def run(folder: Path, report: Report) -> None:
    parts = samples, sql, parquet, processors
    report.run_parts({part.__name__: partial(part, folder, report) for part in parts})
