"""The one rule for statuses, and what each form of a report says of a run."""

import base64
import json
import os
import re
import subprocess
import zlib
from pathlib import Path

import pytest
from harness import PIKES, ROOT, build, pikes, record, run
from heap import leaks
from manual import save_files
from second_reader import chunks, make_chunk

pytestmark = pytest.mark.release_only

ALL_SOURCES = "--heap", "--verify=standard", "--refs=*"
JUDGES = {"heap": ["leaks"], "verifier": ["verifier"], "refs": ["refs", "blame"]}
SHOWING = [
    ["dump"],
    ["info"],
    ["report", "--view=events"],
    ["sql", "select 1"],
    ["export", "--as=pikes", "-o", "out.pikes"],
    ["view", "--html=out.html"],
    ["refs", "tree", "--object=Block:1", "--refs=*"],
]
# By source: the planted function, the key in another command's JSON, and the SARIF rule.
PLANTED = {
    "heap": ("lose_block", "leaks", "definite-leak"),
    "verifier": ("close_twice", "verifier", "double-close"),
    "refs": ("keep_order", "refs", "reference-count"),
}
UNOBSERVED, CHILD_KILLED = 2, 3


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build(tmp_path_factory.mktemp("verdicts") / "app", "verdicts.c", flags=["-O0"])


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    path = tmp_path_factory.mktemp("static") / "alone"
    run("gcc", "-static", "-xc", "-", "-o", path, input="int main(void) { return 0; }")
    return path


def record_all(app, *words):
    record(app, *words, options=ALL_SOURCES, status=None)
    leaks()  # skips the test where no scan is allowed


def report(*words, status):
    return json.loads(pikes(*words, "--format=json", status=status).stdout)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def add_notes(*notes):
    """Rewrites trace.pikes with more notes, by the specification, and with no index."""
    content = b""
    for kind, number, pid, program, reason in notes:
        body = varint(number) + varint(pid) + varint(1) + f"\0{program}\0{reason}\0".encode()
        content += bytes([kind]) + varint(len(body)) + body
    data = Path("trace.pikes").read_bytes()
    index = next(chunk for chunk in chunks(data) if chunk.kind == 6)
    end = make_chunk(7, bytes(8), time=list(chunks(data))[-1].first_time)
    Path("trace.pikes").write_bytes(
        data[: index.offset] + make_chunk(10, content, len(notes)) + end
    )


@pytest.mark.parametrize("source", PLANTED)
def test_every_judge_counts_and_shows_the_defect_of_every_source(app, source):
    function, key, rule = PLANTED[source]
    record_all(app, source, 7)
    for own, judge in JUDGES.items():
        assert function in pikes(*judge, status=3).stdout
        found = report(*judge, status=3)
        assert function in json.dumps(found if own == source else found[key])
        assert (found["unobserved"], found["ending"]["status"]) == ([], 7)
    for judge in "leaks", "verifier":
        (log,) = json.loads(pikes(judge, "--format=sarif", status=3).stdout)["runs"]
        (result,) = log["results"]
        assert result["ruleId"] == rule in {rule["id"] for rule in log["tool"]["driver"]["rules"]}
        assert function in json.dumps(result["stacks"])
    pikes("report")
    for judge in JUDGES.values():
        assert function in pikes(*judge, *ALL_SOURCES, "--", app, source, status=3).stdout


@pytest.mark.parametrize(("word", "status"), [(0, 0), (7, 7), ("term", 143), ("kill", 137)])
def test_without_a_defect_a_run_and_its_trace_give_the_programs_status(app, word, status):
    record_all(app, word)
    for judge in JUDGES.values():
        assert ("Command: " in pikes(*judge, status=status).stdout) == bool(status)
        pikes(*judge, "--keep-status", "--", app, word, status=status)


@pytest.mark.parametrize("command", SHOWING, ids=lambda command: command[0])
def test_a_command_that_only_shows_has_the_same_rule_for_a_program(app, static, command):
    record_all(app)
    assert "100 bytes in 1 block" in pikes(*command, "--heap", "--", app, "heap", status=3).stderr
    pikes(*command, "--", app, 7, status=7)
    unchecked = "--heap", "--", "sh", "-c", f"{app}; {static}; true"
    result = pikes(*command, *unchecked, status=4)
    assert re.search("Not checked: .*alone", result.stdout + result.stderr)
    pikes(*command, "--keep-status", *unchecked)


@pytest.mark.parametrize("judge", ["leaks", "verifier"])
def test_a_command_out_of_reach_is_run_and_named(static, judge):
    found = json.loads(
        pikes(judge, "--heap", "--verify=standard", "--format=json", "--", static, status=4).stdout
    )
    (missed,) = found["unobserved"]
    assert str(static) in missed and found["ending"]["status"] == 0


def test_the_end_of_the_duration_is_no_failure(app):
    record_all(app)
    command = "--duration=300ms", "--keep-status", "--format=json", "--", app, "wait"
    ending = json.loads(pikes("leaks", *command).stdout)["ending"]
    assert (ending["status"], ending["message"]) == (0, f"{app} was ended after --duration")


def test_a_closed_pipe_does_not_hide_the_status(app):
    record_all(app, "heap")
    reading, writing = os.pipe()
    os.close(reading)
    for judge in JUDGES.values():
        assert subprocess.run([PIKES, *judge], stdout=writing, timeout=120).returncode == 3
    os.close(writing)


def test_every_form_names_what_was_not_checked_once_and_as_text(app):
    name, reason = '/opt/<b>"x\x1b[2J', "it is <i>static</i>"
    record_all(app)
    add_notes(
        *[(UNOBSERVED, 0, pid, name, reason) for pid in range(1000, 1300)],
        (CHILD_KILLED, 6, 77, "worker", ""),
        (200, 0, 0, "a later version's", ""),
    )
    missed = f"{name} (300 processes): {reason}"
    killed = "worker (process 77) was ended by signal 6 (Aborted)"
    for command in *JUDGES.values(), ["info"], ["dump"], ["report"]:
        result = pikes(*command, status=4 if command in JUDGES.values() else 0)
        text = result.stdout + result.stderr
        assert text.count(f"(300 processes): {reason}") == text.count(killed) == 1
        assert "\x1b" not in text
    for command in *JUDGES.values(), ["info"], ["report", "--view=events"]:
        found = report(*command, "--keep-status", status=0)
        assert found["unobserved"] == [missed]
        assert [(child["pid"], child["signal"]) for child in found["signalled"]] == [(77, 6)]
    (log,) = json.loads(pikes("leaks", "--format=sarif", status=4).stdout)["runs"]
    told = log["invocations"][0]["toolExecutionNotifications"]
    assert [one["message"]["text"] for one in told] == [missed, killed]

    pikes("view", "--html=page.html")
    packed = re.search(r'id="data"[^>]*>([^<]*)', Path("page.html").read_text())[1]
    page = json.loads(zlib.decompress(base64.b64decode(packed)))
    (verdict,) = [one["answer"] for one in page["answers"] if one["route"] == "verdict"]
    assert verdict["unobserved"] == [missed]
    pikes("export", "--as=pikes", "-o", "copy.pikes")
    assert report("verifier", "copy.pikes", status=4)["unobserved"] == [missed]


def test_a_long_list_says_that_it_is_cut(app):
    record_all(app)
    add_notes(*[(UNOBSERVED, 0, 1000 + i, f"tool{i}", "why") for i in range(5000)])
    assert re.search(r"Not checked: \d+ more", pikes("leaks", status=4).stdout)
    assert "other programs" in report("leaks", status=4)["unobserved"][-1]


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        ("unobserved:^one$", ["/bin/two"]),
        ("Unobserved: /bin/*", []),
        ("leak:one\n*:*", ["/bin/one", "/bin/two"]),
    ],
)
def test_a_suppression_accepts_the_programs_that_it_names(app, lines, left):
    record_all(app)
    add_notes((UNOBSERVED, 0, 0, "/bin/one", "why"), (UNOBSERVED, 0, 0, "/bin/two", "why"))
    Path("known.supp").write_text(lines)
    for judge in JUDGES.values():
        found = report(*judge, "--suppressions=known.supp", status=4 if left else 0)
        assert found["unobserved"] == [f"{program}: why" for program in left]
        assert found["accepted"] == 2 - len(left)


def test_accepting_a_program_hides_no_defect_and_no_damage(app):
    Path("known.supp").write_text("unobserved:*")
    record_all(app, "heap", "verifier")
    found = report("leaks", "--suppressions=known.supp", status=3)
    assert found["definite"]["blocks"] == len(found["verifier"]["findings"]) == 1
    record_all(app)
    Path("trace.pikes").write_bytes(Path("trace.pikes").read_bytes()[:-10])
    for judge in JUDGES.values():
        (gap,) = report(*judge, "--suppressions=known.supp", status=4)["unobserved"]
        assert "damaged or unfinished" in gap
    pikes("export", "--as=pikes", "-o", "copy.pikes")
    pikes("leaks", "copy.pikes", status=4)


def test_a_choice_that_matches_nothing_is_no_pass(app):
    pikes("record", "--verify=standard", "--module=libtypo.so", "--", app)
    assert "libtypo.so: this --module matched nothing" in pikes("verifier", status=4).stdout
    assert "no reference counts" in pikes("verifier", "--refs=Typo", "--", app, status=4).stdout


def test_a_trace_of_version_1_1_says_that_it_lost_an_event_and_has_no_ending():
    found = report("leaks", ROOT / "tests/data/format-1.1.pikes", status=3)
    assert found["unobserved"] == ["the trace: 1 event was lost while recording"]
    assert found["ending"] is None


def test_the_manuals_suppressions_serve_every_source(app):
    record_all(app)
    save_files("ci.md")
    pikes("leaks", "--suppressions=known.supp")


@pytest.mark.release_only
def test_a_range_narrows_every_source_in_a_report():
    Path("late.c").write_text(
        """#include <pikes/refs.h>
        #include <stdlib.h>
        #include <unistd.h>
        static void *volatile block;
        int main(void) {
            static int early, late;
            PIKES_REF_ADDREF(&early, "Early", 1);
            block = malloc(77), block = malloc(8);
            free(block), free(block);
            usleep(20000);
            PIKES_REF_ADDREF(&late, "Late", 1);
            PIKES_REF_RELEASE(&late, "Late", 0);
        }"""
    )
    build("late", Path("late.c").resolve(), flags=["-O0", "-w"])
    pikes("record", "--heap", "--verify=standard", "--refs=*", "--", "./late")
    lines = pikes("dump", "--format=jsonl", "--where", 'fields.class == "Late"').stdout
    late = json.loads(lines.splitlines()[0])["time"]

    def rules(*words, status):
        log = json.loads(pikes(*words, "trace.pikes", "--format=sarif", status=status).stdout)
        return {result["ruleId"] for result in log["runs"][0]["results"]}

    for command in ["leaks"], ["verifier"], ["refs", "blame"]:
        assert rules(*command, status=3) == {"definite-leak", "double-free", "reference-count"}
        assert rules(*command, "--from", late, status=0) == set()
