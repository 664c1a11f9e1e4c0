"""Session commands, and a program to trace with them."""

import contextlib
import json
from pathlib import Path

from harness import PIKES, pikes, program
from recording import steered


def session(*words, **options):
    return pikes("session", *words, **options)


def listing(*words):
    return json.loads(session("list", "--format", "json", *words).stdout)


def status(name):
    return listing(name)["sessions"][0]


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@contextlib.contextmanager
def service(*words, **options):
    with steered(program("runtime/service.c"), *words, **options) as process:
        process.ask("sync")
        yield process


def consumer(name, *words):
    return steered(PIKES, "dump", "--session", name, "--format", "jsonl", *words)
