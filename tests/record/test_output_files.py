"""No command takes a file from another that is writing it, or from an earlier run."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import PIKES, info, pikes, program, record, run, wait_until
from recording import recorded_obey
from sessions import session

pytestmark = pytest.mark.release_only


def record_counter(count, path):
    record(program("runtime/counter.c"), 1, count, output=path)


def writers(path):
    return [
        ["record", "-o", path, "--", "touch", "ran"],
        ["verifier", "-o", path, "--", "touch", "ran"],
        ["session", "start", "late", "-o", path],
        ["session", "snapshot", "flight", "-o", path],
        ["export", "--as", "pikes", "-o", path, "in.pikes"],
        ["export", "--as", "perfetto", "-o", path, "in.pikes"],
        ["export", "--as", "sqlite", "-o", path, "in.pikes"],
        ["dump", "--report", path, "in.pikes"],
        ["view", "--html", path, "in.pikes"],
        ["tracerpt", "in.pikes", "-y", "-o", path],
    ]


def test_a_file_that_is_being_written_is_refused_under_every_name(start):
    record_counter(1, "in.pikes")
    start("flight", "--memory")
    with recorded_obey("-o", "busy") as recorder:
        recorder.ask("write 10")
        wait_until(Path("busy").exists)
        os.symlink("busy", "soft")
        os.link("busy", "hard")
        for words in writers("busy") + writers("soft") + writers("hard"):
            assert "is writing it" in pikes(*words, status=1).stderr
        recorder.finish()
    assert info("--strict", "busy")["events"] == 10
    assert not [*Path().glob("*.old"), *Path().glob(".pikes-*"), *Path().glob("ran")]


@pytest.mark.parametrize("mode", [[], ["--circular", "64K"], ["--memory"]])
def test_the_file_of_a_session_is_refused(start, mode):
    start("s", "*", "-o", "s.pikes", *mode)
    run(program("runtime/counter.c"), 1, 100_000)
    session("flush", "s")
    pikes("record", "-o", "s.pikes", "--", "true", status=1)
    session("stop", "s")
    found = info("--strict", "s.pikes")
    assert found["events"] + found["lost"] == 100_000


def test_a_file_that_is_being_written_is_not_replaced_as_the_old_one():
    record_counter(1, "t")
    with recorded_obey("-o", "t.old") as recorder:
        recorder.ask("write 10")
        pikes("record", "-o", "t", "--", "true", status=1)
        recorder.finish()
    assert (info("t")["events"], info("t.old")["events"]) == (1, 10)


def test_of_recorders_that_start_together_one_runs():
    command = [PIKES, "record", "--", "sh", "-c", "echo ran; cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    recorders = [subprocess.Popen(command, **pipes) for _ in range(6)]
    assert sorted(recorder.stdout.readline() for recorder in recorders) == [b""] * 5 + [b"ran\n"]
    for recorder in recorders:
        recorder.communicate()
    assert sorted(recorder.returncode for recorder in recorders) == [0] + [1] * 5


@pytest.mark.parametrize("name, fifth", [("n.pikes", "n-0005.pikes"), ("n%d", "n5")])
def test_numbered_files_go_on_after_those_of_earlier_runs(start, name, fifth):
    Path("d").mkdir()
    record_counter(7, f"d/{fifth}")
    for _ in range(3):
        before = {path: path.read_bytes() for path in Path("d").iterdir()}
        start("s", "*", "-o", f"d/{name}", "--new-file", "64K")
        run(program("runtime/counter.c"), 1, 70_000)
        session("stop", "s")
        assert all(path.read_bytes() == content for path, content in before.items())
    assert not Path("d", fifth.replace("5", "1")).exists()
    assert info("d")["events"] == 210_007


def test_a_session_in_memory_saves_snapshots_to_its_own_file(start):
    start("s", "*", "--memory", "-o", "s.pikes")
    for count in 10, 20:
        run(program("runtime/counter.c"), 1, 10)
        session("snapshot", "s", "-o", "s.pikes")
        assert info("--strict", "s.pikes")["events"] == count
    run(program("runtime/counter.c"), 1, 10)
    session("stop", "s")
    assert info("--strict", "s.pikes")["events"] == 30


def test_a_folder_is_read_without_its_old_files():
    Path("d").mkdir()
    record_counter(5, "d/t.pikes")
    record_counter(7, "d/t.pikes")
    assert (info("d")["events"], info("d/t.pikes.old")["events"]) == (7, 5)


def test_an_input_is_never_an_output():
    Path("d").mkdir()
    record_counter(5, "d/t")
    record_counter(7, "d/t")
    pikes("dump", "d", "--report", "d/t", status=2)
    pikes("view", "d/t", "--html", "d/t", status=2)
    pikes("export", "--as", "pikes", "-o", "d/t", "d/t.old", status=2)
    for _ in range(2):
        pikes("dump", "d", "--report", "d/dump.txt")
    assert (info("d/t")["events"], info("d/t.old")["events"]) == (7, 5)


def test_a_link_to_a_file_that_is_not_there_yet_stays_a_link():
    os.symlink("real.pikes", "link.pikes")
    record_counter(3, "link.pikes")
    assert Path("link.pikes").is_symlink() and info("real.pikes")["events"] == 3
