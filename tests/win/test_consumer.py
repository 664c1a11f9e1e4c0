"""OpenTrace, ProcessTrace and CloseTrace on files."""

import shutil
from pathlib import Path

import pytest
from etw import scenario
from harness import BUILD, corpus, events, info, run
from replay import record_events
from second_reader import chunks, make_chunk


@pytest.fixture(params=["pikes", "etl"])
def trace(request):
    if request.param == "etl":
        return corpus("etl/gcevents.etl")
    record_events(*[(1, b"x")] * 3000)
    return "trace.pikes"


@pytest.mark.parametrize(
    "behaviour",
    """bad_length invalid_handle invalid_time invalid_parameter no_session cancelled exception
    close_in_callback close_in_thread range raw_times header_and_buffers""".split(),
)
def test_process_trace(behaviour, trace):
    scenario("process", behaviour, trace)


def test_open_trace_says_why_it_fails():
    Path("notes.txt").write_text("not a trace\n" * 20)
    scenario("process", "open_errors", "notes.txt")


def test_the_header_counts_lost_events():
    record_events((1, b""), (0, b""), (0, b""))
    assert scenario("process", "header_and_buffers", "trace.pikes") == [" 2"]


def test_the_classic_callback_and_a_wide_file_name():
    record_events((1, b"one", 2), (2, b"two", 5), output="é.pikes")
    pid = events("é.pikes")[0]["pid"]
    wanted = ["68fdd900 0 0 ", f"12345678 {pid} 2 one", f"12345678 {pid} 5 two"]
    assert scenario("process", "classic") == wanted


def as_from_host(path, host):
    """Another recording, with equal events."""
    data = Path(path).read_bytes()
    first, *rest = chunks(data)
    parts = [data[:16], make_chunk(1, f"host\0{host}\0".encode(), 1, first.first_time)]
    parts += [data[chunk.offset : chunk.end] for chunk in rest if chunk.kind not in (6, 7)]
    Path(host).write_bytes(b"".join([*parts, make_chunk(7, bytes(8), 0, rest[-1].last_time)]))
    return host


def test_copies_of_one_recording_give_each_event_once():
    record_events(*[(1, b"x")] * 50)
    assert len(scenario("process", "merge", "trace.pikes", shutil.copy("trace.pikes", "b"))) == 50


@pytest.mark.parametrize("count", [3, 64])
def test_files_are_merged_oldest_first(count):
    for number in range(3):
        record_events(
            *[(9 if i == 50 else 1, bytes([i]) * i) for i in range(100 * number)],
            output=f"{number}.pikes",
        )
    files = [as_from_host(f"{2 - i % 3}.pikes", f"host{i}") for i in range(count)]
    merged = [tuple(map(int, line.split())) for line in scenario("process", "merge", *files)]
    times = [time for time, _, _ in merged]
    assert times == sorted(times)
    for i in range(count):
        assert [byte for _, number, byte in merged if number == i] == [*range(100 * (2 - i % 3))]


def test_etl_and_pikes_files_merge():
    record_events((1, b""))
    windows = corpus("etl/WindowsUpdate.etl")
    numbers = [line.split()[1] for line in scenario("process", "merge", "trace.pikes", windows)]
    assert numbers == ["1"] * (info(windows)["events"] - 1) + ["0"]


@pytest.mark.release_only
def test_the_library_needs_no_cpp_library():
    needed = run("readelf", "-d", BUILD / "libpikes-read.so.0").stdout
    assert "libc.so" in needed and "stdc++" not in needed
