"""What recording the operating system's work costs a program, beside the peers."""

import os
from pathlib import Path

from measure import BUILD, PIKES, ROOT, Report, Word, compile_program, execute, medians, take_turns
from memory import COMMANDS, WORKLOADS, seconds


def measure_memory(folder: Path, report: Report, name: str, command: list[Word]) -> None:
    massif: list[Word] = ["valgrind", "--tool=massif", "--pages-as-heap=yes"]
    alone, ours = medians(
        11,
        lambda: seconds(*command),
        lambda: seconds(PIKES, "record", "--memory", "-o", folder / "memory.pikes", "--", *command),
    )
    theirs = seconds(*massif, f"--massif-out-file={folder / 'massif'}", *command)
    report.row(
        f"{name} with --memory",
        f"{ours:.2f} s",
        f"alone {alone:.2f} s; massif --pages-as-heap {theirs:.2f} s",
        ours / alone,
        at_most=1.05,
    )


def measure_workloads(folder: Path, report: Report) -> None:
    if WORKLOADS.exists():
        for name, command in COMMANDS.items():
            measure_memory(folder, report, name, command)
    else:
        print("The rows of --memory need the corpus beside this checkout.")


def measure_call(folder: Path, report: Report) -> None:
    reads = compile_program(folder, "reads.c")

    def nanoseconds(calls: int, *tool: Word) -> float:
        return float(execute(*tool, reads, calls).output)

    # perf mounts tracefs where it is absent, and leaves it, so it gets mounts of its own.
    perf: list[Word] = ["unshare", "--mount", "perf", "record", "-q", "-e", "raw_syscalls:*"]
    perf += ["-o", folder / "perf.data"]
    strace: list[Word] = ["strace", "-f", "-o", "/dev/null"]
    if os.geteuid():
        print("perf needs root for the tracepoints, so strace stands in for it.")
    alone, ours, theirs = take_turns(
        15,
        lambda: nanoseconds(500_000),
        lambda: nanoseconds(500_000, PIKES, "record", "--syscalls", "-o", folder / "t.pikes", "--"),
        lambda: nanoseconds(2000, *strace) if os.geteuid() else nanoseconds(200_000, *perf),
    )
    traced = theirs.median if os.geteuid() else nanoseconds(5000, *strace)
    added, their_added = ours.median - alone.median, theirs.median - alone.median
    perfs = "" if os.geteuid() else f"perf without stacks {their_added:.0f} ns; "
    report.row(
        f"Time added to a read of {alone.median:.0f} ns, with its stack",
        f"{added:.0f} ns",
        f"{perfs}strace {traced - alone.median:.0f} ns",
        added / their_added,
        at_most=0.25,
    )


def measure_build(folder: Path, report: Report) -> None:
    execute(ROOT / "scripts/real-programs.sh", BUILD / "real", "lua")
    sources = sorted((BUILD / "real/lua/source/src").glob("*.c"))
    make: list[Word] = ["make", "-sB", "-j2", "-C", folder, f"VPATH={sources[0].parent}"]
    # Debian's own build generates this header.
    (folder / "lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH "any"\n')
    make += ["CFLAGS=-O2 -g -I.", *(f"{source.stem}.o" for source in sources)]
    alone, ours = medians(
        5,
        lambda: seconds(*make),
        lambda: seconds(PIKES, "record", "--syscalls", "-o", folder / "t.pikes", "--", *make),
    )
    theirs = seconds("strace", "-f", "-o", "/dev/null", *make)
    report.row(
        f"make -j2 of Lua's {len(sources)} files with --syscalls",
        f"{ours:.2f} s",
        f"alone {alone:.2f} s; strace {theirs:.2f} s",
        ours / alone,
        at_most=1.1,
    )


def run(folder: Path, report: Report) -> None:
    report.run_parts(
        {
            "call": lambda: measure_call(folder, report),
            "build": lambda: measure_build(folder, report),
            "memory": lambda: measure_workloads(folder, report),
        }
    )
