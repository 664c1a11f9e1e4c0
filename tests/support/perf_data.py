"""Writes perf.data files whose content a test chooses."""

import struct

IP, TID, TIME, READ, CHAIN, CPU, PERIOD, RAW = 1, 2, 4, 0x10, 0x20, 0x80, 0x100, 0x400
BRANCHES, REGISTERS, STACK, IDENTIFIER = 0x800, 0x1000, 0x2000, 0x10000
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CHAIN
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
ROUND = struct.pack("<IHH", 68, 0, 8)


def attributes(kind=1, config=0, sample_type=USUAL, frequency=0, read_format=0, most_frames=0):
    flags = 1 << 18 | (1 << 10 if frequency else 0)
    head = struct.pack("<IIQQQQQ", kind, 128, config, frequency, sample_type, read_format, flags)
    return (head.ljust(80, b"\0") + struct.pack("<QI16xH", 0xFF0FFF, 64, most_frames)).ljust(
        128, b"\0"
    )


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def record(kind, body, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def other(kind, time, pid, tid, body, misc=2):
    return record(kind, body + struct.pack("<IIQQQ", pid, tid, time, 0, 1), misc)


def name(time, pid, tid, text, is_exec=False):
    return other(3, time, pid, tid, struct.pack("<II", pid, tid) + padded(text), is_exec << 13)


def mapping(time, pid, start, size, path, misc=2, protection=5, offset=0):
    body = struct.pack("<IIQQQ24xII", pid, pid, start, size, offset, protection, 2) + padded(path)
    return other(10, time, pid, pid, body, misc)


def fork(time, pid, tid, parent):
    return other(7, time, parent, parent, struct.pack("<IIIIQ", pid, parent, tid, parent, time))


def end(time, pid, tid):
    return other(4, time, pid, tid, struct.pack("<IIIIQ", pid, 1, tid, 1, time))


def lost(time, count):
    return other(2, time, 1, 1, struct.pack("<QQ", 1, count))


def sample(time, pid, *chain, tid=None, period=1000, event=1, counters=b"", rest=b""):
    """`chain` starts with IN_KERNEL or IN_USER."""
    tid = pid if tid is None else tid
    body = struct.pack("<QQIIQQQ", event, chain[1], pid, tid, time, 0, period) + counters
    body += struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain) + rest
    return record(9, body, 1 if chain[0] == IN_KERNEL else 2)


def deferred(time, pid, cookie, *chain):
    return other(22, time, pid, pid, struct.pack(f"<{len(chain) + 2}Q", cookie, len(chain), *chain))


def event_names(*names):
    """As a pipe has them."""
    texts = [struct.pack("<II", 0, len(padded(name))) + padded(name) for name in names]
    return record(80, struct.pack("<QII", 12, len(names), 0) + b"".join(texts))


def compressed(data, size=40):
    """A zstd frame of stored blocks, cut into records at any byte."""
    stream = b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3).to_bytes(3, "little") + data
    return b"".join(record(81, stream[at : at + size]) for at in range(0, len(stream), size))


def file(*records, events=None, host="here"):
    """Events have the ids 1, 2 and so on."""
    events, data = events or [attributes()], b"".join(records)
    ids = struct.pack(f"<{len(events)}Q", *range(1, len(events) + 1))
    table = b"".join(event + struct.pack("<QQ", 104 + 8 * i, 8) for i, event in enumerate(events))
    start = 104 + len(ids) + len(table)
    head = struct.pack("<8s6Q", b"PERFILE2", 104, 144, 104 + len(ids), len(table), start, len(data))
    feature = struct.pack("<I", len(padded(host))) + padded(host)
    features = struct.pack("<QQ", start + len(data) + 16, len(feature)) + feature
    return head + struct.pack("<16xQ24x", 1 << 3) + ids + table + data + features


def pipe(*records, event=None):
    described = record(64, (event or attributes()) + struct.pack("<Q", 1))
    return b"PERFILE2" + struct.pack("<Q", 16) + described + b"".join(records)


def seeds():
    story = [
        name(1, 7, 7, "app", True),
        mapping(2, 7, 0x1000, 0x4000, "/proc/self/exe"),
        mapping(2, 7, 0x5000, 0x1000, "//anon"),
        mapping(2, 7, 0x6000, 0x2000, "[vdso]"),
        fork(3, 8, 8, 7),
        ROUND,
        lost(4, 3),
    ]
    plain = [*story, sample(5, 8, IN_KERNEL, 2**63, IN_USER, 0x5100, 0x6100), end(6, 8, 8)]
    state = struct.pack("<21Q", 2, *[0x9010] * 7, 0x9000, 0x6A00, *[0] * 11)
    state += struct.pack("<10Q", 64, *[0x6A40, 0x9020] * 4, 64)
    copied = sample(5, 7, IN_USER, 0, rest=state)
    build_id = record(67, bytes(28) + padded("/proc/self/exe"))
    return [
        file(*plain),
        file(compressed(b"".join(plain)), events=[attributes(0, frequency=99), attributes(2)]),
        pipe(build_id, record(66, struct.pack("<Q", 8)) + bytes(8), *plain),
        pipe(
            event_names("cpu/cycles/"),
            sample(5, 7, IN_KERNEL, 9, DEFERRED, 1),
            deferred(6, 7, 1, 5),
        ),
        pipe(*story, copied, event=attributes(sample_type=USUAL | REGISTERS | STACK)),
    ]
