"""What joining costs a running program: the parts of the benchmark `live` for -p."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import BUILD, PIKES, ROOT, Report, Word, compile_program, execute, medians

REDIS = BUILD / "real" / "redis"
ROUNDS = 7


def ordinary_user(folder: Path) -> list[Word]:
    """Words that run a command without root. The checkout may be closed to it, so all is copied."""
    shutil.copy(PIKES, folder)
    shutil.copytree(BUILD / "agents", folder / "agents", dirs_exist_ok=True)
    folder.chmod(0o777)
    words: list[Word] = ["env", "-C", folder, f"PIKES_RUNTIME_DIR={folder}/runtime"]
    if os.geteuid() == 0:
        words += ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    return words


@contextlib.contextmanager
def reporting(user: list[Word], pid: int) -> Iterator[None]:
    command = list(map(str, [*user, "./pikes", "report", "-p", pid]))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tool:
        assert tool.stderr and any(b"Ctrl-C stops" in line for line in tool.stderr)
        try:
            yield
        finally:
            tool.send_signal(signal.SIGINT)
            tool.communicate()


def redis(folder: Path, report: Report) -> None:
    """Two servers take turns, so that one which has never been joined stands beside the other."""
    execute(ROOT / "scripts" / "real-programs.sh", REDIS.parent, "redis")
    shutil.copytree(REDIS, folder / "redis", symlinks=True)
    user = ordinary_user(folder)
    libraries = ":".join(map(str, folder.glob("redis/usr/lib/*-linux-gnu")))
    words = [*user, "env", f"LD_LIBRARY_PATH={libraries}"]

    def start(socket: str) -> subprocess.Popen[bytes]:
        command = [*words, "redis/usr/bin/redis-server", "--port", 0, "--unixsocket", socket]
        server = subprocess.Popen([*map(str, command), "--save", ""], stdout=subprocess.DEVNULL)
        while server.poll() is None and not (folder / socket).exists():
            time.sleep(0.01)
        return server

    def throughput(socket: str) -> float:
        load: list[Word] = ["-s", socket, "-n", 100000, "-t", "set", "-q"]
        said = execute(*words, "redis/usr/bin/redis-benchmark", *load).output
        return float(re.findall(r"([\d.]+) requests per second", said)[-1])

    def under_report() -> float:
        with reporting(user, joined.pid):
            return throughput("joined")

    untouched, joined = start("untouched"), start("joined")
    try:
        alone, during, after = medians(
            ROUNDS, lambda: throughput("untouched"), under_report, lambda: throughput("joined")
        )
    finally:
        for server in untouched, joined:
            server.terminate()
            server.wait()
    beside = f"alone: {alone:,.0f}/s"
    report.row("redis under `report -p`", f"{during:,.0f}/s", beside, during / alone, at_least=0.95)
    # 1, within what two runs of one server differ by.
    report.row(
        "redis after pikes has left", f"{after:,.0f}/s", beside, after / alone, at_least=0.98
    )


def longest_hold(folder: Path, threads: int, megabytes: int, *options: Word) -> float:
    """In ms, for a new process, so that it includes the loading of the library."""
    command = [str(folder / "held"), str(threads), str(megabytes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:

        def longest_gap() -> float:
            assert target.stdin and target.stdout
            os.write(target.stdin.fileno(), b"\n")
            return float(target.stdout.readline())

        # Each has a processor, so that a gap is a hold.
        first, *others = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(target.pid, {first})
        longest_gap()
        tool: list[Word] = ["taskset", "-c", ",".join(map(str, others or [first])), PIKES]
        execute(*tool, "record", *options, "-p", target.pid, "--duration=50ms", "-o", folder / "t")
        return longest_gap()


def holds(folder: Path, report: Report) -> None:
    compile_program(folder, "held.c")
    for threads, megabytes, sources in [
        (8, 64, "--heap"),
        (8, 64, "--syscalls"),
        (100, 64, "--heap"),
        (8, 1024, "--heap"),
    ]:
        samples = sorted(longest_hold(folder, threads, megabytes, sources) for _ in range(5))
        what = f"Longest hold of a thread, `{sources}`, {threads} threads, {megabytes} MB"
        ours = f"{samples[2]:.1f} ms (worst {samples[-1]:.1f})"
        report.row(what, ours, "10 ms", samples[2] / 10, at_most=1)
