"""WPP formats, and arguments of every type with the text that each must give."""

import re
import struct

import etl
import windows_images
from etl import pack, wide

GUID = "00112233-4455-6677-8899-aabbccddeeff"
ENUMS = "#enumv E\n{\nOff,0x0\nOn,0x1\nBad,0xFFFFFFFF\n}\n#enumv F\n{\nR,0x1\nW,0x2\nX,0x4\n}\n"

# The type, what is between the insertion's exclamation marks, the bytes and the text.
ITEMS = [
    ("ItemChar", "c", b"A", "A"),
    ("ItemChar", "02x", b"\xfe", "fe"),
    ("ItemChar", "d", b"\xfe", "-2"),
    ("ItemUChar", "u", b"\xfe", "254"),
    ("ItemShort", "hd", pack("h", -3), "-3"),
    ("ItemShort", "hu", pack("h", -3), "65533"),
    ("ItemShort", "04hX", pack("H", 0xBEE), "0BEE"),
    ("ItemShort", "wc", pack("H", 0x3A9), "Ω"),
    ("ItemLong", "-5d", pack("i", -4), "-4   "),
    ("ItemLong", "lu", pack("i", -4), "4294967292"),
    ("ItemLong", "#x", pack("i", 255), "0xff"),
    ("ItemLong", "o", pack("i", 8), "10"),
    ("ItemLongLong", "I64d", pack("q", -(2**40)), "-1099511627776"),
    ("ItemULongLong", "I64u", pack("q", -1), "18446744073709551615"),
    ("ItemLongLongX", "I64x", pack("q", 0xAB << 40), "ab0000000000"),
    ("ItemLongLongXX", "016I64X", pack("q", 0xAB << 40), "0000AB0000000000"),
    ("ItemLongLongO", "I64o", pack("q", 64), "100"),
    ("ItemDouble", "s", pack("d", 1 / 3), "0.333333"),
    ("ItemDouble", ".2s", pack("d", 12.345678), "12.35"),
    ("ItemString", "s", b"100% %n%s\0", "100% %n%s"),
    ("ItemString", "-4.2s", b"abc\0", "ab  "),
    ("ItemWString", "s", wide("héllo"), "héllo"),
    ("ItemRString", "s", b"a\r\nb\t\0", "a  b"),
    ("ItemRWString", "s", wide("a\nb"), "a b"),
    ("ItemPString", "s", b"\2\0ab", "ab"),
    ("ItemPWString", "s", b"\4\0a\0b\0", "ab"),
    ("ItemChar4", "s", b"Ab\0 ", "Ab. "),
    ("ItemGuid", "s", etl.guid(GUID), GUID),
    ("ItemCLSID", "s", etl.guid(GUID), GUID),
    ("ItemSid", "s", bytes([1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0]), "S-1-5-18"),
    ("ItemIPAddr", "s", bytes([10, 0, 0, 1]), "10.0.0.1"),
    ("ItemIPV6Addr", "s", bytes(15) + b"\1", "::1"),
    ("ItemMACAddr", "s", bytes(range(10, 16)), "0A:0B:0C:0D:0E:0F"),
    ("ItemPort", "s", b"\x1f\x90", "8080"),
    ("ItemHEXDump", "s", b"\3\0\1\2\xff", "01 02 FF"),
    ("ItemTimestamp", "s", pack("q", etl.START + 1_230_000), "04/17/2019-18:40:00.123"),
    ("ItemTimeDelta", "s", pack("q", 15_000_000), "1.500s"),
    ("ItemTimeDelta", "s", pack("q", (2 * 86400 + 3723) * 10**7), "2~1:02:03.000"),
    ("ItemWaitTime", "s", pack("q", -(10**7)), "-1.000s"),
    ("ItemWaitTime", "s", pack("q", etl.START), "04/17/2019-18:40:00.000"),
    ("ItemNTSTATUS", "s", pack("I", 0), "0x00000000(STATUS_SUCCESS)"),
    ("ItemNTSTATUS", "s", pack("I", 0xC00000A3), "0xc00000a3(STATUS_DEVICE_NOT_READY)"),
    ("ItemNTSTATUS", "s", pack("I", 0xE1234567), "0xe1234567"),
    ("ItemHRESULT", "s", pack("I", 0x80004005), "0x80004005(E_FAIL)"),
    ("ItemHRESULT", "s", pack("I", 0xD0000022), "0xd0000022(STATUS_ACCESS_DENIED)"),
    ("ItemWINERROR", "s", pack("I", 2), "2(ERROR_FILE_NOT_FOUND)"),
    ("ItemNDIS_STATUS", "s", pack("I", 0xC0010014), "0xc0010014(NDIS_STATUS_INVALID_LENGTH)"),
    ("ItemNDIS_OID", "s", pack("I", 0x1010E), "0x0001010e(OID_GEN_CURRENT_PACKET_FILTER)"),
    ("ItemListByte(a,b)", "s", b"\1", "0x00000001(b)"),
    ("ItemListShort(a, b=5, c)", "s", b"\6\0", "0x00000006(c)"),
    ("ItemListLong(ItemA,ItemB)", "s", pack("I", 2), "0x00000002"),
    ("ItemSetByte(a,b,c)", "s", b"\x0d", "[a,c,0x8]"),
    ("ItemSetShort(a)", "s", b"\0\0", "[]"),
    ("ItemSetLong(a,b)", "s", pack("I", 2), "[b]"),
    ("ItemEnum(E)", "s", pack("i", -1), "Bad"),
    ("ItemEnum(E)", "s", pack("i", 9), "0x9"),
    ("ItemEnum(Absent)", "s", pack("i", 1), "0x1"),
    ("ItemFlagsEnum(F)", "s", pack("i", 5), "R | X(0x5)"),
]


def source(guid=etl.PROVIDER):
    return f"// PDB:  shop.pdb\n{guid} shop // SRC=my driver.c MJ=Shop MN=Till\n"


def typev(number, text, *arguments, pairs="LEVEL=TRACE_LEVEL_WARNING FLAGS=IO FUNC=start"):
    """Each argument is "expression, type"."""
    lines = "".join(f"{argument} -- {at}\n" for at, argument in enumerate(arguments, 10))
    return f'#typev driver_c{number}0 {number} "%0{text}" //   {pairs}\n{{\n{lines}}}\n'


def of_items(items, number=10):
    """One message that shows them all, with | between: its format, payload and text."""
    text = "|".join(f"%{at}!{item[1]}!" for at, item in enumerate(items, 10))
    return (
        typev(number, text, *(f"f(a, b), {item[0]}" for item in items)),
        b"".join(item[2] for item in items),
        "|".join(item[3] for item in items),
    )


def driver(folder):
    """A library with formats in its PDB. Old linkers of LLVM leave out the compiler's annotations,
    so they are put in here: the first two inside the inlined function, and the last after it."""
    library = windows_images.Library(folder, source="windows_library_wpp.cpp")
    code = library.dll.with_suffix(".obj").read_bytes()
    annotations = [
        code[found.start() :][: 2 + struct.unpack("<H", found[1])[0]]
        for found in re.finditer(rb"(?s)(..)\x19\x10.{8}TM[CF]:\0", code)
    ]
    streams = windows_images.read_streams(library.pdb)
    symbols = streams[windows_images.compiland_streams(library)[0]]
    inlined_end = pack("HH", 2, 0x114E)
    records = b"".join([*annotations[:2], inlined_end, annotations[2]])
    start = symbols.index(inlined_end)
    symbols[start : start + len(records)] = records
    library.pdb.write_bytes(windows_images.pack_streams(streams))
    return library


def provider_pdb(library, path=r"C:\out\shop.pdb"):
    """The record with which Windows names a WPP provider's PDB."""
    payload = etl.guid(library.guid) + pack("I", library.age) + path.encode() + b"\0"
    return etl.kernel(1, 0, 64, payload, header="perfinfo")
