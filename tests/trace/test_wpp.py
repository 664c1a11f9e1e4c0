"""WPP messages get their text and fields from .tmf files and from the annotations of a PDB."""

import csv
import io
import os
import shutil
import zipfile
from pathlib import Path

import etl
import pytest
import windows_images
import wpp
from etl import message, pack
from harness import corpus, events, pikes, sql
from viewing import serve
from wpp import source, typev

TMF = f"{etl.PROVIDER}.tmf"
MESSAGES = ("--where", "provider != 'Windows Kernel'")


def save(*records, formats=None, bits=64):
    if formats:
        Path(TMF).write_text(source() + formats)
    return etl.save(etl.log(etl.buffer(*records), bits=bits))


def texts(*arguments):
    return [event.get("message") for event in events(*arguments, *MESSAGES)]


def test_every_item_type_is_shown_and_survives_conversion():
    text, payload, expected = wpp.of_items(wpp.ITEMS)
    save(message(1, 10, payload), formats=text + wpp.ENUMS)
    (event,) = events("t.etl", *MESSAGES)
    assert event["message"].split("|") == expected.split("|") and "payload" not in event
    pikes("export", "t.etl", "--as", "pikes", "-o", "t.pikes")
    os.remove(TMF)
    assert events("t.pikes", *MESSAGES) == [event]


@pytest.mark.parametrize("bits", [32, 64])
def test_every_form_of_header_is_read(bits):
    forms = [
        2 | sequence | time | thread | width
        for sequence in (0, 1)
        for time in (0, 8)
        for thread in (0, 0x20)
        for width in (0, 0x40, 0x80)
    ]
    widths = [32 if flags & 0x40 else 64 if flags & 0x80 else bits for flags in forms]
    save(
        *(
            message(1, 10, pack("PP", 0xAB, 7, bits=w), f)
            for f, w in zip(forms, widths, strict=True)
        ),
        formats=typev(10, "%10!p! %11!Iu!", "at, ItemPtr", "size, ItemPtr"),
        bits=bits,
    )
    assert [
        (event["message"], event["tid"], event["fields"].get("sequence"))
        for event in events("t.etl", *MESSAGES)
    ] == [
        (f"{0xAB:0{width // 4}X} 7", 8 if flags & 0x20 else -1, 77 if flags & 1 else None)
        for flags, width in zip(forms, widths, strict=True)
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_formats_may_be_in_any_encoding_that_windows_saves(encoding):
    save(message(1, 10), message(2, 11))
    text = source() + typev(10, "5 µs – prêt") + typev(11, "next")
    Path(TMF).write_text(text, encoding=encoding, newline="\r\n")
    assert texts("t.etl") == ["5 µs – prêt", "next"]


def test_a_text_can_show_the_header_and_is_no_printf_format():
    text = '%!FUNC! %!FILE!:%!LINE! %!LEVEL! %!FLAGS! %!COMPNAME! %1 %2 %3!04X! 5%% "a" // '
    hostile = "%10!n! %10!9999999999d!. %55!s! %!X!"
    save(
        message(1, 10),
        message(2, 11, pack("i", 1)),
        formats=typev(10, text) + typev(11, hostile, "n, ItemLong"),
    )
    assert texts("t.etl") == [
        'start my driver.c:100 TRACE_LEVEL_WARNING IO Shop shop driver_c100 0008 5% "a" // ',
        f"1!n! {1:1000}. ? %!X!",
    ]


def test_arguments_and_the_source_are_fields_that_filter_and_group():
    arguments = ["(ULONG)irp->Io.size, ItemLong", "a + b, ItemLong", "2, ItemListByte(Low,High)"]
    save(
        message(1, 10, pack("IiB", 2**31, -1, 1)),
        message(2, 11),
        message(3, 11),
        formats=typev(10, "%10!u! sum=%11!d! %12!s!", *arguments)
        + typev(11, "bye", pairs="LEVEL=POWER FUNC=Shop::operator new"),
    )
    first, second, _ = events("t.etl", *MESSAGES)
    assert (first["provider"], first["event"], first["level"]) == ("shop", "driver_c100", 3)
    place = {"function": "start", "file": "my driver.c", "line": 100, "flags": "IO"}
    assert first["fields"] == {**place, "size": 2**31, "sum": -1, "arg3": 1}
    assert second["fields"]["function"] == "Shop::operator new"
    for where in ("function == 'start'", "line == 100", "flags == 'IO'", "level == 'Warning'"):
        assert events("t.etl", "--where", where) == [first]
        report = pikes("report", "t.etl", "--table=events", "--by=file", "--where", where).stdout
        assert "1 event" in report and "my driver.c" in report
    assert events("t.etl", "--where", "labels.arg3 == 'High' && fields.size > 9") == [first]
    query = "select function, line, fields->>'flags', count(*) from events where line group by 1"
    assert sql(query, "t.etl") == [("Shop::operator new", 110, "POWER", 2), ("start", 100, "IO", 1)]


@pytest.mark.release_only
def test_the_viewer_has_the_messages():
    save(message(1, 10, pack("I", 5)), formats=typev(10, "got %10!s!", "code, ItemWINERROR"))
    with serve("view", "t.etl") as server:
        while not (found := server.ask("events", where="function == 'start'"))["is_complete"]:
            pass
    assert "got 5(ERROR_ACCESS_DENIED)" in str(found)


def test_arguments_that_do_not_fit_keep_their_bytes():
    save(
        message(1, 10, b"\1\0"),
        message(2, 11, b"\1\2\3"),
        formats=typev(10, "n %10!d!", "n, ItemLong")
        + typev(11, "%10!d! %11!s! %12!d!", "a, ItemChar", "b, ItemNovel", "c, ItemChar"),
    )
    result = pikes("dump", "t.etl", *MESSAGES)
    assert "payload=0100" in result.stdout and " 1 02 03 ? " in result.stdout
    assert "driver_c110 has the unknown type ItemNovel" in result.stderr


def test_a_message_with_no_format_says_what_it_needs():
    save(message(1, 10), message(2, 12, b"a"), message(3, 13), formats=typev(10, "hi"))
    result = pikes("dump", "t.etl", *MESSAGES)
    assert "Message12" in result.stdout and "payload=61" in result.stdout
    (warning,) = result.stderr.splitlines()
    assert f"message 12 of {etl.PROVIDER} has no format; put {TMF} or" in warning


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("any name.TMF", []),
        (f"tmf/{TMF}", []),
        (f"a/b/{TMF.upper()}", ["--symbols", "a"]),
        ("a/x.tmf", ["--symbols", "none;a"]),
        ("a/x.tmf", ["--manifest", "a"]),
        ("a/x.tmf", ["--manifest", "a/x.tmf"]),
    ],
)
def test_formats_are_found(path, options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(source() + typev(10, "hé"), encoding="utf-16", newline="\r\n")
    assert texts(save(message(1, 10)), *options) == ["hé"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ('#typev a 70000 "x"\n{\n}\n', "3: #typev needs a name and then a number"),
        ('#typev a 10 "x"\n{\nn ItemLong\n}\n', "5: an argument is written as"),
        (
            '#typev a 10 "x"\n{\nn, ItemLong -- 11\n}\n',
            "5: this argument should have the number 10",
        ),
        ('#typev a 10 "x\n{\n}\n', "6: the text of a has no closing quote"),
        ('#typev a 10 "x"\n{\n', "5: the arguments of a have no closing }"),
    ],
)
def test_a_fault_is_told_and_costs_only_its_message(fault, said):
    save(message(1, 10), message(2, 11), formats=fault + typev(11, "fine"))
    assert texts("t.etl") == [None, "fine"]
    assert f"{TMF}:{said}" in pikes("dump", "t.etl").stderr


def test_a_named_file_without_formats_is_an_error():
    Path("a.tmf").write_text("hello\n")
    assert "a.tmf:1: " in pikes("dump", save(), "--manifest", "a.tmf", status=1).stderr


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return wpp.driver(tmp_path_factory.mktemp("driver"))


def check_driver(*arguments):
    assert [
        (event["message"], event["fields"]["function"], event["fields"]["line"], event["level"])
        for event in events(*arguments, "--where", "provider == 'shop'")
    ] == [
        ("[start] Busy Read | Erase(0x5)", "start", 31, 2),
        ("[start] Failed Write(0x2)", "start", 31, 2),
        ("size 9", "check", 20, 0),
    ]


DRIVER_MESSAGES = [
    message(2, 10, pack("ii", 70000, 5)),
    message(3, 10, pack("ii", -2, 2)),
    message(4, 11, pack("i", 9)),
]


def test_a_pdb_gives_formats_functions_and_enums(driver):
    save(*DRIVER_MESSAGES)
    check_driver("t.etl", "--symbols", driver.pdb.parent)
    check_driver("t.etl", "--manifest", driver.pdb)
    with zipfile.ZipFile("t.etl.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("t.etl")
        archive.write(driver.pdb, "symbols\\shop.pdb")
    check_driver("t.etl.zip")
    shutil.copy(driver.pdb, "renamed.pdb")
    check_driver("t.etl")


@pytest.mark.parametrize("is_merged", [False, True])
def test_the_pdb_that_a_trace_names_comes_from_a_server(driver, is_merged):
    image = etl.image_pdb(1, 4, 0x1000, driver.guid, driver.age, r"C:\out\shop.pdb")
    system = etl.image_pdb(1, 4, 0x9000, wpp.GUID, 1, "ntdll.pdb")
    save(system, image if is_merged else wpp.provider_pdb(driver), *DRIVER_MESSAGES)
    assert is_merged or "or shop.pdb beside" in pikes("dump", "t.etl").stderr
    path = f"/store/shop.pdb/{driver.pdb_key}/shop.pdb"
    with windows_images.symbol_server() as server:
        server.answers[path] = driver.pdb.read_bytes()
        check_driver("t.etl", "--symbols", f"srv*cache*{server.url}")
    assert server.asked == [path]


def test_a_pdb_of_another_build_is_told_only_if_it_lacks_a_format(driver):
    other = wpp.provider_pdb(driver).replace(etl.guid(driver.guid), etl.guid(wpp.GUID))
    assert not pikes("dump", save(other, *DRIVER_MESSAGES), "--symbols", driver.pdb).stderr
    result = pikes("dump", save(other, message(2, 99)), "--symbols", driver.pdb)
    assert "shop.pdb: it is of another build" in result.stderr


def test_an_image_leads_to_its_pdb(driver):
    store = Path("store", "shop.pdb", driver.pdb_key)
    store.mkdir(parents=True)
    shutil.copy(driver.pdb, store)
    shutil.copy(driver.dll, "shop.sys")
    os.mkdir("traces")
    Path(save(*DRIVER_MESSAGES)).rename("traces/t.etl")
    check_driver("traces/t.etl", "--symbols", "srv*store", "--symbols", "shop.sys")
    words = ("-i", driver.dll, "-displayonly", "-noprefix")
    assert pikes("tracefmt", "traces/t.etl", *words).stdout.endswith("size 9\n")


def test_formats_can_be_checked(driver):
    assert pikes("manifest", "check", driver.pdb).stdout.endswith(": 2 WPP messages, 0 errors\n")
    Path(TMF).write_text(source() + typev(10, "%10!s!", "a, ItemNovel"))
    assert "unknown type ItemNovel" in pikes("manifest", "check", TMF, status=1).stderr


def tracefmt(*words, **variables):
    return pikes("tracefmt", "t.etl", *words, env={**os.environ, "TZ": "EST5", **variables})


def test_tracefmt_writes_the_windows_tools_files():
    os.mkdir("formats")
    Path("formats", TMF).write_text(source() + typev(10, "%10!s!", "s, ItemString"))
    save(message(1234567, 10, b"=a\x1b,b\0", 0xAB), message(1234568, 11))
    tracefmt("-p", "formats")
    head = "[0]0004.0008::04/17/2019-13:40:00.123"
    assert Path("FmtFile.txt").read_text().splitlines() == [
        f"{head} [shop]=a\\x1b,b",
        f"{head} [{etl.PROVIDER}]Unknown( 11): GUID={etl.PROVIDER} (No Format Information found).",
    ]
    assert ["1", "shop", "driver_c100", etl.PROVIDER] in [
        line.split() for line in Path("FmtSum.txt").read_text().splitlines()
    ]
    shown = tracefmt("/TMF", f"formats/{TMF}", "-o", "a", "-display", "-gmt", "-hires", "-seq")
    assert shown.stdout.startswith("[0]0004.0008::04/17/2019-18:40:00.1234567 0000004D [shop]=a")
    assert Path("a").read_text() == shown.stdout and Path("a.sum").exists()

    def first_line(*words, **variables):
        words = ("-displayonly", "-nosummary", *words)
        return tracefmt(*words, TRACE_FORMAT_SEARCH_PATH="formats", **variables).stdout

    assert first_line("-noprefix").startswith("=a")
    assert first_line(TRACE_FORMAT_PREFIX="%2!s! %!FUNC! %!LEVEL! %!SUBCOMP! %8!02x!:").startswith(
        "driver_c100 start TRACE_LEVEL_WARNING Till 04:=a"
    )
    row = next(csv.DictReader(io.StringIO(first_line("-csv", "-csvheader"))))
    assert (row["Sequence"], row["Flags"], row["Message"][:3]) == ("77", "IO", "'=a")
    assert "over an input" in pikes("tracefmt", "t.etl", "-o", "t.etl", status=2).stderr
    assert "driver_c100" in pikes("tracerpt", "t.etl", "-tp", "formats", "-o", "-").stdout


def test_the_corpus_gives_the_messages_of_tracefmt():
    folder = corpus("wpp")
    rows = [line.split("\t") for line in (folder / "messages.tsv").read_text().splitlines()[1:]]
    found = set(texts(*{folder / name for name, _ in rows}))
    assert {text for _, text in rows} <= found and None not in found


def test_the_formats_of_real_drivers_load():
    folder = corpus("wpp/drivers")
    records = []
    for path in folder.glob("*.tmf"):
        numbers = {line.split()[2] for line in path.read_text().splitlines() if "#typev" in line}
        records += [
            message(1, int(number), bytes(64)).replace(etl.guid(etl.PROVIDER), etl.guid(path.stem))
            for number in numbers
        ]
    etl.save(etl.log(etl.buffer(*records, size=0), size=0))
    assert not pikes("info", "t.etl", "--symbols", folder).stderr
    found = texts("t.etl", "--symbols", folder)
    assert len(found) == len(records) > 300 and not any("%" in text for text in found)
