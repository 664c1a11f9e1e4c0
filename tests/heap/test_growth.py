"""What a leak check costs follows the job: not ended children, nor memory that nobody touched."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import PIKES, program, run
from heap import NOTHING, amount, leaks, totals


def peak_kilobytes(*command):
    run("/usr/bin/time", "-f", "%M", "-o", "peak", *command, status=None)
    return int(Path("peak").read_text().split()[-1])


@pytest.mark.release_only
@pytest.mark.parametrize("case", ["keeping", "leaking"])
def test_memory_does_not_grow_with_children_that_have_ended(case):
    command = [PIKES, "leaks", "--", program("heap/children.c"), case]
    few, many = (peak_kilobytes(*command, children) for children in ("10", "60"))
    # Each child has 2.5 MB of entries in the first case, and lists 0.5 MB of leaks in the second.
    assert many < few + 12 * 1024


@pytest.mark.release_only
def test_what_every_child_has_lost_counts_once_and_in_each_child():
    report = leaks("--", program("heap/children.c"), "leaking", "6")
    assert amount(report, "definite") == (9999 * 16, 9999)
    assert [amount(each, "definite") for each in report["processes"]] == [(9999 * 16, 9999)] * 7


def test_each_child_is_judged_by_its_own_changes():
    *children, parent = leaks("--", program("heap/children.c"), "changing", "5")["processes"]
    assert totals(parent) == [NOTHING, NOTHING, NOTHING, (40000 * 16 + 5 * 8, 40005)]
    for n, child in enumerate(children):
        reachable = ((39999 - n) * 16 + 40 + n * 8, 40000)
        assert totals(child) == [(n * 16 + 100, n + 1), NOTHING, NOTHING, reachable]
    assert len(children) == 5


def needs_room_for_untouched():
    if run(program("heap/untouched.c"), status=None).returncode == 77:
        pytest.skip("this machine does not lend terabytes of addresses")


@pytest.mark.release_only
def test_a_scan_passes_over_pages_that_were_never_touched():
    needs_room_for_untouched()
    if tuple(map(int, Path("/proc/sys/kernel/osrelease").read_text().split(".")[:2])) < (6, 7):
        pytest.skip("this kernel cannot list the pages that exist")
    assert amount(leaks("--", program("heap/untouched.c")), "definite") == (100, 1)


def is_scanning(pid):
    return "/pagemap" in run("ls", "-l", f"/proc/{pid}/fd", status=None).stdout


@pytest.mark.release_only
def test_a_long_scan_can_be_interrupted():
    needs_room_for_untouched()
    # Without that list the scan asks about each page, which takes minutes.
    confined = program("heap/confined.c", "-DREFUSED=SYS_ioctl")
    command = [confined, PIKES, "leaks", "--", program("heap/untouched.c")]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as tool:
        try:
            if not tool.stdout.readline():
                pytest.skip("this machine has no seccomp")
            while tool.poll() is None and not is_scanning(tool.pid):
                time.sleep(0.01)
            tool.send_signal(signal.SIGTERM)
            output = tool.communicate(timeout=30)[0]
        finally:
            tool.kill()
    assert "its scan was interrupted" in output
    assert tool.returncode not in (0, 3)
