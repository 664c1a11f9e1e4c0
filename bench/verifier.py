"""The verifier beside the program alone, AddressSanitizer and valgrind, on the workloads."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import PIKES, ROOT, Report, Word, compile_program, execute, take_turns

WORKLOADS = ROOT.parent / "shared" / "corpus" / "workloads"
# valgrind needs minutes for the whole workloads, so its rows use a part of each.
PART = 5


def commands(folder: Path, part: int) -> dict[str, list[Word]]:
    """The one six-digit number in each workload is its count of rows."""
    for name in "orders.sql", "records.jq":
        text = (WORKLOADS / name).read_text()
        scaled = re.sub(r"\b\d{6}\b", lambda rows: str(int(rows[0]) // part), text)
        (folder / f"{part}-{name}").write_text(scaled)
    return {
        "sqlite3": ["sqlite3", ":memory:", f'.read "{folder / f"{part}-orders.sql"}"'],
        "jq": ["jq", "-n", "-f", folder / f"{part}-records.jq"],
    }


def seconds(*command: Word, env: dict[str, str] | None = None) -> float:
    return execute(*command, keep_output=False, env=env).seconds


def verifier(folder: Path, checks: str) -> list[Word]:
    return [PIKES, "verifier", "--checks", checks, "--format=json", "--report", folder / "r", "--"]


def memory_row(folder: Path, report: Report, name: str, checks: str, command: list[Word]) -> None:
    """Of the program's own process. Page tables, 16 bytes for each guarded block, are not in it."""
    timed: list[Word] = ["/usr/bin/time", "-f", "%M", "-o", folder / "peak", *command]
    peaks = []
    for before in list[Word](), verifier(folder, checks):
        seconds(*before, *timed)
        peaks.append(int((folder / "peak").read_text()) / 1024)
    alone, ours = peaks
    report.row(f"Peak memory, {name}", f"{ours:.0f} MB", f"alone {alone:.0f} MB", ours / alone)


def standard(folder: Path, report: Report, name: str, command: list[Word]) -> None:
    library = execute("gcc", "-print-file-name=libasan.so").output.strip()
    sanitizer = {"LD_PRELOAD": library, "ASAN_OPTIONS": "detect_leaks=0"}
    native, ours, theirs = take_turns(
        7,
        lambda: seconds(*command),
        lambda: seconds(*verifier(folder, "standard"), *command),
        lambda: seconds(*command, env=sanitizer),
    )
    figure, alone = ours.text("s", 2), f"alone {native.text('s', 2)}"
    report.row(f"`standard` on {name}", figure, alone, ours.median / native.median, at_most=1.2)
    beside = f"AddressSanitizer {theirs.text('s', 2)}"
    report.row("The same", figure, beside, ours.median / theirs.median)
    memory_row(folder, report, f"`standard` on {name}", "standard", command)


def every_block(folder: Path, report: Report, name: str, command: list[Word]) -> None:
    checks = "standard,special-pool"
    ours, theirs = take_turns(
        3,
        lambda: seconds(*verifier(folder, checks), *command),
        lambda: seconds("valgrind", *command),
    )
    what = f"a guard page on every block of 1/{PART} of {name}"
    beside, ratio = f"valgrind {theirs.text('s')}", theirs.median / ours.median
    report.row(f"Speed with {what}", ours.text("s"), beside, ratio, at_least=2.5)
    memory_row(folder, report, what, checks, command)


def million_blocks(folder: Path, report: Report) -> None:
    source = ROOT / "tests" / "programs" / "verifier" / "healthy.c"
    execute("gcc", "-O1", "-w", f"-I{ROOT}/include", source, "-o", folder / "healthy")
    time = seconds(*verifier(folder, "special-pool"), folder / "healthy", "hold", 1_000_000)
    guarded = json.loads((folder / "r").read_text())["processes"][0]["special"]
    ours = f"{guarded:,} in {time:.1f} s"
    report.row("Live blocks with a guard page", ours, "1,000,000", guarded / 1e6, at_least=1)


def threads(folder: Path, report: Report) -> None:
    """Each thread makes as many calls, so the times are equal if neither waits for the other."""
    count = 3_000_000
    command = [*verifier(folder, "standard"), compile_program(folder, "allocations.c"), count]
    one, two = take_turns(15, *(partial(seconds, *command, number) for number in (1, 2)))
    name, beside = "malloc and free in each of two threads", f"one thread {one.text('s', 3)}"
    report.row(name, two.text("s", 3), beside, two.median / one.median, at_most=1.2)


def short_processes(folder: Path, report: Report) -> None:
    script: list[Word] = ["sh", "-c", "for i in $(seq 100); do ls /; done"]
    checked = verifier(folder, "standard")
    alone, ours, untrapped = take_turns(
        5,
        lambda: 10 * seconds(*script),
        lambda: 10 * seconds(*checked, *script),
        lambda: 10 * seconds(*checked[:-1], "--trap-budget=0", "--", *script),
    )
    for name, times in ("One of 100 runs of ls", ours), ("The same with no traps", untrapped):
        report.row(name, times.text("ms"), f"alone {alone.text('ms')}", times.median / alone.median)


def run(folder: Path, report: Report) -> None:
    parts: dict[str, Callable[[], None]] = {}
    if WORKLOADS.exists():
        for name, command in commands(folder, 1).items():
            parts[name] = partial(standard, folder, report, name, command)
        for name, command in commands(folder, PART).items():
            parts[f"guarded-{name}"] = partial(every_block, folder, report, name, command)
    else:
        print("The workloads' rows need the corpus beside this checkout.")
    parts["threads"] = partial(threads, folder, report)
    parts["short"] = partial(short_processes, folder, report)
    parts["million"] = partial(million_blocks, folder, report)
    report.run_parts(parts)
