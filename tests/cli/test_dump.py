"""The formats of pikes dump, read back by Python's own parsers."""

import csv
import io
import ipaddress
import json
import os
import pty
import random
import re
import struct
import subprocess
import uuid
from datetime import datetime, timedelta
from xml.etree import ElementTree

import pytest
from harness import PIKES, corpus, events, pikes, program, run
from replay import GUID, data, manifest, record_events, script

NS = {"": "http://schemas.microsoft.com/win/2004/08/events/event"}


def rows(*arguments):
    text = pikes("dump", "--format=csv", *arguments, encoding=None).stdout.decode()
    assert text.endswith("\r\n")
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def elements(*arguments):
    return list(ElementTree.fromstring(pikes("dump", "--format=xml", *arguments).stdout))


def lines(*arguments):
    return pikes("dump", *arguments).stdout.split("\n")[:-1]


def random_text(rng):
    return "".join(
        rng.choices("ab \"\\<&',=\n\r\t\x01\x1b\x7f\x9bé中\u2028😀", k=rng.randrange(40))
    )


def random_values(rng):
    """Yields each type as (inType, outType, bytes, value in JSON)."""
    for code, name in zip("bBhHiIqQ", (u + f"Int{n}" for n in (8, 16, 32, 64) for u in ("", "U"))):
        raw = rng.randbytes(struct.calcsize(code))
        yield name, None, raw, struct.unpack(code, raw)[0]
    raw, wide = rng.randbytes(4), rng.randbytes(8)
    yield "HexInt32", "win:NTSTATUS", raw, int.from_bytes(raw, "little")
    yield "Int32", "win:HResult", raw, int.from_bytes(raw, "little", signed=True)
    yield "HexInt64", None, wide, int.from_bytes(wide, "little")
    yield "Pointer", None, wide, hex(int.from_bytes(wide, "little"))
    yield "UInt32", "win:IPv4", raw, str(ipaddress.IPv4Address(raw))
    yield "UInt16", "win:Port", raw[:2], int.from_bytes(raw[:2], "big")
    yield "Boolean", None, struct.pack("<I", raw[0] % 3), bool(raw[0] % 3)
    real = rng.choice([rng.random() * 10.0 ** rng.randint(-300, 300), rng.randrange(9999) / 100])
    yield "Double", None, struct.pack("<d", real), real
    text = random_text(rng)
    yield "AnsiString", None, text.encode() + b"\0", text
    yield "UnicodeString", None, (text + "\0").encode("utf-32-le"), text
    junk = bytes(rng.choices(b"a\x80\xa0\xc2\xe0\xed\xf0\xf4\xff\0", k=12))
    yield "CountedAnsiString", None, b"\x0c\0" + junk, junk.decode(errors="replace")
    yield "CountedBinary", None, b"\x08\0" + wide, wide.hex()
    guid = uuid.UUID(bytes=rng.randbytes(16))
    yield "GUID", None, guid.bytes_le, str(guid)
    address = b"\x20\x01" + b"".join(rng.choice([b"\0\0", rng.randbytes(2)]) for _ in range(7))
    shown = str(ipaddress.IPv6Address(address))
    yield "CountedBinary", "win:IPv6", b"\x10\0" + address, shown
    socket = struct.pack("<2H", 28, rng.choice([10, 23])) + b"\x01\xbb" + raw + address + bytes(4)
    yield "CountedBinary", "win:SocketAddress", socket, f"[{shown}]:443"
    micros = rng.randrange(2**57)
    date = datetime(1601, 1, 1) + timedelta(microseconds=micros)
    ticks = struct.pack("<Q", micros * 10 + 7)
    yield "FILETIME", None, ticks, date.isoformat(timespec="microseconds") + "7Z"
    parts = [date.year, date.month, 0, *date.timetuple()[2:6], date.microsecond // 1000]
    yield "SYSTEMTIME", None, struct.pack("<8H", *parts), date.isoformat("T", "milliseconds") + "Z"


def test_random_values_of_every_type_read_back_in_every_format():
    rng = random.Random(1)
    written = [list(random_values(rng)) for _ in range(400)]
    option = manifest("".join(data(f"f{i}", *value[:2]) for i, value in enumerate(written[0])))
    record_events(*((1, b"".join(value[2] for value in values)) for values in written))
    expected = [{f"f{i}": value[3] for i, value in enumerate(values)} for values in written]

    assert [event["fields"] for event in events(option)] == expected
    assert [json.loads(row["fields"]) for row in rows(option)] == expected
    for element, fields in zip(elements(option), expected, strict=True):
        for item in element.iterfind("EventData/Data", NS):
            value = fields[item.get("Name")]
            if isinstance(value, str):
                pictured = re.sub("[\0\x01\x1b]", lambda c: chr(0x2400 + ord(c[0])), value)
                assert (item.text or "") == pictured
    text = lines(option)
    assert len(text) == len(written) and not re.search("[\0-\x1f\x7f-\x9f\u2028]", "".join(text))


@pytest.fixture
def request_event():
    template = data("path", "AnsiString") + data("verb", "UInt32", map="Verb")
    template += data("status", "Int32", "win:HResult") + data("n", "UInt8")
    template += f"""<struct name="parts" count="n">
        {data("verbs", "UInt8", map="Verbs")}{data("ratio", "Float")}</struct>"""
    record_events(
        (1, b"/a b\0" + struct.pack("<IIBBfBf", 1, 0x80070005, 2, 3, 0.1, 4, float("inf")), 3)
    )
    return manifest(template, messages=["%2 %1%nfailed: %3%n"])


def test_jsonl_has_the_documented_keys(request_event):
    (event,) = events(request_event)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z", event.pop("time"))
    assert event.pop("pid") == event.pop("tid") and event.pop("cpu") >= 0
    assert event == {
        **{"provider": "Replay", "provider_guid": GUID, "event": "E1", "id": 1, "version": 0},
        **{"channel": 0, "level": 3, "opcode": 0, "task": 0, "keywords": "0x10", "stack": []},
        **{"process": "replay", "thread": "replay"},
        "fields": {
            **{"path": "/a b", "verb": 1, "status": -2147024891, "n": 2},
            "parts": [{"verbs": 3, "ratio": 0.1}, {"verbs": 4, "ratio": "Infinity"}],
        },
        "labels": {"verb": "GET", "parts": [{"verbs": "GET | PUT"}, {}]},
        "message": "GET /a b\nfailed: 0x80070005 (E_ACCESSDENIED)\n",
    }


def test_text_shows_the_message_and_the_fields_that_it_leaves_out(request_event):
    (event,) = events(request_event)
    assert lines(request_event) == [
        f"{event['time']}  replay[{event['pid']}/{event['tid']}]  Replay  E1  Warning  "
        "GET /a b\\nfailed: 0x80070005 (E_ACCESSDENIED)  "
        "n=2 parts=[{verbs=GET | PUT, ratio=0.1}, {verbs=4, ratio=Infinity}]"
    ]


def test_csv_has_what_jsonl_has(request_event):
    (event,), (row,) = events(request_event), rows(request_event)
    for key, value in event.items():
        assert (row[key] if isinstance(value, str) else json.loads(row[key])) == value


def test_xml_is_laid_out_as_on_windows(request_event):
    (event,), (element,) = events(request_event), elements(request_event)
    assert element.find("System/Provider", NS).attrib == {"Name": "Replay", "Guid": f"{{{GUID}}}"}
    assert element.find("System/TimeCreated", NS).get("SystemTime") == event["time"]
    assert element.find("System/Execution", NS).get("ProcessID") == str(event["pid"])
    for path, text in {
        "System/EventID": "1",
        "System/Keywords": "0x10",
        "System/Computer": os.uname().nodename,
        "EventData/Data[@Name='status']": "0x80070005 (E_ACCESSDENIED)",
        "EventData/ComplexData/Data[@Name='verbs']": "3",
        "RenderingInfo/Message": event["message"],
        "RenderingInfo/Level": "Warning",
        "RenderingInfo/Keywords/Keyword": "Net",
    }.items():
        assert element.findtext(path, namespaces=NS) == text


def test_user_data_is_filled_in_and_values_stay_text():
    layout = (
        '<UserData><R xmlns="urn:x%41" a="%1"><!-- %1 --><P><![CDATA[<%1>]]></P></R></UserData>'
    )
    value = '--> ]]> "<b>'
    record_events((1, value.encode() + b"\0"))
    root = elements(manifest(data("s", "AnsiString") + layout))[0].find("UserData/{urn:x%41}R", NS)
    assert (root.get("a"), root[0].text) == (value, f"<{value}>")


def test_csv_cells_are_never_formulas():
    record_events(*((1, text + b"\0") for text in (b"=1+1", b"@x", b"-2", b"a=b")))
    messages = [row["message"] for row in rows(manifest(data("s", "AnsiString"), messages=["%1"]))]
    assert messages == ["'=1+1", "'@x", "'-2", "a=b"]


def test_bytes_that_no_schema_explains_are_kept():
    record_events((1, b"\1\2\3"), (1, b"\1\2\3\4\5\6"), (9, b"\xab"))
    option = manifest(data("a", "UInt8") + data("b", "UInt32"))
    found = events(option)
    assert [(e["event"], e["fields"], e["payload"], e["message"]) for e in found] == [
        ("E1", {"a": 1}, "0203", None),
        ("E1", {"a": 1, "b": 0x05040302}, "06", None),
        ("Event9", {}, "ab", None),
    ]
    assert found[2]["activity_id"] == str(uuid.UUID(int=0xA << 96))
    assert found[2]["related_activity_id"] == str(uuid.UUID(int=0xB << 96))
    assert lines(option)[0].endswith("  a=1 payload=0203")
    assert [row["payload"] for row in rows(option)] == ["0203", "06", "ab"]
    assert elements(option)[2].findtext("EventData/Binary", namespaces=NS) == "ab"


@pytest.mark.parametrize("name", ["ClrEtwAll", "HTTP_Server", "MsQuicEtw", "SystemEvents"])
def test_random_payloads_under_real_manifests_give_valid_output(name, tmp_path):
    path = corpus(f"manifests/{name}.man")
    provider = json.loads(pikes("manifest", "check", "--format=json", path).stdout)["providers"][0]
    raw = path.read_bytes()
    text = raw.decode("utf-16" if raw.startswith(b"\xff\xfe") else "utf-8-sig")
    text = re.sub(r"<\?xml.*?>", "", re.sub(provider["guid"], GUID, text, flags=re.I))
    (tmp_path / "real.man").write_text(text, encoding="utf-8")
    rng = random.Random(3)
    ids = [event["id"] for event in provider["events"] if event["id"] and not event["version"]] * 8
    record_events(
        *((n, bytes(rng.choices(b"\0\0\0\0\0\1\2<\xff", k=rng.randrange(120)))) for n in ids)
    )
    option = "--manifest=real.man"
    assert any(event["fields"] for event in events(option))
    assert {len(read(option)) for read in (events, rows, elements, lines)} == {len(ids)}


def test_an_empty_trace_gives_valid_documents():
    record_events()
    assert lines() == events() == rows() == elements() == []


def on_terminal(**environment):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    subprocess.run([PIKES, "dump"], stdout=theirs, env=environment, check=True)
    text = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return text


def test_colour_is_only_for_a_terminal():
    record_events((1, b""))
    assert b"\x1b[" in on_terminal()
    assert b"\x1b" not in on_terminal(NO_COLOR="1") + on_terminal(TERM="dumb")
    assert "\x1b" not in lines()[0]


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not():
    record_events(*[(1, bytes(100))] * 5000)
    result = run("bash", "-c", 'set -o pipefail; "$0" dump | head -1', PIKES)
    assert (result.stdout.count("\n"), result.stderr) == (1, "")
    result = run("sh", "-c", '"$0" dump >/dev/full', PIKES, status=1)
    assert "standard output: No space left on device" in result.stderr


def test_a_command_is_recorded_first_and_leaves_no_file(tmp_path, monkeypatch):
    command = ["dump", "--format=jsonl", "--report=out", "--", "sh", "-c", '"$0"; echo hi; exit 4']
    command.append(program("replay.c"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "out").write_text("old" * 1000)
    result = pikes(*command, input=script((5, b"")), encoding=None, status=4)
    assert result.stdout == b"hi\n" and b"sh ended with status 4" in result.stderr
    assert json.loads((tmp_path / "out").read_text())["id"] == 5
    assert "no-such-program" in pikes("dump", "--", "./no-such-program", status=1).stderr
    assert [name for name in os.listdir() if not name.startswith(".")] == ["out"]


def test_options_that_cannot_be_meant_are_refused():
    record_events((1, b""))
    assert "write over an input" in pikes("dump", "--report=./trace.pikes", status=2).stderr
    assert "--where filters a trace" in pikes("dump", "--provider=Replay", status=2).stderr
    assert "not both" in pikes("dump", "trace.pikes", "--", "true", status=2).stderr
    assert len(events()) == 1
