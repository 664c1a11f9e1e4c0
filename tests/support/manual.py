"""Reads the manual's pages, runs their commands, and compares what those print with the page."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from harness import ROOT, run, wait_until

# What differs between runs and machines: times, ids, addresses, the size of a trace, how far the
# traps got, and the kilobytes that the loader allocates.
VARYING = re.compile(
    r"\d{4}-\d\d-\d\d(T[\d:.]+Z)?|\[\d+/\d+\]|(process|thread|recorder) \d+|0x[0-9a-f]{10,}"
    r"|_ns=\d+|[\d.]+ s$|[\d.]+ K?B(?=; read with|\)$)|host=.*|of \d+ blocks, direct reads .*"
    r"|every guarded block: .*|\d+ allocations of \d,\d{3} bytes, .*"
)


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(name, kind="sh"):
    return re.findall(rf"```{kind}\n(.*?)```", page(name), re.S)


def save_files(name):
    """Writes each block that the page asks its reader to save."""
    for path, text in re.findall(r"as\s`(\S+)`:\n\n```\w+\n(.*?)```", page(name), re.S):
        Path(path).write_text(text)


def steps(name):
    """Each command after a prompt, with the lines that the page shows for it."""
    parts = re.split(r"^\$ ", "".join(blocks(name, "console")), flags=re.M)[1:]
    return [(command, shown) for command, *shown in map(str.splitlines, parts)]


def shell(commands, **options):
    """Gives the status, and both outputs as a terminal would show them."""
    result = run("sh", "-ec", f"exec 2>&1\n{commands}", **options)
    return result.returncode, result.stdout.replace(os.getcwd(), "/src")


def assert_shown(shown, printed):
    """The page's lines are all that was printed, in order. "..." stands for what it leaves out."""

    def pattern(line):
        if line.strip() == "...":
            return r"(.*\n)*"
        return ".*".join(map(re.escape, VARYING.sub("#", line).split("..."))) + "\n"

    steady = "".join(VARYING.sub("#", line.rstrip()) + "\n" for line in printed.splitlines())
    assert re.fullmatch("".join(map(pattern, shown)), steady), "\n".join([*shown, "!=", printed])


@contextlib.contextmanager
def follow(name, statuses=(), measured=None):
    """Does as the page says, and gives the pids of the programs that it leaves running.

    `statuses` are those that are not 0, in order. `measured` maps a part of each command whose
    figures depend on the machine to a text that both its output and the page must have.
    """
    save_files(name)
    running, failures = [], []
    try:
        for command, shown in steps(name):
            if command.endswith(" &"):
                running.append(subprocess.Popen(command.split()[:-1]))
                wait_until(lambda: f" {running[-1].pid} " in shell("pikes session list")[1])
                continue
            status, printed = shell(f"set +e\n{command}", status=None)
            failures += [status] if status else []
            texts = [text for part, text in (measured or {}).items() if part in command]
            if texts:
                assert texts[0] in printed and texts[0] in "\n".join(shown), (command, printed)
            else:
                assert_shown(shown, printed)
        assert failures == list(statuses)
        yield [process.pid for process in running]
    finally:
        for process in running:
            process.kill()
            process.wait()
