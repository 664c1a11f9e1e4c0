"""Windows event logs: their records, beside evtxexport's, and what damage leaves of them."""

import gzip
import json
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import etl
import evtx
import pytest
from evtx import CHUNK, Chunk, Element, Value, event, event_data, number, strings, text
from harness import corpus, events, info, pikes, run, sql
from viewing import serve


def outline(element):
    """Names without namespaces. evtxexport's own lines put blanks around text."""
    name = element.tag.rpartition("}")[2]
    inner = [outline(child) for child in element if not child.tag.endswith("}RenderingInfo")]
    return name, element.attrib, " ".join((element.text or "").split()), inner


def exported(path):
    output = run("evtxexport", "-f", "xml", path).stdout
    # It writes control characters as they are, where pikes has their pictures.
    output = re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", lambda c: chr(0x2400 + ord(c[0])), output)
    body = output[output.index("<Event") :]
    return sorted(map(outline, ElementTree.fromstring(f"<Events>{body}</Events>")), key=repr)


def queried(path, *flags):
    output = pikes("wevtutil", "qe", path, "/lf:true", *flags).stdout
    return [outline(record) for record in ElementTree.fromstring(output)]


def numbered(first, end):
    return [event(n, n, event_data(n=number(n)), record_id=n) for n in range(first, end)]


def read(content):
    """The ids of the events, and the warnings."""
    Path("a.evtx").write_bytes(content)
    result = pikes("dump", "a.evtx", "--format", "jsonl")
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert all(one["fields"] == {"n": one["id"]} for one in found)
    return [one["id"] for one in found], result.stderr


def test_records_are_those_of_evtxexport():
    own = Element("Sale", Element("Till", number(3)), Element("Note", "a", "&", "b"), xmlns="urn:x")
    classic = Element(
        "EventData",
        Element("Data", strings("a", "", "c")),
        Element("Binary", Value(0xE, b"\1\2")),
    )
    # Debian 12's evtxexport misreads negative numbers and surrogates, and has sizes in decimal.
    typed = evtx.every_type()
    typed.children = [
        d for d in typed.children if not re.match("n.1|text|size", d.attributes["Name"])
    ]
    path = evtx.save(
        event(1, 1, typed),
        event(2, 2, Element("UserData", own)),
        event(3, 3, classic, provider=None),
        event(4, 4),
    )
    assert sorted(queried(path), key=repr) == exported(path)
    assert [one["fields"] for one in events(path)[1:]] == [
        {"Till": 3, "Note": "a&b"},
        {"param1": "a", "param2": "", "param3": "c", "Binary": "0102"},
        {},
    ]


@pytest.mark.release_only
@pytest.mark.parametrize("name", ["Application_no_crc32", "HTTP_Server", "system"])
def test_real_logs_are_read_as_evtxexport_reads_them(name):
    path = corpus(f"evtx/{name}.evtx")
    assert sorted(queried(path), key=repr) == exported(path)
    assert pikes("info", path, "--strict").stderr == ""


def test_fields_keep_their_types():
    more = event_data(real=number(1.5, "d"), list=Value(0x86, etl.pack("2H", 1, 2)))
    first, second = events(
        evtx.save(event(1, 7, evtx.every_type(), record_id=42), event(2, 8, more))
    )
    assert first["fields"] == {
        "text": "é<&\U0001f600",
        "narrow": "café",
        **{f"n{kind}1": -3 for kind in "bhiq"},
        **{f"n{kind}0": 3 for kind in "BHIQ"},
        "flag": True,
        "blob": "abcd",
        "id": etl.PROVIDER,
        "size": "0xffff800000001000",
        "when": "2019-04-17T18:40:00.0000001Z",
        "who": "S-1-5-21-7",
        "status": 0xC0000022,
        "mask": 16,
        "empty": "",
    }
    assert second["fields"] == {"real": 1.5, "list": [1, 2]}
    header = {"time": "2019-04-17T18:40:00.000000100Z", "provider": "Shop", "id": 7, "level": 4}
    header |= {"pid": 4, "tid": 8, "record_id": 42, "computer": "till-1", "user": "S-1-5-18"}
    assert header.items() <= first.items()


def test_a_forwarded_record_is_text_and_brings_its_message():
    system = Element(
        "System",
        Element("Provider", Name="Shop", Guid=f"{{{etl.PROVIDER}}}"),
        Element("EventID", "9"),
        Element("Keywords", "0x80"),
        Element("TimeCreated", SystemTime="2020-01-02T03:04:05.1234567Z"),
    )
    rendered = Element("RenderingInfo", Element("Message", "Sold 100%1."), Culture="en-US")
    root = Element("Event", system, event_data(n="3"), rendered)
    root.is_plain = True
    (found,) = events(evtx.save(root))
    assert (found["id"], found["keywords"], found["pid"]) == (9, "0x80", -1)
    assert (found["time"], found["message"]) == ("2020-01-02T03:04:05.123456700Z", "Sold 100%1.")
    assert pikes("dump", "--format", "xml", "a.evtx").stdout.count("<RenderingInfo") == 1


MANIFEST = f"""<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events"
 xmlns:win="http://manifests.microsoft.com/win/2004/08/windows/events"><instrumentation><events>
<provider name="Shop" guid="{{{etl.PROVIDER}}}" symbol="SHOP">
<maps><valueMap name="Pay"><map value="2" message="$(string.card)"/></valueMap></maps>
<templates><template tid="T"><data name="item" inType="win:UnicodeString"/>
<data name="pay" inType="win:UInt32" map="Pay"/></template></templates>
<events><event value="1" symbol="Sale" template="T" message="$(string.sale)"/></events>
</provider></events></instrumentation><localization><resources culture="en-US"><stringTable>
<string id="card" value="card"/><string id="sale" value="Sold %1 by %2, 100%%1."/>
</stringTable></resources></localization></instrumentationManifest>"""


def test_a_manifest_gives_names_and_messages():
    Path("shop.man").write_text(MANIFEST)
    item, pay = text("tea"), number(2)
    reordered = Element("UserData", Element("Sale", Element("How", pay), Element("What", item)))
    reordered.order = [item, pay]
    undecoded = Element(
        "ProcessingErrorData",
        Element("ErrorCode", number(15005)),
        Element("EventPayload", Value(0xE, etl.wide("tea") + etl.pack("I", 2))),
    )
    shapes = [event_data(item=item, pay=pay), reordered, undecoded, event_data(pay=pay)]
    path = evtx.save(*(event(time, 1, data) for time, data in enumerate(shapes)))
    assert [(one["event"], one["message"]) for one in events(path)] == [("Event1", None)] * 4
    expected = [("Sale", "Sold tea by card, 100%1.")] * 3 + [("Sale", "Sold %1 by card, 100%1.")]
    assert [(e["event"], e["message"]) for e in events(path, "--manifest=shop.man")] == expected
    pikes("manifest", "install", "shop.man")
    pikes("export", path, "--as", "pikes", "-o", "copy.pikes")
    pikes("manifest", "uninstall", "shop.man")
    copied = events("copy.pikes", "--where", 'channel == "Shop/Admin"')
    assert [(one["event"], one["message"]) for one in copied] == expected


def test_logs_merge_by_time_with_traces_in_folders_and_archives():
    Path("all").mkdir()
    etl.save(etl.log(etl.buffer(etl.event(25, 3))), "all/t.etl")
    evtx.save(event(50, 6), event(10, 1), path="all/no name")
    with zipfile.ZipFile("all/logs.zip", "w") as archive:
        archive.writestr("Logs/b.evtx", evtx.log(*evtx.chunks([event(40, 5)], [event(20, 2)])))
    Path("all/c.evtx.gz").write_bytes(gzip.compress(evtx.log(*evtx.chunks([event(30, 4)]))))
    assert [one["id"] for one in events("all")] == [0, 1, 2, 3, 4, 5, 6]
    assert [one["id"] for one in events("all", "--from", "2us", "--to", "4us")] == [2, 3, 4, 5]
    pikes("export", "all", "--as", "pikes", "-o", "copy.pikes")
    originals, copies = (
        [[one.get(key) for key in ("record_id", "computer", "user")] for one in events(path)]
        for path in ("all", "copy.pikes")
    )
    assert copies == originals and sum(bool(computer) for _, computer, _ in copies) == 5
    written = pikes("dump", "--format", "xml", "copy.pikes").stdout
    assert written.count("<EventRecordID>") == written.count(f">{copies[-1][1]}</Computer>") == 5
    assert sql("select count(*) from events where provider = 'Shop'", "all") == [(5,)]


@pytest.mark.release_only
def test_wevtutil_queries_a_log():
    groups = [numbered(first, first + 200) for first in range(1, 2400, 200)]
    Path("a.evtx").write_bytes(evtx.log(*evtx.chunks(*groups)))

    def ids(*flags):
        return [int(record[3][0][3][1][2]) for record in queried("a.evtx", *flags)]

    assert ids("/c:3", "/rd:true") == [2400, 2399, 2398]
    assert ids("/q:*[System[EventRecordID>2398 and Computer='till-1']]") == [2399, 2400]
    assert ids("/q:*[System/Security[@UserID='S-1-5-18'] and EventData[Data[@Name='n']=7]]") == [7]


def test_a_query_reaches_user_data_and_names_with_spaces():
    own = Element("UserData", Element("Sale", Element("Till", number(3)), kind=text("a")))
    path = evtx.save(event(1, 1, own), event(2, 2, event_data(**{"Till name": text("7")})))
    for query in (
        "*[UserData/*/Till=3 and System/Level=4]",
        "*[UserData[Sale[Till>2 and @kind='a']]]",
        "*[EventData[Data[@Name='Till name']='7']]",
    ):
        assert len(queried(path, f"/q:{query}")) == 1, query


@pytest.mark.release_only
def test_the_viewer_filters_and_shows_records():
    with serve("view", evtx.save(*numbered(1, 4))) as server:
        while not (found := server.ask("events", where="record_id == 2"))["is_complete"]:
            pass
        (row,) = found["rows"]
        detail = server.ask("event", number=row["number"])
    assert (detail["record_id"], detail["computer"]) == ("2", "till-1")
    assert [(field["name"], field["value"]) for field in detail["fields"]] == [("n", "2")]


@pytest.fixture
def three():
    """Chunks with the records 1 to 4, 5 to 8 and 9 to 12."""
    return evtx.chunks(numbered(1, 5), numbered(5, 9), numbered(9, 13))


def without(*lost):
    return [n for n in range(1, 13) if n not in lost]


def test_a_log_that_has_wrapped_gives_equal_times_in_order_of_writing():
    made = evtx.chunks(*([event(0, n, event_data(n=number(n)))] for n in (1, 2, 3)))
    assert read(evtx.log(made[2], made[0], made[1])) == ([1, 2, 3], "")


def test_a_log_that_was_not_closed_has_more_than_its_headers_say(three):
    three[2].add(*numbered(13, 15))
    content = evtx.header(1, 3, closed=False) + b"".join(map(bytes, three)) + bytes(CHUNK)
    assert read(content) == (list(range(1, 15)), "")
    assert re.search("closed +no", pikes("info", "a.evtx").stdout)


@pytest.mark.parametrize("header_is_lost", [False, True])
def test_what_is_left_of_older_records_does_not_come_again(header_is_lost):
    older = Chunk(1).add(*numbered(1, 9))
    newer = Chunk(20).add(*numbered(20, 23)).seal()
    newer.out += older.out[len(newer.out) :]
    if header_is_lost:
        newer.out[:512] = bytes(512)
    assert read(evtx.log(newer))[0] == [20, 21, 22]


def test_a_chunk_that_is_there_twice_counts_once(three):
    assert read(evtx.log(*three, three[1])) == (without(), "")


def test_an_empty_log_is_no_error():
    assert read(evtx.header(1, 1) + bytes(CHUNK)) == ([], "")


def test_damaged_headers_lose_no_record(three):
    content = bytearray(evtx.log(*three))
    content[:4096] = b"x" * 4096
    content[4096 + CHUNK : 4096 + CHUNK + 512] = b"y" * 512
    found, warnings = read(content)
    assert found == without() and "lost" not in warnings
    assert "offset 0: the log's header is damaged" in warnings
    assert f"offset {4096 + CHUNK}: a chunk's header is damaged" in warnings
    pikes("dump", "--strict", "a.evtx", status=1)


def test_a_log_that_is_cut_gives_the_records_before_the_cut(three):
    found, warnings = read(evtx.log(*three)[: 4096 + CHUNK + three[1].starts[2] + 30])
    assert found == [1, 2, 3, 4, 5, 6]
    assert "cut short" in warnings and "6 records are lost: numbers 7 to 12" in warnings
    assert info("a.evtx")["unreadable"] == 6
    assert "after 1 of its 3 chunks" in read(evtx.log(*three)[: 4096 + CHUNK])[1]


@pytest.mark.parametrize(("start", "size"), [(0, 2), (4, 4), (24, 40)])
def test_a_damaged_record_costs_only_itself(three, start, size):
    at = three[1].starts[1] + start
    three[1].out[at : at + size] = b"\xee" * size
    found, warnings = read(evtx.log(*three))
    assert found == without(6) and "1 record is lost: number 6" in warnings


def test_records_whose_templates_are_lost_borrow_those_of_another_chunk(three):
    three[0].out[: three[0].starts[1]] = bytes(three[0].starts[1])
    assert read(evtx.log(*three))[0] == without(1)


def test_a_chunk_of_zeros_is_counted(three):
    three[1].out[:] = b""
    assert "4 records are lost: numbers 5 to 8" in read(evtx.log(*three))[1]


def test_a_chunk_that_fails_its_checksum_is_read_with_sound_templates_and_a_warning(three):
    three[1].out[:] = three[1].out.replace(etl.wide("EventID"), etl.wide("EventIQ"))
    found, warnings = read(evtx.log(*three))
    assert found == without() and "records 5 to 8 fail their checksum" in warnings


def test_records_whose_templates_are_gone_for_good_keep_their_values(three):
    three[0].out[512 : three[0].starts[1]] = bytes(three[0].starts[1] - 512)
    Path("a.evtx").write_bytes(evtx.log(three[0]))
    assert [(e["provider"], e["id"], e["record_id"], e["fields"]) for e in events("a.evtx")] == [
        ("Shop", n, n, {"param1": n}) for n in (2, 3, 4)
    ]
    assert "record 2 has lost its template" in pikes("dump", "a.evtx").stderr


@pytest.mark.parametrize(
    "change", [lambda b: b[:6000] + b[6100:], lambda b: b[:6000] + b"abc" + b[6000:]]
)
def test_chunks_are_found_after_bytes_went_missing_or_were_added(three, change):
    assert set(read(change(evtx.log(*three)))[0]) >= set(range(5, 13))


def test_a_record_cannot_expand_without_end():
    large = text("x" * 20000)
    bomb = Element("EventData", *[Element("Data", large, Name="a")] * 100)
    bomb.order = [large]
    found, warnings = read(evtx.log(*evtx.chunks([event(0, 0, bomb), *numbered(2, 3)])))
    assert found == [2] and "expands to over 1 MB" in warnings
