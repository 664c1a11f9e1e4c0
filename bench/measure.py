"""What every benchmark uses: building programs, timing them, and reporting against a target."""

import os
import platform
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
PIKES = BUILD / "pikes"
PROGRAMS = ROOT / "bench" / "programs"

Word = str | Path | int


@dataclass
class Run:
    seconds: float
    output: str
    errors: str


def execute(*command: Word, keep_output: bool = True, env: dict[str, str] | None = None) -> Run:
    """Runs a command, which must succeed. `env` adds to the environment."""
    start = time.perf_counter()
    result = subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | (env or {}),
        text=True,
        timeout=600,
    )
    seconds = time.perf_counter() - start
    if result.returncode:
        raise RuntimeError(f"{command} failed: {result.stderr}")
    return Run(seconds, result.stdout or "", result.stderr)


def peak_megabytes(*command: Word) -> float:
    """Through GNU time: a child of this process would start with our own peak."""
    errors = execute("/usr/bin/time", "-f", "%M", *command, keep_output=False).errors
    return int(errors.split()[-1]) / 1024


def compile_program(folder: Path, source: str, *flags: Word) -> Path:
    output = folder / Path(source).stem
    includes = [f"-I{path}" for path in (ROOT / "include", PROGRAMS, folder)]
    execute(
        "gcc",
        "-O2",
        "-D_GNU_SOURCE",
        "-pthread",
        *includes,
        PROGRAMS / source,
        *flags,
        "-o",
        output,
    )
    return output


def compile_with_pikes(folder: Path, source: str, *flags: Word) -> Path:
    """With the header of bench.man, and the shared library, as most programs would be."""
    execute(PIKES, "manifest", "compile", PROGRAMS / "bench.man", "-o", folder)
    return compile_program(folder, source, f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", *flags, "-lpikes")


@dataclass
class Times:
    best: float
    median: float

    def text(self, unit: str, digits: int = 1) -> str:
        return f"{self.median:.{digits}f} {unit} (best {self.best:.{digits}f})"


def times_of(samples: Sequence[float]) -> Times:
    return Times(min(samples), statistics.median(samples))


def take_turns(rounds: int, *measurements: Callable[[], float]) -> list[Times]:
    """Takes the measurements in turn, so that a slow moment of the machine falls on them all."""
    samples = [[measure() for measure in measurements] for _ in range(rounds)]
    return [times_of(column) for column in zip(*samples, strict=True)]


def medians(rounds: int, *measurements: Callable[[], float]) -> list[float]:
    return [times.median for times in take_turns(rounds, *measurements)]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = model[1] if model else platform.machine()
    return f"{name}, {os.cpu_count()} processors, Linux {platform.release()}"


class Report:
    """Prints a Markdown table, a row at a time."""

    def __init__(self, part: str = "") -> None:
        self.part = part
        self.print_cells(["Measure", "pikes", "Compared with", "Ratio", "Target", "Met"])
        self.print_cells(["---"] * 6)

    def run_parts(self, parts: dict[str, Callable[[], None]]) -> None:
        """Runs them all, or the one that the command line names after a dot."""
        if self.part and self.part not in parts:
            raise SystemExit(f"dev: no part is called {self.part}; try {', '.join(parts)}")
        for name in [self.part] if self.part else parts:
            parts[name]()

    @staticmethod
    def print_cells(cells: Sequence[str]) -> None:
        print("| " + " | ".join(cells) + " |", flush=True)

    def row(
        self,
        measure: str,
        ours: str,
        beside: str,
        ratio: float,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        target = met = ""
        if at_most is not None:
            target, met = f"at most {at_most:.3g}", "yes" if ratio <= at_most else "**no**"
        if at_least is not None:
            target, met = f"at least {at_least:.3g}", "yes" if ratio >= at_least else "**no**"
        self.print_cells([measure, ours, beside, f"{ratio:.3g}", target, met])
