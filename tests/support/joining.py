"""Starts programs to be joined, and looks at them from outside."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import PIKES


class Running(subprocess.Popen):
    """A program that prints "ready" at its start, and for each line that it is given."""

    def __init__(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        super().__init__(list(map(str, command)), start_new_session=True, **pipes)
        assert self.stdout.readline() == "ready\n"

    def ask(self, line=""):
        print(line, file=self.stdin, flush=True)
        assert self.stdout.readline() == "ready\n"

    def __exit__(self, kind, *_):
        try:
            self.stdin.close()
            assert kind or self.wait(60) == 0
        finally:
            if self.poll() is None:
                os.killpg(self.pid, signal.SIGKILL)
            self.wait()
            self.stdout.close()


@contextlib.contextmanager
def joined(pid, *arguments, prefix=(PIKES,)):
    """pikes has joined when the block starts, and gets Ctrl-C at its end. `out` is its report."""
    command = list(map(str, [*prefix, *arguments, "-p", pid]))
    with subprocess.Popen(command, stdout=-1, stderr=-1, stdin=-3, text=True) as tool:
        try:
            said = ""
            while "Ctrl-C stops" not in said:
                line = tool.stderr.readline()
                assert line, said
                said += line
            yield tool
        finally:
            tool.send_signal(signal.SIGINT)
            tool.out, rest = tool.communicate(timeout=120)
            tool.said = said + rest


def children_of(pid):
    children = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        # A thread may end meanwhile.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            children += map(int, (task / "children").read_text().split())
    return children


def mappings_of(pid):
    return [line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def changed_code(pid, with_padding=False):
    """How many bytes of the process's code differ from its files.

    The stub, in the zeros after the code, stays if pikes is killed or has cut into a transfer.
    """
    count = 0
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, rights, offset, _, _, *path in mappings_of(pid):
            if "x" not in rights or not re.search(r"/(libc|ld-linux|libjemalloc)[.-]", str(path)):
                continue
            start, end = (int(each, 16) for each in span.split("-"))
            with open(f"/proc/{pid}/root{path[0]}", "rb") as file:
                original = os.pread(file.fileno(), end - start, int(offset, 16))
            present = os.pread(memory.fileno(), len(original), start)
            size = len(original if with_padding else original.rstrip(b"\0"))
            if present[:size] != original[:size]:
                count += sum(a != b for a, b in zip(present[:size], original))
    return count


def is_restored(pid):
    """No patch, no shared memory of pikes' and no tracer. PostgreSQL has a segment with a key."""
    is_traced = "TracerPid:\t0" not in Path(f"/proc/{pid}/status").read_text()
    is_mapped = any("/SYSV00000000" in line[-1] for line in mappings_of(pid))
    return not (is_traced or is_mapped or changed_code(pid))
