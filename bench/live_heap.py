"""What it costs to sample the heap of a program in production."""

from functools import partial
from pathlib import Path

from measure import PIKES, Report, Word, execute, take_turns
from memory import COMMANDS, WORKLOADS


def seconds(*command: Word, env: dict[str, str] | None = None) -> float:
    return execute(*command, keep_output=False, env=env).seconds


def sampled_heap(folder: Path, report: Report, name: str) -> None:
    """jemalloc's profiler samples as often, and is compared with jemalloc alone."""
    command = COMMANDS[name]
    record: list[Word] = [PIKES, "record", "--heap=512K", "-o", folder / "sampled.pikes", "--"]
    jemalloc = {"LD_PRELOAD": "libjemalloc.so.2"}
    settings = f"prof:true,lg_prof_sample:19,prof_final:true,prof_prefix:{folder}/jemalloc"
    alone, ours, plain, profiled = take_turns(
        9,
        lambda: seconds(*command),
        lambda: seconds(*record, *command),
        lambda: seconds(*command, env=jemalloc),
        lambda: seconds(*command, env=jemalloc | {"MALLOC_CONF": settings}),
    )
    if not any(folder.glob("jemalloc.*.heap")):
        raise RuntimeError("this jemalloc has no profiler")
    beside, ratio = f"alone {alone.text('s', 2)}", ours.median / alone.median
    report.row(f"`--heap=512K` on {name}", ours.text("s", 2), beside, ratio, at_most=1.03)
    peer = f"jemalloc's profiler {profiled.text('s', 2)}, jemalloc {plain.text('s', 2)}"
    report.row("The peer on the same", "", peer, profiled.median / plain.median)


def run(folder: Path, report: Report) -> None:
    workloads = COMMANDS if WORKLOADS.exists() else {}
    if not workloads:
        print("The sampled heap's rows need the corpus beside this checkout.")
    report.run_parts(
        {f"heap-{name}": partial(sampled_heap, folder, report, name) for name in workloads}
    )
