"""Folded stacks, pprof, speedscope and Perfetto, each through a reader that is not ours."""

import ast
import collections
import json
import re
from pathlib import Path

import jsonschema
import pytest
from exporting import export, mixed, peer
from harness import BUILD, corpus, pikes, run
from planted import MS, Trace
from reports import figures, rows

HERE = Path(__file__).parent
PLAIN = ["main", "serve", "parse", "flush", "é"]


def plain(totals):
    return {name: totals[name] for name in PLAIN if totals.get(name)}


def nanoseconds(*arguments):
    return {key: value * MS for key, value in figures(*arguments, of="weight_ms").items()}


@pytest.mark.parametrize("filters", [[], ["--from", "50ms", "--where", "tid != 12"]])
def test_folded_stacks_add_up_to_the_report(filters):
    mixed()
    by_process, inclusive = collections.Counter(), collections.Counter()
    for line in Path(export("folded", *filters)).read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        process, *frames = stack.split(";")
        by_process[process] += int(count)
        inclusive.update(dict.fromkeys(frames, int(count)))
    expected = nanoseconds("--by", "pid", *filters)
    assert by_process == {"app": expected["10"], "=cmd()": expected["20"]}
    assert plain(inclusive) == plain(nanoseconds("--by", "frame", *filters))


def pprof(path, *options):
    command = ["go", "tool", "pprof", "-top", "-nodefraction=0", "-unit=ms", *options, path]
    found = re.findall(
        r"^ *(\S+?)(?:ms)? +\S+% +\S+% +(\S+?)(?:ms)? +\S+%  (.+)$", run(*command).stdout, re.M
    )
    return [{row[2]: float(row[column]) for row in found} for column in (0, 1)]


@pytest.mark.parametrize("table", ["cpu", "waits"])
def test_pprof_gives_the_reports_exclusive_and_inclusive_times(table):
    mixed()
    flat, cumulative = pprof(export("pprof", "--table", table), "-tagfocus=process=app")
    options = ["--table", table, "--where", "pid == 10"]
    assert plain(flat) == plain(figures("--by", "function", *options, of="weight_ms"))
    assert plain(cumulative) == plain(figures("--by", "frame", *options, of="weight_ms"))


def test_pprof_takes_a_windows_trace():
    trace = corpus("etl/net.4.5.2.x64.etl")
    flat, _ = pprof(export("pprof", trace, "--where", "pid == 3676"))
    assert (sum(flat.values()), flat["[clr.dll]"], flat["[clrjit.dll]"]) == (5129, 315, 110)


def test_speedscope_has_each_threads_weight_and_fits_its_schema():
    document = json.loads(Path(export("speedscope", mixed())).read_text())
    names, leaves = [frame["name"] for frame in document["shared"]["frames"]], collections.Counter()
    for profile in document["profiles"]:
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            leaves[names[stack[-1]]] += weight // 10**6
    assert plain(leaves) == plain(figures("--by", "function", of="weight_ms"))
    threads = {
        re.search(r"(\d+)\)$", p["name"])[1]: p["endValue"] / 1e6 for p in document["profiles"]
    }
    assert threads == figures("--by", "tid", of="weight_ms")
    schema = peer("node_modules/speedscope/dist/release/file-format-schema.json")
    jsonschema.validate(document, json.loads(schema.read_text()))


def decode(path):
    """protoc's text form, as dictionaries of lists."""
    with open(path, "rb") as trace:
        text = run("protoc", "-I", HERE, "--decode=Trace", "perfetto.proto", stdin=trace).stdout
    open_messages = [collections.defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        name, _, value = line.partition(": ")
        assert not name[0].isdigit(), "a field that the format does not have"
        if line == "}":
            open_messages.pop()
        elif not value:
            open_messages[-1][line[:-2]].append(collections.defaultdict(list))
            open_messages.append(open_messages[-1][line[:-2]][-1])
        else:
            is_text = value.startswith('"')
            open_messages[-1][name] += [
                ast.literal_eval(f"b{value}").decode() if is_text else value
            ]
    return open_messages[0]["packet"]


def perfetto_samples_by_process():
    packets = decode(export("perfetto"))
    return collections.Counter(one["pid"][0] for packet in packets for one in packet["sample"])


def test_samples_of_one_weight_are_counted():
    trace = Trace()
    for i in range(5000):
        trace.sample(i * MS, ["main"], weight=250_000)
    trace.write(BUILD)
    assert Path(export("folded")).read_text() == "app;main 5000\n"
    assert perfetto_samples_by_process() == {"10": 5000}


def test_many_light_samples_do_not_outweigh_a_few_heavy_ones():
    trace = Trace()
    for i in range(500):
        trace.sample(i * MS, ["brief"], (20, 100 + i, 0, "short", "worker"), weight=20_001)
    for i in range(100):
        trace.sample(i * MS + 1, ["heavy"], weight=4 * MS + i)
    trace.write(BUILD)
    assert Path(export("folded")).read_text() == "app;heavy 400004950\nshort;brief 10000500\n"
    counts = perfetto_samples_by_process()
    assert counts["20"] / counts.total() == pytest.approx(10 / 410, abs=0.004)
    assert counts.total() == pytest.approx(600, abs=3)


def test_perfetto_has_every_sample_slice_and_event():
    known, leaves, events = {}, collections.Counter(), []
    for packet in decode(export("perfetto", mixed())):
        for kind, entries in (item for data in packet["interned"] for item in data.items()):
            known |= {(kind, entry["id"][0]): entry for entry in entries}
        known |= {("track", track["uuid"][0]): track for track in packet["track"]}
        for sample in packet["sample"]:
            frame = known["frame", known["callstack", sample["callstack"][0]]["frame"][-1]]
            assert ("path", known["mapping", frame["mapping"][0]]["path"][0]) in known
            leaves[known["function", frame["function"][0]]["text"][0]] += 1
        for event in packet["event"]:
            assert ("track", event["track"][0]) in known
            events.append((int(packet["timestamp"][0]), event))
    weights = figures("--by", "function", of="weight_ms")
    assert leaves.total() == sum(weights.values()) and plain(leaves) == plain(weights)

    # As Perfetto pairs them: an end closes its track's innermost open slice.
    open_slices, lengths = collections.defaultdict(list), collections.defaultdict(list)
    for time, event in sorted(events, key=lambda pair: pair[0]):
        if event["type"] == ["BEGIN"]:
            open_slices[event["track"][0]].append((time, event["name"][0]))
        elif event["type"] == ["END"]:
            start, name = open_slices[event["track"][0]].pop()
            lengths[name].append(time - start)
    for table, name in ("regions", "Request"), ("waits", "blocked"):
        query = f"select duration_ns as n from {table} order by 1"
        expected = json.loads(pikes("sql", "--format", "json", query).stdout)
        assert sorted(lengths[name]) == [row["n"] for row in expected]
    notes = [event["note"] for _, event in events if event["name"] == ["Note"]]
    assert len(notes) == float(
        rows("--table", "events", "--by", "event", "--where", "event == 'Note'")[0]["count"]
    )
    assert notes[0][1]["unsigned"] == [str(2**64 - 1)]


@pytest.mark.parametrize("kind", ["perfetto", "pprof", "folded", "speedscope", "sqlite", "pikes"])
def test_a_failed_export_leaves_the_output_as_it_was(kind):
    mixed()
    Path("out").write_text("before")
    limit = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh"]
    result = run(*limit, pikes("--version").args[0], "export", "--as", kind, "-o", "out", status=1)
    assert result.stderr.startswith("pikes: out: ")
    assert Path("out").read_text() == "before"
    assert sorted(path.name for path in Path().glob("*") if path.is_file()) == [
        "out",
        "trace.pikes",
    ]


def test_mistakes_are_explained():
    mixed()
    for words, status, message in [
        (["-o", "trace.pikes"], 2, "is one of the traces"),
        (["-o", "out", "--table", "heap"], 1, "--heap"),
        (["-o", "out", "--table", "cpu", "--measure", "bytes"], 2, "has count, weight_ms"),
        (["-o", "out", "--where", "wieght > 1"], 2, '"weight"'),
        (["-o", "no/out"], 1, "no/out: No such file"),
    ]:
        assert message in pikes("export", "--as", "pprof", *words, status=status).stderr


@pytest.mark.parametrize("kind", ["perfetto", "folded", "sqlite", "parquet", "pikes"])
def test_filters_that_leave_nothing_get_a_warning(kind):
    words = ["export", mixed(), "--as", kind, "-o", "out"]
    assert "trace.pikes: the filters leave no" in pikes(*words, "--where", "pid == 1").stderr
    assert "leave no" not in pikes(*words, "--where", "pid == 10").stderr


@pytest.mark.parametrize(("kind", "option"), [("perfetto", "--measure"), ("pprof", "--build")])
def test_an_option_of_another_format_is_refused(kind, option):
    result = pikes("export", mixed(), "--as", kind, "-o", "out", option, "count", status=2)
    assert f"{option} is for" in result.stderr


@pytest.mark.release_only
def test_a_command_is_sampled_and_a_profile_is_of_what_was_asked_for():
    loop = ["--", "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"]
    assert Path(export("folded", "--table", "cpu", *loop)).read_text().startswith("sh;")
    document = json.loads(Path(export("speedscope", "--heap", "--", "ls")).read_text())
    assert {profile["unit"] for profile in document["profiles"]} == {"bytes"}


def test_a_perfetto_sample_without_a_stack_names_none():
    trace = Trace()
    trace.sample(1, [])
    trace.write(BUILD, "trace.pikes")
    [sample] = [s for packet in decode(export("perfetto")) for s in packet["sample"]]
    assert sample["tid"] == ["11"] and not sample["callstack"]
