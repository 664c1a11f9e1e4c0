"""SARIF as GitHub's code scanning wants it, JUnit through junitparser, and short reports."""

import json
import shutil
from pathlib import Path

import pytest
from harness import pikes, program, run
from junitparser import Error, Failure, JUnitXml, Skipped
from verdicts import CHECKS, MOVED, build_shop, judge

pytestmark = pytest.mark.release_only
EVERY_SOURCE = ["--heap", "--verify=standard", "--refs=*"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a <shop> & é")
    (folder / ".git").mkdir()
    (folder / "build").mkdir()
    built = build_shop(folder)
    pikes("record", *EVERY_SOURCE, "-o", folder / "all.pikes", "--", built)
    return built


def sarif(*words, status=3, **options):
    (log,) = json.loads(pikes(*words, "--format=sarif", status=status, **options).stdout)["runs"]
    rules = {rule["id"]: rule for rule in log["tool"]["driver"]["rules"]}
    for rule in rules.values():
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    for result in log["results"]:
        assert result["ruleId"] in rules and result["message"]["text"] and all(place_of(result))
    assert len(set(fingerprints(log))) == len(log["results"])
    return log


def place_of(result):
    place = result["locations"][0]["physicalLocation"]
    return place["artifactLocation"]["uri"], place["region"]["startLine"]


def fingerprints(log):
    return sorted(one["partialFingerprints"]["primaryLocationLineHash"] for one in log["results"])


@pytest.mark.parametrize("command", [["leaks"], ["verifier"], ["refs", "blame"]], ids=" ".join)
def test_results_point_into_the_checkout(shop, command):
    log = sarif(*command, "../all.pikes", cwd=shop.parent / "build")
    lines = (shop.parent / "src/library.c").read_text().splitlines()
    assert {place_of(result)[0] for result in log["results"]} == {"src/library.c"}
    assert sorted(lines[place_of(result)[1] - 1].strip() for result in log["results"]) == [
        'PIKES_REF_ADDREF(&counts[0], "Order", ++counts[0]);',
        "block = malloc(100);",
        "block = malloc(24);",
        'block = strdup("tea");',
        "close(fd);",
    ]


def test_fingerprints_survive_moved_lines_and_another_folder(shop):
    before = sarif("leaks", "all.pikes", cwd=shop.parent)
    moved = build_shop(".", MOVED, ["-O0", f"-ffile-prefix-map={Path.cwd()}=/elsewhere/shop"])
    after = sarif("leaks", *record(moved))
    assert fingerprints(after) == fingerprints(before)
    assert {place_of(result)[0] for result in after["results"]} == {"src/library.c"}


def record(*command):
    pikes("record", *EVERY_SOURCE, "--", *command)
    return ["trace.pikes"]


def test_a_program_without_symbols_still_has_locations(shop):
    run("strip", "-o", "bare", shop)
    assert {place_of(result) for result in sarif("leaks", *record("./bare"))["results"]} == {
        ("bare", 1)
    }


def junit(*words, status):
    xml = JUnitXml.fromstring(judge(*words, form="junit", status=status).encode())
    written = xml.tests, xml.failures, xml.errors
    xml.update_statistics()
    assert written == (xml.tests, xml.failures, xml.errors)
    cases = [case for suite in xml for case in suite]
    assert len({(case.classname, case.name) for case in cases}) == len(cases)
    return {
        kind: [case for case in cases if [type(one) for one in case.result] == [kind][: bool(kind)]]
        for kind in (Failure, Error, Skipped, None)
    }


@pytest.mark.parametrize(("name", "count"), [("leaks", 3), ("verifier", 1), ("refs", 1)])
def test_junit_has_a_failed_case_for_each_defect(shop, name, count):
    words = CHECKS[name][0]
    failed = junit(*words, "--", shop, status=3)[Failure]
    assert len(failed) == count
    assert all(f"{shop.parent}/src/library.c:" in case.result[0].text for case in failed)
    pikes(*words, "--format=json", "--report=old.json", "--", shop, status=3)
    cases = junit(*words, "--baseline=old.json", "--", shop, status=0)
    assert [case.name for case in cases[Skipped]] == [case.name for case in failed]
    assert cases[None] and not cases[Failure]


def test_junit_says_what_was_not_checked_and_how_the_command_ended():
    run("gcc", "-static", "-xc", "-", "-o", "alone", input="int main(void) { return 0; }")
    command = "--", "sh", "-c", "./alone; true"
    (case,) = junit("verifier", *command, status=4)[Error]
    assert "alone" in case.name and "linked statically" in case.result[0].message
    assert len(junit("verifier", "--keep-status", *command, status=0)[Skipped]) == 1
    (case,) = junit("verifier", "--", "sh", "-c", "exit 7", status=7)[Failure]
    assert "status 7" in case.result[0].message


def test_the_same_leak_in_many_programs_is_one_entry(shop):
    for number in range(20):
        shutil.copy(shop, f"test{number}")
    suite = "--", "sh", "-c", "for test in ./test*; do $test; done"
    sites = [one for one in judge("leaks", *suite, status=3)["sites"] if one["kind"] == "definite"]
    assert [(one["bytes"], one["processes"]) for one in sites] == [(2000, 20), (480, 20), (80, 20)]


def test_a_defect_that_many_tests_reach_is_one_entry(shop):
    tests = "".join(f"void test{n}(void) {{ load_prices(); close_till(); }}\n" for n in range(9))
    choice = "".join(f"    if (*argv[1] == '{n}') return test{n}(), 0;\n" for n in range(9))
    build_shop(".", {"    load_prices();\n": choice, "int main": f"{tests}int main"})
    record("sh", "-c", "for n in 0 1 2 3 4 5 6 7 8; do ./shop $n; done")
    text = pikes("leaks", status=3).stdout
    assert text.count("definitely lost\n") + text.count("definitely lost,") == 2
    assert "900 bytes in 9 blocks definitely lost" in text and "8 other stacks" in text
    assert [one["occurrenceCount"] for one in sarif("leaks")["results"]] == [9, 9, 9]


def test_a_killed_process_has_its_command():
    app = program("verdicts.c", "-O0")
    for command, status in ([app, "kill"], 137), (["sh", "-c", f"{app} kill; true"], 4):
        processes = judge("leaks", "--", *command, status=status)["processes"]
        assert f"{app} kill" in [one["command"] for one in processes]
