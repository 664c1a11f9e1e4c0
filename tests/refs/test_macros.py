"""<pikes/refs.h>, under the recorder and alone."""

import json
import os
import re
import shutil

import pytest
from counting import blame, line_of, site_of
from harness import PIKES, PROGRAMS, ROOT, SANITIZE, STRICT, build, events, pikes, run, wait_until
from recording import steered
from sessions import session, status

SEND = line_of("buffers.c", "fault: send")


@pytest.fixture(scope="module")
def buffers(tmp_path_factory):
    return build(tmp_path_factory.mktemp("refs") / "buffers", "refs/buffers.c")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return build(tmp_path_factory.mktemp("refs") / "server", "refs/server.cpp")


def own_environment():
    """The programs leak on purpose."""
    return os.environ | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}


def alone(folder, *command, **variables):
    logs = {f"XPCOM_MEM_{name}": value for name, value in variables.items()}
    return run(*command, cwd=folder, env=own_environment() | logs)


def recorded(folder, program, *options):
    pikes("record", *options, "-o", folder / "t.pikes", "--", program, env=own_environment())
    return [event["fields"] for event in events(folder / "t.pikes")]


@pytest.mark.release_only
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language", [("c", "-std=c11"), ("c++", "-std=c++17")])
def test_every_macro_compiles_without_warnings(tmp_path, compiler, language):
    flags = [*STRICT, "-Wconversion", "-Wshadow", "-O2", f"-I{ROOT}/include", "-c", "-x", *language]
    run(compiler, *flags, PROGRAMS / "refs/buffers.c", "-o", tmp_path / "buffers.o")


def test_blame_names_a_missing_release_in_c(buffers):
    (fault,) = blame("--", buffers, "keep", env=own_environment())["objects"]
    assert (fault["class"], fault["serial"], site_of(fault)) == ("buffer", 3, SEND)


@pytest.mark.release_only
@pytest.mark.parametrize("name", ["queue", "callback", "holder", "cycle"])
def test_blame_names_the_fault_in_a_threaded_server(tmp_path, server, name):
    alone(tmp_path, server, name, REFCNT_LOG="r.log", COMPTR_LOG="c.log")
    for report in (blame("--", server, name), blame("r.log", "c.log", cwd=tmp_path)):
        faults = report["objects"]
        assert {fault["serial"] for fault in faults} == {17}
        assert line_of("server.cpp", f"fault: {name}") in map(site_of, faults)
        assert (len(faults), report["gaps"]) == (2 if name == "cycle" else 1, 0)


@pytest.mark.release_only
def test_a_correct_server_has_no_fault(server):
    report = blame("--refs", "net::*", "--", server, status=0)
    assert (report["total"], report["gaps"]) == (80, 0)


def test_options_choose_classes_and_serials(tmp_path, buffers):
    def chosen(*options):
        return {(e["class"], e["serial"]) for e in recorded(tmp_path, buffers, *options)}

    assert chosen() == set()
    assert chosen("--refs", "x,b?ff*", "--objects", "1,4-9") == {("buffer", n) for n in (1, 4, 5)}
    assert chosen("--refs", "Pair<int, long>, x", "--objects", "2") == {("Pair<int, long>", 2)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *((["--refs", "A", "--objects", text], "1,37-42") for text in ("0", "5-2", "1;2", "")),
        (["--objects", "1"], "needs --refs"),
        (["--refs", "A", "--refs", "B"], "once"),
        (["--refs", "A", "--watch", "f"], "not both"),
        (["--watch", "f", "--watch-offset", "3"], "multiple of 4"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    assert message in pikes("record", *options, "--", "true", status=2, cwd=tmp_path).stderr


def test_an_empty_recording_says_what_was_asked_for(buffers):
    narrowed = pikes(
        "refs", "leakers", "--refs", "Nothing", "--", buffers, env=own_environment(), status=1
    )
    assert "no reference counts match --refs Nothing" in narrowed.stderr
    assert "--watch SITE" in pikes("refs", "leakers", "--", "true", status=1).stderr


def test_a_filtered_trace_has_no_spaces_in_a_class(buffers):
    choice = "--object=Pair<int, long>:2"
    pikes("record", "--refs", "*", "--", buffers, env=own_environment())
    log = pikes("refs", "filter", choice).stdout
    assert {line.split()[0] for line in log.splitlines() if line.startswith("<")} == {
        "<Pair<int,_long>>"
    }
    assert pikes("refs", "filter", "-", choice, input=log).stdout == log


def test_a_session_gives_the_same_blame(buffers):
    session("start", "s", "--provider", "Pikes-Refs", "--realtime")
    try:
        with steered(PIKES, "refs", "blame", "--session", "s", "--format", "json") as reader:
            wait_until(lambda: status("s")["consumers"] == 1)
            run(buffers, "keep", env=own_environment() | {"PIKES_REFS": "buffer"})
            session("stop", "s")
            assert site_of(json.load(reader.stdout)["objects"][0]) == SEND
    finally:
        session("stop", "s", status=None)


@pytest.mark.release_only
def test_a_static_program_logs(tmp_path):
    program = build(tmp_path / "static", "refs/buffers.c", flags=["-static"], static=True)
    alone(tmp_path, program, REFCNT_LOG="r.log")
    for report in (blame("--", program), blame(tmp_path / "r.log")):
        assert list(map(site_of, report["objects"])) == [SEND]


def test_a_log_has_firefoxs_form(tmp_path, buffers):
    text = alone(tmp_path, buffers, REFCNT_LOG="1", LOG_CLASSES="buffer", LOG_OBJECTS="3").stdout
    heads = re.findall(r"^<buffer> 0x\w+ 3 (.*) \[thread 0x\w+\]\n#01: \?\?\?\[/", text, re.M)
    assert heads == ["Create", "AddRef 1", "AddRef 2", "Release 1"]
    assert text.count("\n<") == 4
    assert list(map(site_of, blame("-", input=text)["objects"])) == [SEND]


def test_the_alloc_log_has_the_file_and_line(tmp_path, buffers):
    text = alone(tmp_path, buffers, ALLOC_LOG="2").stderr
    assert re.search(rf"AddRef 2 .*{line_of('buffers.c', 'macro: addref')}\)\n", text)
    assert text.count(" Ctor (8) ") == 5


def test_the_bloat_log_counts_every_class(tmp_path, buffers):
    alone(tmp_path, buffers, BLOAT_LOG="b.log", LOG_CLASSES="buffer")
    text = (tmp_path / "b.log").read_text()
    assert re.search(r"\|buffer +\| +24 +24\| +5 +1\|", text)
    assert re.search(r"\|Pair<int, long> +\| +8 +0\| +5 +0\|", text)
    assert re.search(r"^3 @0x\w+ \(1 references\)", text, re.M)
    assert "buffer" in pikes("refs", "bloat", tmp_path / "b.log", status=3).stdout


@pytest.mark.parametrize(("mode", "leaks"), [("fork", 0), ("exec", 1)])
def test_a_child_has_a_log_of_its_own(tmp_path, buffers, mode, leaks):
    (tmp_path / "r.log").write_text("<stale> 0x10 1 AddRef 1\n")
    alone(tmp_path, buffers, mode, REFCNT_LOG="r.log")
    (child,) = tmp_path.glob("r_pid*.log")
    assert len(blame(tmp_path / "r.log")["objects"]) == 1
    assert blame(child, status=3 * leaks)["total"] == 10
    assert len(blame("--", buffers, mode, env=own_environment())["objects"]) == 1 + leaks


def test_a_reused_descriptor_is_not_written_to(tmp_path, buffers):
    alone(tmp_path, buffers, "close", REFCNT_LOG="r.log")
    assert (tmp_path / "own").read_text() == ""
    assert blame(tmp_path / "r.log")["total"] == 20


def test_a_log_that_cannot_be_written_is_reported(tmp_path, buffers):
    assert "cannot write no/r.log" in alone(tmp_path, buffers, REFCNT_LOG="no/r.log").stderr


@pytest.mark.skipif(bool(os.geteuid() or SANITIZE), reason="only root can give a file any group")
def test_a_set_gid_program_ignores_the_variables(tmp_path):
    program = build(tmp_path / "raised", "refs/buffers.c", static=True)
    if (
        os.statvfs(tmp_path).f_flag & os.ST_NOSUID
        or "NoNewPrivs:\t1" in run("cat", "/proc/self/status").stdout
    ):
        pytest.skip("set-gid has no effect here")
    shutil.chown(program, group=65534)
    program.chmod(0o2755)
    assert alone(tmp_path, program, REFCNT_LOG="1").stdout == ""


def test_blame_is_suppressed_alike_in_every_form(tmp_path, server):
    trace, known = tmp_path / "t.pikes", tmp_path / "known.supp"
    pikes("record", "--refs", "*", "-o", trace, "--", server, "cycle", env=own_environment())
    faults = blame(trace)["objects"]
    log = json.loads(pikes("refs", "blame", trace, "--format", "sarif", status=3).stdout)
    assert sum(result["occurrenceCount"] for result in log["runs"][0]["results"]) == len(faults)
    first = faults[0]["suspects"][0]
    for line, left in [
        ("reference-count:no_such_function", len(faults)),
        # Each member of the cycle is held by another, so one suppression takes them all.
        (f"reference-count:{first['stack'][first['site']]['function']}", 0),
    ]:
        known.write_text(line)
        words, code = [trace, "--suppressions", known], 3 if left else 0
        report = json.loads(pikes("refs", "blame", *words, "--format=json", status=code).stdout)
        assert (len(report["objects"]), report["suppressed"]) == (left, len(faults) - left)
        log = json.loads(pikes("refs", "blame", *words, "--format=sarif", status=code).stdout)
        assert bool(log["runs"][0]["results"]) == bool(left)
        rows = pikes("sql", "select count(*) from blame", *words, "--format=csv").stdout
        assert int(rows.split()[-1]) == left
