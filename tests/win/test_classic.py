"""Classic providers, and the kernel logger, which is confined to a cgroup of the test's own."""

import os
import shlex
from pathlib import Path

import pytest
from etw import scenario, windows_program
from harness import events, pikes, program, record
from profiling import inside, milliseconds, only, own_cgroup

MOF = """
[Guid("{000c1a55-0001-0002-0304-05060708090a}")] class Orders : EventTrace {};
[EventType(10), EventTypeName("Taken")] class Taken : Orders {
    [WmiDataId(1)] uint32 Number;
    [WmiDataId(2), StringTermination("NullTerminated"), Format("w")] string Item;
};
"""


@pytest.fixture(autouse=True)
def sessions_are_stopped(isolated, monkeypatch):
    monkeypatch.setenv("PIKES_KERNEL_CGROUP", "missing")
    yield
    for name in ("Test", "NT Kernel Logger"):
        pikes("session", "stop", name, status=None)


def test_a_consumer_gets_classic_events_as_they_were_written():
    assert scenario("classic", "life") == ["10 5 2 20 7", "2 2 0 8 99"]


def test_a_mof_file_decodes_them_in_dump_and_in_tdh():
    Path("orders.mof").write_text(MOF)
    options = ["--provider", "0c1a551c-0001-0002-0304-05060708090a:0x30:warning"]
    record(windows_program("etw/classic.cpp"), "write", options=options)
    (event,) = events("trace.pikes", "--manifest", "orders.mof")
    assert (event["event"], event["fields"]) == ("Orders/Taken", {"Number": 7, "Item": "tea"})
    assert scenario("decode", "copies", "trace.pikes", "orders.mof") == [" Number=7 Item=tea fits"]


def test_the_kernel_logger_refuses_what_it_cannot_give():
    scenario("kernel", "refusals")


def test_the_kernel_logger_samples_at_the_interval_that_was_set(monkeypatch):
    with own_cgroup() as cgroup:
        monkeypatch.setenv("PIKES_KERNEL_CGROUP", str(cgroup))
        command = [*inside(cgroup), program("cpu/busy.c"), "naps"]
        scenario("kernel", "profile", shlex.join(map(str, command)))
    samples = only("Sample", events("kernel.etl"))
    assert {sample["fields"]["weight_ns"] for sample in samples} == {2_000_000}
    assert milliseconds(samples, "awake") > 20
    assert os.getpid() not in {sample["pid"] for sample in samples}
