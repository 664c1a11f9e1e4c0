"""The verifier's queries run on the example, and print the lines that the manual shows."""

import os
import re

import pytest
from harness import BUILD, ROOT, run
from manual import steps


@pytest.mark.release_only
def test_the_queries_work_as_written(monkeypatch):
    plugin = ROOT / "examples" / "plugin"
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    run("cc", "-g", plugin / "host.c", "-o", "host")
    run(
        "cc", "-g", "-shared", "-fPIC", f"-I{ROOT}/include", plugin / "notes.c", "-o", "libnotes.so"
    )
    for command in "undo", "keep", "sync", "add":
        run("./host", "./libnotes.so", command)

    queries = steps("reference/verifier-queries.md")
    assert len(queries) == 4
    for command, shown in queries:
        lines = iter(
            run("sh", "-c", command, status=3 if " -- " in command else 0).stdout.split("\n")
        )
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, printed) for printed in lines), (command, line)
