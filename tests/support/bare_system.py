"""A plug-in of pytest for systems that are older than the tests, or have fewer tools."""

import os
import re
import subprocess

import pytest

GLIBC = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")))
# The libraries that became part of libc in 2.34, and stand-ins for what it has gained since 2.28.
BEFORE_2_34 = """-Wl,--as-needed -lpthread -ldl -lrt -lutil -D_Fork=fork -Dmallinfo2=mallinfo
    -D_SC_MINSIGSTKSZ=_SC_THREAD_STACK_MIN -Dtypeof=__typeof__ -Wno-sign-compare""".split()
BEFORE_2_34 += ["-Dclosefrom(first)=for (int fd_ = first; fd_ < 1024; fd_++) close(fd_)"]
# What cannot be tested before glibc 2.34, by a part of a test's name.
TOO_OLD = {
    "every_instruction": "raise blocks the signal of a single step",
    "same_address.*none": "a library with no build id has no name to tell it by",
    "filter_that_it_inherits": "its filter allows only the calls of a newer libc",
    "test_static_probes_are_providers": "sys/sdt.h does not mark floating-point arguments",
}
ABSENT = "|".join(
    [
        r"fatal error: ((?!pikes)\S+): No such file",
        r"cannot find -l((?!pikes)\S+)",
        r"FileNotFoundError: .*: '(clang\S*)'",
        r"implicit declaration of function .(strerrorname_np|gettid|\w+_clock\w+).",
        r"TypeError: (zip)\(\) takes no keyword",
        r"\b(mount): (?:command )?not found",
    ]
)


def pytest_collection_modifyitems(items):
    for item in items if GLIBC < (2, 34) else []:
        for part, reason in TOO_OLD.items():
            if re.search(part, item.name):
                item.add_marker(pytest.mark.skip(reason=reason))


def is_linking(words):
    is_compiler = words[0] in ("gcc", "g++", "cc")
    return is_compiler and "-o" in words and {"-c", "-nostdlib"}.isdisjoint(words)


class Popen(subprocess.Popen):
    """Skips the test if the program is not installed."""

    def __init__(self, words, *more, **options):
        if GLIBC < (2, 34) and is_linking(words):
            words = [*words, *BEFORE_2_34]
        try:
            super().__init__(words, *more, **options)
        except FileNotFoundError as error:
            if os.path.dirname(error.filename) not in ("", "/usr/bin"):
                raise
            pytest.skip(f"{error.filename} is not installed")


subprocess.Popen = Popen


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Skips a test whose program needs a header or a library that the system lacks."""
    report = (yield).get_result()
    if report.failed and (absent := re.search(ABSENT, report.longreprtext + report.capstderr)):
        report.outcome = "skipped"
        report.longrepr = str(item.fspath), 0, f"{absent[absent.lastindex]} is absent or too old"


def pytest_runtest_logreport(report):
    """These runs are long, so a failure is shown at once."""
    if report.failed:
        print(f"\nFAILED {report.nodeid}\n{report.longreprtext}", flush=True)
