"""pikes record, as the parent of a command."""

import os
import pty
import re
import signal
import time
from pathlib import Path

import pytest
from harness import PIKES, events, info, pikes, program, run
from recording import recorded_obey, steered


def test_it_ends_with_one_line_that_says_how_to_read_the_trace():
    result = pikes("record", "-o", "my trace.pikes", program("runtime/counter.c"), 1, 3)
    assert re.fullmatch(
        r"pikes: 3 events, 0 lost, [\d.]+ K?B; read with: pikes dump 'my trace.pikes'\n",
        result.stderr,
    )
    assert sorted(path.name for path in Path().glob("*.*")) == [".runtime", "my trace.pikes"]


def test_times_are_the_wall_clocks():
    def stamp():
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time()))

    before = stamp()
    pikes("record", "--", program("runtime/fields.c"))
    found = info()
    times = [before, found["start"], *(e["time"] for e in events()), found["end"], stamp() + "~"]
    assert times == sorted(times)


def test_the_status_and_the_standard_streams_are_the_commands():
    result = pikes("record", "--", "sh", "-c", "cat; echo e >&2; exit 42", input="in", status=42)
    assert result.stdout == "in" and result.stderr.startswith("e\n")
    assert "registered no provider" in result.stderr


def test_an_existing_trace_is_kept_as_old():
    for count in (1, 2):
        pikes("record", "--", program("runtime/counter.c"), 1, count)
    result = pikes("record", "--", "./missing", status=1)
    assert result.stderr == "pikes: cannot run ./missing: No such file or directory\n"
    assert (info("trace.pikes.old")["events"], info()["events"]) == (1, 2)
    assert not list(Path().glob("*.tmp"))


def test_an_output_that_is_a_link_stays_one():
    Path("disk").mkdir()
    Path("disk/real.pikes").write_text("before")
    Path("trace.pikes").symlink_to("disk/real.pikes")
    pikes("record", "--", program("runtime/counter.c"), 1, 2)
    assert Path("trace.pikes").is_symlink() and info("disk/real.pikes")["events"] == 2
    assert Path("disk/real.pikes.old").read_text() == "before"


def test_with_standard_error_closed_no_note_lands_in_the_trace():
    outliving = '(echo "write 3"; sleep 0.6) | "$0" &'
    run(
        "sh",
        "-c",
        'exec "$@" 2>&-',
        "sh",
        PIKES,
        "record",
        "sh",
        "-c",
        outliving,
        program("runtime/obey.c"),
    )
    assert info("--strict")["events"] == 3


def test_a_relative_runtime_directory_holds_after_a_change_of_folder():
    Path("below").mkdir()
    command = ["sh", "-c", 'cd below && "$0" 1 2', program("runtime/counter.c")]
    run("env", "PIKES_RUNTIME_DIR=meeting", PIKES, "record", "--", *command)
    assert info()["events"] == 2


@pytest.mark.parametrize("path", ["no/such/folder.pikes", "."])
def test_an_output_that_cannot_be_made_is_named(path):
    assert f"pikes: {path}: " in pikes("record", "-o", path, "--", "true", status=1).stderr


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_a_signal_to_the_recorder_reaches_the_command(name):
    number = signal.Signals["SIG" + name]
    with recorded_obey(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as recorder:
        recorder.ask("write 10")
        recorder.send_signal(number)
        assert recorder.wait(30) == 128 + number
    assert info("--strict")["events"] == 10


def test_the_command_inherits_signal_handling_as_it_was():
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    command = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
    alone = run(*command, preexec_fn=prepare).stdout
    assert pikes("record", "--", *command, preexec_fn=prepare).stdout == alone


def test_the_command_has_the_terminal_and_gets_ctrl_c_once():
    script = "trap 'echo caught' INT; [ -t 0 ] && echo ready; read a; read b; echo over; exit 5"
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(PIKES, [PIKES, "record", "--", "sh", "-c", script])
    seen = b""
    for awaited, reply in [(b"ready", b"\x03"), (b"caught", b"x\nx\n"), (b"read with", b"")]:
        while awaited not in seen:
            seen += os.read(terminal, 1024)
        os.write(terminal, reply)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5
    assert seen.count(b"caught") == 1


def test_a_duration_ends_the_recording_and_the_command():
    with recorded_obey("--duration", "1.5s") as recorder:
        pid = recorder.ask("pid")
        recorder.ask("write 10")
        assert recorder.wait(30) == 0
    assert not Path(f"/proc/{pid}").exists()
    assert info("--strict")["events"] == 10


def test_a_descendant_with_no_provider_is_not_waited_for():
    with steered(PIKES, "record", "--", "sh", "-c", "exec 3<&0; cat <&3 &") as recorder:
        assert recorder.wait(30) == 0


def test_recordings_nest_each_with_its_own_filter():
    inner = [PIKES, "record", "-o", "inner.pikes", "--provider", "Acme-Shop::2", "--"]
    pikes("record", "--", *inner, program("runtime/fields.c"))
    assert (info()["events"], info("inner.pikes")["events"]) == (9, 2)


def test_a_provider_that_never_appears_is_pointed_out():
    result = pikes("record", "--provider", "Acme-Shoop", "--", program("runtime/fields.c"))
    assert 'Acme-Shoop matched no provider (did you mean "Acme-Shop"?)' in result.stderr


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "pikes record -- "),
        (["--on-ful", "wait", "true"], 'did you mean "--on-full"'),
        (["--on-full", "wiat", "true"], 'did you mean "wait"'),
        (["--buffer", "lots", "true"], "such as 512K"),
        (["--buffer", "9T", "true"], "at most 8.0 GB"),
        (["--duration", "soon", "true"], "such as 500ms"),
        (["--provider", "App:error", "true"], 'did you mean "App::error"'),
        (["--provider", "App:1:loud", "true"], "a level is 0 to 255"),
        (["--provider", "{1234}", "true"], "is not a GUID"),
    ],
)
def test_wrong_usage_says_what_is_right(words, message):
    assert message in pikes("record", *words, status=2).stderr
    assert not Path("trace.pikes").exists()
