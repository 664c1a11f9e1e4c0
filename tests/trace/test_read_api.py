"""libpikes-read, used as a program would use it."""

import os
import re
import shutil
import struct
from xml.etree import ElementTree

import etl
import pytest
from harness import BUILD, PROGRAMS, ROOT, STRICT, build, events, pikes, run
from replay import data, manifest, record_events

HEADER = ROOT / "include" / "pikes" / "read.h"
LINK = ["-lpikes-read"]


@pytest.mark.release_only
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language, standard", [("c", "c11"), ("c++", "c++17")])
def test_the_header_compiles_alone_and_beside_the_writers(compiler, language, standard):
    source = "#include <pikes/read.h>\n#include <pikes/provider.h>\n"
    flags = [*STRICT, "-Wshadow", f"-I{ROOT}/include", f"-std={standard}", "-fsyntax-only"]
    run(compiler, *flags, "-x", language, "-", input=source)


@pytest.mark.release_only
def test_exactly_the_declared_functions_are_exported():
    symbols = run("nm", "-D", "--defined-only", BUILD / "libpikes-read.so.0").stdout
    declared = re.findall(r"PIKES_API[^(;]*?(\w+)\(", HEADER.read_text())
    exported = set(re.findall(r" [^A] (\w+)", symbols))
    windows = "".join(path.read_text() for path in (HEADER.parent / "win").rglob("*.h"))
    assert set(declared) <= exported <= {*declared, *re.findall(r"\w+", windows)}


@pytest.mark.parametrize("name", ["read_values.c", "read_values.cpp"])
def test_every_accessor(name):
    program = build(
        "reader", os.path.abspath(shutil.copy(PROGRAMS / "read_values.c", name)), flags=LINK
    )
    template = data("big", "UInt64") + data("verb", "UInt32", map="Verb")
    template += data("text", "UnicodeString") + data("when", "FILETIME")
    manifest(
        template + f'<struct name="s" count="2">{data("x", "Int8")}</struct>', messages=["%2!"]
    )
    payload = struct.pack("<QI2IQ2b", 2**64 - 1, 2, ord("é"), 0, 116444736000000001, -3, 0)
    record_events((1, payload), (0, b""), (9, b"a"))
    places = [f"replay/replay pid={e['pid']} tid={e['tid']} cpu={e['cpu']}" for e in events()]
    assert run(program, "trace.pikes", "replay.man").stdout.split("\n") == [
        "error: pikes_reader_create: options.size must be the size of the options",
        f"Replay 12345678 E1 id=1 {places[0]} size=30 fits=1 activities=0 PUT!",
        f"big type=2 size=8 text={2**64 - 1} uint={2**64 - 1}",
        "verb type=2 size=4 text=2 label=PUT int=2 uint=2",
        "text type=6 size=4 text=é",
        "when type=9 size=8 text=1970-01-01T00:00:00.0000001Z int=100 uint=100",
        "s type=10 size=2 text=[{x=-3}, {x=0}]",
        "s type=11 size=1 text={x=-3}",
        "x type=1 size=1 text=-3 int=-3",
        "s type=11 size=1 text={x=0}",
        "x type=1 size=1 text=0 int=0 uint=0",
        "x type=1 size=1 text=-3 int=-3",
        f"Replay 12345678 Event9 id=9 {places[1]} size=1 fits=0 activities=2 -",
        " type=0 size=0 text=",
        "error: pikes_reader_set_range: reading has already begun",
        "lost=1 damaged=0 warned=0",
        "",
    ]
    os.truncate("trace.pikes", os.path.getsize("trace.pikes") - 1)
    assert run(program, "trace.pikes").stdout.endswith("damaged=1 warned=1\n")
    assert "error: gone: No such file" in run(program, "gone", status=1).stdout


def test_a_stack_is_the_same_in_the_library_and_in_xml():
    records = [
        etl.image(1, 3, 20, 0x1000, r"C:\a&b.dll"),
        etl.event(2, 1, pid=20, items=[(6, etl.pack("3Q", 0, 0x1234, 0x9000))]),
    ]
    path = etl.save(etl.log(etl.buffer(*records)))
    lines = run(build("reader", PROGRAMS / "read_values.c", flags=LINK), path).stdout.split("\n")
    assert [line for line in lines if line.startswith("frame ")] == [
        "frame 1234 [a&b.dll]",
        "frame 9000 []",
        "frame 0 []",
    ]
    root = ElementTree.fromstring(pikes("dump", path, "--format", "xml").stdout)
    (stack,) = root.findall("*/{urn:pikes:event}Stack")
    assert [frame.attrib for frame in stack] == [
        {"Address": "0x1234", "Module": "a&b.dll"},
        {"Address": "0x9000"},
    ]


def test_the_example_sums_a_field_of_a_compiled_provider(tmp_path):
    manifest(data("bytes", "UInt32"))
    pikes("manifest", "compile", "replay.man", "-o", ".")
    (tmp_path / "writer.c").write_text(
        '#include "replay.h"\n'
        "int main(void) { EventRegisterReplay(); EventWriteE1(40); EventWriteE1(2); return 0; }\n"
    )
    pikes("record", "--", build("writer", tmp_path / "writer.c"))
    example = build("sum", ROOT / "examples" / "read" / "sum.c", flags=LINK)
    assert run(example, "bytes", "trace.pikes").stdout == "42 in 2 events, 0 lost\n"
