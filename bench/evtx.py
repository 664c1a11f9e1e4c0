"""Reading a Windows event log, beside evtxexport."""

import struct
import zlib
from pathlib import Path

from measure import PIKES, ROOT, Report, Word, medians, peak_megabytes
from tables import timer

LOG = ROOT.parent / "shared" / "corpus" / "evtx" / "system.evtx"
HEADER, CHUNK, FULL_CHUNKS = 4096, 65536, 14
DAY = 864 * 10**9  # in the units of a FILETIME
ROUNDS = 3


def renumber(chunk: bytearray, first: int, delay: int) -> int:
    """Makes its records later ones. Returns the next number."""
    (used,) = struct.unpack_from("<I", chunk, 48)
    at, number = 512, first
    while at < used:
        size, _, time = struct.unpack_from("<IQQ", chunk, at + 4)
        old, new = struct.pack("<Q", time), struct.pack("<Q", time + delay)
        chunk[at : at + size] = chunk[at : at + size].replace(old, new)
        struct.pack_into("<Q", chunk, at + 8, number)
        at, number = at + size, number + 1
    struct.pack_into("<4Q", chunk, 8, first, number - 1, first, number - 1)
    struct.pack_into("<I", chunk, 52, zlib.crc32(chunk[512:used]))
    struct.pack_into("<I", chunk, 124, zlib.crc32(chunk[:120] + chunk[128:512]))
    return number


def lengthen(path: Path, chunks: int) -> Path:
    """The real log's chunks over and over. Each round is a week later, so that many overlap."""
    content = LOG.read_bytes()
    header = bytearray(content[:HEADER])
    struct.pack_into("<H", header, 42, chunks)
    struct.pack_into("<I", header, 124, zlib.crc32(header[:120]))
    number = 1
    with path.open("wb") as out:
        out.write(header)
        for index in range(chunks):
            start = HEADER + index % FULL_CHUNKS * CHUNK
            chunk = bytearray(content[start : start + CHUNK])
            number = renumber(chunk, number, index // FULL_CHUNKS * 7 * DAY)
            out.write(chunk)
    return path


def run(folder: Path, report: Report) -> None:
    if not LOG.exists():
        print(f"\nSkipped: {LOG.name} is not in the corpus beside this checkout.")
        return
    small, large = lengthen(folder / "small.evtx", 160), lengthen(folder / "large.evtx", 1600)
    dump: list[Word] = [PIKES, "dump", "--format", "xml"]
    ours, theirs = medians(ROUNDS, timer(*dump, small), timer("evtxexport", "-f", "xml", small))
    report.row(
        "10 MB as XML", f"{ours:.2f} s", f"evtxexport {theirs:.2f} s", ours / theirs, at_most=0.25
    )
    once, tenfold = (peak_megabytes(*dump, path) for path in (small, large))
    report.row(
        "10 times the input: memory",
        f"{tenfold:.1f} MB",
        f"{once:.1f} MB",
        tenfold / once,
        at_most=2,
    )
