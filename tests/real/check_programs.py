"""Real programs behave under pikes as they do alone, and all that it reports of them is true.

"./dev test real" fetches them and runs this in a network namespace. Each run's output and report
are kept in build/real/results.
"""

import collections
import contextlib
import csv
import fcntl
import functools
import json
import os
import re
import shutil
import socket
import struct
import tempfile
import time
from pathlib import Path

import pytest
import tomllib
from harness import BUILD, pikes, run
from workloads import WORKLOADS, Setting, read, redis_syncing

REAL = BUILD / "real"
CONFIRMED = tomllib.loads(Path(__file__).with_name("confirmed.toml").read_text())
NOBODY = 65534
LOST = "definite", "indirect", "possible"


@pytest.fixture(scope="module", autouse=True)
def loopback():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))


def ordinary_user(folder, root):
    """Words that run a command with no privilege, and with nothing of the caller's environment."""
    words = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
    if os.geteuid() == 0:
        words += [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    words += ["env", "-i", "PATH=/usr/bin:/bin", "LANG=C.UTF-8", f"HOME={folder}"]
    words += [f"PIKES_RUNTIME_DIR={folder}/.runtime"]
    libraries = list(map(str, root.glob("usr/lib/*-linux-gnu")))
    return words + [f"LD_LIBRARY_PATH={path}" for path in libraries]


def checker(folder, command):
    if command == "alone":
        return []
    if command == "valgrind":
        words = ["valgrind", "--trace-children=yes", "--leak-check=full", "--num-callers=30"]
        words += ["--show-leak-kinds=definite,indirect,possible", "--vgdb=no"]
        words += ["--soname-synonyms=somalloc=libjemalloc.so*"]
        return [*words, f"--log-file={folder}/valgrind-%p.log"]
    return [folder / "pikes/bin/pikes", command, "--format=json", "--report=report.json", "--"]


@contextlib.contextmanager
def copy_of(name):
    """The checkout may be closed to the ordinary user, so all that a run needs is copied."""
    with tempfile.TemporaryDirectory(prefix="pikes-real-") as folder, contextlib.chdir(folder):
        folder = Path(folder)
        run("cp", "-a", REAL / name, "program")
        run("cmake", "--install", BUILD, "--prefix", folder / "pikes")
        if os.geteuid() == 0:
            run("chown", "-R", f"{NOBODY}:{NOBODY}", folder)
        yield folder, folder / "program"


@functools.cache
def outcome_of(name, command):
    """The outcome, status and report of the work under a pikes command, "valgrind" or "alone"."""
    with copy_of(name) as (folder, root):
        setting = Setting(root, ordinary_user(folder, root), checker(folder, command))
        start = time.monotonic()
        try:
            outcome = WORKLOADS[name](setting)
        finally:
            kept = REAL / "results" / f"{name}-{command}"
            shutil.rmtree(kept, ignore_errors=True)
            kept.mkdir(parents=True)
            for path in [*folder.glob("*.log"), *folder.glob("report.json")]:
                shutil.copy(path, kept)
        print(f"\n{name}, {command}: {outcome.amount}; {time.monotonic() - start:.1f} s", end="")
        return outcome, setting.status, json.loads(read("report.json") or "null")


def describe(kind, stack):
    """A report as one line, in the form that confirmed.toml matches."""
    frames = [f"{frame['module']}!{frame['function']}" for frame in stack]
    return f"{kind}: {' < '.join(frames)}"


def reports_in(report):
    sites = [site for site in report.get("sites", []) if site["kind"] in LOST]
    return {describe(each["kind"], each["stack"]) for each in sites + report.get("findings", [])}


def not_listed(lines, entries):
    patterns = [entry["match"] for entry in entries]
    return sorted(line for line in lines if not any(re.search(each, line) for each in patterns))


@pytest.mark.parametrize("command", ["leaks", "verifier"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_program(name, command):
    alone, _, _ = outcome_of(name, "alone")
    outcome, status, report = outcome_of(name, command)
    checked = {process["pid"] for process in report["processes"]}
    reports, listed = reports_in(report), CONFIRMED.get(name, {})
    print(f"; {len(checked)} processes; {len(reports)} reports")

    faults = [
        f"{key} is {outcome.results.get(key)}, but alone {alone.results.get(key)}"
        for key in sorted({*alone.results, *outcome.results})
        if outcome.results.get(key) != alone.results.get(key)
    ]
    if report["ending"]["status"] != 0:
        faults.append(report["ending"]["message"])
    has_defect = any(not line.startswith("possible") for line in reports)
    if status != (3 if has_defect else 4 if report["unobserved"] else 0):
        faults.append(f"the status is {status}")
    assert outcome.pids
    faults += [f"process {pid} is not in the report" for pid in outcome.pids - checked]
    faults += not_listed(report["unobserved"], listed.get("unobserved", []))
    unconfirmed = not_listed(reports, listed.get(command, []))
    faults += sorted({" < ".join(line.split(" < ")[:6]) for line in unconfirmed})
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def add_times(totals, table, where):
    """Adds the milliseconds of redis's main thread under each function."""
    words = ["--table", table, "--by", "frame", "--format", "csv", "--where", where]
    for row in csv.DictReader(pikes("report", *words, "--where", "tid == pid").stdout.splitlines()):
        totals[table, row["frame"]] += float(row["weight_ms"])


@pytest.mark.skipif(os.geteuid() != 0, reason="it compares with root's profile")
@pytest.mark.parametrize("name", ["redis"])
def test_shares_without_root_are_those_of_root(name):
    times = collections.defaultdict(collections.Counter)
    with copy_of(name) as (folder, root):
        user = ordinary_user(folder, root)
        record = [folder / "pikes/bin/pikes", "record", "--cpu", "--waits", "--"]
        ways = {
            "root": ["env", *(word for word in user if word.startswith("LD_"))],
            "perf": [*user, "PIKES_SAMPLER=perf"],
            "timer": [*user, "PIKES_SAMPLER=timer"],
        }
        # They take turns, since the speed of a disk drifts.
        for way in [*ways] * 4:
            redis_syncing(Setting(root, ways[way], record))
            add_times(times[way], "cpu", "weight > 0")
            add_times(times[way], "waits", "reason == 'blocked'")
            os.remove("trace.pikes")
    apart = []
    for table in "cpu", "waits":
        for function in "flushAppendOnlyFile", "fdatasync", "epoll_wait", "processCommand":
            shares = {
                way: round(100 * totals[table, function] / totals[table, "main"], 1)
                for way, totals in times.items()
            }
            print(f"\n{table}, {function}: {shares}", end="")
            apart += [(function, way) for way in ways if abs(shares[way] - shares["root"]) > 5]
    assert not apart


if "PIKES_VALGRIND" in os.environ:

    @pytest.mark.parametrize("name", WORKLOADS)
    def test_valgrind(name):
        """Leaves valgrind's logs of the same work, to confirm a new report with."""
        outcome_of(name, "valgrind")
