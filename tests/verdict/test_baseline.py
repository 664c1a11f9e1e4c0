"""--baseline and --write-suppressions, as a project changes under them."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import PIKES, pikes
from verdicts import CHECKS, MOVED, build_shop, judge

pytestmark = pytest.mark.release_only
EVERY_EDIT = {old: new for _, _, edit in CHECKS.values() for old, new in edit.items()}


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    """The first version; one with moved lines, optimized, elsewhere; and one with new defects."""
    return (
        build_shop(tmp_path_factory.mktemp("first")),
        build_shop(tmp_path_factory.mktemp("moved"), MOVED, ["-O1"]),
        build_shop(tmp_path_factory.mktemp("worse"), MOVED | EVERY_EDIT),
    )


@pytest.mark.parametrize("name", CHECKS)
def test_only_what_is_new_fails(shops, name):
    first, moved, worse = shops
    words, key, _ = CHECKS[name]
    pikes(*words, "--format=json", "--report=old.json", "--", first, status=3)
    since = [*words, "--baseline=old.json", "--"]
    # The argument makes a recursion deeper.
    assert "Baseline: 0 new" in judge(*since, moved, "deeper", form="text", status=0)

    report = judge(*since, worse, status=3)
    (new,) = [row for row in report[key] if row.get("new")]
    if name == "leaks":
        assert new["bytes"] == 77
    elif name == "refs":
        assert new["class"] == "Bill"
    else:
        assert new["stack"][0]["line"] == max(row["stack"][0]["line"] for row in report[key])
    text = judge(*since, worse, form="text", status=3)
    assert "Baseline: 1 new" in text and "load_tree" not in text and "Order" not in text

    # A report that was made against a baseline is a whole one, and so can be the next.
    Path("old.json").write_bytes(json.dumps(report, indent=2).encode("utf-16"))
    judge(*since, worse, status=0)


def test_a_baseline_covers_the_other_sources_of_a_report(shops):
    every = ["leaks", "--verify=standard", "--refs=*"]
    pikes(*every, "--format=json", "--report=all.json", "--", shops[0], status=3)
    judge(*every, "--baseline=all.json", "--", shops[1], status=0)
    pikes("leaks", "--format=json", "--report=leaks.json", "--", shops[0], status=3)
    judge(*every, "--baseline=leaks.json", "--", shops[1], status=3)
    judge("leaks", "--baseline=leaks.json", "--", "sh", "-c", f"{shops[1]}; exit 7", status=7)


def test_a_new_caller_is_new_but_a_call_in_between_is_not(shops):
    pikes("leaks", "--format=json", "--report=old.json", "--", shops[0], status=3)
    helper = {"int main": "static void set_up(void) { load_prices(); }\nint main"}
    for calls, status in ("set_up();", 0), ("set_up();\n    load_prices();", 3):
        shop = build_shop(".", {"    load_prices();": calls} | helper)
        judge("leaks", "--baseline=old.json", "--", shop, status=status)


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "old.json:1: "), ("hello\n{}", "old.json:1: "), ("{}", "not a report"),
     ('{"runs": []}', "is SARIF")],
)  # fmt: skip
def test_a_bad_baseline_fails_before_the_program_runs(content, message):
    Path("old.json").write_text(content)
    assert message in pikes("leaks", "--baseline=old.json", "--", "touch", "ran", status=1).stderr
    assert not Path("ran").exists()


def test_a_report_does_not_replace_its_baseline():
    Path("old.json").write_text('{"sites": []}')
    pikes("leaks", "--baseline=old.json", "--report=old.json", "--", "true", status=2)
    assert Path("old.json").read_text() == '{"sites": []}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_written_suppressions_accept_what_is_there_and_keep_the_file(shops, encoding):
    every = ["leaks", "--verify=standard", "--refs=*"]
    mine = "# Mine: é\r\nleak:^strdup$".encode(encoding)
    known = Path("known.supp")
    known.write_bytes(mine)
    pikes(*every, "--write-suppressions", known, "--", shops[0], status=3)
    written = known.read_bytes()
    assert written.startswith(mine) and written.decode(encoding).count("{") == 4
    pikes(*every, "--suppressions", known, "--", shops[1], "deeper")
    again = pikes(*every, "--write-suppressions", known, "--", shops[1], status=3)
    assert "added 0 suppressions" in again.stderr and known.read_bytes() == written

    shop = build_shop(".", {"    return 0;": "    malloc(4);\n    return 0;"}, ["-fno-builtin"])
    report = judge("leaks", "--suppressions", known, "--", shop, status=3)
    assert [site["bytes"] for site in report["sites"] if site["kind"] == "definite"] == [4]


def test_tests_that_run_at_once_share_a_suppression_file(shops):
    command = [PIKES, "leaks", "--write-suppressions=known.supp", "--report=/dev/null", "--"]
    runs = [subprocess.Popen([*command, shops[0]], stderr=subprocess.DEVNULL) for _ in range(3)]
    assert [one.wait() for one in runs] == [3, 3, 3]
    assert Path("known.supp").read_text().count("{") == 2


def test_a_file_of_another_kind_is_not_written_to(shops):
    Path("main.c").write_text("int main(void) {}\n")
    refused = pikes("leaks", "--write-suppressions=main.c", "--", shops[0], status=1)
    assert "main.c:1: " in refused.stderr and Path("main.c").read_text() == "int main(void) {}\n"
