"""Heap tracing beside heaptrack: in a loop, on the corpus's workloads, and with many children."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import (
    PIKES,
    ROOT,
    Report,
    Times,
    Word,
    compile_program,
    execute,
    peak_megabytes,
    take_turns,
)

WORKLOADS = ROOT.parent / "shared" / "corpus" / "workloads"
COMMANDS: dict[str, list[Word]] = {
    "sqlite3": ["sqlite3", ":memory:", f'.read "{WORKLOADS / "orders.sql"}"'],
    "jq": ["jq", "-n", "-f", WORKLOADS / "records.jq"],
}


def seconds(*command: Word) -> float:
    return execute(*command, keep_output=False).seconds


def added(times: Times, alone: Times, scale: float = 1) -> Times:
    return Times((times.best - alone.best) * scale, (times.median - alone.median) * scale)


def loop(folder: Path, report: Report) -> None:
    """Once a program has had a thread, each event also has a fence."""
    count = 3_000_000
    program = compile_program(folder, "allocations.c")
    for threads, where in (0, "with no threads"), (1, "in a thread"):
        command: list[Word] = [program, count, threads]
        alone, *traced = take_turns(
            15,
            partial(seconds, *command),
            partial(
                seconds, PIKES, "record", "--heap", "-o", folder / "loop.pikes", "--", *command
            ),
            partial(seconds, "heaptrack", "-o", folder / "heaptrack-loop", *command),
        )
        ours, theirs = (added(times, alone, 1e9 / count) for times in traced)
        name, beside = f"Time added to a malloc and free, {where}", f"heaptrack {theirs.text('ns')}"
        report.row(name, ours.text("ns"), beside, ours.median / theirs.median, at_most=0.15)


def children(folder: Path, report: Report) -> None:
    program = compile_program(folder, "forking.c")
    check: list[Word] = [PIKES, "leaks", "--", program, 500_000]
    none, many = [*check, 0], [*check, 100]
    first, all_of_them = take_turns(3, lambda: seconds(*none), lambda: seconds(*many))
    each = added(all_of_them, first, 1000 / 100)
    name, beside = (
        "Check of a child with 500,000 blocks",
        f"its parent {first.median * 1000:.0f} ms",
    )
    report.row(name, each.text("ms"), beside, each.median / 1000 / first.median)
    least, most = peak_megabytes(*none), peak_megabytes(*many)
    name, beside = "Memory of that with 100 children", f"with none {least:.0f} MB"
    report.row(name, f"{most:.0f} MB", beside, most / least, at_most=1.2)


def program_megabytes(folder: Path, before: list[Word], command: list[Word]) -> float:
    """The program's own peak, with the pages of the buffer that it touched."""
    seconds(*before, "/usr/bin/time", "-f", "%M", "-o", folder / "peak", *command)
    return int((folder / "peak").read_text()) / 1024


def measure_workload(folder: Path, report: Report, name: str, command: list[Word]) -> None:
    trace = folder / f"{name}.pikes"
    record: list[Word] = [PIKES, "record", "--heap", "-o", trace, "--"]
    native, *traced = take_turns(
        7,
        lambda: seconds(*command),
        lambda: seconds(*record, *command),
        lambda: seconds("heaptrack", "-o", folder / f"heaptrack-{name}", *command),
    )
    ours, theirs = (added(times, native) for times in traced)
    report.row(
        f"Time added to {name}, which takes {native.median:.2f} s",
        ours.text("s", 2),
        f"heaptrack {theirs.text('s', 2)}",
        ours.median / theirs.median,
        at_most=1 / 3,
    )

    their_trace = next(folder.glob(f"heaptrack-{name}.*"))
    leaks, peak, theirs = take_turns(
        7,
        lambda: seconds(PIKES, "leaks", trace),
        lambda: seconds(PIKES, "report", "--view", "heap-peak", trace),
        lambda: seconds("heaptrack_print", their_trace),
    )
    beside = f"heaptrack_print {theirs.text('s', 2)}"
    for what, ours, least in ("Leak report", leaks, 3), ("View heap-peak", peak, 2):
        ratio = theirs.median / ours.median
        report.row(f"{what} of {name}", ours.text("s", 3), beside, ratio, at_least=least)

    alone = program_megabytes(folder, [], command)
    recorded = program_megabytes(folder, record, command)
    report.row(
        f"Peak memory of {name}",
        f"{recorded:.1f} MB",
        f"alone {alone:.1f} MB",
        recorded / alone,
        at_most=1.25,
    )


def run(folder: Path, report: Report) -> None:
    parts: dict[str, Callable[[], None]] = {
        "loop": partial(loop, folder, report),
        "children": partial(children, folder, report),
    }
    if WORKLOADS.exists():
        for name, command in COMMANDS.items():
            parts[name] = partial(measure_workload, folder, report, name, command)
    else:
        print("The workloads' rows need the corpus beside this checkout.")
    report.run_parts(parts)
