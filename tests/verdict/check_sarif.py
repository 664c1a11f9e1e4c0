"""Microsoft's validator takes the SARIF: by the schema, its own rules and GitHub's."""

import json
from pathlib import Path

import pytest
from harness import BUILD, pikes, run
from verdicts import CHECKS, build_shop


@pytest.mark.parametrize("name", CHECKS)
def test_the_log_is_valid(name, monkeypatch):
    monkeypatch.setenv("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
    tool = BUILD / "sarif/node_modules/@microsoft/sarif-multitool-linux/Sarif.Multitool"
    tool.chmod(0o755)
    words = CHECKS[name][0]
    pikes(*words, "--format=json", "--report=old.json", "--", build_shop("."), status=3)
    build_shop(".", CHECKS[name][2])
    run("gcc", "-static", "-xc", "-", "-o", "alone", input="int main(void) { return 0; }")
    suite = "--", "sh", "-c", "./shop; ./alone; exit 7"
    pikes(*words, "--baseline=old.json", "--format=sarif", "--report=log.sarif", *suite, status=3)
    run(tool, "validate", "log.sarif", "--rule-kind", "Sarif;Gh", "-o", "found.sarif")
    (found,) = json.loads(Path("found.sarif").read_text())["runs"]
    assert found["invocations"][0]["executionSuccessful"]
    assert [one for one in found.get("results", []) if one.get("level") == "error"] == []
