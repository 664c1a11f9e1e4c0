"""<pikes/pikes.h>, and the library's behaviour inside a program."""

import hashlib
import os
import re
import shutil
import string
import uuid
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PROGRAMS,
    SANITIZE,
    build,
    compile_once,
    events,
    info,
    pikes,
    program,
    run,
)
from recording import recorded_obey, steered

GUID = "01020304-0506-0708-090a-0b0c0d0e0f10"
PICKY = ["-Wshadow", "-Wconversion", "-Wcast-qual", "-Wundef"]


def name_guid(name):
    space = uuid.UUID("482c2db2-c390-47c8-87f8-1a15bfc130fb").bytes
    digest = bytearray(hashlib.sha1(space + name.upper().encode("utf-16-be")).digest()[:16])
    digest[7] = digest[7] & 0x0F | 0x50
    return str(uuid.UUID(bytes_le=bytes(digest)))


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++", "clang++"])
def test_every_field_type_comes_back(compiler):
    if "clang" in compiler and "asan" in BUILD.name:
        pytest.skip("one sanitizer runtime to a process")
    source = shutil.copy(PROGRAMS / "runtime/fields.c", "f.cpp" if "+" in compiler else "f.c")
    app = build("app", Path(source).resolve(), compiler=compiler, flags=PICKY)
    assert pikes("record", "--", app).stdout == "2 1\n"
    found = events()
    assert found[0]["fields"] == {
        "i8": -128, "u8": 255, "i16": -32768, "u16": 65535, "i32": -(2**31), "u32": 2**32 - 1,
        "i64": -(2**63), "u64": 2**64 - 1, "f32": 1.5, "f64": 0.1, "bool": True, "hex32": 0xAB,
        "hex64": 0xCD, "pointer": "0x0", "guid": GUID, "string": 'héllo "there"', "null": "",
        "part": "abc", "bytes": "00ff",
    }  # fmt: skip
    assert [(e["event"], e["level"], e["keywords"], e["opcode"]) for e in found[1:]] == [
        ("Empty", 4, "0x0", 0), ("Error", 2, "0x1", 0), ("Detail", 5, "0x6", 0),
        ("InActivity", 0, "0x0", 0), ("Outer", 4, "0x0", 1), ("Inner", 5, "0x2", 1),
        ("Inner", 5, "0x2", 2), ("Outer", 4, "0x0", 2),
    ]  # fmt: skip
    assert [e["event"] for e in found if e.get("activity_id") == GUID] == ["InActivity"]
    assert {e["provider_guid"] for e in found} == {name_guid("Acme-Shop"), name_guid("Other")}


@pytest.mark.parametrize("clock", ["best", "monotonic"])
def test_a_scope_lasts_from_its_start_event_to_its_stop_event(clock, monkeypatch):
    monkeypatch.setenv("PIKES_CLOCK", clock)
    pikes("record", "--", program("runtime/fields.c"))
    start, stop = (e for e in events() if e["event"] == "Outer")
    between = (int(stop["time"][-10:-1]) - int(start["time"][-10:-1])) % 10**9
    assert stop["fields"]["duration_ns"] >= 20_000_000
    assert stop["fields"]["duration_ns"] % 10**9 == between


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_strings_and_temporaries(compiler):
    if "clang" in compiler and "asan" in BUILD.name:
        pytest.skip("one sanitizer runtime to a process")
    pikes("record", "--", build("app", "runtime/strings.cpp", compiler=compiler, flags=PICKY))
    found = events()
    assert [e["event"] for e in found] == ["Thrown", "Strings", "Generic", "Generic", "Thrown"]
    expected = {"string": "a" * 40, "pointer": "b" * 40, "view": "abc", "empty": "", "colour": 3}
    assert found[1]["fields"] == expected


@pytest.mark.parametrize(
    "providers, expected, output",
    [
        (["acme-shop::error"], "Error InActivity", "1 0"),
        (["Acme-*:0x4"], "All Detail InActivity Outer Outer", "1 1"),
        (["{" + name_guid("Other").upper() + "}"], "Empty", "0 0"),
        (["*:0:4", "Acme-Sh?p:0x1:2"], "Empty Error InActivity", "1 0"),
    ],
)
def test_only_wanted_events_are_written_or_evaluated(providers, expected, output):
    options = [f"--provider={provider}" for provider in providers]
    assert pikes("record", *options, "--", program("runtime/fields.c")).stdout.strip() == output
    assert [e["event"] for e in events()] == expected.split()


@pytest.mark.parametrize("folder", [".runtime", "/proc/none", "/dev/null"])
def test_a_program_runs_as_if_untraced_without_a_recorder(folder, monkeypatch):
    monkeypatch.setenv("PIKES_RUNTIME_DIR", folder)
    result = run(program("runtime/fields.c"))
    assert (result.stdout, result.stderr) == ("0 0\n", "")
    pikes("record", "--", program("runtime/fields.c"))
    assert info()["events"] == 9


def test_a_limit_on_file_size_does_not_kill_a_program():
    assert run("sh", "-c", 'ulimit -f 8; exec "$0"', program("runtime/fields.c")).stdout == "0 0\n"


def test_a_handler_may_interrupt_a_write():
    result = pikes(
        "record", "--on-full", "wait", "--buffer", "1M", "--", program("runtime/handler.c")
    )
    written, handled = map(int, result.stdout.split())
    assert (info()["events"], info()["lost"]) == (written + handled, 0)
    signals = events("--where", 'event == "Signal"')
    assert [e["fields"] for e in signals] == [{"n": n, "number": 14} for n in range(handled)]
    assert info("--where", 'fields.text == "unharmed"')["events"] == written


@pytest.mark.parametrize("static", [False, True])
def test_every_descendant_is_recorded_under_its_own_ids(static):
    pikes("record", "--", build("family", "runtime/family.c", static=static))
    roles = defaultdict(list)
    for event in events():
        assert (event["pid"], event["tid"]) == (event["fields"]["pid"], event["fields"]["tid"])
        assert event["process"] == "family"
        roles[event["fields"]["role"]].append(event)
    names = ["parent", "thread", "fork", "exec", "fork without handlers", "parent again", "daemon"]
    assert {role: len(found) for role, found in roles.items()} == dict.fromkeys(names, 3)
    assert roles["thread"][0]["thread"] == "worker"


def test_a_descendant_with_a_cleared_environment_is_recorded():
    folders = [f"{name}={os.environ[name]}" for name in ("PIKES_RUNTIME_DIR", "PIKES_DATA_DIR")]
    pikes(
        "record",
        "--",
        "env",
        "-i",
        *folders,
        "sh",
        "-c",
        '"$0" 1 5; true',
        program("runtime/counter.c"),
    )
    assert info()["events"] == 5


def test_the_processor_is_recorded():
    for cpu in sorted(os.sched_getaffinity(0))[-2:]:
        pikes("record", "--", "taskset", "-c", cpu, program("runtime/fields.c"))
        assert {event["cpu"] for event in events()} == {cpu}


def test_the_library_keeps_no_descriptor_and_starts_no_thread():
    with recorded_obey() as recorder:
        recorder.ask("write 5")
        process = Path("/proc", recorder.ask("pid"))
        assert sorted(os.listdir(process / "fd")) == ["0", "1", "2"]
        assert len(os.listdir(process / "task")) == 1
        recorder.ask("close")
        recorder.ask("write 100000")
        recorder.finish()
    assert info()["events"] == 100005


@pytest.mark.release_only
def test_writing_makes_no_system_calls_of_its_own():
    def calls(count):
        pikes("record", "--", "strace", "-f", "-o", "calls", program("runtime/counter.c"), 1, count)
        return len(Path("calls").read_text().splitlines())

    assert calls(500_000) - calls(1) < 500


@pytest.mark.parametrize("static", [False, True])
def test_a_library_may_be_loaded_and_unloaded(static):
    flags = ["-shared", "-fPIC"]
    library = build("plugin.so", "runtime/plugin.c", flags=flags, static=static)
    # The host itself has no libpikes, which a sanitizer's call of prctl would otherwise keep.
    sanitizer = [f"-fsanitize={SANITIZE}"] if SANITIZE else []
    host = compile_once("host", "gcc", "-pthread", *sanitizer, PROGRAMS / "runtime/host.c")
    pikes("record", "--", host, library)
    assert Counter(e["event"] for e in events()) == {"Changed": 20, "Loaded": 20, "Unloading": 20}


@pytest.mark.release_only
def test_the_callback_thread_does_not_keep_a_process_alive():
    library = build("plugin.so", "runtime/plugin.c", flags=["-shared", "-fPIC"])
    assert run(program("runtime/host.c"), library, "pthread_exit", timeout=20).returncode == 0


def test_dead_processes_do_not_use_up_the_registry():
    for _ in range(40):
        run(program("runtime/counter.c"), 1, 1, "kill", status=-9)
    registry = next(Path(".runtime").glob("registry-*"))
    assert registry.stat().st_blocks * 512 <= 16384
    assert Path(".runtime").stat().st_mode & 0o777 == 0o700


def test_a_recording_is_private_to_its_command():
    with steered(program("runtime/obey.c")) as outsider, recorded_obey() as recorder:
        assert recorder.ask("enabled") == "1"
        assert outsider.ask("enabled") == "0"
        assert run(program("runtime/counter.c"), 1, 10).stdout == "0 0\n"
        recorder.finish()
    assert info()["events"] == 0


@pytest.mark.release_only
def test_libpikes_needs_only_libc_and_exports_only_its_api():
    dynamic = run("readelf", "-d", BUILD / "libpikes.so").stdout
    assert re.findall(r"NEEDED.*\[(?!ld-linux|libpthread)(.*)\]", dynamic) == ["libc.so.6"]
    symbols = run("nm", "-gj", "--defined-only", BUILD / "libpikes.a").stdout.split()
    assert symbols
    windows = r"Event|GetTrace|TraceEvent$|(Unr|R)egisterTraceGuids"
    ours = rf"pk_|pikes_|{windows}|(prctl|m(un)?lockall)$|.*\.o:$"
    assert [symbol for symbol in symbols if not re.match(ours, symbol)] == []
    pikes("record", "--", build("app", "runtime/fields.c", flags=["-static"], static=True))
    assert info()["events"] == 9


@pytest.mark.release_only
def test_thread_sanitizer_finds_no_race_in_writes():
    sanitized = build("sanitized", "runtime/mixed.c", flags=["-fsanitize=thread"])
    assert "Sanitizer" not in pikes("record", "--buffer", "300K", "--", sanitized).stderr


def test_a_flood_of_mixed_events_comes_back_value_for_value():
    pikes("record", "--buffer", "300K", "--", program("runtime/mixed.c"))
    letters = string.ascii_letters + string.digits
    expected = []
    for n in range(4000):
        wide, text = n * 0x9E3779B97F4A7C15 % 2**64 >> n % 64, letters[n % 63 :]
        numbers = {"n": n, "byte": wide % 256, "half": wide % 65536, "wide": wide, "text": text}
        expected += [{"n": n}, numbers, *[{"text": text, "n": n}] * (n % 3 == 0), {}]
    found = events()
    assert [event["time"] for event in found] == sorted(event["time"] for event in found)
    threads = {event["tid"] for event in found}
    assert len(threads) == 2
    for tid in threads:
        own = [event for event in found if event["tid"] == tid]
        steps = [event for event in own if event["event"] == "Step"]
        for start, stop in zip(steps[::2], steps[1::2], strict=True):
            between = int(stop["time"][-10:-1]) - int(start["time"][-10:-1])
            assert (stop["fields"].pop("duration_ns") - between) % 10**9 == 0
        assert [event["fields"] for event in own] == expected
