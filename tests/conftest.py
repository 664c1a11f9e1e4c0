"""Gives each test a folder, a runtime directory and a data directory of its own."""

import pytest

pytest.register_assert_rewrite("harness")


def pytest_collection_modifyitems(items):
    """Skips before any fixture of a wider scope has built its programs."""
    import harness

    for item in items:
        if harness.SANITIZE and item.get_closest_marker("release_only"):
            item.add_marker(pytest.mark.skip(reason="runs in the release build"))


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIKES_RUNTIME_DIR", str(tmp_path / ".runtime"))
    monkeypatch.setenv("PIKES_DATA_DIR", str(tmp_path / ".data"))
    for name in "PIKES_SESSION", "DEBUGINFOD_URLS", "_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH":
        monkeypatch.delenv(name, raising=False)
    # Sanitizer reports must not look like the tool's own exit status 1.
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=97")
    monkeypatch.setenv("UBSAN_OPTIONS", "exitcode=97:print_stacktrace=1")
