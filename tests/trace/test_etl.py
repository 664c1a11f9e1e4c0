"""Headers, clocks, order and schemas, in .etl files with planted answers."""

import json
import random
import re
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import etl
import pytest
import replay
from etl import buffer, event, log, pack, save, wide
from harness import events, info, pikes
from replay import data


def read(*records, options=(), **facts):
    """The events after the log's header."""
    return events(save(log(buffer(*records), **facts)), "--strict", *options)[1:]


def pick(found, *keys):
    return [tuple(item.get(key) for key in keys) for item in found]


@pytest.mark.parametrize("bits", [32, 64])
def test_every_header_type_gives_its_identity_and_payload(bits):
    found = read(
        etl.kernel(1, 0x12, 200, b"\1", bits=bits),
        etl.kernel(2, 0x12, 201, b"\2", header="compact", bits=bits),
        etl.kernel(3, 0x12, 202, b"\3", header="perfinfo", bits=bits, counters=2),
        etl.classic(4, etl.PROVIDER, 203, b"\4", bits=bits),
        etl.classic(5, etl.PROVIDER, 204, b"\5", bits=bits, instance=bytes(24)),
        event(6, 300, b"\6", bits=bits),
        etl.kernel(7, 0x77, 1, b"\7", bits=bits),
        bits=bits,
    )
    assert pick(found, "id", "opcode", "pid", "tid", "payload") == [
        (200, 200, 4, 8, "01"),
        (201, 201, 4, 8, "02"),
        (202, 202, -1, -1, "03"),
        (203, 203, 4, 8, "04"),
        (204, 204, 4, 8, "05"),
        (300, 0, 4, 8, "06"),
        (1, 1, 4, 8, "07"),
    ]
    assert (found[0]["task"], found[-1]["task"]) == (0x12, 0x77)
    assert pick(events("t.etl", "--where", "pid < 0 && tid == -1"), "id") == [(202,)]
    facts = info("t.etl")["files"][0]["properties"]
    assert (facts["session"], facts["windows"]) == ("Séance", f"10.0, {bits}-bit")
    assert (facts["build"], facts["processors"]) == ("22631", "4")


@pytest.mark.parametrize("bits", [32, 64])
def test_an_instance_shows_its_id_and_its_parent(bits):
    parent = "aaaaaaaa-0001-0002-0304-05060708090a"
    instance = pack("II", 7, 2**32 - 1) + etl.guid(parent)
    found = read(
        etl.classic(1, etl.PROVIDER, 1, b"a", bits=bits, instance=instance),
        event(2, 2, b"a", items=[(4, instance)], bits=bits),
        etl.classic(3, etl.PROVIDER, 1, b"a", bits=bits),
        event(4, 2, b"a", items=[(4, instance[:8])], bits=bits),
    )
    assert pick(found, "instance_id", "parent_instance_id", "parent_guid", "payload") == (
        [(7, 2**32 - 1, parent, "61")] * 2 + [(None, None, None, "61")] * 2
    )
    text = f" instance_id=7 parent_instance_id=4294967295 parent_guid={parent}\n"
    assert pikes("dump", "t.etl").stdout.count(text) == 2
    root = ElementTree.fromstring(pikes("dump", "t.etl", "--format", "xml").stdout)
    assert [item.attrib for item in root.iter("{urn:pikes:event}Instance")] == [
        {"ID": "7", "ParentID": "4294967295", "ParentGuid": f"{{{parent}}}"}
    ] * 2


def test_wpp_messages_show_their_guid_number_and_payload():
    found = read(
        etl.message(5, 10, b"ab"), etl.message(9, 11, b"c", 0x2B), etl.message(0, 12, b"d", 0x04)
    )
    assert pick(found, "provider_guid", "event", "id", "tid", "payload") == [
        (etl.PROVIDER, "Message10", 10, 8, "6162"),
        (etl.PROVIDER, "Message11", 11, 8, "63"),
        ("00000005-0000-0000-0000-000000000000", "Message12", 12, -1, "64"),
    ]
    assert found[2]["time"] == found[1]["time"]
    text = pikes("info", "t.etl").stdout
    assert "(WPP: " in text and "--manifest" not in text and "-merge" not in text
    read(etl.message(0, 12, b"d", 0x04), event(1, 1))
    assert "add --manifest" in pikes("info", "t.etl").stdout


def test_info_puts_its_values_in_one_column():
    path = save(log(buffer(event(1, 1), flags=0x22), lost=(41, 3)))
    head = pikes("info", path).stdout.split("\n\n")[0]
    assert "processors" in head and "buffers_lost" in head
    assert len({re.match(r" *\S+ +", line).end() for line in head.split("\n")}) == 1


def test_an_empty_file_has_no_format():
    assert "t.etl (empty, " in pikes("info", save(b"")).stdout


@pytest.mark.parametrize(
    ("facts", "hertz"),
    [
        ({}, 10**7),
        ({"frequency": 2_630_627}, 2_630_627),
        ({"clock": 2, "frequency": 5}, 10**7),
        ({"clock": 3, "mhz": 2994}, 2994 * 10**6),
    ],
)
def test_each_clock_gives_exact_times(facts, hertz):
    ticks = [-12345, 1, hertz - 1, 400 * 86400 * hertz + 7]
    path = save(log(buffer(*(event(tick, i) for i, tick in enumerate(ticks, 1))), **facts))
    exact = [etl.START_NS + Fraction(tick * 10**9, hertz) // 1 for tick in ticks]
    condition = " || ".join(f"id == {i} && time == {time}" for i, time in enumerate(exact, 1))
    assert len(events(path, "--where", condition)) == len(ticks)
    assert events(path)[0]["event"] == "EventTrace/Header"


@pytest.mark.parametrize("seed", range(4))
def test_events_come_in_time_order_wherever_they_lie(seed):
    rng = random.Random(seed)
    times = rng.sample(range(1, 10**6), 600)
    planted, buffers = {}, []
    for start in range(0, len(times), 20):
        cpu = rng.randrange(300)
        part = times[start : start + 20]
        planted |= {
            time: (cpu, (rng.randbytes(rng.randint(1, 20)) * 40)[: rng.randrange(100)])
            for time in part
        }
        records = [event(time, 1, planted[time][1]) for time in rng.choice([part, sorted(part)])]
        buffers.append(buffer(*records, cpu=cpu, compressed=rng.random() < 0.5))
    expected = [(cpu, payload.hex()) for _, (cpu, payload) in sorted(planted.items())]
    assert pick(events(save(log(*buffers)), "--strict")[1:], "cpu", "payload") == expected
    inside = [(c, p.hex()) for time, (c, p) in sorted(planted.items()) if 300000 <= time <= 600000]
    assert pick(events("t.etl", "--from", "30ms", "--to", "60ms"), "cpu", "payload") == inside


def test_long_matches_expand():
    payloads = [bytes(size) for size in (9, 24, 25, 279, 280, 60000)] + [b"abc" * 9000]
    path = save(log(buffer(*(event(1, 1, payload) for payload in payloads), compressed=True)))
    assert pick(events(path, "--strict")[1:], "payload") == [
        (payload.hex(),) for payload in payloads
    ]


def test_windows_7_has_one_byte_for_the_processor():
    assert events(save(log(buffer(event(1, 1), cpu=0x0803, flags=0))))[1]["cpu"] == 3


@pytest.mark.parametrize(
    ("facts", "room"),
    [({"closed": False, "written": 0}, 8192), ({"mode": 2, "written": 90}, 0), ({"written": 1}, 0)],
)
def test_a_stale_buffer_count_loses_nothing(facts, room):
    path = save(
        log(buffer(event(9, 3)), buffer(), buffer(event(1, 1), event(5, 2)), **facts) + bytes(room)
    )
    assert pick(events(path, "--strict")[1:], "id") == [(1,), (2,), (3,)]
    assert info(path)["end"] == events(path)[-1]["time"]


def test_losses_are_shown():
    path = save(log(buffer(event(1, 1), flags=0x22), lost=(41, 3)))
    result = pikes("info", "--format", "json", "--strict", path)
    summary = json.loads(result.stdout)
    facts = summary["files"][0]["properties"]
    assert (summary["lost"], facts["buffers_lost"], facts["loss_marks"]) == (41, "3", "1")
    assert "41 events were lost" in result.stderr and "lost while recording: 3" in result.stderr


def test_extended_items_and_strings():
    other = "aaaaaaaa-0001-0002-0304-05060708090a"
    items = [(99, b"odd"), (1, etl.guid(other)), (2, bytes([1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0]))]
    first, second = read(
        event(1, 1, b"x", items=items, activity=etl.PROVIDER), event(2, 0, wide("héllo"), flags=4)
    )
    assert pick([first], "activity_id", "related_activity_id", "user", "payload") == [
        (etl.PROVIDER, other, "S-1-5-18", "78")
    ]
    assert second["message"] == "héllo"


def test_tracelogging_describes_itself():
    fields = b"at\0\x10" + b"rows\0\xd8\2" + b"name\0\1" + b"sizes\0\x46"
    rows = pack("H", 1) + wide("😀") + pack("3H", 2, 7, 8)
    found = read(
        etl.tracelogging(1, b"Sold", fields, pack("I", 0x10) + rows, bits=32),
        etl.tracelogging(2, b"Sold", fields, pack("Q", 0x20) + rows + b"\xee"),
        etl.tracelogging(3, b"Odd", b"x\0\x1f", b"\1"),
    )
    expected = [{"name": "😀", "sizes": [7, 8]}]
    assert pick(found, "provider", "event", "fields", "payload") == [
        ("Shop", "Sold", {"at": "0x10", "rows": expected}, None),
        ("Shop", "Sold", {"at": "0x20", "rows": expected}, "ee"),
        ("Shop", "Event0", {}, "01"),
    ]
    assert pick([info("t.etl")], "mismatched", "without_schema") == [(1, 1)]


def test_an_array_of_characters_is_one_string():
    template = data("n", "UInt8") + data("wide", "UInt16", "xs:string", count="n")
    template += data("narrow", "UInt8", "xs:string", count="5") + data("after", "UInt8")
    option = replay.manifest(template, messages=["<%2>"])
    found = read(
        event(1, 1, b"\5" + wide("Ā😀Ā") + b"a\0b\0\0\7"),
        event(2, 1, b"\0" + b"abcde\7"),
        event(3, 1, b"\2a\0"),
        etl.tracelogging(4, b"Ran", b"script\0\xc6\2", pack("H", 2) + b"I\0W\0"),
        options=[option],
    )
    assert pick(found, "fields", "message", "payload") == [
        ({"n": 5, "wide": "Ā😀Ā", "narrow": "a\0b", "after": 7}, "<Ā😀Ā>", None),
        ({"n": 0, "wide": "", "narrow": "abcde", "after": 7}, "<>", None),
        ({"n": 2}, "<%2>", "6100"),
        ({"script": "IW"}, None, None),
    ]
    for form, text in {"text": 'script="IW"', "csv": '""IW""', "xml": ">IW</Data>"}.items():
        where = 'fields.script == "IW"'
        assert text in pikes("dump", "t.etl", "--format", form, "--where", where).stdout


def test_tracelogging_before_windows_10_has_its_metadata_in_the_payload():
    found = read(
        etl.tracelogging(1, b"Sold", b"count\0\x08", pack("I", 7), inline=True),
        etl.tracelogging(2, b"Shut", b"", b"", inline=True),
        etl.event(3, 5, b"\4\0a\0\xff\0", channel=11),
        etl.event(4, 5, channel=11),
    )
    assert pick(found[:3], "provider", "event", "fields", "payload") == [
        ("Shop", "Sold", {"count": 7}, None),
        ("Shop", "Shut", {}, None),
        (etl.PROVIDER, "Event5", {}, "04006100ff00"),
    ]
    assert found[3]["event"] == "Event5"


def test_a_merges_schemas_may_come_after_their_events():
    properties = [
        ("n", 0, 4, 0, "Size", 1, 1),
        ("rows", 5, 3, 2, "", 0, 0),
        ("tag", 0, 2, 0, "", 1, 2),
        ("size", 0, 4, 0, "", 1, 1),
        ("data", 2, 14, 0, "", 1, 3),
    ]
    wbem = [(f"t{kind}", 0, kind, 0, "", 1, 0) for kind in (300, 303, 306, 308, 309, 310, 304)]
    payload = (
        pack("H", 2) + b"a\0" + b"\0\1b" + b"c\0" + pack("QI", 5, 1) + b"\xdd" + bytes(4) + b"e\0"
    )
    found = read(
        event(1, 7, b"\2" + b"\1\xaa" + b"\0" + b"ok"),
        etl.classic(2, etl.PROVIDER, 9, payload),
        etl.event_info(3, 7, properties, 3, "%1 rows "),
        etl.event_info(4, 9, wbem, source=1),
        etl.map_info(5, "Size", {2: "Two"}),
    )
    assert pick(found[:2], "provider", "event", "message", "payload") == [
        ("Merged", "Order", "Two rows", None),
        ("Merged", "Order/Placed", None, None),
    ]
    rows = [{"size": 1, "data": "aa"}, {"size": 0, "data": ""}]
    assert found[0]["fields"] == {"n": 2, "rows": rows, "tag": "ok"}
    assert list(found[1]["fields"].values()) == ["a", "b", "c", 5, "dd", "", "e"]
    pikes("export", "t.etl", "--as", "pikes", "-o", "t.pikes")
    keys = "event", "fields", "labels", "message", "payload"
    assert pick(events("t.pikes")[1:3], *keys) == pick(found[:2], *keys)


@pytest.mark.parametrize(
    "broken",
    [("self", 1, 0, 1, "", 1, 0), ("later", 4, 4, 0, "", 0, 0), ("type", 0, 77, 0, "", 1, 0)],
)
def test_an_unsound_merged_schema_is_not_used(broken):
    assert read(event(1, 7, b"\1"), etl.event_info(2, 7, [broken]))[0]["payload"] == "01"


def test_each_process_is_decoded_with_its_own_event_source_manifest():
    records = []
    for pid, name in ((4, "old"), (12, "new")):
        replay.manifest(data(name, "UInt8"), messages=[f"{name} %1"])
        pieces = etl.manifest_pieces(10, Path("replay.man").read_bytes(), 3, pid=pid)
        records += [event(pid // 4, 1, b"\5", pid=pid), *reversed(pieces)]
    found = events(save(log(*map(buffer, records), buffer(event(4, 1, b"\6", pid=99)))), "--strict")
    assert pick(found[1:4], "provider", "message") == [
        ("Replay", "old 5"),
        ("Replay", "new 5"),
        ("Replay", "old 6"),
    ]
    assert {(item["provider"], item["event"]) for item in found[4:]} == {("Replay", "ManifestData")}


def test_a_manifest_decodes_with_each_writers_pointers():
    option = replay.manifest(data("at", "Pointer") + data("name", "UnicodeString"))
    records = [event(bits, 1, pack("P", 16, bits=bits) + wide("é"), bits=bits) for bits in (32, 64)]
    assert pick(read(*records, options=[option]), "fields") == [({"at": "0x10", "name": "é"},)] * 2
    assert "add --manifest" in pikes("info", "t.etl").stdout


@pytest.mark.parametrize("text", ['say "hi" <now> & go', 'a <b c="d">e</b> &nbsp;', '"', "<"])
def test_a_dumped_manifest_may_not_escape_its_texts(text):
    Path("dumped.xml").write_text(
        f"""<instrumentationManifest><instrumentation><events><!-- it's "odd -->
        <provider name="Shop" guid="{{{etl.PROVIDER}}}">
        <tasks><task name="a<b>" value="1"/></tasks><events>
        <event value="1" task="a<b>" message="$(string.odd)"/>
        <event value="2" message="$(string.after)"/>
        </events></provider></events></instrumentation>
        <localization><resources culture="en-US"><stringTable>
        <string id="odd" value="{text}"/>
        <string id="after" value="Tea &amp; cake"/>
        </stringTable></resources></localization></instrumentationManifest>"""
    )
    found = events(save(log(buffer(event(1, 1), event(2, 2)))), "--manifest", "dumped.xml")
    assert pick(found[1:], "message") == [(text,), ("Tea & cake",)]


def test_it_merges_with_a_pikes_trace():
    replay.record_events((1, b"now"))
    found = events("trace.pikes", save(log(buffer(event(1, 2, b"then")))))
    assert [bytes.fromhex(item["payload"]) for item in found[1:]] == [b"then", b"now"]
