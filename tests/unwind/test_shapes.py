"""Stacks agree frame by frame with libgcc's unwinder and with libunwind."""

import platform
import shutil

import pytest
from harness import BUILD, PROGRAMS, ROOT, SANITIZE, corpus, run

pytestmark = pytest.mark.release_only

SOURCES = PROGRAMS / "stacks"
FLAGS = ["-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include"]
PORTABLE = ["paths", "huge", "deep", "signals", "forks", "coroutines", "corrupt", "generated"]
NATIVE = PORTABLE + (["vdso", "every_instruction"] if platform.machine() == "x86_64" else [])
BUILDS = {
    "optimized": ["-O2", "-Wl,-z,lazy"],
    "frame_pointers": ["-O0", "-no-pie"],
    "static": ["-O2", "-static"],
    "static_pie": ["-O2", "-static-pie"],
}


@pytest.fixture(scope="module", params=BUILDS)
def shapes(request, tmp_path_factory):
    if SANITIZE:
        pytest.skip("runs in the release build")
    output = tmp_path_factory.mktemp("shapes") / request.param
    flags = BUILDS[request.param]
    run("gcc", *FLAGS, *flags, SOURCES / "shapes.c", BUILD / "libpikes.a", "-o", output)
    return output


@pytest.mark.parametrize("shape", NATIVE)
def test_shape(shapes, shape):
    if shape == "every_instruction" and shapes.name == "static":
        pytest.skip("the peer cannot leave a static program's PLT")
    run(shapes, shape)


def build_plugins(build_id):
    for name, frame in (("a", 200), ("b", 1000)):
        flags = [f"-DFRAME={frame}", f"-Wl,--build-id={build_id}", "-O2", "-shared", "-fPIC"]
        run("gcc", *flags, SOURCES / "plugin.c", "-o", f"{name}.so")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_another_library_at_the_same_address(shapes, build_id):
    if "static" in shapes.name:
        pytest.skip("it loads no libraries")
    build_plugins(build_id)
    addresses = run(shapes, "unloading", "./a.so", "./b.so").stdout.split()
    assert len(set(addresses)) < len(addresses) == 4


def test_a_libc_that_cannot_find_objects():
    """Wrapping the weak reference leaves it undefined, as it is before glibc 2.35."""
    sources = [SOURCES / "shapes.c", BUILD / "libpikes.a", "-Wl,--wrap=_dl_find_object"]
    run("gcc", *FLAGS, "-O2", *sources, "-o", "shapes")
    build_plugins("sha1")
    for shape in ("paths", "signals", "coroutines", "generated", "unloading"):
        run("./shapes", shape, "./a.so", "./b.so")


@pytest.mark.parametrize("program", ["sqlite3", "jq"])
def test_distribution_programs_agree_with_libunwind(program, monkeypatch, tmp_path):
    workloads = corpus("workloads")
    if not shutil.which(program) or run("pkg-config", "libunwind", status=None).returncode:
        pytest.skip(f"{program} or libunwind is not installed")
    library = tmp_path / "beside.so"
    sources = [SOURCES / "beside_libunwind.c", BUILD / "libpikes.a", "-lunwind"]
    run("gcc", *FLAGS, "-O2", "-shared", "-fPIC", "-Wl,-z,now", *sources, "-o", library)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    if program == "jq":
        result = run("jq", "-n", "-f", workloads / "records.jq")
    else:
        result = run("sqlite3", ":memory:", input=(workloads / "orders.sql").read_text())
    allocations, samples, different = map(int, result.stderr.split())
    assert allocations > 3000 and samples > 10 and different == 0
