"""A column and its spelling as a field, the table that a filter means, and what to run next."""

import pytest
from harness import BUILD, build, pikes
from planted import MS, Trace
from reports import document, figures, report, rows

LEAKS = "#include <stdlib.h>\nint main(void) { for (int n = 50; n < 9000; n *= 10) malloc(n); }\n"


@pytest.mark.release_only
def test_size_and_fields_size_choose_the_same_blocks(tmp_path):
    (tmp_path / "app.c").write_text(LEAKS)
    build("app", tmp_path / "app.c", flags=["-O0", "-w"])
    assert "read with: pikes leaks trace.pikes" in pikes("record", "--heap", "--", "./app").stderr
    for name in "size", "fields.size":
        where = ["--where", f"{name} == 500"]
        assert figures("--table", "heap", "--by", "process", *where, of="bytes") == {"app": 500}
        assert document("--by", "stack", *where)["table"] == "heap"
        assert set(figures("--table", "heap", "--by", name)) >= {"50", "500", "5000"}
        assert "500 bytes in 1 block" in pikes("leaks", *where, status=3).stdout
    for where, words in [
        ("fields.siez > 1", "has no fields.siez; its own columns are size"),
        ("event != 'Free'", "has no event"),
        ("state != 'leaked'", "state is one of freed|definite"),
    ]:
        assert words in report("--table", "heap", "--where", where, status=2).stderr


def test_fields_spell_the_columns_of_samples_and_waits():
    trace = Trace()
    trace.sample(1, ["main"], context=1)
    trace.sample(2, ["main"], weight=3 * MS)
    trace.wait(3, 7 * MS, ["main"])
    trace.event(4, "Note", context="mine")
    trace.write(BUILD)
    for where in "context == 'kernel'", "fields.context == 'kernel'", "fields.context == 1":
        assert figures("--view", "functions", "--where", where, of="weight_ms") == {"main": 1}
    (row,) = rows("--table", "waits", "--by", "fields.reason", "--show", "sum(fields.duration)")
    assert list(row.values()) == ["blocked", "7"]
    assert "mine" in figures("--by", "fields.context")
    found = document("--by", "stack", "--where", "event == 'Note'")
    assert (found["table"], found["count"]) == ("events", 1)
    assert document("--by", "stack", "--where", "event != 'Note'")["table"] == "cpu"


def test_what_only_the_trace_shows_to_be_a_slip_is_told():
    trace = Trace()
    trace.event(1, "Request", 1, size=5, mixed=1)
    trace.event(2, "Request", 2, mixed="one")
    trace.write(BUILD)
    for where, words in [
        ("level <= 'severe'", 'level is a number, and none is called "severe"'),
        ("fields.size != 'big'", 'fields.size is a number, and none is called "big"'),
        ("fields.duration > 1", "the table's column is written without"),
    ]:
        assert words in report("--table", "regions", "--where", where).stderr
    where = "fields.mixed == 'one' || fields.size == '5' || level == 'Error'"
    assert report("--table", "events", "--where", where).stderr == ""


@pytest.mark.parametrize(
    ("words", "status"), [(["/bin/sh"], 1), (["sh", "x"], 1), (["/bin/sh", "--its-own"], 2)]
)
def test_a_program_in_place_of_a_trace_gets_the_dashes_suggested(words, status):
    assert f"as in: pikes leaks -- {words[0]}" in pikes("leaks", *words, status=status).stderr
