"""What an installed pikes must do on every system. scripts/distributions.sh runs this in each."""

import json
import os
import re
from pathlib import Path

import etl
import pytest
from harness import PIKES, PROGRAMS, ROOT, corpus, events, pikes, run
from heap import NOTHING, leaks, totals
from verifying import functions, only_finding
from viewing import serve

PREFIX = PIKES.resolve().parents[1]


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    output = tmp_path_factory.mktemp("faults") / "faults"
    run("gcc", "-g", "-w", PROGRAMS / "package/faults.c", "-o", output)
    return output


def test_the_user_is_an_ordinary_one():
    assert os.geteuid() != 0


@pytest.mark.parametrize("sampler", ["best", "timer"])
def test_a_profile_names_the_busy_function(faults, sampler, monkeypatch):
    if sampler == "timer":
        monkeypatch.setenv("PIKES_SAMPLER", sampler)
    summary = pikes("report", "--", faults, "spin").stdout
    assert re.search(r"in spin \(faults\.c:\d+\)", summary)


def test_a_leak_is_found(faults):
    report = leaks("--", faults, "leak")
    assert (totals(report)[:3], report["status"]) == ([(123, 1), NOTHING, NOTHING], 3)
    assert functions(report["sites"][0]["stack"])[:2] == ["lose", "main"]


def test_a_use_after_free_is_found(faults):
    finding = only_finding("--", faults, "use_after_free")
    assert finding["kind"] == "use-after-free"
    assert functions(finding["stack"])[:2] == ["use_after_free", "main"]


def test_an_etl_file_is_read():
    record = etl.tracelogging(1, b"Greeting", b"text\0\1", etl.wide("héllo"))
    found = events(etl.save(etl.log(etl.buffer(record))), "--strict")[-1]
    assert (found["event"], found["fields"]) == ("Greeting", {"text": "héllo"})


def test_a_trace_that_windows_wrote_is_read():
    sample = min(corpus("").rglob("*.etl"), key=lambda path: abs(path.stat().st_size - 500_000))
    assert len(events(sample)) > 10


def test_the_viewer_serves_its_page(faults):
    with serve("view", "--", faults, "leak") as server:
        assert server.request(server.root)[0] == 200


def test_doctor_gives_a_fix_for_all_that_is_missing():
    abilities = json.loads(pikes("doctor", "--format", "json").stdout)
    assert abilities["runtime_directory"]["available"]
    assert all(each["available"] or each["reason"] and each["fix"] for each in abilities.values())


@pytest.mark.parametrize("command", ["record --syscalls", "leaks", "verifier"])
def test_a_traced_program_gets_one_library_of_the_package(faults, command):
    mappings = pikes(*command.split(), "--", faults).stdout
    [library] = set(re.findall(rf"{re.escape(str(PREFIX))}/(.*)", mappings))
    assert library.startswith("lib/pikes/libpikes-")


def test_programs_link_with_the_libraries_and_get_no_others(monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{PREFIX}/lib/pkgconfig")
    pikes("manifest", "compile", ROOT / "examples/hello/hello.man", "-o", ".")
    for name, package in ("hello", "pikes"), ("read", "pikes-read"):
        [source] = (ROOT / "examples" / name).glob("*.c")
        flags = run("pkgconf", "--cflags", "--libs", package).stdout.split()
        run("gcc", "-I.", source, *flags, "-o", name)
    pikes("record", "--", "./hello")
    assert "5207" in run("./read", "bytes", "trace.pikes").stdout
    loaded = run("./read", env={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
    ours = [Path(path).name for path in re.findall(r"=> (\S+)", loaded) if str(PREFIX) in path]
    assert ours == ["libpikes-read.so.0"]
