"""The server's guards, the source files that it shows, and the command line."""

import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import BUILD, pikes, wait_until
from manual import page
from planted import MS, Trace, word
from viewing import serve


def test_only_its_own_page_on_loopback_is_answered():
    with serve("view") as server:
        status, headers, page = server.request(server.root)
        assert status == 200 and b"<!doctype html>" in page
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        route = f"{server.root}api/status"
        wrong = server.root[:-2] + ("0/" if server.root[-2] != "0" else "1/")
        for path in "/", "/viewer/page/core/main.js", "/api/status", wrong, server.root[:-1] + "0/":
            assert server.request(path)[0] == 403
        for name in "../x", "%2e%2e/x", "tsconfig.json", "api/none":
            assert server.request(server.root + name)[0] == 404
        for host in "other.invalid", "localhost.other.invalid", "127.0.0.1:1@other.invalid", "":
            assert server.request(route, headers={"Host": host})[0] == 403
        for origin in "http://other.invalid", "null", "http://127.0.0.1:1":
            assert server.request(route, headers={"Origin": origin})[0] == 403
        tunnel = {"Host": "localhost:8800", "Origin": "http://localhost:8800"}
        assert server.request(route, headers=tunnel)[0] == 200
        assert server.request(route, "POST", "{}")[0] == 405
        assert server.ask("summary", status=400) == {"error": "no trace is open"}
        assert f" 0100007F:{server.port:04X} " in Path("/proc/net/tcp").read_text()
        assert "in use" in pikes("view", "--no-open", "--port", server.port, status=1).stderr
        with serve("view") as second:
            assert second.root != server.root


def test_the_browser_gets_an_address_that_works_once(monkeypatch):
    browser = Path("browser").resolve()
    browser.write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    with serve("view", opens=True) as server:
        wait_until(Path("opened").exists)
        ticket = urlsplit(Path("opened").read_text().strip()).path
        assert ticket != server.root
        assert server.request(ticket)[1]["Location"] == server.address
        assert server.request(ticket)[0] == 403


def test_source_comes_only_from_under_an_allowed_folder(tmp_path):
    for name in "src/a.c", "src-other/b.c", "private.c":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(b"one\r\ntwo\r\nthree")
    Path("src/out.c").symlink_to("../private.c")
    Path("src/in.c").symlink_to("a.c")
    Path("src/up").symlink_to("..")
    allowed = ["a.c", "in.c", f"{tmp_path}/src/a.c", "../src/a.c"]
    refused = ["out.c", "up/private.c", "../private.c", f"{tmp_path}/src-other/b.c", ".", "none.c"]
    trace = Trace()
    for i, file in enumerate(allowed + refused):
        frames = [
            trace.number("F", word("app"), word(f"f{i}"), word(file), n, 0) for n in (2, 2, 3)
        ]
        trace.sample(i * MS, [])
        time, line = trace.events.pop()
        words = line.split()
        words[4] = str(trace.number("S", *frames))
        trace.events.append((time, " ".join(words)))
    trace.write(BUILD)
    with serve("view", "--source", "src") as server:
        for i, file in enumerate(allowed + refused):
            answer = server.ask("source", function=f"f{i}")
            assert (answer["file"], answer["has_text"]) == (file, file in allowed)
            texts = ["two", "three"] if file in allowed else ["", ""]
            assert answer["lines"][-2:] == [
                {"line": 2, "text": texts[0], "self": 0, "total": MS},
                {"line": 3, "text": texts[1], "self": MS, "total": MS},
            ]
    with serve("view") as server:
        assert not server.ask("source", function="f2")["has_text"]


def test_mistakes_are_told_before_anything_is_served():
    Path("notes.txt").write_text("not a trace\n" * 100)
    for words, status, message in (
        (["missing.pikes"], 1, "missing.pikes"),
        (["notes.txt"], 1, "notes.txt"),
        (["-"], 2, "save it as a file"),
        (["--port", "65536"], 2, "--port"),
        (["--source", "missing"], 1, "--source missing"),
        (["--diff", "notes.txt"], 2, "--diff needs"),
    ):
        result = pikes("view", "--no-open", *words, status=status)
        assert message in result.stderr and not result.stdout


@pytest.mark.release_only
def test_the_commands_of_the_manual_serve_a_trace(tmp_path, monkeypatch):
    trace = Trace()
    trace.sample(0, ["main"])
    trace.sample(3000 * MS, ["main"])
    for name in "before.pikes", "after.pikes", "trace.pikes":
        trace.write(BUILD, name)
    shutil.copy(shutil.which("true"), "app")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    # test_panels.py runs the commands of the sections between these.
    manual = re.sub(r"## Look at leaks.*## View a trace", "", page("viewer.md"), flags=re.S)
    commands = re.findall(r"^(?:\$ )?pikes (view .*)$", manual.replace("8800", "0"), re.M)
    assert len(commands) >= 4
    for command in commands:
        with serve(*shlex.split(command, comments=True)) as server:
            assert "cpu" in server.ask("summary")["tables"]
            assert ("#from=1000000000&" in server.address) == ("--from" in command)
    assert not list(tmp_path.glob("pikes-*"))
