"""Installing manifests, and what programs then log."""

import contextlib
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import ROOT, build, events, pikes, run
from shop import (  # noqa: F401
    SALES,
    channels,
    entries,
    install,
    numbers,
    obey,
    say,
    segments,
    shop_program,
    started,
)


def messages(channel):
    return [entry["message"] for entry in entries(channel)]


def test_nothing_is_written_until_the_manifest_is_installed(shop):
    assert obey(shop, "ask 0", "sell 3", "step 1") == [0, 0, 0]
    assert not Path(".data").exists()
    assert entries("Application") == []


@pytest.mark.parametrize("scope", [(), ("--system",)])
@pytest.mark.parametrize("death", [signal.SIGABRT, signal.SIGKILL])
def test_an_error_is_logged_before_the_program_dies(shop, scope, death):
    assert "Installed Shop" in install(*scope)
    obey(shop, f"die {death.value}", status=-death)
    [entry] = entries("application")
    assert entry["message"] == f"Failed {death.value}: giving up"
    assert (entry["provider"], entry["event"], entry["level"]) == ("Shop", "Failed", 2)


def test_changes_reach_a_running_program(shop):
    with started(shop) as program:
        assert (say(program, "listen 0"), say(program, "sell 1")) == (0, 0)
        install()
        assert (say(program, "listen 0"), say(program, "ask 0")) == (0x1C, 100)
        assert (say(program, "sell 1"), say(program, "step 1")) == (0, 0)
        pikes("log", "Shop/Debug", "--enable")
        assert (say(program, "listen 0"), say(program, "step 2")) == (0x1E, 1)
        pikes("log", "Shop/Debug", "--disable")
        assert (say(program, "ask 0"), say(program, "step 3")) == (100, 1)
        assert "Uninstalled Shop" in pikes("manifest", "uninstall", "shop.man").stdout
        assert (say(program, "listen 0"), say(program, "sell 1"), say(program, "ask 0")) == (0,) * 3
    assert (numbers(SALES), numbers("Shop/Debug")) == ([0], [2])


def test_a_session_and_a_log_both_get_every_event(shop):
    install()
    pikes("record", "--", shop, input="sell 50\nplain 1\nstep 1\n")
    assert numbers(SALES) == list(range(50))
    assert len(events("trace.pikes")) == 52
    assert numbers("Shop/Debug") == []


def test_a_program_logs_with_no_usable_runtime_directory(shop, monkeypatch):
    install()
    monkeypatch.setenv("PIKES_RUNTIME_DIR", str(Path("shop.man").resolve()))
    assert obey(shop, "listen 0", "ask 0", "sell 2", "step 1") == [0x1C, 100, 0, 0]
    assert numbers(SALES) == [0, 1]


def test_entries_keep_their_schema_through_upgrade_and_removal(shop):
    bare = build("bare", "channels/bare.c")
    install()
    run(bare)
    assert "Upgraded" in install(message=("Failed %1: %2", "Broke %2"))
    run(bare)
    obey(shop, "fail 1")
    pikes("manifest", "uninstall", "shop")
    assert json.loads(pikes("manifest", "list", "--format", "json").stdout) == {"providers": []}
    assert messages("Application") == ["Failed 5: bare", "Broke bare", "Failed 1: two\nlines"]
    assert entries("Application")[0]["activity_id"].startswith("00000007-")


def test_an_installed_manifest_decodes_a_trace_without_a_schema():
    pikes("record", "--", build("bare", "channels/bare.c"))
    assert "payload" in events("trace.pikes")[0]
    install()
    assert events("trace.pikes")[0]["message"] == "Failed 5: bare"


def test_an_upgrade_keeps_chosen_settings_and_takes_the_rest():
    sized = (
        '"Operational"/>',
        '"Operational"><logging><maxSize>2097152</maxSize></logging></channel>',
    )
    install()
    pikes("log", "Shop/Debug", "--enable", "--max-size", "1M")
    install(size=sized)
    now = channels()
    assert (now["Shop/Debug"]["enabled"], now["Shop/Debug"]["max_size"]) == (True, 1 << 20)
    assert now[SALES]["max_size"] == 2 << 20


def test_an_upgrade_that_renumbers_a_channel_is_refused():
    install()
    first = '<channel name="Shop/Operational"'
    added = '<channel name="Shop/New" chid="new" type="Operational"/>' + first
    Path("shop.man").write_text(Path("shop.man").read_text().replace(first, added))
    assert "wrong log" in pikes("manifest", "install", "shop.man", status=1).stderr
    pikes("manifest", "uninstall", "shop")
    pikes("manifest", "install", "shop.man")


def test_providers_share_a_channel_and_its_settings():
    install()
    pikes("log", "Application", "--disable")
    assert "Application (Admin): off" in install(guid=("0a1b2c3d", "0a1b2c3e"))


@pytest.mark.parametrize("name", ["../../../escape", "..", "é " * 80 + "x"])
def test_a_channel_name_stays_inside_the_folder(shop, name):
    install(name=(SALES, name))
    obey(shop, "sell 1")
    assert numbers(name) == [0]
    assert segments()[0].parent.parent == Path(f".data/logs/{os.geteuid()}")


def test_a_user_whose_shared_folder_is_taken_logs_at_home(shop):
    install("--system")
    Path("elsewhere").mkdir()
    Path(f".data/system/logs/{os.geteuid()}").symlink_to(Path("elsewhere").resolve())
    obey(shop, "sell 1")
    assert numbers(SALES) == [0]
    assert not os.listdir("elsewhere")


@contextlib.contextmanager
def shut_out(program):
    """The program cannot enter the data directory, as after a change of user."""
    is_root = os.geteuid() == 0
    Path(".data").chmod(0o700 if is_root else 0)
    try:
        assert not is_root or say(program, "become 64001") == 0
        yield
        assert not is_root or say(program, "become 0") == 0
    finally:
        Path(".data").chmod(0o700)


def test_writes_fail_and_are_counted_while_the_log_is_out_of_reach(shop):
    assert ("changes its user" in install()) == (os.geteuid() == 0)
    with started(shop) as program:
        assert say(program, "sell 1") == 0
        with shut_out(program):
            assert say(program, "sell 2") == 2
        assert say(program, "sell 1") == 0
    assert (numbers(SALES), channels()[SALES]["dropped"]) == ([0, 3], 2)


def test_mistakes_are_named():
    Path("bad.man").write_text("<instrumentationManifest>")
    assert "not installed" in pikes("manifest", "install", "bad.man", status=1).stderr
    assert "not installed" in pikes("manifest", "uninstall", "Shop", status=1).stderr
    install()
    assert 'did you mean "Shop/Debug"' in pikes("log", "Shop/Debg", status=1).stderr
    assert "64K" in pikes("log", SALES, "--max-size", "1K", status=2).stderr
    assert "--clear needs a channel" in pikes("log", "--clear", status=2).stderr


def test_the_first_stored_formats_still_open(shop):
    stored = ROOT / "tests" / "data" / "log-1"
    assert [event["message"] for event in events(stored)] == ["Failed 7: two\nlines"]
    shutil.copytree(ROOT / "tests" / "data" / "installed-1", ".data/providers")
    assert "Shop/Debug: off" in pikes("manifest", "list").stdout
    obey(shop, "sell 1")
    assert messages(SALES) == ["Sold 0"]
