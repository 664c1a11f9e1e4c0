"""The reports: queries on a trace and on a running process, formats, suppressions and tables."""

import contextlib
import csv
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PIKES, events, pikes, program, run
from verifying import only_finding, verify

SUMMARY = """\
Verify Level 103b ... enabled options are:
      special pool
      special irql
      all pool allocations checked on unload
      Io subsystem checking enabled
      deadlock detection enabled
      hang verification enabled

Summary of All Verifier Statistics

RaiseIrqls                             0x0
AcquireSpinLocks                       0x0
Synch Executions                       0x0
Trims                                  0x1

Pool Allocations Attempted             0x4
Pool Allocations Succeeded             0x3
Pool Allocations Succeeded SpecialPool 0x3
Pool Allocations With NO TAG           0x0
Pool Allocations Failed                0x1
Pool Allocations Failed Deliberately   0x0

Current paged pool allocations         0x1 for 00000078 bytes
Peak paged pool allocations            0x2 for 000001E0 bytes
Current nonpaged pool allocations      0x2 for 00002040 bytes
Peak nonpaged pool allocations         0x2 for 00002040 bytes
"""


def ask(*arguments, **options):
    return pikes("verifier", *arguments, **options).stdout


@contextlib.contextmanager
def serving(app, *options):
    """Gives the pid and two blocks' addresses. The program ends when its input does."""
    command = [PIKES, "record", "--verify=standard", *options, "--", app, "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
        yield tool.stdout.readline().decode().split()


def test_a_running_process_and_its_trace_after_a_kill_give_the_same_answers():
    with serving(program("verifier/healthy.c")) as (pid, kept, gone):
        inside = f"{int(gone, 16) + 0x88:x}"
        queries = [["0"], ["3"], ["80", inside]]
        live = [ask("-p", pid, *query) for query in queries]
        os.kill(int(pid), signal.SIGKILL)
    assert live == [ask("trace.pikes", *query) for query in queries]
    assert live[0] == SUMMARY == ask("2")
    assert ask(status=137).startswith(SUMMARY)

    everything = ask("0xf")
    assert everything.startswith(live[1]) and live[1] == ask("blocks", "healthy")
    assert re.search(r"^[0-9a-f]+ Loaded +00002040 +00000078 +healthy$", everything, re.M)
    assert "Current Pool Bytes        00000078    00002040\n" in everything
    assert re.search(rf"^{kept} +0x00000078 +ScFt +[0-9a-f]+ healthy!serve\+0x", everything, re.M)
    assert "No fault injection traces found." in everything and "Track irql trace log" in everything
    assert "PoolAddress" not in ask("1")

    heading, freed, allocated = live[2].split("=" * 39 + "\n")
    assert heading == f"Parsing 00004000 array entries, searching for address {inside}.\n"
    for entry, action in (freed, "Freed"), (allocated, "Allocated"):
        first = f"Pool block {gone}, Size 00000168, Thread {int(pid):08x}\n{action}, tag Gone\n"
        assert re.match(first + r"[0-9a-f]+ healthy!serve\+0x[0-9a-f]+ \(", entry)
    address, offset = re.search(r"(\w+) healthy!serve\+0x(\w+)", freed).groups()
    base = re.search(r"^(\w+) Loaded", everything, re.M)[1]
    start = re.search(r"^(\w+) t serve$", run("nm", program("verifier/healthy.c")).stdout, re.M)[1]
    assert int(address, 16) == int(base, 16) + int(start, 16) + int(offset, 16)
    assert ask("pool-log", "--address", inside) == live[2]
    assert ask("80", "2").count("Pool block") == 2

    blocks = pikes("report", "--table=pool-blocks", "--by=tag", "--format=csv").stdout
    sizes = {row["tag"]: row["bytes"] for row in csv.DictReader(blocks.splitlines())}
    assert (sizes["ScFt"], sizes["Pind"]) == ("120", "8192")
    totals = pikes("report", "--view=verifier", "--format=csv").stdout
    (row,) = csv.DictReader(totals.splitlines())
    assert (row["attempted"], row["failed"], row["peak_paged_bytes"]) == ("4", "1", "480")
    for view in "findings verified-modules fault-log irql-log hang-log pending-log".split():
        pikes("report", "--view", view)


def test_hang_settings_change_in_the_running_process():
    with serving(program("verifier/healthy.c")) as (pid, _, _):
        assert "CompletionTime:     0x2710 (10000 ms)\n" in ask("-p", pid, "20")
        ask("-p", pid, "20", "0x7530", "0", "1")
        shown = ask("-p", pid, "hang-log")
    assert "(30000 ms)\nCancelTime:         0x0 (0 ms)\nForceCancellation:  1\n" in shown
    assert "(30000 ms)" in ask("20")
    assert "running process" in pikes("verifier", "20", "1", "1", "0", status=2).stderr


def test_a_log_keeps_only_its_newest_entries():
    report = verify("--log-size=8", "pool-log", "--", program("verifier/healthy.c"), "serve", 1000)
    sequences = [entry["sequence"] for entry in report["processes"][0]["pool_log"]]
    assert sequences == list(range(2005, 1997, -1))
    for count, expected in ([], 4), (["7"], 7):
        shown = ask(
            "--fail-probability=1",
            "4",
            *count,
            "--",
            program("verifier/failures.c"),
            "show-failures",
        )
        assert shown.count("ENOMEM") == expected


def test_modules_are_sorted_by_name():
    modules = "--module=Zed", "--module=alpha", "--module=true"
    shown = ask(*modules, "modules", "--", "true", status=4)
    assert re.findall(r"^\w+ (\w+) +\w{8} +\w{8} +(\w+)$", shown, re.M) == [
        ("NeverLoaded", "alpha"),
        ("Loaded", "true"),
        ("NeverLoaded", "Zed"),
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--checks=special_pool", "--", "true"], 2, 'did you mean "special-pool"'),
        (["pool_log"], 2, 'did you mean "pool-log"'),
        (["200"], 2, "at most 1ff"),
        (["80", "xyz"], 2, "a count or an address"),
        (["-p", "1", "20", "5"], 2, "three arguments or none"),
        (["--fail-probability=6", "--", "true"], 2, "such as 0.05 or 5%"),
        (["--module=x"], 2, "-- COMMAND"),
        (["-p", os.getpid()], 1, "is not being verified"),
        (["1", "nothing", "--", "true"], 1, "not a verified module"),
        (["--", "sh", "-c", "kill -TERM $$"], 143, "signal 15"),
        (["--", "sh", "-c", "exit 7"], 7, "no findings"),
    ],
)
def test_what_cannot_be_done_is_explained(arguments, status, message):
    assert message in pikes("verifier", *arguments, status=status).stderr


def test_help_lists_the_flags():
    assert "pool-log [N | ADDRESS]" in ask("?")


def test_text_and_sarif():
    text = ask("-o", "trace.pikes", "--", program("verifier/memory.c"), "read-freed", status=3)
    assert re.match(r"use-after-free: .*\n  in memory .*\n    memory!peek \(memory.c:\d+\)\n", text)
    assert "  allocated:\n    memory!make " in text and "  freed:\n    memory!drop " in text
    assert text.endswith(
        f"  reproduce: pikes verifier -- {program('verifier/memory.c')} read-freed\n"
    )
    assert text in ask(status=3)

    (sarif,) = json.loads(ask("--format=sarif", status=3))["runs"]
    (result,) = sarif["results"]
    assert result["ruleId"] in {rule["id"] for rule in sarif["tool"]["driver"]["rules"]}
    place = result["locations"][0]["physicalLocation"]
    source = Path(place["artifactLocation"]["uri"].removeprefix("file://"))
    assert "seen + " in source.read_text().splitlines()[place["region"]["startLine"] - 1]
    assert [s["message"]["text"] for s in result["stacks"]][1:] == ["allocated", "freed"]


@pytest.mark.parametrize(
    ("content", "is_suppressed"),
    [
        (b"double-free:^drop$\n", True),
        ("# known\r\nDouble-Free: make\r\n".encode("utf-16"), True),
        (b"*:memory.c", True),
        (b"overrun:drop\nleak:drop\ndouble-free:^dro$\n", False),
    ],
)
def test_suppressions(content, is_suppressed):
    Path("known").write_bytes(content)
    report = verify("--suppressions=known", "--", program("verifier/memory.c"), "free-twice")
    assert (len(report["findings"]), report["suppressed"]) == (1 - is_suppressed, is_suppressed)


def test_a_bad_suppression_is_named_by_its_line():
    Path("known").write_text("\ndouble_free:drop\n")
    assert "known:2: " in pikes("verifier", "--suppressions=known", "--", "true", status=1).stderr


@pytest.mark.release_only
def test_the_verifier_shares_a_trace_with_the_heap_and_samples():
    pikes(
        "record",
        "--verify=standard",
        "--heap",
        "--cpu",
        "--",
        program("verifier/memory.c"),
        "free-inside",
    )
    assert only_finding("trace.pikes")["stack"][0]["function"] == "drop"
    assert {"Pikes-Verifier", "Pikes-Heap"} <= {event["provider"] for event in events()}
    leaks = json.loads(pikes("leaks", "--format=json", status=None).stdout)
    assert sum(leaks[kind]["bytes"] for kind in ("definite", "possible", "reachable")) == 48


@pytest.mark.release_only
@pytest.mark.parametrize("flags", [["-no-pie", "-fno-pie"], ["-O0"]])
def test_the_header_reaches_the_verifier_from_any_executable(flags):
    report = verify("--", program("verifier/healthy.c", *flags), "serve")
    assert report["processes"][0]["untagged"] == 0
