"""Threads that allocate at the same time get arenas of their own, and lose no check or count."""

import pytest
from harness import ROOT, events, program
from verifying import assert_clean, verify

pytestmark = pytest.mark.release_only


def crowd():
    return program("verifier/crowd.c", "-O0", f"-I{ROOT}/include")


def test_counts_blocks_and_the_log_are_those_of_one_allocator():
    (process,) = assert_clean("-o", "crowd.pikes", "--log-size=512", "--", crowd())["processes"]
    fields = {}
    for event in events("crowd.pikes"):
        fields.setdefault(event["event"], []).append(event["fields"])
    blocks = fields["Block"]
    assert [block["size"] for block in blocks if block["tag"] == "Kept"] == [1000] * 4
    # libc keeps one more block for each thread.
    assert process["succeeded"] == 4 * 200_000 + len(blocks) == process["untagged"] + 4
    assert (
        process["paged_blocks"] == len(blocks) == sum(m["paged_blocks"] for m in fields["Module"])
    )
    assert process["paged_bytes"] == sum(block["size"] for block in blocks)
    assert process["paged_bytes"] <= process["peak_paged_bytes"] < 256 * 1024

    last = 2 * process["succeeded"] - len(blocks)
    assert [entry["sequence"] for entry in fields["Pool"]] == list(range(last - 511, last + 1))
    actions = {}
    for entry in fields["Pool"]:
        assert actions.get(entry["address"]) != entry["action"]
        actions[entry["address"]] = entry["action"]


def test_faults_are_found_in_the_blocks_of_every_thread():
    findings = verify("--", crowd(), "faults")["findings"]
    assert {each["kind"]: each["count"] for each in findings} == {"underrun": 4, "double-free": 4}


def test_a_child_takes_over_the_arenas_that_were_locked_at_the_fork():
    assert len(assert_clean("--", crowd(), "forks")["processes"]) == 21
