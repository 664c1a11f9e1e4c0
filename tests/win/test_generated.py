"""What the macros of a generated header do at run time, alone and across files and libraries."""

from pathlib import Path

import pytest
from harness import PROGRAMS, build, events, info, pikes, run
from providers import GUID, compile_manifest, recorded_events

MANIFEST = PROGRAMS / "win" / "app.man"


@pytest.fixture(scope="module")
def macros(tmp_path_factory):
    folder = tmp_path_factory.mktemp("macros")
    pikes("manifest", "compile", MANIFEST, "-o", folder)
    return build(folder / "macros", "win/macros.c", flags=[f"-I{folder}"])


def texts(found):
    return [event["fields"]["text"] for event in found]


def output_with(program, provider):
    return pikes("record", "-o", "t.pikes", "--provider", provider, "--", program, "state").stdout


def test_arguments_are_evaluated_only_for_wanted_events_and_no_thread_is_started(macros):
    off = "enabled=0 level=0 any=0 notes=0 details=0 threads=1\n"
    assert run(macros, "state").stdout == off
    assert output_with(macros, "Another") == off
    assert (
        output_with(macros, "Test-App:3:4")
        == "enabled=1 level=4 any=3 notes=1 details=0 threads=1\n"
    )
    assert (
        output_with(macros, f"{GUID}:2:5")
        == "enabled=1 level=5 any=2 notes=0 details=1 threads=1\n"
    )
    assert texts(events("t.pikes")) == ["detail"]


def test_a_private_callback_is_called_and_can_write():
    compile_manifest(MANIFEST)
    program = build("macros", "win/macros.c", flags=["-I.", "-DWITH_CALLBACK"])
    output_with(program, "Test-App:1:4")
    assert [event["message"] for event in events("t.pikes")] == ["callback #401", "note #1"]


def test_registering_and_unregistering_in_any_order(macros):
    found = recorded_events(macros, "lifetime")
    assert texts(found) == ["once", "plain", "again", "spelled out", "by guid"]
    assert [event["provider_guid"][:8] for event in found[-2:]] == [GUID[:8], "11111111"]


def test_threads_that_register_together_lose_nothing(macros):
    assert len(recorded_events(macros, "threads")) == 200


def test_an_event_that_is_too_large_is_refused_and_counted(macros):
    assert [event["fields"]["size"] for event in recorded_events(macros, "limits")] == [65531]
    assert info("t.pikes")["lost"] == 2


@pytest.mark.parametrize("flags", [[], ["-fshort-wchar"]])
def test_null_pointers_and_wide_strings(flags):
    compile_manifest(MANIFEST)
    nulls, wide, string = recorded_events(
        build("macros", "win/macros.c", flags=["-I.", *flags]), "pointers"
    )
    zeros = "00000000-0000-0000-0000-000000000000"
    assert list(nulls["fields"].values()) == ["NULL", "NULL", zeros, "S-0-0", [0, 0]]
    assert list(wide["fields"].values())[:3] == ["", "café 😀", GUID]
    assert string["message"] == "café"


def build_part(name, language):
    source = Path(f"{name}.{language}").resolve()
    source.write_text(f'#define PART {name}\n#include "{PROGRAMS}/win/part.c"\n')
    flags = ["-I.", "-fPIC", "-c", "-Wno-unused-command-line-argument"]
    return build(f"{name}.o", source, flags=flags)


def test_each_module_has_one_provider_however_many_files_include_the_header():
    compile_manifest(MANIFEST)
    plugin = ["-I.", "-fPIC", "-shared"]
    one = build("libone.so", "win/plugin.c", build_part("in_one", "c"), flags=plugin)
    two = build("libtwo.so", build_part("in_two", "cpp"), flags=plugin)
    Path("main.c").write_text("""
        #include "app.h"
        typedef const void *part(const char *);
        part a, b, c, in_one, in_two;
        int uses_libc(void);
        int main(void)
        {
            in_one("one");
            a("main is not registered");
            EventRegisterTest_App();
            in_two("two is not registered");
            return a("a") != &Note || b("b") != &Note || c("c") != &Note || uses_libc();
        }""")
    # The manifest has an event whose symbol is uname.
    Path("libc.c").write_text("""
        #include <sys/utsname.h>
        int uses_libc(void) { struct utsname name; return uname(&name); }""")
    parts = [build_part("a", "c"), build_part("b", "cpp"), build_part("c", "cpp")]
    sources = [Path(name).resolve() for name in ("main.c", "libc.c")]
    program = build("main", *sources, *parts, one, two, flags=["-I.", "-lstdc++"])
    assert texts(recorded_events(program)) == ["loaded", "one", "a", "b", "c", "unloading"]
    assert program.read_bytes().count(b"%1 #%2") == 1
    assert "Note" not in run("nm", "-D", one).stdout


def test_a_plugin_may_be_unloaded_without_unregistering():
    compile_manifest(MANIFEST)
    plugin = build("plugin.so", "win/plugin.c", flags=["-I.", "-fPIC", "-shared"])
    found = recorded_events(build("host", "win/host.c"), plugin)
    assert texts(found) == ["loaded", "unloading"] * 2100 + ["after"]
