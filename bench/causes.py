"""How often a report's first sentence names a planted cause: a part of the benchmark `live`."""

import json
import sys
from pathlib import Path

from joining import ordinary_user
from measure import BUILD, ROOT, Report, compile_program, execute

# These tell of the machine, or of what was not seen, and not of the program.
ASIDES = ("processors", "unknown")


def score(folder: Path, report: Report, name: str, words: str) -> None:
    source = ROOT / "tests" / "programs" / "summary" / f"{name}.c"
    program = compile_program(folder, str(source), "-g", BUILD / "libpikes.a")
    command = [*ordinary_user(folder), "./pikes", "report", "--format", "json", "--", f"./{name}"]
    named: list[bool] = []
    quiet: list[bool] = []
    for case, function in map(str.split, execute(program, "list").output.splitlines()):
        summary = json.loads(execute(*command, case).output)["summary"]
        if function == "-":
            results, is_right = quiet, all(one["kind"] in ASIDES for one in summary)
        else:
            first = summary[0] if summary else {"function": None, "text": ""}
            results, is_right = named, first["function"] == function and function in first["text"]
        results.append(is_right)
        if not is_right:
            print(f"{name} {case}: {[one['text'] for one in summary]}", file=sys.stderr)
    for what, results, target in [
        ("The first sentence names the planted function", named, 0.9),
        ("No cause is named where none was planted", quiet, None),
    ]:
        ratio = sum(results) / len(results)
        report.row(f"{what}, {words}", f"{sum(results)} of {len(results)}", "", ratio, None, target)


def run(folder: Path, report: Report) -> None:
    score(folder, report, "planted", "in the programs that the rules were written with")
    score(folder, report, "unseen", "in those written afterwards")
