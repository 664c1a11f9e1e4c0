"""SQL, reports, the viewer and the saved page show the defects that the sources' commands print."""

import base64
import json
import re
import zlib
from pathlib import Path

import pytest
from harness import build, pikes
from viewing import serve

pytestmark = pytest.mark.release_only

HIDDEN = "leak:lose_block\ndouble-close:close_twice\n"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    app = build(folder / "app", "verdicts.c", flags=["-O0"])
    sources = "--heap", "--verify=standard", "--refs=*"
    pikes("record", "-o", folder / "all.pikes", *sources, "--", app, "heap", "verifier", "refs")
    return folder / "all.pikes"


def printed(*command):
    return json.loads(pikes(*command, "--format=json", status=None).stdout)


def of_commands(*options):
    return (
        [(s["kind"], s["bytes"]) for s in printed("leaks", *options)["sites"]],
        [(o["class"], o["kind"]) for o in printed("refs", "blame", *options)["objects"]],
        [f["kind"] for f in printed("verifier", *options)["findings"]],
    )


def of_sql(*options):
    def rows(query):
        return [tuple(row.values()) for row in printed("sql", query, *options)]

    return (
        rows("select kind, bytes from leaks"),
        rows("select class, kind from blame"),
        [kind for (kind,) in rows("select kind from findings")],
    )


def of_routes(ask):
    sites = ask("leaks", list="all")["rows"] + ask("leaks", list="reachable")["rows"]
    return (
        sorted((site["kind"], site["bytes"]) for site in sites),
        [(row["class"], row["kind"]) for row in ask("objects", list="faults")["rows"]],
        [row["fields"]["kind"] for row in ask("verifier", list="findings")["rows"]],
    )


def of_saved_page(*options):
    pikes("view", "--html=page.html", *options)
    packed = re.search(r'id="data"[^>]*>([^<]*)', Path("page.html").read_text())[1]
    answers = json.loads(zlib.decompress(base64.b64decode(packed)))["answers"]
    return of_routes(
        lambda route, **params: next(
            one["answer"] for one in answers if (one["route"], one["params"]) == (route, params)
        )
    )


def first_time(trace, query):
    return printed("sql", query, trace)[0]["time"]


@pytest.mark.parametrize("narrowing", ["none", "suppressions", "from", "to"])
def test_every_form_has_the_same_defects(trace, narrowing):
    Path("hidden").write_text(HIDDEN)
    closed = first_time(trace, "select time from findings")
    made = first_time(trace, "select time from blame")
    options = {
        "none": [trace],
        "suppressions": [trace, "--suppressions=hidden"],
        "from": [trace, "--from", made],
        "to": [trace, "--to", made],
    }[narrowing]
    sites, objects, findings = of_commands(*options)
    assert any(kind == "definite" for kind, _ in sites) == (narrowing == "none")
    assert objects and closed < made
    assert findings == (["double-close"] if narrowing in ("none", "to") else [])
    assert of_sql(*options) == (sites, objects, findings)
    assert of_saved_page(*options) == (sorted(sites), objects, findings)


def test_the_viewer_follows_its_filter_and_the_selection(trace):
    whole = of_saved_page(trace)
    with serve("view", trace) as server:
        for _ in range(2):
            assert of_routes(server.ask) == whole
            assert of_routes(lambda route, **more: server.ask(route, to=1, **more)) == ([], [], [])
        assert server.ask("tree", table="leaks")["count"] == len(whole[0])
        assert server.ask("leaks", to=1)["narrowed"] and not server.ask("leaks")["narrowed"]
    assert of_saved_page(trace, "--where", "pid == 1") == ([], [], [])


def test_a_report_has_the_planted_functions(trace):
    assert "lose_block" in pikes("report", "--view=leaks", trace).stdout
    fresh = pikes("report", "--view=leaks", "--", trace.with_name("app"), "heap", status=3)
    assert "lose_block" in fresh.stdout
    assert "keep_order" in pikes("report", "--view=blame", trace).stdout
    Path("hidden").write_text(HIDDEN)
    assert (
        "lose_block" not in pikes("report", "--view=leaks", "--suppressions=hidden", trace).stdout
    )
    where = "--where", "fields.kind == 'double-close'"
    assert "close_twice" in pikes("report", "--view=findings", *where, trace).stdout
