"""What pikes report prints, its presets, and its advice."""

import os
import re
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import BUILD, PROGRAMS, build, corpus, pikes, run
from manual import blocks, page, save_files
from planted import CUT, MS, Trace
from reports import document, figures, report, rows, text

SVG = "{http://www.w3.org/2000/svg}"
LONG = (
    "shop::detail::Cart<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, "
    "std::vector<int, std::allocator<int> > >::total(std::map<int, int> const&, bool) const"
)


@pytest.fixture
def trace():
    """60, 30 and 10 percent, under frames that only pass the time on."""
    trace = Trace()
    for i in range(100):
        leaf = ["parse", "parse", "scan"] if i < 60 else [LONG] if i < 90 else ["write"]
        trace.sample(i * MS, ["_start", "boot", "main", *leaf], context=2 * (i == 99))
    trace.sample(100 * MS, ["halt"], (0, 0, 1, "", ""), context=1)
    trace.write(BUILD)
    return trace


def test_a_tree_folds_runs_and_shortens_long_names(trace):
    assert text("--view", "inclusive", width=80).splitlines() == [
        "Inclusive time by stack",
        "100 samples, 100 ms; without 1 idle; no stack is incomplete",
        "     %   Self  Count   Weight  stack",
        "100.0%           100   100 ms  _start → boot →",
        "100.0%           100   100 ms  main  [app]",
        " 60.0%            60  60.0 ms  ├─ parse ×2 →",
        " 60.0%  60.0%     60  60.0 ms  │  scan",
        " 30.0%  30.0%     30  30.0 ms  ├─ shop::detail::Cart<…>::total",
        " 10.0%  10.0%     10  10.0 ms  └─ write",
    ]


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("Task<ARGUMENTS>::operator()", "Task<…>::operator()"),
        ("Task<ARGUMENTS>::operator()(int) const", "Task<…>::operator()"),
        ("make_operator<ARGUMENTS>", "make_operator<…>"),
        ("std::operator< <ARGUMENTS>", "std::operator< <…>"),
        ("std::operator<< <ARGUMENTS>", "std::operator<< <…>"),
        ("std::operator><ARGUMENTS>", "std::operator><…>"),
        ("<Map<ARGUMENTS> as Iterator>::next", "<Map<…> as Iterator>::next"),
    ],
)
def test_a_shortened_operator_keeps_its_sign(name, short):
    trace = Trace()
    trace.sample(0, [name.replace("ARGUMENTS", "std::pair<int, long>, " * 9 + "int")])
    trace.write(BUILD)
    assert text("--by", "function").splitlines()[-1].endswith(f"  {short}")


def test_a_narrow_box_shows_the_start_of_the_function():
    trace = Trace()
    for i in range(25):
        trace.sample(i * MS, ["main"] if i else ["main", "std::tree::insert_and_rebalance"])
    trace.write(BUILD)
    picture = ElementTree.fromstring(text("--view", "flame", "--format", "svg"))
    assert any(label.text.startswith("ins") for label in picture.iter(SVG + "text"))


def test_an_empty_report_says_why(trace):
    assert "after the end of the trace, which lasts 100 ms" in report("--from", "5s").stderr
    assert "no region matches" in report("--inside", "duration > 1s").stderr
    assert text("--view", "waits").splitlines()[0].endswith(": 0 waits")


def test_missing_symbols_are_told_only_where_names_are_shown():
    profile = corpus("etl") / "net.4.5.2.x64.etl"
    assert "no symbols" in report(profile, "--by", "function").stderr
    assert not report(profile, "--table", "cpu", "--by", "process,pid").stderr


def test_focus_shows_callers_and_callees(trace):
    callers, callees = text("--focus", "parse").split("Callees")
    assert "main ← boot ← _start" in callers and "scan" in callees and "write" not in callees
    assert figures("--by", "function", "--focus", "shop::*::total") == {LONG: 30}


def test_idle_is_left_out_by_views_and_kept_by_columns(trace):
    assert "Idle" not in text() and "Idle" in text("--idle")
    assert figures("--by", "process") == {"app": 100, "Idle": 1}


def test_limits_and_order(trace):
    assert list(figures("--view", "functions", "--limit", "1")) == ["scan"]
    assert list(figures("--view", "functions", "--min", "20", "--sort", "count:asc")) == [
        LONG,
        "scan",
    ]
    assert "40.0%     40  40.0 ms  … 2 more" in text("--view", "functions", "--limit", "1")


def test_a_timeline_shows_when(trace):
    lines = text("--by", "function", "--draw", "timeline", "--step", "10ms").splitlines()
    strips = {
        line.split()[4]: line[line.index("█") :] for line in lines if "%" in line and "█" in line
    }
    assert (strips["scan"], strips["write"]) == ("██████", "█")


def test_a_flame_graph_is_to_scale(trace):
    boxes = ElementTree.fromstring(text("--view", "flame", "--format", "svg")).iter(f"{SVG}g")
    widths = {box[0].text.split()[0]: float(box[1].get("width")) for box in boxes}
    assert widths["scan"] / widths["all"] == pytest.approx(0.6, abs=0.002)
    assert widths["write"] / widths["main"] == pytest.approx(0.1, abs=0.002)


def test_a_difference_shows_what_moved_under_an_unchanged_caller():
    for path, pid, share in ("base.pikes", 1, 10), ("trace.pikes", 2, 40):
        trace = Trace()
        for i in range(100):
            trace.sample(
                i * MS, ["main", "grew" if i < share else "shrank"], (pid, pid, 0, "app", "")
            )
        trace.write(BUILD, path)
    screen = text("--view", "flame", "--diff", "base.pikes")
    assert re.search(r"\+30\.0% +\+30 +\+30\.0 ms +10\.0 ms +40\.0 ms +├─ grew", screen)
    assert re.search(r"-30\.0% .* └─ shrank", screen)


def columns_of(line):
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in line)


def views():
    return re.findall(r"^  (\S+)", text("--view", "list"), re.M)


def test_every_view_fits_the_terminal_whatever_the_names():
    names = [
        "=cmd|' /C calc'!A0",
        '<b a="1">&amp;',
        "\x1b[2J\r\n\u202e",
        "bad\udcff",
        "a;b,c",
        "漢字" * 70,
        LONG,
    ]
    trace = Trace()
    for i, name in enumerate(names):
        thread = (i + 1, i + 1, i, name[:9], name[:9])
        for depth in range(0, 60, 3):
            stack = [CUT] + [(name, f"{name}{n // 2}", n) for n in range(depth)] + [(name, name, 1)]
            trace.sample(depth * MS, stack, thread, context=i % 4)
            trace.wait(depth * MS, MS, stack, thread)
        trace.event(0, f"R{i}", 1, thread, path=name.replace("\udcff", ""))
        trace.event(MS, f"R{i}", 2, thread)
    trace.write(BUILD)
    choices = [
        [],
        ["--invert"],
        ["--by", "stack", "--flat"],
        ["--by", "stack", "--min", "0"],
        ["--by", "fields.path,name"],
    ]
    for choice in choices + [["--view", view] for view in views()]:
        screen = text(*choice, width=80)
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", screen)
        assert max(map(columns_of, screen.splitlines())) <= 80, choice
    assert "100.0% of the time has incomplete stacks" in text()
    assert "'" + names[0] in figures("--by", "function") and names[4] in figures("--by", "function")
    found = {row["function"] for row in document("--by", "function")["rows"]}
    assert found == {name.replace("\udcff", "\ufffd") for name in names}
    for view in "flame", "utilization-by-thread":
        picture = ElementTree.fromstring(text("--view", view, "--format", "svg"))
        assert {node.tag[len(SVG) :] for node in picture.iter()} <= {
            "svg",
            "style",
            "rect",
            "text",
            "g",
            "title",
            "path",
        }


def test_the_deepest_stack_and_an_empty_trace():
    trace = Trace()
    trace.write(BUILD)
    assert "nothing to report" in text() and rows("--by", "stack") == []
    ElementTree.fromstring(text("--format", "svg"))
    trace.sample(0, [f"f{i}" for i in range(4000)])
    trace.write(BUILD)
    assert len(text("--by", "stack").splitlines()) < 8 and "f3999" in text("--by", "stack")
    assert document("--by", "stack")["tree"][-1]["depth"] == 3999


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        ("--view inclusiv", 2, 'did you mean "inclusive"'),
        ("--view coff", 2, 'did you mean "utilization-by-section"'),
        ("--table region", 2, 'did you mean "regions"'),
        ("--by proces", 2, 'did you mean "process"'),
        ("--by reasn", 2, 'did you mean "reason"'),
        ("--by pid,pid", 2, "named twice"),
        ("--where funtion==1", 2, 'did you mean "function"'),
        ("--where stack>1", 2, "a stack takes"),
        ("--inside duraton>1ms", 2, 'did you mean "duration"'),
        ("--sort wieght_ms", 2, 'did you mean "weight_ms"'),
        ("--show sum(function)", 2, "not an amount"),
        ("--by pid --invert", 2, "there is none"),
        ("--limit few", 2, "--limit: expected a number"),
        ("--view utilization-by-cpu --step 1ns", 2, "at most 10000"),
        ("--focus prase", 1, 'did you mean "parse"'),
        ("--diff missing.pikes", 1, "missing.pikes"),
        ("--by fields.wieght_ns", 0, 'did you mean "weight_ns"'),
    ],
)
def test_mistakes_get_advice(trace, arguments, status, advice):
    assert advice in report(*arguments.split(), status=status).stderr


PRESET = """# Mine
[No Writes]
Title = All but writing
by = "function"   # the innermost
where = function != "write"
where: context == 'user'
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_presets_of_ones_own(trace, encoding):
    Path("config/pikes").mkdir(parents=True)
    mark = "\ufeff" * (encoding == "utf-16-be")
    Path("config/pikes/presets.ini").write_text(mark + PRESET, encoding, newline="\r\n")
    assert figures("--view", "no-writes") == {"scan": 60, LONG: 30}
    assert re.search("No Writes +All but writing", text("--view", "list"))


def test_a_mistake_in_a_preset_names_its_line(trace):
    for content, message in [
        ("[a]\n\nwere = 1", 'my.ini:3: unknown setting "were" (did you mean "where"?)'),
        ("[a]\r\nwhere = process == 'café'", "my.ini:2: the line is not UTF-8"),
        ("[a]\r\0by = pid", "my.ini:2: it has a NUL character"),
        ("\xff\xfe[\0\n\0\0\xdc]\0", "my.ini:2: the file cannot be read as UTF-16LE"),
        ("by = pid", 'my.ini:1: expected "[name]"'),
        ("\n[a]\nby = pidd", 'my.ini:2: view "a": --by:'),
    ]:
        Path("my.ini").write_text(content, "latin-1")
        result = report("--presets", "my.ini", "--view", "a", status=None)
        assert result.returncode and message in result.stderr


def test_the_manual_names_the_views_of_its_tables():
    section = page("reference/tables.md").split("## Views")[1].split("\n## ")[0]
    named = set(re.findall(r"`([a-z][a-z-]+)`", section))
    assert {"exclusive", "inclusive", "flame", "dpc-isr"} <= named <= set(views())


@pytest.mark.release_only
def test_the_manuals_view_finds_the_slow_request(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    build("shop", PROGRAMS / "slow_search.c", flags=["-O0"])
    pikes("record", "--cpu", "--", "./shop")
    save_files("reference/tables.md")
    [command] = blocks("reference/tables.md")
    assert "rebuild_index" in run("sh", "-ec", command).stdout
    found = figures("--view", "inclusive-functions", "--inside", "fields.path == '/search'")
    assert found["rebuild_index"] > found.get("render", 0)
    assert "rebuild_index" not in figures("--by", "frame", "--inside", "fields.path == '/home'")
    assert figures("--by", "fields.path,name") == {"/home": 38, "/search": 2}
