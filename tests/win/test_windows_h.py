"""windows.h and its neighbours give the results that Windows documents."""

import os
import random
import subprocess
from pathlib import Path

import pytest
from etw import windows_program
from harness import BUILD, PROGRAMS, ROOT, build, run
from providers import check_syntax

FOLDER = ROOT / "include" / "pikes" / "win"
FLAGS = [f"-L{BUILD}", "-lpikes-read"]
EXPECTED = """\
wé n h l w (null)|narrow|€ab|é  |  x|  |
4294967295 -1 18446744073709551615 -2 10000000000 1 -1 16 00000ABC +1.50 0000000000000010 %
n w 1099511627776|ét 1|-1
abc 0|abcde 8007007a|n=123 8007007a|5 6 été 4|0 122|1 0
{3970F9CF-2C0C-4F11-B1CC-E3A1E9958833} 1|800401f3|S-1-5-32-544 16
2001-9-9 0 1:46:40|8 20|0|0 87
é🐟 2 k
"""


def compiled(source, suffix, *flags):
    path = Path(f"program.{suffix}").resolve()
    path.write_text(source)
    return build("program", path, flags=[*flags, *FLAGS])


@pytest.mark.parametrize("suffix", ["c", "cpp"])
@pytest.mark.parametrize("level", [0, 2])
def test_the_functions(suffix, level):
    source = (PROGRAMS / "win" / "windows.c").read_text()
    program = compiled(source, suffix, "-U_FORTIFY_SOURCE", f"-D_FORTIFY_SOURCE={level}")
    environment = {**os.environ, "TZ": "WEST5", "LC_ALL": "C"}
    assert run(program, "é🐟", input="k", env=environment, status=7).stdout == EXPECTED


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_addresses_accounts_copies_and_arithmetic(suffix):
    program = compiled((PROGRAMS / "win" / "extras.c").read_text(), suffix)
    assert run(program).stdout.splitlines() == [
        "2001:db8::12 12|192.0.2.1 192 100000000000000",
        "0 122 15 8|BUILTIN Administrators 14 7 4|0 1332",
        "0 ab|0 abc|34 |80 abc|0 abz|34 0",
        "0 ffff0000|80070216 ffffffff|80070216 ffffffff",
    ]


@pytest.mark.release_only
def test_clang_takes_them_too():
    source = (PROGRAMS / "win" / "windows.c").read_text()
    for more in ([], ["-O2", "-D_FORTIFY_SOURCE=2"]):
        check_syntax(source, f"-I{FOLDER}", *more, compilers=["clang", "clang++"])


@pytest.mark.parametrize("suffix", ["c", "cpp"])
@pytest.mark.parametrize(
    ("definition", "status"),
    [
        ('void wmain(void) { wprintf(L"%s", L"ran"); }', 0),
        ("int wmain(int n, const WCHAR **a, WCHAR **e) { _putws(a[n - 1]); return !!*e; }", 1),
    ],
)
def test_wmain_in_its_other_forms(suffix, definition, status):
    program = compiled(f"#include <windows.h>\n{definition}\n", suffix)
    assert run(program, "ran", status=status).stdout.strip() == "ran"


def test_wprintf_follows_wcout():
    source = """#include <iostream>
        #include <string>
        #include <windows.h>
        int main() { std::wcout << L"first "; wprintf(L"%s", L"second"); }
    """
    assert run(compiled(source, "cpp")).stdout == "first second"


def test_random_formats_agree_with_python():
    chance = random.Random(1)
    sizes = {"": 32, "l": 32, "I32": 32, "h": 16, "hh": 8, "ll": 64, "I64": 64, "I": 64}
    calls, expected = [], ""
    for _ in range(300):
        size, letter = chance.choice(list(sizes)), chance.choice("duxXs")
        shape = chance.choice(["", "-"]) + chance.choice(["", "3", "24"])
        shape += chance.choice(["", ".1", ".5"])
        bits, value = sizes[size], chance.getrandbits(64)
        argument = f"({'UINT64' if bits == 64 else 'UINT32'}){value}ULL"
        value %= 2**bits
        value -= 2**bits * (letter == "d" and value >> (bits - 1))
        if letter == "s":
            size, value = chance.choice(["", "l", "w"]), "aé€🐟xyz"[: chance.randrange(8)]
            argument = f'L"{value}"'
        calls.append(f'wprintf(L"[%{shape}{size}{letter}]\\n", {argument});')
        expected += f"[%{shape}{letter}]\n" % value
    source = "#include <windows.h>\nint main(void) {\n" + "\n".join(calls) + "}\n"
    assert run(compiled(source, "c")).stdout == expected


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_messages_dates_paths_and_functions_by_name(suffix):
    source = (PROGRAMS / "win" / "old_style.c").read_text()
    program = compiled(source, suffix, f"-I{BUILD}/std-wrappers", "-DUNICODE")
    assert run(program).stdout.splitlines() == [
        "[two é 00ff   na\t%!] 18",
        "[ERROR_ACCESS_DENIED ] 20",
        "[%1!d!] 5",
        "[(null)] 87",
        "3aa 3|0 122",
        "2009-07-04 Sat July d'd 24|3:06:09 PM|6 0",
        f"/a/c|1|0 ab|{Path.cwd()}/y|3 5",
        ":: 1 1 0 0",
    ]


def split_lines(*lines):
    text = run(windows_program("win/command_line.c"), input="\n".join(lines) + "\n").stdout
    return [words.split("\1")[:-1] for words in text.split("\2")[:-1]]


def random_words(chance, count):
    return ["".join(chance.choices('ab é\t"\\\\', k=chance.randrange(7))) for _ in range(count)]


def test_command_lines_are_split_as_documented():
    cases = {
        r'p "a b c" d e': ["p", "a b c", "d", "e"],
        r'p "ab\"c" "\\" d': ["p", 'ab"c', "\\", "d"],
        r'p a\\\b d"e f"g h': ["p", r"a\\\b", "de fg", "h"],
        r"p a\\\"b c d": ["p", r"a\"b", "c", "d"],
        r'p a\\\\"b c" d e': ["p", r"a\\b c", "d", "e"],
        r'p a"b"" c d': ["p", 'ab"', "c", "d"],
        r'"C:\my dir\"x "" "open': ["C:\\my dir\\", "x", "", "open"],
        " x  ": ["", "x"],
        "": [str(windows_program("win/command_line.c"))],
    }
    assert split_lines(*cases) == list(cases.values())


def test_random_words_survive_quoting_by_python_and_by_pikes():
    chance = random.Random(1)
    lists = [["p", *random_words(chance, 4)] for _ in range(500)]
    assert split_lines(*map(subprocess.list2cmdline, lists)) == lists
    words = [str(windows_program("win/command_line.c")), *random_words(chance, 2000), ""]
    assert run(*words).stdout == "\1".join(words) + "\1\2"
