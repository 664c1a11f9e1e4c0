"""Sessions through the Windows functions, and the example service watched from outside."""

import signal
import subprocess

import pytest
from etw import EXAMPLES, scenario, windows_program
from harness import build, pikes, run


@pytest.fixture(autouse=True)
def sessions_are_stopped(isolated):
    yield
    for name in ("Test", "Other", "Orders"):
        pikes("session", "stop", name, status=None)


@pytest.mark.parametrize(
    "behaviour", ["refusals", "life", "filters", "memory", "live", "drain", "lost"]
)
def test_sessions(behaviour):
    scenario("control", behaviour)


def start(*command):
    pipe = subprocess.PIPE
    return subprocess.Popen(
        ["timeout", "60", *command], stdin=pipe, stdout=pipe, text=True, bufsize=1
    )


def test_a_running_service_is_watched_and_its_last_error_is_logged():
    pikes("manifest", "compile", EXAMPLES / "service.man")
    pikes("manifest", "install", EXAMPLES / "service.man")
    controller, consumer = (
        windows_program(EXAMPLES / "controller.c"),
        windows_program(EXAMPLES / "consumer.c"),
    )
    with start(build("service", EXAMPLES / "service.c", flags=["-I."])) as service:

        def order(item):
            service.stdin.write(item + "\n")
            return service.stdout.readline()

        assert order("before") == "order 1 taken\n"
        run(controller, "on")
        with start(consumer, "--session", "Orders") as watcher:
            assert "SessionNameString=Orders" in watcher.stdout.readline()
            order("tea")
            assert watcher.stdout.readline() == "Orders-Service/OrderTaken number=2 item=tea\n"
            run(controller, "state")
            assert watcher.stdout.readline() == "Orders-Service/Totals orders=2\n"
            assert run(controller, "off").stdout == "0 events were lost\n"
            order("after")
            assert watcher.stdout.read() == ""
        assert watcher.returncode == 0
        assert order("moon") == ""
    assert service.returncode in (-signal.SIGABRT, 128 + signal.SIGABRT)
    log = pikes("log", "Orders-Service/Admin").stdout
    assert "Order 4 is for moon, which cannot be sold" in log and "tea" not in log
