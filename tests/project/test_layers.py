"""A layer includes only the layers below it."""

import re

from harness import ROOT

# Lowest first. Layers on one line may include each other.
LAYERS = """
base
wire
schema
unwind
symbols
trace
runtime
record
agent
win
query output viewer cli sources
"""
RANK = {name: rank for rank, line in enumerate(LAYERS.split("\n")) for name in line.split()}

# What is linked into traced programs, and the headers from elsewhere that need no library.
IN_PROGRAM = ("wire/", "unwind/", "runtime/", "win/provider/", "agent/")
HEADER_ONLY = {"base/cleanup.h", "base/macros.h", "base/bytes.h"}


def includes():
    for path in sorted((ROOT / "src").rglob("*.[ch]")):
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M):
            yield str(path.relative_to(ROOT / "src")), name


def test_every_folder_is_a_known_layer():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} <= set(RANK)


def test_includes_point_downward():
    found = list(includes())
    assert found
    for source, header in found:
        upper, lower = source.split("/")[0], header.split("/")[0]
        assert RANK[lower] <= RANK[upper], f"{source} includes {header}"


def test_code_in_traced_programs_includes_nothing_from_the_tool():
    for source, header in includes():
        if source.startswith(IN_PROGRAM):
            assert header.startswith(IN_PROGRAM) or header in HEADER_ONLY, f"{source}: {header}"


def test_public_headers_include_no_private_ones():
    for path in (ROOT / "include").rglob("*.h"):
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M):
            assert (path.parent / name).exists(), f"{path} includes {name}"


def test_only_the_command_line_prints_or_exits():
    pattern = re.compile(r"(?<![\w.>])(printf|puts|perror|exit|abort)\(|\bstd(out|err)\b")
    for path in (ROOT / "src").rglob("*.c"):
        code = re.sub(r'/\*.*?\*/|"(\\.|[^"\\\n])*"', "", path.read_text(), flags=re.S)
        # win/compat is the calling program's own printf.
        may_print = {"cli", "commands", "compat"} & set(path.relative_to(ROOT).parts)
        assert may_print or not pattern.search(code), path
