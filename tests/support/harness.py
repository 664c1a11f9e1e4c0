"""Runs the tool and builds programs against the library, as a user would."""

import fcntl
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PIKES_BUILD", ROOT / "build")).resolve()
PIKES = BUILD / "pikes"
PROGRAMS = ROOT / "tests" / "programs"
SANITIZE = re.search(r"^PIKES_SANITIZE:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
FOLDER = tempfile.TemporaryDirectory()
os.chmod(FOLDER.name, 0o755)

# The programs in these folders stand for a user's as it was shipped: no sanitizer, no libpikes.
SHIPPED = {
    "calls": {".c": ["gcc", "-O2", "-g", "-Wall"], ".cpp": ["g++", "-O2", "-g", *STRICT]},
    "cpu": {".c": ["gcc", "-O2", *STRICT]},
    "heap": {".c": ["gcc", "-fno-builtin", "-g", "-w"], ".cpp": ["g++", "-std=c++17", "-g", "-w"]},
    "memory": {".c": ["gcc", "-fno-builtin", "-g", "-w"]},
    "join": {".c": ["gcc", "-O2", "-g", "-Wall", "-Wextra", "-Werror"]},
    "processes": {".c": ["gcc", "-std=c11", "-O2", "-g", *STRICT]},
    "syscalls": {".c": ["gcc", "-O2", "-g", *STRICT], ".cpp": ["g++", "-O2", "-g", *STRICT]},
    "verifier": {
        suffix: [*compiler, "-O1", "-g", *STRICT, f"-I{ROOT}/include"]
        for suffix, compiler in {".c": ["gcc", "-std=c11"], ".cpp": ["g++", "-std=c++17"]}.items()
    },
}


def corpus(name):
    """A file or folder of the corpus beside the checkout. Skips the test if it is not there."""
    path = ROOT.parent / "shared" / "corpus" / name
    if not path.exists():
        pytest.skip("the corpus is not beside this checkout")
    return path


def run(*command, status=0, timeout=120, **options):
    """Runs a command to its end. status=None accepts any exit status."""
    options.setdefault("encoding", "utf-8")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(
        list(map(str, command)), capture_output=True, timeout=timeout, **options
    )
    assert status in (None, result.returncode), f"{command}: {result.returncode}\n{result.stderr}"
    return result


def pikes(*arguments, **options):
    return run(PIKES, *arguments, **options)


def record(*command, options=(), output="trace.pikes", **more):
    return pikes("record", "-o", output, *options, "--", *command, **more)


def events(*arguments):
    lines = pikes("dump", "--format", "jsonl", *arguments).stdout.split("\n")
    return [json.loads(line) for line in lines[:-1]]


def sql_dicts(query, *arguments, **options):
    """The rows, by their columns' names."""
    return json.loads(pikes("sql", "--format", "json", query, *arguments, **options).stdout)


def sql(query, *arguments):
    """The rows, as tuples."""
    return [tuple(row.values()) for row in sql_dicts(query, *arguments)]


def info(*arguments):
    return json.loads(pikes("info", "--format", "json", *arguments).stdout)


@functools.cache
def state_of_inputs():
    """Changes with any source, header or library of ours that a program can be built from."""
    files = [*BUILD.glob("lib*"), *BUILD.glob("agents/*")]
    for folder in "include", "src", "examples", "tests/programs":
        files += (ROOT / folder).rglob("*")
    times = [(file, file.stat().st_mtime_ns) for file in sorted(files) if file.is_file()]
    return hashlib.sha256(repr(times).encode()).hexdigest()


def is_particular(word):
    """Whether a compiler's argument names a file of one test, or asks for a second output."""
    paths = re.split("[,=]", re.sub("^-[IL]", "", word))
    lasting = (ROOT, BUILD, "/usr")
    return "split-dwarf" in word or any(
        not any(map(Path(path).is_relative_to, lasting)) or Path(path).is_relative_to(Path.cwd())
        for path in paths
        if path and (os.path.exists(path) or "/" in path)
    )


def compile_once(output, *command):
    """Runs a compiler, or copies what it gave another test for the same command and inputs."""
    command, output = list(map(str, command)), Path(output).resolve()
    if any(map(is_particular, command)) or not os.access(BUILD, os.W_OK):
        run(*command, "-o", output)
        return output
    key = hashlib.sha256(repr(command).encode()).hexdigest()[:24]
    folder = BUILD / f"compiled-{os.geteuid()}" / key
    folder.mkdir(parents=True, exist_ok=True)
    state = f"{state_of_inputs()} {os.stat(shutil.which(command[0]) or command[0]).st_mtime_ns}"
    with open(folder / "state", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != state:
            stamp.truncate(0)
            run(*command, "-o", folder / "output", cwd=folder)
            stamp.write(state)
        output.unlink(missing_ok=True)  # it may be running
        shutil.copy(folder / "output", output)
    return output


def build(output, *sources, compiler=None, flags=(), static=False):
    """Compiles as C11 or C++17 and links with libpikes. A bare name is in tests/programs."""
    paths = [PROGRAMS / source for source in sources]
    cxx = any(path.suffix == ".cpp" for path in paths)
    command = [compiler or ("g++" if cxx else "gcc"), "-std=c++17" if cxx else "-std=c11"]
    command += [
        "-O2",
        "-g",
        "-pthread",
        *STRICT,
        f"-I{ROOT}/include",
        f"-I{ROOT}/include/pikes/win",
    ]
    if SANITIZE:
        command += [f"-fsanitize={SANITIZE}", "-fno-sanitize-recover=all"]
    library = [BUILD / "libpikes.a"] if static else [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lpikes"]
    return compile_once(output, *command, *paths, *flags, *library)


@functools.cache
def folder_for(*_):
    folder = Path(tempfile.mkdtemp(dir=FOLDER.name))
    folder.chmod(0o755)
    return folder


def program(source, *flags, name=None, folder=None):
    """Builds tests/programs/SOURCE. Tests share the file, unless they name a folder for a copy."""
    source = Path(source)
    output = Path(folder or folder_for(source, *flags)).resolve() / (name or source.stem)
    if not folder and output.exists():
        return output
    if shipped := SHIPPED.get(source.parts[0]):
        return compile_once(output, *shipped[source.suffix], "-pthread", PROGRAMS / source, *flags)
    return build(output, source, flags=flags)


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition did not come true"
        time.sleep(0.01)
