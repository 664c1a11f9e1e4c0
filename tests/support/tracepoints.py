"""What this kernel's tracepoints offer, read in a mount namespace of the test's own."""

import functools

import pytest
from harness import run


@functools.cache
def tracepoint_format(name: str) -> str:
    script = 'cd /sys/kernel; mount -t tracefs none tracing; cat "tracing/events/$0/format"'
    return run("unshare", "-m", "sh", "-c", script, name, status=None).stdout


def need_tracepoint(name: str) -> None:
    if not tracepoint_format(name):
        pytest.skip(f"needs root and the tracepoint {name}")
