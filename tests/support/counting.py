"""Builds the programs that have counted objects, and reads what blame says of them."""

import json
import re

import pytest
from harness import PROGRAMS, compile_once, pikes, run


def line_of(source, mark):
    """The place of the line that ends in this comment, as "file:line"."""
    lines = (PROGRAMS / "refs" / source).read_text().split("\n")
    (number,) = [n for n, line in enumerate(lines, 1) if re.search(rf"{mark}( \*/)?$", line)]
    return f"{source}:{number}"


def build_unmodified(folder, source, *flags):
    """Without libpikes."""
    output = folder / source.split(".")[0]
    if source.endswith(".c"):
        found = run("pkg-config", "--cflags", "--libs", "gio-2.0", status=None)
        if found.returncode:
            pytest.skip("GLib's headers are not installed")
        flags += tuple(found.stdout.split())
    compiler = "gcc" if source.endswith(".c") else "g++"
    return compile_once(
        output, compiler, "-g", "-O2", "-pthread", PROGRAMS / "refs" / source, *flags
    )


def blame(*arguments, status=3, **options):
    """The report, with the program's own output and the tool's messages added."""
    result = pikes("refs", "blame", "--format", "json", *arguments, status=None, **options)
    for reason in ("watchpoints are refused", "cannot be hooked: that needs"):
        if reason in result.stderr:
            pytest.skip(result.stderr)
    assert result.returncode == status, result.stderr
    start = result.stdout.index("{")
    return json.loads(result.stdout[start:]) | {"said": result.stdout[:start] + result.stderr}


def site_of(fault):
    suspect = fault["suspects"][0]
    frame = suspect["stack"][suspect["site"]]
    return f"{frame['file'].split('/')[-1]}:{frame['line']}"
