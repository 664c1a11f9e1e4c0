"""Damaged .etl files, archives, folders, and files that are something else."""

import gzip
import io
import json
import random
import re
import zipfile
from pathlib import Path

import pytest
import replay
from etl import buffer, event, log, pack, save
from harness import events, info, pikes

RECORD = 96


def parts(compressed=False, start=0):
    """The log's header, and four buffers of ten events. Their ids run from 1 to 40."""
    buffers = [
        buffer(
            *(event(start + i, i, pack("QQ", i, i)) for i in range(first, first + 10)),
            compressed=compressed,
        )
        for first in range(1, 41, 10)
    ]
    return [log(written=5, mhz=3000 + start), *buffers]


def dump(content):
    """The ids of the events that are left, and the offsets in the warnings."""
    result = pikes("dump", "--format", "jsonl", save(content))
    assert pikes("info", "--strict", "t.etl", status=None).returncode == bool(result.stderr)
    ids = [json.loads(line)["id"] for line in result.stdout.splitlines()]
    return [i for i in ids if i], [
        int(at) for at in re.findall(r"t\.etl: offset (\d+)", result.stderr)
    ]


def without(*lost):
    return [i for i in range(1, 41) if i not in lost]


def patch(content, offset, data):
    return content[:offset] + data + content[offset + len(data) :]


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_file_gives_every_whole_record(compressed):
    whole, last = b"".join(parts(compressed)), 0
    ends = [len(b"".join(parts(compressed)[:count])) for count in range(1, 5)]
    for size in sorted({*range(100, len(whole), len(whole) // 23), *range(4096, 4600, 61), *ends}):
        ids, offsets = dump(whole[:size])
        assert offsets and ids == list(range(1, len(ids) + 1)) and len(ids) >= last
        last = len(ids)
        if not compressed:
            assert last == sum(
                4096 * (1 + i // 10) + 72 + RECORD * (1 + i % 10) <= size for i in range(40)
            )
    assert last >= 30


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("index", range(5))
@pytest.mark.parametrize("fill", [bytes, b"A".__mul__, b"\xff".__mul__, random.Random(1).randbytes])
def test_a_ruined_buffer_costs_only_its_own_events(fill, index, compressed):
    pieces = parts(compressed)
    pieces[index] = fill(len(pieces[index]))
    ids, offsets = dump(b"".join(pieces))
    assert ids == without(*range(10 * index - 9, 10 * index + 1))
    assert offsets[0] == len(b"".join(pieces[:index]))


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("index", [0, 2, 4])
@pytest.mark.parametrize("size", [0, 80, 4000, 8192, 1 << 24, 2**32 - 1])
def test_a_false_buffer_size_costs_nothing(size, index, compressed):
    pieces = parts(compressed)
    pieces[index] = patch(pieces[index], 0, pack("I", size))
    ids, offsets = dump(b"".join(pieces))
    assert ids == without() and len(b"".join(pieces[:index])) in offsets


def test_records_that_look_like_a_buffer_are_not_taken_for_one():
    pieces = parts()
    lookalike = buffer(event(11, 99), size=200)
    pieces[2] = patch(buffer(event(11, 11, lookalike), event(12, 12)), 0, pack("I", 2**31))
    assert dump(b"".join(pieces)) == (without(*range(13, 21)), [8192])


def test_a_compressed_buffer_cannot_hide_the_next():
    pieces = parts(True)
    pieces[1] = patch(pieces[1], 0, pack("I", len(pieces[1] + pieces[2])))
    assert dump(b"".join(pieces)) == (without(), [4096])


@pytest.mark.parametrize("size", [0, 72, 200, 4096, 2**31])
def test_a_false_count_of_filled_bytes_costs_nothing(size):
    assert dump(patch(b"".join(parts()), 8192 + 0x30, pack("I", size)))[0] == without()


def test_records_after_a_garbled_buffer_header_are_kept():
    assert dump(patch(b"".join(parts()), 8192, b"\xaa" * 72)) == (without(), [8192])


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (pack("H", 0), [13]),
        (pack("H", 65535), [13]),
        (pack("H", 304), []),
        (bytes(2 * RECORD), [13, 14]),
    ],
)
def test_a_damaged_record_costs_only_itself(damage, lost):
    at = 8192 + 72 + 2 * RECORD
    ids, (offset,) = dump(patch(b"".join(parts()), at, damage))
    assert ids == without(*lost) and at <= offset <= at + 304


def test_an_impossible_time_or_broken_items_keep_the_event():
    at = 8192 + 72 + 2 * RECORD
    assert dump(patch(b"".join(parts()), at + 16, b"\x7e" * 8)) == (without(), [at])
    assert dump(
        patch(b"".join(parts()), at + 4, b"\1")[: at + 86]
        + b"\xff\xff"
        + b"".join(parts())[at + 88 :]
    ) == (without(), [at])


def test_buffers_that_expand_without_end_are_refused():
    stream = pack("I", 0x7FFFFFFF) + b"\0" + pack("HBBHI", 7, 15, 255, 0, 60 << 20)
    head = patch(buffer(compressed=True)[:72], 0, pack("II", 72 + len(stream), 60 << 20))
    result = pikes("info", save(log(*[head + stream] * 100)), status=1)
    assert "expand to over 256 times" in result.stderr


def zipped(members, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return archive.getvalue()


WHOLE = b"".join(parts())


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(WHOLE),
        gzip.compress(WHOLE[:5000]) + gzip.compress(WHOLE[5000:]),
        zipped({"symbols/a.pdb": b"Microsoft C/C++ MSF", "empty/": b"", "in/no ending": WHOLE}),
        zipped({"a.etl": WHOLE}, zipfile.ZIP_STORED),
    ],
    ids=["gzip", "joined gzip", "zip", "stored zip"],
)
def test_archives_are_known_by_content(content):
    assert dump(content) == (without(), [])
    piped = pikes("dump", "-", input=content, encoding=None)
    assert piped.stdout.count(b"\n") == 41


@pytest.mark.parametrize("archive", [gzip.compress, lambda content: zipped({"a.etl": content})])
def test_a_cut_archive_gives_its_start(archive):
    content = archive(WHOLE)
    ids, offsets = dump(content[: len(content) * 3 // 4])
    assert offsets and len(ids) >= 10 and ids == without()[: len(ids)]


def test_every_trace_of_a_zip_or_a_folder_is_read():
    second, third = (b"".join(parts(start=start)) for start in (100, 200))
    assert info(save(zipped({"a.etl": WHOLE, "b.kernel.etl": second})))["events"] == 82
    assert info(save(zipped({"a.etl": WHOLE, "copy.etl": WHOLE})))["events"] == 41
    folder = Path("my logs")
    (folder / "inner.etl").mkdir(parents=True)
    replay.record_events((1, b""), output=folder / "trace.pikes")
    others = {
        "notes.txt": b"hello",
        "empty": b"",
        "photos.zip": zipped({"a.png": b"x"}),
        "x.gz": gzip.compress(b"x"),
    }
    for name, content in {
        "A.ETL": WHOLE,
        "b.etl.001": second,
        "c.etl.gz": gzip.compress(third),
        **others,
    }.items():
        save(content, folder / name)
    assert len(events(folder, "--strict")) == 3 * 41 + 1
    save(b"MDMP\0\0\0\0", folder / "wrong.etl")
    result = pikes("info", folder, "--strict", status=1)
    assert re.search(r"wrong\.etl: not a trace.*skipped", result.stderr) and "124" in result.stdout
    assert "holds no trace" in pikes("info", folder / "inner.etl", status=1).stderr


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"0\0\0\0LfLe" + bytes(5000), ".evt"),
        (gzip.compress(b"0\0\0\0LfLe" + bytes(5000)), ".evt"),
        (b"PERFFILE" + bytes(100), "perf.data"),
        (b"MZ\x90\0" + bytes(100), "(PE)"),
        (b"\xd4\xc3\xb2\xa1" + bytes(100), "pcap"),
        ("log\r\n".encode("utf-16"), "it is text"),
        (b"plain words\n", "it is text"),
        (zipped({"a.txt": b"x"}), "holds no trace"),
        (gzip.compress(gzip.compress(WHOLE)), "inside another archive"),
        (random.Random(2).randbytes(1 << 20), "does not start as"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named(content, kind):
    result = pikes("dump", save(content), status=1)
    assert kind in result.stderr and "t.etl" in result.stderr and not result.stdout
