"""Integers of all 64 bits through reports and SQL, against Python's own."""

import json
import random
import struct

import pytest
from harness import BUILD, pikes
from planted import APP, Trace
from reports import document, rows, text

TOP = 2**64 - 1
EDGES = {
    "Odd": [2**53 + 1, 2],
    "Top": [TOP, TOP - 1, 2**63, 10**19, 7],
    "Near": [TOP - 2, 2**63 - 1],
    "Low": [-(2**63), -(2**63) + 1, -(2**53) - 1],
}


def plant(groups, path="trace.pikes"):
    trace = Trace()
    for name, values in groups.items():
        kind, layout = (b"\x09", "<q") if min(values) < 0 else (b"\x0a", "<Q")
        event = trace.kind("Shop", 0, 0, b"\0" + name.encode() + b"\0v\0" + kind)
        for value in values:
            trace.add(len(trace.events), event, APP, None, 0, struct.pack(layout, value))
    return trace.write(BUILD, path)


def sql(query):
    return [list(row.values()) for row in json.loads(pikes("sql", "--format=json", query).stdout)]


@pytest.fixture
def groups():
    dice = random.Random(1)
    groups = EDGES | {
        "Unsigned": [dice.getrandbits(64) for _ in range(101)],
        "Signed": [dice.getrandbits(64) - 2**63 for _ in range(101)],
    }
    plant(groups)
    return groups


def test_reports_are_exact_in_every_format(groups):
    functions = {"sum": sum, "min": min, "max": max, "p50": lambda v: sorted(v)[(len(v) - 1) // 2]}
    options = ["--by", "event", "--show", ",".join(f"{name}(fields.v)" for name in functions)]
    screen = text(*options, width=250)
    for row in rows(*options) + document(*options)["rows"]:
        for name, function in functions.items():
            expected = function(groups[row["event"]])
            assert str(row[f"{name}(fields.v)"]) == str(expected)
            assert f"{expected:,}" in screen
    total = document(*options, "--sort", "sum(fields.v)")["total"]
    assert total == sum(map(sum, groups.values()))
    order = [row["event"] for row in rows(*options, "--sort", "max(fields.v)")]
    assert order == sorted(groups, key=lambda name: -max(groups[name]))


def test_a_difference_of_large_sums_is_exact():
    plant({"A": [TOP, TOP]})
    base = plant({"A": [TOP, TOP - 3]}, "base.pikes")
    (row,) = rows("--by", "event", "--show", "sum(fields.v)", "--diff", base)
    assert list(row.values()) == ["A", "3", str(2 * TOP - 3), str(2 * TOP)]


def test_a_tables_own_sums_are_exact():
    trace = Trace()
    for i in range(5):
        trace.sample(i, ["main"], weight=2**62 + 1)
    trace.write(BUILD)
    assert rows("--by", "function")[0]["weight_ms"] == "23058430092136.939525"


def test_sql_groups_orders_compares_and_sums_exactly(groups):
    values, v = sorted(sum(groups.values(), [])), "fields ->> 'v'"
    assert sql(f"select {v} from events group by 1 order by 1") == [[x] for x in values]
    assert sql(f"select event, sum({v}), min({v}), max({v}) from events group by 1") == [
        [name, sum(own), min(own), max(own)] for name, own in sorted(groups.items())
    ]
    for bound in TOP - 1, 2**63, 5, -(2**63):
        assert sql(f"select sum({v} = {bound}), sum({v} > {bound}) from events") == [
            [values.count(bound), sum(x > bound for x in values)]
        ]
    query = f"select fields, {TOP}, '{TOP}' t /* it's */ from events where {v} = {TOP}"
    assert json.loads(pikes("sql", "--format=json", query).stdout) == [
        {"fields": f'{{"v":{TOP}}}', str(TOP): TOP, "t": str(TOP)}
    ]
    assert f"\n{TOP}\n" in pikes("sql", "--format=csv", f"select max({v}) from events").stdout


def test_sum_in_sql_keeps_its_usual_meaning():
    plant({"A": [1, 2, 4]})
    assert sql("select sum(null), sum(0.5), sum('2'), sum(distinct 3) from events") == [
        [None, 1.5, 6, 3]
    ]
    window = "sum(fields ->> 'v') over (order by time rows 1 preceding)"
    assert sql(f"select {window} from events") == [[1], [3], [6]]
