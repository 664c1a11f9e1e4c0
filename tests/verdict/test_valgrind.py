"""A suppression in valgrind's form hides the same blocks as it does under valgrind."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import pikes, program, run
from heap import planted_line

# A block's lines, and the sizes that it hides. Set PIKES_VALGRIND=1 to confirm each with valgrind.
CASES = [
    ("fun:malloc fun:strdup fun:copy_name", {16}),
    ("fun:malloc fun:copy_name", set()),
    ("fun:copy_name", set()),
    ("fun:*alloc ... fun:copy_n?me fun:open_shop fun:main", {16}),
    ("... fun:open_*", {11, 12, 13, 14, 15, 16}),
    ("fun:* fun:* fun:main", {17}),
    ("fun:_Znam fun:_ZN4shop4Cart3addEi", {12}),
    ("fun:_Zna* fun:_ZN4shop4Cart3add*", {12, 13}),
    ("... fun:_ZN4shop4CartC1Ev", {11}),
    ("... fun:_ZN4shop4CartC?Ev", {11}),
    ("... fun:_ZN4shop*", {11, 12, 13, 14, 15}),
    ("... fun:*4Cart*", {11, 12, 13}),
    ("... fun:_ZN*restock*", {15}),
    ("... fun:_ZN4shop4fillIdEEvT_", {14}),
    ("fun:calloc fun:_ZN4shopL7restockEv", {15}),
    ("obj:*/vgpreload_memcheck* obj:*/libc.so.6", {16}),
    (f"... src:suppressed.cpp:{planted_line('suppressed.cpp', 'calloc')}", {15}),
    ("match-leak-kinds:possible ... fun:main", {17}),
    ("match-leak-kinds:reachable,indirect ... fun:main", set()),
]
LOST = set(range(11, 18))


def write_block(lines, kind="Memcheck:Leak"):
    Path("known.supp").write_text("\n   ".join(["{", "a name", kind, *lines.split()]) + "\n}\n")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    trace = tmp_path_factory.mktemp("valgrind") / "trace.pikes"
    pikes("record", "--heap", "-o", trace, "--", program("heap/suppressed.cpp", "-O0"))
    return trace


def left_by_pikes(*words):
    sites = json.loads(pikes("leaks", "--format=json", *words, status=None).stdout)["sites"]
    return {site["bytes"] for site in sites if site["kind"] != "reachable"}


@pytest.mark.parametrize(("lines", "hidden"), CASES)
def test_a_block_hides_what_it_does_in_valgrind(recorded, lines, hidden):
    write_block(lines)
    assert left_by_pikes(recorded, "--suppressions=known.supp") == LOST - hidden
    if os.environ.get("PIKES_VALGRIND"):
        words = "--leak-check=full", "--suppressions=known.supp"
        log = run("valgrind", *words, program("heap/suppressed.cpp", "-O0")).stderr
        assert set(map(int, re.findall(r"(\d+) bytes in .* lost in", log))) == LOST - hidden


@pytest.mark.release_only
def test_what_valgrind_writes_is_read():
    command = program("heap/suppressed.cpp", "-O0"), "twice"
    log = run("valgrind", "-q", "--leak-check=full", "--gen-suppressions=all", *command).stderr
    Path("known.supp").write_text(re.sub(r"^==.*\n", "", log, flags=re.M))
    report = pikes("leaks", "--verify=standard", "--suppressions=known.supp", "--format=json", "--",
                   *command, status=None)  # fmt: skip
    found = json.loads(report.stdout)
    assert found["definite"]["blocks"] == 0 and found["suppressed"]["blocks"] >= 6
    assert (found["verifier"]["findings"], found["verifier"]["suppressed"]) == ([], 1)


def test_the_files_of_installed_packages_are_read(recorded):
    files = [
        *Path("/usr").glob("lib*/valgrind/*.supp"),
        *Path("/usr").glob("share/*/valgrind/*.supp"),
    ]
    assert files
    assert left_by_pikes(recorded, *(f"--suppressions={file}" for file in files)) == LOST


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\nname\nMemcheck:Leak\nfun:malloc\n", ":1: the block that starts here has no"),
        ("{\nname\nMemcheck:Leak\nmalloc\n}", ':4: expected "fun:NAME"'),
        ("{\nMemcheck:Leak\nfun:malloc\n}", ":3: expected a tool and a kind"),
        ("{\nname\nMemcheck:Leak\n}", ":4: a block needs"),
        ("{\nname\nMemcheck:Leak\nmatch-leak-kinds: lost\n...\n}", ':4: "lost" is not'),
        ("{\nname\npikes:leek\n...\n}", ':3: "leek" is not'),
    ],
)
def test_a_bad_block_is_named_by_its_line(recorded, text, message):
    Path("known.supp").write_text(text)
    assert (
        f"known.supp{message}"
        in pikes("leaks", recorded, "--suppressions=known.supp", status=1).stderr
    )
