"""What recording the operating system's work costs a program, beside the peers."""

from pathlib import Path

from measure import PIKES, Report, Word, medians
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


def run(folder: Path, report: Report) -> None:
    report.run_parts({"memory": lambda: measure_workloads(folder, report)})
