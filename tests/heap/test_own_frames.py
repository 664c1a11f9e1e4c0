"""Reports name the program's own frame, and not the standard library's or a wrapper's."""

import json

import pytest
from harness import pikes, program, record
from heap import leaks, planted_line
from viewing import serve


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_a_run_of_the_standard_library_is_one_line(debug):
    record(program("heap/standard.cpp", "-O0", debug), options=["--heap"], status=None)
    (site,) = leaks()["sites"]
    heading, run, own = pikes("leaks", status=3).stdout.splitlines()[:3]
    names = [frame["function"] for frame in site["stack"]]
    count = names.index("leak_a_shared_object")
    assert run == f"    ... {count} frames of the standard library, in std::make_shared"
    assert own == f"    leak_a_shared_object  {heading.split(': ')[0]}"
    assert site["line"] == (planted_line("standard.cpp") if debug == "-g" else None)


@pytest.mark.release_only
def test_a_run_keeps_the_sign_of_an_operator():
    report = pikes("leaks", "--", program("heap/streamed.cpp", "-O0"), status=3).stdout
    assert report.splitlines()[1].endswith("library, in std::operator<<")


@pytest.mark.release_only
def test_a_finding_is_placed_in_the_programs_file():
    command = [program("heap/standard.cpp", "-O0"), "twice"]
    log = json.loads(pikes("verifier", "--format", "sarif", "--", *command, status=3).stdout)
    place = log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"].endswith("/standard.cpp")
    assert place["region"]["startLine"] == planted_line("standard.cpp", "freed again")


def test_wrappers_are_looked_through():
    record(program("heap/wrapped.c", "-O0"), options=["--heap"], status=None)
    calls = {10: "= xstrdup(", 20: "= zcalloc(", 30: "= malloc(", 40: "= pool_malloc("}
    assert {site["bytes"]: site["line"] for site in leaks()["sites"]} == {
        size: planted_line("wrapped.c", call) for size, call in calls.items()
    }
    innermost = {site["bytes"]: site["stack"][0]["function"] for site in leaks()["sites"]}
    assert innermost[20] == "ztrycalloc_usable"
    query = "select function, sum(size) from heap group by 1 order by 1"
    rows = pikes("sql", "--format", "csv", query).stdout.split()[1:]
    assert rows == ["asker,70", "test_malloc,30"]


@pytest.mark.release_only
def test_overloaded_wrappers_are_looked_through():
    record(program("heap/overloaded.cpp", "-O0"), options=["--heap"], status=None)
    calls = {10: "xmalloc(10)", 20: "xmalloc(2, 10)", 30: "app::xmalloc(30)"}
    assert {site["bytes"]: site["line"] for site in leaks()["sites"]} == {
        size: planted_line("overloaded.cpp", call) for size, call in calls.items()
    }


@pytest.mark.release_only
def test_the_viewer_is_told_a_findings_own_frame():
    pikes("verifier", "-o", "v.pikes", "--", program("heap/standard.cpp", "-O0"), "twice", status=3)
    with serve("view", "v.pikes") as server:
        (finding,) = server.ask("verifier")["rows"]
    assert finding["stack"][finding["site"]]["function"] == "own_twice"
