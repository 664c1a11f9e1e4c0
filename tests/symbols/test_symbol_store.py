"""Finding Windows symbols in folders, stores and a server on the loopback interface."""

import ctypes.util
import http.server
import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from harness import BUILD, pikes, run
from manual import blocks
from windows_images import Library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library"))


@pytest.fixture
def server(monkeypatch):
    """`answers` maps a path to a body, a status or a path to redirect to."""
    if not (ctypes.util.find_library("curl") or ctypes.util.find_library("curl-gnutls")):
        pytest.skip("libcurl is not installed")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("caches"))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            mock.asked.append(self.path)
            answer = mock.answers.get(self.path, 404)
            body = answer if isinstance(answer, bytes) else b""
            self.send_response({bytes: 200, str: 302}.get(type(answer), answer))
            if isinstance(answer, str):
                self.send_header("Location", answer)
            self.send_header("Content-Length", str(len(body) + mock.missing_bytes))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.answers, mock.asked, mock.missing_bytes = {}, [], 0
        mock.url = f"http://127.0.0.1:{mock.server_port}/store"
        thread = threading.Thread(target=mock.serve_forever, args=(0.01,))
        thread.start()
        yield mock
        mock.shutdown()
        thread.join()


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
    assert server.asked[1:] == [f"/store/Shop.DLL/{library.dll_key}/Shop.DLL"]


@pytest.mark.parametrize(
    ("answer", "missing_bytes", "warning"),
    [
        (b"<html>", 0, "shop.pdb: it is not a PDB file"),
        (500, 0, "status 500; this server is not asked again"),
        (b"half", 100, "this server is not asked again"),
    ],
)
def test_a_bad_download_is_told_and_not_kept(library, server, answer, missing_bytes, warning):
    server.answers[f"/store/shop.pdb/{library.pdb_key}/shop.pdb"] = answer
    server.missing_bytes = missing_bytes
    name, warnings = look_up(library, f"srv*cache*{server.url}")
    assert name is None and warning in warnings and server.url in warnings
    assert not files("cache") and len(server.asked) == (1 if "again" in warning else 2)
