"""libpikes builds with musl, and a program that is linked with it writes the same events."""

import platform
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, events, program, record, run

pytestmark = [
    pytest.mark.release_only,
    pytest.mark.skipif(not shutil.which("musl-gcc"), reason="needs musl-gcc"),
]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("musl")
    # musl-gcc looks in none of glibc's folders, where Debian keeps the kernel's headers too.
    for name in "linux", "asm-generic", f"{platform.machine()}-linux-gnu/asm":
        (folder / Path(name).name).symlink_to(f"/usr/include/{name}")
    options = ["PIKES_TOOL=OFF", "PIKES_WERROR=ON", "CMAKE_BUILD_TYPE=None"]
    options += ["CMAKE_C_COMPILER=musl-gcc", f"CMAKE_C_FLAGS=-idirafter {folder}"]
    run("cmake", "-S", ROOT, "-B", folder / "build", "-G", "Ninja", *(f"-D{o}" for o in options))
    run("ninja", "-C", folder / "build", timeout=300)
    return folder / "build"


def written_by(app):
    assert record(app, options=["--stacks"]).stdout == "2 1\n"
    return [
        (e["event"], e["opcode"] == 2 or e["fields"], e["stack"][0]["function"]) for e in events()
    ]


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_events_and_their_callers_are_as_with_glibc(library, linking, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    flags = ["-O2", "-g", f"-I{ROOT}/include", f"-I{ROOT}/include/pikes/win", linking]
    flags += [f"-L{library}", f"-Wl,-rpath,{library}", "-lpikes"]
    run("musl-gcc", PROGRAMS / "runtime/fields.c", *flags, "-o", "app")
    assert written_by("./app") == written_by(program("runtime/fields.c"))
