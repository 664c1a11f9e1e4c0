"""Builds the programs in tests/programs/symbols, and names their addresses."""

import json
import re
import shutil

import pytest
from harness import BUILD, PROGRAMS, compile_once, run

SOURCES = PROGRAMS / "symbols"
NAMER = BUILD / "tests" / "name_addresses"
ELF, KERNEL, VDSO, JIT = 0, 2, 3, 4


def tool(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return name


def compile_c(output="app", *flags, compiler="gcc"):
    sources = SOURCES / "main.c", SOURCES / "library.c"
    compile_once(output, compiler, "-O2", "-g", *flags, *sources)
    return output


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def functions(path):
    """The addresses of each function that has a size, by its symbol."""
    rows = re.findall(r"^(\w+) (\w+) [tTW] (\S+)$", run("nm", "-S", path).stdout, re.M)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in rows}


def code_addresses(path):
    return sorted({address for span in functions(path).values() for address in span})


def as_lines(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def sections_and_names(path, addresses, *symbols, kind=ELF, id="", stamp=0, **options):
    result = run(NAMER, kind, path, id, stamp, *symbols, input=as_lines(addresses), **options)
    return [json.loads(line) for line in result.stdout.splitlines()]


def names(*arguments, **options):
    """For each address, its [function, file, line] from the innermost on."""
    return [row[1:] for row in sections_and_names(*arguments, **options)]


def outer_functions(*arguments, **options):
    return [places[-1][0] if places else None for places in names(*arguments, **options)]
