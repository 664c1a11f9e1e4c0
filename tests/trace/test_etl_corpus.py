"""Real Windows traces, against counts from other readers and values from Microsoft's library."""

import bisect
import calendar
import collections
import csv
import functools
import ntpath
import re
import time

import pytest
from etl import GROUPS
from harness import corpus, events, info, pikes

PROFILE = "net.4.5.2.x64"
MANIFESTS = {
    "HTTP_Server": "HTTP_Server",
    "Process": "SystemEvents",
    "gcevents": "ClrEtwAll",
    PROFILE: "ClrEtwAll",
}


def table(name):
    with corpus(f"etl/{name}.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def arguments(name):
    manifest = (
        ["--manifest", corpus(f"manifests/{MANIFESTS[name]}.man")] if name in MANIFESTS else []
    )
    return [corpus(f"etl/{name}.etl"), "--strict", *manifest]


@functools.cache
def read(name):
    return events(*arguments(name))


def test_counts_and_times_match_two_other_readers():
    expected = collections.defaultdict(dict)
    for row in table("counts"):
        expected[row["file"]][row["provider"], int(row["id_or_opcode"])] = int(row["records"])
    assert len(expected) == 10
    for row in table("files"):
        found, summary = read(row["file"][:-4]), info(corpus(f"etl/{row['file']}"))
        assert len(found) == summary["events"] == int(row["records"])
        assert found[0]["time"] == summary["start"] == row["start"]
        assert found[0]["event"] == "EventTrace/Header"
        assert summary["files"][0]["properties"]["build"] == row["windows_build"]
        times = [event["time"] for event in found]
        assert times == sorted(times) and times[-1] <= summary["end"]
        counts = collections.Counter(
            (f"kernel:0x{GROUPS[guid]:02x}", event["opcode"])
            if (guid := event["provider_guid"]) in GROUPS
            else (guid, event["id"])
            for event in found
        )
        assert counts == expected[row["file"]]


@pytest.mark.parametrize("name", ["HTTP_Server", "Process", "gcevents"])
def test_manifests_leave_no_bytes_over(name):
    for event in read(name):
        assert "payload" not in event, event
        assert not re.search(r"%\d", event["message"] or ""), event
        # The runtime is newer than its manifest, and a built-in layout has no message.
        assert event["message"] or "/" in event["event"], event


def test_every_kernel_event_fits_its_layout():
    for row in table("files"):
        for event in read(row["file"][:-4]):
            assert event["provider_guid"] not in GROUPS or "payload" not in event, event


def test_windows_update_reads_with_nothing_else():
    result = pikes("dump", corpus("etl/WindowsUpdate.etl"))
    assert "Unhandled work item type: callback work item." in result.stdout
    assert "41 events were lost" in result.stderr


def test_a_zipped_trace_reads_like_the_plain_one():
    assert events(corpus("etl/primitive-types.etl.zip")) == read("primitive-types")


def test_samples_have_their_processes_stacks_and_modules():
    samples = [event for event in read(PROFILE) if event["event"] == "PerfInfo/SampleProf"]
    processes = collections.Counter((event["process"], event["pid"]) for event in samples)
    # Seven come before the rundown names their thread. Microsoft's library counts them too.
    assert processes["Test.x64.exe", 3676] == 5129 and processes["PerfView.exe", 3988] == 349 + 7
    assert processes["MsMpEng.exe", 1632] == 283 and processes["dwm.exe", 980] == 132
    assert [sum(bool(event["fields"]["Flags"] & bit) for event in samples) for bit in (1, 2)] == [
        107,
        28,
    ]
    busy = [event for event in samples if event["pid"] == 3676]
    assert all(
        event["stack"][0]["address"] == event["fields"]["InstructionPointer"] for event in busy
    )
    modules = collections.Counter(event["stack"][0]["module"] for event in busy)
    assert (modules["clr.dll"], modules["clrjit.dll"]) == (315, 110)
    assert sum(event["stack"][-1]["module"] == "ntdll.dll" for event in busy) > 0.9 * len(busy)


# The library's names for fields that the kernel's documentation or the manifest names otherwise.
RENAMED = {
    "sessionname": "sessionnamestring",
    "logfilename": "logfilenamestring",
    "utcoffsetminutes": "timezonebias",
    "pagedirectorybase": "directorytablebase",
    "memorycount": "pagefaultcount",
    "startaddr": "affinity",
    "samplesource": "source",
    "filekey": "fileobject",
    "promoted": "bytes",
}
# Fields that the library rewrites (paths, options) or misreads.
REWRITTEN = re.compile(
    r".*/(Image/\w+|Create)\.FileName|.*/Create\.CreateOptions|.*/Services\.ProcessName"
    r"|.*/ImageID\.ProcessID|.*\.system_time_type"
)


def nanoseconds(text):
    return calendar.timegm(time.strptime(text[:19], "%Y-%m-%dT%H:%M:%S")) * 10**9 + int(text[20:29])


def agrees(shown, value, label):
    """The library cuts long values, and prints numbers and dates in its own way."""
    if re.fullmatch(r"-?[\d,]+|0x[\da-f]+", shown) and not (
        isinstance(value, str) and value == shown
    ):
        number = int(value, 0) if isinstance(value, str) and value[:2] == "0x" else value
        if isinstance(value, str) and len(value) == 1:
            number = ord(value)
        wanted = int(shown.replace(",", ""), 16 if "x" in shown else 10)
        return isinstance(number, int) and wanted in (
            number,
            number - 2**32,
            number + 2**32,
            number - 2**64,
        )
    if date := re.fullmatch(r"(\d\d)/(\d\d)/(\d\d) (.*)\.\.\.", shown):
        return value[2:].startswith("{}-{}-{}T{}".format(*date.groups()))
    if isinstance(value, int) and not isinstance(value, bool):
        # A name from the library's own list has no number to compare.
        words = [re.sub(r"[\W_]", "", text or "").lower() for text in (shown, label)]
        return None if not label else words[0][:4] in words[1] or None
    text = str(value)
    return text.startswith(shown[:-3]) if shown.endswith("...") else text == shown


def compare(shown, event):
    """Gives the fields that agree and those that do not."""
    fields = {
        name.lower(): (value, event["labels"].get(name)) for name, value in event["fields"].items()
    }
    verdicts = {}
    for name, text in shown.items():
        key = name.lower()
        found = fields.get(RENAMED.get(key)) or fields.get(key)
        if found:
            verdicts[name] = agrees(text, *found)
    return [[name for name in verdicts if verdicts[name] is verdict] for verdict in (True, False)]


@pytest.mark.parametrize(
    ("name", "least"), [("primitive-types", 75), ("gcevents", 270), (PROFILE, 2200)]
)
def test_fields_agree_with_microsofts_library(name, least):
    found = read(name)
    times = [event["time"] for event in found]
    start, agreed = nanoseconds(times[0]), 0
    for line in corpus(f"etl/{name}.baseline.txt").read_text(errors="replace").splitlines():
        head = re.match(
            r"EVENT ([\d,.]+): (.*?) PID=(\S+); TID=(\S+); PName=(.*?); "
            r"ProceNum=(\d+); DataLen=\d+; (.*)",
            line,
        )
        if not head:
            continue
        offset, kind, pid, tid, process, cpu, rest = head.groups()
        moment = start + int(re.sub(r"\D", "", offset)) * 1000
        first, last = (
            bisect.bisect(times, moment + slack, key=nanoseconds) for slack in (-501, 500)
        )
        shown = dict(re.findall(r"(\w+)=(.*?); (?=\w+=|$)", rest))
        shown = {
            key: text for key, text in shown.items() if not REWRITTEN.fullmatch(f"{kind}.{key}")
        }
        near = [
            (*compare(shown, event), event)
            for event in found[first:last]
            if event["cpu"] == int(cpu)
        ]
        good, bad, event = max(
            near, key=lambda match: (len(match[0]) - len(match[1]), match[2]["pid"] == int(pid))
        )
        agreed += len(good)
        assert not bad, (line, event)
        if kind.endswith(("FlushBuffers", "Services")):  # it gives these impossible threads
            continue
        assert event["pid"] == int(pid) and int(tid) in (-1, event["tid"]), (line, event)
        assert process in (f"Process({pid})", ntpath.splitext(event["process"])[0]), (line, event)
    assert agreed >= least
