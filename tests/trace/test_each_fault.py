"""Each allocation and each write fails in turn; tests/programs/each_fault.c judges the runs."""

import contextlib
import gzip
import os
import re
from pathlib import Path

import etl
import fuzz_seeds
import histories
import planted
import pytest
import wpp
from harness import BUILD, ROOT, SANITIZE, pikes, program, run

EXPORTS = ["perfetto", "pprof", "folded", "speedscope", "pikes"]
COMMANDS = [
    "dump own.pikes --format jsonl --where fields.path~'/a*'||stack~'work'",
    "dump own.pikes.gz --format xml",
    "info own.pikes windows.etl",
    "dump windows.etl --format csv",
    "tracefmt wpp.etl -displayonly -nosummary",
    "dump perf.data --format jsonl",
    "dump windows.evtx --format xml",
    "dump old.pikes",
    "dump channel.log",
    "report own.pikes",
    "report own.pikes --table cpu --by process,stack --diff own.pikes --format json",
    "report perf.data --table cpu --by stack --format svg",
    "report windows.etl --table events --by provider,event --format csv",
    "sql select(function)from(cpu)join(traces) own.pikes --format json",
    "sql select(fields->>'path'),count(*),max(tid)from/**/events/**/group/**/by(1) own.pikes",
    "refs blame firefox.log",
    "refs tree firefox.log --format json",
    "manifest check hello.man --format json",
    "manifest check sample.mof",
    "manifest compile hello.man -o out",
    "export windows.etl perf.data --as pikes -o out/result.pikes",
    *(f"export own.pikes --as {kind} -o out/result.{kind}" for kind in EXPORTS),
    *(
        f"export own.pikes --as {kind} --table events -o out/result"
        for kind in ("parquet", "sqlite")
    ),
]
# Only the sanitizers see leaks, but a run costs ten times as much there. These have the most runs.
LONG = ("sql", "parquet", "manifest compile", "--diff", "windows.etl perf.data", "info")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with contextlib.chdir(folder):
        trace = planted.Trace()
        trace.event(0, "Request", 1, path="/a")
        trace.sample(planted.MS, ["main", "work"])
        trace.wait(2 * planted.MS, planted.MS, ["main", "read"])
        trace.event(4 * planted.MS, "Request", 2, status=200)
        own = Path(trace.write(BUILD, "own.pikes")).read_bytes()
        data = ROOT / "tests" / "data"
        formats, arguments, _ = wpp.of_items(wpp.ITEMS[-6:])
        return {
            "own.pikes": own,
            "own.pikes.gz": gzip.compress(own),
            "old.pikes": (data / "format-1.0.pikes").read_bytes(),
            "channel.log": next(data.glob("log-1/*.log")).read_bytes(),
            "windows.etl": next(fuzz_seeds.etl_seeds()),
            "wpp.etl": etl.log(etl.buffer(etl.message(1, 10, arguments))),
            "wpp.tmf": (wpp.source() + formats + wpp.ENUMS).encode(),
            "windows.evtx": list(fuzz_seeds.evtx_seeds())[-1],
            "perf.data": next(iter(fuzz_seeds.perf_seeds())),
            "firefox.log": histories.Program(1).text[:6000].encode(),
            "sample.mof": next(fuzz_seeds.mof_seeds()),
            "hello.man": (ROOT / "examples" / "hello" / "hello.man").read_bytes(),
        }


def check(*words):
    result = run(BUILD / "tests" / "each_fault", *words, status=None, timeout=300)
    assert re.fullmatch(r"[1-9]\d+ allocations\n\d+ writes\n", result.stdout), result.stdout
    assert result.returncode == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_each_failure_gives_an_error_or_the_right_result(inputs, command):
    if bool(SANITIZE) == any(word in command for word in LONG):
        pytest.skip(f"runs in the {'release' if SANITIZE else 'sanitizer'} build")
    for name, content in inputs.items():
        Path(name).write_bytes(content)
    check(*command.split())


@pytest.mark.release_only
def test_recording_and_finding_leaks():
    check("record", "--buffer", "256K", "-o", os.devnull, "--", program("runtime/counter.c"), 1, 10)
    pikes("record", "--heap", "--", program("runtime/counter.c"), 1, 10)
    check("leaks", "--reachable", "--format", "json")


@pytest.mark.release_only
@pytest.mark.parametrize("form", ["sarif", "junit"])
def test_reports_for_ci(form):
    pikes("record", "--heap", "--", program("verdicts.c", "-O0"), "heap")
    Path("old.json").write_text('{"sites":[{"kind":"definite","stack":[{"module":"a"}]}]}')
    Path("known.supp").write_text("{\na\nMemcheck:Leak\n...\nfun:_ZN4shop4Cart*\n}\n")
    known = ["--baseline=old.json"] if form == "sarif" else ["--write-suppressions=known.supp"]
    pikes("leaks", *known, status=3)
    check("leaks", *known, f"--format={form}", "--report=/dev/null")
