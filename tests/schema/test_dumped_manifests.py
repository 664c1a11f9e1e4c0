"""Folders of manifests as tools dump them from Windows, given with --manifest or installed."""

import json
import os
import struct
from pathlib import Path

import etl
import evtx
import pytest
from harness import events, pikes

OTHER = "99999999-0001-0002-0304-05060708090a"
LISTED = '<channels><channel name="Net/Admin" type="Admin"/></channels>'
# A stray ">" and an unescaped value, as PerfView writes them.
SLOPPY = '<tasks><task name="a<b & c" value="1">\n></task></tasks>'


def manifest(fields, name="Net", guid=etl.PROVIDER, more=""):
    return f"""<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
<instrumentation xmlns:win="http://manifests.microsoft.com/win/2004/08/windows/events"><events>
<provider name="{name}" guid="{{{guid.upper()}}}" source="Xml">{more}
<events><event value="1" symbol="Sent" template="T"/></events>
<templates><template tid="T">{fields}</template></templates>
</provider></events></instrumentation></instrumentationManifest>"""


def data(name, kind, more=""):
    return f'<data name="{name}" inType="win:{kind}" {more}/>'


def write_trace(payload=b"\7\0"):
    Path("a.etl").write_bytes(etl.log(etl.buffer(etl.event(1, 1, payload))))


def last(*options):
    return events("a.etl", *options)[-1]


@pytest.fixture
def dumps():
    write_trace()
    Path("dumps").mkdir()
    needed = manifest(data("port", "UInt16"), more=LISTED + SLOPPY)
    Path("dumps/Net.xml").write_text(needed, encoding="utf-16")
    Path("dumps/Other.xml").write_text(manifest("", "Other", OTHER, SLOPPY))
    Path("dumps/notes.xml").write_text("<notes/>")


def test_a_folder_warns_only_of_the_manifests_that_the_trace_needs(dumps):
    (warning,) = pikes("dump", "a.etl", "--manifest", "dumps").stderr.splitlines()
    assert "dumps/Net.xml:3: " in warning
    assert last("--manifest", "dumps")["fields"] == {"port": 7}


def test_a_pipe_in_a_folder_is_passed_over(dumps):
    os.mkfifo("dumps/pipe.xml")
    assert last("--manifest", "dumps")["fields"] == {"port": 7}
    assert "Installed 2 providers" in pikes("manifest", "install", "dumps").stdout


def test_the_last_manifest_that_is_named_counts(dumps):
    Path("own.man").write_text(manifest(data("own", "UInt16")))
    pikes("manifest", "install", "dumps")
    assert last("--manifest", "dumps", "--manifest", "own.man")["fields"] == {"own": 7}
    assert last("--manifest", "own.man", "--manifest", "dumps")["fields"] == {"port": 7}


def test_an_installed_folder_decodes_with_no_option_until_it_is_uninstalled(dumps):
    result = pikes("manifest", "install", "dumps/")
    assert "Installed 2 providers for this user" in result.stdout
    assert "the rest is used: 2." in result.stdout
    assert "channels are not logged: 1." in result.stdout
    assert "dumps/notes.xml:1: " in result.stderr
    Path("dumps").rename("gone")
    assert last()["fields"] == {"port": 7}
    assert "Net/Admin" not in pikes("log").stdout
    assert "Uninstalled 2 providers" in pikes("manifest", "uninstall", "dumps").stdout
    assert last()["payload"] == "0700"


def test_only_the_installed_files_that_a_trace_needs_are_read(dumps):
    pikes("manifest", "install", "dumps")
    Path(".data/providers", OTHER).write_text("damaged")
    assert pikes("dump", "a.etl").stderr == ""
    Path(".data/providers", etl.PROVIDER).write_text("damaged")
    assert "install its manifest again" in pikes("dump", "a.etl").stderr


def test_a_folder_leaves_a_provider_that_logs_its_channels(dumps):
    Path("own.man").write_text(manifest(data("own", "UInt16"), more=LISTED))
    pikes("manifest", "install", "own.man")
    assert "the installed Net has channels" in pikes("manifest", "install", "dumps").stderr
    assert last()["fields"] == {"own": 7}
    pikes("manifest", "install", ".")
    listed = json.loads(pikes("manifest", "list", "--format", "json").stdout)["providers"]
    assert [provider["channels"] for provider in listed] == [["Net/Admin"], []]


LISTING = f"""<?xml version="1.0" encoding="UTF-8"?>
<provider name="Net" guid="{etl.PROVIDER}" helpLink="https://example.org/?a=1&b=2">
  <opcodes><opcode name="Send" value="655360" message="Sending"></opcode></opcodes>
  <keywords><keyword name="Admin" mask="8000000000000000" message="For admins"></keyword></keywords>
  <events>
    <event value="1" version="0" opcode="10" channel="16" level="4" message="Sent to port %1."/>
    <event value="1073748860" version="0" message="%1 is %2."></event>
  </events>
</provider>"""


@pytest.mark.parametrize("order", [("dumps", "listings"), ("listings", "dumps", "dumps")])
def test_a_listing_of_wevtutil_adds_its_messages_to_a_manifest_without_any(dumps, order):
    Path("listings").mkdir()
    Path("listings/Net.xml").write_text(LISTING)
    assert last("--manifest", "listings")["payload"] == "0700"
    assert last(*(f"--manifest={folder}" for folder in order))["message"] == "Sent to port 7."
    pikes("manifest", "install", *order)
    assert last()["message"] == "Sent to port 7."


def test_a_listing_alone_gives_an_event_log_its_messages():
    Path("Net.xml").write_text(LISTING)
    data = evtx.Element("EventData", evtx.Element("Data", evtx.strings("Spooler", "running")))
    shown = pikes(
        "dump", evtx.save(evtx.event(1, 7036, data)), "--manifest=Net.xml", "--format=xml"
    )
    assert "<Message>Spooler is running.</Message>" in shown.stdout
    assert "<Keyword>For admins</Keyword>" in shown.stdout


SOCKET = struct.pack("<H", 2) + struct.pack(">H4B8x", 80, 10, 0, 0, 1)
A, B = data("a", "Binary"), data("b", "Binary")
PORT, TEXT = data("port", "UInt16"), data("text", "AnsiString")


@pytest.mark.parametrize(
    ("fields", "payload", "expected", "rest"),
    [
        (TEXT + A, b"x\0abc", {"text": "x", "a": "616263"}, None),
        (A + PORT, b"abc\7\0", {"a": "616263", "port": 7}, None),
        (A + data("n", "UInt8", 'count="2"'), b"a\1\2", {"a": "61", "n": [1, 2]}, None),
        (
            A + B + PORT,
            b"a" * 16 + b"b" * 16 + b"\7\0",
            {"a": "61" * 16, "b": "62" * 16, "port": 7},
            None,
        ),
        (
            data("a", "Binary", 'outType="win:SocketAddress"') + TEXT,
            SOCKET + b"x\0",
            {"a": "10.0.0.1:80", "text": "x"},
            None,
        ),
        (
            data("a", "Binary", 'outType="win:IPv6"') + TEXT,
            bytes(15) + b"\1x\0",
            {"a": "::1", "text": "x"},
            None,
        ),
        (PORT + A + TEXT, b"\7\0abc\0", {"port": 7}, "61626300"),
        (A + B, b"abcd", {}, "61626364"),
    ],
)
def test_binary_data_with_no_length_takes_only_what_is_its_own(fields, payload, expected, rest):
    write_trace(payload)
    Path("a.man").write_text(manifest(fields))
    event = last("--manifest", "a.man")
    assert (event["fields"], event.get("payload")) == (expected, rest)
    if "port" in expected:
        assert last("--manifest", "a.man", "--where", "fields.port == 7") == event
