"""Each folder includes and links only what a table allows, and only a source names its tables."""

import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
from harness import BUILD, ROOT, pikes, run

SRC = ROOT / "src"

# An entry is the start of a path under src/. * is any one name, and OWN the file's own source.
INLINE = "base/bytes.h base/cleanup.h base/glob.h base/linux.h base/macros.h"  # need no library
LAYOUTS = "sources/*/events.h"
RUNTIME = f"{INLINE} {LAYOUTS} wire/ unwind/ runtime/"
READER = f"{LAYOUTS} base/ wire/ schema/ unwind/ symbols/ trace/"
RECORDER = f"{READER} record/"
QUERY = f"{READER} query/ sources/source.h sources/list.c"
OUTPUT = f"{QUERY} output/"
VIEWER = f"{OUTPUT} record/ viewer/"
CLI = f"{VIEWER} cli/"

# What the files of each folder may include and link. The first row that fits a file counts.
ALLOWED = {
    "base/": "base/",
    # These run inside traced programs, and so need only libc.
    "wire/": f"{INLINE} {LAYOUTS} wire/",
    "unwind/": f"{INLINE} wire/ unwind/",
    "runtime/": RUNTIME,
    "win/provider/": f"{RUNTIME} win/provider/",
    "agent/": f"{RUNTIME} agent/",
    "sources/*/events.h": f"{INLINE} wire/ OWN/wire/",
    "sources/*/wire/": f"{INLINE} wire/ unwind/thunks.h OWN/events.h OWN/wire/",
    "sources/*/runtime/": f"{RUNTIME} OWN/wire/ OWN/runtime/",
    "sources/*/agent/": f"{RUNTIME} agent/ OWN/wire/ OWN/runtime/ OWN/agent/",
    # These make up libpikes-read too.
    "schema/": f"{LAYOUTS} base/ wire/ schema/",
    "symbols/": "base/ schema/ unwind/ wire/maps. symbols/",
    "trace/": READER,
    # It tries a running process's seccomp filters as the runtime tries a new one.
    "record/join/filters": f"{RECORDER} runtime/sandbox/filter.",
    "record/": RECORDER,
    "win/": f"{RECORDER} win/",
    # These are only in the tool.
    # SQL's rows are the typed rows of the sqlite and parquet exports.
    "query/sql/": f"{QUERY} output/relation output/datum.h output/event_text. output/stack_keys.",
    "query/": QUERY,
    "output/sessions": f"{OUTPUT} record/",
    "output/": OUTPUT,
    "viewer/editor/": f"{VIEWER} runtime/",  # it writes sample events, as a program would
    "viewer/": VIEWER,
    "cli/": CLI,
    "sources/source.h": "base/",
    "sources/list.c": "sources/source.h sources/*/source.c",
    # --watch tells a program's own frames as the reports do.
    "sources/refs/probe/": f"{RECORDER} query/own_frames. OWN/wire/ OWN/probe/",
    # A scan for leaks must know a stack of pikes' own when it meets one.
    "sources/*/probe/": f"{RECORDER} runtime/side_call.h OWN/wire/ OWN/probe/ OWN/tables/",
    "sources/*/tables/": f"{QUERY} OWN/wire/ OWN/tables/",
    "sources/*/output/": f"{OUTPUT} OWN/wire/ OWN/tables/ OWN/output/",
    "sources/*/viewer/": f"{VIEWER} OWN/wire/ OWN/tables/ OWN/output/ OWN/viewer/",
    "sources/*/commands/": f"{CLI} OWN/wire/ OWN/probe/ OWN/tables/ OWN/output/ OWN/commands/",
    "sources/*/source.c": f"{CLI} OWN/",
}

# What a source takes from another.
BORROWED = {
    "sources/memory/tables/": "sources/heap/tables/",  # the live blocks, to lay over the pages
    "sources/cpu/probe/probe.": "sources/waits/probe/",  # it chooses how wakers are found
    "sources/cpu/": "sources/syscalls/wire/signatures.",  # the names of calls
    "sources/events/tables/": "sources/calls/tables/",  # a timed call is a region
    "sources/waits/": "sources/cpu/tables/",  # one probe records both
}

# Where a table's name is a word for something else.
OTHER_MEANINGS = {
    "cli/core/session_sources.c": {"memory"},  # the option that a session has a use of its own for
    "query/filter/parse.c": {"cpu"},  # the column
    "query/table/columns.c": {"cpu"},
    "query/summary/words.c": {"processes"},  # in a sentence
    "output/sessions_json.c": {"events", "memory"},  # a count, and a session's mode
    "cli/commands/session_start.c": {"memory"},  # the mode
    "viewer/page/editor/form.js": {"faults"},  # those of a manifest
    "viewer/page/tabs/table_tab.js": {"cpu"},  # the column
    "viewer/page/tabs/events_tab.js": {"events"},  # the tab
    "viewer/server/routes.c": {"events"},  # the route
}


def is_under(path, starts):
    return re.match("|".join(starts.replace(".", r"\.").replace("*", "[^/]*").split()), path)


@cache
def allowed_for(path):
    rows = [row for folder, row in ALLOWED.items() if is_under(path, folder)]
    assert rows, f"{path} is in no folder of the table"
    borrowed = [row for folder, row in BORROWED.items() if is_under(path, folder)]
    starts = " ".join([rows[0], *borrowed])
    return starts.replace("OWN", "/".join(path.split("/")[:2]))


@cache
def may_use(user, used):
    return is_under(used, allowed_for(user))


def files(*suffixes):
    paths = [path for path in sorted(SRC.rglob("*")) if path.suffix in suffixes]
    return {str(path.relative_to(SRC)): path.read_text() for path in paths}


def test_every_file_is_in_a_folder_of_the_table():
    assert all(allowed_for(name) for name in files(".c", ".h"))


def test_a_folder_includes_only_what_it_may():
    found = [
        (name, header)
        for name, text in files(".c", ".h").items()
        for header in re.findall(r'^#include "(.+)"', text, re.M)
    ]
    assert found
    assert [pair for pair in found if not may_use(*pair)] == []


def built_objects():
    """The file under src/ that each object was made from."""
    objects = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if SRC in Path(entry["file"]).resolve().parents:
            output = Path(entry["directory"], re.search(r" -o (\S+)", entry["command"])[1])
            objects[str(output)] = str(Path(entry["file"]).resolve().relative_to(SRC))
    return objects


@pytest.mark.release_only
def test_a_folder_links_only_what_it_may():
    objects = built_objects()
    defined, needed = defaultdict(set), []
    for line in run("nm", "--print-file-name", "-gP", *objects).stdout.splitlines():
        path, symbol, kind = re.match(r"(.*): (\S+) (\w)", line).groups()
        # A weak reference is a hook that a higher folder may fill in.
        if kind == "U":
            needed.append((objects[path], symbol))
        elif kind not in "wv":
            defined[symbol].add(objects[path])
    # The agents stand in for functions of libc, which everything may call.
    libc = re.search(r"\S+/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    standard = set(re.findall(r"^(\w+)", run("nm", "-DP", "--defined-only", libc).stdout, re.M))
    used = [
        (name, symbol) for name, symbol in needed if symbol in defined and symbol not in standard
    ]
    assert used
    assert [
        (name, symbol, *defined[symbol])
        for name, symbol in used
        if not any(may_use(name, owner) for owner in defined[symbol])
    ] == []


@pytest.mark.release_only
def test_code_in_traced_programs_needs_only_libc():
    agents = list((BUILD / "agents").glob("*.so"))
    assert agents
    for library in BUILD / "libpikes.so", *agents:
        libraries = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", library).stdout)
        assert all(re.match(r"lib(c|dl|pthread|rt)\.|ld-linux", name) for name in libraries)
        symbols = re.findall(r" U (\S+)", run("nm", "-D", library).stdout)
        assert [symbol for symbol in symbols if "@GLIBC_" not in symbol] == [], library


def test_public_headers_include_no_private_ones():
    for path in (ROOT / "include").rglob("*.h"):
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M):
            assert (path.parent / name).exists(), f"{path} includes {name}"


def test_only_commands_print_or_exit():
    pattern = re.compile(r"(?<![\w.>])(printf|puts|putchar|perror|exit|abort)\(|\bstd(out|err)\b")
    for name, text in files(".c").items():
        code = re.sub(r'/\*.*?\*/|"(\\.|[^"\\\n])*"', "", text, flags=re.S)
        # win/compat is the calling program's own printf.
        may_print = is_under(name, "cli/ sources/*/commands/ win/compat/")
        assert may_print or not pattern.search(code), name


def test_only_a_source_names_its_tables():
    """The folders below query/ cannot reach a table, so their words name none."""
    offered = pikes("complete", "report", "--table", "").stdout.splitlines()[1:]
    tables = "|".join(line.split("\t")[0] for line in offered)
    assert "|" in tables
    mention = re.compile(
        rf"""["'`]({tables})["'`]|\btables\??\.({tables})\b|\btable_({tables})\b"""
    )
    comment_or_json_key = re.compile(r'/\*.*?\*/|\b(put|json)_\w+\([^,()]+,\s*"\w+"', re.S)
    found = set()
    for name, text in files(".c", ".h", ".js", ".html").items():
        if is_under(name, "query/ output/ viewer/ cli/"):
            named = {"".join(match) for match in mention.findall(comment_or_json_key.sub("", text))}
            found |= {(name, table) for table in named - OTHER_MEANINGS.get(name, set())}
    assert sorted(found) == []
