"""pikes' own verifier and leak finder find nothing in pikes."""

import json
from pathlib import Path

import pytest
from exporting import mixed
from harness import PIKES, ROOT, pikes, program
from heap import amount, leaks

pytestmark = pytest.mark.release_only

SCRIPT = """
"$0" record --stacks -o own.pikes -- "$1" 2 2000
"$0" info own.pikes
"$0" dump --format xml own.pikes --where 'fields.n < 5'
"$0" manifest compile "$2"
"$0" report
"$0" report --view flame --format svg --diff trace.pikes
"$0" sql 'select count(*) from waits join cpu c using (tid), frames f on f.stack_id = c.stack_id'
for format in perfetto pprof folded speedscope parquet sqlite pikes; do
    "$0" export --as $format -o out.$format
done
! "$0" dump --where 'no such thing'
"""


def workload():
    mixed()
    return [
        "sh",
        "-ec",
        SCRIPT,
        PIKES,
        program("runtime/counter.c"),
        ROOT / "examples/hello/hello.man",
    ]


def test_nothing_leaks():
    report = leaks("--", *workload())
    assert "ended with status" not in report["errors"] and report["allocations"] > 5000
    assert [site for site in report["sites"] if site["kind"] in ("definite", "indirect")] == []
    assert amount(report, "definite") == (0, 0)


def test_the_verifier_has_no_findings():
    result = pikes(
        "verifier", "--format", "json", "--report", "found", "--", *workload(), status=None
    )
    assert json.loads(Path("found").read_text())["findings"] == []
    assert result.returncode == 0 and Path("out.pikes").exists(), result.stderr
