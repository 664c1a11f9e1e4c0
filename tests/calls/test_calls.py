"""--calls makes a region of each call, and the program behaves as it does alone."""

import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import PIKES, PROGRAMS, compile_once, events, info, pikes, program, record, run, sql
from profiling import functions, ordinary_user
from recording import steered

pytestmark = [
    pytest.mark.release_only,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="--calls is for x86-64"),
]

BUILDS = {
    "gcc": ["g++", "-O2"],
    "gcc-O0": ["g++", "-O0"],
    "clang": ["clang++", "-O2", "-fcf-protection", "-no-pie"],
}
MIXED = "small,real,b,single,c,e,f,on_stack,far"


def fields(name):
    found = sql(f"select fields from regions where name = '{name}' order by time")
    values = [json.loads(text) if isinstance(text, str) else text for (text,) in found]
    return [{key: value for key, value in one.items() if key != "stack_pointer"} for one in values]


def reasons():
    return " | ".join(info("trace.pikes")["unobserved"])


def serving():
    return program("calls/serving.c")


@pytest.fixture(params=BUILDS)
def shapes(request):
    compiler = BUILDS[request.param]
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    return compile_once("shapes", *compiler, "-g", "-pthread", PROGRAMS / "calls/shapes.cpp")


def test_values_and_every_way_of_leaving_a_function(shapes):
    wishes = f"t_*,t_handle(id,path),t_mix({MIXED}),t_recurse(depth),t_add(item),t_tail,t_catch"
    assert record(shapes, options=["--calls", wishes]).stdout == "right\n"
    counts = dict(sql("select name, count(*) from regions group by name"))
    assert counts == {
        **dict.fromkeys(["t_mix", "t_sum", "t_copy", "t_wide", "t_tail", "t_last", "t_catch"], 1),
        **dict.fromkeys(["t_block", "t_outermost", "shop::cart::t_add"], 1),
        **{"t_handle": 3, "t_recurse": 51, "t_throw": 4, "t_jump": 3, "t_switch": 2},
        "t_local": 1000,
    }
    assert fields("t_handle") == [
        {"id": -1, "path": "/tea", "return": 2},
        {"id": 0, "path": "", "return": 0},
        {"id": 1, "path": "/tea", "return": 6},
    ]
    given = dict(zip(MIXED.split(","), [-3, 0.5, 60000, 0.25, 4, 5, 6, -7, 1 << 40], strict=True))
    assert fields("t_mix") == [{**given, "return": 60005.75 + (1 << 40)}]
    assert fields("t_recurse") == [{"depth": n, "return": n + 1} for n in range(50, -1, -1)]
    assert fields("shop::cart::t_add") == [{"item": 6, "return": 1}]
    assert fields("t_tail") == [{"return": 41}]

    longest = dict(sql("select name, max(duration_ms) from regions group by name"))
    assert longest["t_tail"] >= longest["t_last"] >= 20
    assert longest["t_catch"] >= 200 + longest["t_throw"]
    assert "had no" not in pikes("report", "--view", "regions", "trace.pikes").stdout
    assert "t_vanished: inlined everywhere" in reasons()


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_awkward_code_runs_unchanged_and_gives_no_wrong_value(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    plugin = program("calls/plugin.c", "-shared", "-fPIC", name="plugin.so")
    flags = ["-O2", "-g", "-pthread", f"-Wl,--enable-new-dtags,-rpath,{Path(plugin).parent}"]
    awkward = compile_once("awkward", compiler, *flags, PROGRAMS / "calls/awkward.cpp", "-ldl")
    wishes = "t_*,t_assign(a,b),t_ignore(a,b),t_trimmed(a,b),t_negate(arg0:int)"
    assert record(awkward, Path(plugin).name, options=["--calls", wishes]).stdout == "right\n"
    for name, result in [("t_assign", 21), ("t_ignore", 21), ("t_trimmed", 7)]:
        [found] = fields(name)
        assert {"b": 21}.items() <= found.items() <= {"a": 11, "b": 21, "return": result}.items()
    assert fields("t_negate") == [{"arg0": -5, "return": 5}]
    assert len(fields("t_call_back")) == len(fields("t_clean_up")) == 1
    assert len(fields("t_throw")) == 3
    assert fields("t_yield") == [{}] and fields("t_load") == fields("t_escape") == []
    assert sql("select duration_ms >= 20 from regions where name = 't_yield'") == [(True,)]
    assert "jumping to dlopen" in reasons() and "inlined" not in reasons()
    assert re.search("t_returns_early, t_entered.* cannot be patched", reasons())


def test_dropped_events_pair_no_start_with_another_calls_stop():
    options = ["--calls", "echo(number)", "--on-full", "drop", "--buffer", "256K"]
    record(program("calls/bursts.c"), options=options)
    wrong = "count(*) filter (where fields->>'number' != fields->>'return')"
    assert sql(f"select count(*) > 0, {wrong} from regions") == [(True, 0)]


def test_inside_a_slow_call_are_its_samples_and_system_calls():
    options = ["--calls", "handle(order),look_up", "--cpu", "--syscalls", "--heap"]
    run(*ordinary_user(), PIKES, "record", *options, "--", serving())
    slow = 'name == "handle" && fields.order == 4'
    report = ["report", "trace.pikes", "--format", "json", "--inside", slow]
    calls = json.loads(pikes(*report, "--table", "syscalls", "--by", "call,path").stdout)
    assert f"{Path.cwd()}/slow" in str(calls)
    stacks = [
        (event["event"], functions(event)) for event in events("trace.pikes") if "stack" in event
    ]
    inner = [(name, stack) for name, stack in stacks if "look_up" in stack or "spin" in stack]
    assert {name for name, _ in inner} >= {"Sample", "Allocate", "access"}
    for _, stack in inner:
        outer = [name for name in stack if name in ("look_up", "handle", "main", "_start")]
        assert outer[-3:] == ["handle", "main", "_start"]
    assert not any("thunk" in str(stack) for _, stack in inner)


def test_timers_see_through_a_timed_call(monkeypatch):
    monkeypatch.setenv("PIKES_SAMPLER", "timer")
    record(serving(), options=["--calls", "handle,look_up,spin", "--cpu"])
    stacks = [functions(event) for event in events("trace.pikes") if event["event"] == "Sample"]
    spinning = [stack for stack in stacks if stack[0] == "spin"]
    assert spinning and all(
        stack[:4] == ["spin", "look_up", "handle", "main"] for stack in spinning
    )


def test_libraries_are_timed_however_they_are_loaded():
    plugin = program("calls/plugin.c", "-shared", "-fPIC", name="plugin.so")
    record(serving(), plugin, options=["--calls", "plugin!plug*(number)"])
    assert fields("plugged") == [{"number": 1, "return": 3}, {"number": 2, "return": 6}]
    record(serving(), options=["--calls", "access(arg0:string,return:int),malloc,free", "--heap"])
    assert [one["arg0"] for one in fields("access")] == ["slow", "slow"]


def test_a_stripped_library_of_the_system_is_timed():
    if "libsqlite3" not in run("ldd", shutil.which("sqlite3") or "sqlite3", status=None).stdout:
        pytest.skip("this sqlite3 uses no library")
    script = "select 1; select 22; select 333"
    record("sqlite3", ":memory:", script, options=["--calls", "sqlite3_prepare_v2(arg1:string)"])
    texts = [one["arg1"] for one in fields("sqlite3_prepare_v2")]
    assert [text for text in texts if text.startswith("select")] == [
        script,
        script[10:],
        script[21:],
    ]


@pytest.mark.parametrize(
    ("wish", "reason"),
    [
        ("handel", r"no symbol for a function handel \(did you mean handle\?\)"),
        ("handle(nope)", r"handle\(nope\): no such argument"),
        ("_start", "_start: cannot be patched safely"),
        ("_setjmp", "_setjmp: cannot be patched safely"),
        ("strlen", "strlen: chosen when the program is loaded"),
    ],
)
def test_what_cannot_be_timed_is_named(wish, reason):
    result = pikes("report", "--calls", wish, "--", serving(), status=4)
    assert re.search(reason, " ".join((result.stdout + result.stderr).split()))


@pytest.mark.parametrize(
    ("wish", "said"),
    [
        ("f(a", "lacks a closing parenthesis"),
        ("f,,g", "a name is missing"),
        ("f(a:text)", "the types are int, unsigned, long, size_t, hex and string"),
    ],
)
def test_a_wrong_list_is_refused(wish, said):
    assert said in record("true", options=["--calls", wish], status=2).stderr


def test_static_probes_are_providers():
    record(serving(), options=["--provider", "usdt:shop", "--usdt", "order__start(arg1:string),*"])
    found = [(event["event"], event["fields"]) for event in events("trace.pikes")]
    assert found == [
        one
        for order in range(10)
        for one in [
            ("order__start", {"arg0": order, "arg1": "tea" if order % 2 else "milk"}),
            ("stock", {"arg0": -order, "arg1": 7, "arg2": order / 2}),
            ("order__done", {}),
        ]
    ]
    assert sql("select provider, count(*) from regions where name = 'order'") == [("usdt:shop", 10)]


def test_pythons_own_probes_are_read():
    python = "/usr/bin/python3"
    if "stapsdt" not in run("readelf", "-n", os.path.realpath(python)).stdout:
        pytest.skip("this Python has no static probes")
    probes = ["--provider", "usdt:python", "--usdt", "import__find__load__start(arg0:string)"]
    record(python, "-S", "-c", "import colorsys", options=probes)
    assert events("trace.pikes")[-1]["fields"] == {"arg0": "colorsys"}


def test_the_functions_that_the_agent_itself_calls_can_be_timed():
    replacing = program("calls/replacing.c", "-rdynamic")
    record(replacing, options=["--calls", "replacing!*,libc!*"])
    assert len(fields("access")) == 50
    record(serving(), options=["--calls", "libc!*"])


def test_a_joined_function_is_also_seen_by_other_sources():
    with steered(program("calls/stalling.c")) as service:
        assert service.stdout.readline() == "ready\n"
        said = pikes("session", "start", "s", "-p", service.pid, "--calls", "handel", "--memory")
        pikes("session", "stop", "s")
        assert "did you mean handle?" in said.stderr
        sources = ["--calls", "unlink,malloc", "--syscalls", "--heap"]
        pikes("record", *sources, "-p", service.pid, "--duration", "400ms")
    assert fields("unlink") and fields("malloc") and not reasons()
    assert {event["event"] for event in events("trace.pikes")} >= {"unlink", "Allocate"}


def test_a_running_program_is_timed_and_left():
    with steered(serving(), "forever") as service:
        assert service.ask("?") == "0"
        for _ in range(3):
            sources = ["--calls", "handle(item)", "--provider", "usdt:shop"]
            said = pikes("record", *sources, "-p", service.pid, "--duration", "200ms").stderr
            assert "registered" not in said
            assert {"item": "tea", "return": 101} in fields("handle")
            assert fields("order")
            assert service.ask("?") == "0"
        service.finish()
        assert service.returncode == 0
