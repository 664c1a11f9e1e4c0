"""Runs the tests in browser/, which drive the page in Chromium."""

import os
import shutil

import pytest
from harness import ROOT, run


@pytest.mark.release_only
def test_the_page_in_a_browser():
    if not shutil.which("node") or not os.path.exists("/usr/bin/chromium"):
        pytest.skip("Node.js or Chromium is not installed")
    if not any((ROOT / "build" / "playwright").rglob("playwright-core")):
        pytest.skip("Playwright is not installed; ./dev test installs it")
    result = run("node", "tests/viewer/browser/run.mjs", cwd=ROOT, status=None, timeout=1100)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "ok " in result.stdout
