"""Virtual tables answer as a database with the same rows does, whatever is pushed down."""

import random
import re
import shlex
import sqlite3
from pathlib import Path

import pytest
from exporting import export, mixed
from harness import ROOT, pikes, program, sql_dicts
from manual import page
from reports import figures

START = 1_700_000_000_000_000_000


def condition(dice, table):
    moment = START + dice.randrange(300) * 10**6 + dice.randrange(6)
    test = dice.choice(["=", "<", "<=", ">", ">="])
    text = dice.choice(
        ["2023-11-14", "2023-11-14T22:13:20.1", "2023-11-14 22:13:21", "x", "2023-11-14T22:13:20Z"]
    )
    choices = [f"time_ns {test} {moment}", f"time_ns {test} {moment}.0", f"time {test} '{text}'"]
    choices += [
        "tid in (11, 20)",
        "tid = '12'",
        "function = 'PARSE' collate nocase",
        "line is null",
    ]
    if table in ("events", "regions"):
        choices += ["provider = 'Shop'", "provider = 'shop'", "provider in ('Shop', 'Pikes-Cpu')"]
    return dice.choice(choices)


def test_seeded_queries_agree_with_a_database():
    database = sqlite3.connect(export("sqlite", mixed()))
    dice, queries = random.Random(5), []
    for _ in range(150):
        table = dice.choice(["cpu", "waits", "regions", "events"])
        where = dice.choice([" and ", " or "]).join(condition(dice, table) for _ in range(2))
        queries.append(f"select count(*), sum(time_ns % 1000003) from {table} where {where}")
    queries += [
        "select count(*), sum(c.weight_ns) from regions r join cpu c on c.tid = r.tid "
        "and c.time_ns between r.time_ns and r.time_ns + r.duration_ns",
        "select count(*), sum(w.duration_ns) from waits w join cpu c using (function)",
        "select count(*) from waits w join cpu c on c.stack_id = w.stack_id or "
        "c.time_ns = w.time_ns - 1",
        "select sum((select count(*) from cpu c where c.time < r.time)) from regions r",
        "select count(*), sum(depth) from cpu join frames f using (stack_id) "
        "where f.function = 'main'",
        "select count(*), count(distinct stack_id) from frames",
    ]
    # Alone they are streamed, and together the later ones are answered from kept rows.
    for batch in [*([query] for query in queries[:25] + queries[-6:]), queries]:
        lines = pikes("sql", "--format", "csv", ";".join(batch)).stdout.splitlines()[1::2]
        expected = [database.execute(query).fetchone() for query in batch]
        assert lines == [",".join("" if v is None else str(v) for v in row) for row in expected]


def test_totals_equal_the_reports_under_the_shared_filters():
    filters = [mixed(), "--from", "40ms", "--to", "200ms", "--where", "tid != 12"]
    for table, column in ("cpu", "weight_ms"), ("waits", "duration_ms"):
        found = sql_dicts(f"select tid, sum({column}) w from {table} group by 1", *filters)
        expected = figures("--table", table, "--by", "tid", *filters, of="weight_ms")
        assert {str(row["tid"]): row["w"] for row in found} == pytest.approx(expected)


def test_text_stays_text_in_every_format():
    query = (
        "select fields ->> 'text' as '=a', -1 n, null z, x'00ff' b from events "
        "where event = 'Note' limit 1"
    )
    assert sql_dicts(query, mixed()) == [{"=a": "=SUM(A1)\n", "n": -1, "z": None, "b": "00ff"}]
    assert (
        pikes("sql", "--format", "csv", query).stdout == '"\'=a",n,z,b\n"\'=SUM(A1)\n",-1,,00ff\n'
    )
    assert pikes("sql", query).stdout == "=a           n  z  b\n=SUM(A1)\\n  -1     00ff\n"


def test_a_command_is_recorded_once_and_can_be_read_twice():
    query = "select (select count(*) from events) a, (select max(fields ->> 'n') from events) b"
    pikes(
        "sql",
        "--format",
        "csv",
        "--report",
        "found",
        query,
        "--",
        program("runtime/counter.c"),
        1,
        40,
    )
    assert Path("found").read_text() == "a,b\n40,39\n"
    piped = {"input": Path(mixed()).read_bytes(), "encoding": None}
    assert sql_dicts("select count(*) n from cpu", "-", **piped) == [{"n": 300}]
    assert b"save it as a file" in pikes("sql", query, "-", status=1, **piped).stderr


def test_mistakes_get_the_nearest_name():
    mixed()
    assert 'did you mean "regions"' in pikes("sql", "select * from region", status=2).stderr
    assert (
        'did you mean "weight_ms"' in pikes("sql", "select c.wieght_ms from cpu c", status=2).stderr
    )
    assert "syntax error" in pikes("sql", "selec 1", status=2).stderr


def test_the_manuals_queries_give_rows():
    mixed()
    commands = re.findall(r"^pikes sql \".*?\"$", page("reference/sql.md"), re.M | re.S)
    assert len(commands) == 5
    for command in commands:
        assert sql_dicts(shlex.split(command)[2]), command


def test_columns_of_one_name_all_reach_json():
    mixed()
    assert sql_dicts("select 1 a, 2 b, 3 a, 4 a") == [{"a": 1, "b": 2, "a_2": 3, "a_3": 4}]


def test_a_query_may_start_with_a_comment():
    mixed()
    assert sql_dicts("-- All samples.\nselect count(*) n from cpu") == [{"n": 300}]


@pytest.mark.parametrize("words", [[" "], ["trace.pikes"], ["trace.pikes", "select 1"]])
def test_a_missing_query_is_explained(words):
    mixed()
    assert "give a query first" in pikes("sql", *words, status=2).stderr


def test_traces_has_a_row_for_each_trace():
    sample = ROOT / "tests" / "data" / "format-1.0.pikes"
    result = pikes("sql", "--format", "csv", "select lost from traces", mixed(), sample)
    assert result.stdout.split() == ["lost", "0", "1"]
