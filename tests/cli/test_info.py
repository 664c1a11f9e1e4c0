"""pikes info, and the inputs and options that it shares with pikes dump."""

import os
from datetime import datetime
from pathlib import Path

from harness import events, info, pikes
from replay import GUID, data, manifest, record_events


def test_counts_by_provider_and_kind():
    record_events((1, b"\1"), (1, b"\2"), (1, b""), (7, b""))
    option = manifest(data("a", "UInt8"))
    summary = info(option)
    assert (summary["events"], summary["lost"], summary["damaged"]) == (4, 0, False)
    (provider,) = summary["providers"]
    assert (provider["name"], provider["guid"], provider["events"]) == ("Replay", GUID, 4)
    keys = ["event", "events", "mismatched", "without_schema"]
    kinds = [[kind[key] for key in keys] for kind in provider["kinds"]]
    assert kinds == [["E1", 3, 1, 0], ["Event7", 1, 0, 1]]
    assert summary["files"][0]["size"] == os.path.getsize("trace.pikes")
    assert all(summary["start"] <= event["time"] <= summary["end"] for event in events())
    assert info(option, "--where", "fields.a == 2")["events"] == 1

    text = pikes("info", option).stdout
    assert "3    E1, id 1 (1 not fitting the schema)" in text and "add --manifest" in text


def test_losses_are_listed_and_warned_of():
    record_events((0, b""), (1, b""), (0, b""))
    summary = info()
    assert (summary["events"], summary["lost"]) == (1, 2)
    assert [(loss["events"], loss["cause"]) for loss in summary["losses"]] == [(2, "too_large")]
    assert "the event was over 64 KB" in pikes("info").stdout
    assert "trace.pikes: 2 events were lost" in pikes("dump").stderr


def nanoseconds(text):
    seconds = datetime.fromisoformat(text[:19] + "+00:00").timestamp()
    return int(seconds) * 10**9 + int(text[20:29])


def test_from_and_to_take_times_and_offsets():
    record_events(*((number, b"") for number in range(1, 9)))
    found = events()
    first, last = found[2]["time"], found[5]["time"]
    expected = [event for event in found if first <= event["time"] <= last]
    assert events("--from", first, "--to", last) == expected
    offsets = [f"{nanoseconds(time) - nanoseconds(info()['start'])}ns" for time in (first, last)]
    assert events("--from", offsets[0], "--to", offsets[1]) == expected
    summary = info("--from", first, "--to", offsets[1])
    assert (summary["events"], summary["start"], summary["end"]) == (len(expected), first, last)
    assert "an offset such as 1.5s" in pikes("dump", "--from=noon", status=2).stderr
    assert "--from is later than --to" in pikes("dump", "--from=2s", "--to=1s", status=2).stderr


def test_files_merge_by_time():
    record_events((1, b""), output="a b.pikes")
    record_events((2, b""), output="c.pikes")
    assert [event["id"] for event in events("c.pikes", "a b.pikes")] == [1, 2]
    assert [provider["events"] for provider in info("c.pikes", "a b.pikes")["providers"]] == [2]


def test_missing_inputs_are_named():
    assert "pikes record -- COMMAND" in pikes("info", status=1).stderr
    assert "gone.pikes: No such file" in pikes("dump", "gone.pikes", status=1).stderr
    assert "gone.man: No such file" in pikes("dump", "--manifest=gone.man", status=1).stderr
    assert "describes a provider" in pikes("dump", "--manifest=.", status=1).stderr
    Path("bad.man").write_text("hello")
    assert "bad.man:1: " in pikes("dump", "--manifest=bad.man", status=1).stderr


def test_a_folder_of_imperfect_manifests_still_decodes():
    record_events((1, b"\5"))
    os.mkdir("schemas")
    manifest(data("a", "UInt8", map="Undefined"), path="schemas/REPLAY.MAN")
    Path("schemas/other.xml").write_text("<other/>")
    result = pikes("dump", "--manifest=schemas")
    assert result.stdout.endswith(" a=5\n")
    assert "REPLAY.MAN:" in result.stderr and "other.xml" not in result.stderr


def test_damage_fails_only_under_strict():
    record_events((1, b""))
    pikes("dump", "--strict")
    os.truncate("trace.pikes", os.path.getsize("trace.pikes") - 1)
    assert "warning" in pikes("dump").stderr and info()["damaged"]
    assert "--strict" in pikes("info", "--strict", status=1).stderr
