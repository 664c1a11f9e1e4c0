"""Writing, recording and reading events, beside Quill, Tracy, LTTng-UST and babeltrace2."""

import os
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fastest import Tracy, compile_quill
from lttng import Lttng
from measure import (
    PIKES,
    Report,
    Run,
    Times,
    Word,
    compile_program,
    compile_with_pikes,
    execute,
    medians,
    peak_megabytes,
    take_turns,
    times_of,
)

MILLION = 1_000_000
ROUNDS = 15
# A burst fits in half of this, so the recorder sleeps through it. LTTng has as much.
ROOMY = ("--on-full", "drop", "--buffer", "128M")


def wall_time(run: Run) -> float:
    """In nanoseconds for each event, as the program measured it."""
    return float(run.output.split()[0])


def processor_time(run: Run) -> float:
    return float(run.output.split()[1])


def count_threads(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


class Pikes:
    def __init__(self, folder: Path) -> None:
        self.writer = compile_with_pikes(folder, "pikes_writer.c")
        self.trace = folder / "trace.pikes"
        self.lost = 0

    def record_command(self, options: tuple[str, ...], events: int, *command: Word) -> Run:
        self.trace.unlink(missing_ok=True)
        result = execute(PIKES, "record", "-o", self.trace, *options, "--", *command)
        counts = re.search(r"(\d+) events, (\d+) lost", result.errors)
        if not counts or int(counts[1]) + int(counts[2]) != events:
            raise RuntimeError(f"the counts do not add up: {result.errors}")
        self.lost += int(counts[2])
        return result

    def record(self, events: int, threads: int, *more: Word, options: tuple[str, ...] = ()) -> Run:
        return self.record_command(options, events * threads, self.writer, events, threads, *more)


def take_losses(tracer: Pikes | Lttng) -> int:
    lost, tracer.lost = tracer.lost, 0
    return lost


def write(report: Report, ours: Pikes, folder: Path) -> None:
    quill, floor = compile_quill(folder), compile_program(folder, "floor_writer.c")
    mine, theirs, least = take_turns(
        3 * ROUNDS,
        lambda: wall_time(ours.record(MILLION, 1, options=ROOMY)),
        lambda: wall_time(execute(quill, MILLION, 1)),
        lambda: wall_time(execute(floor, MILLION, 1)),
    )
    name, figure = "Write an event of three fields", f"{mine.text('ns')}, {take_losses(ours)} lost"
    report.row(name, figure, f"Quill {theirs.text('ns')}", mine.median / theirs.median, 0.85)
    report.row(name, figure, f"floor {least.text('ns')}", mine.median / least.median, 1.3)


def scope(report: Report, ours: Pikes, folder: Path) -> None:
    program = compile_with_pikes(folder, "pikes_scope.c")
    tracy, scopes = Tracy(folder), MILLION
    mine, theirs = take_turns(
        ROUNDS,
        lambda: wall_time(ours.record_command(ROOMY, 2 * scopes, program, scopes, 1)),
        lambda: wall_time(tracy.write(scopes, 1)),
    )
    figures = f"{mine.text('ns')}, {take_losses(ours)} lost", f"Tracy's zone {theirs.text('ns')}"
    report.row("Time a scope", *figures, mine.median / theirs.median, at_most=0.65)


def drop(report: Report, ours: Pikes, threads: int) -> None:
    """The recorder is stopped while the program runs, so all but the first megabyte is dropped."""
    events = 8 * MILLION
    stopping = ["sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh"]
    command: list[Word] = [*stopping, ours.writer, events // threads, threads]
    small = ("--on-full", "drop", "--buffer", "1M")
    dropped, written = take_turns(
        ROUNDS,
        lambda: processor_time(ours.record_command(small, events, *command)),
        lambda: processor_time(ours.record(MILLION, 1, options=ROOMY)),
    )
    figure = f"{dropped.text('ns')}, {take_losses(ours) / ROUNDS / events:.1%} dropped"
    name, beside = f"Drop an event, {count_threads(threads)}", f"a write {written.text('ns')}"
    report.row(name, figure, beside, dropped.median / written.median, at_most=1)


def burst(report: Report, ours: Pikes, peer: Lttng, threads: int) -> None:
    events = MILLION // threads
    # One session serves every round, since starting it takes longer than the burst.
    with peer.session(wait=False):
        mine, theirs = take_turns(
            ROUNDS,
            lambda: wall_time(ours.record(events, threads, options=ROOMY)),
            lambda: wall_time(peer.write(events, threads)),
        )
    figure = f"{mine.text('ns')}, {take_losses(ours)} lost"
    beside = f"LTTng {theirs.text('ns', 0)}, {take_losses(peer)} lost"
    name = f"Write, burst of a million, {count_threads(threads)}"
    report.row(name, figure, beside, mine.median / theirs.median, at_most=1 / 5)


def switched_off(report: Report, ours: Pikes, peer: Lttng) -> None:
    mine, theirs = medians(
        ROUNDS,
        lambda: wall_time(execute(ours.writer, 200 * MILLION, 1)),
        lambda: wall_time(peer.write(200 * MILLION, 1)),
    )
    report.row("Write while off", f"{mine:.2f} ns", f"LTTng {theirs:.2f} ns", mine / theirs, 2)


def flood(report: Report, ours: Pikes, peer: Lttng, threads: int) -> None:
    events = 20 * MILLION // threads
    own, sessions, program_alone = [], [], []
    for turn in range(ROUNDS):
        own.append(ours.record(events, threads, "random").seconds)
        # LTTng takes every other turn, since each is seconds long and they vary little.
        if turn % 2 == 0:
            start = time.perf_counter()
            program_alone.append(peer.record(events, threads, "random", wait=True).seconds)
            sessions.append(time.perf_counter() - start)
    mine = times_of(own)
    if take_losses(ours):
        raise RuntimeError("events were lost with the default settings")
    name, their_loss = f"20 million to disk, {count_threads(threads)}", take_losses(peer)

    def row(what: str, times: Times, at_least: float | None) -> None:
        beside = f"LTTng's {what} {times.text('s', 2)}, {their_loss} lost"
        figure = f"{mine.text('s', 2)}, 0 lost"
        report.row(name, figure, beside, times.median / mine.median, at_least=at_least)

    row("session", times_of(sessions), 6)
    row("program alone", times_of(program_alone), None)


def file_size(report: Report, ours: Pikes, peer: Lttng, values: str) -> None:
    events = 4 * MILLION
    more = [values] if values == "random" else []
    ours.record(events, 1, *more)
    peer.record(events, 1, *more, wait=True)
    mine, theirs = ours.trace.stat().st_size / events, peer.trace_size() / events
    figures = f"{mine:.2f} B an event", f"LTTng {theirs:.1f} B"
    report.row(f"File size, {values} values", *figures, mine / theirs, at_most=1 / 4)


def reading(report: Report, ours: Pikes, peer: Lttng) -> None:
    events = 2 * MILLION
    ours.record(events, 1, "random")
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
        ours.record(events, 1, "random")
        peaks.append(peak_megabytes(PIKES, "dump", ours.trace))
    name, figure = "Reader memory, 100 million events", f"{peaks[1]:.1f} MB"
    report.row(name, figure, f"10 million: {peaks[0]:.1f} MB", peaks[1] / peaks[0], at_most=1.1)
    report.row(name, figure, "200 MB", peaks[1] / 200, at_most=1)


def run(folder: Path, report: Report) -> None:
    os.environ["PIKES_RUNTIME_DIR"] = str(folder / "runtime")
    ours, peer = Pikes(folder), Lttng(folder)
    parts: dict[str, Callable[[], None]] = {
        "write": partial(write, report, ours, folder),
        "scope": partial(scope, report, ours, folder),
        **{f"drop{n}": partial(drop, report, ours, n) for n in (1, 8)},
        **{f"burst{n}": partial(burst, report, ours, peer, n) for n in (1, 2)},
        "off": partial(switched_off, report, ours, peer),
        **{f"flood{n}": partial(flood, report, ours, peer, n) for n in (1, 2, 8)},
        **{kind: partial(file_size, report, ours, peer, kind) for kind in ("cyclic", "random")},
        "reading": partial(reading, report, ours, peer),
        "memory": partial(reader_memory, report, ours),
    }
    with peer.daemon():
        report.run_parts(parts)
