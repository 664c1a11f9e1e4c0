"""Reads .pikes files by docs/reference/format.md, and shares no code with the real reader."""

import ctypes
import io
import struct
from collections import defaultdict, namedtuple

ZSTD, LZ4, XXHASH = map(ctypes.CDLL, ("libzstd.so.1", "liblz4.so.1", "libxxhash.so.0"))
XXHASH.XXH3_64bits.restype = ctypes.c_uint64
HEADER = struct.Struct("<4sHBxIIqqQII")

Chunk = namedtuple("Chunk", "offset end kind first_time last_time count content")
Event = namedtuple("Event", "time pid tid cpu process provider descriptor activities payload stack")


def checksum(data):
    return XXHASH.XXH3_64bits(data, ctypes.c_size_t(len(data)))


def make_chunk(kind, content, count=0, time=0):
    size = len(content)
    head = HEADER.pack(b"\xc1PKc", kind, 0, size, size, time, time, checksum(content), count, 0)[
        :44
    ]
    return head + struct.pack("<I", checksum(head) & 0xFFFFFFFF) + content


def chunks(data):
    assert data[:16] in [b"\x89PIKES\r\n" + struct.pack("<HHI", 1, minor, 0) for minor in (1, 2)]
    offset = 16
    while offset < len(data):
        magic, kind, codec, length, size, first, last, body_sum, count, head_sum = (
            HEADER.unpack_from(data, offset)
        )
        end = offset + HEADER.size + length
        content = data[offset + HEADER.size : end]
        assert magic == b"\xc1PKc" and checksum(content) == body_sum
        assert checksum(data[offset : offset + 44]) & 0xFFFFFFFF == head_sum
        out = ctypes.create_string_buffer(size)
        if codec == 1:
            sizes = ctypes.c_size_t(size), ctypes.c_size_t(length)
            assert ZSTD.ZSTD_decompress(out, sizes[0], content, sizes[1]) == size
        elif codec == 2:
            assert LZ4.LZ4_decompress_safe(content, out, length, size) == size
        yield Chunk(offset, end, kind, first, last, count, out.raw if codec else content)
        offset = end


class Input(io.BytesIO):
    def varint(self):
        byte = self.read(1)[0]
        return byte if byte < 0x80 else byte - 0x80 + (self.varint() << 7)

    def sized(self):
        return self.read(self.varint())

    def string(self):
        return b"".join(iter(lambda: self.read(1), b"\0")).decode()

    def table(self, *readers):
        return [[read() for read in readers] for _ in range(self.varint())]


def read_stacks(parts):
    """Returns a function that gives a stack's (path, address, function, line), innermost first."""
    dictionaries = defaultdict(lambda: ([("", 0)], [None], [None], {}))
    for chunk in (chunk for chunk in parts if chunk.kind == 8):
        content = Input(chunk.content)
        modules, locations, stacks, names = dictionaries[content.read(8)]
        assert [content.varint() + 1 for _ in range(3)] == [*map(len, (modules, locations, stacks))]
        for _ in range(chunk.count):
            kind, body = content.read(1)[0], Input(content.sized())
            if kind == 1:
                numbers, strings = [body.varint() for _ in range(6)], [body.string(), body.string()]
                modules.append((strings[1], numbers[1]))
            elif kind == 2:
                (path, base), _ = modules[body.varint()], body.varint()
                locations.append((path, (base + body.varint()) % 2**64))
            elif kind == 3:
                stacks.append((len(stacks) - 1 - body.varint(), body.varint()))
            elif kind == 4:
                location, _ = body.varint(), body.string()
                names[location] = body.table(body.string, body.string, body.varint)

    def frames(dictionary, number):
        _, locations, stacks, names = dictionaries[dictionary]
        while number:
            number, location = stacks[number]
            for function, _, line in names.get(location) or [("", "", 0)]:
                yield *locations[location], function, line

    return frames


def chunk_events(chunk, frames):
    content = Input(chunk.content)
    varint, string = content.varint, content.string
    types = content.table(content.sized, content.sized)
    origins = content.table(varint, varint, varint, string, string)
    lanes = content.table(varint, varint, varint)
    lane_column, times, activities, piece_column = (Input(content.sized()) for _ in range(4))
    columns = [[Input(content.sized()) for _ in range(len(steps) + 2)] for _, steps in types]
    dictionary, marks = content.read(8), content.read(len(lanes))
    stack_column = marks and Input(content.sized())
    pieces, previous, time = [], {}, chunk.first_time

    def piece(column):
        number = column.varint()
        if number and number % 2 == 0:
            pieces.append(piece_column.read(number // 2))
        return (pieces[number // 2] if number % 2 else pieces[-1]) if number else b""

    for _ in range(chunk.count):
        lane = lane_column.varint()
        type_index, origin, flags = lanes[lane]
        description, steps = types[type_index]
        skipped, *step_columns, rest = columns[type_index]
        time += times.varint()
        ids = [activities.read(16) for flag in (1, 2) if flags & flag]
        payload = b""
        for index, step in enumerate(steps[: len(steps) - skipped.varint()]):
            column, width = step_columns[index], 1 << (step & 15)
            if step >> 4 == 1:
                coded = column.varint()
                previous[lane, index] = previous.get((lane, index), 0) + (coded >> 1 ^ -(coded & 1))
                payload += (previous[lane, index] % 256**width).to_bytes(width, "little")
            else:
                payload += piece(column) if step >> 4 else column.read(width)
        provider = Input(description[43:]).string()
        descriptor = struct.unpack_from("<H4BHQ", description, 16)
        payload += piece(rest)
        stack = list(frames(dictionary, stack_column.varint())) if marks and marks[lane] & 1 else []
        yield Event(time, *origins[origin][:4], provider, descriptor, ids, payload, stack)


def read_events(data):
    parts = list(chunks(data))
    frames = read_stacks(parts)
    found = [event for chunk in parts if chunk.kind == 3 for event in chunk_events(chunk, frames)]
    return sorted(found, key=lambda event: event.time)
