"""Builds the programs of tests/programs/verifier, and runs them under the verifier."""

import json
from pathlib import Path

from harness import pikes


def verify(*arguments, **options):
    """The JSON report, with the run's result under "result". Checks the exit status."""
    result = pikes(
        "verifier", "--format=json", "--report=report.json", *arguments, status=None, **options
    )
    assert result.returncode not in (1, 2) or "ended with status" in result.stderr, result.stderr
    report = json.loads(Path("report.json").read_text())
    own = (report["ending"] or {}).get("status", 0)
    unchecked = 4 if report["unobserved"] and "--keep-status" not in arguments else 0
    assert result.returncode == (3 if report["findings"] else own or unchecked)
    assert report["findings"] or own < 128, result.stderr
    return report | {"result": result}


def only_finding(*arguments, **options):
    (finding,) = verify(*arguments, **options)["findings"]
    return finding


def assert_clean(*arguments, **options):
    report = verify("--keep-status", *arguments, **options)
    assert (report["findings"], report["result"].returncode) == ([], 0)
    return report


def functions(stack):
    return [frame["function"] for frame in stack]
