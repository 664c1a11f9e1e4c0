"""Builds Windows libraries with clang and lld-link, changes their PDBs, and traces them."""

import contextlib
import ctypes.util
import http.server
import os
import re
import shutil
import struct
import threading
import unittest.mock
import zlib
from pathlib import Path

import etl
import pytest
from harness import PROGRAMS, run

MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
BASE = 0x10000000
DBI = 3
PID, TID = 20, 24


def require_tools():
    for tool in ("clang", "lld-link", "llvm-pdbutil", "llvm-symbolizer", "llvm-readobj"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def compile_and_link(source, machine, dll, dwarf=False):
    code = dll.with_suffix(".obj")
    flags = ["-O2", "-w", "-std=c++17", "-ffunction-sections", "-fno-rtti"]
    flags += ["-gdwarf-4"] if dwarf else ["-g", "-gcodeview"]
    run("clang", f"--target={machine}-pc-windows-msvc", *flags, "-c", source, "-o", code)
    options = ["/dll", "/noentry", "/nodefaultlib", "/force:unresolved", "/Brepro"]
    options += ["/debug:dwarf"] if dwarf else ["/debug", r"/pdbaltpath:C:\out\shop.pdb"]
    run("lld-link", *options, f"/out:{dll}", code)


class Library:
    """FOLDER/shop.dll and shop.pdb. What is known of them comes from LLVM's tools."""

    def __init__(self, folder, machine="x86_64", source="windows_library.cpp"):
        require_tools()
        folder = Path(folder).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        self.bits = 32 if machine == "i686" else 64
        self.dll, self.pdb = folder / "shop.dll", folder / "shop.pdb"
        compile_and_link(PROGRAMS / source, machine, self.dll)
        headers = run("llvm-readobj", "--file-headers", "--sections", self.dll).stdout
        self.stamp = int(re.search(r"TimeDateStamp: .*\((\w+)\)", headers)[1], 16)
        self.size = int(re.search(r"SizeOfImage: (\d+)", headers)[1])
        self.sections = {
            name: range(int(start, 16), int(start, 16) + int(size, 16))
            for name, size, start in re.findall(
                r"Name: (\S+) .*\s+VirtualSize: (\w+)\s+VirtualAddress: (\w+)", headers
            )
        }
        summary = self.dump("--summary")
        self.guid = re.search(r"GUID: \{(.*)\}", summary)[1]
        self.age = int(re.search(r"Age: (\d+)", summary)[1])
        self.pdb_key = f"{self.guid.replace('-', '')}{self.age:X}"
        self.dll_key = f"{self.stamp:08X}{self.size:x}"
        self.functions = {
            name: self.span(*place)
            for name, *place in re.findall(
                r"S_[GL]PROC32 .*`(.*)`\n.* addr = (\d+):(\d+), code size = (\d+)",
                self.dump("--symbols"),
            )
        }

    def dump(self, *options):
        return run("llvm-pdbutil", "dump", *options, self.pdb).stdout

    def span(self, section, offset, size):
        start = list(self.sections.values())[int(section) - 1].start + int(offset)
        return range(start, start + int(size))

    def trace(self, addresses, callers=(), is_merged=True, **changes):
        """Saves a trace with a sample at each RVA."""
        facts = {"pdb_path": r"C:\out\shop.pdb", **vars(self), **changes}
        bits, size = self.bits, facts["size"]
        records = [etl.process(1, 3, PID, "a.exe", bits), etl.thread(1, 3, PID, TID, bits=bits)]
        if is_merged:
            records += [
                etl.image_id(2, PID, BASE, size, facts["stamp"], bits),
                etl.image_pdb(2, PID, BASE, facts["guid"], facts["age"], facts["pdb_path"], bits),
            ]
        stamp = 0 if is_merged else facts["stamp"]
        records.append(etl.image(2, 3, PID, BASE, r"\Device\X\Shop.DLL", bits, size, stamp))
        for time, address in enumerate(addresses, 10):
            frames = [BASE + frame for frame in (address, *callers)]
            records.append(etl.sample(time, frames[0], TID, bits))
            records.append(etl.stack(time, time, PID, TID, *frames, bits=bits))
        return etl.save(etl.log(etl.buffer(*records, size=0), bits=bits, size=0))


def read_streams(path):
    data = Path(path).read_bytes()
    size, _, _, directory_size, _, list_block = struct.unpack_from("<6I", data, len(MAGIC))

    def gather(numbers, length):
        blocks = [next(numbers) for _ in range(-(-length // size))]
        return bytearray(b"".join(data[n * size : (n + 1) * size] for n in blocks)[:length])

    def words(content):
        return (word for (word,) in struct.iter_unpack("<I", content))

    directory = words(gather(words(data[list_block * size :][:size]), directory_size))
    lengths = [next(directory) for _ in range(next(directory))]
    return [gather(directory, length % 0xFFFFFFFF) for length in lengths]


def pack_streams(streams, size=512):
    """A PDB in which each stream's blocks run backwards."""
    blocks = [b""] * 3

    def scatter(content):
        pieces = [bytes(content[at : at + size]) for at in range(0, len(content), size)]
        blocks.extend(reversed(pieces))
        return b"".join(etl.pack("I", len(blocks) - 1 - n) for n in range(len(pieces)))

    directory = etl.pack(f"{1 + len(streams)}I", len(streams), *map(len, streams))
    directory += b"".join(map(scatter, streams))
    top = scatter(scatter(directory))
    blocks[0] = MAGIC + etl.pack("5I", size, 1, len(blocks), len(directory), 0) + top
    return b"".join(block.ljust(size, b"\0") for block in blocks)


def compiland_streams(library):
    return [int(n) for n in re.findall(r"debug stream: (\d+)", library.dump("--modules"))]


def add_omap(streams, pairs):
    """As if a tool had reordered the image. Each pair is a new RVA and the linker's."""
    dbi = streams[DBI]
    extras = len(dbi) - struct.unpack_from("<I", dbi, 48)[0]
    (sections,) = struct.unpack_from("<H", dbi, extras + 10)
    struct.pack_into("<H", dbi, extras + 6, len(streams))
    struct.pack_into("<H", dbi, extras + 10, len(streams) + 1)
    struct.pack_into("<H", dbi, extras + 20, sections)
    streams.append(b"".join(etl.pack("II", *pair) for pair in pairs))
    streams.append(etl.pack("8sII24x", b".text", 0x8000, 0x100))


def cabinet(content):
    """With one file, compressed as MSZIP."""
    blocks = []
    for at in range(0, len(content), 32768):
        piece = content[at : at + 32768]
        packed = b"CK" + zlib.compress(piece)[2:-4]
        blocks.append(etl.pack("IHH", 0, len(packed), len(piece)) + packed)
    entry = etl.pack("IIHHHH", len(content), 0, 0, 0, 0, 0) + b"../any name\0"
    body = etl.pack("IHH", 44 + len(entry), len(blocks), 1) + entry + b"".join(blocks)
    return b"MSCF" + etl.pack("5I2B5H", 0, 36 + len(body), 0, 44, 0, 3, 1, 1, 1, 0, 0, 0) + body


@contextlib.contextmanager
def symbol_server():
    """Its `answers` map a path to a body, a status, a path to redirect to, or a list of those."""
    if not (ctypes.util.find_library("curl") or ctypes.util.find_library("curl-gnutls")):
        pytest.skip("libcurl is not installed")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            mock.asked.append(self.path)
            answer = mock.answers.get(self.path, mock.otherwise)
            answer = answer.pop(0) if isinstance(answer, list) else answer
            body = answer if isinstance(answer, bytes) else b""
            self.send_response({bytes: 200, str: 302}.get(type(answer), answer))
            if isinstance(answer, str):
                self.send_header("Location", answer)
            self.send_header("Content-Length", str(len(body) + mock.missing_bytes))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with (
        http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock,
        unittest.mock.patch.dict(os.environ, no_proxy="*"),
    ):
        mock.answers, mock.otherwise, mock.asked, mock.missing_bytes = {}, 404, [], 0
        mock.url = f"http://127.0.0.1:{mock.server_port}/store"
        thread = threading.Thread(target=mock.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield mock
        finally:
            mock.shutdown()
            thread.join()
