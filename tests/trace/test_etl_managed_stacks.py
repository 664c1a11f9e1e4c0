"""A .NET stack event belongs to the runtime's event before it on its thread, or to none."""

import pytest
from etl import (
    DOTNET,
    DOTNET_PRIVATE,
    buffer,
    event,
    log,
    managed_stack,
    method,
    pack,
    sample,
    save,
)
from harness import corpus, events, sql

MS = 10_000


def tick(time, amount, **options):
    return event(time, 10, pack("II", amount, 0), DOTNET, **options)


def stacks(*buffers, options=(), **more):
    """The addresses that each allocation tick has, by its amount."""
    found = events(save(log(*buffers, **more)), "--where", "id == 10", *options)
    return {
        item["fields"]["AllocationAmount"]: [int(frame["address"], 16) for frame in item["stack"]]
        for item in found
    }


@pytest.mark.parametrize("bits", [32, 64])
def test_each_thread_gets_its_own_stack_across_processors(bits):
    first = buffer(
        tick(10, 1, bits=bits),
        tick(11, 2, tid=12, bits=bits),
        sample(12, 0x99, 8),
        event(13, 1),
        managed_stack(14, 0x21, tid=12, bits=bits),
        managed_stack(40, 0x31, bits=bits),
    )
    second = buffer(managed_stack(20, 0x11, 0x9000_0012, bits=bits), tick(30, 3, bits=bits), cpu=1)
    assert stacks(second, first) == {1: [0x11, 0x9000_0012], 2: [0x21], 3: [0x31]}
    assert stacks(second, first, options=["--from", "2500ns"]) == {3: [0x31]}


def test_its_frames_are_named_by_the_runtimes_methods():
    records = [method(1, 143, 4, 0x7000, 16, "Shop.Add"), tick(5, 1), managed_stack(6, 0x7004)]
    found = events(save(log(buffer(*records))))
    assert [[frame["function"] for frame in item["stack"]] for item in found] == [
        [],
        [],
        ["Shop.Add"],
        [],
    ]


def test_in_one_tick_of_a_coarse_clock_the_order_of_one_buffer_decides():
    records = [tick(5, 1), tick(5, 2), managed_stack(5, 2), tick(5, 3), managed_stack(5, 3)]
    assert stacks(buffer(*records)) == {1: [], 2: [2], 3: [3]}
    moved = buffer(tick(5, 1)), buffer(tick(5, 2), cpu=1), buffer(managed_stack(5, 1))
    assert stacks(*moved) == {1: [], 2: []}


@pytest.mark.parametrize(
    "after",
    [
        [managed_stack(20, 7, tid=12)],
        [managed_stack(20, 7, pid=40)],
        [managed_stack(20, 7, number=151, provider=DOTNET_PRIVATE)],
        [event(15, 7, bytes(4), DOTNET_PRIVATE), managed_stack(20, 7)],
        [event(15, 999, b"", DOTNET), managed_stack(20, 7)],
        [managed_stack(15), managed_stack(20, 7)],
        [managed_stack(500 * MS, 7)],
    ],
)
def test_the_stack_of_another_event_is_not_taken(after):
    assert stacks(buffer(tick(10, 1), *after)) == {1: []}


def test_an_event_that_never_has_a_stack_takes_none():
    records = [event(10, 2, pack("IH", 1, 0), DOTNET), managed_stack(11, 7)]
    assert not any(item["stack"] for item in events(save(log(buffer(*records)))))


@pytest.mark.parametrize(("flags", "lost"), [(0x20, (2, 0)), (0x22, (0, 0))])
def test_a_stack_after_a_loss_may_be_that_of_a_lost_event(flags, lost):
    after = buffer(managed_stack(20, 7), tick(30, 2), managed_stack(31, 8), flags=flags)
    assert stacks(buffer(tick(10, 1)), after, lost=lost) == {1: [], 2: [8]}


@pytest.mark.parametrize(
    ("name", "ticks", "walks"),
    [("etl/net.4.5.2.x64.etl", 10382, 14983), ("ngen/net.4.5.x86.etl.zip", 52698, 54165)],
)
def test_every_stack_of_a_real_trace_finds_its_event(name, ticks, walks):
    query = """select sum(id = 10), sum(id = 10 and stack is not null), sum(id = 82), count(stack)
               from events where provider = 'Microsoft-Windows-DotNETRuntime'"""
    assert sql(query, corpus(name)) == [(ticks, ticks, walks, walks)]
