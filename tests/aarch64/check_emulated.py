"""The AArch64 build under qemu-user. "./dev test aarch64" builds it and runs this."""

import json
from collections import Counter

import pytest
from harness import BUILD, PROGRAMS, ROOT, events, info, pikes, run

CROSS = BUILD / "aarch64"
QEMU = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", CROSS / "root"]
COMPILER = ["aarch64-linux-gnu-gcc", f"--sysroot={CROSS}/root", "-O2", "-g", "-pthread"]
COMPILER += [f"-I{ROOT}/include", f"-I{ROOT}/include/pikes/win", f"-I{ROOT}/src"]
SHAPES = ["paths", "huge", "deep", "signals", "forks", "coroutines", "corrupt", "generated"]
BUILDS = {
    "signed": ["-mbranch-protection=standard"],
    "static": ["-static", "-fomit-frame-pointer"],
    "unoptimized": ["-O0", "-no-pie"],
}


def build(source, *flags, output="./app"):
    run(*COMPILER, *flags, PROGRAMS / source, CROSS / "libpikes.a", "-o", output)
    return output


def record(options, *command, **more):
    """The kernel cannot start an AArch64 program, so the command has an emulator of its own."""
    return run(*QEMU, CROSS / "pikes", "record", *options.split(), "--", *QEMU, *command, **more)


@pytest.fixture(scope="module", params=BUILDS)
def shapes(request, tmp_path_factory):
    output = tmp_path_factory.mktemp("shapes") / request.param
    return build("stacks/shapes.c", "-D_GNU_SOURCE", *BUILDS[request.param], output=output)


@pytest.mark.parametrize("shape", SHAPES)
def test_stacks_agree_with_libgcc(shapes, shape):
    run(*QEMU, shapes, shape)


def test_every_field_type_reads_as_on_this_machine():
    def stable(found):
        return [(e["event"], e["level"], e["fields"] if e["opcode"] != 2 else None) for e in found]

    assert record("", build("runtime/fields.c")).stdout == "2 1\n"
    dumped = run(*QEMU, CROSS / "pikes", "dump", "--format", "jsonl").stdout.splitlines()
    emulated = list(map(json.loads, dumped))
    assert emulated == events() and info()["files"][0]["properties"]["machine"] == "aarch64"
    native = [f"-I{ROOT}/include", PROGRAMS / "runtime/fields.c", BUILD / "libpikes.a"]
    run("gcc", *native, "-o", "native")
    pikes("record", "--", "./native")
    assert stable(emulated) == stable(events())


@pytest.mark.parametrize("on_full", ["drop", "wait", "overwrite"])
@pytest.mark.parametrize(("ending", "status"), [("return", 0), ("kill", 137)])
def test_counts_balance(on_full, ending, status):
    program = build("runtime/counter.c")
    record(f"--buffer 512K --on-full {on_full}", program, 4, 20000, ending, status=status)
    found = info()
    assert found["events"] + found["lost"] == 80000 and found["events"]
    assert on_full != "wait" or not found["lost"]


def test_handlers_find_room_when_every_writer_is_interrupted():
    record("--on-full wait --buffer 64K", build("runtime/nested.c"), 8)
    assert (info()["events"], info()["lost"]) == (16, 0)


def test_events_have_named_stacks():
    record("--stacks", build("runtime/counter.c"), 2, 5)
    assert Counter(event["stack"][0]["function"] for event in events()) == {"count": 10}


def test_the_shared_library_and_the_agents_load():
    run(*COMPILER, PROGRAMS / "runtime/counter.c", f"-L{CROSS}", "-lpikes", "-o", "app")
    agents = [str(CROSS / "agents" / "libpikes-verifier.so")]
    settings = ["-E", f"LD_LIBRARY_PATH={CROSS}", "-E", f"LD_PRELOAD={':'.join(agents)}"]
    result = record("--provider Test-Counter", *settings, "./app", 2, 5)
    assert "ld.so" not in result.stderr and info()["events"] == 10
