"""Reading a real Windows profile, beside gzip unpacking the same events as JSON lines."""

import struct
from pathlib import Path

from measure import PIKES, ROOT, Report, Word, execute, medians, peak_megabytes
from tables import timer

TRACE = ROOT.parent / "shared" / "corpus" / "etl" / "net.4.5.2.x64.etl"
ROUNDS = 9


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"


def repeat(folder: Path, times: int) -> Path:
    """Every buffer but the header's, repeated. The copies overlap in time: the harder case."""
    content = TRACE.read_bytes()
    (header_size,) = struct.unpack_from("<I", content)
    path = folder / "repeated.etl"
    path.write_bytes(content[:header_size] + content[header_size:] * times)
    return path


def run(folder: Path, report: Report) -> None:
    if not TRACE.exists():
        print(f"\nSkipped: {TRACE.name} is not in the corpus beside this checkout.")
        return
    lines = folder / "dump.jsonl"
    info: list[Word] = [PIKES, "info"]
    dump: list[Word] = [PIKES, "dump", "--format", "jsonl"]
    execute(*dump, "--report", lines, TRACE)
    execute("gzip", lines)
    large = repeat(folder, 10)
    summary, decoded, baseline, large_summary, large_decoded = medians(
        ROUNDS,
        timer(*info, TRACE),
        timer(*dump, TRACE),
        timer("gzip", "-dc", f"{lines}.gz"),
        timer(*info, large),
        timer(*dump, large),
    )
    beside = f"gzip -dc {milliseconds(baseline)}"
    report.row("info", milliseconds(summary), beside, summary / baseline, at_most=0.25)
    report.row("dump as JSON lines", milliseconds(decoded), beside, decoded / baseline, at_most=1)
    for name, command, once, tenfold in (
        ("info", info, summary, large_summary),
        ("dump", dump, decoded, large_decoded),
    ):
        report.row(
            f"{name} of 10 times the input: time",
            milliseconds(tenfold),
            milliseconds(once),
            tenfold / once,
            at_most=11,
        )
        small, big = (peak_megabytes(*command, path) for path in (TRACE, large))
        report.row(
            f"{name} of 10 times the input: memory",
            f"{big:.1f} MB",
            f"{small:.1f} MB",
            big / small,
            at_most=2,
        )
