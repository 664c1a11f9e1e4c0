"""The built-in layouts of manifest providers, against Microsoft's manifests and real traces."""

import socket
from pathlib import Path
from xml.etree import ElementTree

import pytest
from etl import (
    DOTNET,
    DOTNET_PRIVATE,
    DOTNET_RUNDOWN,
    GROUPS,
    KERNEL_DISK,
    KERNEL_FILE,
    KERNEL_NETWORK,
    KERNEL_PROCESS,
    KERNEL_REGISTRY,
    buffer,
    disk,
    event,
    image,
    log,
    pack,
    process,
    sample,
    save,
    thread,
    wide,
)
from harness import corpus, events, pikes, sql

DOTNETS = [DOTNET, DOTNET_RUNDOWN, DOTNET_PRIVATE]
KERNELS = [KERNEL_PROCESS, KERNEL_FILE, KERNEL_DISK, KERNEL_NETWORK, KERNEL_REGISTRY]
SIZES = {"8": 1, "16": 2, "32": 4, "64": 8, "Boolean": 4, "Double": 8, "FILETIME": 8, "GUID": 16}


def fill(template, bits):
    """A payload for it, in which neighbouring fields differ and every array has two items."""
    extents = {item.get(key) for item in template.iter() for key in ("count", "length")}
    payload = b""
    for index, field in enumerate(template.findall("*[@name]"), 1):
        kind = field.get("inType", "struct").removeprefix("win:")
        size = SIZES.get(kind) or SIZES.get("".join(filter(str.isdigit, kind)), bits // 8)
        if kind == "struct":
            value = fill(field, bits)
        elif kind.endswith("String"):
            value = wide(f"text{index}") if kind == "UnicodeString" else b"text\0"
        elif kind == "Binary":
            value = b"\xfe" * (int(length) if (length := field.get("length")).isdigit() else 2)
        else:
            value = (2 if field.get("name") in extents else index).to_bytes(size, "little")
        count = field.get("count", "1")
        payload += value * (int(count) if count.isdigit() else 2)
    return payload


def every_event(manifest, guids, bits):
    for provider in ElementTree.parse(manifest).iterfind(".//{*}provider"):
        if (guid := provider.get("guid", "").strip("{}").lower()) not in guids:
            continue
        templates = {item.get("tid"): item for item in provider.iterfind(".//{*}template")}
        for item in provider.iterfind(".//{*}event"):
            template = templates.get(item.get("template"))
            payload = b"" if template is None else fill(template, bits)
            number, version = int(item.get("value"), 0), int(item.get("version", 0))
            yield event(1, number, payload, guid, version, bits=bits)


def plain(value):
    """Without the choice between decimal and hex, or between an item and an array of one."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return plain(value[0]) if len(value) == 1 else list(map(plain, value))
    return int(value, 16) if isinstance(value, str) and value.startswith("0x") else value


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(("name", "guids"), [("ClrEtwAll", DOTNETS), ("SystemEvents", KERNELS)])
def test_every_event_of_the_manifests_decodes_alike_without_them(name, guids, bits):
    manifest = corpus(f"manifests/{name}.man")
    records = list(every_event(manifest, guids, bits))
    trace = save(log(buffer(*records, size=1 << 17), size=1 << 17))
    pairs = list(zip(events(trace), events(trace, "--manifest", manifest), strict=True))
    assert len(pairs) > 90
    for own, theirs in pairs:
        if own["provider_guid"] == DOTNET_PRIVATE and own["event"].startswith("Event"):
            continue
        if (own["provider_guid"], own["id"]) != (DOTNET_PRIVATE, 4):  # the manifest has no fields
            assert not own["event"].startswith(f"Event{own['id']}") and "payload" not in own, own
            assert plain(own["fields"]) == plain(theirs["fields"]), (own, theirs)


@pytest.mark.parametrize(
    "name", ["etl/gcevents.etl", "etl/Process.etl", "etl/SelfDescribingSingleEvent.etl"]
)
def test_real_traces_have_no_hex(name):
    assert not [item for item in events(corpus(name)) if "payload" in item]


def collection(reason):
    payload = pack("4IHQ", 7, 2, reason, 1, 9, 0)
    return event(1, 1, payload, DOTNET, 2, opcode=1, task=1)


def test_an_event_has_names_for_its_task_and_its_values_also_after_conversion():
    save(
        log(buffer(collection(1), event(2, 9, pack("IIH", 1, 7, 9), DOTNET, 1, opcode=10, task=1)))
    )
    pikes("export", "t.etl", "--as", "pikes", "-o", "t.pikes")
    for trace in ("t.etl", "t.pikes"):
        start, suspension = events(trace, "--where", 'task == "GC"')
        assert start["event"] == "GC/Start"
        assert start["labels"] == {"Reason": "Induced", "Type": "BackgroundGC"}
        assert events(trace, "--where", 'opcode == "SuspendEEStart"') == [suspension]


@pytest.mark.parametrize(
    ("guid", "number", "record"),
    [(DOTNET, 1, collection(1)), (next(g for g in GROUPS if GROUPS[g] == 15), 46, sample(1, 5, 8))],
)
@pytest.mark.parametrize("fits", [True, False])
def test_a_users_manifest_wins_where_it_fits(guid, number, record, fits):
    Path("mine.man").write_text(f"""
        <instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
        <instrumentation><events><provider name="Mine" guid="{{{guid}}}" symbol="P">
        <templates><template tid="t">
        <data name="all" inType="win:{"Binary" if fits else "UInt8"}"/></template></templates>
        <events><event value="{number}" version="2" symbol="Renamed" template="t"/></events>
        </provider></events></instrumentation></instrumentationManifest>""")
    trace = save(log(buffer(record)))
    own, found = events(trace)[-1], events(trace, "--manifest", "mine.man")[-1]
    assert found["event"] == ("Renamed" if fits else own["event"]) and "payload" not in found
    assert fits or found["fields"] == own["fields"]


def test_the_providers_fill_the_table_io():
    peer = socket.inet_aton("10.0.0.7") * 2 + (80).to_bytes(2) * 2 + bytes(8)
    on_disk = event(50, 11, pack("4IQPPQ", 0, 0, 4096, 0, 0, 7, 0x100, 30), KERNEL_DISK)
    records = [
        process(1, 3, 20, "app.exe"),
        event(2, 10, pack("P", 7) + wide("\\a.txt"), KERNEL_FILE),
        event(10, 15, pack("Q3P4I", 0, 0x200, 3, 7, 24, 99, 0, 0), KERNEL_FILE, 1, pid=20, tid=24),
        event(30, 24, pack("PPI", 0x200, 60, 0), KERNEL_FILE),
        event(40, 42, pack("II", 20, 512) + peer, KERNEL_NETWORK),
        on_disk,
    ]
    query = "select kind, operation, pid, path, bytes, duration_ms from io order by kind"
    assert sql(query, save(log(buffer(*records)))) == [
        ("disk", "write", -1, "\\a.txt", 4096, 0.003),
        ("file", "read", 20, "\\a.txt", 60, 0.002),
        ("network", "write", 20, "10.0.0.7:80", 512, None),
    ]
    caption, _, *rows = pikes(
        "report", "t.etl", "--table", "io", "--by", "kind,pid", "--flat"
    ).stdout.splitlines()
    assert [row.split() for row in rows] == [
        ["60.0%", "1", "4.0", "KB", "3.00", "us", "disk", "?"],
        ["40.0%", "1", "60", "B", "2.00", "us", "file", "20"],
        ["1", "512", "B", "network", "20"],
    ]
    assert caption.endswith("3 transfers, 5.00 us")
    untimed = pikes("report", "t.etl", "--view", "io-by-peer")
    assert untimed.stdout.splitlines()[0].endswith(": 1 transfer")
    both = save(log(buffer(on_disk, disk(50, 11, key=7, size=4096, ticks=30, tid=24))))
    assert sql("select tid from io", both) == [(24,)]


def test_the_warning_of_missing_symbols_names_a_module_once():
    records = []
    for pid in (20, 40):
        records += [process(1, 3, pid, "app.exe"), thread(1, 3, pid, pid + 4)]
        records += [image(1, 3, pid, 0x10000, f"\\{pid}\\clr.dll", stamp=pid)]
        records += [sample(2, 0x10000 + offset, pid + 4) for offset in range(8)]
    assert "no symbols for clr.dll;" in pikes("report", save(log(buffer(*records)))).stderr


def test_advice_suits_a_windows_trace():
    for mode, is_merged in [(0x1, False), (0x10001, True)]:
        trace = save(log(buffer(event(1, 1, b"?")), mode=mode))
        assert ("xperf -merge" in pikes("info", trace).stdout) != is_merged
    assert "xperf -on" in pikes("report", trace, "--view", "waits").stderr
    assert "never fills" in pikes("report", trace, "--table", "heap").stderr
    assert (
        "xperf -on"
        in pikes("export", trace, "--as", "pprof", "--table", "cpu", "-o", "p", status=1).stderr
    )


@pytest.mark.parametrize("name", ["t.etl", "my.wpaProfile", "missing.ini"])
def test_presets_of_another_kind_are_an_error_even_with_no_view(name):
    Path("my.wpaProfile").write_text('<?xml version="1.0"?>\n')
    assert name in pikes("report", save(log()), "--presets", name, status=1).stderr
