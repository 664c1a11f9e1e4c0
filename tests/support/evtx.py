"""Builds Windows event logs (.evtx), record by record."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

from etl import PROVIDER, START, guid, pack, wide

CHUNK = 65536
NAMESPACE = "http://schemas.microsoft.com/win/2004/08/events/event"


@dataclass
class Value:
    """What a record fills its template in with. Type 0x21 holds an Element."""

    type: int
    content: object


class Element:
    """A child or an attribute is a Value or fixed text; a child may be an Element too."""

    def __init__(self, name, *children, **attributes):
        self.name, self.children, self.attributes = name, children, attributes

    def values(self):
        for part in (*self.attributes.values(), *self.children):
            if isinstance(part, Element):
                yield from part.values()
            elif isinstance(part, Value):
                yield part

    def shape(self):
        def of(part):
            return part.shape() if isinstance(part, Element) else getattr(part, "type", part)

        return (
            self.name,
            [(k, of(v)) for k, v in self.attributes.items()],
            [*map(of, self.children)],
        )


def text(string):
    return Value(1, string.encode("utf-16le"))


def strings(*items):
    return Value(0x81, wide(*items))


def number(value, layout="I"):
    return Value(3 + "bBhHiIqQfd".index(layout), pack(layout, value))


def sid(*parts):
    return Value(0x13, bytes([1, len(parts), 0, 0, 0, 0, 0, 5]) + pack(f"{len(parts)}I", *parts))


def event_data(**fields):
    return Element("EventData", *(Element("Data", v, Name=k) for k, v in fields.items()))


def event(time, event_id, data=None, name="Shop", provider=PROVIDER, record_id=0, more=()):
    """`time` counts 100 ns from etl.START. A classic source has no `provider`."""
    # Windows numbers the values of <System> so.
    order = [Value(0, b"") for _ in range(17)] + [Value(0x21, data or event_data())]
    order[0], order[3] = number(4, "B"), number(event_id, "H")
    order[5:7] = Value(0x15, pack("Q", 1 << 63)), Value(0x11, pack("Q", START + time))
    order[8:11] = number(4), number(8), number(record_id, "Q")
    order[12], order[14], order[16] = sid(18), text(name), text("Shop/Admin")
    if provider:
        order[15] = Value(0xF, guid(provider))
    system = Element(
        "System",
        Element("Provider", Name=order[14], Guid=order[15]),
        Element("EventID", order[3]),
        Element("Level", order[0]),
        Element("Keywords", order[5]),
        Element("TimeCreated", SystemTime=order[6]),
        Element("EventRecordID", order[10]),
        Element("Correlation", ActivityID=order[7]),
        Element("Execution", ProcessID=order[8], ThreadID=order[9]),
        Element("Channel", order[16]),
        Element("Computer", "till-1"),
        Element("Security", UserID=order[12]),
    )
    root = Element("Event", system, order[17], *more, xmlns=NAMESPACE)
    root.order = order
    return root


class Chunk:
    """Each name and template is written where it is first used, and referred to after that."""

    def __init__(self, first):
        self.first = self.next = first
        self.out, self.places, self.starts = bytearray(512), {}, []

    def is_new(self, key):
        self.out += pack("I", self.places.setdefault(key, len(self.out) + 4))
        return self.places[key] == len(self.out)

    def put_size(self, at):
        struct.pack_into("<I", self.out, at, len(self.out) - at - 4)

    def room_for_size(self):
        self.out += bytes(4)
        return len(self.out) - 4

    def put_name(self, name):
        if self.is_new(name):
            code = 0
            for character in name:
                code = (code * 65599 + ord(character)) & 0xFFFF
            self.out += pack("IHH", 0, code, len(name)) + wide(name)

    def put(self, part, values):
        if isinstance(part, Element):
            self.put_element(part, values)
        elif isinstance(part, Value):
            self.out += pack("BHB", 14, [*map(id, values)].index(id(part)), part.type)
        elif part == "&":
            self.out.append(9)
            self.put_name("amp")
        else:
            self.out += pack("BBH", 5, 1, len(part)) + part.encode("utf-16le")

    def put_element(self, element, values, in_template=True):
        self.out += bytes([0x41 if element.attributes else 1]) + b"\xff\xff" * in_template
        size = self.room_for_size()
        self.put_name(element.name)
        if element.attributes:
            list_size = self.room_for_size()
            for index, (name, value) in enumerate(element.attributes.items(), 1):
                self.out.append(0x46 if index < len(element.attributes) else 6)
                self.put_name(name)
                self.put(value, values)
            self.put_size(list_size)
        self.out.append(2 if element.children else 3)
        for child in element.children:
            if isinstance(child, Element):
                self.put_element(child, values, in_template)
            else:
                self.put(child, values)
        self.out += b"\4" * bool(element.children)
        self.put_size(size)

    def put_fragment(self, root):
        self.out += b"\x0f\1\1\0"
        if getattr(root, "is_plain", False):
            self.put_element(root, [], in_template=False)
            self.out.append(0)
            return
        values = getattr(root, "order", None) or [*root.values()]
        template = zlib.crc32(repr(root.shape()).encode())
        self.out += pack("BBI", 12, 1, template)
        if self.is_new(template):
            self.out += pack("II12x", 0, template)
            size = self.room_for_size()
            self.out += b"\x0f\1\1\0"
            self.put_element(root, values)
            self.out.append(0)
            self.put_size(size)
        self.out += pack("I", len(values))
        table = len(self.out)
        self.out += bytes(4 * len(values))
        for index, value in enumerate(values):
            start = len(self.out)
            if value.type == 0x21:
                self.put_fragment(value.content)
            else:
                self.out += value.content
            struct.pack_into("<HH", self.out, table + 4 * index, len(self.out) - start, value.type)
        self.out.append(0)

    def add(self, *roots):
        for root in roots:
            start = len(self.out)
            self.starts.append(start)
            self.out += pack("4sIQQ", b"**", 0, self.next, START)
            self.put_fragment(root)
            self.out += b"\x99" * ((4 - len(self.out)) % 8)
            self.out += pack("I", len(self.out) + 4 - start)
            self.out[start + 4 : start + 8] = self.out[-4:]
            self.next += 1
        return self

    def seal(self):
        """Brings the header up to date with the records so far."""
        numbers = [self.first, self.next - 1] * 2
        checksum = zlib.crc32(self.out[512:])
        head = pack(
            "8s4Q4I64x", b"ElfChnk", *numbers, 128, self.starts[-1], len(self.out), checksum
        )
        self.out[:128] = head + pack("II", 1, zlib.crc32(head + self.out[128:512]))
        return self

    def __bytes__(self):
        assert len(self.out) <= CHUNK
        return bytes(self.out).ljust(CHUNK, b"\0")


def chunks(*groups):
    """One for each list of events."""
    made = []
    for group in groups:
        made.append(Chunk(made[-1].next if made else 1).add(*group).seal())
    return made


def header(count, next_number, closed=True):
    head = pack("8s3QI4H76x", b"ElfFile", 0, max(count - 1, 0), next_number, 128, 1, 3, 4096, count)
    return (head + pack("II", not closed, zlib.crc32(head))).ljust(4096, b"\0")


def log(*all_chunks):
    next_number = max((chunk.next for chunk in all_chunks), default=1)
    return header(len(all_chunks), next_number) + b"".join(map(bytes, all_chunks))


def save(*events, path="a.evtx"):
    Path(path).write_bytes(log(*chunks(events)))
    return path


def every_type():
    """Fields of each type that a log can hold."""
    return event_data(
        text=text("é<&\U0001f600"),
        narrow=Value(2, b"caf\xe9\0"),
        **{
            f"n{layout}{layout.islower():d}": number(-3 if layout.islower() else 3, layout)
            for layout in "bBhHiIqQ"
        },
        flag=Value(0xD, pack("I", 1)),
        blob=Value(0xE, b"\xab\xcd"),
        id=Value(0xF, guid(PROVIDER)),
        size=Value(0x10, pack("Q", 0xFFFF8000_00001000)),
        when=Value(0x11, pack("Q", START + 1)),
        who=sid(21, 7),
        status=Value(0x14, pack("I", 0xC0000022)),
        mask=Value(0x15, pack("Q", 16)),
        empty=text(""),
    )
