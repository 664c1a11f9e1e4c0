"""Each command's processor time and peak memory on an input, and on one ten times as large."""

import os
import resource
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import PIKES, Report, compile_program, compile_with_pikes

ROUNDS = 2
# Ten times the work, with room for sorting it and for caches that it no longer fits in.
MOST_GROWTH = 13
# What does not follow the input still has buffers that a small one does not fill.
MOST_FLAT_GROWTH = 2

READERS = ["info", "report", "view --html OUT"]
PROFILES = [f"export --as {form} -o OUT" for form in ("pprof", "folded", "speedscope")]
EXPORTS = [f"export --as {form} -o OUT" for form in ("perfetto", "parquet", "pikes")]
DATABASE = "export --as sqlite -o OUT"


@dataclass
class Input:
    """Something that a trace can have more of. Memory may follow it only if `takes_memory`."""

    count: int
    options: str  # of the recording
    program: str
    readers: list[str]
    checkers: tuple[str, ...] = ()  # these run the program themselves
    takes_memory: bool = False


INPUTS = {
    "events": Input(
        300_000,
        "",
        "pikes_writer COUNT 1 random",
        [
            *READERS,
            "dump",
            "dump --format jsonl",
            "dump --where fields.status==-1",
            "report --by fields.path",
            "sql \"select fields ->> 'path', count(*) from events group by 1\"",
            "sql 'select count(*) from (select tid from events limit -1)'",
            *EXPORTS,
        ],
    ),
    "regions": Input(100_000, "", "pikes_scope COUNT 1", [*READERS, *EXPORTS, DATABASE]),
    "calls": Input(100_000, "--calls add_up", "calls COUNT", [*READERS, *EXPORTS]),
    "reads": Input(100_000, "--syscalls", "reads COUNT", [*READERS, "dump", *EXPORTS]),
    "allocations": Input(
        300_000,
        "--heap",
        "allocations COUNT 0",
        [*READERS, "leaks", "report --view heap-peak", *PROFILES, *EXPORTS],
        ("verifier",),
    ),
    "stacks": Input(
        10_000,
        "--heap",
        "grow stacks COUNT",
        [
            *READERS,
            "leaks",
            "report --view heap-leaks",
            "sql 'select count(*) from heap join frames using (stack_id)'",
            *PROFILES,
            *EXPORTS,
        ],
        takes_memory=True,
    ),
    "objects": Input(
        30_000, "--refs Widget", "grow objects COUNT", [*READERS, "refs"], takes_memory=True
    ),
    **{
        name: Input(
            count,
            "--heap",
            f"grow {name} COUNT",
            [*READERS, "dump", "leaks", "report --by pid,tid", *EXPORTS],
            ("verifier",),
            takes_memory=True,
        )
        for name, count in (("threads", 10_000), ("processes", 200))
    },
}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(folder: Path, command: str) -> tuple[float, float]:
    """The least processor time and peak megabytes. Status 1 is for the leaks that are planted."""
    seconds, megabytes = [], []
    for _ in range(ROUNDS):
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        words = shlex.split(command.replace("OUT", "out/x"))
        words = ["/usr/bin/time", "-f", "%M", str(PIKES), *words]
        before = processor_seconds()
        result = subprocess.run(
            words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=600
        )
        if result.returncode and not command.startswith(("leaks", "refs")):
            raise RuntimeError(f"{command} failed: {result.stderr.decode()}")
        seconds.append(processor_seconds() - before)
        megabytes.append(int(result.stderr.split()[-1]) / 1024)
    return min(seconds), min(megabytes)


def measure(folder: Path, report: Report, name: str, given: Input) -> None:
    program = "./" + given.program
    commands = {"record": f"record -o TRACE {given.options} -- {program}"}
    commands |= {checker: f"{checker} -- {program}" for checker in given.checkers}
    commands |= {reader: f"{reader} TRACE" for reader in given.readers}
    for title, command in commands.items():
        (time, memory), (more_time, more_memory) = (
            cost(folder, command.replace("COUNT", str(count)).replace("TRACE", f"{count}.pikes"))
            for count in (given.count, 10 * given.count)
        )
        row = f"`{title}`, {10 * given.count:,} {name}"
        beside = "for a tenth"
        growth = more_time / time
        report.row(row, f"{more_time:.2f} s", f"{time:.3f} s {beside}", growth, MOST_GROWTH)
        most = MOST_GROWTH if given.takes_memory else MOST_FLAT_GROWTH
        growth = more_memory / memory
        report.row(row, f"{more_memory:.0f} MB", f"{memory:.0f} MB {beside}", growth, most)


def run(folder: Path, report: Report) -> None:
    os.environ["PIKES_RUNTIME_DIR"] = str(folder / "runtime")
    for source in "allocations.c", "calls.c", "reads.c":
        compile_program(folder, source)
    for source in "pikes_writer.c", "pikes_scope.c", "grow.c":
        compile_with_pikes(folder, source, "-g")
    report.run_parts(
        {name: partial(measure, folder, report, name, given) for name, given in INPUTS.items()}
    )
