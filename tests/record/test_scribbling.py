"""A program that writes over all that it shares with its recorder cannot crash or hang it."""

import contextlib
import os
import re
import signal

import pytest
from harness import BUILD, PROGRAMS, ROOT, pikes, run, wait_until
from sessions import is_running

SEEDS = range(int(os.environ.get("PIKES_SCRIBBLES", 4)))
# The options, and how many mappings the program then shares.
RECORDINGS = {
    "--stacks": 3,
    "--stacks --on-full wait": 3,
    "--stacks --on-full overwrite": 3,
    "--heap": 4,
    "--memory": 4,
    "--verify standard": 3,
    # No failure is injected before the program has found its mappings.
    "--verify all --fail-skip 500": 3,
}


@pytest.fixture(scope="module")
def scribbler(tmp_path_factory):
    """Never sanitized, so that it takes the agents."""
    output = tmp_path_factory.mktemp("scribbler") / "scribbler"
    sources = [PROGRAMS / "runtime" / "scribbler.c", BUILD / "layers" / "libpikes_agent_runtime.a"]
    run("gcc", "-O2", "-pthread", f"-I{ROOT}/include", *sources, "-o", output)
    return output


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("options", RECORDINGS)
def test_a_recording_ends_with_a_whole_trace(scribbler, options, seed):
    words = [*options.split(), "--buffer", "1M", "--", scribbler, seed]
    result = pikes("record", *words, status=None, timeout=60, errors="replace")
    assert int(re.match(r"\d+", result.stdout)[0]) >= RECORDINGS[options]
    assert result.returncode in (0, 3) or result.returncode > 128, result.stderr
    pikes("dump", "--strict", "--report", os.devnull, errors="replace")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", ["--realtime", "--memory"])
def test_a_named_session_ends_with_a_whole_trace(start, scribbler, mode, seed):
    recorder = start("victim", "*", "--stacks", "-o", "trace.pikes", mode)
    assert int(run(scribbler, seed, status=None).stdout.split()[0]) >= 3
    for words in ("list", "enable victim Other", "snapshot victim -o part.pikes", "stop victim"):
        result = pikes("session", *words.split(), status=None, errors="replace")
        assert result.returncode in (0, 1), result.stderr
    with contextlib.suppress(ProcessLookupError):
        os.kill(recorder, signal.SIGTERM)
    wait_until(lambda: not is_running(recorder))
    pikes("dump", "--strict", "--report", os.devnull, errors="replace")
