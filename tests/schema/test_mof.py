"""Classic providers decode from the classes of a .mof file."""

import shutil
from pathlib import Path

import etl
import pytest
from etl import pack, wide
from harness import ROOT, events, pikes

SAMPLE = ROOT / "tests" / "schema" / "sample.mof"
CATEGORY = f'[Guid("{{{etl.PROVIDER}}}")]\nclass C : EventTrace {{}};\n'
GOOD = '[EventType(2), EventTypeName("Good")] class Good : C { [WmiDataId(1)] uint8 n; };\n'


def write(*records):
    """A record is its type, its payload, and perhaps its version and its writer's bits."""
    made = [etl.classic(time, etl.PROVIDER, *record) for time, record in enumerate(records, 1)]
    return etl.save(etl.log(etl.buffer(*made)))


def decode(*records, mof=SAMPLE):
    return events(write(*records), "--manifest", mof)[1:]


def test_versions_types_and_inheritance_choose_the_class():
    found = decode(
        (1, pack("H", 7), 0),
        (1, pack("iI", -1, 16), 1),
        (2, pack("iI", -1, 16), 5),
        (10, pack("iIPP", 1, 2, 0x1000, 3), 1),
        (10, pack("iIPP", 1, 2, 0x1000, 3, bits=32), 1, 32),
        (99, b"\1", 1),
    )
    refund = ("Sale/Refund", {"Till": 1, "Mask": 2, "Receipt": "0x1000", "Size": 3})
    assert [(one["event"], one["fields"]) for one in found] == [
        ("Sale/Start", {"Till": 7}),
        ("Sale/Start", {"Till": -1, "Mask": 16}),
        ("Sale/End", {"Till": -1, "Mask": 16}),
        refund,
        refund,
        ("Opcode99", {}),
    ]
    assert {one["provider"] for one in found} == {"Shop"}
    kept = pikes("dump", "t.etl", "--manifest", SAMPLE, "--where", 'opcode == "End"')
    assert kept.stdout.endswith("Till=-1 Mask=0x10\n") and not kept.stderr


def test_a_file_that_is_not_unicode_is_read_as_windows_1252():
    Path("old.mof").write_text(CATEGORY + GOOD.replace('"Good"', '"Prêt"'), encoding="cp1252")
    assert decode((2, b"\1"), mof="old.mof")[0]["event"] == "C/Prêt"


def test_qualifiers_decide_layouts():
    strings = b"a\0" + wide("é") + pack("H", 2) + b"c\0" + b"\0\1r" + wide("l") + b"x"
    strings += wide("ab", "")[:6] + b"?\0"
    sid = pack("PP", 1, 0) + bytes([1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0])
    objects = etl.guid(etl.MERGE) + bytes([10, 0, 0, 1]) + bytes(15) + b"\1" + b"\0\x50" + sid
    found = decode(
        (11, strings + b"end", 1),
        (11, strings, 1),
        (12, objects + pack("IBId", 1, 0xAB, 1, 1.5), 1),
        (13, b"\2" + b"\1a\0" + b"\2b\0" + pack("2H3B", 3, 4, 5, 6, 7), 1),
        (14, pack("BhIBB", 1, -1, 5, 8, 2), 1),
    )
    texts = {"Narrow": "a", "Wide": "é", "Counted": "c", "Reversed": "r", "Line": "l"}
    texts |= {"Letter": "x", "Code": "ab"}
    assert not any("payload" in one for one in found)
    assert [one["fields"] for one in found[:4]] == [
        {**texts, "Rest": "end"},
        texts,
        {"Id": etl.MERGE, "From": "10.0.0.1", "To": "::1", "Port": 80, "User": "S-1-5-18"}
        | {"Blob": "ab", "Paid": True, "Price": 1.5},
        {"Count": 2, "Items": [{"Kind": 1, "Name": "a"}, {"Kind": 2, "Name": "b"}]}
        | {"Pair": [3, 4], "Others": [5, 6, 7]},
    ]
    labels = {"Pay": "card", "Discount": "none", "Wrap": "gift | fragile", "Keep": "hot"}
    assert found[4]["labels"] == labels | {"Bits": "second"}


@pytest.mark.parametrize("operand", ["mofs", "mofs/Shop.MOF"])
def test_a_mof_file_is_found_in_a_folder_and_can_be_installed(operand):
    Path("mofs").mkdir()
    Path("mofs/Shop.MOF").write_text(SAMPLE.read_text(), encoding="utf-16", newline="\r\n")
    expected = decode((14, pack("BhIBB", 1, -1, 5, 8, 2), 3), mof=operand)
    assert expected[0]["labels"]["Pay"] == "card"
    pikes("manifest", "install", operand)
    shutil.rmtree("mofs")
    assert events("t.etl")[1:] == expected
    pikes("export", "t.etl", "--as", "pikes", "-o", "copy.pikes")
    pikes("manifest", "uninstall", "Shop")
    assert events("t.etl")[1]["fields"] == {}
    assert events("copy.pikes")[1]["labels"] == expected[0]["labels"]


@pytest.mark.parametrize(
    ("body", "problem", "fields"),
    [
        ("[WmiDataId(2)] uint8 b", 'expected ";", not "}"', {}),
        ('[WmiDataId(2), Values{"a"] uint8 b;', 'expected "}", not "]"', {}),
        ("[WmiDataId(2)] object b; [WmiDataId(3)] uint8 c;", 'unknown type "object"', {"a": 1}),
        ('[WmiDataId(2), WmiSizeIs("z")] uint8 b[];', "names no earlier integer", {"a": 1}),
        ("[WmiDataId(2)] string b[];", "needs WmiSizeIs", {"a": 1}),
        ("uint8 b;", "has no WmiDataId", {"a": 1}),
    ],
)
def test_a_faulty_class_is_named_and_costs_no_other(body, problem, fields):
    faulty = f"[EventType(1)] class Bad : C {{ [WmiDataId(1)] uint8 a;\n{body} }};\n"
    Path("a.mof").write_text(CATEGORY + faulty + GOOD)
    report = pikes("manifest", "check", "a.mof", status=1)
    assert "a.mof:4: " in report.stderr and problem in report.stderr
    bad, good = decode((1, b"\1\2"), (2, b"\3"), mof="a.mof")
    assert (bad["fields"], good["fields"]) == (fields, {"n": 3})
    assert bad["payload"].endswith("02")
