"""--syscalls and --disks with -a, confined to a cgroup of the test's own."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PIKES, events, program, sql
from profiling import functions, inside, only, own_cgroup
from tracepoints import need_tracepoint, tracepoint_format


def record_program(*options):
    """Returns the port that the program sent to."""
    pipe = subprocess.PIPE
    with own_cgroup() as cgroup:
        command = [PIKES, "record", "-a", "--cgroup", cgroup, "--duration=60s", *options]
        with subprocess.Popen(command, stderr=pipe, text=True) as recorder:
            assert any("Ctrl-C" in line for line in recorder.stderr)
            command = [*inside(cgroup), program("syscalls/late_names.c")]
            with subprocess.Popen(command, stdin=pipe, stdout=pipe) as target:
                port = int(target.stdout.readline())
                recorder.send_signal(signal.SIGINT)
                assert " 0 lost" in recorder.stderr.read()
    return port


def test_calls_have_their_own_files_name_or_none():
    need_tracepoint("raw_syscalls/sys_enter")
    port = record_program("--syscalls")
    query = """select bytes, path, count(*) from io
        where operation = 'write' and bytes between 100 and 300 group by 1, 2"""
    found = sql(query, "trace.pikes")
    assert (300, f"127.0.0.1:{port}", 1) in found
    copies_paths = "__filename_val" in tracepoint_format("syscalls/sys_enter_openat")
    for size, count in {101: 20, 102: 20, 103: 20, 200: 60}.items():
        rows = [row for row in found if row[0] == size]
        # The recording may end before the folder has been looked up.
        allowed = {f"{Path.cwd()}/f{size}", f"f{size}"}
        allowed |= {None} if size == 200 and not copies_paths else set()
        assert {row[1] for row in rows} <= allowed and sum(row[2] for row in rows) == count
    recorded = events("trace.pikes")
    assert sum("write_file" in functions(each) for each in only("write", recorded)) == 120
    assert os.getpid() not in {each["pid"] for each in recorded}


@pytest.mark.release_only
def test_a_direct_write_is_a_request_to_a_disk():
    need_tracepoint("block/block_bio_queue")
    if not os.major(os.stat(".").st_dev):
        pytest.skip("the test's folder is not directly on a disk")
    record_program("--disks")
    query = "select path from io where kind = 'disk' and operation = 'write' and bytes = 4096"
    assert {Path(path).parent for (path,) in sql(query, "trace.pikes")} == {Path("/dev")}
