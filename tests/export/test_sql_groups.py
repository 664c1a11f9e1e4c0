"""Queries whose rows are grouped before SQLite sees them give what plain SQLite gives."""

import json
import os
import random
import sqlite3
import struct
import subprocess
from pathlib import Path

import pytest
from exporting import THREADS, export
from harness import BUILD, PIKES, pikes
from planted import MS, SAMPLE, Trace

ROUNDS = int(os.environ.get("PIKES_QUERIES", "300"))
FIELDS = ["n", "s", "mixed", "late", "signed", "real", "none", "N"]
COLUMNS = {
    "events": ["tid", "pid", "thread", "event", "provider", "opcode", "activity_id", "function"],
    "cpu": ["tid", "process", "function", "line", "context", "weight_ns", "stack_id"],
    "regions": ["tid", "name", "event", "duration_ns"],
}
NUMBERS = {"events": ["cpu", "line"], "cpu": ["weight_ns"], "regions": ["duration_ns"]}


def varied():
    """Fields that are missing, of several types, cut short, repeated or behind an array."""
    dice, trace = random.Random(2), Trace()
    odd = trace.kind("Shop", 0, 0, b"\0Odd\0signed\0\x07real\0\x0cn\0\x04n\0\x04")
    buried = trace.kind("Shop", 0, 0, b"\0Buried\0list\0\x44late\0\x04")
    for i in range(400):
        time, thread, small = i * MS, dice.choice(THREADS), dice.randrange(4)
        stack = dice.choices(["main", "serve", "Serve", "parse"], k=dice.randint(1, 3))
        trace.sample(time, stack, thread, dice.randint(1, 3) * MS, i % 2)
        text = dice.choice(["", "1", "a", "A", 'q"\n', "é"])
        trace.event(time + 1, "Note", 0, thread, n=small, s=text, mixed=dice.choice([1, "1", 2]))
        payload = struct.pack("<idBB", small - 2, dice.choice([1.0, 0.1, 2.5]), small, 9)
        trace.add(time + 2, odd, thread, None, 0, payload[: dice.choice([0, 4, 12, 14, 14])])
        if i % 8 == 0:
            trace.add(time + 3, buried, thread, None, 0, struct.pack("<HBB", 1, i % 3, small))
            trace.event(time + 4, "Request", 1, thread, i + 1, s=text, n=i)
            trace.event(time + dice.randint(5, 9), "Request", 2, thread, i + 1)
    return trace.write(BUILD)


def operand(dice, table):
    if table == "cpu" or dice.random() < 0.5:
        return dice.choice(["", "t."]) + dice.choice(COLUMNS[table])
    name = dice.choice(FIELDS)
    forms = ["fields ->> '{}'", "t.fields->>'$.{}'", "json_extract(fields, '$.{}')"]
    return dice.choice(forms).format(name)


def term(dice, table):
    forms = ["{0}"] * 8 + ["lower({0})", "{0} = {1}", "{0} = '1'", "2 - {0}", "typeof({0})"]
    forms += ["({0}) collate nocase", "coalesce({0}, {1})", "({0}) % 2", "max({0}, {1})"]
    return dice.choice(forms).format(operand(dice, table), operand(dice, table))


def aggregate(dice, table):
    whole = NUMBERS[table] + (["fields ->> 'n'", "fields ->> 'signed'"] if table != "cpu" else [])
    number = dice.choice(whole) if dice.random() < 0.85 else operand(dice, table)
    # pikes has its own sum, which is more exact than SQLite's for reals.
    forms = ["count(*)", "COUNT( * )", "count({0})", "sum({2})", "avg({0})", "total({0})"]
    forms += ["min({0})", "max({0})", "max(time)", "min(time_ns)", "count(distinct {1})"]
    forms += ["max({1})", "min({1})"] + ["group_concat({0})"] * (dice.random() < 0.2)
    return dice.choice(forms).format(number, term(dice, table), dice.choice(whole))


def query(dice):
    table = dice.choice(["events", "events", "events", "cpu", "regions"])
    keys = [term(dice, table) for _ in range(dice.randrange(3))]
    totals = [aggregate(dice, table) for _ in range(dice.randint(1, 3))]
    bare = [operand(dice, table)] * (dice.random() < 0.4)
    if keys and dice.random() < 0.1:
        return f"select distinct {', '.join(keys)} from {table} t"
    text = f"select {', '.join(keys + totals + bare)} /* from cpu; */ from {table} as t"
    if dice.random() < 0.4:
        text += f" where {term(dice, table)} {dice.choice(['> 1', 'is not null', 'in (1, 11)'])}"
    if keys:
        text += " group by " + ", ".join(dice.choice([k, str(i)]) for i, k in enumerate(keys, 1))
        text += f" having {aggregate(dice, table)} > 1" * (dice.random() < 0.2)
        text += f" order by {totals[0]} desc limit 5" * (dice.random() < 0.3)
    return text


def answers(queries, *words, **options):
    """The rows of each, and how many of them were grouped first, which inserts rows."""
    script = "".join(f"{text}; select total_changes() changes;" for text in queries)
    output = pikes("sql", "--format", "json", script, *words, **options).stdout
    # As pairs, since only the order of the values is compared.
    decoder = json.JSONDecoder(object_pairs_hook=list)
    results = [decoder.decode(part + "]") for part in output.split("\n]\n")[:-1]]
    changes = {rows[0][0][1] for rows in results[1::2]}
    return results[::2], len(changes)


def test_seeded_queries_agree_with_plain_sqlite():
    database = sqlite3.connect(export("sqlite", varied()))
    dice = random.Random(7)
    for _ in range(ROUNDS // 300):
        queries = [query(dice) for _ in range(300)]
        found, grouped = answers(queries)
        assert grouped > 200
        for text, rows in zip(queries, found, strict=True):
            cursor = database.execute(text)
            assert [tuple(value for _, value in row) for row in rows] == cursor.fetchall(), text


def test_names_and_wide_integers_are_as_for_a_pipe_which_is_not_grouped():
    trace = Trace()
    for i in range(9):
        trace.event(i, "Note", n=2**62 + i % 2, big=2**64 - 1 - i % 3)
    path = trace.write(BUILD)
    for text in (
        "select fields ->> 'big', count(*), sum(fields ->> 'n') from events group by 1",
        "select max(fields ->> 'big'), min(fields ->> 'n') from events",
        "select avg(fields ->> 'n') from events",
        "select count(*), sum(tid), avg(tid), max(time), tid from events where tid = 0",
        "select 'x' || fields ->> 'n', count(*) from events group by 1",
        "select rowid is null, count(*) from events",
    ):
        piped = subprocess.run(
            [PIKES, "sql", text, "-"], input=Path(path).read_bytes(), capture_output=True
        )
        grouped = pikes("sql", text, path, status=piped.returncode)
        assert (grouped.stdout, grouped.stderr) == (piped.stdout.decode(), piped.stderr.decode())


def test_a_table_of_the_users_own_hides_ours():
    varied()
    script = "create table events (tid); insert into events values (1); select count(*) from events"
    assert pikes("sql", "--format", "csv", script).stdout.split() == ["count(*)", "1"]


@pytest.mark.release_only
def test_too_many_groups_are_left_to_sqlite_and_later_damage_is_still_told():
    trace = Trace()
    kind = trace.kind("Pikes-Cpu", 1, 0, SAMPLE)
    for i in range(250_000):
        trace.add(i, kind, THREADS[0], None, 0, struct.pack("<QB", i, 0))
    path = Path(trace.write(BUILD))
    text = "select count(distinct weight_ns) n from cpu"
    assert pikes("sql", "--format", "csv", text).stdout.split() == ["n", "250000"]
    content = bytearray(path.read_bytes())
    last = content.rindex(b"\xc1PKc\x03\0")
    content[last + 50] ^= 0xFF
    path.write_bytes(content)
    result = pikes("sql", "--format", "csv", text, status=None)
    (unreadable,) = struct.unpack_from("<I", content, last + 40)
    assert result.stdout.split() == ["n", str(250_000 - unreadable)]
    assert result.stderr.count("fails its checksum") == 1
