"""Every TraceLogging macro gives what it was given, through `pikes record` and `pikes dump`."""

import re
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, SANITIZE, build, run
from providers import COMPILERS, STRICTER, check_syntax, recorded_events

FOLDER = ROOT / "include" / "pikes" / "win"
GUID = "3970f9cf-2c0c-4f11-b1cc-e3a1e9958833"
FILE_TIME = "2001-09-09T01:46:40.0000000Z"
SYSTEM_TIME = "2001-09-09T01:46:40.000Z"
LANGUAGES = [("c", "clang"), ("cpp", "clang++")]
HEAD = """#include <TraceLoggingProvider.h>
#include <stdbool.h>
#include <uchar.h>
TRACELOGGING_DEFINE_PROVIDER(shop, "Acme-Shop",
    (0x3970f9cf, 0x2c0c, 0x4f11, 0xb1, 0xcc, 0xe3, 0xa1, 0xe9, 0x95, 0x88, 0x33),
    TraceLoggingOptionGroup(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
#define ID {0x3970f9cf, 0x2c0c, 0x4f11, {0xb1, 0xcc, 0xe3, 0xa1, 0xe9, 0x95, 0x88, 0x33}}
#define FILE_TIME {0x44ff8000, 0x01c138d1}
#define SYSTEM_TIME {2001, 9, 0, 9, 1, 46, 40, 0}
"""
VARIABLES = r"""
const GUID id = ID; const FILETIME file_time = FILE_TIME; SYSTEMTIME system_time = SYSTEM_TIME;
SID sid = {1, 1, {{0, 0, 0, 0, 0, 5}}, {18}};
const unsigned char ipv6[16] = {0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
const unsigned char address[16] = {2, 0, 0, 80, 192, 0, 2, 1};
char narrow[] = "abc"; wchar_t wide[] = L"w\u00e9\U0001F41F"; volatile short changing = -3;
ANSI_STRING ansi = {2, 4, narrow}; UNICODE_STRING unicode = {2 * sizeof(WCHAR), 0, wide};
const bool yes = true; const uint16_t two = 2; const int32_t numbers[] = {1, 2, 3, 4};
"""

# The macros that have array forms too: name, C type, a value, and what dump shows.
SIMPLE = [
    *((f"Int{n}", f"int{n}_t", f"INT{n}_MIN", -(2 ** (n - 1))) for n in (8, 16, 32, 64)),
    *((f"UInt{n}", f"uint{n}_t", f"UINT{n}_MAX", 2**n - 1) for n in (8, 16, 32, 64)),
    *((f"HexInt{n}", f"INT{n}", "-2", 2**n - 2) for n in (8, 16, 32, 64)),
    *((f"HexUInt{n}", f"UINT{n}", f"UINT{n}_MAX", 2**n - 1) for n in (8, 16, 32, 64)),
    ("IntPtr", "INT_PTR", "-5", -5),
    ("UIntPtr", "UINT_PTR", "UINT64_MAX", 2**64 - 1),
    ("Long", "LONG", "-5", -5),
    ("ULong", "ULONG", "UINT32_MAX", 2**32 - 1),
    ("HexIntPtr", "INT_PTR", "-1", 2**64 - 1),
    ("HexUIntPtr", "UINT_PTR", "7", 7),
    ("HexLong", "LONG", "-1", 2**32 - 1),
    ("HexULong", "ULONG", "7", 7),
    ("Float32", "float", "1.5f", 1.5),
    ("Float64", "double", "0.1", 0.1),
    ("Boolean", "bool", "true", True),
    ("Bool", "BOOL", "256", True),
    ("Char", "char", "'a'", "a"),
    ("Char16", "char16_t", r"u'\u20ac'", "€"),
    ("WChar", "wchar_t", r"L'\u20ac'", "€"),
    ("Pointer", "PVOID", "(void *)0x1234", "0x1234"),
    ("CodePointer", "PVOID", "(void *)0x1234", "0x1234"),
    ("FileTime", "FILETIME", "FILE_TIME", FILE_TIME),
    ("FileTimeUtc", "FILETIME", "FILE_TIME", FILE_TIME),
    ("SystemTime", "SYSTEMTIME", "SYSTEM_TIME", SYSTEM_TIME),
    ("SystemTimeUtc", "SYSTEMTIME", "SYSTEM_TIME", SYSTEM_TIME),
    ("Guid", "GUID", "ID", GUID),
]
# A macro with its required arguments, and what dump shows.
OTHERS = [
    ("Pid(42", 42),
    ("Tid(43", 43),
    ("Port(0x5000", 80),
    ("IPv4Address(0x010200c0", "192.0.2.1"),
    ("IPv6Address(ipv6", "2001:db8::1"),
    ("SocketAddress(address, sizeof address", "192.0.2.1:80"),
    ("WinError(5", 5),
    ("NTStatus((NTSTATUS)0xC0000005", 0xC0000005),
    ("HResult(E_FAIL", 0x80004005 - 2**32),
    ("Sid(&sid", "S-1-5-18"),
    (r"WChar(L'\U0001F41F'", "\ufffd"),
    ("String(narrow", "abc"),
    ("String(NULL", ""),
    (r'Utf8String("\303\251"', "é"),
    ("WideString(wide", "wé🐟"),
    ("WideString(NULL", ""),
    (r'String16(u"a\U0001F41Fb"', "a🐟b"),
    ("String16(NULL", ""),
    ("CountedString(narrow, two", "ab"),
    ("CountedString(NULL, 0", ""),
    ("CountedUtf8String(narrow, 1", "a"),
    ("CountedWideString(wide, two", "wé"),
    (r'CountedString16(u"a\U0001F41Fb", 3', "a🐟"),
    ("AnsiString(&ansi", "ab"),
    ("UnicodeString(&unicode", "wé"),
    ("Binary(narrow, 3", "616263"),
    ("Binary(NULL, 2", "0000"),
    ("BinaryEx(ipv6, 16, TlgOutIPV6", "2001:db8::1"),
    ("BinaryBuffer(&ansi, ANSI_STRING", "6162"),
    ("BinaryBufferEx(&ansi, ANSI_STRING, TlgOutHEX", "6162"),
    ("Custom(narrow, 2, 5, (7, 8, 9), 3", "6162"),
    ("Int32Array(NULL, 0", []),
    (r'PackedField("\2\0a\0b", 6, TlgInANSISTRING | TlgInVcount', ["a", "b"]),
    ("PackedFieldEx(address + 4, 4, TlgInUINT32, TlgOutIPV4", "192.0.2.1"),
    *((f"Value(({kind})-1", -1) for kind in ("signed char", "short", "int", "long", "long long")),
    *((f"Value((UINT{n})-1", 2**n - 1) for n in (8, 16, 32, 64)),
    ("Value(SIZE_MAX", 2**64 - 1),
    ("Value(1.5f", 1.5),
    ("Value(0.1", 0.1),
    ("Value(yes", True),
    ("Value(changing", -3),
    ("Value(narrow[1]", "b"),
    ("Value(narrow", "abc"),
    ('Value("literal"', "literal"),
    ("Value(wide", "wé🐟"),
    ("Value(id", GUID),
    ("Value(file_time", FILE_TIME),
    ("Value(system_time", SYSTEM_TIME),
    ("Value(&sid", "S-1-5-18"),
    ("Value((double *)0x10", "0x10"),
]
CPP_ONLY = [("Value(L'x'", "x"), ("Value(u'x'", "x"), ('Value(u"ab"', "ab")]
NESTED = """TraceLoggingWrite(shop, "Nested",
    TraceLoggingStruct(2, "outer"), TraceLoggingInt32(1, "a"),
        TraceLoggingStruct(1, "inner", "About", 5), TraceLoggingString("x", "b"),
    TraceLoggingPackedStructArray(2, "pairs"), TraceLoggingPackedMetadata(TlgInINT32, "x"),
        TraceLoggingPackedMetadataEx(TlgInINT32, TlgOutHEX, "y"),
        TraceLoggingPackedData(&two, 2), TraceLoggingPackedDataEx(numbers, sizeof numbers, 0),
    TraceLoggingPackedStruct(1, "last"), TraceLoggingUInt16(two));
"""


def every_field(is_cpp):
    """A program with fields in each of their four forms, and the fields of each event."""
    lines = [HEAD, "int main(void) {", VARIABLES, "TraceLoggingRegister(shop);"]
    cases = OTHERS + CPP_ONLY * is_cpp
    for name, kind, value, shown in SIMPLE:
        lines.append(f"const {kind} of{name}[2] = {{{value}, {value}}};")
        cases.append((f"{name}(of{name}[0]", shown))
        # An array of characters is shown as one string.
        both = shown * 2 if "Char" in name else [shown] * 2
        cases.append((f"{name}Array(of{name}, two", both))
        cases.append((f"{name}FixedArray(of{name}, 2", both))
    expected = []
    for start in range(0, len(cases), 15):
        fields, arguments = {}, []
        for index, (call, shown) in enumerate(cases[start : start + 15], start):
            extra = ["", ', "About"', ', "About", 0xfffffff'][index // 3 % 3]
            arguments.append(f'TraceLogging{call}, "f{index}"{extra})')
            fields[f"f{index}"] = shown
        lines.append(f'TraceLoggingWrite(shop, "Fields", {", ".join(arguments)});')
        expected.append(fields)
    lines.append(NESTED)
    pairs = [{"x": 1, "y": 2}, {"x": 3, "y": 4}]
    expected.append({"outer": {"a": 1, "inner": {"b": "x"}}, "pairs": pairs, "last": {"two": 2}})
    return "\n".join([*lines, "}"]), expected


@pytest.mark.parametrize(("suffix", "clang"), LANGUAGES)
def test_every_field_round_trips(suffix, clang):
    source, expected = every_field(suffix == "cpp")
    check_syntax(source, f"-I{FOLDER}", compilers=[clang])
    path = Path(f"fields.{suffix}").resolve()
    path.write_text(source)
    # Optimizing this much is slow. The other tests do optimize.
    found = recorded_events(build("fields", path, flags=[*STRICTER, "-O0", "-g0"]))
    assert [event["fields"] for event in found] == expected
    assert {(event["provider"], event["provider_guid"]) for event in found} == {("Acme-Shop", GUID)}


def test_no_macro_goes_untested():
    sources = [path.read_text() for path in (PROGRAMS / "win").glob("tlg_*")]
    used = set(re.findall(r"\w+", every_field(True)[0] + "".join(sources)))
    headers = [*FOLDER.glob("TraceLogging*.h"), *FOLDER.glob("detail/tlg_*.h")]
    text = "".join(path.read_text() for path in headers)
    defined = set(re.findall(r"^#define (TraceLogging\w+|TRACELOGGING\w+)", text, re.M))
    assert len(defined) > 150 and not defined - used


@pytest.mark.parametrize(("suffix", "clang"), LANGUAGES)
def test_settings_names_and_evaluation(suffix, clang):
    path = Path(f"events.{suffix}").resolve()
    path.write_text((PROGRAMS / "win" / "tlg_events.c").read_text())
    # Optimizing 99 fields with a sanitizer's checks takes half a minute.
    program = build("events", path, flags=[*STRICTER, "-g0", "-O0" if SANITIZE else "-O2"])
    check_syntax(path.read_text(), f"-I{FOLDER}", compilers=[clang])
    assert run(program).stdout == "evaluated 0, enabled 0, called back 0\n"

    found = {event["event"]: event for event in recorded_events(program)}
    assert list(found) == ["Plain", "Set", "Names", "Once", "Related", "Most", "Shared", "Again"]

    def settings(name):
        return [found[name][key] for key in ("level", "keywords", "opcode", "channel")]

    assert settings("Plain") == [5, "0x0", 0, 11]
    assert settings("Set") == [2, "0x8000000000000005", 1, 16]
    assert found["Names"]["fields"] == {"ANSWER": 42, "1 + 2": 3, "numbers": [7, 8]}
    assert found["Once"]["fields"] == {"a": 1, "b": 2, "c": [7], "d": "ab", "total": 4}
    assert found["Related"]["activity_id"] == GUID
    assert found["Related"]["related_activity_id"].startswith("00000001-0002-0003")
    assert found["Most"]["fields"] == {f"n{n:02}": n for n in range(99)}
    assert found["Shared"]["provider"] == "Other"
    assert found["Again"]["fields"] == {"called": 1}

    chosen = recorded_events(program, options=["--provider", "Acme-Shop:0x4:2"])
    assert [event["event"] for event in chosen] == ["Set"]


def test_activities():
    program = build("activities", "win/tlg_activities.cpp", flags=STRICTER)
    source = (PROGRAMS / "win" / "tlg_activities.cpp").read_text()
    check_syntax(source, f"-I{FOLDER}", compilers=["clang++"])
    run(program)
    found = recorded_events(program)
    letters = {}

    def letter(guid):
        return letters.setdefault(guid, "ABCDE"[len(letters)]) if guid else "-"

    stopped = "ActivityStoppedAutomatically"
    assert [
        (event["event"], event["opcode"], event["level"], event["keywords"])
        + (letter(event.get("activity_id")), letter(event.get("related_activity_id")))
        for event in found
    ] == [
        ("Order", 1, 4, "0x2", "A", "-"),
        ("Tagged", 0, 5, "0x0", "A", "-"),
        ("Child", 1, 5, "0x0", "B", "A"),
        (stopped, 2, 5, "0x0", "B", "-"),
        ("Borrowed", 0, 5, "0x0", "A", "-"),
        ("pay", 1, 3, "0x8", "C", "A"),
        ("Inside", 0, 5, "0x0", "C", "-"),
        (stopped, 2, 3, "0x8", "C", "-"),
        ("Order", 2, 4, "0x2", "A", "-"),
        ("main", 0, 5, "0x0", "-", "-"),
    ]
    assert found[0]["fields"] == {"temporary": "x" * 100}


def test_a_library_may_unload_while_registered():
    library = (
        HEAD
        + """
        static void changed(LPCGUID a, ULONG b, UCHAR c, ULONGLONG d, ULONGLONG e,
                            PEVENT_FILTER_DESCRIPTOR f, PVOID g)
        { (void)a, (void)b, (void)c, (void)d, (void)e, (void)f, (void)g; }
        __attribute__((constructor)) static void load(void)
        { TraceLoggingRegisterEx(shop, changed, NULL); TraceLoggingWrite(shop, "Load"); }
        __attribute__((destructor)) static void unload(void) { TraceLoggingWrite(shop, "Unload"); }
    """
    )
    # The host's handle has the library's name. A fork visits every registered provider.
    host = (
        HEAD.replace("Acme-Shop", "Host")
        + """#include <dlfcn.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            int status = 1;
            TraceLoggingRegister(shop);
            for (int i = 0; i < 2; i++)
                dlclose(dlopen("./plugin.so", RTLD_NOW));
            if (fork() == 0)
                _exit(0);
            wait(&status);
            TraceLoggingWrite(shop, "End");
            return status;
        }
    """
    )
    Path("plugin.c").write_text(library)
    Path("host.c").write_text(host.replace("0x3970f9cf", "1"))
    build("plugin.so", Path("plugin.c").resolve(), flags=["-shared", "-fPIC"])
    found = recorded_events(build("host", Path("host.c").resolve(), flags=["-rdynamic"]))
    assert [(event["provider"], event["event"]) for event in found] == [
        *[("Acme-Shop", "Load"), ("Acme-Shop", "Unload")] * 2,
        ("Host", "End"),
    ]


@pytest.mark.release_only
@pytest.mark.parametrize("compiler", ["gcc", "g++"])
@pytest.mark.parametrize("argument", ["42", "TraceLoggingInt64Array(numbers, 2)"])
def test_a_wrong_argument_does_not_compile(compiler, argument):
    source = HEAD + f'void f(const int *numbers) {{ TraceLoggingWrite(shop, "E", {argument}); }}'
    flags = [f"-I{FOLDER}", f"-I{ROOT}/include", "-fsyntax-only", "-"]
    run(*COMPILERS[compiler], *flags, input=source, status=1)
    run(*COMPILERS[compiler], *flags, input=source.replace(argument, "TraceLoggingInt32(1)"))
