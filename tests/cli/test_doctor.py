"""pikes doctor finds what is taken away, and says how to get it back."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import PIKES, PROGRAMS, pikes, run

PERF = ["perf_events", "kernel_frames", "all_processes", "watchpoints"]


def doctor(**options):
    return json.loads(pikes("doctor", "--format", "json", **options).stdout)


@pytest.mark.release_only
def test_refused_calls_are_found_each_with_a_fix():
    run("gcc", PROGRAMS / "refuse_calls.c", "-o", "refuse")
    found = json.loads(run("./refuse", PIKES, "doctor", "--format", "json").stdout)
    assert all("not permitted" in found[key]["reason"] for key in PERF)
    assert all("PERFMON" in found[key]["fix"] for key in PERF)
    assert not found["guard_pages"]["available"] and "6.13" in found["guard_pages"]["fix"]
    text = run("./refuse", PIKES, "doctor").stdout
    assert re.search(r"^no +Perf events\n +because .*\n +so .*timers.*\n +fix ", text, re.M)


def test_the_clock_and_the_runtime_directory_follow_the_environment():
    assert doctor()["runtime_directory"] == {"available": True, "reason": None, "fix": None}
    Path("file").touch()
    changes = {"PIKES_CLOCK": "monotonic", "PIKES_RUNTIME_DIR": str(Path("file/below").resolve())}
    found = doctor(env={**os.environ, **changes})
    assert not found["cycle_counter"]["available"]
    assert "file/below" in found["runtime_directory"]["reason"]


def test_debug_symbols_are_found_if_libc_has_a_debug_file():
    libc = re.search(r"\S+/libc(\.so\.6|-[\d.]+so)", Path("/proc/self/maps").read_text())[0]
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", libc).stdout)[1]
    installed = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug").exists()
    found = doctor(env={**os.environ, "DEBUGINFOD_URLS": ""})
    assert found["debug_symbols"]["available"] == installed
