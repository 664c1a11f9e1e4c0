"""The hooks reach an allocator however it is bound, and leave its program as it is."""

import json
import platform
from pathlib import Path

import pytest
from harness import PROGRAMS, compile_once, pikes, run

pytestmark = pytest.mark.release_only

SOURCES = PROGRAMS / "agent"
ALLOCATORS = {
    "jemalloc": ["-DJEMALLOC", "-ljemalloc"],
    "jemalloc in the executable": ["-DJEMALLOC", "-l:libjemalloc.a", "-no-pie"],
    "mimalloc": ["-DMIMALLOC", "-lmimalloc"],
    "tcmalloc": ["-DTCMALLOC", "-ltcmalloc"],
    "tcmalloc in the executable": ["-DTCMALLOC", "-l:libtcmalloc_minimal.a", "-no-pie"],
    "its own": ["-xc", SOURCES / "own_malloc.c", "-s"],
}


def build(*flags):
    return compile_once("app", "g++", "-O1", "-g", "-w", "-pthread", SOURCES / "blocks.cpp", *flags)


def check(command, *words, status):
    result = pikes(command, "--format=json", "--report=report.json", *words, status=status)
    return json.loads(Path("report.json").read_text()) | {"output": result.stdout}


def lost_sizes(report):
    return sorted(site["bytes"] for site in report["sites"] if site["kind"] == "definite")


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_way_to_a_block_is_checked(allocator):
    app = build(*ALLOCATORS[allocator])
    assert check("leaks", "--", app, status=0)["output"].startswith("done")
    report = check("leaks", "--", app, "fail", status=3)
    assert lost_sizes(report) == [55, 66, 77]
    assert lost_sizes(check("leaks", "--verify=standard", "--", app, "fail", status=3)) == [
        55,
        66,
        77,
    ]
    assert check("verifier", "--", app, "fail", status=0)["output"].startswith("done")
    assert kinds(check("verifier", "--", app, "twice", status=3)) == ["double-free"]


def test_a_wrapper_in_the_executable_keeps_its_calls():
    app = build("-DWRAPS", "-xc", SOURCES / "own_malloc.c")
    assert check("verifier", "--", app, status=0)["output"] == run(app).stdout
    assert kinds(check("verifier", "--", app, "twice", status=3)) == ["double-free"]
    report = check("leaks", "--", app, "lose", status=3)
    assert lost_sizes(report) == [16 + 55, 16 + 66, 16 + 77]


def test_an_allocator_with_no_room_for_a_hook_is_named():
    app = build("-DTINY", "-Os", "-xc", SOURCES / "own_malloc.c")
    for command in "leaks", "verifier":
        report = check(command, "--", app, status=4)
        assert "cannot be hooked" in json.dumps(report["unobserved"])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 code is searched")
@pytest.mark.parametrize("command", ["leaks", "verifier"])
def test_an_inlined_allocator_is_named_and_left_alone(command):
    words = ["gcc", "-fno-builtin", SOURCES / "inlined_malloc.c"]
    check(command, "--", compile_once("plain", *words, "-O0"), status=0)
    report = check(command, "--", compile_once("inlined", *words, "-O3"), status=4)
    assert "inlined" in json.dumps(report["unobserved"])


def test_a_prefixed_jemalloc_does_not_keep_lost_blocks_alive():
    archive = run("gcc", "-print-file-name=libjemalloc_pic.a").stdout.strip()
    names = ["malloc", "calloc", "realloc", "free", "mallocx"]
    run("objcopy", *(f"--redefine-sym={name}=je_{name}" for name in names), archive, "je.a")
    Path("app.c").write_text(
        "void *je_malloc(unsigned long), *volatile p; int main() { p = je_malloc(77); p = 0; }"
    )
    run("gcc", "app.c", "je.a", "-lm", "-o", "prefixed")
    assert lost_sizes(check("leaks", "--", "./prefixed", status=3)) == [77]


def unusual():
    return compile_once("unusual", "gcc", "-g", "-O1", "-Wl,-z,now", SOURCES / "unusual.c")


@pytest.mark.parametrize("words", [["leaks"], ["leaks", "--verify=standard"]])
def test_hooks_take_little_of_a_coroutines_stack(words):
    report = check(*words, "--", unusual(), "coroutine", status=3)
    assert lost_sizes(report) == [77] and int(report["output"]) <= 640


@pytest.mark.parametrize("command", ["leaks", "verifier"])
def test_stacks_of_the_least_size_are_enough(command):
    check(command, "--", unusual(), "least-stacks", status=0)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there is the call repeated")
def test_the_last_scan_makes_no_sleeping_thread_break_its_filter():
    check("leaks", "--", unusual(), "sleeper", status=0)


def test_an_exit_by_number_is_scanned():
    assert lost_sizes(check("leaks", "--", unusual(), "exit", status=3)) == [77]


def test_a_destroyed_heap_frees_its_blocks_and_cannot_be_verified():
    app = build(*ALLOCATORS["mimalloc"])
    assert lost_sizes(check("leaks", "--", app, "heap", status=0)) == []
    report = check("verifier", "--", app, "heap", status=4)
    assert kinds(report) == [] and "heap_malloc" in json.dumps(report["unobserved"])


@pytest.mark.parametrize("libraries", [[], ["-ljemalloc"]])
def test_a_plugin_that_binds_to_its_own_libraries_is_checked(libraries):
    source = SOURCES / "binding.c"
    run("gcc", "-g", "-D_GNU_SOURCE", source, "-Wl,--no-as-needed", *libraries, "-o", "host")
    run("gcc", "-g", "-shared", "-fPIC", "-DPLUGIN", source, "-o", "plugin.so")
    command = ["--", "./host", "./plugin.so"]
    if not libraries:
        assert lost_sizes(check("leaks", *command, "tidy", status=0)) == []
        assert lost_sizes(check("leaks", *command, "lose", status=3)) == [77]
    assert kinds(check("verifier", *command, "tidy", status=0)) == []
    assert kinds(check("verifier", *command, "twice", status=3)) == ["double-free"]
    report = check("leaks", *command, "lose", "apart", status=4)
    assert "dlmopen" in json.dumps(report["unobserved"])


@pytest.mark.parametrize("flags", [[], ["-static-libasan"]])
def test_a_sanitizer_keeps_its_checks(flags):
    app = build("-fsanitize=address", *flags)
    assert lost_sizes(check("leaks", "--", app, status=0)) == []
    report = check("verifier", "--", app, status=4)
    assert kinds(report) == [] and "sanitizer" in json.dumps(report["unobserved"])
    for command in "leaks", "verifier":
        result = pikes(command, "--", app, "twice", status=97)
        assert "AddressSanitizer: attempting double-free" in result.stderr
        assert " in main " in result.stderr.split("previously allocated")[1]
