"""Writes totals as a .pikes file (docs/reference/format.md) with the table `fleet`."""

import importlib
import os
import struct
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from engines import Row

PROVIDER = uuid.UUID("6f3c1d52-8a47-4b0e-9d21-5c7e0f9a4b13")
METADATA = b"\0Total\0count\0\12weight_ns\0\12bytes\0\12hosts\0\12kind\0\2name\0\2"
SESSION, EVENTS, END, STACKS = 1, 3, 7, 8
MODULE, LOCATION, STACK, NAMES = 1, 2, 3, 4
CUT = "[incomplete]"
# Far below what a chunk may hold, even with the longest names.
TOTALS_IN_CHUNK, ENTRY_BYTES_IN_CHUNK = 1000, 1 << 20


class Total(NamedTuple):
    kind: str
    name: str
    process: str | None
    stack_id: int | None
    number: int
    hosts: int
    weight_ns: int = 0
    size: int = 0


def varints(*numbers: int) -> bytes:
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def sized(data: bytes) -> bytes:
    return varints(len(data)) + data


def string(text: str | None, longest: int = 32768) -> bytes:
    return (text or "").encode().replace(b"\0", b" ")[:longest] + b"\0"


def chunk(kind: int, content: bytes, count: int, time: int) -> bytes:
    checksum, size = importlib.import_module("xxhash").xxh3_64_intdigest, len(content)
    fields = kind, size, size, time, time, checksum(content), count
    head = b"\xc1PKc" + struct.pack("<H2xIIqqQI", *fields)
    return head + struct.pack("<I", checksum(head) & 0xFFFFFFFF) + content


class Dictionary:
    """Numbers modules, locations and stacks, and makes the chunks that define them."""

    def __init__(self) -> None:
        self.id = os.urandom(8)
        self.numbers: dict[int, dict[object, int]] = {MODULE: {}, LOCATION: {}, STACK: {}}
        self.contents: list[bytearray] = []
        self.counts: list[int] = []

    def add(self, kind: int, body: bytes) -> None:
        if not self.contents or len(self.contents[-1]) > ENTRY_BYTES_IN_CHUNK:
            self.contents.append(bytearray(self.id + varints(*map(len, self.numbers.values()))))
            self.counts.append(0)
        self.contents[-1] += bytes([kind]) + sized(body)
        self.counts[-1] += 1

    def number(self, kind: int, key: object, body: bytes) -> int:
        known = self.numbers[kind]
        if key not in known:
            self.add(kind, body)
            known[key] = len(known) + 1
        return known[key]

    def location(self, frame: Row) -> int:
        name, function, line = frame["module"], frame["function"], frame["line"] or 0
        module = name and self.number(MODULE, name, bytes(6) + string(name) + bytes(3))
        offset, known = (frame["module_offset"] or 0) % 2**64, len(self.numbers[LOCATION])
        key = name, function, frame["file"], line, offset
        number = self.number(LOCATION, key, varints(module or 0, 4 * (function == CUT), offset))
        if number > known:
            place = string(function) + string(frame["file"]) + varints(line)
            self.add(NAMES, varints(number) + string("") + varints(1) + place)
        return number

    def stack(self, frames: Sequence[Row]) -> int:
        number = 0
        for location in map(self.location, reversed(frames)):
            distance = len(self.numbers[STACK]) - number
            number = self.number(STACK, (number, location), varints(distance, location))
        return number

    def chunks(self) -> Iterator[bytes]:
        for content, count in zip(self.contents, self.counts):
            yield chunk(STACKS, bytes(content), count, 0)


def events_content(totals: Sequence[Total], stacks: Sequence[int], dictionary: bytes) -> bytes:
    """One type with no layout, so each payload is one piece; and an origin and a lane for each."""
    description = PROVIDER.bytes_le + struct.pack("<H22x3B", 1, 8, 4, 0)
    description += string("Pikes-Fleet") + sized(METADATA)
    payloads = [
        struct.pack("<4q", t.number, t.weight_ns, t.size, t.hosts)
        + string(t.kind)
        + string(t.name, 1000)
        for t in totals
    ]
    count = len(totals)
    tables = varints(1) + sized(description) + sized(b"") + varints(count)
    tables += b"".join(bytes(3) + string(total.process, 127) + string("") for total in totals)
    tables += varints(count, *(number for lane in range(count) for number in (0, lane, 0)))
    columns = [varints(*range(count)), bytes(count), b"", b"".join(payloads), bytes(count)]
    columns.append(varints(*(2 * len(payload) for payload in payloads)))
    stack_part = dictionary + bytes([1]) * count + sized(varints(*stacks))
    return tables + b"".join(map(sized, columns)) + stack_part


def write(path: Path, totals: Sequence[Total], frames: Mapping[int, list[Row]], time: int) -> None:
    dictionary = Dictionary()
    stacks = [dictionary.stack(frames.get(total.stack_id or 0, [])) for total in totals]
    hidden = path.with_name(f".{path.name}")
    with hidden.open("wb") as out:
        out.write(b"\x89PIKES\r\n" + struct.pack("<HHI", 1, 1, 0))
        out.write(chunk(SESSION, string("recorder") + string("pikes fleet"), 1, time))
        out.writelines(dictionary.chunks())
        for first in range(0, len(totals), TOTALS_IN_CHUNK):
            part = slice(first, first + TOTALS_IN_CHUNK)
            content = events_content(totals[part], stacks[part], dictionary.id)
            out.write(chunk(EVENTS, content, len(totals[part]), time))
        out.write(chunk(END, bytes(8), 1, time))
    hidden.replace(path)
