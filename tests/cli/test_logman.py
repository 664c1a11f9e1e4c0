"""logman and tracerpt, with the command lines that Windows tutorials give."""

import csv
import subprocess
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest
from harness import PIKES, build, events, pikes, run, wait_until
from providers import GUID, provider, write_manifest

PROGRAM = """#include <TraceLoggingProvider.h>
#include <stdio.h>
TRACELOGGING_DEFINE_PROVIDER(app, "Acme Shop",
    (0x0a1b2c3d, 0x4e5f, 0x6071, 0x82, 0x93, 0xa4, 0xb5, 0xc6, 0xd7, 0xe8, 0xf9));
int main(void)
{
    TraceLoggingRegister(app);
    TraceLoggingWrite(app, "Read", TraceLoggingKeyword(1), TraceLoggingLevel(2));
    TraceLoggingWrite(app, "Write", TraceLoggingKeyword(2), TraceLoggingLevel(2));
    TraceLoggingWrite(app, "Detail", TraceLoggingKeyword(1), TraceLoggingString("a,<b>", "text"));
    return getchar() != EOF;
}
"""
ALL = ["Read", "Write", "Detail"]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    (folder / "app.c").write_text(PROGRAM)
    return build(folder / "app", folder / "app.c")


@pytest.fixture(autouse=True)
def stop_session(isolated):
    yield
    pikes("logman", "stop", "s", "-ets", status=None)


def logman(line, *more, **options):
    return pikes("logman", *line.split(), *more, **options)


def names(path):
    return [event["event"] for event in events(path)]


def shown(line):
    pairs = (row.split(":", 1) for row in logman(line).stdout.splitlines() if ":" in row)
    return [(label, value.strip()) for label, value in pairs]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["start", "s", "-p", "Acme Shop", "-o", "s.etl", "-ets"], ALL),
        (["start", "-ets", "s", "-p", f"{{{GUID.upper()}}}", "0", "0"], ALL),
        (["START", "/n", "s", "/P", "acme*", "0x1", "win:Error", "/O", "s", "/ETS"], ["Read"]),
        (
            "create trace s -ow -p Acme* 0xffffffffffffffff 0xff -nb 16 16 -bs 1024 -ft 1 "
            "-mode Circular -f bincirc -max 4096 -ets".split(),
            ALL,
        ),
    ],
)
def test_start_and_stop(app, words, expected):
    assert pikes("logman", *words).stdout == "The command completed successfully.\n"
    run(app)
    logman("stop s -ets")
    assert names("s.etl") == expected


def test_update_and_query(app):
    logman("start s -ets -rt -o s.etl -f bincirc -max 3 -bs 128 -nb 4 64")
    assert "Running" in logman("query -ets").stdout.splitlines()[2]
    logman("update trace s -ets -p Acme* 2 4")
    status = dict(shown("query s -ets"))
    wanted = {"File Mode": "Circular", "Real Time": "On", "Segment Max Size": "3 MB", "Level": "4"}
    assert wanted.items() <= status.items() and status["KeywordsAny"] == "0x2"
    assert 4096 < int(status["Buffers"]) * int(status["Buffer Size"].split()[0]) <= 8192
    run(app)
    logman("update s --p Acme* -fd -ets")
    run(app)
    assert "-max" in logman("update s -max 9 -ets", status=2).stderr
    logman("stop s -ets")
    assert names("s.etl") == ["Write"]
    logman("stop s -ets", status=1)


def test_a_saved_collector(app):
    Path("list.txt").write_text("Other\n")
    logman("create trace s -pf list.txt -o out --v")
    Path("list.txt").unlink()
    logman("create trace s", status=1)
    logman("update s -p Acme* 1")
    assert logman("query").stdout.splitlines()[2].split() == ["s", "Trace", "Stopped"]
    assert [value for label, value in shown("query s") if label == "Name"] == [
        "s",
        "Other",
        "Acme*",
    ]
    Path("elsewhere").mkdir()
    logman("start s", cwd="elsewhere")
    run(app)
    logman("delete s", status=1)
    logman("stop s")
    assert "out.etl exists" in logman("start s", status=1).stderr
    assert names("out.etl") == ["Read", "Detail"]
    logman("delete s")
    assert "no collector" in logman("start s", status=1).stderr


def test_installed_and_running_providers(app):
    keywords = (
        '<keywords><keyword name="In" mask="0x1"/><keyword name="Out" mask="0x2"/></keywords>'
    )
    with subprocess.Popen([app], stdin=subprocess.PIPE) as process:
        wait_until(lambda: "Acme Shop" in logman(f"query providers -pid {process.pid}").stdout)
        pikes("manifest", "install", write_manifest("a.man", provider(keywords)))
        assert logman("query providers").stdout.count(GUID.upper()) == 1
        rows = [row.split() for row in logman("query providers Test-App").stdout.splitlines()]
        assert ["0x0000000000000002", "Out"] in rows and [str(process.pid), "app"] in rows
    logman("query providers Nobody", status=1)
    logman("start s -ets -p test-app (In,Out) 2")
    run(app)
    logman("stop s -ets")
    assert names("s.etl") == ["Read", "Write"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_provider_file(encoding):
    text = f'# Mine\r\n"Acme Café"\t0x3 4 ; shop\r\n\r\n{{{GUID}}}\u00a00x10\r\nLast'
    text = "\ufeff" * (encoding == "utf-16-be") + text
    Path("my list.txt").write_bytes(text.encode(encoding))
    logman("create trace s -pf", "my list.txt")
    values = [value for label, value in shown("query s") if label in ("Name", "KeywordsAny")]
    assert values == ["s", "Acme Café", "0x3", "0x10", "Last", "0xffffffffffffffff"]
    Path("bad.txt").write_bytes((text + " Read").encode(encoding))
    assert "bad.txt:5: keywords" in logman("start s -ets -pf bad.txt", status=1).stderr


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("logman start s -ets -s server", "-s"),
        ("logman start s -ets /rf 10", "/rf"),
        ("logman start s -ets -v mmddhhmm", "-v"),
        ("logman start s -ets -mode globalsequence", "globalsequence"),
        ("logman start s -ets -mode 0x802", "0x802"),
        ("logman start s -ets -f csv", "csv"),
        ("logman start s -ets -f bincirc", "-max"),
        ("logman start s -ets -cnf 10 -max 1", "-cnf"),
        ("logman start s -ets -o c:\\s.etl", "drive"),
        ("logman start s -ets -nb 4", "-nb"),
        ("logman start s -p Acme", "-ets"),
        ("logman stop s -ets -o x", "-o"),
        ("logman create counter s", "create counter"),
        ("logman export s", "export"),
        ("tracerpt a.etl -report r.html", "-report"),
        ("tracerpt a.etl -of EVTX", "EVTX"),
        ("tracerpt -y", "-rt"),
    ],
)
def test_what_is_not_supported_is_named(line, named):
    assert named in pikes(*line.split(), status=2).stderr
    assert not list(Path().glob("[!.]*"))


def test_tracerpt_writes_files(app):
    pikes("record", "-o", "a.etl", "--", app)
    pikes("tracerpt", "a.etl")
    assert len(xml.parse("dumpfile.xml").getroot()) == 3
    assert "Acme Shop" in Path("summary.txt").read_text()
    assert "-y" in pikes("tracerpt", "a.etl", status=1).stderr

    write_manifest("a.man", provider(""))
    line = "-l a.etl -o out.txt /of csv -import a.man -summary -lr -y"
    pikes("tracerpt", *line.split())
    with open("out.txt", newline="") as file:
        assert [row["event"] for row in csv.DictReader(file)] == ALL
    pikes("tracerpt", Path("a.etl").resolve(), "-o", "a.etl", "-y", status=2)
    assert names("a.etl") == ALL


def test_tracerpt_follows_a_session(app):
    logman("start s -ets -rt -p Acme*")
    with subprocess.Popen([PIKES, "tracerpt", "-rt", "s", "-o", "live.xml"]) as process:
        try:
            wait_until(lambda: ("Consumers", "1") in shown("query s -ets"))
            run(app)
        finally:
            logman("stop s -ets")
    assert process.returncode == 0
    assert len(xml.parse("live.xml").getroot()) == 3 and not Path("s.etl").exists()
