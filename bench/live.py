"""What pikes costs a service that is running."""

from pathlib import Path

import causes
import joining
from measure import PIKES, Report, Word, compile_program, execute, take_turns


def timed_call(folder: Path, report: Report) -> None:
    calls = compile_program(folder, "calls.c", "-g")

    def nanoseconds(*tool: Word) -> float:
        return float(execute(*tool, calls, 2_000_000).output)

    uftrace: list[Word] = [
        "uftrace",
        "record",
        "-P",
        "add_up",
        "--no-libcall",
        "-d",
        folder / "data",
    ]
    alone, ours, theirs = take_turns(
        15,
        nanoseconds,
        lambda: nanoseconds(PIKES, "record", "--calls", "add_up", "-o", folder / "t.pikes", "--"),
        lambda: nanoseconds(*uftrace),
    )
    added, their_added = ours.median - alone.median, theirs.median - alone.median
    report.row(
        "Time added to a call by --calls",
        f"{added:.1f} ns (best {ours.best - alone.best:.1f})",
        f"uftrace {their_added:.1f} ns (best {theirs.best - alone.best:.1f})",
        added / their_added,
        at_most=1 / 3,
    )


def run(folder: Path, report: Report) -> None:
    report.run_parts(
        {
            "calls": lambda: timed_call(folder, report),
            "redis": lambda: joining.redis(folder, report),
            "causes": lambda: causes.run(folder, report),
            "holds": lambda: joining.holds(folder, report),
        }
    )
