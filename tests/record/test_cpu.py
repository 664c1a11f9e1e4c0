"""--cpu and --waits, on programs whose use of time is planted."""

import collections
import csv
import math
import os
import signal
from datetime import datetime
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PIKES,
    PROGRAMS,
    ROOT,
    corpus,
    events,
    info,
    pikes,
    program,
    run,
    wait_until,
)
from manual import blocks, follow
from profiling import (
    CUT,
    functions,
    inside,
    milliseconds,
    need_perf,
    need_perf_events,
    only,
    ordinary_user,
    own_cgroup,
    perf_record,
    run_profiler,
    shares,
)
from recording import steered

USER, KERNEL, SOFTIRQ = 0, 1, 2
BLOCKED, PREEMPTED = 0, 1


def run_recorder(*words, prefix=()):
    return run_profiler(*prefix, PIKES, "record", *words)


def profile(*arguments, options=("--cpu",), flags=(), prefix=()):
    """The events, the milliseconds that the kernel charged, and what the recorder said."""
    busy = program("cpu/busy.c", *flags)
    result = run_recorder(*options, "--", busy, *arguments, prefix=prefix)
    return events(), float(result.stdout.split()[-1]), result.stderr


def sampled(*arguments, prefix=(), **options):
    need_perf_events(*prefix)
    return only("Sample", profile(*arguments, prefix=prefix, **options)[0])


def assert_total(samples, charged, least=0.95):
    """Lost records may be samples, and a busy host adds time that the kernel does not charge."""
    assert milliseconds(samples) + info()["lost"] >= least * charged
    assert milliseconds(samples) <= 1.05 * charged + stolen_ms() - STOLEN["before"]


def stolen_ms():
    return int(Path("/proc/stat").read_text().split()[8]) * 1000 / os.sysconf("SC_CLK_TCK")


STOLEN = {}


@pytest.fixture(autouse=True)
def note_stolen_time():
    STOLEN["before"] = stolen_ms() - 10


def assert_called_from(samples, inner, *outer, share=0.98):
    found = [sample for sample in samples if inner in functions(sample)]
    assert len(found) >= 10
    assert milliseconds(found, *outer) >= share * milliseconds(found)


@pytest.mark.release_only
@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_sixty_thirty_and_ten_percent(sampler, monkeypatch):
    if sampler == "perf":
        need_perf_events()
    monkeypatch.setenv("PIKES_SAMPLER", sampler)
    recorded, charged, said = profile("shares")
    assert ("timers" in said) == (sampler == "timer")
    samples = only("Sample", recorded)
    assert_total(samples, charged)
    slack = 3 + 100 * (info()["lost"] + max(milliseconds(samples) - charged, 0)) / charged
    for function, percent in ("sixty", 60), ("thirty", 30), ("ten", 10):
        share = 100 * milliseconds(samples, function, "main") / milliseconds(samples)
        assert share == pytest.approx(percent, abs=slack)


@pytest.mark.release_only
def test_timers_take_over_where_perf_events_are_refused(tmp_path):
    refusing = [tmp_path / "refuse"]
    run("gcc", "-DALLOW_MADVISE", PROGRAMS / "refuse_calls.c", "-o", *refusing)
    if run(*refusing, "true", status=None).returncode:
        pytest.skip("no seccomp")
    recorded, _, said = profile("signalled", prefix=refusing)
    assert "perf events are refused" in said and "sampling with timers" in said
    assert "paranoid" not in said and "--cap-add PERFMON" in said
    assert_called_from(recorded, "in_handler", "main")
    result = run(*refusing, PIKES, "record", "--waits", "-p", os.getpid(), status=1)
    assert "perf events are refused" in result.stderr
    result = run(*refusing, PIKES, "record", "--cpu", program("cpu/busy.c", "-static"))
    assert "it is linked statically" in result.stderr


@pytest.mark.release_only
@pytest.mark.parametrize("limits", [[], ["--memlock=65536"]])
def test_system_time_counts_for_an_ordinary_user(limits):
    prefix = ordinary_user(*limits)
    need_perf_events(*prefix)
    recorded, charged, _ = profile("kernel", prefix=prefix, options=["--cpu=500"])
    samples = only("Sample", recorded)
    assert {sample["fields"]["weight_ns"] for sample in samples} == {2_000_000}
    if not info()["lost"]:
        assert_total(samples, charged, least=0.8)  # the hooks around its calls are left out
        contexts = shares(samples, lambda sample: sample["fields"]["context"])
        assert contexts[KERNEL] == pytest.approx(60, abs=15)
    assert_called_from(samples, "in_user_mode", "main")


def test_kernel_frames_tell_soft_interrupts():
    samples = sampled("packets")
    if not any("ksys_write" in functions(sample) for sample in samples):
        pytest.skip("the kernel's frames, or loopback, are not permitted")
    receiving = [sample for sample in samples if "net_rx_action" in functions(sample)]
    assert {sample["fields"]["context"] for sample in receiving} - {SOFTIRQ + 1} == {SOFTIRQ}
    assert_called_from(samples, "net_rx_action", "packets", "main", share=0.8)
    contexts = shares(samples, lambda sample: sample["fields"]["context"])
    assert contexts[KERNEL] > 0 and contexts[SOFTIRQ] > 0


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_stacks_go_through_fork_exec_and_signal_frames(flags):
    need_perf_events()
    recorded, charged, _ = profile("family", flags=flags)
    samples = only("Sample", recorded)
    assert_total(samples, charged)
    for inner, outer in (
        ("in_parent", "family"),
        ("in_child", "family"),
        ("in_handler", "signalled"),
    ):
        assert_called_from(samples, inner, outer, "main", "_start")
    assert len({sample["pid"] for sample in samples}) == 2
    assert len(only("ThreadStart", recorded)) == len(only("ThreadEnd", recorded)) == 2


def test_stacks_go_through_the_vdso():
    samples = sampled("clocks")
    in_vdso = [s for s in samples if any(frame["module"] == "[vdso]" for frame in s["stack"])]
    assert len(in_vdso) >= 10
    assert milliseconds(in_vdso, "main") == milliseconds(in_vdso)


def test_libraries_that_take_each_others_place_keep_their_names():
    names = ["first_plugin", "second_plugin"]
    plugins = [program("cpu/plugin.c", "-shared", "-fPIC", f"-DNAME={name}") for name in names]
    samples = sampled("plugins", *plugins)
    for name in names:
        assert_called_from(samples, name, "enter", "plugins", "main")
    order = [name for sample in samples for name in names if name in functions(sample)]
    assert order == sorted(order)


@pytest.mark.release_only
@pytest.mark.parametrize("length", [0.5, 3])
def test_threads_that_live_for_a_moment_are_counted(length):
    need_perf_events()
    samples = only("Sample", profile("moments", length)[0])
    assert milliseconds(samples) + info()["lost"] >= 380
    if length > 1:
        assert_called_from(samples, "moment", "start_thread")
        assert milliseconds(samples, "moment") > 0.7 * milliseconds(samples)


@pytest.mark.release_only
def test_timers_blame_no_function_for_a_process_that_no_tick_has_met(monkeypatch):
    monkeypatch.setenv("PIKES_SAMPLER", "timer")
    run_recorder("--cpu", "--", "sh", "-c", "for i in 1 2 3 4 5 6 7 8 9; do env true; (:); done")
    stacks = [functions(sample) for sample in only("Sample", events())]
    assert any("[unsampled]" in stack for stack in stacks)
    assert all(len(stack) > 1 or stack == [CUT] for stack in stacks)


@pytest.mark.release_only
def test_a_frame_within_the_kernels_copy_never_cuts_a_stack():
    assert_called_from(sampled("large", 40_000), "long_leaf", "large", "main")


@pytest.mark.parametrize(
    ("arguments", "leaf"),
    [
        (["large", 300_000], "long_leaf"),
        (["large", 40_000, "untouched"], "long_leaf"),
        (["on_other_stack"], "in_handler"),
    ],
)
def test_a_stack_beyond_the_kernels_copy_is_marked(arguments, leaf):
    samples = [sample for sample in sampled(*arguments) if leaf in functions(sample)]
    whole = milliseconds(samples, arguments[0], "main")
    assert whole + milliseconds(samples, CUT) == milliseconds(samples)
    assert len(samples) >= 10


@pytest.mark.release_only
def test_callers_that_keep_changing_are_not_guessed():
    samples = sampled("flicker")
    wrong = milliseconds(samples, "left_leaf", "right") + milliseconds(
        samples, "right_leaf", "left"
    )
    assert milliseconds(samples, CUT) > 100 and not wrong


def test_lost_samples_are_counted():
    need_perf_events()
    recorded, charged, said = profile("unattended")
    lost = info()["lost"]
    assert lost > 150 and f"{lost} lost" in said
    assert_total(only("Sample", recorded), charged)


def time_of(event):
    return datetime.fromisoformat(event["time"]).timestamp() * 1000


@pytest.mark.parametrize(("is_ordinary", "flags"), [(False, ()), (True, ()), (True, ("-O0",))])
def test_running_and_waiting_add_up_to_a_threads_life(is_ordinary, flags):
    prefix = ordinary_user() if is_ordinary else []
    need_perf_events(*prefix)
    recorded, _, _ = profile("naps", options=["--cpu", "--waits"], flags=flags, prefix=prefix)
    slack = 5 + info()["lost"] + stolen_ms() - STOLEN["before"]
    for start in only("ThreadStart", recorded):
        own = [event for event in recorded if event["tid"] == start["tid"]]
        life = time_of(only("ThreadEnd", own)[0]) - time_of(start)
        assert milliseconds(own) == pytest.approx(life, abs=slack)
    blocked = [wait for wait in only("Wait", recorded) if wait["fields"]["reason"] == BLOCKED]
    assert milliseconds(blocked, "long_nap", "naps", "main") >= 120
    assert milliseconds(blocked, "never_woken") >= 120
    assert milliseconds(blocked, "awake") < milliseconds(blocked, "short_nap")


def test_threads_that_share_a_processor_are_preempted():
    need_perf_events()
    one = ["taskset", "-c", min(os.sched_getaffinity(0))]
    run_recorder("--waits", "--", *one, program("cpu/busy.c"), "family")
    recorded = events()
    preempted = [wait for wait in only("Wait", recorded) if wait["fields"]["reason"] == PREEMPTED]
    assert milliseconds(preempted) > 50 and not only("Sample", recorded)


def cpu_ticks(pid, name):
    for stat in Path(f"/proc/{pid}/task").glob("*/stat"):
        if f"({name})" in (text := stat.read_text()):
            return sum(map(int, text.split()[13:15]))
    return 0


def record_server(server, *options):
    """Records a thread that was there, and one that starts meanwhile."""
    assert server.stdout.readline() == "ready\n"
    wait_until(lambda: cpu_ticks(server.pid, "early"))
    with steered(PIKES, "record", "--cpu", "--waits", *options) as recorder:
        assert "Ctrl-C" in recorder.stderr.readline()
        before = cpu_ticks(server.pid, "early")
        wait_until(lambda: cpu_ticks(server.pid, "early") >= before + 10)
        server.send("")
        wait_until(lambda: cpu_ticks(server.pid, "late") >= 10)
        recorder.send_signal(signal.SIGINT)
        recorder.finish()
        assert recorder.returncode == 0
    recorded = events()
    assert {event["pid"] for event in recorded} == {server.pid}
    for name in "early", "late":
        own = [event for event in recorded if event["thread"] == name]
        assert_called_from(only("Sample", own), "until_killed", "start_thread")
    return recorded


def test_a_running_process_is_recorded_with_old_and_new_threads():
    need_perf_events()
    with steered(program("cpu/busy.c"), "serve") as server:
        waits = only("Wait", record_server(server, "-p", server.pid))
    reading = [wait for wait in waits if "serve" in functions(wait)]
    if not reading and os.geteuid():
        pytest.skip("the process may not be debugged")
    first, last = reading[0], reading[-1]
    assert time_of(first) < min(time_of(wait) for wait in waits if wait["thread"] == "late")
    assert time_of(last) + milliseconds([last]) >= time_of(waits[-1]) - 0.01


def test_everything_in_a_cgroup_is_recorded():
    with own_cgroup() as cgroup, steered(*inside(cgroup), program("cpu/busy.c"), "serve") as server:
        record_server(server, "-a", "--cgroup", cgroup)


@pytest.mark.release_only
def test_work_outside_the_pid_namespace_is_not_idle():
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("no pid namespaces")
    spin = "sh", "-c", "echo; while :; do :; done"
    with own_cgroup() as cgroup, steered(*inside(cgroup), *spin) as busy:
        busy.stdout.readline()
        run_recorder("-a", "--cpu", "--cgroup", cgroup, "--duration", "500ms", prefix=unshare)
        busy.kill()
    assert {sample["process"] for sample in only("Sample", events())} == {"[outside]"}
    assert "main thread" not in pikes("report").stdout


def weights(where):
    text = pikes("report", "--by", "module", "--format", "csv", "--where", where).stdout
    rows = csv.DictReader(text.splitlines())
    return collections.Counter({row["module"]: float(row["weight_ms"]) for row in rows})


@pytest.mark.release_only
@pytest.mark.parametrize("name", ["sqlite3", "jq"])
def test_real_programs_have_whole_stacks_and_perfs_shares(name):
    folder = corpus("workloads")
    need_perf()
    need_perf_events()
    script = folder / ("orders.sql" if name == "sqlite3" else "records.jq")
    words = [":memory:", f".read '{script}'"] if name == "sqlite3" else ["-n", "-f", script]
    # Both watch the same run, since runs differ by more than the tolerance.
    run_recorder("--cpu=2003", "--", *perf_record("-F", 2999, "--", name, *words))
    # Without the right to see the kernel, perf leaves its time out.
    own = f'process == "{name}" && function != "[kernel]"'
    assert weights(f'{own} && stack ~ "*__libc_start_main*"').total() >= 0.99 * weights(own).total()
    seen = weights(own)
    ours = collections.Counter({module: 100 * ms / seen.total() for module, ms in seen.items()})
    lines = run("perf", "report", "-i", "perf.data", "-q", "-s", "dso").stdout.splitlines()
    theirs = {line.split()[1]: float(line.split("%")[0]) for line in lines if "%" in line}
    assert len(theirs) >= 2
    # On a fast machine the samples are too few for 3 points to be sure.
    deviation = 100 * math.sqrt(0.25 / (2 * seen.total()) + 0.25 / (3 * seen.total()))
    for module, percent in theirs.items():
        assert ours[module] == pytest.approx(percent, abs=max(3, 4.5 * deviation)), module


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--cpu=0", "true"], "from 1 to 20000"),
        (["--cpu=fast", "true"], "from 1 to 20000"),
        (["--cpu", "--cgroup", ".", "true"], "--cgroup is for -a"),
    ],
)
def test_wrong_options_are_explained(words, message):
    assert message in pikes("record", *words, status=2).stderr


@pytest.mark.release_only
def test_the_manual_finds_the_slow_request(monkeypatch):
    need_perf_events()
    Path("examples").symlink_to(ROOT / "examples")
    Path("pikes.pc").write_text(
        f"Name: pikes\nDescription: -\nVersion: 0\nCflags: -I{ROOT}/include\n"
        f"Libs: -L{BUILD} -Wl,-rpath,{BUILD} -lpikes\n"
    )
    monkeypatch.setenv("PKG_CONFIG_PATH", str(Path.cwd()))
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    measured = {
        "pikes record": "served",
        "--view inclusive --min 5 --inside": "rebuild_price_index",
        "--view inclusive": "render_page",
        "--table regions": "799",
        "--table waits": "sync_index",
    }
    with follow("profiling.md", measured=measured):
        assert "look_up_price" in run("sh", "-ec", "".join(blocks("profiling.md"))).stdout
    assert Path("flame.svg").stat().st_size
