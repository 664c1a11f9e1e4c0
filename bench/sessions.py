"""Live sessions and ProcessTrace, beside LTTng-UST and babeltrace2."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from lttng import Lttng
from measure import (
    PIKES,
    ROOT,
    Report,
    Word,
    compile_program,
    compile_with_pikes,
    execute,
    medians,
    peak_megabytes,
)

MILLION = 1_000_000
NAME = "bench"


def status() -> Any:
    return json.loads(execute(PIKES, "session", "list", "--format", "json").output)["sessions"][0]


@contextlib.contextmanager
def watched_session(*reader: str) -> Iterator["subprocess.Popen[str]"]:
    """A real-time session with one consumer."""
    execute(PIKES, "session", "start", NAME, "*")
    command = [str(PIKES), *reader, "--session", NAME]
    consumer = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        while not status()["consumers"] and consumer.poll() is None:
            time.sleep(0.01)
        yield consumer
    finally:
        execute(PIKES, "session", "stop", NAME)


def live_rate(report: Report, paced: Path) -> None:
    rate = 2_050_000
    with watched_session("info", "--format", "json") as consumer:
        result = execute(paced, 5 * rate, 1, "random", env={"BENCH_RATE": str(rate)})
        each = float(result.output.split()[0])
    found = json.loads(consumer.communicate()[0])
    if found["events"] + found["lost"] != 5 * rate:
        raise RuntimeError(f"the counts do not add up: {found}")
    reached = 1000 / each
    figure = f"{reached:.2f} M events/s, {found['lost']} lost"
    ratio = 0 if found["lost"] else reached / 2
    report.row("Live consumer", figure, "2 M events/s, none lost", ratio, at_least=1)


def live_delay(report: Report, paced: Path) -> None:
    delays = []
    with watched_session("dump", "--format", "jsonl") as consumer, ThreadPoolExecutor() as pool:
        assert consumer.stdout
        for events, rate in ((400, "200"), (5, "0.9")):
            writing = pool.submit(execute, paced, events, 1, env={"BENCH_RATE": rate})
            for _ in range(events):
                text = json.loads(consumer.stdout.readline())["time"]
                written = datetime.fromisoformat(text[:26] + "+00:00").timestamp()
                delays.append((time.time() - written) * 1000)
            writing.result()
    consumer.communicate()
    worst = max(delays)
    report.row("Live delay, the longest", f"{worst:.0f} ms", "100 ms", worst / 100, at_most=1)


def processor_seconds(*pids: int) -> float:
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9


def idle(report: Report) -> None:
    seconds = 5
    with watched_session("dump") as consumer:
        pids = status()["pid"], consumer.pid
        time.sleep(1)
        before = processor_seconds(*pids)
        time.sleep(seconds)
        percent = (processor_seconds(*pids) - before) / seconds * 100
    consumer.communicate()
    figure = f"{percent:.3f}% of a processor"
    report.row("Idle session with a consumer", figure, "0.1%", percent / 0.1, at_most=1)


def program_start(report: Report, folder: Path, writer: Path, peer: Lttng) -> None:
    bare = compile_program(folder, "floor_writer.c")
    neither, mine, theirs = medians(
        301,
        lambda: execute(bare, 1, 1).seconds * 1000,
        lambda: execute(writer, 1, 1).seconds * 1000,
        lambda: peer.write(1, 1).seconds * 1000,
    )
    mine, theirs = mine - neither, theirs - neither
    figures = f"{mine:.2f} ms", f"LTTng {theirs:.2f} ms"
    report.row("Added to a program's start", *figures, mine / theirs, at_most=1 / 10)


def record(trace: Path, *command: Word, rate: int = 0) -> Path:
    options = ["--on-full", "wait", "--buffer", "4M"]
    execute(PIKES, "record", "-o", trace, *options, "--", *command, env={"BENCH_RATE": str(rate)})
    return trace


def process_trace(report: Report, folder: Path, writer: Path, paced: Path, peer: Lttng) -> None:
    events, files = 4 * MILLION, 64
    headers = f"-I{ROOT}/include/pikes/win"
    counter = compile_with_pikes(folder, "process_trace.c", headers, "-lpikes-read")
    whole = record(folder / "whole.pikes", writer, events, 1, "random")
    peer.record(events, 1, "random", wait=True)

    def record_part(number: int) -> Path:
        return record(folder / f"{number}.pikes", paced, events // files, 1, "random", rate=20_000)

    with ThreadPoolExecutor(files) as pool:
        parts = list(pool.map(record_part, range(files)))

    def count(*traces: Path) -> float:
        result = execute(counter, *traces)
        if int(result.output) != events:
            raise RuntimeError(f"ProcessTrace gave {result.output} events")
        return result.seconds

    one, merged, theirs = medians(
        11,
        lambda: count(whole),
        lambda: count(*parts),
        lambda: execute("babeltrace2", peer.trace, "-o", "dummy").seconds,
    )
    mine, peers = (f"{events / seconds / MILLION:.1f} M events/s" for seconds in (one, theirs))
    report.row("`ProcessTrace`", mine, f"babeltrace2 decoding {peers}", theirs / one, at_least=10)
    name, peak = "`ProcessTrace`, 64 files", peak_megabytes(counter, *parts)
    report.row(name, f"{merged:.3f} s", f"one file {one:.3f} s", merged / one, at_most=2)
    report.row(name, f"{peak:.0f} MB", "200 MB", peak / 200, at_most=1)


def run(folder: Path, report: Report) -> None:
    os.environ["PIKES_RUNTIME_DIR"] = str(folder / "runtime")
    writer = compile_with_pikes(folder, "pikes_writer.c")
    paced = compile_with_pikes(folder, "paced_writer.c")
    live_rate(report, paced)
    live_delay(report, paced)
    idle(report)
    peer = Lttng(folder)
    with peer.daemon():
        program_start(report, folder, writer, peer)
        process_trace(report, folder, writer, paced, peer)
