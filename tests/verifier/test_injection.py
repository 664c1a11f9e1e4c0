"""The check faults, and --each-failure."""

import shlex
from pathlib import Path

import pytest
from harness import program
from verifying import assert_clean, functions, only_finding, verify

MEMORY = "--fail-calls=memory"


def options_of(command):
    words = shlex.split(command)
    assert words[:2] == ["pikes", "verifier"]
    return words[2:]


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        ("unchecked", "crash-on-failure"),
        ("forget-first", "leak-on-failure"),
        ("free-again", "double-free"),
    ],
)
def test_each_failure_finds_the_path_and_says_how_to_take_it_again(case, kind):
    report = verify("--each-failure", "--", program("verifier/failures.c"), case)
    (finding,) = report["findings"]
    assert finding["kind"] == kind
    assert functions(finding["failed"])[:2] == ["make", case.replace("-", "_")]
    assert case.replace("-", "_") in functions(finding["stack"])[:2]
    totals = report["each_failure"]
    assert totals["sites"] == totals["runs"] == totals["passed"] + 1

    again = only_finding(*options_of(finding["reproduce"]))
    assert again["kind"] == kind
    assert [f["line"] for f in again["failed"]] == [f["line"] for f in finding["failed"]]
    assert (
        verify("--each-failure", "--", program("verifier/failures.c"), case, "fixed")["findings"]
        == []
    )


@pytest.mark.release_only
def test_a_run_that_passes_its_time_limit_is_a_hang_with_its_stack():
    finding = only_finding("--each-failure", "--", program("verifier/failures.c"), "wait-for-ever")
    assert finding["kind"] == "hang"
    assert "wait_for_ever" in functions(finding["stack"]) and finding["failed"]


def test_reporting_a_failure_and_exiting_passes():
    totals = assert_clean("--each-failure", "-j3", "--", program("verifier/failures.c"), "give-up")
    assert totals["each_failure"] == {"sites": 3, "runs": 3, "passed": 3}


@pytest.mark.release_only
def test_each_run_gets_standard_input():
    command = ["--each-failure", MEMORY, "--", program("verifier/failures.c"), "after-input"]
    assert only_finding(*command, input="go\n")["kind"] == "crash-on-failure"
    Path("input").write_text("no\ngo\n")
    with open("input", "rb", buffering=0) as file:
        file.read(3)
        assert only_finding(*command, stdin=file)["kind"] == "crash-on-failure"
    assert_clean(*command)


@pytest.mark.release_only
def test_failures_follow_the_seed_the_probability_and_the_tag():
    def failures(*options):
        report = assert_clean(
            MEMORY, *options, "--", program("verifier/failures.c"), "show-failures"
        )
        shown = report["result"].stdout
        assert report["processes"][0]["failed_deliberately"] == shown.count("x")
        return shown

    half = "--fail-probability=50%"
    first = failures(half, "--seed=7")
    assert 150 < first.count("x") < 250
    assert failures(half, "--seed=7") == first != failures(half, "--seed=8")
    assert 5 < failures("--checks=faults").count("x") < 50
    assert failures("--fail-probability=1", "--fail-tag=Odd").split() == ["." * 200, "x" * 200]
    assert failures("--fail-probability=1", "--fail-skip=200").split()[0] == "." * 100 + "x" * 100
    assert "x" not in failures("--fail-probability=1", "--module=libc.so.6")
    assert "x" not in failures("--fail-probability=1", "--fail-delay=1h")


@pytest.mark.release_only
def test_a_delay_is_reproduced_as_a_count_of_calls():
    options = [MEMORY, "--fail-probability=0.5", "--fail-delay=300ms"]
    first = verify(*options, "--", program("verifier/failures.c"), "show-failures", 400)
    again = verify(*options_of(first["processes"][0]["reproduce"]))
    assert "x" in first["result"].stdout and first["result"].stdout == again["result"].stdout
