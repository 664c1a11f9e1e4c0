"""Builds .etl files, record by record."""

import struct
import uuid
from pathlib import Path

START = 132_000_000_000_000_000  # a FILETIME
START_NS = (START - 116_444_736_000_000_000) * 100
RAW = 5_000_000_000  # the clock at the start; the times given here count from it
PROVIDER = "12345678-0001-0002-0304-05060708090a"
MERGE = "bbccf6c1-6cd1-48c4-80ff-839482e37671"
IMAGE_ID = "b3e675d7-2554-4f18-830b-2762732560de"
DOTNET = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"
DOTNET_RUNDOWN = "a669021c-c450-4609-a035-5af59af4df18"
DOTNET_PRIVATE = "763fd754-7086-4dfe-95eb-c01a46faf4ca"
KERNEL_PROCESS = "22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716"
KERNEL_FILE = "edd08927-9cc4-4e65-b970-c2560fb5c289"
KERNEL_DISK = "c7bde69a-e1e0-4177-b6ef-283ad1525271"
KERNEL_NETWORK = "7dd42a49-5329-4832-8dfd-43d979153a88"
KERNEL_REGISTRY = "70eb4f03-c1de-4f73-a051-33d13d5413bd"
KERNEL = 0xFFFFF800_00000000

# The class of each kernel group.
GROUPS = {
    "68fdd900-4a3e-11d1-84f4-0000f80464e3": 0x00,
    "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c": 0x01,
    "3d6fa8d3-fe05-11d0-9dda-00c04fd7ba7c": 0x02,
    "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c": 0x03,
    "90cbdc39-4a3e-11d1-84f4-0000f80464e3": 0x04,
    "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c": 0x05,
    "9a280ac0-c8e0-11d1-84e2-00c04fb998a2": 0x06,
    "bf3a50c5-a9c9-4988-a005-2df0b7c80f80": 0x08,
    "ae53722e-c863-11d2-8659-00c04fa321a1": 0x09,
    "01853a65-418f-4f36-aefc-dc0f1d2fd235": 0x0B,
    "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc": 0x0F,
    "2cb15d1d-5fc1-11d2-abe1-00a0c911f518": 0x14,
    "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3": 0x18,
}


def guid(text):
    return uuid.UUID(text).bytes_le


def wide(*texts):
    return "".join(text + "\0" for text in texts).encode("utf-16le")


def pack(layout, *values, bits=64):
    """As struct.pack, packed, with P for the writer's pointers."""
    return struct.pack("<" + layout.replace("P", "Q" if bits == 64 else "I"), *values)


def pad(data, size=8, fill=b"\0"):
    return data + fill * (-len(data) % size)


def kernel(
    time, group, opcode, payload=b"", version=2, header="system", pid=4, tid=8, bits=64, counters=0
):
    kind = {"system": 1, "compact": 3, "perfinfo": 16}[header] + (bits == 64)
    rest = pack("q", RAW + time)
    if header != "perfinfo":
        rest = pack("II", tid, pid) + rest + (pack("II", 1, 2) if header == "system" else b"")
    rest += b"\xcc" * 8 * counters + payload
    return pack("HBBHBB", version | counters << 8, kind, 0xC0, 8 + len(rest), opcode, group) + rest


def classic(time, event_class, opcode, payload=b"", version=0, bits=64, instance=b""):
    kind = (20 if bits == 64 else 10) + bool(instance)
    rest = pack("BBHIIq", opcode, 4, version, 8, 4, RAW + time) + guid(event_class) + bytes(8)
    rest += instance + payload
    return pack("HBB", 4 + len(rest), kind, 0xC0) + rest


def event(
    time,
    number,
    payload=b"",
    provider=PROVIDER,
    version=0,
    items=(),
    flags=0,
    pid=4,
    tid=8,
    bits=64,
    activity=None,
    channel=0,
    opcode=0,
    task=0,
):
    """With an EVENT_HEADER. Each extended item is (type, data)."""
    rest = pack("HHIIq", flags | bool(items), 0, tid, pid, RAW + time) + guid(provider)
    rest += pack("HBBBBHQQ", number, version, channel, 4, opcode, task, 0, 0)
    rest += guid(activity) if activity else bytes(16)
    for index, (kind, data) in enumerate(items, 1):
        rest += pack("4H", 8 + len(pad(data)), kind, index < len(items), len(data)) + pad(data)
    return pack("HBB", 4 + len(rest + payload), 18 + (bits == 64), 0xC0) + rest + payload


def tracelogging(time, name, fields, payload, inline=False, **options):
    """`fields` is their metadata. `inline` is how Windows 7 and 8 write it."""
    sized = [pack("H", 2 + len(data)) + data for data in (b"Shop\0", b"\0%s\0%s" % (name, fields))]
    if inline:
        return event(time, 0, b"".join(sized) + payload, channel=11, **options)
    return event(time, 0, payload, items=[(12, sized[0]), (11, sized[1])], **options)


def message(time, number, payload=b"", flags=0xAA):
    """WPP's."""
    parts = [
        (1, pack("I", 77)),
        (2, guid(PROVIDER)),
        (4, pack("I", 5)),
        (8, pack("q", RAW + time)),
        (0x20, pack("II", 8, 4)),
    ]
    rest = b"".join(part for flag, part in parts if flags & flag) + payload
    return pack("HBBHH", 8 + len(rest), 0, 0x90, number, flags) + rest


def process(time, opcode, pid, name, bits=64, version=4, sid=True):
    payload = pack("PIIIiP", 1, pid, 4, 1, 259, 2, bits=bits) + bytes(4 * (version > 3))
    system = pack("PP", 0x1000, 0, bits=bits) + bytes([1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0])
    payload += (system if sid else bytes(4)) + name.encode() + b"\0" + wide(f"{name} -x")
    return kernel(time, 3, opcode, payload + wide("", "") * (version > 3), version, bits=bits)


def thread(time, opcode, pid, tid, *name, bits=64):
    payload = pack("II7PI4B", pid, tid, *range(12), bits=bits) + wide(*name)
    return kernel(time, 5, opcode, payload, 3, bits=bits)


def image(time, opcode, pid, base, path, bits=64, size=0x1000, stamp=0):
    payload = pack("PP4IP4I", base, size, pid, 0, stamp, *[0] * 6, bits=bits) + wide(path)
    return kernel(time, 3 if opcode == 10 else 0x14, opcode, payload, bits=bits)


def image_id(time, pid, base, size, stamp, bits=64):
    payload = pack("PPII", base, size, pid, stamp, bits=bits) + wide("original.dll")
    return classic(time, IMAGE_ID, 0, payload, 2, bits)


def image_pdb(time, pid, base, signature, age, path, bits=64):
    payload = pack("PI16sI", base, pid, guid(signature), age, bits=bits) + path.encode() + b"\0"
    return classic(time, IMAGE_ID, 36, payload, 2, bits)


def method(time, number, pid, start, size, name, module=1, provider=DOTNET):
    """The runtime's 143 loads and 144 unloads. In its rundown they are the start and the end."""
    payload = pack("3Q3I", 9, module, start, size, 0, 8) + wide(*name.rsplit(".", 1), "void ()")
    return event(time, number, payload + bytes(2), provider, 1, pid=pid)


def assembly(time, number, pid, module, path, provider=DOTNET):
    payload = pack("QQII", module, 0, 0, 0) + wide(path, "") + bytes(2)
    return event(time, number, payload, provider, 1, pid=pid)


def managed_stack(time, *frames, number=82, provider=DOTNET, bits=64, **options):
    payload = pack(f"HBBI{len(frames)}P", 9, 0, 0, len(frames), *frames, bits=bits)
    return event(time, number, payload, provider, bits=bits, **options)


def sample(time, address, tid, bits=64, flags=0, count=1):
    payload = pack("PIHH", address, tid, count, flags, bits=bits)
    return kernel(time, 0x0F, 46, payload, header="perfinfo", bits=bits)


def interval(time, opcode, new, old=0, source=0):
    return kernel(time, 0x0F, opcode, pack("3I", source, new, old))


def switch(time, old, new, state=5):
    payload = pack("II8bII", new, old, 8, 8, 0, 0, 6, 1, state, 0, 0, 0)
    return kernel(time, 5, 36, payload, header="perfinfo")


def ready(time, woken, flags=0, **options):
    return kernel(time, 5, 50, pack("I4b", woken, 0, 0, flags, 0), **options)


def compact_switches(time, first_time, *packets):
    """A packet is (form, ticks since the last), and then its old thread and that one's state."""
    threads = sorted({packet[2] for packet in packets if packet[2:]})
    payload = pack("q16I16b", RAW + first_time, *(threads + [0] * 16)[:16], *[8] * 16)
    for form, ticks, *old in packets:
        index, state = (threads.index(old[0]), old[1]) if old else (0, 0)
        if form == "lite":
            payload += pack("I", 2 | index << 2 | 1 << 6 | state << 9 | ticks << 15)
        elif form == "full":
            payload += pack("II", 3 | ticks << 2, index | state << 4 | 9 << 10 | 7 << 15)
        else:
            payload += pack("H", ticks << 2) if form == "short" else pack("I", 1 | ticks << 2)
    return kernel(time, 5, 37, payload, header="perfinfo")


def volume(device, drive):
    return classic(0, "9b79ee91-b5fd-41c0-a243-4248e266e9d0", 35, wide(device, drive))


def file_name(time, opcode, key, path):
    return kernel(time, 4, opcode, pack("P", key) + wide(path), header="perfinfo")


def disk(time, opcode, key, size, ticks, tid, irp=0):
    payload = pack("4IQPPQI", 0, 0, size, 0, 0, key, irp, ticks, tid)
    return kernel(time, 1, opcode, payload, 3, header="perfinfo")


def file_request(time, opcode, irp, opened, size, tid, bits=64):
    payload = pack("Q3P3I", 0, irp, opened, 0x999, tid, size, 0, bits=bits)
    return kernel(time, 4, opcode, payload, 3, pid=20, tid=tid, bits=bits)


def hard_fault(time, start, key, tid, size):
    payload = pack("qQPPII", RAW + start, 0, 0x7000, key, tid, size)
    return kernel(time, 2, 32, payload, header="perfinfo")


def virtual(time, opcode, pid, base, size, flags):
    return kernel(time, 2, opcode, pack("PPII", base, size, pid, flags), pid=pid, tid=24)


def stack(time, event_time, pid, tid, *frames, opcode=32, bits=64):
    """With opcode 37 or 38, the one frame is a key."""
    payload = pack(f"qII{len(frames)}P", RAW + event_time, pid, tid, *frames, bits=bits)
    return kernel(time, 0x18, opcode, payload, header="perfinfo", bits=bits)


def stack_key(time, key, *frames, opcode=35, bits=64):
    payload = pack(f"{1 + len(frames)}P", key, *frames, bits=bits)
    return kernel(time, 0x18, opcode, payload, header="perfinfo", bits=bits)


def event_info(time, number, properties, top=None, text="", source=0):
    """What a merge embeds. A property is (name, flags, in, out, map, count, length)."""
    texts = bytearray()

    def place(string):
        texts.extend(wide(string))
        return 112 + 24 * len(properties) + len(texts) - len(wide(string)) if string else 0

    body = b"".join(
        pack("IIHHIHHI", flags, place(name), in_type, out, place(map_name), count, length, 0)
        for name, flags, in_type, out, map_name, count, length in properties
    )
    descriptor = pack(
        "HBBBBHQ", 0 if source == 1 else number, 0, 0, 4, number * (source == 1), 0, 0
    )
    names = [
        place(name) for name in ("Merged", "", "", "", "Order", "Placed" * (source == 1), text)
    ]
    head = (
        guid(PROVIDER) * 2
        + descriptor
        + pack("16I", source, *names, *[0] * 5, len(properties), top or len(properties), 0)
    )
    return classic(time, MERGE, 32, head + body + texts)


def map_info(time, name, entries, flags=1):
    texts, body = wide(name), b""
    start = 16 + 8 * len(entries)
    for value, text in entries.items():
        body += pack("II", start + len(texts), value)
        texts += wide(text + " ")
    return classic(
        time, MERGE, 33, guid(PROVIDER) + pack("4I", start, flags, len(entries), 0) + body + texts
    )


def manifest_pieces(time, xml, count, **options):
    size = len(xml) // count + 1
    return [
        event(
            time + i,
            65534,
            pack("4BHH", 1, 1, 0, 0x5B, count, i) + xml[i * size : (i + 1) * size],
            **options,
        )
        for i in range(count)
    ]


def xpress(data):
    """Plain LZ77 of [MS-XCA] 2.3, matching greedily."""
    out, seen = bytearray(4), {}
    at = flags = count = flags_at = half = 0
    while at < len(data):
        start, length = seen.get(data[at : at + 3], -9000), 0
        seen[data[at : at + 3]] = at
        while (
            at - start <= 8192
            and at + length < len(data)
            and data[start + length] == data[at + length]
        ):
            length += 1
        flags, count = flags << 1 | (length >= 3), count + 1
        if length < 3:
            out.append(data[at])
        else:
            extra = length - 3
            out += pack("H", (at - start - 1) << 3 | min(extra, 7))
            if extra >= 7 and half:
                out[half] |= min(extra - 7, 15) << 4
                half = 0
            elif extra >= 7:
                half = len(out)
                out.append(min(extra - 7, 15))
            if extra >= 22:
                out.append(min(extra - 22, 255))
            if extra >= 22 + 255:
                out += pack("H", extra) if extra < 65536 else pack("HI", 0, extra)
        at += length if length >= 3 else 1
        if count == 32:
            out[flags_at : flags_at + 4] = pack("I", flags)
            flags, count, flags_at = 0, 0, len(out)
            out += bytes(4)
    out[flags_at : flags_at + 4] = pack("I", (flags + 1 << 32 - count) - 1)
    return bytes(out)


def buffer(*records, cpu=0, size=4096, compressed=False, flags=0x20):
    content = b"".join(map(pad, records))
    filled = 72 + len(content)
    stored = xpress(content) if compressed else content.ljust(size - 72, b"\xff")
    head = pack(
        "II32xHHIIHH16x", 72 + len(stored), filled, cpu, 1, 3, filled, flags | 0x40 * compressed, 0
    )
    return head + stored


def log(
    *buffers,
    bits=64,
    clock=1,
    frequency=10**7,
    mhz=3000,
    mode=1,
    closed=True,
    written=None,
    lost=(0, 0),
    size=4096,
    build=22631,
):
    written = 1 + len(buffers) if written is None else written
    payload = pack(
        "I4BIIq8I",
        size,
        10,
        0,
        1,
        5,
        build,
        4,
        (START + 1) * closed,
        156250,
        0,
        mode,
        written,
        1,
        bits // 8,
        lost[0],
        mhz,
    )
    payload += pack("PP176xqqqII", 0, 0, START - 10**9, frequency, START, clock, lost[1], bits=bits)
    header = kernel(0, 0, 0, payload + wide("Séance", r"C:\a.etl"), bits=bits)
    return buffer(header, size=size) + b"".join(buffers)


def save(content, path="t.etl"):
    Path(path).write_bytes(content)
    return path
