"""Random --where expressions select the events that Python's evaluation of them does."""

import random
import struct
from fnmatch import fnmatchcase

from harness import events, pikes
from replay import data, manifest, record_events

INTEGERS = {"a": "Int8", "b": "UInt16", "c": "Int32", "d": "UInt64", "e": "Int64"}
EDGES = [0, 1, -1, 2, 127, -128, 255, 65535, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63), 2**64 - 1]


def word(rng, letters="abé"):
    return "".join(rng.choices(letters, k=rng.randrange(4)))


# Each of these returns one expression twice: for pikes and for Python.
def number(rng, depth):
    choice = rng.random()
    if choice < 0.55:
        name = rng.choice(list(INTEGERS))
        return f"fields.{name}", name
    if choice < 0.65:
        return "level", "level"
    if choice < 0.75 or not depth:
        return (rng.choice([str, hex])(rng.choice(EDGES)),) * 2
    operator = rng.choice("+-&|^")
    pairs = zip(number(rng, depth - 1), number(rng, depth - 1))
    return tuple(f"{left} {operator} {right}" for left, right in pairs)


def condition(rng, depth):
    choice = rng.random()
    comparison = rng.choice(["==", "!=", "<", "<=", ">", ">="])
    if depth and choice < 0.3:
        ours, theirs = rng.choice([("&&", "and"), ("||", "or")])
        left, right = condition(rng, depth - 1), condition(rng, depth - 1)
        return f"{left[0]} {ours} {right[0]}", f"{left[1]} {theirs} {right[1]}"
    if depth and choice < 0.4:
        inner = condition(rng, depth - 1)
        return f"!({inner[0]})", f"(not ({inner[1]}))"
    if choice < 0.5:
        pattern = word(rng, ["a", "é", "*", "?", "[!a]"])
        return f"fields.s ~ '{pattern}'", f"fnmatchcase(s, '{pattern}')"
    if choice < 0.6:
        text = f"s {comparison} '{word(rng)}'"
        return f"fields.{text}", text
    constant = (str(rng.choice([*EDGES, 0.5, -1e19])),) * 2
    pairs = zip(number(rng, 2), constant if choice < 0.9 else number(rng, 2))
    return tuple(f"{left} {comparison} {right}" for left, right in pairs)


def test_random_expressions_agree_with_python():
    rng = random.Random(2)
    integers = "".join(data(name, kind) for name, kind in INTEGERS.items())
    string = data("s", "AnsiString")
    # The same fields at fixed offsets, after a string, and after an array.
    array = data("x", "UInt8", count=2)
    option = manifest(integers + string, string + integers, array + integers + string)
    written, values = [], []
    for _ in range(120):
        packed = b"".join(
            (rng.choice(EDGES) % 256**n).to_bytes(n, "little") for n in (1, 2, 4, 8, 8)
        )
        text, level, layout = word(rng), rng.randint(1, 5), rng.randrange(3)
        end = text.encode() + b"\0"
        written.append(
            (layout + 1, [packed + end, end + packed, b"xx" + packed + end][layout], level)
        )
        values.append(dict(zip(INTEGERS, struct.unpack("<bHiQq", packed)), s=text, level=level))
    record_events(*written)
    everything = events(option)
    selective = 0
    for _ in range(120):
        ours, theirs = condition(rng, 3)
        keeps = [eval(theirs, {"fnmatchcase": fnmatchcase}, names) for names in values]
        expected = [event for event, keep in zip(everything, keeps, strict=True) if keep]
        assert events(option, "--where", ours) == expected, ours
        selective += 0 < len(expected) < len(written)
    assert selective > 60


def test_repeated_filters_must_all_match():
    record_events((1, b""), (2, b""), (3, b""))
    assert [event["id"] for event in events("--where=id > 1", "--where=id < 3")] == [2]


def test_a_mistake_is_a_usage_error_before_any_file_is_read():
    result = pikes("dump", "--where", "pid == 1 && levle < 3", status=2)
    assert '--where: character 13: unknown column "levle" (did you mean "level"?)' in result.stderr


def test_a_field_that_no_event_has_gets_a_warning():
    record_events((1, b"\1"))
    result = pikes("dump", manifest(data("count", "UInt8")), "--where", "fields.cuont == 1")
    assert result.stdout == ""
    assert 'no event has fields.cuont (did you mean "count"?)' in result.stderr
