"""pikes joins running programs at hard moments, reports on them, and leaves them as they were."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import sessions
from harness import PIKES, events, pikes, program, run, wait_until
from joining import Running, changed_code, children_of, is_restored, joined, mappings_of

pytestmark = [
    pytest.mark.release_only,
    pytest.mark.skipif(os.uname().machine != "x86_64", reason="joining is for x86-64"),
]

BRIEFLY = ["--duration", "20ms", "--buffer", "4M"]
LEAKS = ["leaks", "--format=json", "--buffer=4M"]


def moments(*mode):
    return Running(program("join/moments.c"), *mode)


def service(*workers):
    return Running(program("join/service.c"), *workers)


def blocks_by_site(report, *kinds):
    found = {}
    for site in report["sites"]:
        name = site["stack"][0]["function"]
        if site["kind"] in kinds:
            found[name] = found.get(name, 0) + site["blocks"]
    return found


def serve_twice(server):
    """Memory that is freed in the first moments is not trusted to hold no older block."""
    server.ask()
    time.sleep(0.15)
    server.ask()


def check_leaks(tool, batches, processes):
    report = json.loads(tool.out)
    assert (tool.returncode, report["unobserved"]) == (3, []), tool.said
    lost = blocks_by_site(report, "definite", "indirect")
    assert set(lost) == {"lose_block", "lose_members"}
    # A stale word in memory from before the join may keep a few.
    assert all(batches * 95 <= count <= batches * 100 for count in lost.values()), lost
    kept = blocks_by_site(report, "reachable")
    assert (kept["grow_history"], kept["replace_entry"]) == (batches * 100, processes * 100)


def test_leaks_lists_what_was_lost_and_what_grew_and_older_blocks_are_roots():
    with service() as server:
        with joined(server.pid, *LEAKS) as tool:
            assert changed_code(server.pid)
            serve_twice(server)
        check_leaks(tool, 2, 1)
        assert is_restored(server.pid) and children_of(server.pid) == []
        assert not changed_code(server.pid, with_padding=True)
        with joined(server.pid, "record", "--heap"):
            server.ask()
    assert "+4,000 bytes in +100 blocks still reachable" in pikes("leaks", status=3).stdout


def test_the_copy_that_is_scanned_is_no_process_of_the_recording():
    with service() as server, joined(server.pid, "record", "--heap", "--buffer=4M"):
        server.ask()
    assert pikes("sql", "select pid from processes").stdout.split() == ["pid", str(server.pid)]


def test_present_and_future_descendants_are_joined():
    with service(10) as server:
        with joined(server.pid, *LEAKS) as tool:
            server.ask("fork")
            server.ask("exec")
            wait_until(lambda: changed_code(children_of(server.pid)[-1]))
            serve_twice(server)
        check_leaks(tool, 26, 13)
        assert all(map(is_restored, [server.pid, *children_of(server.pid)]))


def test_no_children_takes_one_process():
    with service(1) as server:
        with joined(server.pid, *LEAKS, "--no-children") as tool:
            server.ask("fork")
            assert all(map(is_restored, children_of(server.pid)))
            serve_twice(server)
        check_leaks(tool, 2, 1)


def test_a_process_that_ends_is_scanned_then():
    with service() as server, joined(server.pid, *LEAKS) as tool:
        serve_twice(server)
        server.stdin.close()
        tool.wait(60)
    check_leaks(tool, 2, 1)


def in_container(script):
    unshare = "unshare --user --map-root-user --mount --pid --ipc --fork --mount-proc".split()
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("this user may not make namespaces")
    return Running(*unshare, "sh", "-c", script)


def test_the_providers_of_a_container_with_its_own_registry_are_recorded():
    script = f"""mount -t tmpfs none /dev/shm; unset PIKES_RUNTIME_DIR; mkfifo go back
        {program("runtime/service.c")} <go >back & exec 3>go 4<back
        echo sync >&3; read line <&4; echo ready
        read line; echo grid >&3; read line <&4; echo ready; read line; exec 3>&-; wait"""
    with in_container(script) as container, joined(container.pid, "record"):
        container.ask()
    assert len(events()) == 15


def test_a_container_that_sees_neither_the_library_nor_our_segments_is_joined():
    os.mkdir("inside")
    script = f"""mount -t tmpfs none inside && cp {program("join/service.c")} inside/ &&
        mount -t tmpfs none {PIKES.parent}/agents && mount -t tmpfs none /dev/shm &&
        exec {Path.cwd()}/inside/service 1"""
    with in_container(script) as container:
        # The /proc that unshare itself now has does not show it.
        [pid] = children_of(container.pid)
        with joined(container.pid, *LEAKS) as tool:
            serve_twice(container)
        check_leaks(tool, 4, 2)
        assert is_restored(pid)


@pytest.mark.parametrize("mode", ["threads", "loader", "blocked", "handler", "malloc", "compute"])
def test_a_program_notices_nothing(mode):
    with moments(mode) as target:
        for sources in [], ["--syscalls", "--calls=usleep,read"], ["--memory"]:
            result = pikes("leaks", *sources, "-p", target.pid, *BRIEFLY, status=None)
            assert result.returncode in (0, 4), result.stdout + result.stderr
        assert is_restored(target.pid)
        if mode in ("malloc", "compute"):
            target.terminate()


def test_no_signal_is_lost():
    with moments("signals") as target:
        for _ in range(3):
            pikes("record", "--heap", "-p", target.pid, "--no-children", *BRIEFLY)


def test_a_timeout_does_not_start_over():
    def timeouts():
        calls = [(task / "syscall").read_text().split() for task in tasks.iterdir()]
        return [int(call[4], 16) for call in calls if call[0] == "232" and len(call[4]) < 10]

    if not os.path.exists("/proc/self/sched"):
        pytest.skip("this kernel does not tell for how long a thread has slept")
    start = time.monotonic()
    with moments("blocked") as target:
        tasks = Path(f"/proc/{target.pid}/task")
        wait_until(timeouts)
        time.sleep(0.3)
        pikes("record", "--heap", "-p", target.pid, *BRIEFLY)
        wait_until(timeouts)
        [left] = timeouts()
        assert 300 <= 3_600_000 - left <= (time.monotonic() - start) * 1000


def test_joining_again_and_again_takes_no_more_memory():
    def size():
        spans = [line[0].split("-") for line in mappings_of(server.pid) if line[-1] != "[heap]"]
        return sum(int(end, 16) - int(start, 16) for start, end in spans)

    with service() as server:
        sizes = []
        for count in range(4):
            # Each has settings of another length.
            folder = Path("runtime" + "x" * count).resolve()
            prefix = "env", f"PIKES_RUNTIME_DIR={folder}", PIKES
            with joined(server.pid, "record", "--heap", "--syscalls", "--buffer=4M", prefix=prefix):
                server.ask()
            sizes.append((size(), len(os.listdir(f"/proc/{server.pid}/fd"))))
        assert len(set(sizes)) == 1, sizes


def test_a_program_restores_itself_when_pikes_is_killed():
    with service(1) as server:
        with joined(server.pid, "record", "--heap") as tool:
            server.ask()
            tool.kill()
            tool.wait()
        server.ask()
        assert all(map(is_restored, [server.pid, *children_of(server.pid)]))
        with joined(server.pid, *LEAKS) as tool:
            serve_twice(server)
        check_leaks(tool, 4, 2)


def test_pikes_may_be_killed_at_each_of_its_steps():
    """strace kills it at its Nth call of ptrace. Those cover loading, copying and leaving."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    step = int(os.environ.get("PIKES_KILL_STEP", 7))
    for count in range(1 + os.getpid() % step, 1000, step):
        with service() as server:
            kill = [
                "strace",
                "-fo/dev/null",
                "-eptrace",
                f"-einject=ptrace:signal=KILL:when={count}",
            ]
            result = run(*kill, PIKES, "leaks", "-p", server.pid, *BRIEFLY, status=None)
            server.ask()
            wait_until(lambda server=server: server.ask() or is_restored(server.pid))
        if result.returncode != -signal.SIGKILL:
            break
    assert count > 20


def test_a_kill_of_pikes_while_it_holds_threads_does_not_cut_their_calls():
    def has_tracer():
        return "TracerPid:\t0" not in (last / "status").read_text()

    with moments("blocked") as target:
        last = max(Path(f"/proc/{target.pid}/task").iterdir(), key=lambda path: int(path.name))
        for _ in range(3):
            command = list(map(str, [PIKES, "leaks", "-p", target.pid, *BRIEFLY]))
            with subprocess.Popen(command, stdout=-3, stderr=-3, start_new_session=True) as tool:
                while tool.poll() is None and not has_tracer():
                    pass
                if tool.returncode is None:
                    os.killpg(tool.pid, signal.SIGKILL)
            wait_until(lambda: not has_tracer())


def refusal(target):
    before = mappings_of(target.pid)
    result = pikes("leaks", "-p", target.pid, *BRIEFLY, status=1)
    assert mappings_of(target.pid) == before and is_restored(target.pid)
    assert not changed_code(target.pid, with_padding=True)
    return result.stderr


def test_a_handler_that_has_interrupted_the_allocator_is_not_borrowed():
    with moments("handler-in-malloc") as target:
        assert "in a signal handler" in refusal(target)


def test_a_seccomp_filter_is_never_put_to_the_test():
    with moments("seccomp", "shmat") as target:
        assert "seccomp filter" in refusal(target)
    with moments("seccomp", "restart_syscall") as target:
        result = pikes("leaks", "-p", target.pid, *BRIEFLY, status=None)
        assert result.returncode == 0 or "only root can read" in result.stderr


def test_a_program_that_confines_itself_is_left_first():
    with moments("confines-later") as target:
        with joined(target.pid, *LEAKS) as tool:
            target.ask()
            assert is_restored(target.pid)
        assert tool.returncode == 4 and "forbids mmap" in tool.out


def test_a_static_program_and_one_that_is_taken_are_refused():
    with Running(program("join/service.c", "-static")) as server:
        assert "linked dynamically" in refusal(server)
    with service() as server, joined(server.pid, "record", "--heap", "--buffer=4M"):
        result = pikes("leaks", "-p", server.pid, *BRIEFLY, status=1)
        assert "another pikes has joined it" in result.stderr


def test_samples_come_from_the_children_of_an_idle_parent():
    script = f"{program('join/moments.c')} compute & read line; kill $!; wait $!"
    with Running("sh", "-c", script) as parent:
        if pikes("record", "--cpu", "-p", parent.pid, "--duration=1ms", status=None).returncode:
            pytest.skip("perf events are refused")
        assert "main" in pikes("report", "-p", parent.pid, "--duration=300ms").stdout
        query = "select count(*) from cpu where process = 'moments'"
        alone = pikes("sql", query, "--cpu", "-p", parent.pid, "--no-children", "--duration=50ms")
        assert alone.stdout.split()[-1] == "0"


def test_the_providers_of_present_and_future_descendants_are_recorded():
    writer = program("runtime/service.c")
    script = f"""mkfifo go; {writer} <go >/dev/null & exec 3>go; echo ready
        read line; echo grid >&3; exec 3>&-; wait; echo grid | {writer} >/dev/null; echo ready"""
    with Running("sh", "-c", script) as parent, sessions.service() as stranger:
        wait_until(lambda: f" {children_of(parent.pid)[0]} " in pikes("session", "list").stdout)
        with joined(parent.pid, "record"):
            stranger.ask("grid")
            parent.ask()
        pids = [event["pid"] for event in events()]
        assert len(pids) == 2 * 15 and len(set(pids) - {stranger.pid}) == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be two users")
def test_root_joins_its_own_master_and_another_users_worker():
    script = f"setpriv --reuid=64001 --regid=64001 --clear-groups {program('join/service.c')}; :"
    with Running("sh", "-c", script) as master:
        for pid in master.pid, *children_of(master.pid):
            with joined(pid, *LEAKS) as tool:
                serve_twice(master)
            check_leaks(tool, 2, 1)


@pytest.mark.parametrize(
    "words", [["--no-children"], ["-p", "1", "a.pikes"], ["-p", "1", "--", "true"]]
)
def test_wrong_usage(words):
    pikes("report", *words, status=2)
