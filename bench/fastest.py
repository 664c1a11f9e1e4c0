"""Builds the programs that write with Quill and with Tracy's client, both from conda-forge."""

import shutil
from pathlib import Path

from measure import BUILD, PROGRAMS, Run, Word, execute

PREFIX = BUILD / "peers" / "fastest"


def compile_peer(output: Path, source: str, *flags: Word) -> Path:
    if not (PREFIX / "lib" / "libTracyClient.so").exists():
        if not shutil.which("micromamba"):
            raise SystemExit("dev: this benchmark needs micromamba, to install Quill and Tracy")
        packages = ["quill=7.3", "tracy-profiler-client=0.13"]
        # Their one dependency is the C++ library, and the compiler's own must be used.
        execute(
            "micromamba", "create", "-qy", "--no-deps", "-p", PREFIX, "-cconda-forge", *packages
        )
    options = ["-std=c++17", "-O2", "-DNDEBUG", "-pthread", f"-I{PREFIX}/include"]
    execute("g++", *options, PROGRAMS / source, *flags, "-o", output)
    return output


def compile_quill(folder: Path) -> Path:
    return compile_peer(folder / "quill_writer", "quill_writer.cpp")


class Tracy:
    def __init__(self, folder: Path) -> None:
        flags = ["-DTRACY_ENABLE", f"-I{PREFIX}/include/tracy"]
        library = [f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lTracyClient"]
        self.program = compile_peer(folder / "tracy_scope", "tracy_scope.cpp", *flags, *library)

    def write(self, *arguments: Word) -> Run:
        """The client listens and broadcasts, so it gets a network with nothing in it."""
        alone = ["unshare", "--map-root-user", "--net"]
        return execute(*alone, self.program, *arguments, env={"TRACY_ONLY_LOCALHOST": "1"})
