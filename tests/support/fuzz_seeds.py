"""Writes the inputs that fuzzing starts from: "fuzz_seeds.py TARGET FOLDER"."""

import contextlib
import ctypes
import gzip
import io
import struct
import sys
import tempfile
import zipfile
from pathlib import Path

import etl
import evtx
import histories
import perf_data
import replay
import windows_images
import wpp
from etl import KERNEL, pack, wide
from harness import ROOT, build, pikes, run

# Every plain type, then a fixed array, a variable array of structs, and a custom type.
FIELDS = b"".join(b"f\0%c" % kind for kind in (*range(1, 24), 25))
NESTED = b"a\0\x27\2\0" + b"s\0\xd8\2" + b"x\0\x86\7" + b"y\0\x42" + b"c\0\x61\1\0z"
NESTED_PAYLOAD = pack("2iHHH", 1, 2, 1, 80, 1) + b"y\0" + pack("H", 1) + b"!"


def etl_seeds():
    replay.manifest(replay.data("n", "UInt8", map="Verb"), messages=["%1"])
    properties = [
        ("n", 0, 4, 0, "Size", 1, 1),
        ("s", 5, 4, 2, "", 0, 0),
        ("b", 2, 14, 0, "", 1, 0),
        ("w", 0, 310, 0, "", 1, 0),
        ("x", 0, 302, 0, "", 1, 0),
        ("y", 0, 309, 0, "", 2, 0),
    ]
    groups = [
        [
            etl.process(1, 3, 20, "a.exe"),
            etl.thread(2, 1, 20, 24, "main"),
            etl.image(3, 10, 20, 0x1000, "a.dll"),
            etl.image(9, 2, 20, 0x1000, "a.dll"),
            etl.sample(4, 0x1010, 24),
            etl.stack(5, 4, 20, 24, KERNEL),
        ],
        [
            etl.sample(4, 1, 24),
            etl.stack(5, 4, 20, 24, 7, opcode=37),
            etl.stack(6, 4, 20, 24, 9),
            etl.stack_key(8, 7, KERNEL, KERNEL + 1),
            etl.process(1, 1, 20, "b.exe", bits=32),
        ],
        [
            etl.volume("\\Device\\", "C:\\"),
            etl.file_name(1, 0, 7, "\\Device\\a"),
            etl.disk(2, 10, 7, 512, 9, 24),
            etl.file_request(3, 67, 0x100, 7, 512, 24),
            etl.hard_fault(4, 2, 7, 24, 512),
            etl.virtual(5, 98, 20, 0x1000, 0x1000, 0x3000),
            etl.ready(6, 24),
            etl.compact_switches(9, 1, ("full", 1, 24, 6), ("lite", 1, 28, 40), ("short", 1)),
        ],
        [
            etl.event(1, 10, bytes(8), etl.DOTNET),
            etl.managed_stack(2, 0x7004, 0x7008),
            etl.event(3, 15, etl.pack("IH", 1, 9) + bytes(31), etl.DOTNET),
            etl.event(4, 4, bytes(225), etl.DOTNET_PRIVATE, 2, bits=32),
            etl.event(5, 15, bytes(48), etl.KERNEL_FILE, 1),
            etl.event(6, 24, bytes(20), etl.KERNEL_FILE),
            etl.event(7, 58, bytes(52), etl.KERNEL_NETWORK),
            etl.event(8, 10, bytes(48), etl.KERNEL_DISK),
        ],
        [
            etl.event(1, 1, b"\1" + bytes(20)),
            etl.event_info(2, 1, properties, 4, "%1 %2"),
            etl.map_info(3, "Size", {1: "One"}),
        ],
        [
            etl.classic(1, etl.PROVIDER, 9, bytes(9)),
            etl.event_info(2, 9, properties[:1], source=1),
            etl.message(3, 10, b"abc"),
            etl.message(3, 10, flags=0x45),
            etl.classic(4, etl.PROVIDER, 1, instance=bytes(24)),
            etl.kernel(5, 11, 22, bytes(40), 5, "compact", counters=1),
        ],
        [
            etl.tracelogging(1, b"E", NESTED, NESTED_PAYLOAD),
            etl.event(2, 0, wide("hi"), flags=4),
            etl.event(
                3, 1, items=[(1, bytes(16)), (2, b"\1\0" + bytes(6)), (6, pack("QQ", 5, KERNEL))]
            ),
            etl.event(4, 18, items=[(5, pack("QI", 5, 1)), (18, pack("QQ", 0, 7))]),
        ],
        [
            etl.image_id(1, 20, 0x1000, 0x1000, 5),
            etl.image_pdb(1, 20, 0x1000, etl.PROVIDER, 1, "a.pdb"),
            etl.image(1, 3, 20, 0x1000, "a.dll"),
            etl.assembly(2, 152, 20, 1, "b.dll"),
            etl.method(3, 143, 20, 0x3000, 16, "A.B"),
            etl.interval(3, 73, 100),
            etl.switch(4, 24, 28),
            etl.switch(5, 28, 24),
            etl.sample(6, 0x1010, 24),
            etl.stack(7, 6, 20, 24, 0x1010, 0x3004),
        ],
        [etl.event(1, 1, b"\1"), *etl.manifest_pieces(2, Path("replay.man").read_bytes(), 2)],
    ]
    for records in groups:
        for compressed in (False, True):
            halves = (records[::2], records[1::2])
            yield etl.log(
                *(etl.buffer(*half, size=0, compressed=compressed) for half in halves), size=0
            )
    whole = etl.log(
        etl.buffer(*groups[0][:2], size=512), etl.buffer(*groups[0][2:], size=512), size=512
    )
    yield whole
    yield gzip.compress(whole, mtime=0)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr(zipfile.ZipInfo("a.etl"), whole, zipfile.ZIP_DEFLATED)
    yield archive.getvalue()


def uncompressed(trace):
    """The same trace with its chunks stored plainly, and no index. The target redoes checksums."""
    out, at = trace[:16], 16
    while at < len(trace):
        kind, codec, stored, size = struct.unpack_from("<4xHBxII", trace, at)
        content, plain = trace[at + 48 : at + 48 + stored], ctypes.create_string_buffer(size)
        if codec == 1:
            ctypes.CDLL("libzstd.so.1").ZSTD_decompress(plain, size, content, stored)
        elif codec == 2:
            ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(content, plain, stored, size)
        if kind < 6:
            out += trace[at : at + 6] + pack("HII", 0, size, size) + trace[at + 16 : at + 48]
            out += plain.raw if codec else content
        at += 48 + stored
    return out


def pikes_seeds():
    replay.record_events(*((number % 3, b"payload"[:number]) for number in range(40)))
    traces = [Path("trace.pikes").read_bytes()]
    hello = ROOT / "examples" / "hello"
    pikes("manifest", "compile", hello / "hello.man", "-o", ".")
    pikes("record", "--", build("hello", hello / "hello.c", flags=["-I."]))
    traces.append(Path("trace.pikes").read_bytes())
    return traces + [uncompressed(trace) for trace in traces]


def unwind_seeds():
    """Small files with a PLT, a realigned stack and a signal frame, and their bare tables."""
    Path("seed.c").write_text(
        "void g(void *, void *);\n"
        "void f(int n) { _Alignas(64) char a[64]; char b[n]; g(a, b); }\n"
        "int h(int n) { if (n) return 1; g(&n, 0); return n; }\n"
        '__asm__(".cfi_startproc; .cfi_signal_frame; .cfi_escape 15, 3, 0x77, 8, 6; nop;"'
        '".cfi_endproc");\n'
    )
    flags = ["-O2", "-s", "-shared", "-fPIC", "-nostdlib", "-Wl,-N"]
    for index in ("--eh-frame-hdr", "--no-eh-frame-hdr"):
        run("gcc", *flags, f"-Wl,{index}", "seed.c", "-o", "seed.so")
        yield Path("seed.so").read_bytes()
    run("objcopy", "-O", "binary", "-j", ".eh_frame", "seed.so", "frames")
    yield Path("frames").read_bytes()
    run("gcc", *flags[2:], "-g", "-fno-asynchronous-unwind-tables", "seed.c", "-o", "seed.so")
    run("objcopy", "--dump-section", ".debug_frame=frames", "seed.so")
    yield Path("frames").read_bytes()


def go_seeds():
    """One function, "f", whose three lists are the same."""
    for magic in 0xFFFFFFF0, 0xFFFFFFF1:
        head = struct.pack("<IxxBB8Q", magic, 1, 8, 1, 1, 0x1000, 72, 76, 80, 84, 92)
        parts = b"f\0\0\0" + bytes(4) + b"a.g\0" + bytes([0, 2, 4, 16, 12, 0, 0, 0])
        yield head + parts + struct.pack("<3I16x3I16x", 0, 12, 16, 1, 1, 1)


def jit_seeds():
    def record(kind, *words, rest=b""):
        size = 16 + 8 * len(words) + len(rest)
        return struct.pack(f"<IIQ{len(words)}Q", kind, size, 5, *words) + rest

    yield b"1000 b py::f:a.py\n0x1008 0x20 JS:*g a.js:1\r\n2000"
    yield b"".join(
        [
            struct.pack("<3I28x", 0x4A695444, 1, 40),
            record(2, 0x1000, 1, 0x1000, 7, rest=b"a.js\0"),
            record(0, 0, 0x1000, 0x1000, 2, 1, rest=b"f\0\x90\xc3"),
            record(1, 0, 0x2000, 0x1000, 0x2000, 2, 1),
            record(3),
        ]
    )


def payload_seeds():
    for options in range(0, 256, 17):
        yield bytes([options, 0, 0]) + b"\1\0\0\0" * 40
    for options in range(4):
        for fields, payload in ((FIELDS, b"\2\0\0\0" * 60), (NESTED, NESTED_PAYLOAD)):
            metadata = b"\0E\0" + fields
            yield (
                b"%c%%1 %%2!-*.3s! %%7!08x!%%n%%11!.2f!\0%c" % (options, len(metadata))
                + metadata
                + payload
            )


def pdb_seeds():
    for machine in ("x86_64", "i686"):
        library = windows_images.Library(machine, machine)
        streams = windows_images.read_streams(library.pdb)
        yield windows_images.pack_streams(streams)
    windows_images.add_omap(streams, [(0x10, 0x1000), (0x80, 0), (0x100, 0x1100)])
    for number in windows_images.compiland_streams(library):
        streams[number] = b""
    yield windows_images.pack_streams(streams)


def wpp_seeds():
    for start in range(0, len(wpp.ITEMS), 12):
        text, payload, _ = wpp.of_items(wpp.ITEMS[start : start + 12])
        yield (wpp.source() + text + wpp.ENUMS).encode() + b"\0" + payload
    text = wpp.typev(10, "%1 %3!x! %4 %7 %!FUNC! %!LEVEL! %10!p! %11!.*s!", *["p->a, ItemPtr"] * 3)
    yield (wpp.source() + text).encode() + bytes(range(25))
    yield wpp.driver("driver").pdb.read_bytes()


def pe_seeds():
    for machine in ("x86_64", "i686", "aarch64"):
        yield windows_images.Library(machine, machine).dll.read_bytes()


def names_seeds():
    yield b"ffffffff81000000 T _text\nffffffff81000040 t f.cold\nffffffffc0000000 t g\t[nf_nat]\n"
    yield b"1000 100 old\n0x1080 0x20 JS:*new a.js:1\r\n1000 8"
    yield b"_ZNK4shop4CartIiE5totalEb.part.0@@V1"


def refs_seeds():
    for seed in range(4):
        yield histories.Program(seed).text[:16000].encode()
    old = "<A<b> c> 00A1B2C3 0 AddRef 1\r\nf(int)+0x1c (a.c, line 2)\r\n???[x.so +0x1]\r\nmain\r\n"
    old += "<A> 10 1 Dtor (8)\n<A> 10 1 Count -1\n  1 |A  | 8 16| 3 2|\n"
    yield from (old.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be"))


def presets_seeds():
    text = """# mine
[slow]
table = regions
by = name,fields.path,duration > 5ms
where = duration > 50ms && stack !~ "libc*!mem*"
show = count,p99.9(duration),sum(fields["a,b"])
sort = name:desc
[hot]
by = process,pid,stack
inside = name == 'Request'
invert = yes
min = 0.5%
"""
    yield text.encode()
    yield text.replace("\n", "\r\n").encode("utf-16")


def heap_seeds():
    yield b"# known\r\nleak:^make_*_node$\nleak:libc.so\n"
    yield "leak:caf\u00e9*.c\n".encode("utf-16")
    # Events: an id, a process, a size, and that much payload.
    block = (0x1000).to_bytes(8, "little") + (24).to_bytes(8, "little")
    steps = [(7, 1, bytes(51)), (1, 1, block), (8, 1, b"\1\0\0\0"), (3, 1, block[:8])]
    steps += [(4, 1, block), (7, 2, b"\1\0\0\0" * 2 + bytes(43)), (5, 2, block + b"\1\0\0\0a\0")]
    steps += [(2, 2, block[:8]), (12, 1, block + bytes(19)), (13, 1, bytes(34)), (14, 3, b"why\0")]
    yield b"".join(bytes([kind, pid, len(payload)]) + payload for kind, pid, payload in steps)


def memory_seeds():
    pack, heap = etl.pack, 0x80
    measurement = (9, 1, pack("4Q", 0x6000, 1, 0, 0))
    steps = [(1, 1, bytes(9)), (heap | 7, 1, bytes(51)), (4, 1, pack("QQBx", 0x1000, 0x8000, 3))]
    steps += [(heap | 1, 1, pack("QQ", 0x3000, 24)), (heap | 1, 1, pack("QQ", 0x4000, 0x3000))]
    steps += [
        (11, 1, pack("4QBx", 0xA000, 1, 1, 0, 0)),
        (7, 1, pack("3QBx", 0, 0x40000, 0x6000, 1)),
    ]
    steps += [
        (8, 1, pack("3Q", 0, 0x40000, 0x51E)),
        measurement,
        (5, 1, pack("QQ", 0x2000, 0x1000)),
    ]
    steps += [(6, 1, pack("5Q", 0x20000, 0x4000, 0x5000, 0x2000, 1)), (2, 1, pack("I", 1))]
    steps += [(1, 2, pack("IIB", 1, 1, 0)), (3, 1, b"\0"), measurement, (10, 1, b"")]
    yield b"".join(bytes([kind, pid, len(payload)]) + payload for kind, pid, payload in steps)


def perf_seeds():
    return perf_data.seeds()


def filter_seeds():
    yield b"level <= 3 && fields.path ~ \"/api/*\" || !(pid == 0x10 && message !~ '*\\t?')"
    yield b'(fields["n"] * -2 + 7) % 3 << 1 >= keywords / 2 ^ 1.5e3 && labels.n != "a"'
    yield b'time > "2026-01-02T03:04:05Z" && stack ~ "libc*!mem*" || fields.n[0].x > 5ms'
    yield b"*[System[Provider[@Name='Shop'] and (Level=2 or EventID!=7) and band(Keywords,4)]]"
    yield b"*[System[TimeCreated[timediff(@SystemTime) <= 60000]]]"
    yield b"Event[EventData[Data[@Name='path']='/api']]"


def log_seeds():
    for path in sorted((ROOT / "tests" / "data").glob("log-1/*")):
        content = path.read_bytes()
        yield from (content + bytes(len(content) % 2), content + bytes(1 - len(content) % 2))


def parquet_seeds():
    for name in "events", "traces":
        for path in sorted((ROOT / "tests" / "data" / "dataset-1" / name).rglob("*.parquet")):
            yield path.read_bytes()


def edit_seeds():
    yield (ROOT / "examples" / "leakstop" / "leakstop.man").read_bytes()


def schema_seeds():
    sample = (ROOT / "tests" / "schema" / "sample.man").read_bytes()
    yield from (sample, sample.decode().encode("utf-16"))
    yield f"""<provider name="a" guid="{etl.PROVIDER}"><opcodes><opcode name="b" value="65536"/>
</opcodes><events><event value="1" version="0" message="%1"/></events></provider>""".encode()
    pikes("manifest", "compile", ROOT / "examples" / "hello" / "hello.man", "-o", ".")
    pikes("record", "--", build("hello", ROOT / "examples" / "hello" / "hello.c", flags=["-I."]))
    plain = uncompressed(Path("trace.pikes").read_bytes())
    start = plain.index(b"\xc1PKc\2\0")
    yield plain[start + 56 : start + 48 + struct.unpack_from("<I", plain, start + 8)[0]]


def evtx_seeds():
    """Chunks come without their unused ends, and without checksums, which changes would break."""
    element, value = evtx.Element, evtx.Value
    own = element("Sale", element("Note", "a", "&", evtx.number(1)), kind=evtx.text("b"))
    plain = element("EventData", element("Data", "1", Name="a"))
    plain.is_plain = True
    arrays = evtx.event_data(a=value(0x86, bytes(4)), b=value(0x93, evtx.sid(1).content * 2))
    groups = [
        [evtx.every_type(), evtx.every_type()],
        [element("UserData", own), element("EventData", element("Data", evtx.strings("a", "b")))],
        [plain, arrays, element("ProcessingErrorData", element("EventPayload", value(0xE, b"a")))],
    ]
    rendered = [element("RenderingInfo", element("Message", "m"))]
    for index, group in enumerate(groups):
        records = [evtx.event(-n, n, data, more=rendered * n) for n, data in enumerate(group)]
        (chunk,) = evtx.chunks(records)
        chunk.out[52:56] = chunk.out[124:128] = bytes(4)
        yield bytes(chunk.out) if index else evtx.header(1, chunk.next) + chunk.out
    damaged = bytearray(chunk.out)
    damaged[512 : chunk.starts[1]] = bytes(chunk.starts[1] - 512)
    yield bytes(damaged)
    yield bytes(damaged + chunk.out)


def mof_seeds():
    sample = (ROOT / "tests" / "schema" / "sample.mof").read_text()
    yield sample.encode()
    yield sample[: sample.index("/* With")].encode("utf-16")


def words_seeds():
    yield from (b"0x1f", b"1.5G", b"250.5ms", b"2026-01-02T03:04:05.678+01:00", b"Foo<int>:12")
    yield b"{01020304-0506-0708-090a-0b0c0d0e0f10}:0x30:warning"
    yield b"{01020304-0506-0708-090a-0b0c0d0e0f10}"
    yield b"cache*c;srv*a*b;symsrv*symsrv.dll*d;e"
    yield b"??$f@H@Cart@shop@@QEAAHPEBD@Z"
    yield "ns::f(int)+0x1c\r\n*::Add?ef\n".encode("utf-16")


def known_seeds():
    yield b"# known\r\nleak:^make_*\n*:libc.so\n"
    frames = "fun:_Zn?m\n...\nfun:_ZN4shop4CartC?E*\nfun:_ZN1n1fEi\nobj:*/libc.so*\nsrc:a.c:3\n"
    yield f"{{\na\nMemcheck:Leak\nmatch-leak-kinds: all\n{frames}}}\n".encode()
    yield "{\na\npikes:*\nclass:O*\nfun:main@a.c\n}\n{\nb\nX:Y\nz\n}".encode("utf-16")
    stack = (
        '[{"module":"a.so.1","function":"n::f<int>(int)","file":"/a.c","line":3},'
        '{"module":"a","address":"0x10"},{"module":"a","function":"main","file":"a.c"}]'
    )
    yield f'{{"sites":[{{"kind":"definite","blocks":1,"bytes":2,"stack":{stack}}}]}}'.encode()
    yield f'{{"findings":[{{"kind":"overrun","stack":{stack},"allocated":{stack}}}]}}'.encode()
    yield f'{{"refs":{{"objects":[{{"class":"O","suspects":[{{"stack":{stack}}}]}}]}}}}'.encode()


def elf_seeds():
    Path("seed.c").write_text(
        "int g(int);\nstatic inline int f(int n) { return g(n) * g(1); }\n"
        "int h(int n) { return f(n) + f(2); }\n"
    )
    for flags in (["-gdwarf-5"], ["-gdwarf-4", "-gz"], ["-s"]):
        small = ["-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,--build-id=none"]
        run("gcc", "-O2", "-shared", "-fPIC", *small, *flags, "seed.c", "-o", "seed.so")
        yield Path("seed.so").read_bytes()


# tests/fuzz/fuzz_NAME.c starts from what NAME_seeds gives.
TARGETS = sorted(path.stem[5:] for path in (ROOT / "tests" / "fuzz").glob("fuzz_*.c"))


def write(target, folder):
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for number, seed in enumerate(globals()[f"{target}_seeds"]()):
            (folder / f"seed{number:02}").write_bytes(seed)
    return sorted(folder.glob("seed*"))


if __name__ == "__main__":
    write(*sys.argv[1:])
