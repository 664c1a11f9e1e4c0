"""Exact bounds: the C library's string functions, and direct reads."""

import platform
import re
import shutil

import pytest
from harness import PIKES, program, run
from verifying import assert_clean, functions, only_finding, verify

pytestmark = pytest.mark.release_only


@pytest.fixture(scope="module")
def traps():
    """Skips a test where the kernel, the processor or a debugger rules the traps out."""
    notes = run(PIKES, "verifier", "--", program("verifier/reads.c"), "one", 13, 0).stderr
    if re.search("from the system|had a debugger", notes):
        pytest.skip("there are no traps here")


@pytest.mark.parametrize("flags", [["-fno-builtin"], ["-O2", "-D_FORTIFY_SOURCE=3"]])
def test_each_string_function_is_held_to_the_last_byte(flags):
    strings = program("verifier/strings.c", "-w", *flags, name=f"strings{flags[0]}")
    # With no guard pages, so that one run survives them all.
    report = verify("--guard=none", "--", strings, "past")
    calls = [tuple(line.split()) for line in report["result"].stdout.splitlines()]
    pattern = r"(\w+) at offset (\d+) of a \2-byte block, by (\w+)"
    found = [re.fullmatch(pattern, finding["message"]) for finding in report["findings"]]
    assert all(found), report["findings"]
    if flags == ["-fno-builtin"]:
        assert sorted((match[3], match[1]) for match in found) == sorted(calls)
    else:
        # The compiler replaces some calls with others.
        assert len(found) >= len(calls) - 2
    assert_clean("--", strings, "past", "fixed")


@pytest.mark.parametrize("guard", ["sample", "none"])
@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("before", "read at offset -1 of a 6-byte block, by memcpy"),
        ("freed", "read at offset 0 of a freed 6-byte block, by memchr"),
    ],
)
def test_a_call_before_or_in_a_freed_block_is_one_finding(guard, case, message):
    strings = program("verifier/strings.c", "-w", "-fno-builtin", name="strings-fno-builtin")
    finding = only_finding(f"--guard={guard}", "--", strings, case)
    assert finding["message"] == message and functions(finding["stack"])[0] == case


def test_a_resolver_may_call_string_functions_before_the_agent_is_relocated():
    if platform.machine() != "x86_64":
        pytest.skip("the resolver is for x86-64")
    library = program("verifier/resolver.c", "-w", "-shared", "-fPIC", "-fno-builtin", "-Wl,-z,now")
    user = program("verifier/reads.c", "-Wl,--no-as-needed", str(library), name="resolved")
    assert_clean("--", user, "json", "fixed")


@pytest.mark.parametrize("offset", [0, -1])
def test_a_read_next_to_a_block_of_each_size_is_found(traps, offset):
    findings = verify("--", program("verifier/reads.c"), "each", offset)["findings"]
    sizes = [size for size in range(1, 65) if offset or size % 16]
    assert {finding["message"] for finding in findings} == {
        f"read at offset {offset or size} of a {size}-byte block" for size in sizes
    }


@pytest.mark.parametrize(
    ("size", "offset", "others"),
    [(13, 13, 1000), (16, -1, 100_000), (4095, 4095, 10), (5001, -1, 10), (300_001, 300_001, 0)],
)
def test_a_read_is_found_among_other_blocks(traps, size, offset, others):
    finding = only_finding("--", program("verifier/reads.c"), "one", size, offset, others)
    assert finding["message"] == f"read at offset {offset} of a {size}-byte block"
    assert functions(finding["stack"])[:2] == ["peek", "one"]


@pytest.mark.parametrize(
    ("case", "size", "where"),
    [("json", 3003, "parse_number"), ("doubles", 24, "of_doubles"), ("across-the-end", 13, None)],
)
def test_other_kinds_of_read(traps, case, size, where):
    finding = only_finding("--", program("verifier/reads.c"), case)
    assert finding["message"] == f"read at offset {size} of a {size}-byte block"
    assert where in (None, functions(finding["stack"])[0])
    fixed = assert_clean("--", program("verifier/reads.c"), case, "fixed")
    assert fixed["result"].stdout == run(program("verifier/reads.c"), case, "fixed").stdout


@pytest.mark.parametrize("case", ["write-past-odd", "write-past-old", "write-before"])
def test_a_write_is_reported_once_and_where_it_is_made(traps, case):
    assert functions(only_finding("--", program("verifier/memory.c"), case)["stack"])[0] == "poke"


@pytest.mark.parametrize(
    ("case", "limit"),
    [
        ("system-calls", None),
        ("handlers", None),
        ("forks", None),
        ("forked", None),
        ("heap-stack", None),
        ("reads-ahead", None),
        ("unknown-call", "system-call"),
        ("own-faults", "signal"),
        ("own-faults 0 1", "signal"),
        ("threads", "thread"),
        ("sandbox", "system-call"),
    ],
)
def test_a_correct_program_does_not_notice_the_traps(traps, case, limit):
    trapped = program("verifier/trapped.c")
    report = assert_clean("--", trapped, *case.split())
    assert report["result"].stdout == run(trapped, *case.split()).stdout != ""
    if limit:
        assert report["processes"][0]["trap_limit"] == limit
    else:
        finding = only_finding("--", trapped, case, 1)
        assert finding["message"] == "read at offset 13 of a 13-byte block"


@pytest.mark.parametrize("way", ["inner-stack", "inspect", "filter"])
def test_the_traps_give_way_to_the_kernel(traps, way):
    unusual = program("agent/unusual.c")
    assert assert_clean("--", unusual, way)["result"].stdout == run(unusual, way).stdout


def test_a_leak_scan_in_a_signal_handler_sees_through_the_traps(traps):
    result = run(
        PIKES, "verifier", "--heap", "--", program("verifier/trapped.c"), "terminated", status=None
    )
    assert "ended by signal 15" in result.stderr and "terminated" not in result.stdout


def test_the_interpreter_agrees_with_the_processor(traps):
    report = assert_clean("--trap-budget=100s", "--", program("verifier/instructions.c"))
    assert report["result"].stdout == run(program("verifier/instructions.c")).stdout
    assert report["processes"][0]["trap_limit"] == ""


def test_a_debugger_sees_no_traps():
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    gdb = ["gdb", "-nx", "-batch", "-readnever", "-ex", "run", "--args"]
    report = verify(
        "--keep-status", "--module=reads", "--", *gdb, program("verifier/reads.c"), "one", 13, 0
    )
    assert "exited normally" in report["result"].stdout


@pytest.mark.parametrize(
    ("options", "size", "end", "start"),
    [
        ([], 13, 1, 1),
        (["--trap-budget=0"], 13, 0, 0),
        (["--trap-budget=0"], 16, 1, 0),
        (["--trap-budget=0", "--guard-side=start"], 13, 0, 1),
        (["--guard=none"], 16, 0, 0),
    ],
)
def test_the_summary_claims_just_the_ends_where_a_read_is_found(traps, options, size, end, start):
    report = assert_clean(*options, "--", program("verifier/reads.c"), "one", size, 0)
    (process,) = report["processes"]
    assert (process["exact_end"], process["exact_start"]) == (end, start)
    assert f"at the end of {end} and at the start of {start}" in report["result"].stderr
    for offset, count in (size, end), (-1, start):
        found = verify(*options, "--", program("verifier/reads.c"), "one", size, offset)["findings"]
        assert len(found) == count


def test_blocks_that_lose_their_traps_are_not_counted(traps):
    report = assert_clean("--", program("verifier/trapped.c"), "threads")
    assert report["processes"][0]["exact_start"] <= 1  # stdout's buffer fills its page
    assert "1 process started a thread" in report["result"].stderr
