"""What the verifier, valgrind and AddressSanitizer each catch of the planted faults.

docs/reference/comparison.md sums up its tables: `python3 bench/catches.py [PROGRAM...]` the
first, and `python3 bench/catches.py --shares` the share of one-byte reads beside a block that each
finds.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PIKES, ROOT, Word, execute

SOURCES = ROOT / "tests" / "programs" / "verifier"
PLANTED = ["memory.c", "reads.c", "strings.c", "operators.cpp", "host.c", "failures.c"]
PLANTED += ["levels.c", "locks.cpp", "requests.c"]

# What to try, in turn, on a fault that `standard` misses.
OPTIONS = {"use-after-free": ["--checks special-pool"]}

SIZES = [*range(1, 65), 100, 1000, 4095, 4096, 10_001, 1_000_001]
# A case of reads.c, the number of other blocks, and the words for that.
CROWDS = [
    ("one", 0, "Alone"),
    ("one", 10, "Among 10"),
    ("one", 1000, "Among 1,000"),
    ("one", 100_000, "Among 100,000"),
    ("alike", 1000, "Among 1,000 from its own stack"),
    ("alike", 100_000, "Among 100,000 from its own stack"),
    ("threaded", 10, "Among 10, after a thread was started"),
]
# These two treat every block alike, and valgrind takes a second to start.
PEER_SIZES = [1, 13, 16, 10_001]


def compile_to(output: Path, source: str, *flags: Word) -> Path:
    compiler = "g++" if source.endswith(".cpp") else "gcc"
    common = ["-O1", "-g", "-w", "-pthread", f"-I{ROOT}/include"]
    execute(compiler, *common, *flags, SOURCES / source, "-o", output)
    return output


def attempt(folder: Path, *command: Word) -> str:
    """All that it printed. A fault may make a run fail, or never end."""
    words = ["timeout", "-k1", "30", *map(str, command)]
    return subprocess.run(
        words, cwd=folder, input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def by_verifier(program: Path, case: str, kind: str) -> str:
    report = program.parent / "report.json"
    for options in ["", *OPTIONS.get(kind, []), "--each-failure"]:
        report.unlink(missing_ok=True)
        words = ["--format=json", f"--report={report}", *options.split()]
        attempt(program.parent, PIKES, "verifier", *words, "--", program, case)
        if any(found["kind"] == kind for found in json.loads(report.read_text())["findings"]):
            return f"with `{options}`" if options else "yes"
    return "no"


def by_valgrind(program: Path, case: str) -> str:
    for tool in ["--leak-check=full", "--errors-for-leak-kinds=definite"], ["--tool=helgrind"]:
        output = attempt(program.parent, "valgrind", *tool, program, case)
        if re.search(r"ERROR SUMMARY: [1-9]", output):
            return "with helgrind" if "--tool=helgrind" in tool else "yes"
    return "no"


def by_sanitizer(program: Path, case: str) -> str:
    output = attempt(program.parent, program, case)
    return "yes" if re.search(r"ERROR: (Address|Leak)Sanitizer", output) else "no"


def build(folder: Path, source: str, *flags: str) -> Path:
    folder.mkdir(exist_ok=True)
    if source == "host.c":
        library = ["-shared", "-fPIC", "-fno-gnu-unique", *flags]
        compile_to(folder / "libplugin.so", "plugin.cpp", *library)
    if source == "requests.c":
        flags += ("-Wl,--no-as-needed", "-luring")
    return compile_to(folder / Path(source).stem, source, *flags)


def share(command: list[Word], sizes: list[int], crowd: tuple[str, int], is_past: bool) -> str:
    """Each size has a run of its own. Only a report of that very read counts."""
    caught = 0
    for size in sizes:
        offset = size if is_past else -1
        output = attempt(Path(str(command[-1])).parent, *command, crowd[0], size, offset, crowd[1])
        reports = [f"read at offset {offset} of a {size}-byte", "Invalid read of size 1"]
        caught += any(report in output for report in [*reports, "READ of size 1 "])
    return f"{caught} of {len(sizes)}"


def print_shares(folder: Path) -> None:
    plain = build(folder / "plain", "reads.c")
    sanitized = build(folder / "sanitized", "reads.c", "-fsanitize=address")
    tools: list[tuple[list[Word], list[int]]] = [
        ([PIKES, "verifier", "--", plain], SIZES),
        (["valgrind", plain], PEER_SIZES),
        ([sanitized], PEER_SIZES),
    ]
    print("| The block | Read | pikes verifier | valgrind | AddressSanitizer |")
    print("|---|---|---|---|---|")
    for case, others, label in CROWDS:
        for side, is_past in ("`[size]`", True), ("`[-1]`", False):
            cells = [share(command, sizes, (case, others), is_past) for command, sizes in tools]
            print("| " + " | ".join([label, side, *cells]) + " |", flush=True)


def main(folder: Path, sources: list[str]) -> None:
    print("| Program | Fault | Finding | pikes verifier | valgrind | AddressSanitizer |")
    print("|---|---|---|---|---|---|")
    for source in sources:
        plain = build(folder / "plain", source)
        sanitized = build(folder / "sanitized", source, "-fsanitize=address")
        for case, kind in map(str.split, execute(plain).output.splitlines()):
            cells = [source, case, f"`{kind}`", by_verifier(plain, case, kind)]
            cells += [by_valgrind(plain, case), by_sanitizer(sanitized, case)]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="pikes-catches-") as name:
        if sys.argv[1:] == ["--shares"]:
            print_shares(Path(name))
        else:
            main(Path(name), sys.argv[1:] or PLANTED)
