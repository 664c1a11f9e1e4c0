"""GObjects and watched counters, in programs that know nothing of pikes."""

import os
import re

import pytest
from counting import blame, build_unmodified, line_of, site_of
from harness import PIKES, ROOT, build, run
from manual import page

pytestmark = pytest.mark.release_only


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("unmodified")


@pytest.fixture(scope="module")
def library(folder):
    return build_unmodified(folder, "library.c")


@pytest.fixture(scope="module")
def shared(folder):
    return build_unmodified(folder, "shared.cpp")


def test_every_call_inside_libgobject_is_seen(library):
    report = blame("--", library, status=0)
    assert "12 finalized" in report["said"]
    assert report["total"] >= 37
    assert report["gaps"] == 0


@pytest.mark.parametrize("name", ["new", "file", "signal", "item", "property", "value", "weak"])
def test_blame_names_a_missing_unref(library, name):
    report = blame("--", library, name)
    first, *rest = report["objects"]
    assert (first["serial"], site_of(first)) == (7, line_of("library.c", f"fault: {name}"))
    assert [fault["kind"] for fault in rest] == ["held"] * (first["class"] == "LibBook")
    assert report["gaps"] == 0


@pytest.mark.parametrize("name", ["idle", "thread"])
def test_blame_cannot_tell_apart_references_that_were_all_handed_to_glib(library, name):
    (fault,) = blame("--refs", "LibBook", "--", library, name)["objects"]
    assert (fault["serial"], fault["balance"], fault["certain"]) == (7, 1, False)
    assert len(fault["suspects"]) > 1


@pytest.mark.parametrize(("name", "cause"), [("shelf", "GListStore"), ("parts", "GFileInfo")])
def test_a_leaked_object_comes_before_those_that_it_keeps(library, name, cause):
    first, *rest = blame("--", library, name)["objects"]
    assert first["class"] == cause
    assert rest


def test_a_change_that_bypasses_the_hooks_is_reported(library):
    (fault,) = blame("--refs", "LibBook", "--", library, "unseen")["objects"]
    assert (fault["serial"], fault["adds_up"], fault["balance"]) == (7, False, 1)


def test_libgobject_may_come_by_dlopen(tmp_path):
    plugin = build_unmodified(tmp_path, "library.c", "-shared", "-fPIC")
    host = build_unmodified(tmp_path, "plugin_host.c", "-Wl,--as-needed")
    assert "gobject" not in run("ldd", host).stdout
    (fault,) = blame("--refs", "Lib*", "--", host, plugin, "weak")["objects"]
    assert site_of(fault) == line_of("library.c", "fault: weak")


@pytest.mark.parametrize("mode", ["plain", "fork"])
def test_a_shared_ptr_is_watched(shared, mode):
    report = blame("--watch", line_of("shared.cpp", "site: texture"), "--", shared, mode)
    (fault,) = report["objects"]
    assert (fault["serial"], site_of(fault)) == (7, line_of("shared.cpp", "fault: draw"))
    assert (report["total"], report["gaps"]) == (10, 0)
    assert "1 traps" in report["said"]


def test_earlier_and_later_threads_are_watched(shared):
    (fault,) = blame("--watch", "Load", "--", shared, "threads")["objects"]
    assert (fault["balance"], fault["adds_up"]) == (1, True)


def test_any_counter_is_watched_by_its_offset(shared):
    site = line_of("shared.cpp", "site: node")
    (fault,) = blame("--watch", site, "--watch-offset", "32", "--", shared, "nodes")["objects"]
    assert (fault["serial"], site_of(fault)) == (5, line_of("shared.cpp", "fault: node"))


def test_a_gobject_is_watched(library):
    site = line_of("library.c", "fault: new")
    (fault,) = blame("--watch", site, "--objects", "5-7", "--", library, "weak")["objects"]
    assert (fault["serial"], fault["balance"], fault["adds_up"]) == (7, 1, True)


def test_a_wrong_site_gets_the_right_ones(shared):
    blame("--watch", "Load", "--", shared, "correct", status=0)
    for site, hint in (("Nodes", "--watch-offset"), ("shared.cpp:1", "nothing to watch")):
        said = run(PIKES, "refs", "blame", "--watch", site, "--", shared, "nodes", status=1).stderr
        assert hint in said
        assert line_of("shared.cpp", "site: texture") in said


def test_refused_watchpoints_are_an_error(tmp_path):
    strict = build(tmp_path / "strict", "refuse_calls.c")
    result = run(strict, PIKES, "record", "--watch", "f", "--", "true", status=1, cwd=tmp_path)
    assert "watchpoints are refused" in result.stderr


def test_the_manuals_commands_print_what_it_shows(folder, library, shared):
    blame("--watch", "Load", "--", shared)
    build(folder / "editor", ROOT / "examples/refs/editor.cpp")
    recording = page("reference/refs.md").split("## Firefox's logs")[0]
    steps = re.findall(r"^\$ (.*)\n([^$`].*)?", recording, re.M)
    assert len(steps) == 8
    environment = os.environ | {"PATH": f"{PIKES.parent}:{os.environ['PATH']}"}
    for command, shown in steps:
        result = run("sh", "-c", command, status=None, cwd=folder, env=environment)
        assert result.returncode in (0, 3)
        assert shown in result.stdout + result.stderr, command
