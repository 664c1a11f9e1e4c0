"""Every child gets the agents, or is named. The same program without pikes is the reference."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, PIKES, PROGRAMS, build, events, pikes, run

pytestmark = pytest.mark.release_only

WAYS = """execve vfork clone null crowded large execle execvpe fexecve execveat dlsym closed retry
          system popen wordexp spawn""".split()  # noqa: SIM905
TOOLS = ["leaks", "verifier"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("children")
    run("gcc", "-g", "-w", "-pthread", PROGRAMS / "children.c", "-o", path / "family")
    source = "int raise(int); int main(int count) { return count > 1 ? raise(9) : 0; }"
    run("gcc", "-w", "-static", "-xc", "-", "-o", path / "alone", input=source)
    return path


@pytest.fixture
def family(folder):
    return Path(shutil.copy(folder / "family", ".")).resolve()


def check(tool, *arguments, status):
    options = ["--format=json", "--report=report.json"]
    result = pikes(*tool.split(), *options, *arguments, status=status)
    return json.loads(Path("report.json").read_text()) | {"result": result}


def fault_for(tool):
    return "once" if tool == "leaks" else "twice"


def unobserved(report):
    return {tuple(re.split(r" \(process \d+\): ", line)) for line in report["unobserved"]}


def loader_of(program):
    return run("readelf", "-p", ".interp", program).stdout.split()[-1]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_child_is_checked_however_it_starts_and_sees_only_what_it_was_given(family, tool):
    alone = run(family, "once", "start", *WAYS).stdout
    assert len(alone.splitlines()) == len(WAYS) - 1
    report = check(tool, "--", family, fault_for(tool), "start", *WAYS, status=3)
    assert (report["result"].stdout, report["unobserved"]) == (alone, [])
    if tool == "leaks":
        assert [site["blocks"] for site in report["sites"] if site["bytes"] % 77 == 0] == [
            len(WAYS)
        ]
    else:
        assert sum(finding["count"] for finding in report["findings"]) == len(WAYS)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_process_keeps_its_name_under_a_title_a_script_and_the_loader(family, tool):
    Path("script").write_text(f'#!/bin/sh\nexec {loader_of(family)} --preload libm.so.6 "$@"\n')
    Path("script").chmod(0o755)
    command = ["env", "-i", "./script", family, fault_for(tool), "title"]
    assert " in family (" in pikes(tool, "--", *command, status=3).stdout


def test_events_have_the_name_when_a_library_comes_after_the_title():
    source = """#include <dlfcn.h>\n#include <string.h>
        int main(int count, char **words) {
            strcpy(words[0], "app: worker");
            return ((int (*)(void))dlsym(dlopen("./late.so", RTLD_NOW), "main"))();
        }"""
    build("late.so", "runtime/fields.c", flags=["-shared", "-fPIC"])
    run("gcc", "-w", "-xc", "-", "-o", "server", "-ldl", input=source)
    pikes("record", "--", Path("server").resolve())
    assert {event["process"] for event in events()} == {"server"}


@pytest.mark.parametrize("way", ["_Fork", "raw", "cloned"])
def test_a_child_that_runs_no_fork_handlers_is_scanned(family, way):
    report = check("leaks", "--", family, "once", way, status=3)
    assert (report["definite"]["bytes"], report["unobserved"]) == (77, [])


@pytest.mark.parametrize("tool", [*TOOLS, "verifier --each-failure --fail-calls=io"])
def test_a_daemon_is_waited_for(family, tool):
    check(tool, "--", family, fault_for(tool), "daemon", status=3)


@pytest.mark.parametrize("tool", TOOLS)
def test_checks_go_on_while_the_duration_ends_a_service(family, tool):
    report = check(tool, "--duration=500ms", "--", family, fault_for(tool), "service", status=None)
    if "ready" not in report["result"].stdout:
        pytest.skip("the machine was too slow to start the service")
    assert (report["result"].returncode, report["signalled"]) == (3, [])


def test_spawning_leaves_no_mappings_in_the_parent(family):
    assert check("leaks", "--", family, "once", "growth", status=0)["result"].stdout == "0\n"


@pytest.mark.parametrize("tool", [*TOOLS, "verifier --each-failure --fail-calls=io"])
def test_a_static_command_runs_and_is_no_pass(folder, tool):
    report = check(tool, "--", folder / "alone", status=4)
    assert unobserved(report) == {(str(folder / "alone"), "it is linked statically")}


def test_a_32_bit_program_is_named_and_is_not_given_the_library():
    source = 'void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(0)); }'
    flags = ["-m32", "-nostdlib", "-pie", "-fPIE", "-xc", "-", "-o", "narrow"]
    if run("sh", "-c", f"gcc {' '.join(flags)} && ./narrow", input=source, status=None).returncode:
        pytest.skip("this machine runs no 32-bit programs")
    for command in ["./narrow"], ["env", "./narrow"]:
        report = check("verifier", "--", *command, status=4)
        assert unobserved(report) == {("./narrow", "it is a 32-bit program")}
        assert "ld.so" not in report["result"].stderr


def test_a_static_program_is_no_mistake_for_reference_counts(folder):
    assert "static" not in pikes("record", "--refs", "Buffer", "--", folder / "alone").stderr


@pytest.mark.parametrize("mode", ["drop", "overwrite"])
def test_a_flood_of_execs_hides_no_program(family, folder, mode):
    options = ["--verify", "standard", "--on-full", mode]
    result = pikes("record", *options, "--", family, "once", "flood", folder / "alone")
    assert "it is linked statically" in result.stderr and "passwd" not in result.stderr


def test_each_program_out_of_reach_is_named_with_its_reason(family, folder):
    Path("script").write_text(f"#!{folder}/alone\n")
    source = "int main(void) { return 0; }"
    shutil.copy(loader_of(family), "ld-musl-test.so.1")
    run("gcc", "-xc", "-", "-o", "musl", "-Wl,-I./ld-musl-test.so.1", input=source)
    run("gcc", "-xc", "-", "-shared", "-o", "libgone.so", input="")
    run("gcc", "-xc", "-", "-o", "broken", "-Wl,--no-as-needed", "-L.", "-lgone", input=source)
    Path("script").chmod(0o755)
    script = f"./script; ./musl; ./broken; ldd {family}; {PIKES} verifier -- true; true"
    report = check("verifier", "--", "sh", "-c", script, status=4)
    assert unobserved(report) == {
        (str(folder / "alone"), "it is linked statically"),
        ("./musl", "it is linked with musl"),
        ("./broken", "pikes' library never started in it; the loader or seccomp may be why"),
        (shutil.which("true"), "it was handed to another pikes"),
    }
    assert str(BUILD) not in report["result"].stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_another_user_is_named_and_hears_nothing_from_the_loader():
    report = check("verifier", "--", "setpriv", "--reuid=65534", "/bin/true", status=4)
    assert ["another user" in reason for _, reason in unobserved(report)] == [True]
    assert "ld.so" not in report["result"].stderr


def test_a_child_that_a_signal_ends_is_named(family, folder):
    orphan = f"({family} once die 10 &) | cat"
    script = f"{family} once die 9; {folder}/alone x; {orphan}; {family} once cancel"
    report = check("verifier", "--keep-status", "--", "sh", "-c", script, status=0)
    assert {
        (Path(e["program"]).name, e["signal"], e["processes"]) for e in report["signalled"]
    } == {
        ("family", 9, 1),
        ("family", 10, 1),
        ("family", 15, 1),
        ("alone", 9, 1),
    }


@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_a_go_program_that_starts_others_is_no_pass():
    environment = os.environ | {"GOCACHE": os.path.abspath("cache"), "CGO_ENABLED": "1"}
    for call, status in ("Getpid()", 0), ('ForkExec("none", nil, nil)', 4):
        source = f'package main\nimport "C"\nimport "syscall"\nfunc main() {{ syscall.{call} }}\n'
        Path("main.go").write_text(source)
        run("go", "build", "-ldflags=-s", "-o", "app", "main.go", env=environment)
        report = check("verifier", "--", "./app", status=status)
        assert ("Go program" in str(report["unobserved"])) == bool(status)
