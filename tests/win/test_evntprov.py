"""The functions of evntprov.h give Windows' results, and their events reach the trace."""

from collections import Counter

import pytest
from harness import PROGRAMS, build, events, info, pikes, run
from providers import GUID, recorded_events

UNLISTED = "11111111-2222-3333-4444-050505050505"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evntprov")
    pikes("manifest", "compile", PROGRAMS / "win" / "app.man", "-o", folder)
    return build(folder / "evntprov", "win/evntprov.c", flags=[f"-I{folder}"])


def output(app, scenario, *options):
    return pikes("record", "-o", "t.pikes", *options, "--", app, scenario).stdout.splitlines()


@pytest.mark.parametrize("scenario", ["plain", "helpers", "handles", "activities", "forks"])
def test_the_results_are_the_same_with_nobody_recording(app, scenario):
    run(app, scenario)


def test_plain_registration_finds_the_schema_of_an_included_header(app):
    known, unknown, string = recorded_events(app, "plain")
    assert (known["provider"], known["event"], known["message"]) == ("Test-App", "Note", "hi #7")
    assert (unknown["provider_guid"], unknown["payload"]) == (UNLISTED, "68690007000000")
    assert (string["message"], string["level"], string["keywords"]) == ("100% café", 2, "0x8")


def test_descriptors_made_at_run_time_stay_apart(app):
    found = [(event["id"], event["keywords"]) for event in recorded_events(app, "descriptors")]
    assert found == [(i % 5000 // 2, hex(1 << i % 2)) for i in range(10000)]


def test_bad_handles_write_nothing(app):
    assert [event["message"] for event in recorded_events(app, "handles")] == ["last #7"]


def test_bad_events_are_refused(app):
    assert len(recorded_events(app, "refusals")) == 1
    assert info("t.pikes")["lost"] == 2


def test_a_dropped_event_is_reported_to_the_writer(app):
    (written,) = output(app, "dropping", "--buffer", "1M", "--on-full", "drop")
    summary = info("t.pikes")
    assert (summary["events"], summary["lost"]) == (int(written), 1)


def test_activity_ids_are_recorded(app):
    found = recorded_events(app, "activities")
    assert [(event.get("activity_id"), event.get("related_activity_id")) for event in found] == [
        (None, None),
        (GUID, None),
        (UNLISTED, None),
        (GUID, UNLISTED),
        (UNLISTED, GUID),
        (None, None),
    ]


def test_the_callback_and_the_checks_follow_the_session(app):
    assert run(app, "callback").stdout == "note=0 detail=0 error=0 other=0\n"
    assert output(app, "callback", "--provider", "Test-App:3:4") == [
        "callback 1 level=4 any=3 all=0",
        "note=1 detail=0 error=1 other=0",
    ]
    assert [event["message"] for event in events("t.pikes")] == ["rundown"]


def test_the_callback_hears_that_the_session_has_ended(app):
    lines = output(app, "until_disabled", "--duration", "1s")
    assert [line.split()[1] for line in lines] == ["1", "0"]


@pytest.mark.parametrize("options", [[], ["--provider", "Own.*"]])
def test_traits_name_the_provider_and_metadata_describes_the_event(app, options):
    assert len(output(app, "self_describing", *options)) == 1
    rundown, described, raw = events("t.pikes")
    assert rundown["message"] == "rundown"
    assert (described["provider"], described["event"]) == ("Own.Name", "Greeting")
    assert described["fields"] == {"to": "you", "age": -3}
    assert bytes.fromhex(raw["payload"]) == b"\x0b\0Own.Name\0"


def test_a_child_can_register_whatever_other_threads_were_doing(app):
    found = Counter(event["message"] for event in recorded_events(app, "forks"))
    assert found == {"signal #7": 40, "child #7": 40}
