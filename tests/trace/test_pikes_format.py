"""Real files against the specification, and what the tool makes of damaged ones."""

import json
import struct
from datetime import UTC, datetime
from pathlib import Path

import pytest
from harness import ROOT, build, events, info, pikes, program
from heap import amount, leaks
from reports import figures
from second_reader import chunks, make_chunk, read_events

DATA = ROOT / "tests" / "data"


def iso(time):
    second = datetime.fromtimestamp(time // 10**9, UTC)
    return f"{second:%Y-%m-%dT%H:%M:%S}.{time % 10**9:09}Z"


@pytest.fixture
def trace():
    pikes("record", "--on-full", "wait", "--", program("runtime/counter.c"), 2, 80_000)
    return Path("trace.pikes").read_bytes()


@pytest.mark.parametrize("path", sorted(DATA.glob("format-*.pikes")), ids=lambda path: path.stem)
def test_every_format_version_still_opens_whole(path):
    expected = [json.loads(line) for line in path.with_suffix(".jsonl").read_text().splitlines()]
    found = events("--strict", path)
    assert expected
    assert [{key: f[key] for key in e} for e, f in zip(expected, found, strict=True)] == expected
    assert info(path)["lost"] == 1


def test_each_command_finds_what_was_planted_in_the_sample_of_version_1_1():
    def ask(*words, status):
        path = DATA / "format-1.1.pikes"
        return json.loads(pikes(*words, "--format", "json", path, status=status).stdout)

    lost, blame = ask("leaks", status=3), ask("refs", "blame", status=3)
    assert lost["definite"] == {"blocks": 1, "bytes": 100}
    assert lost["sites"][0]["stack"][0]["function"] == "lose_block"
    assert blame["objects"][0]["suspects"][0]["stack"][0]["function"] == "keep_order"
    [finding] = ask("verifier", status=None)["findings"]
    assert (finding["kind"], finding["stack"][0]["function"]) == ("double-close", "close_twice")
    assert figures(DATA / "format-1.1.pikes", "--table", "cpu", "--by", "function")["main"] >= 3


def test_the_sample_of_version_1_2_says_how_its_run_went():
    found = json.loads(
        pikes("verifier", "--format=json", DATA / "format-1.2.pikes", status=7).stdout
    )
    assert found["unobserved"] == ["./shop (process 22945): it is linked statically"]
    assert [(child["program"], child["signal"]) for child in found["signalled"]] == [
        ("/usr/bin/sh", 6)
    ]


@pytest.mark.release_only
def test_a_lost_event_that_was_too_large_does_not_stop_the_scan_for_leaks():
    assert amount(leaks("--", build("shop", "every_source.c", flags=["-O0"])), "definite") == (
        100,
        1,
    )


def test_a_second_reader_gets_the_same_stacks():
    path = DATA / "format-1.1.pikes"
    theirs = [[frame[1:] for frame in event.stack] for event in read_events(path.read_bytes())]
    ours = [
        [(int(f["address"], 16), f["function"] or "", f["line"] or 0) for f in event["stack"]]
        for event in events(path)
    ]
    whole = [stack for stack in ours if stack and stack[-1][1] != "[incomplete]"]
    assert whole and sorted(whole) == sorted(stack for stack in theirs if stack and stack[-1][0])


def test_a_second_reader_gets_the_same_from_the_specification():
    pikes(
        "record",
        "--",
        "sh",
        "-c",
        '"$0"; "$1" 3 500',
        program("runtime/fields.c"),
        program("runtime/counter.c"),
    )
    theirs, ours = read_events(Path("trace.pikes").read_bytes()), events()
    theirs = [event for event in theirs if event.provider != "Pikes-Processes"]
    assert len(ours) == 1509
    assert [(iso(e.time), e.pid, e.tid, e.cpu, e.process, e.provider) for e in theirs] == [
        (e["time"], e["pid"], e["tid"], e["cpu"], e["process"], e["provider"]) for e in ours
    ]
    assert theirs[0].payload.startswith(struct.pack("<bBhHi", -128, 255, -32768, 65535, -(2**31)))
    assert theirs[0].payload.endswith(b'"there"\0\0\3\0abc\2\0\0\xff')
    assert [e.payload for e in theirs[9:]] == [struct.pack("Q", e["fields"]["n"]) for e in ours[9:]]


def own_events(chunk):
    """Those that tell of processes have chunks of their own, and are not counted."""
    return chunk.count if chunk.kind == 3 and b"Pikes-Processes" not in chunk.content else 0


def test_a_cut_file_gives_every_whole_chunk_and_a_warning(trace):
    parts = list(chunks(trace))
    for size in sorted({0, 9, *(chunk.offset + more for chunk in parts for more in (0, 47, 50))}):
        Path("cut.pikes").write_bytes(trace[:size])
        result = pikes("info", "--format", "json", "cut.pikes")
        whole = sum(own_events(chunk) for chunk in parts if chunk.end <= size)
        assert json.loads(result.stdout)["events"] == whole
        assert "warning: cut.pikes: " in result.stderr
    pikes("dump", "--strict", "cut.pikes", status=1)


@pytest.mark.parametrize("finished", [True, False])
def test_a_damaged_chunk_costs_only_its_own_events(trace, finished):
    parts = list(chunks(trace))
    for chunk in (chunk for chunk in parts if chunk.kind in (1, 3)):
        for place in (chunk.offset + 9, chunk.end - 1):
            damaged = bytearray(trace if finished else trace[: parts[-2].offset])
            damaged[place] ^= 0x40
            Path("bad.pikes").write_bytes(damaged)
            result = pikes("info", "--format", "json", "bad.pikes")
            assert json.loads(result.stdout)["events"] == 160_000 - own_events(chunk)
            assert f"bad.pikes: offset {chunk.offset}: " in result.stderr


def test_chunks_of_unknown_kinds_are_skipped(trace):
    index = list(chunks(trace))[-2]
    added = trace[:16] + make_chunk(999, b"future") + trace[16 : index.offset]
    Path("new.pikes").write_bytes(added + make_chunk(7, bytes(8), time=index.last_time))
    assert info("--strict", "new.pikes")["events"] == 160_000


def test_a_newer_major_version_is_refused_by_name(trace):
    Path("new.pikes").write_bytes(trace[:8] + struct.pack("<HH", 2, 3) + trace[12:])
    assert "new.pikes: it has format version 2.3" in pikes("dump", "new.pikes", status=1).stderr
    Path("new.pikes").write_bytes(trace[:8] + struct.pack("<HH", 1, 3) + trace[12:])
    assert info("--strict", "new.pikes")["events"] == 160_000


def test_a_trace_may_come_through_a_pipe(trace):
    result = pikes("info", "--format", "json", "-", input=trace, encoding=None)
    assert json.loads(result.stdout)["events"] == 160_000
