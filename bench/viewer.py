"""The viewer in Chromium on ten million samples, and the memory that its tool takes."""

import contextlib
import json
from functools import partial
from pathlib import Path

from measure import BUILD, PIKES, ROOT, Report, compile_program, execute, medians, peak_megabytes
from tables import SAMPLES, write

PATIENCE_MS = 100


def drive(trace: Path, rounds: int) -> dict[str, float]:
    with contextlib.chdir(ROOT):
        words = ("node", "bench/viewer.mjs", trace, str(rounds))
        return dict(json.loads(execute(*words, env={"PIKES_BUILD": str(BUILD)}).output))


def browser(folder: Path, report: Report) -> None:
    trace = write(folder / "large.pikes", SAMPLES)
    large = drive(trace, 5)
    small = drive(write(folder / "small.pikes", SAMPLES // 10), 1)
    (reporting,) = medians(5, lambda: execute(PIKES, "report", trace).seconds)
    first = large["first"] / 1000
    report.row(
        "From starting `pikes view` to the whole overview, on 10 million samples",
        f"{first:.2f} s",
        f"{reporting:.2f} s for `pikes report`",
        first / reporting,
        at_most=2,
    )
    for name, measure in (
        ("zoom", "Zoom the timeline"),
        ("graph", "Zoom the timeline and the table's graph, with a function marked"),
        ("scroll", "Scroll the table"),
        ("expand", "Expand a row"),
        ("jump", "Scroll to anywhere in the events"),
        ("detail", "Show an event's details"),
        ("select", "Select a range, and rebuild the tree of stacks"),
    ):
        ratio = large[name] / PATIENCE_MS
        limit = None if name == "select" else 1
        report.row(measure, f"{large[name]:.0f} ms", f"{PATIENCE_MS} ms", ratio, at_most=limit)
    report.row(
        "The page's heap",
        f"{large['memory']:.1f} MB",
        f"{small['memory']:.1f} MB for a tenth",
        large["memory"] / small["memory"],
        at_most=1.25,
    )


def memory(folder: Path, report: Report) -> None:
    """Saving a page loads the trace as the server does, and then computes every view."""
    program, trace = compile_program(folder, "allocations.c"), folder / "heap.pikes"
    peaks = []
    for count in 2_000_000, 20_000_000:
        execute(PIKES, "record", "--heap", "-o", trace, program, count, 0)
        peaks.append(peak_megabytes(PIKES, "view", "--html", folder / "page.html", trace))
    name, beside = "The tool's memory for 20 million allocations", f"{peaks[0]:.0f} MB for a tenth"
    report.row(name, f"{peaks[1]:.0f} MB", beside, peaks[1] / peaks[0], at_most=1.5)


def run(folder: Path, report: Report) -> None:
    report.run_parts({part.__name__: partial(part, folder, report) for part in (browser, memory)})
