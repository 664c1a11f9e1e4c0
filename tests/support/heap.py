"""Reads leak reports, of pikes and of valgrind."""

import json
import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, pikes, run

KINDS = ("definite", "indirect", "possible", "reachable")
NOTHING = (0, 0)


def planted_line(source, mark="the planted line"):
    lines = (PROGRAMS / "heap" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)


def leaks(*arguments, **options):
    """The JSON report, with the exit status as "status" and standard error as "errors"."""
    command = ["leaks", "--format", "json", "--report", "report.json", *arguments]
    result = pikes(*command, status=None, **options)
    assert result.returncode not in (1, 2), result.stderr
    report = json.loads(Path("report.json").read_text())
    for process in report["processes"]:
        if re.search("cannot be (read|stopped)", process["unsorted_because"] or ""):
            pytest.skip(f"this machine allows no scan: {process['unsorted_because']}")
    return report | {"status": result.returncode, "errors": result.stderr, "output": result.stdout}


def amount(report, kind):
    return report[kind]["bytes"], report[kind]["blocks"]


def totals(report):
    return [amount(report, kind) for kind in KINDS]


def counts(report):
    return report["allocations"], report["frees"], report["allocated_bytes"]


def valgrind(*command, **options):
    """The totals and the counts of each process, in the order in which they ended."""
    if not shutil.which("valgrind"):
        pytest.skip("valgrind is not installed")
    log = run("valgrind", "--vgdb=no", *command, **options).stderr.replace(",", "")
    results = []
    for summary in log.split("HEAP SUMMARY")[1:]:
        found = re.findall(r"(?:lost|still reachable): (\d+) bytes in (\d+)", summary)
        usage = re.search(r"(\d+) allocs (\d+) frees (\d+) bytes", summary)
        sorted_blocks = [(int(size), int(blocks)) for size, blocks in found] or [NOTHING] * 4
        results.append((sorted_blocks, tuple(map(int, usage.groups()))))
    return results
