"""A source has the same options on every command that records, and its topic explains them."""

import re

import pytest
from harness import events, pikes

pytestmark = pytest.mark.release_only

RECORDING = ["record", "info", "dump", "report", "view", "leaks", "refs blame", "verifier"]
RECORDING += ["export", "sql"]
DETAILS = {"cpu": "--cgroup", "refs": "--watch-offset", "verifier": "--guard-side"}


def offered(command):
    lines = pikes("complete", *command.split(), "--").stdout.splitlines()[1:]
    return [line.split("\t")[0] for line in lines]


def shown(*words):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", pikes("help", *words).stdout, re.M))


@pytest.mark.parametrize("command", RECORDING)
def test_a_command_takes_all_options_of_the_sources_and_shows_only_its_own_details(command):
    options = offered(command)
    assert {"--cpu", "--waits", "--heap", "--refs", "--verify", *DETAILS.values()} <= set(options)
    # A second option of one name could never be given, and the first would be read in its place.
    assert len(options) == len(set(options))
    own = {DETAILS[command]} if command in DETAILS else set()
    assert shown(*command.split()) & set(DETAILS.values()) == own


def test_every_option_is_shown_by_the_command_or_by_a_topic():
    topics = set().union(*map(shown, [*DETAILS, "calls", "counter", "memory"]))
    assert set(offered("record")) - shown("record") - topics == {"--help"}
    assert shown("cpu") == {"--cpu", "--cgroup"}
    assert shown("refs") == {"--refs", "--watch", "--watch-offset", "--objects"}


def test_a_detailed_option_reaches_its_source_from_another_command():
    for guard in "all", "none":
        found = events("--verify", "standard", "--guard", guard, "--", "true")
        assert [one["fields"]["guard"] for one in found if one["event"] == "Summary"] == [guard]
    pikes("leaks", "--verify", "standard", "--guard", "all", "--", "true")


def test_a_detailed_option_is_refused_where_it_would_do_nothing():
    assert "is for --verify" in pikes("leaks", "--guard", "all", "--", "true", status=2).stderr
    assert "is for recording" in pikes("leaks", "--guard", "all", "a.pikes", status=2).stderr
