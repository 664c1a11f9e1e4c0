"""Finding Windows symbols in folders, stores and a server on the loopback interface."""

import json
import os
import shutil
import struct
import zipfile
from pathlib import Path

import pytest
import windows_images
from harness import BUILD, corpus, events, pikes, run, sql
from manual import blocks
from windows_images import Library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library"))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("caches"))
    with windows_images.symbol_server() as mock:
        yield mock


def look_up(library, *paths, **changes):
    """The name of a function that is not exported, and the warnings."""
    trace = library.trace([library.functions["hidden"].start], **changes)
    options = [f"--symbols={path}" for path in paths]
    result = pikes("dump", trace, "--format=jsonl", "--where", "opcode == 46", *options)
    return json.loads(result.stdout)["stack"][0]["function"], result.stderr


def place(file, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, path)


def files(folder):
    return [str(path) for path in Path(folder).rglob("*") if path.is_file()]


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    "layout",
    ["", "shop.pdb/{}/", "sh/shop.pdb/{}/", "symbols/shop.pdb/{}/", "dll/"],
)
def test_every_layout_is_found_in_any_letter_case(library, layout, spell):
    place(library.pdb, "my symbols/" + spell(layout.format(library.pdb_key) + "shop.pdb"))
    assert look_up(library, "my symbols") == ("hidden", "")


def test_images_are_found_in_a_store(library):
    place(library.dll, f"store/shop.dll/{library.dll_key}/shop.dll")
    assert look_up(library, "store") == (f"Shop.DLL+{library.functions['hidden'].start:#x}", "")


def test_a_file_may_be_named_itself(library):
    assert look_up(library, library.pdb) == ("hidden", "")


@pytest.mark.parametrize(
    "text",
    [
        "store/",
        r'C:\Windows\Symbols; ;"store" ;',
        "SRV*store",
        "srv*near*store",
        "cache*store",
        "symsrv*symsrv.dll*store",
    ],
)
@pytest.mark.parametrize("variable", ["_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH"])
def test_the_environment_gives_paths(library, monkeypatch, variable, text):
    place(library.pdb, f"store/shop.pdb/{library.pdb_key}/shop.pdb")
    monkeypatch.setenv(variable, text)
    assert look_up(library) == ("hidden", "")


def test_the_manuals_commands_name_the_frames(library, monkeypatch):
    place(library.pdb, "out/shop.pdb")
    os.rename(library.trace([library.functions["hidden"].start]), "profile.etl")
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    [block] = [block for block in blocks("windows-traces.md") if "--symbols" in block]
    assert run("sh", "-ec", block).stdout.count("hidden") == 2


def test_a_wrong_file_does_not_hide_the_right_one(library):
    place(library.dll, "first/shop.pdb")
    assert look_up(library, "first", library.pdb.parent) == ("hidden", "")


@pytest.mark.parametrize("name", ["../shop.pdb", r"..\shop.pdb", "..", "", "x" * 5000])
def test_a_name_from_the_trace_stays_inside_the_folder(library, name):
    place(library.pdb, "shop.pdb")
    os.mkdir("empty")
    assert look_up(library, "empty", pdb_path=name) == (None, "")


@pytest.mark.parametrize(
    ("text", "cache"),
    [
        ("srv*my cache*{}/", "my cache"),
        ("cache*shared;srv*{}", "shared"),
        ("srv*{}", "caches/pikes/symbols"),
        ("srv**{}", "caches/pikes/symbols"),
        (r"srv*C:\Symbols*{}", "caches/pikes/symbols"),
    ],
)
def test_a_download_is_kept_in_the_cache(library, server, text, cache):
    path = f"a%20b%2B.pdb/{library.pdb_key}/a%20b%2B.pdb"
    server.answers = {f"/store/{path}": "/blob", "/blob": library.pdb.read_bytes()}
    for _ in range(2):
        assert look_up(library, text.format(server.url), pdb_path="a b+.pdb") == ("hidden", "")
    assert server.asked == [f"/store/{path}", "/blob"]
    assert files(cache) == [f"{cache}/a b+.pdb/{library.pdb_key}/a b+.pdb"]


def test_a_server_is_not_asked_for_what_is_here(library, server):
    assert look_up(library, f"srv*cache*{server.url}", library.pdb.parent) == ("hidden", "")
    assert not server.asked


def test_a_server_without_the_pdb_is_asked_for_the_image(library, server):
    assert look_up(library, f"srv*cache*{server.url}") == (None, "")
    assert server.asked == [
        *(
            f"/store/shop.pdb/{library.pdb_key}/{name}"
            for name in ("shop.pdb", "shop.pd_", "file.ptr")
        ),
        *(
            f"/store/Shop.DLL/{library.dll_key}/{name}"
            for name in ("Shop.DLL", "Shop.DL_", "file.ptr")
        ),
    ]


@pytest.mark.parametrize(
    ("answer", "missing_bytes", "warning"),
    [
        (b"<html>", 0, "shop.pdb: it is not a PDB file"),
        (500, 0, "shop.pdb: the server answered with status 500\n"),
        (b"half", 100, "shop.pdb: Transferred a partial file"),
    ],
)
def test_a_bad_download_is_told_and_not_kept(library, server, answer, missing_bytes, warning):
    server.answers[f"/store/shop.pdb/{library.pdb_key}/shop.pdb"] = answer
    server.missing_bytes = missing_bytes
    name, warnings = look_up(library, f"srv*cache*{server.url}")
    assert name is None and warning in warnings and server.url in warnings
    assert not files("cache") and server.asked[-1].startswith("/store/Shop.DLL/")


def test_a_passing_failure_is_tried_again(library, server):
    server.answers[f"/store/shop.pdb/{library.pdb_key}/shop.pdb"] = [503, library.pdb.read_bytes()]
    assert look_up(library, f"srv*cache*{server.url}") == ("hidden", "")


@pytest.mark.release_only
def test_a_server_that_fails_for_three_files_in_a_row_is_left_alone(library, server):
    server.otherwise = 503
    traces = []
    for age in range(1, 4):
        traces.append(Path(library.trace([0x1000], age=age)).rename(f"{age}.etl"))
    result = pikes("dump", *traces, "--symbols", f"srv*cache*{server.url}")
    assert result.stderr.count("status 503") == 3 and result.stderr.count("not asked again") == 1
    assert len(server.asked) == 9


def test_a_refusal_is_told_once(library, server):
    server.otherwise = 403
    name, warnings = look_up(library, f"srv*cache*{server.url}")
    assert name is None and warnings.count("shop.pdb: the server refused access") == 1
    assert warnings.count("\n") == 1
    packed = windows_images.cabinet(library.pdb.read_bytes())
    server.answers[f"/store/shop.pdb/{library.pdb_key}/shop.pd_"] = packed
    assert look_up(library, f"srv*cache*{server.url}") == ("hidden", "")


def test_a_compressed_file_is_expanded(library, server):
    path = f"store/shop.pdb/{library.pdb_key}/shop.pd_"
    packed = windows_images.cabinet(library.pdb.read_bytes())
    server.answers[f"/{path}"] = packed[:-100]
    name, warnings = look_up(library, f"srv*cache*{server.url}")
    assert name is None and "shop.pd_: it is not a cabinet, or is damaged" in warnings
    server.answers[f"/{path}"] = packed
    assert look_up(library, f"srv*cache*{server.url}") == ("hidden", "")
    assert files("cache") == [f"cache/shop.pdb/{library.pdb_key}/shop.pdb"]
    Path(path).parent.mkdir(parents=True)
    Path(path).write_bytes(packed)
    assert look_up(library, "store") == ("hidden", "")


def test_a_servers_pointer_is_followed_only_on_that_server(library, server):
    pointer = f"/store/shop.pdb/{library.pdb_key}/file.ptr"
    with windows_images.symbol_server() as other:
        server.answers["/store/a"] = other.answers["/store/a"] = library.pdb.read_bytes()
        for text in (f"PATH:{library.pdb}", f"PATH:{other.url}/a", r"\\share\a", "MSG: gone"):
            server.answers[pointer] = text.encode()
            name, warnings = look_up(library, f"srv*cache*{server.url}")
            assert name is None and text.removeprefix("PATH:") in warnings
        assert not other.asked
    server.answers[pointer] = f"PATH:{server.url}/a\r\n".encode()
    assert look_up(library, f"srv*cache*{server.url}") == ("hidden", "")


def test_a_store_on_this_machine_may_point_to_a_file(library):
    pointer = Path(f"store/shop.pdb/{library.pdb_key}/file.ptr")
    pointer.parent.mkdir(parents=True)
    pointer.write_text(f"PATH:{library.pdb}")
    assert look_up(library, "store") == ("hidden", "")


def test_a_pdb_in_the_traces_archive_needs_no_option(library):
    with zipfile.ZipFile("t.etl.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(library.pdb, f"symbols\\shop.pdb\\{library.pdb_key}\\Shop.pdb")
        archive.writestr("other/shop.pdb", "of another build")
        archive.write(library.trace([library.functions["hidden"].start]))
    (sample,) = events("t.etl.zip", "--where", "opcode == 46")
    assert sample["stack"][0]["function"] == "hidden"


def test_a_pdb_with_no_section_headers_is_laid_out_by_its_sizes(library):
    streams = windows_images.read_streams(library.pdb)
    dbi = streams[windows_images.DBI]
    extras = len(dbi) - struct.unpack_from("<I", dbi, 48)[0]
    struct.pack_into("<H", dbi, extras + 10, 0xFFFF)
    Path("shop.pdb").write_bytes(windows_images.pack_streams(streams))
    assert look_up(library, "shop.pdb") == ("hidden", "")
    name, warnings = look_up(library, "shop.pdb", size=library.size + 0x100000)
    assert name is None and "do not add up to the image" in warnings


@pytest.mark.release_only
def test_ngen_frames_get_their_names_from_the_archive():
    query = "select function, count(*) from frames where module like '%.ni.dll' group by 1"
    names = dict(sql(query, corpus("ngen/net.4.5.x86.etl.zip")))
    assert None not in names and "System.Reflection.Assembly.LoadFrom(System.String)" in names
