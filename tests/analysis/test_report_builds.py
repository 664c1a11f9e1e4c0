"""--diff compares the same code in two builds, whatever it is called and wherever it lies."""

import pytest
from harness import BUILD
from planted import MS, Trace
from reports import figures, rows, text

OLD, NEW = "server_of_last_week", "app_new"


def plant(path, program, library, shift, clone, grown):
    trace, thread = Trace(), (10, 10, 0, program[:15], program[:15])
    leaves = [
        (80, (program, "steady", 10 + shift)),
        (20, (program, "steady", 11 + shift)),
        (grown, (program, "grew", 11 + 2 * shift)),
        (30, (program, f"copy{clone}", 40)),
        (35, (program, "helper@a.c" if shift else "helper", 50)),
        (40, (library, "inflate", 7)),
    ]
    for weight, leaf in leaves:
        trace.sample(weight, [(program, "main", 90 + shift), leaf], thread, weight * MS)
    trace.sample(1, [("libc.so", "read", 1)], (20, 20, 0, "sh", "sh"))
    return trace.write(BUILD, path)


@pytest.mark.parametrize(
    "by",
    [
        *["function,module", "process,stack", "thread,frame", "module", "process", "thread"],
        *["file,line,function", "line"],
    ],
)
def test_only_what_changed_shows_a_change(by):
    base = plant("base.pikes", OLD, "libz.so.1.2", 0, ".constprop.0", 10)
    plant("trace.pikes", NEW, "libz.so.1.3", 1, ".isra.1", 15)
    from_base = ["--by", by, "--diff", base]
    changes = [float(row["weight_ms"]) for row in rows(*from_base)]
    assert set(changes) == {0, 5}
    assert f"{OLD} is compared as {NEW}" in text(*from_base)


def test_a_profile_is_compared_by_function_unless_columns_are_named():
    base = plant("base.pikes", OLD, "libz.so.1.2", 0, ".constprop.0", 10)
    plant("trace.pikes", NEW, "libz.so.1.3", 1, ".isra.1", 15)
    assert rows("--diff", base)[0]["function"] == "grew"
    assert rows()[0]["function"] == "steady"


def test_different_programs_stay_apart():
    for path, programs in ("base.pikes", ["cc", "as"]), ("trace.pikes", ["ld", "ar"]):
        trace = Trace()
        for pid, name in enumerate(programs, 1):
            trace.sample(
                pid, [(name, "main", 1), (name, f"run_{name}", 2)], (pid, pid, 0, name, "")
            )
        trace.write(BUILD, path)
    changes = figures("--by", "process", "--diff", "base.pikes")
    assert changes == {"cc": -1, "as": -1, "ld": 1, "ar": 1}
