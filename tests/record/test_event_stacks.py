"""--stacks gives each event the stack of the code that wrote it."""

import pytest
from harness import PROGRAMS, build, events, info, pikes, run
from sessions import status

EACH_ROUND = 9


def compiled(folder, *flags, **options):
    pikes("manifest", "compile", PROGRAMS / "stacks" / "generated.man", "-o", folder)
    flags = (f"-I{folder}", "-D_GNU_SOURCE", *flags)
    return build(folder / "events", "stacks/events.c", flags=flags, **options)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("events"))


def check(found, count=None):
    assert found and count in (None, len(found))
    for event in found:
        names = [frame["function"] for frame in event["stack"]]
        assert names[:2] == ["write_all", "main"] and names[-1] == "_start"
        assert event["fields"].get("line") in (None, event["stack"][0]["line"])


def test_stacks_start_at_the_macro_also_after_fork(app):
    pikes("record", "--stacks", "--", app, 10, "fork")
    check(events(), 11 * EACH_ROUND)


@pytest.mark.release_only
@pytest.mark.parametrize(("compiler", "flag"), [("gcc", "-O0"), ("gcc", "-static")])
def test_other_builds(tmp_path, compiler, flag):
    app = compiled(tmp_path, flag, compiler=compiler, static=True)
    pikes("record", "--stacks", "--", app, 2)
    check(events(), 2 * EACH_ROUND)


def test_stacks_survive_overwriting_and_a_kill(app):
    options = ["--stacks", "--on-full", "overwrite", "--buffer", "256K"]
    pikes("record", *options, "--", app, 3000, "kill", status=137)
    found = events()
    assert len(found) < 3000 * EACH_ROUND
    check(found)


def test_only_the_sessions_and_providers_that_ask_get_stacks(app):
    try:
        pikes("session", "start", "plain", "*", "-o", "plain.pikes")
        pikes("session", "start", "some", "Native", "--stacks", "--memory", "--buffer", "1M")
        pikes("session", "enable", "some", "Logging")
        pikes("session", "enable", "some", "Generated", "--stacks")
        run(app, 3)
        pikes("session", "snapshot", "some", "-o", "some.pikes")
    finally:
        for name in ("plain", "some"):
            pikes("session", "stop", name, status=None)
    assert [bool(event["stack"]) for event in events("plain.pikes")] == [False] * 3 * EACH_ROUND
    some = events("some.pikes")
    assert [event["provider"] for event in some if not event["stack"]] == ["Logging"] * 6
    check([event for event in some if event["stack"]], 15)


@pytest.mark.release_only
def test_stacks_that_find_no_room_are_counted(app):
    """The program has the buffer, and then allows itself no further mapping."""
    command = [app, 3, "no-room"]
    count = 3 * EACH_ROUND
    try:
        for name, mode in (("file", "--realtime"), ("memory", "--memory")):
            options = ["--stacks", "--buffer", "1M", mode, "-o", f"{name}.pikes"]
            pikes("session", "start", name, "*", *options)
        said = pikes("record", "--stacks", "--buffer", "1M", "--", *command).stderr
        assert f"no room for the stacks of {count} events" in said
        pikes("session", "flush", "file")
        assert status("file")["lost_stacks"] == count
        said = pikes("session", "snapshot", "memory", "-o", "snapshot.pikes").stderr
        assert f"{count} with no room for their stacks" in said
    finally:
        for name in ("file", "memory"):
            pikes("session", "stop", name, status=None)
    pikes("export", "--as", "pikes", "-o", "copy.pikes")
    for name in ("trace", "file", "memory", "snapshot", "copy"):
        found = info(f"{name}.pikes")
        assert (found["events"], found["lost"], found["lost_stacks"]) == (count, 0, count)
    assert f"Lost stacks     {count} " in pikes("info").stdout
    assert {event["stack"][0]["function"] for event in events()} == {"[incomplete]"}


def test_the_windows_property_asks_for_stacks():
    try:
        run(build("enable", "stacks/enable.c", flags=["-lpikes-read"]))
    finally:
        pikes("session", "stop", "Stacks", status=None)
    [event] = events()
    assert event["stack"][0]["function"] == "main"
