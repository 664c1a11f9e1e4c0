"""Patched functions and caught signals cannot be told from the program's own."""

import platform
import re
import resource

import pytest
from harness import PROGRAMS, ROOT, pikes, run

pytestmark = pytest.mark.release_only


@pytest.fixture(scope="module")
def signals(tmp_path_factory):
    output = tmp_path_factory.mktemp("signals") / "signals"
    run("gcc", "-w", "-D_GNU_SOURCE", PROGRAMS / "agent" / "signals.c", "-o", output)
    return output


def without_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.mark.parametrize("way", ["suspended", "abort", "overflow", "trap", "real-time"])
@pytest.mark.parametrize("source", ["--heap", "--verify=standard"])
def test_a_program_sees_its_own_actions_and_ends_by_its_own_signal(signals, source, way):
    alone = run(signals, way, status=None, preexec_fn=without_cores)
    assert alone.returncode < 0 and "foreign" not in alone.stdout
    status = 128 - alone.returncode
    traced = pikes("record", source, "--", signals, way, status=status, preexec_fn=without_cores)
    assert traced.stdout == alone.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the decoder is for x86-64")
def test_instructions_have_the_lengths_and_targets_that_objdump_gives():
    run("gcc", "-O1", f"-I{ROOT}/src", PROGRAMS / "agent" / "lengths.c", "-o", "lengths")
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    listing = run("objdump", "-d", "--insn-width=16", libc).stdout
    cases = {}
    for address, code, text in re.findall(r"^ +(\w+):\t([\w ]+?) *\t(.*)$", listing, re.M):
        length = len(code.split())
        target = re.search(r"(?:# |^(?:bnd |addr32 )?(?:j\w+|callq?|loop\w*) +)([0-9a-f]+) <", text)
        # objdump joins fwait to the next instruction, and a transaction's start is never moved.
        if not code.startswith("9b") and "xbegin" not in text:
            distance = int(target[1], 16) - int(address, 16) - length if target else 0
            cases[code] = f"{length} {distance}"
    assert len(cases) > 10000
    found = run("./lengths", input="\n".join(cases) + "\n").stdout.splitlines()
    assert {code: got for (code, want), got in zip(cases.items(), found) if got != want} == {}
