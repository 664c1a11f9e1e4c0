"""Every value given to a generated macro comes back from the trace."""

import csv
import random
import re
import struct
from pathlib import Path
from xml.sax.saxutils import quoteattr

import calls
import pytest
from harness import SANITIZE, build, corpus, info, run
from providers import (
    STRICTER,
    check_syntax,
    compile_manifest,
    provider,
    recorded_events,
    write_manifest,
)

CORPUS = """AdvancedProvider ClrEtwAll ETWClrProfiler HTTP_Server ImportChannels Large MsQuicEtw
    ReferenceChannels SimpleProvider SystemEvents TaskOpcodes TypeMangling chrome_events_win
    etwproviders osquery""".split()
AWKWARD_NAMES = ["Arg Name 1", "Arg_Name_1", "int", "and", "NULL", "errno", "__VA_ARGS__", "2nd"]
AWKWARD_NAMES += ["*/ x /*", "a\\", "why??/", "größe", "APP", "E1", "_Arg0", 'q"q', "defined"]


def check_trace(program, expected):
    found = [(e["provider"], e["id"], e["version"], e["fields"]) for e in recorded_events(program)]
    assert len(found) == len(expected)
    for wanted, event in zip(expected, found):
        assert wanted == event
    assert info("t.pikes")["lost"] == 0


def random_field(rng, name, kind, numbers):
    def extent():
        return quoteattr(rng.choice([*numbers, str(rng.randrange(5))]))

    text = f"<data name={quoteattr(name)} inType='win:{kind}'"
    if kind == "Binary" or (kind in calls.STRINGS and rng.random() < 0.4):
        text += f" length={extent()}"
    if rng.random() < 0.4:
        text += f" count={extent()}"
    elif kind in ("UInt8", "UInt16", "UInt32"):
        if rng.random() < 0.3:
            text += f" map='{rng.choice(['Values', 'Bits'])}'"
        elif not name[0].isdigit():
            numbers.append(name)
    return text + "/>"


def random_fields(rng, names, numbers, may_nest):
    fields = []
    for name in names:
        if may_nest and rng.random() < 0.15:
            inner = [f"m{i}" for i in range(rng.randint(1, 4))]
            count = rng.choice([None, "3", *numbers])
            members = random_fields(rng, inner, list(numbers), False)
            more = f" count={quoteattr(count)}" if count else ""
            fields.append(f"<struct name={quoteattr(name)}{more}>{members}</struct>")
        else:
            kind = rng.choice(calls.IN_TYPES + ["UInt8", "UInt16", "UInt32"])
            fields.append(random_field(rng, name, kind, numbers))
    return "".join(fields)


def random_manifest(rng):
    templates = events = ""
    for i in range(1, 31):
        names = rng.sample(AWKWARD_NAMES + [f"f{k}" for k in range(20)], rng.randint(1, 10))
        templates += f"<template tid='T{i}'>{random_fields(rng, names, [], True)}</template>"
        events += f"<event value='{i}' version='{i % 3}' symbol='E{i}' template='T{i}'/>"
    entries = "<map value='1' message='$(string.a)'/><map value='2' message='$(string.b)'/>"
    maps = f"<valueMap name='Values'>{entries}</valueMap><bitMap name='Bits'>{entries}</bitMap>"
    body = f"<events>{events}</events><maps>{maps}</maps><templates>{templates}</templates>"
    return write_manifest("random.man", provider(body))


@pytest.mark.parametrize("seed, compiler", enumerate(["gcc", "g++", "clang", "clang++"]))
def test_random_manifests_and_values_round_trip(seed, compiler):
    if SANITIZE and compiler != "gcc":
        pytest.skip("one compiler is enough under the sanitizers")
    rng = random.Random(seed)
    manifest = random_manifest(rng)
    source, expected = calls.program(manifest, compile_manifest(manifest), rng, rounds=2)
    path = Path("calls.cpp" if "++" in compiler else "calls.c").resolve()
    path.write_text(source)
    check_trace(build("calls", path, compiler=compiler, flags=[*STRICTER, "-g0"]), expected)


@pytest.mark.release_only
@pytest.mark.parametrize("name", CORPUS)
def test_every_event_of_a_real_manifest_compiles_cleanly_and_round_trips(name):
    manifest = corpus(f"manifests/{name}.man")
    source, expected = calls.program(manifest, compile_manifest(manifest), random.Random(5))
    check_syntax(source, compilers=["clang", "g++", "clang++"])
    Path("calls.c").write_text(source)
    check_trace(
        build("calls", Path("calls.c").resolve(), flags=[*STRICTER, "-O0", "-g0"]), expected
    )


def test_descriptors_are_those_that_mc_computes():
    with open(corpus("manifests/descriptors.tsv")) as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    for file in sorted({row["file"] for row in rows}):
        header = compile_manifest(corpus(f"manifests/{file}"))
        mine = [row for row in rows if row["file"] == file]
        symbols = []
        for symbol in (row["symbol"] for row in mine):
            if symbol in symbols:  # a later provider's has a prefix
                symbol = re.search(rf"DESCRIPTOR (\w+_{symbol}) =", header.read_text())[1]
            symbols.append(symbol)
        writes = "".join(f"fwrite(&{symbol}, 16, 1, stdout);" for symbol in symbols)
        source = Path("print.c").resolve()
        source.write_text(f'#include <stdio.h>\n#include "{header}"\nint main(void) {{{writes}}}\n')
        output = run(build("print", source, flags=["-O0"]), encoding=None).stdout
        columns = "id version channel level opcode task keywords".split()
        wanted = [tuple(int(row[column], 0) for column in columns) for row in mine]
        assert list(struct.iter_unpack("<HBBBBHQ", output)) == wanted


def messages_of(name, body):
    header = compile_manifest(corpus(f"manifests/{name}.man"))
    source = Path("main.c").resolve()
    source.write_text(f'#include <netinet/in.h>\n#include "{header}"\nint main(void) {{{body}}}\n')
    return recorded_events(build("main", source))


def test_msquic_events_have_their_messages():
    found = messages_of(
        "MsQuicEtw",
        """
        void *connection = (void *)0x7f00beef;
        struct sockaddr_in address = {AF_INET, htons(4433), {htonl(0xc0000207)}, {0}};
        const uint8_t id[] = {0xde, 0xad, 0x01};
        EventRegisterMicrosoft_Quic();
        EventWriteQuicConnCreated(connection, 1, UINT64_MAX);
        EventWriteQuicConnLocalAddrAdded(connection, sizeof address, &address);
        EventWriteQuicConnSourceCidAdded(connection, 2, sizeof id, id);
        EventWriteQuicConnPacketLost(connection, 17, 5, 1);
        EventWriteQuicLibraryErrorStatus(22, "bind");
        """,
    )
    assert [event["message"] for event in found] == [
        "[conn][0x7f00beef] Created, IsServer=1, CorrelationId=18446744073709551615",
        "[conn][0x7f00beef] New Local IP: 192.0.2.7:4433",
        "[conn][0x7f00beef] (SeqNum=2) New Source CID: dead01",
        "[conn][0x7f00beef][TX][17] ONE_RTT Lost: FACK",
        "[ lib] ERROR, 22, bind.",
    ]
    assert found[3]["labels"] == {"Type": "ONE_RTT", "Reason": "FACK"}


def test_uiforetw_events_go_to_their_own_providers():
    found = messages_of(
        "etwproviders",
        """
        EventRegisterMulti_Main();
        EventRegisterMulti_Input();
        if (MULTI_MAIN_Context.IsEnabled)
            EventWriteStop("frame", 2, 16.5f);
        EventWriteMarkW(L"caf\\u00e9");
        EventWriteMarkWorker("not registered");
        EventWriteKey_down(65, "A", 1, 0);
        """,
    )
    key = {"Virtual key code": 65, "Key name": "A", "Repeat count": 1, "Flags": 0}
    assert [(event["provider"], event["fields"]) for event in found] == [
        ("Multi-Main", {"Description": "frame", "Depth": 2, "Duration (ms)": 16.5}),
        ("Multi-Main", {"Description": "café"}),
        ("Multi-Input", key),
    ]
