"""Written = read + lost, whatever happens to the program, the recorder or the disk."""

import os
import resource
import signal
import struct
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import pytest
from harness import PIKES, events, info, pikes, program, run, wait_until
from recording import recorded_obey, steered
from second_reader import chunks


def numbers_by_thread():
    threads = defaultdict(list)
    for line in pikes("dump").stdout.splitlines():
        words = line.split()
        thread = next(word for word in words if "/" in word)
        threads[thread].append(int(words[-1].removeprefix("n=")))
    return threads


def counts():
    found = info()
    return found["events"], found["lost"]


@pytest.mark.parametrize("threads, each", [(1, 200_000), (4, 50_000), (1000, 200)])
@pytest.mark.parametrize("mode", ["drop", "wait", "overwrite"])
def test_the_counts_balance_in_a_small_buffer(mode, threads, each):
    command = [program("runtime/counter.c"), threads, each]
    result = pikes("record", "--on-full", mode, "--buffer", "512K", "--", *command)
    kept, dropped = map(int, result.stdout.split())
    read, lost = counts()
    assert read + lost == threads * each == kept + dropped
    assert f"{read} events, {lost} lost" in result.stderr
    assert lost > 0 if mode == "overwrite" else lost == dropped
    assert lost == 0 or mode != "wait"
    found = numbers_by_thread()
    assert sum(map(len, found.values())) == read > 0
    for numbers in found.values():
        assert numbers == sorted(set(numbers))
        if mode == "wait" or (mode == "overwrite" and not dropped):
            assert numbers == list(range(each - len(numbers), each))


@pytest.mark.release_only
@pytest.mark.parametrize("threads", [1, 8])
def test_a_flood_loses_nothing_by_default(threads):
    pikes("record", "--", program("runtime/counter.c"), threads, 6_000_000 // threads)
    assert counts() == (6_000_000, 0)


@pytest.mark.release_only
def test_nobody_waits_for_a_stopped_recorder_until_it_goes_on():
    with recorded_obey("--buffer", "256K") as recorder:
        recorder.ask("pid")
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("write 50000")
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: counts()[1])
        lost = counts()[1]
        recorder.ask("write 500000")
        recorder.finish()
    assert counts() == (550_000 - lost, lost)


@pytest.mark.release_only
def test_an_exit_does_not_wait_for_a_stopped_recorder_and_is_no_pass():
    command = ["sh", "-c", "echo $$; read line; true"]
    with steered(PIKES, "leaks", "--report", "report", "--", *command) as recorder:
        state = Path(f"/proc/{int(recorder.stdout.readline())}/stat")
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.close()
        try:
            wait_until(lambda: ") Z " in state.read_text())
        finally:
            recorder.send_signal(signal.SIGCONT)
        assert recorder.wait() == 4


@pytest.mark.release_only
def test_nobody_waits_for_a_recorder_that_is_blocked_on_a_pipe():
    os.mkfifo("pipe")
    command = [
        PIKES,
        "record",
        "-o",
        "pipe",
        "--buffer",
        "1M",
        program("runtime/counter.c"),
        "2",
        "1000000",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as recorder, open("pipe", "rb") as pipe:
        _, dropped = map(int, recorder.stdout.readline().split())
        Path("trace.pikes").write_bytes(pipe.read())
    assert dropped and counts() == (2_000_000 - dropped, dropped)


def test_a_thousand_threads_fit_in_as_little_as_their_events():
    result = pikes("record", "--buffer", "2M", "--", program("runtime/counter.c"), 1000, 20)
    assert result.stdout == "20000 0\n"
    assert len(numbers_by_thread()) == 1000


@pytest.mark.parametrize("ending, status", [("kill", 137), ("segv", 139), ("_exit", 7)])
@pytest.mark.parametrize("mode", ["drop", "overwrite"])
def test_a_sudden_end_loses_nothing(mode, ending, status):
    pikes(
        "record",
        "--on-full",
        mode,
        "--",
        program("runtime/counter.c"),
        3,
        1000,
        ending,
        status=status,
    )
    assert counts() == (3000, 0)


def test_a_kill_in_mid_stream_keeps_every_write_that_returned():
    with recorded_obey("--on-full", "wait") as recorder:
        pid = int(recorder.ask("pid"))
        recorder.send("forever returned")
        wait_until(lambda: Path("returned").exists() and any(Path("returned").read_bytes()))
        os.kill(pid, signal.SIGKILL)
        recorder.finish()
    (returned,) = struct.unpack("Q", Path("returned").read_bytes())
    assert counts() in [(returned, 0), (returned + 1, 0)]


def test_writers_killed_in_a_write_do_not_use_up_the_buffer():
    script = 'for i in 1 2 3 4 5 6; do "$0"; done; "$1" 1 100000'
    command = ["sh", "-c", script, program("runtime/obey.c"), program("runtime/counter.c")]
    with recorded_obey("--on-full", "wait", "--buffer", "256K", *command) as recorder:
        for _ in range(6):
            pid = int(recorder.ask("pid"))
            assert recorder.ask("stall") == "stalled"
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda pid=pid: not Path(f"/proc/{pid}").exists())
        recorder.finish()
    assert counts() == (100000, 0)


def test_a_write_that_stalls_keeps_its_time_and_holds_up_no_other():
    script = 'exec 3<&0; "$0" <&3 & until [ -e go ]; do sleep 0.01; done; "$1" 1 100000; wait'
    command = ["sh", "-c", script, program("runtime/obey.c"), program("runtime/counter.c")]
    with recorded_obey("--on-full", "wait", "--buffer", "512K", *command) as recorder:
        assert recorder.ask("stall") == "stalled"
        Path("go").touch()
        assert recorder.stdout.readline() == "100000 0\n"
        recorder.finish()
    lines = pikes("dump").stdout.splitlines()
    assert len(lines) == 100001 and "Stalled" in lines[0]


def test_drops_are_put_down_to_their_thread_and_cause():
    with recorded_obey("--on-full", "drop", "--buffer", "256K") as recorder:
        pid = int(recorder.ask("pid"))
        recorder.ask("large 65533")
        recorder.ask("large 65534")
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("write 50000")
        recorder.send_signal(signal.SIGCONT)
        recorder.finish()
    found = info()
    assert found["events"] + found["lost"] == 50002
    losses = {loss["cause"]: (loss["tid"], loss["events"]) for loss in found["losses"]}
    assert losses == {"too_large": (pid, 1), "buffer_full": (pid, found["lost"] - 1)}
    assert len(events("--where", 'event == "Large"')[0]["fields"]["data"]) == 2 * 65533
    assert f"{found['lost']:,}" in pikes("dump").stderr


@pytest.mark.parametrize("mode", ["drop", "wait"])
def test_the_program_outlives_a_killed_recorder(mode):
    with recorded_obey("--on-full", mode, "--buffer", "256K") as recorder:
        recorder.ask("write 1000")
        pid = recorder.ask("pid")
        time.sleep(1)
        recorder.send_signal(signal.SIGSTOP)
        recorder.send("write 1000000")
        time.sleep(0.1)
        recorder.kill()
        assert recorder.stdout.readline() == "1000000\n"
        recorder.wait()
        recorder.ask("write 100000")
        assert recorder.ask("enabled") == "0"
        assert "SYSV" not in Path(f"/proc/{pid}/maps").read_text()
    assert counts()[0] == 1000
    assert "killed" in pikes("info").stderr
    pikes("info", "--strict", status=1)
    pikes("record", "--", program("runtime/counter.c"), 1, 5)
    assert counts() == (5, 0)


@pytest.mark.parametrize("mode", ["drop", "wait"])
def test_a_full_disk_stops_the_recording_and_not_the_program(mode):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = [program("runtime/counter.c"), 2, 1_000_000]
    result = pikes("record", "--on-full", mode, "--", *command, preexec_fn=limit, status=1)
    assert "trace.pikes: File too large" in result.stderr
    read, lost = counts()
    assert read > 0 and lost > 0
    assert f"{read} events, {lost} lost" in result.stderr
    assert read + lost == 2_000_000
    pikes("info", "--strict")


@pytest.mark.release_only
@pytest.mark.parametrize("mode", ["record", "", "--circular 1M", "--new-file 64K", "--memory"])
def test_the_count_is_stored_on_a_disk_that_something_else_has_filled(mode):
    unshare = ["unshare", "--user", "--map-current-user", "--keep-caps", "--mount"]
    Path("disk").mkdir()
    if run(*unshare, "mount", "-t", "tmpfs", "t", "disk", status=None).returncode:
        pytest.skip("a file system cannot be mounted here")
    work = '"$1" 1 50000; cat /dev/zero > disk/filler; "$1" 2 100000'
    script = f"""mount -t tmpfs -o size=256k t disk
        if [ "$2" = record ]; then "$0" record -o disk/t.pikes -- sh -c '{work}' sh "$1"
        else "$0" session start s '*' -o disk/t.pikes $2; {work}; "$0" session stop s; fi
        status=$?; rm disk/filler; cp -r disk saved; exit $status"""
    result = run(*unshare, "sh", "-c", script, PIKES, program("runtime/counter.c"), mode, status=1)
    found = info("--strict", "saved")
    assert "No space left" in result.stderr and found["lost"]
    assert found["events"] + found["lost"] == 250_000


@pytest.mark.release_only
def test_a_leak_scan_is_refused_at_once_on_a_full_disk():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    words = [PIKES, "record", "--heap", "--", program("runtime/obey.c")]
    with steered(*words, preexec_fn=limit) as recorder:
        recorder.ask("write 500000")
        result = pikes("leaks", "-p", recorder.ask("pid"), status=1)
        assert "the recording has stopped" in result.stderr
        recorder.stdin.close()
        assert recorder.wait() == 1


def test_a_file_that_only_just_holds_its_events_has_room_to_count_them():
    # In this mode the events are one chunk, however the recorder is scheduled.
    words = ["record", "--on-full", "overwrite", "--", program("runtime/counter.c"), 1, 5000]
    pikes(*words)
    chunk = next(c for c in chunks(Path("trace.pikes").read_bytes()) if c.kind == 3)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (chunk.end + 40, chunk.end + 40))

    os.remove("trace.pikes")
    pikes(*words, preexec_fn=limit, status=None)
    assert sum(counts()) == 5000
    pikes("info", "--strict")


def test_a_device_with_no_room_is_refused_before_the_command_runs():
    result = pikes("record", "-o", "/dev/full", "--", "touch", "ran", status=1)
    assert "/dev/full: No space left on device" in result.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("mode", ["drop", "wait", "overwrite"])
def test_a_program_that_writes_over_the_buffer_cannot_harm_the_recorder(mode):
    for seed in range(4):
        script = f"write 5000\nscribble {seed}\nwrite 30000\nscribble {seed + 50}\nwrite 5000\n"
        options = ["--on-full", mode, "--buffer", "1M"]
        result = run(PIKES, "record", *options, "--", program("runtime/obey.c"), input=script)
        assert result.stdout.endswith("5000\n")
        assert f"pikes: {info()['events']} event" in result.stderr


def test_a_thousand_threads_take_turns_at_the_smallest_buffer():
    pikes(
        "record",
        "--on-full",
        "wait",
        "--buffer",
        "64K",
        "--",
        program("runtime/counter.c"),
        1000,
        5000,
    )
    assert counts() == (5_000_000, 0)


def test_handlers_find_room_when_every_writer_is_interrupted():
    pikes("record", "--on-full", "wait", "--buffer", "64K", "--", program("runtime/nested.c"), 8)
    assert counts() == (16, 0)


def test_a_scope_whose_start_is_dropped_counts_as_two_events():
    with recorded_obey("--on-full", "drop", "--buffer", "256K") as recorder:
        recorder.ask("pid")
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("scopes 50000")
        recorder.send_signal(signal.SIGCONT)
        recorder.finish()
    read, lost = counts()
    assert lost > 0 and read + lost == 100000


def test_dropping_ends_when_there_is_room_again():
    with recorded_obey("--on-full", "drop", "--buffer", "256K") as recorder:
        recorder.ask("pid")
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("write 50000")
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: "buffer_full" in pikes("info", "--format", "json", status=None).stdout)
        recorder.ask("write 100")
        recorder.finish()
    assert sum(counts()) == 50100
    late = events("--where", "fields.n >= 50000")
    assert [event["fields"]["n"] for event in late] == list(range(50000, 50100))


def test_a_scope_that_is_open_at_a_kill_keeps_its_start():
    with recorded_obey() as recorder:
        recorder.send("die")
        recorder.finish()
    assert [(event["event"], event["opcode"]) for event in events()] == [("Dying", 1)]
