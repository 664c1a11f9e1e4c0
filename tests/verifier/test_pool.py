"""The checks special-pool and tracking, on planted faults and their corrected twins."""

import re
import shutil

import pytest
from harness import PIKES, program, run
from verifying import assert_clean, functions, only_finding, verify

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize(
    ("case", "kind", "message", "where"),
    [
        ("read-past", "overrun", "at offset 32 of a 32-byte block", "peek"),
        ("write-past", "overrun", "at offset 32 of a 32-byte block", "poke"),
        ("read-freed", "use-after-free", "at offset 8 of a freed 40-byte block", "peek"),
        ("write-freed", "use-after-free", "at offset 8 of a freed 40-byte block", "poke"),
        ("read-freed-late", "use-after-free", "at offset 8 of a freed 40-byte block", "peek"),
        ("read-moved", "use-after-free", "at offset 0 of a freed 32-byte block", "peek"),
        ("free-twice", "double-free", "free of a 48-byte block that was already freed", "drop"),
        ("free-inside", "invalid-free", "at offset 16 of a 48-byte block", "drop"),
    ],
)
def test_standard_finds_the_fault_with_its_stacks(case, kind, message, where):
    memory = program("verifier/memory.c")
    finding = only_finding("--", memory, case)
    assert (finding["kind"], finding["module"]) == (kind, "memory")
    assert message in finding["message"]
    assert functions(finding["stack"])[0] == where and "main" in functions(finding["stack"])
    assert functions(finding["allocated"])[0] == "make"
    freer = "read_moved" if case == "read-moved" else "drop"
    was_freed = kind in ("use-after-free", "double-free")
    assert functions(finding["freed"])[:1] == ([freer] if was_freed else [])
    assert_clean("--", memory, case, "fixed")


@pytest.mark.parametrize(
    ("case", "kind", "message"),
    [
        ("write-past-kept", "overrun", "found at exit"),
        ("write-past-shrunk", "overrun", "offset 64 of a 64-byte block"),
        ("write-freed-rare", "use-after-free", "write at offset 0 of a freed 40-byte block"),
        ("follow-freed", "use-after-free", "a pointer that was read from a freed block"),
        ("free-local", "invalid-free", "not in the heap"),
    ],
)
def test_patterns_alone_find_writes_and_bad_frees(case, kind, message):
    finding = only_finding("--guard=none", "--", program("verifier/memory.c"), case)
    assert finding["kind"] == kind and message in finding["message"]
    assert_clean("--guard=none", "--", program("verifier/memory.c"), case, "fixed")


@pytest.mark.parametrize(
    ("size", "alignment"),
    [(1, 0), (24, 0), (100, 64), (4096, 0), (4097, 0), (5000, 8192), (300_001, 0), (5 << 20, 0)],
)
def test_off_by_one_at_each_size_and_alignment(size, alignment):
    runs = [
        (["--guard-side=start"], "read-before", -1),
        (["--checks=special-pool"], "write-before", -1),
        (["--guard=none"], "write-past", size),
        (["--guard-align=1"], "write-past" if alignment else "read-past", size),
    ]
    for options, case, offset in runs:
        finding = only_finding(*options, "--", program("verifier/memory.c"), case, size, alignment)
        assert finding["kind"] == ("underrun" if offset < 0 else "overrun")
        assert f"at offset {offset} of a {size}-byte block" in finding["message"]


@pytest.mark.parametrize(
    ("case", "offset"), [("write-past-odd", 13), ("write-past-old", 32), ("write-before", -1)]
)
def test_without_traps_a_pattern_shows_a_write_at_the_free(case, offset):
    finding = only_finding("--trap-budget=0", "--", program("verifier/memory.c"), case)
    assert re.match(f"write at offset {offset} of .*, found when it was freed", finding["message"])
    assert functions(finding["stack"])[0] == "drop"


def test_an_old_block_gets_its_guard_page_back_when_it_is_freed():
    finding = only_finding(
        "--trap-budget=0", "--", program("verifier/memory.c"), "write-past-old", 1
    )
    assert (finding["kind"], functions(finding["stack"])[0]) == ("use-after-free", "peek")


def test_a_repeated_finding_is_shown_once_with_its_count():
    command = f"{program('verifier/memory.c')} free-twice 5"
    assert only_finding("--", "sh", "-c", f"{command}; {command}")["count"] == 10


def test_with_every_block_guarded_a_long_run_still_stops_at_the_access():
    finding = only_finding(
        "--checks=special-pool", "--", program("verifier/memory.c"), "read-freed-rare"
    )
    assert functions(finding["stack"])[0] == "peek" and functions(finding["freed"])[0] == "drop"
    assert_clean(
        "--checks=special-pool", "--", program("verifier/healthy.c"), "threads-and-forks", 70_000
    )


def test_mprotect_serves_up_to_the_budget_and_then_patterns_do():
    fallback = ["--checks=special-pool", "--guard-method=mprotect"]
    finding = only_finding(*fallback, "--", program("verifier/memory.c"), "read-freed")
    assert functions(finding["stack"])[0] == "peek"
    report = assert_clean(
        *fallback, "--guard-budget=4M", "--", program("verifier/healthy.c"), "hold", 5000
    )
    (process,) = report["processes"]
    assert process["guard_method"] == "mprotect"
    assert 0 < process["special"] <= 1024 and process["special"] + process["over_budget"] == 5000
    assert f"{process['over_budget']:,} blocks got only patterns" in report["result"].stderr
    none_left = [*fallback, "--guard-budget=0"]
    assert (
        only_finding(*none_left, "--", program("verifier/memory.c"), "write-past")["kind"]
        == "overrun"
    )


@pytest.mark.parametrize("method", ["madvise", "mprotect"])
def test_more_blocks_than_a_process_may_have_mappings(method):
    options = ["--checks=special-pool", f"--guard-method={method}"]
    (process,) = assert_clean(*options, "--", program("verifier/healthy.c"), "hold", 70_000)[
        "processes"
    ]
    assert process["special"] + process["over_budget"] == process["peak_paged_blocks"] == 70_000
    assert process["guard_method"] == "mprotect" or process["over_budget"] == 0


def test_under_a_limit_on_addresses_it_guards_fewer_blocks():
    hold = f"{program('verifier/healthy.c')} hold 30000"
    tool = f"{PIKES} verifier --checks=special-pool --keep-status"
    for script in (
        f"ulimit -v 900000; {tool} -- {hold}",
        f"{tool} -- sh -c 'ulimit -v 900000; {hold}'",
    ):
        notes = run("sh", "-c", script).stderr
        assert "blocks got only patterns" in notes and "no room" not in notes
    fault = f"ulimit -v 900000; {program('verifier/memory.c')} read-freed | cat"
    assert only_finding("--", "sh", "-c", fault)["kind"] == "use-after-free"


def test_the_first_new_leaves_the_text_of_dlerror_alone():
    assert_clean("--", program("verifier/operators.cpp"), "loader-error")


@pytest.mark.parametrize("guard", ["all", "none"])
@pytest.mark.parametrize(
    ("case", "kind", "message"),
    [
        ("send-freed", "use-after-free", "read at offset 0 of a freed 40-byte block"),
        ("receive-past", "overrun", "write at offset 13 of a 13-byte block"),
    ],
)
def test_a_buffer_that_goes_to_the_kernel_is_checked(guard, case, kind, message):
    findings = verify(f"--guard={guard}", "--", program("verifier/memory.c"), case)["findings"]
    (finding,) = (found for found in findings if "asked of the kernel" in found["message"])
    assert finding["kind"] == kind and message in finding["message"]
    assert functions(finding["stack"])[0] == case.replace("-", "_")
    assert_clean(f"--guard={guard}", "--", program("verifier/memory.c"), case, "fixed")


@pytest.mark.parametrize("guard", ["all", "none"])
@pytest.mark.parametrize("case", ["threads-and-forks", "edges"])
def test_the_allocator_behaves_as_libcs_does(case, guard):
    run(program("verifier/healthy.c"), case)
    assert_clean(f"--guard={guard}", "--", program("verifier/healthy.c"), case)


def test_the_programs_handler_gets_its_own_faults_and_not_the_verifiers():
    report = assert_clean("--", program("verifier/healthy.c"), "own-handler")
    assert report["result"].stdout == "handled\nwent on\n"
    report = verify("--", program("verifier/healthy.c"), "own-handler", 1)
    assert [finding["kind"] for finding in report["findings"]] == ["use-after-free"]
    assert report["result"].stdout == "handled\n"


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("write-past-array", "at offset 48 of a 48-byte block"),
        ("delete-array", r"delete of a 16-byte block that came from new\[\]"),
        ("delete-objects", r"delete of a \d+-byte block that came from new\[\]"),
        ("free-new", "free of a 256-byte block that came from new$"),
        ("delete-malloc", "delete of a 4-byte block that came from malloc"),
    ],
)
def test_new_and_delete(case, message):
    finding = only_finding("--", program("verifier/operators.cpp"), case)
    assert finding["kind"] == ("overrun" if case == "write-past-array" else "mismatched-free")
    assert re.search(message, finding["message"])
    for stack in finding["stack"], finding["allocated"]:
        assert functions(stack)[0].startswith(case.replace("-", "_"))
    assert_clean("--", program("verifier/operators.cpp"), case, "fixed")


def test_new_throws_and_a_programs_own_operators_are_used():
    assert_clean("--", program("verifier/operators.cpp"), "run-out")
    replaced = program(
        "verifier/operators.cpp", "-DREPLACED", "-Wno-sized-deallocation", name="replaced"
    )
    assert assert_clean("--", replaced)["result"].stdout == run(replaced).stdout


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("RUN_OUT", "1")
    shutil.copy(
        program("verifier/plugin.cpp", "-shared", "-fPIC", "-fno-gnu-unique"), "libplugin.so"
    )
    return program("verifier/host.c")


def test_an_unloaded_library_is_reported_with_tags_and_callers(host):
    report = verify("blocks", "--", host, "unload")
    found = {finding["tag"]: finding for finding in report["findings"]}
    assert {tag: f["size"] for tag, f in found.items()} == {"Tabl": 120, "Pind": 4000, "Name": 8}
    assert len(report["findings"]) == 3
    for finding in found.values():
        assert (finding["kind"], finding["module"]) == ("leak-at-unload", "libplugin.so")
        assert "plugin_start" in functions(finding["allocated"])[:2]
        assert functions(finding["related"][0]["stack"])[0] == "unload"
    (plugin,) = (m for m in report["processes"][0]["modules"] if m["name"] == "libplugin.so")
    assert (plugin["state"], plugin["nonpaged_bytes"]) == ("unloaded", 4000)
    twin = assert_clean("--", host, "unload", "fixed")
    assert twin["result"].stdout == run(host, "unload", "fixed").stdout


@pytest.mark.release_only
def test_a_library_that_is_left_open_is_not_unloaded_by_the_scan_for_leaks(host):
    assert_clean("--heap", "--", host, "leave-open")


@pytest.mark.parametrize("name", ["libplugin.so", "plugin", "./libplugin.so", "libpl*"])
def test_module_limits_the_checks_to_a_library_that_is_loaded_later(host, name):
    findings = verify("--module", name, "--", host, "unload", 5)["findings"]
    assert [finding["kind"] for finding in findings] == ["leak-at-unload"] * 3


def test_a_library_that_binds_to_libc_first_is_verified_too(host):
    assert len(verify("--", host, "unload", 0, 1)["findings"]) == 3
    assert_clean("--", host, "unload", "fixed", 0, 1)


def test_module_leaves_the_others_alone_and_warns_of_a_name_that_matched_nothing(host):
    report = verify("--module=host", "--module=plugon", "--", host, "unload", 5)
    assert [finding["kind"] for finding in report["findings"]] == ["overrun"]
    assert "plugon: this --module matched nothing" in report["result"].stderr
