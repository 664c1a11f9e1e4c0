"""A program with channels, and ways to drive it and read its logs."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAMS, build, pikes, run

MANIFEST = PROGRAMS / "channels" / "shop.man"
SALES = "Shop/Operational"


@pytest.fixture(scope="module", name="shop")
def shop_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    pikes("mc", "-um", MANIFEST, "-h", folder)
    return build(folder / "shop", "channels/shop.c", flags=[f"-I{folder}"])


def install(*flags, **changes):
    """Installs the manifest, with each old text replaced by a new one."""
    text = MANIFEST.read_text()
    for old, new in changes.values():
        assert old in text
        text = text.replace(old, new)
    Path("shop.man").write_text(text)
    return pikes("manifest", "install", *flags, "shop.man").stdout


def obey(program, *commands, **options):
    answers = run(program, input="".join(f"{line}\n" for line in commands), **options).stdout
    return [int(answer) for answer in answers.split()]


@contextlib.contextmanager
def started(*command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
    with subprocess.Popen(list(map(str, command)), text=True, bufsize=1, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def say(process, command):
    print(command, file=process.stdin)
    return int(process.stdout.readline())


def entries(channel, *flags):
    lines = pikes("log", channel, "--format", "jsonl", *flags).stdout.splitlines()
    return [json.loads(line) for line in lines]


def numbers(channel, *flags):
    return [entry["fields"]["number"] for entry in entries(channel, *flags)]


def channels():
    rows = map(json.loads, pikes("log", "--format", "jsonl").stdout.splitlines())
    return {row["channel"]: row for row in rows}


def segments():
    return sorted(Path(".data").glob("**/*.log"))
