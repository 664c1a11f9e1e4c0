"""Writing, recording and reading events, beside LTTng-UST and babeltrace2."""

import os
import re
import time
from pathlib import Path
from statistics import median

from lttng import Lttng
from measure import (
    PIKES,
    Report,
    Run,
    Word,
    compile_program,
    compile_with_pikes,
    execute,
    medians,
    peak_megabytes,
)

MILLION = 1_000_000


class Pikes:
    def __init__(self, folder: Path) -> None:
        self.writer = compile_with_pikes(folder, "pikes_writer.c")
        self.trace = folder / "trace.pikes"
        self.lost = 0

    def record(self, events: int, threads: int, *more: Word, wait: bool = False) -> Run:
        self.trace.unlink(missing_ok=True)
        # A burst gets what LTTng has on two processors. Waiting needs no more than the default.
        options = ["--on-full", "wait"] if wait else ["--on-full", "drop", "--buffer", "128M"]
        command: list[Word] = [self.writer, events, threads, *more]
        result = execute(PIKES, "record", "-o", self.trace, *options, "--", *command)
        counts = re.search(r"(\d+) events, (\d+) lost", result.errors)
        if not counts or int(counts[1]) + int(counts[2]) != events * threads:
            raise RuntimeError(f"the counts do not add up: {result.errors}")
        self.lost += int(counts[2])
        return result


def take_losses(ours: Pikes, peer: Lttng) -> tuple[str, str]:
    losses = f"{ours.lost} lost", f"{peer.lost} lost"
    ours.lost = peer.lost = 0
    return losses


def burst(report: Report, ours: Pikes, peer: Lttng, floor: Path, threads: int) -> None:
    events = MILLION // threads
    mine, theirs, least = medians(
        15,
        lambda: float(ours.record(events, threads).output),
        lambda: float(peer.record(events, threads).output),
        lambda: float(execute(floor, events, threads).output),
    )
    my_loss, their_loss = take_losses(ours, peer)
    name = f"Write, burst of a million, {threads} thread{'s' * (threads > 1)}"
    figure = f"{mine:.1f} ns, {my_loss}"
    report.row(name, figure, f"LTTng {theirs:.0f} ns, {their_loss}", mine / theirs, at_most=1 / 5)
    if threads == 1:
        report.row(name, figure, f"floor {least:.1f} ns", mine / least, at_most=2)


def switched_off(report: Report, ours: Pikes, peer: Lttng) -> None:
    mine, theirs = medians(
        9,
        lambda: float(execute(ours.writer, 500 * MILLION, 1).output),
        lambda: float(peer.write(500 * MILLION, 1).output),
    )
    report.row("Write while off", f"{mine:.2f} ns", f"LTTng {theirs:.2f} ns", mine / theirs, 2)


def to_disk(report: Report, ours: Pikes, peer: Lttng, values: str) -> None:
    events = 10 * MILLION
    more = [values] if values == "random" else []
    program_alone: list[float] = []

    def whole_session() -> float:
        start = time.perf_counter()
        program_alone.append(peer.record(events, 1, *more, wait=True).seconds)
        return time.perf_counter() - start

    mine, theirs = medians(
        7, lambda: ours.record(events, 1, *more, wait=True).seconds, whole_session
    )
    my_loss, their_loss = take_losses(ours, peer)
    name, figure = f"10 million to disk, {values} values", f"{mine:.2f} s, {my_loss}"
    for what, seconds in ("session", theirs), ("program alone", median(program_alone)):
        beside = f"LTTng's {what} {seconds:.2f} s, {their_loss}"
        report.row(name, figure, beside, mine / seconds, at_most=1 / 3)
    mine, theirs = ours.trace.stat().st_size / events, peer.trace_size() / events
    figures = f"{mine:.2f} B an event", f"LTTng {theirs:.1f} B"
    report.row(f"File size, {values} values", *figures, mine / theirs, at_most=1 / 4)


def reading(report: Report, ours: Pikes, peer: Lttng) -> None:
    events = 4 * MILLION
    ours.record(events, 1, "random", wait=True)
    peer.record(events, 1, "random", wait=True)

    def compare(name: str, options: list[str], peer_name: str, peer_options: list[str]) -> None:
        mine, theirs = medians(
            3,
            lambda: execute(PIKES, "dump", ours.trace, *options, keep_output=False).seconds,
            lambda: execute("babeltrace2", peer.trace, *peer_options, keep_output=False).seconds,
        )
        rates = [f"{events / seconds / MILLION:.2f} M events/s" for seconds in (mine, theirs)]
        report.row(name, rates[0], f"{peer_name} {rates[1]}", theirs / mine, at_least=10)

    compare("`dump` as text", [], "babeltrace2 text", [])
    nothing = ["--where", "fields.status == -1"]
    compare("`--where` matching nothing", nothing, "babeltrace2 decoding", ["-o", "dummy"])


def reader_memory(report: Report, ours: Pikes) -> None:
    peaks = []
    for events in (10 * MILLION, 100 * MILLION):
        ours.record(events, 1, "random", wait=True)
        peaks.append(peak_megabytes(PIKES, "dump", ours.trace))
    name, figure = "Reader memory, 100 million events", f"{peaks[1]:.1f} MB"
    report.row(name, figure, f"10 million: {peaks[0]:.1f} MB", peaks[1] / peaks[0], at_most=1.1)
    report.row(name, figure, "200 MB", peaks[1] / 200, at_most=1)


def run(folder: Path, report: Report) -> None:
    os.environ["PIKES_RUNTIME_DIR"] = str(folder / "runtime")
    ours, peer = Pikes(folder), Lttng(folder)
    floor = compile_program(folder, "floor_writer.c")
    with peer.daemon():
        for threads in (1, 2):
            burst(report, ours, peer, floor, threads)
        switched_off(report, ours, peer)
        for values in ("cyclic", "random"):
            to_disk(report, ours, peer, values)
        reading(report, ours, peer)
    reader_memory(report, ours)
