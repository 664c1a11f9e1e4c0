"""Code that a program generates or moves, code with other unwind tables, and Go."""

import os
import platform
import re
import subprocess
from pathlib import Path

import pytest
from addresses import outer_functions, tool
from harness import PIKES, PROGRAMS, events, pikes, run
from profiling import CUT, functions, need_perf_events, only, ordinary_user, run_profiler, shares

pytestmark = pytest.mark.release_only
SAMPLERS = ["perf", "timer"]
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="its code is for x86-64")


def profile(sampler, *command):
    if sampler == "perf":
        need_perf_events()
    words = [PIKES, "record", "--cpu", "-o", "t.pikes", "--", *command]
    pid = run_profiler(*words, env=os.environ | {"PIKES_SAMPLER": sampler}).stdout.strip()
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    return only("Sample", events("t.pikes"))


def generated(sampler, way, *flags):
    flags = ["-O1", "-fno-omit-frame-pointer" if way != "copy" else "-g0", *flags]
    run("gcc", *flags, PROGRAMS / "cpu" / "generated.c", "-o", "app")
    return profile(sampler, "./app", way)


def assert_callers(samples, leaf, *callers):
    stacks = [names for names in map(functions, samples) if names[:1] == [leaf]]
    assert stacks
    for names in stacks:
        assert names[1 : len(callers) + 1] == list(callers) and CUT not in names


@on_x86
def test_code_in_a_memfd_is_named_from_the_perf_map():
    assert_callers(generated("perf", "memfd"), "in_memfd")


@on_x86
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_trampoline_without_a_frame_pointer_keeps_its_caller(sampler):
    assert_callers(generated(sampler, "trampoline"), "count_down", "py::f:a.py", "enter")


@on_x86
def test_a_jitdump_names_the_code_that_was_there_at_the_time():
    samples = generated("perf", "dump")
    leaves = [sample["stack"][0] for sample in samples if sample.get("stack")]
    leaves = [frame for frame in leaves if frame["module"] == "[jit]"]
    names = [frame["function"] for frame in leaves]
    assert names == sorted(names) and set(names) == {"first", "second"}
    by_leaf = shares(samples, lambda sample: (functions(sample) or [None])[0])
    assert by_leaf["second"] > by_leaf["first"]
    assert (leaves[0]["file"], leaves[0]["line"]) == ("script.js", 42)


@on_x86
def test_timers_find_the_jitdump_too():
    assert_callers(generated("timer", "dump"), "second")


@on_x86
def test_code_that_the_program_replaces_with_a_copy_keeps_its_name_and_callers():
    assert_callers(generated("perf", "copy"), "count_down", "enter")


@pytest.mark.parametrize(("sampler", "flag"), [("perf", "-gz"), ("timer", "-g")])
def test_unwinding_with_debug_frame(sampler, flag):
    tables = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-g", flag]
    samples = generated(sampler, "copy", *tables, "-fomit-frame-pointer", "-fno-inline")
    assert_callers(samples, "count_down", "enter", "run_copied", "main")


@pytest.mark.parametrize("change", ["mv libf.so moved", "cp app new; mv new libf.so"])
def test_a_library_that_is_moved_or_replaced_before_it_runs_keeps_its_names(change):
    Path("f.c").write_text("volatile long n; void spin(void) { while (++n < 40000000); }")
    Path("a.c").write_text(
        "#include <stdlib.h>\nvoid spin(void);\n"
        "int main(int count, char **words) { system(words[1]); spin(); return 0; }"
    )
    run("gcc", "-shared", "-fPIC", "f.c", "-o", "libf.so")
    run("gcc", "a.c", "./libf.so", "-o", "app")
    need_perf_events(*ordinary_user())
    # The recorder has seen the library once it has a descriptor of it.
    seen = "until readlink /proc/$PPID/fd/* | grep -q libf; do sleep 0.02; done"
    script = f'''exec ./app "timeout 20 sh -c '{seen}'; {change}"'''
    run_profiler(*ordinary_user(), PIKES, "record", "--cpu", "-o", "t.pikes", "sh", "-c", script)
    assert_callers(only("Sample", events("t.pikes")), "spin", "main")


ATTACHED = """#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
extern char __executable_start[], etext[];
void spin(void (*)(void));
void inner(void) { for (volatile int i = 0; i < 1000000; i++); }
int main(void)
{
    char *code = __executable_start + 4096;
    size_t size = etext - code;
    void *copy = mmap(0, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    mremap(memcpy(copy, code, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code);
    prctl(PR_SET_DUMPABLE, 1);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    close(1);
    for (;;) spin(inner);
}
"""


@on_x86
def test_attaching_after_the_code_was_copied_and_a_library_replaced():
    Path("f.c").write_text("volatile int n; void spin(void (*f)(void)) { f(); n++; }")
    Path("a.c").write_text(ATTACHED)
    run("gcc", "-O2", "-shared", "-fPIC", "-Wl,--build-id", "f.c", "-o", "libf.so")
    run("gcc", "-O2", "-D_GNU_SOURCE", "-Wl,-z,separate-code", "a.c", "./libf.so", "-o", "app")
    need_perf_events(*ordinary_user())
    with subprocess.Popen([*ordinary_user(), "./app"], stdout=subprocess.PIPE) as app:
        try:
            app.stdout.read()
            Path("libf.so").unlink()
            words = ["record", "--cpu", "-p", app.pid, "--duration", "300ms", "-o", "t.pikes"]
            run_profiler(*ordinary_user(), PIKES, *words)
        finally:
            app.kill()
    assert_callers(only("Sample", events("t.pikes")), "inner", "spin", "main")


GO = """package main
var sum float64
//go:noinline
func leaf() { for i := 0; i < 30000000; i++ { sum += float64(i) } }
//go:noinline
func middle() { leaf(); sum++ }
func main() { middle(); sum++ }
"""


def test_a_stripped_go_program_has_its_names_and_a_leafs_caller():
    Path("app.go").write_text(GO)
    cache = {"GOCACHE": os.path.abspath("cache"), "CGO_ENABLED": "0"}
    run(tool("go"), "build", "-ldflags=-w", "-o", "whole", "app.go", env=os.environ | cache)
    run("strip", "whole", "-o", "app")
    listed = re.findall(r"(\w+) [Tt] (runtime\.gc[A-Z]\w+)\n", run("nm", "whole").stdout)
    assert listed and outer_functions("app", [int(at, 16) for at, _ in listed]) == [
        name for _, name in listed
    ]
    samples = profile("perf", "./app")
    assert_callers(samples, "main.leaf", "main.middle", "main.main", "runtime.main")
    leaf = next(sample for sample in samples if functions(sample)[:1] == ["main.leaf"])
    assert [(Path(f["file"]).name, f["line"]) for f in leaf["stack"][:2]] == [
        ("app.go", 4),
        ("app.go", 6),
    ]


def test_a_module_offset_is_the_one_that_addr2line_takes():
    Path("a.c").write_text(
        "#include <stdlib.h>\nvoid *volatile p;\n"
        "void lose(void) { p = malloc(9); p = 0; }\nint main(void) { lose(); }\n"
    )
    run("gcc", "-no-pie", "a.c", "-o", "whole")
    run("strip", "whole", "-o", "app")
    pikes("record", "--heap", "-o", "t.pikes", "--", "./app", status=None)
    for words in ["leaks"], ["report", "--view", "heap"]:
        offsets = re.findall(r"app\+(0x\w+)", pikes(*words, "t.pikes", status=None).stdout)
        assert "lose" in run("addr2line", "-f", "-e", "whole", *offsets).stdout, words
