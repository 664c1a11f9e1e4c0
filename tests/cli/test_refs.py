"""pikes refs reads every form of Firefox's logs, and does what Firefox's scripts do."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import histories
import pytest
from harness import PIKES, PROGRAMS, ROOT, build, pikes, run
from manual import page, save_files


def log_entry(header, *frames):
    """The frames are innermost first."""
    return f"\n{header}\n" + "".join(f"#{n:02}: {frame}\n" for n, frame in enumerate(frames, 1))


def refs(command, text, *options, status=None):
    Path("a.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    return pikes("refs", command, "a.log", *options, status=status)


def tree(text, *options):
    return refs("tree", text, *options, status=0).stdout.splitlines()


FOO = "<Foo> 0x00253ab0 1"
WORK = "DoSomethingWithFooAndReturnItToo"
BORN = log_entry(f"{FOO} AddRef 1", "NS_NewFoo", WORK, "main")
LEAKY = BORN + log_entry(f"{FOO} AddRef 2", WORK, "main") + log_entry(f"{FOO} Release 1", "main")
LEAKY_TREE = [".root: bal=1", "  main: bal=1", f"    {WORK}: bal=2", "      NS_NewFoo: bal=1"]


def test_the_classic_example_gives_its_two_trees():
    assert tree(LEAKY, "--object", "0x00253ab0") == LEAKY_TREE
    fixed = tree(BORN + log_entry(f"{FOO} Release 0", "main"), "--object", "Foo:1")
    assert fixed == [".root: bal=0", "  main: bal=0", f"    {WORK}: bal=1", LEAKY_TREE[3]]
    assert refs("leakers", LEAKY, status=3).stdout == "0x00253ab0 (1) @ Foo\n"
    assert refs("blame", LEAKY, status=3).stdout.splitlines()[1].strip() == WORK


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.lstrip().encode("utf-8-sig"),
    "utf-16": lambda text: text.lstrip().replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "utf-16 in pieces": lambda text: ("😀" * 100_000 + text).encode("utf-16"),
    "utf-16 cut short": lambda text: text.encode("utf-16") + b"<",
    "no blank lines": lambda text: text.replace("\n\n", "\n").strip(),
    "no numbers": lambda text: re.sub(r"#\d+: ", "", text),
    "windows": lambda text: text.replace("0x00253ab0", "00253AB0"),
    "threads": lambda text: re.sub(r"(?m)^(<.*)$", r"\1 [thread 0x7f12]", text),
    "output": lambda text: "<html> \0\n" + text.replace("main\n", "main\nWARNING: a (b.c:1)\nok\n"),
    "long output": lambda text: text.replace("main\n", "main\n" + "x" * 9_000_000 + "\n", 1),
}


@pytest.mark.parametrize("form", SAVED)
def test_logs_read_the_same_however_they_were_saved(form):
    assert tree(SAVED[form](LEAKY), "--object", "253AB0") == LEAKY_TREE


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_its_mark_is_named_as_the_cause(encoding):
    cause = "UTF-16 without a byte order mark"
    assert cause in refs("tree", LEAKY.encode(encoding), status=1).stderr
    Path("list").write_text("main\n", encoding)
    assert re.search(f"list:1: .*{cause}", refs("tree", LEAKY, "--exclude", "list").stderr)
    Path("a.man").write_text("<instrumentationManifest/>", encoding)
    result = pikes("manifest", "check", "a.man", status=1)
    assert cause in result.stdout + result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_log_streams_through_a_pipe(encoding):
    text = "".join(
        log_entry(f"<Bär😀> {0x10 * n:#x} {n} {call}", "f😀" * (n % 50 + 1), "main")
        for n in range(1, 4000)
        for call in ("AddRef 1", "Release 0")[: 1 + (n % 1000 > 0)]
    )
    result = pikes("refs", "leakers", input=text.encode(encoding), encoding=None, status=3)
    assert result.stdout.decode() == "".join(
        f"{16 * n:#x} ({n}) @ Bär😀\n" for n in (1000, 2000, 3000)
    )
    assert not result.stderr


@pytest.mark.parametrize(
    ("frame", "function", "file", "line"),
    [
        (
            "A::B(int (*)(char)) const (dir/a b.cpp:12)",
            "A::B(int (*)(char)) const",
            "dir/a b.cpp",
            12,
        ),
        (r"A::B (C:\Program Files (x86)\a.cpp:7)", "A::B", r"C:\Program Files (x86)\a.cpp", 7),
        ("A::operator[](int) [a.cpp:3]", "A::operator[](int)", "a.cpp", 3),
        ("A::B(int)+0x0000001C (c:/a.cpp, line 9)", "A::B(int)", "c:/a.cpp", 9),
        ("A::B+0x1c", "A::B", None, None),
        ("Exported[/no/such/libxul.so +0x1a2b]", "Exported", None, None),
        ("???[/no/such/libxul.so +0x1a2b]", None, None, None),
    ],
)
def test_each_form_of_frame(frame, function, file, line):
    for text in (log_entry(f"{FOO} AddRef 1", frame), f"{FOO} AddRef 1\n{frame}\nall done\n"):
        (found,) = json.loads(refs("blame", text, "--format=json").stdout)["objects"]
        (only,) = found["suspects"][0]["stack"]
        assert (only["function"], only["file"], only["line"]) == (function, file, line)


def test_raw_frames_are_named():
    Path("lib.c").write_text("int other(void);\nint take(void)\n{\n return other() + 1;\n}\n")
    run("gcc", "-g", "-O0", "-shared", "-fPIC", "lib.c", "-o", "my lib.so")
    code = run("objdump", "-d", "--disassemble=take", "my lib.so").stdout
    after_call = re.search(r"\t(?:call|bl)\b.*\n *([0-9a-f]+):", code)[1]
    text = log_entry(f"{FOO} AddRef 1", f"???[{Path('my lib.so').resolve()} +0x{after_call}]")
    assert re.fullmatch(r"  take \(.*lib\.c:4\): bal=1", tree(text)[1])


def test_damage_is_told_with_its_line():
    text = (
        LEAKY
        + "\n<Foo> 0x00253ab0 1 Rel\n"
        + log_entry("<Bar> 0x10 1 AddRef 1", "a", "b")
        + "#01: c\n"
    )
    result = refs("leakers", text, status=3)
    assert "a.log:14: a record is cut short" in result.stderr
    assert "a.log:16: the frames of two records are mixed" in result.stderr
    assert len(result.stdout.splitlines()) == 2
    assert "--strict" in refs("leakers", text, "--strict", status=1).stderr
    assert "has no records" in refs("leakers", "hello\n", status=1).stderr
    assert 'the class "Foo"' in refs("tree", LEAKY, "--object=Fooo:1", status=1).stderr
    assert "Widget:3" in refs("tree", LEAKY, "--object=Foo", status=2).stderr


def test_a_reused_address_never_mixes_two_objects():
    name = "ns::Map<int, Foo*> const"
    first = log_entry("<Foo> 0x10 1 AddRef 1", "one") + log_entry("<Foo> 0x10 1 Release 0", "two")
    second = log_entry(f"<{name}> 0x10 1 AddRef 1", "three")
    for text in (first + second, (first + second).replace("0x10 1", "0x10 0")):
        assert tree(text, "--object=0x10") == [".root: bal=1", "  three: bal=1"]
        assert tree(text, "--object=Foo:1") == [".root: bal=0", "  one: bal=1", "  two: bal=-1"]
        assert refs("leakers", text).stdout == f"0x10 (1) @ {name}\n"
    assert refs("filter", first + second, "--object=Foo:1").stdout == first[1:] + "\n"
    result = refs("filter", first + second, "--object=0x10", status=0)
    assert result.stdout == second[1:] + "\n"
    assert "2 objects match" in result.stderr
    records = json.loads(refs("filter", first, "--object=0x10", "--format=json").stdout)["records"]
    assert [(r["operation"], r["count"]) for r in records] == [("AddRef", 1), ("Release", 0)]


SHAPES = (
    log_entry(f"{FOO} AddRef 1", "A::Make(int)+0x10", "main+0x1")
    + log_entry(f"{FOO} AddRef 2", "A::Use()+0x10", "B::Run()+0x4", "main+0x2")
    + log_entry(f"{FOO} Release 1", "A::Use()+0x20", "B::Run()+0x4", "main+0x2")
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--ignore-balanced", "main+0x1=1 >A::Make(int)+0x10=1"),
        ("--prune-depth=2", "main+0x1=1 main+0x2=0"),
        ("--collapse-to-method", "main=1 >A::Make(int)=1 >B::Run()=0 >>A::Use()=0"),
        ("--collapse-to-class", "main=1 >A=1 >B=0 >>A=0"),
        ("--collapse-to-class --reverse", "A=1 >B=0 >>main=0 >main=1"),
        ("--collapse-to-class --subtree-size=1", "main=1 >A=1 >__1__ B=0  __1__ B=0 A=0"),
    ],
)
def test_options_reshape_the_tree(options, expected):
    lines = (line.removeprefix("  ") for line in tree(SHAPES, *options.split())[1:])
    assert " ".join(line.replace("  ", ">").replace(": bal", "") for line in lines) == expected


@pytest.mark.parametrize("entry", ["B::Run", "B::Run()", "#02: B::Run()+0x00000004", "B::*"])
def test_exclusions_drop_whole_stacks(entry):
    Path("list").write_text(f"first\r{entry}\r\nnothing", "utf-16")
    assert tree(SHAPES, "--exclude=list") == tree(SHAPES, "--ignore-balanced")


def test_holders_are_listed_and_subtracted():
    holders = "".join(
        log_entry(f"<?> 0x00253ab0 1 nsCOMPtr{call} 1 {holder}", *frames)
        for call, holder, *frames in (
            ("AddRef", "0x70", WORK, "main"),
            ("AddRef", "0x80", "main"),
            ("Release", "0x80", "main"),
        )
    )
    Path("holders.log").write_text(holders)
    subtracted = [".root: bal=0", "  main: bal=0", f"    {WORK}: bal=1", LEAKY_TREE[3]]
    assert tree(LEAKY, "--comptrs=holders.log") == subtracted
    assert tree(LEAKY + holders, "--comptrs=holders.log") == subtracted
    assert tree(LEAKY + holders, "--comptrs=a.log") == subtracted
    assert tree(holders + LEAKY, "--ignore-holders") == subtracted
    assert tree(LEAKY + holders) == LEAKY_TREE
    expected = f"Holder 0x00000070 never let go of 0x00253ab0 (1) @ Foo\n    {WORK}\n    main\n"
    assert refs("comptrs", LEAKY, "holders.log", status=3).stdout == expected
    (only,) = json.loads(refs("comptrs", holders, "--format=json").stdout)["holders"]
    assert int(only["holder"], 16) == 0x70


def test_bloat_counts_records_and_reads_tables():
    text = "".join(log_entry(f"<A b> {n}0 {n} Ctor (24)") for n in (1, 2, 3))
    text += log_entry("<A b> 20 2 Dtor (24)") + LEAKY
    text += "\n   0 |TOTAL   |  40  80|  9  2|\n   1 |nsFoo<int>  |  40  80|  9  2|\n"
    rows = json.loads(refs("bloat", text, "--format=json", status=3).stdout)["classes"]
    assert [
        [row[key] for key in ("class", "size", "created", "alive", "bytes")] for row in rows
    ] == [
        ["A b", 24, 3, 2, 48],
        ["Foo", None, 1, 1, None],
        ["nsFoo<int>", 40, 9, 2, 80],
    ]
    assert refs("bloat", text).stdout.splitlines()[-1].split() == ["-", "13", "5", "128", "TOTAL"]


def test_leakers_agree_with_the_last_counts():
    text = histories.Program(5).text
    last = {m[:3]: m[3] for m in re.findall(r"<(\w+)> (\S+) (\d+) (?:AddRef|Release) (\d+)", text)}
    expected = {f"{key[1]} ({key[2]}) @ {key[0]}" for key, count in last.items() if count != "0"}
    assert expected
    assert set(refs("leakers", text).stdout.splitlines()) == expected


def test_names_stay_text():
    text = log_entry('<A\x1b"> 0x10 1 AddRef 1', 'f\x1b[2J"')
    for command in ("leakers", "tree", "blame", "bloat"):
        assert "\x1b" not in refs(command, text).stdout
        assert json.loads(refs(command, text, "--format=json").stdout)


def test_a_trace_gives_the_same_answers_as_its_log():
    program = build("nodes", "refs_events.c", flags=["-O0", f"-I{ROOT}/src"])
    pikes("record", "--stacks", "--", program)
    result = json.loads(pikes("refs", "blame", "--format=json", status=3).stdout)
    found = [(o["serial"], o["kind"]) for o in result["objects"]]
    assert (found, result["kept"]) == ([(2, "leak"), (4, "cycle"), (5, "cycle")], 2)
    suspect = result["objects"][0]["suspects"][0]
    site = suspect["stack"][suspect["site"]]
    assert "LEAKS" in (PROGRAMS / "refs_events.c").read_text().splitlines()[site["line"] - 1]
    log = pikes("refs", "filter", "--object=Node:2").stdout
    assert all(len(line.split()) >= 5 for line in log.splitlines() if line.startswith("<"))
    assert tree(log) == pikes("refs", "tree", "--object=Node:2").stdout.splitlines()
    piped = pikes(
        "refs", "leakers", "-", input=Path("trace.pikes").read_bytes(), encoding=None, status=3
    )
    assert piped.stdout.count(b"@ Node") == 5
    table = pikes("report", "--table=refs", "--by=class", "--format=csv").stdout
    assert table.splitlines()[1].startswith("Node,5,7,2")
    for view in ("refs", "refs-balance", "refs-traffic"):
        assert "Node" in pikes("report", "--view", view).stdout
    assert "not both" in pikes("refs", "blame", "trace.pikes", "a.log", status=2).stderr


def test_the_manuals_example():
    save_files("reference/refs.md")
    section = page("reference/refs.md").split("## Firefox's logs")[1]
    steps = re.findall(r"^\$ pikes (.*)\n((?:[^$`].*\n)*)", section, re.M)
    assert len(steps) == 3
    for command, shown in steps:
        output = subprocess.run(
            [PIKES, *shlex.split(command)], capture_output=True, text=True
        ).stdout
        assert output == shown or output.startswith(shown.removesuffix("...\n")) and "..." in shown
