"""Perfetto's own trace processor loads each export without errors, and finds the same totals."""

import json
from pathlib import Path

import planted
import pytest
from harness import BUILD, ROOT, corpus, pikes, program, record, run, sql

APPEND, FINALIZE, QUERY = 1, 2, 3


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(data):
    """Each number and value of a message. The replies have only varints and sized fields."""
    at = 0

    def take():
        nonlocal at
        number = shift = 0
        while True:
            number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                return number

    while at < len(data):
        key, value = take(), take()
        if key & 7 == 2:
            value, at = data[at : at + value], at + value
        yield key >> 3, value


def ask(path, *queries):
    """The rows of each query. A query gives its rows as one text of JSON, to keep this short."""
    requests = [field(2, APPEND) + field(101, Path(path).read_bytes()), field(2, FINALIZE)]
    requests += [field(2, QUERY) + field(103, field(1, query.encode())) for query in queries]
    stream = b"".join(field(1, field(1, i + 1) + one) for i, one in enumerate(requests))
    engine = next((BUILD / "perfetto").rglob("engine_bundle.js")).parent
    driver = ROOT / "tests/export/trace_processor.mjs"
    printed = run("node", driver, engine, input=stream, encoding=None, timeout=600).stdout
    replies = [dict(fields(reply)) for _, reply in fields(printed)]
    assert not dict(fields(replies[0].get(201, b""))).get(2)
    results = [dict(fields(reply[203])) for reply in replies if 203 in reply]
    assert [result[2] for result in results if result.get(2)] == []
    return [json.loads(dict(fields(result[3]))[5].rstrip(b"\0")) for result in results]


def rows(columns, rest):
    return f"select json_group_array(json(r)) from (select json_array({columns}) as r {rest})"


ERRORS = rows("name, value", "from stats where severity != 'info' and value > 0")


def load(trace, *queries, options=()):
    pikes("export", trace, "--as=perfetto", "-o", "out.pftrace", *options)
    errors, *answers = ask("out.pftrace", ERRORS, *queries)
    assert errors == []
    return answers


def lists(query, trace):
    return [list(row) for row in sql(query, trace)]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    trace = tmp_path_factory.mktemp("perfetto") / "all.pikes"
    sources = (
        "--cpu --waits --syscalls --heap --memory --calls=strdup --counter=page-faults".split()
    )
    work = "import json, time; time.sleep(0.1); open('f', 'w').write(json.dumps([{}] * 300000))"
    command = "sh", "-c", f'{program("verdicts.c")} heap; /usr/bin/python3 -c "{work}"; ls -lR .'
    record(*command, options=sources, output=trace, cwd=trace.parent)
    return trace


@pytest.mark.parametrize(
    ("table", "name"),
    [("syscalls", "call"), ("waits", "reason"), ("regions", "name"), ("processes", "command")],
)
def test_slices(everything, table, name):
    totals = rows("name, count(*), sum(dur)", "from slice group by name order by name")
    [found] = load(everything, totals, options=["--table", table])
    query = f"select {name}, count(*), sum(duration_ns) from {table} group by 1 order by 1"
    assert found and found == lists(query, everything)


@pytest.mark.parametrize(
    ("table", "column"),
    [("io", "bytes"), ("syscalls", "bytes"), ("faults", "weight"), ("counter", "weight")],
)
def test_the_columns_of_rows(everything, table, column):
    totals = rows(f"count(*), sum(extract_arg(arg_set_id, 'debug.{column}'))", "from slice")
    [found] = load(everything, totals, options=["--table", table])
    assert found[0][0] and found == lists(
        f"select count(*), sum({column}) from {table}", everything
    )


def test_the_whole_trace_with_its_heap_and_memory(everything):
    counters = "from counter c join process_counter_track t on c.track_id = t.id"
    peaks, held, allocated, slices, samples = load(
        everything,
        rows("t.name, cast(max(value) as int)", f"{counters} group by t.name"),
        rows("heap_name, sum(size)", "from heap_profile_allocation group by heap_name"),
        rows(
            "sum(size), sum(count)",
            "from heap_profile_allocation where heap_name = 'heap' and count > 0",
        ),
        rows("count(*), sum(dur < 0)", "from slice"),
        rows("count(*)", "from perf_sample where callsite_id is not null"),
    )
    assert dict(peaks)["rss"] == sql("select max(rss) from memory", everything)[0][0]
    peak = "select sum(size) from heap where at_peak group by pid order by 1 desc"
    assert dict(peaks)["Heap size"] == sql(peak, everything)[0][0]
    for table in "heap", "mappings":
        live = f"select sum(size) from {table} where state not in ('freed', 'exec', 'unmapped')"
        assert dict(held)[table] == sql(live, everything)[0][0] > 0
    assert allocated == lists("select sum(size), count(*) from heap", everything)
    tables = "syscalls io waits regions processes faults counter".split()
    assert slices[0][0] >= sum(
        sql(f"select count(*) from {one}", everything)[0][0] for one in tables
    )
    assert slices[0][1] == 0 and samples[0][0]


BY_FUNCTION = rows(
    "f.name, count(*)",
    "from perf_sample s join stack_profile_callsite c on s.callsite_id = c.id "
    "join stack_profile_frame f on c.frame_id = f.id group by f.name order by f.name",
)


def test_samples_keep_their_stacks_and_events_their_fields():
    trace = planted.Trace()
    for i in range(300):
        trace.sample(i * planted.MS, ["main", "parse" if i % 3 else "é<&>"])
    trace.event(5, "Order", item="tea", price=7)
    fields_of = (
        "name, extract_arg(arg_set_id, 'debug.item'), extract_arg(arg_set_id, 'debug.price')"
    )
    samples, events = load(trace.write(BUILD), BY_FUNCTION, rows(fields_of, "from slice"))
    assert (samples, events) == ([["parse", 200], ["é<&>", 100]], [["Order", "tea", 7]])


def test_a_heap_with_more_changes_than_are_kept():
    work = "for _ in range(600000): bytes(600)"
    record("/usr/bin/python3", "-c", work, options=["--heap"])
    levels, allocated = load(
        "trace.pikes",
        rows("count(*), cast(min(value) as int), cast(max(value) as int)", "from counter"),
        rows("sum(size), sum(count)", "from heap_profile_allocation where count > 0"),
        options=["--table=heap"],
    )
    assert allocated == lists("select sum(size), count(*) from heap", "trace.pikes")
    [(peak,)] = sql("select sum(size) from heap where at_peak", "trace.pikes")
    [(count, lowest, highest)] = levels
    assert count < 1 << 20 and lowest == 0 and 0.9 * peak < highest <= peak


@pytest.mark.parametrize(
    "trace", sorted((ROOT / "tests/data").glob("*.pikes")), ids=lambda path: path.name
)
def test_the_traces_of_each_format(trace):
    load(trace)


def test_traces_from_windows():
    for trace in sorted(corpus("etl").rglob("*.etl")):
        if trace.stat().st_size < 4 << 20:
            load(trace)
