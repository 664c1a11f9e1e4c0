"""The routes of events, findings and live captures, and --html, without a browser."""

import base64
import json
import random
import re
import shlex
import subprocess
import zlib
from pathlib import Path

import pytest
from harness import PIKES, ROOT, build, pikes, run, wait_until
from harness import events as dump
from manual import page
from viewing import Server, serve

SHOP = ROOT / "tests/programs/channels"


def requests_program():
    return build("requests", "viewer_events.c", flags=["-D_GNU_SOURCE"])


def events(server, route="events", **parameters):
    while not (answer := server.ask(route, **parameters))["is_complete"]:
        continue
    return answer


def test_any_window_of_any_filter_and_range_equals_dump():
    pikes("record", "--on-full=wait", "--", requests_program(), 5000)
    chance = random.Random(8)
    with serve("view") as server:
        assert server.ask("event", number=15000)["level"] == 2
        assert events(server)["total"] == 15001
        for where in ("pid > 0", "fields.status == 500", "fields.number > 4000", "level == 1"):
            numbers = sorted(chance.sample(range(15001), 2))
            start, end = (server.ask("event", number=number)["time"] for number in numbers)
            wanted = dump("--where", where, "--from", f"{start}ns", "--to", f"{end}ns")
            first = chance.randrange(len(wanted) + 1)
            scope = {"where": where, "from_": start, "to": end}
            answer = events(server, start=first, count=20, **scope)
            assert answer["total"] == len(wanted)
            dates = [server.ask("event", number=row["number"])["date"] for row in answer["rows"]]
            assert dates == [event["time"] for event in wanted[first : first + 20]]
            for row in answer["rows"][:1]:
                assert events(server, find=row["number"], count=0, **scope)["found"] == first
        # This activity's events lie on both sides of a sheet's end.
        activity = server.ask("event", number=4096)["activity"]
        assert [row["number"] for row in events(server, activity=activity)["rows"]] == [
            *range(4095, 4098)
        ]
        assert "statsu" in events(server, where="fields.statsu == 1")["warnings"][0]
        failure = server.ask("events", status=400, where="level > > 1")
        assert "character 9" in failure["error"] and failure["position"] == 9
        server.ask("event", status=400, number=15001)
        server.ask("events", status=400, activity="x")
        server.ask("object", status=400, object=0)
        server.ask("verifier", status=400, list="other")
        assert server.ask("leaks")["total"] == server.ask("verifier")["total"] == 0


def test_a_capture_is_saved_whole_and_replaces_nothing():
    program = requests_program()
    Path("link.pikes").symlink_to("elsewhere")
    with serve("view") as server:
        server.ask("live-stop", {}, status=400)
        server.ask("live-start", {"providers": []}, status=400)
        server.ask("live-start", {"providers": ["*Shop*"], "stacks": True})
        server.ask("live-start", {"providers": ["*"]}, status=400)
        run(program, 2000)
        assert server.ask("live-stop", {})["unsaved"] == 6001
        for name in ("link", "", ".hidden", "a/b", "/tmp/a", "a\nb", None):
            server.ask("live-save", {"name": name}, status=400)
        assert server.ask("live-save", {"name": "my shop.c"})["path"].endswith("/my shop.c.pikes")
        server.ask("live-save", {"name": "my shop.c.pikes"}, status=400)
        assert server.ask("live")["unsaved"] == 0
    assert sorted(map(str, Path().glob("*pikes*"))) == ["link.pikes", "my shop.c.pikes"]
    saved = dump("--strict", "my shop.c.pikes", "--where", "fields.number >= 0")
    assert [event["fields"]["number"] for event in saved] == list(range(2000))
    assert saved[0]["stack"][0]["function"] == "main"


@pytest.mark.parametrize("end", [subprocess.Popen.terminate, subprocess.Popen.kill])
def test_the_pages_session_ends_with_the_server(end):
    with subprocess.Popen([PIKES, "view", "--no-open"], stdout=subprocess.PIPE, text=True) as tool:
        try:
            Server(tool.stdout.readline().strip()).ask("live-start", {"providers": ["None"]})
            assert f"view-{tool.pid}" in pikes("session", "list").stdout
        finally:
            end(tool)
    try:
        wait_until(lambda: "view-" not in pikes("session", "list").stdout)
    finally:
        pikes("session", "stop", f"view-{tool.pid}", status=None)


@pytest.mark.parametrize(("channel", "count"), [("Shop/Operational", 6), ("Shop/Debug", 1)])
def test_a_channel_is_watched_whether_it_is_on_or_off(channel, count):
    pikes("manifest", "compile", SHOP / "shop.man", "-o", ".")
    pikes("manifest", "install", SHOP / "shop.man")
    pikes("log", "Shop/Operational", "--enable")
    program, orders = build("shop", SHOP / "shop.c", flags=["-I."]), "plain 1\nsell 3\nstep 1\n"
    run(program, input=orders)
    with serve("view") as server:
        choices = server.ask("live-choices")
        assert [provider["name"] for provider in choices["installed"]] == ["Shop"]
        server.ask("live-start", {"channel": channel})
        run(program, input=orders)
        wait_until(lambda: server.ask("live")["events"] >= count)
        assert server.ask("live-stop", {})["events"] == count
        assert server.ask("live-event", number=count - 1)["channel"] == channel
        assert server.ask("live-choices")["channels"] == choices["channels"]


@pytest.mark.parametrize("is_installed", [False, True])
def test_a_manifest_decodes_live_events_that_have_no_schema(is_installed):
    program = build("bare", "channels/bare.c")
    with serve("view", *([] if is_installed else ["--manifest", SHOP / "shop.man"])) as server:
        if is_installed:
            pikes("manifest", "install", SHOP / "shop.man")
        server.ask("live-start", {"providers": ["{0A1B2C3D-4E5F-4A6B-8C7D-9E0F1A2B3C4D}"]})
        run(program)
        server.ask("live-stop", {})
        assert server.ask("live-event", number=0)["message"] == "Failed 5: bare"


def test_html_holds_the_reports_figures_for_its_range():
    pikes("record", "--stacks", "--", requests_program(), 50)
    start = dump()[30]["time"]
    assert "Left out" in pikes("view", "--html", "out.html", "--from", start).stderr
    packed = re.search(r'id="data">([^<]*)<', Path("out.html").read_text())[1]
    views = json.loads(zlib.decompress(base64.b64decode(packed)))["views"]
    (tree,) = [view["tree"] for view in views if view["tree"]["view"] == "events"]
    assert tree["count"] == len(dump("--from", start))


def test_html_refuses_what_makes_no_sense():
    assert "needs a trace" in pikes("view", "--html", "out.html", status=2).stderr
    assert "named like a trace" in pikes("view", "--html", "a.pikes", "b.pikes", status=2).stderr
    assert "either" in pikes("view", "--html", "out.html", "--session", "a", status=2).stderr
    assert "nothing" in pikes("view", "--session", "nothing", status=1).stderr
    assert not list(Path().glob("*.html"))


@pytest.mark.release_only
def test_the_manuals_commands():
    def commands(heading):
        section = page("viewer.md").split(f"## {heading}")[1].split("\n## ")[0]
        lines = re.findall(r"^pikes (view.*)$", section, re.M)
        return [shlex.split(line, comments=True) for line in lines]

    pikes("session", "start", "web")
    try:
        for command, state in zip(commands("Watch events"), ("idle", "running"), strict=True):
            with serve(*command) as server:
                assert server.ask("live")["state"] == state
    finally:
        pikes("session", "stop", "web")
    heap, refs, html = commands("Look at leaks") + commands("Attach it")
    build("app", ROOT / "examples/refs/editor.cpp", flags=["-O0"])
    Path("editor").symlink_to("app")
    with serve(*heap, status=3) as server:
        assert server.ask("leaks")["totals"]["definite"]["blocks"] == 1
    with serve(*refs, status=3) as server:
        assert server.ask("objects")["rows"][0]["class"] == "Document"
    pikes("record", "--heap", "--", "./app")
    assert "wrote report.html" in pikes(*html).stderr
