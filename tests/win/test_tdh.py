"""TDH, with planted values and against what `pikes dump` decodes."""

import random
import struct
import uuid
from pathlib import Path

import etl
import pytest
import wpp
from etw import EXAMPLES, scenario, windows_program
from harness import corpus, events, pikes, run
from replay import data, manifest, record_events

GUID = uuid.UUID("0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9")
SHAPES = "etw/shapes.c"


def test_values_are_formatted_as_in_windows():
    cases = [
        (data("a", "Int16"), struct.pack("<h", -2), "a=-2"),
        (data("a", "HexInt32"), struct.pack("<I", 0xAB), "a=0xAB"),
        (data("a", "Boolean"), struct.pack("<I", 1), "a=true"),
        (data("a", "GUID"), GUID.bytes_le, f"a={{{str(GUID).upper()}}}"),
        (data("a", "UInt32", "win:IPv4"), bytes([10, 0, 0, 1]), "a=10.0.0.1"),
        (data("a", "AnsiString"), "é\0".encode(), "a=é"),
        (data("a", "UnicodeString"), "é😀\0".encode("utf-32-le"), "a=é😀"),
        (data("a", "UnicodeString", length=2), "ab".encode("utf-32-le"), "a=ab"),
        (data("a", "UInt8", map="Verb", count=2), b"\2\7", "a=PUT a=7"),
        (data("a", "UInt8", map="Verbs"), b"\3", "a=GET | PUT"),
        (data("n", "UInt8") + data("a", "Binary", length="n"), b"\2\xab\1", "n=2 a=0xAB01"),
        (
            data("n", "UInt8") + f'<struct name="s" count="n">{data("x", "Int8")}</struct>',
            b"\2\5\6",
            "n=2 x=5 x=6",
        ),
    ]
    manifest(*[template for template, _, _ in cases])
    record_events(
        *[(i, payload) for i, (_, payload, _) in enumerate(cases, 1)], (1, b"x"), (99, b"")
    )
    wanted = [f" {text} fits" for _, _, text in cases] + [" misfit", " unknown"]
    assert scenario("decode", "copies", "trace.pikes", "replay.man") == wanted


def wide_payload(encoding, texts):
    """A terminated string, one padded to 4 characters, a counted one, and a byte."""
    ended, fixed, counted = (text.encode(encoding) for text in texts)
    unit = "\0".encode(encoding)
    padded = fixed.ljust(4 * len(unit), b"\0")
    return ended + unit + padded + struct.pack("<H", len(counted)) + counted + b"\7"


def test_utf16_becomes_wchar_in_user_data_or_else_in_tdh(monkeypatch):
    monkeypatch.setenv("REPLAY_UTF16", "1")
    members = data("a", "UnicodeString") + data("b", "UnicodeString", length=4)
    members += data("c", "CountedUnicodeString") + data("d", "UInt8")
    manifest(members, f'<struct name="s" count="1">{members}</struct>')
    choose = random.Random(3)
    cases = [
        ["".join(choose.choices("aé€😀", k=choose.randint(0, most))) for most in (9, 2, 9)]
        for _ in range(100)
    ]
    cases += [["x" * 20000, "full", ""]]
    record_events(*[(1 + i % 2, wide_payload("utf-16-le", texts)) for i, texts in enumerate(cases)])
    shown = [f" a={a} b={b} c={c} d=7 fits" for a, b, c in cases]
    encodings = ["utf-32-le"] * 100 + ["utf-16-le"]
    assert scenario("decode", "user_data", "trace.pikes", "replay.man") == [
        wide_payload(encoding, texts).hex() + text
        for encoding, texts, text in zip(encodings, cases, shown, strict=True)
    ]
    assert scenario("decode", "copies", "trace.pikes", "replay.man") == shown


def test_a_loaded_manifest_decodes_an_etl_file():
    trace, source = corpus("etl/HTTP_Server.etl"), corpus("manifests/HTTP_Server.man")
    fitting = [verdict == "fits" for verdict in scenario("decode", "census", trace, source)]
    assert fitting == ["payload" not in event for event in events(trace, "--manifest", source)]
    assert sum(fitting) > 2000


def test_errors_and_unloading():
    manifest(data("a", "UInt32") + data("b", "UInt8", count=2))
    scenario("decode", "errors")


def test_tracelogging_events_and_their_extended_data():
    pikes("record", "--", windows_program(SHAPES))
    assert scenario("decode", "copies", "trace.pikes") == [
        " n=7 fits",
        " list.Count=2 list=-1 list=2 text=hé bytes=0xAB fits",
    ]
    _, traits, schema = scenario("decode", "extended", "trace.pikes")[1].split()
    assert traits == "12:" + b"\x09\0Shapes\0".hex()
    metadata = bytes.fromhex(schema.removeprefix("11:"))
    assert metadata[0] == len(metadata) and b"A\0n\0" in metadata


def test_activities():
    record_events((9, b""), (1, b""))
    assert scenario("decode", "extended", "trace.pikes") == ["0", "a 1:0b" + "00" * 15, "0"]


@pytest.mark.parametrize("installed", [False, True])
def test_providers_are_listed_with_their_events(installed):
    assert scenario("decode", "providers", "-") == []
    if installed:
        pikes("manifest", "install", EXAMPLES / "service.man")
    loaded = [] if installed else [EXAMPLES / "service.man"]
    assert scenario("decode", "providers", "-", *loaded) == [
        "Orders-Service",
        "OrderTaken|Information|Orders-Service/Debug|Order %1 is for %2",
        "Totals|Information|Orders-Service/Debug|%1 orders so far",
        "OrderRejected|Error|Orders-Service/Admin|Order %1 is for %2, which cannot be sold",
        "win:Error=2",
        "win:Informational=4",
        "Orders-Service/Admin=16",
        "Orders-Service/Debug=17",
    ]


@pytest.mark.parametrize(
    "name", ["ShutdownPerfDiagLogger", "AMSITrace", "primitive-types", "gcevents"]
)
def test_what_dump_decodes_in_an_etl_file_can_be_walked(name):
    path = corpus(f"etl/{name}.etl")
    fitting = [verdict == "fits" for verdict in scenario("decode", "census", path)]
    assert fitting == ["payload" not in event for event in events(path)]


def test_the_example_consumer_prints_windows_update():
    path = corpus("etl/WindowsUpdate.etl")
    lines = run(windows_program(EXAMPLES / "consumer.c"), path).stdout.split("\n")
    assert lines[0].startswith("Windows Kernel/Header BufferSize=")
    wanted = [
        f"{event['provider']}/{event['event']} Info={event['fields']['Info']}"
        for event in events(path)
        if "Info" in event["fields"]
    ]
    assert len(wanted) > 50
    assert [line for line in lines if " Info=" in line] == wanted


@pytest.mark.parametrize(("context", "path"), [(0, f"tmf/{etl.PROVIDER}.tmf"), (1, "absent;tmf")])
def test_wpp_messages_are_formatted_from_a_file_or_a_search_path(context, path):
    text, payload, expected = wpp.of_items(wpp.ITEMS)
    Path("tmf").mkdir()
    Path(f"tmf/{etl.PROVIDER}.tmf").write_text(wpp.source() + text + wpp.ENUMS)
    etl.save(etl.log(etl.buffer(etl.message(1, 10, payload), etl.message(2, 99, b""))))
    found = scenario("decode", "messages", "t.etl", context, path)
    assert found == ["start", "driver_c100", "IO", *expected.split("\n"), *"????"]
