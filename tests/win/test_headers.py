"""The Windows headers compile alone, and agree with mingw-w64's on sizes, offsets and constants."""

import json
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, build, run
from providers import check_syntax

FOLDER = ROOT / "include" / "pikes" / "win"
FILES = sorted(FOLDER.glob("*.h"))
MINGW = Path("/usr/share/mingw-w64/include")
HEADERS = """windows evntprov wmistr evntrace evntcons tdh strsafe sddl in6addr winternl
    intsafe shellapi""".split()
INCLUDES = "".join(f"#include <{name}.h>\n" for name in [*HEADERS, "stddef"])
# These end lists that have grown since mingw-w64 copied them.
NEWER_THAN_MINGW = {"MaxEventInfo", "TDH_CONTEXT_MAXIMUM"}
INTEGERS = """BYTE UCHAR BOOLEAN SHORT USHORT WORD INT UINT LONG ULONG DWORD BOOL HRESULT LONGLONG
    ULONGLONG LONG64 ULONG64 DWORD64 INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 INT_PTR
    UINT_PTR LONG_PTR ULONG_PTR DWORD_PTR SIZE_T SSIZE_T REGHANDLE""".split()


@pytest.mark.release_only
@pytest.mark.parametrize("name", [path.name for path in FILES if "#define" in path.read_text()])
def test_each_header_compiles_alone(name):
    check_syntax(f"#include <pikes/win/{name}>\n#include <pikes/win/{name}>\nint x;")


@pytest.mark.release_only
def test_all_compile_together_inside_extern_c():
    source = "".join(f"#include <{path.name}>\n" for path in FILES)
    check_syntax(f'extern "C" {{\n{source}}}', f"-I{FOLDER}", compilers=["g++", "clang++"])


def test_the_cpp_library_still_compiles_after_them():
    source = INCLUDES + "#include <algorithm>\n#include <istream>\n#include <string>"
    check_syntax(source, f"-I{FOLDER}", compilers=["g++"])


@pytest.mark.release_only
def test_the_old_annotations_work_in_cpp_between_the_librarys_headers():
    source = "#include <tuple>\n#include <windows.h>\n#include <thread>\n#include <istream>\n"
    source += "#include <arpa/inet.h>\nvoid copy(__in int from, __out int *to);"
    check_syntax(source, f"-I{FOLDER}", f"-I{BUILD}/std-wrappers", compilers=["g++", "clang++"])


def declarations():
    """The structs and enums in our headers, as clang reads them."""
    flags = [f"-I{FOLDER}", f"-I{ROOT}/include", "-fsyntax-only", "-Xclang", "-ast-dump=json"]
    nodes = json.loads(run("clang", "-xc", *flags, "-", input=INCLUDES).stdout)["inner"]
    records = {node["id"]: node for node in nodes if node["kind"] == "RecordDecl"}
    for node in nodes:
        inner = node.get("inner", [{}])
        if node["kind"] == "EnumDecl":
            yield from (item["name"] for item in inner if item["kind"] == "EnumConstantDecl")
        record = records.get(inner[0].get("ownedTagDecl", {}).get("id"), {})
        if node["kind"] != "TypedefDecl" or "inner" not in record or not node["name"][0].isupper():
            continue
        name = node["name"]
        yield from (f"sizeof({name})", f"_Alignof({name})")
        bits = set(
            re.findall(r'"name": "(\w+)", "type": {[^}]*}, "isBitfield"', json.dumps(record))
        )
        for member in record["inner"]:
            if member["kind"].endswith("FieldDecl") and member.get("name", "") not in {"", *bits}:
                yield f"offsetof({name}, {member['name']})"
                if "[]" not in member.get("type", {}).get("qualType", ""):
                    yield f"sizeof((({name} *)0)->{member['name']})"


def facts():
    yield from (item for item in declarations() if not re.match("PIKES|pikes|_|P_|idtype", item))
    for name in INTEGERS:
        yield from (f"sizeof({name})", f"({name})-1 > 0")
    for path in FILES:
        if path.name != "winmeta.h":
            pattern = r"^#define ([A-Z]\w+) +(?:\d|\(\(HRESULT|\(?(?:EVENT|TRACE)_[A-Z_]+\b)"
            yield from re.findall(pattern, path.read_text(), re.M)


@pytest.mark.release_only
def test_sizes_offsets_and_constants_are_those_of_windows():
    if not MINGW.exists():
        pytest.skip("mingw-w64's headers are not installed")
    expressions = list(facts())
    values = ",\n".join(f"(long long)({item})" for item in expressions)
    Path("ours.c").write_text(f"""{INCLUDES}const long long values[] = {{{values}}};
        int main(void) {{
            for (size_t i = 0; i < ARRAYSIZE(values); i++) printf("%lld\\n", values[i]);
        }}""")
    # With Windows' wchar_t, the structs that hold WCHAR arrays must agree too.
    ours = build("ours", Path("ours.c").resolve(), flags=["-fshort-wchar"])

    source = f"#include <winsock2.h>\n{INCLUDES}#line 1\n"
    for item, value in zip(expressions, run(ours).stdout.split(), strict=True):
        source += f'_Static_assert((long long)({item}) == {value}LL, "differs: {item}");\n'
    target = ["--target=x86_64-w64-mingw32", "-isystem", MINGW, "-DWIN32_LEAN_AND_MEAN"]
    flags = ["-ferror-limit=0", "-fno-spell-checking", "-fno-caret-diagnostics", "-fsyntax-only"]
    errors = run("clang", *target, *flags, "-xc", "-", input=source, status=None).stderr
    assert "fatal error" not in errors
    assert set(re.findall(r'"differs: (.*)"', errors)) <= NEWER_THAN_MINGW
    # mingw-w64 lacks what recent SDKs added.
    missing = set(re.findall(r"^<stdin>:(\d+):\d+: error", errors, re.M))
    assert len(expressions) - len(missing) > 1000
