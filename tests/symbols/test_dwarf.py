"""Functions, inlined calls and lines agree with llvm-symbolizer at every byte of code."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from addresses import SOURCES, as_lines, code_addresses, compile_c, functions, names, tool
from harness import PIKES, run


def peer(path, addresses):
    command = tool("llvm-symbolizer"), "--output-style=JSON", "--functions=short", f"--obj={path}"
    lines = run(*command, input=as_lines(addresses)).stdout.splitlines()
    return [
        [[frame["FunctionName"], frame["FileName"], frame["Line"]] for frame in row["Symbol"]]
        for row in map(json.loads, lines)
    ]


def assert_agreement(path, addresses=None, original=None, with_functions=True):
    addresses = addresses or code_addresses(original or path)

    def essence(places):
        return [
            (function if with_functions else None, os.path.normpath(file), line)
            for function, file, line in places
            # pikes gives the code of its own macros to their caller.
            if file and line and "/include/pikes/" not in file
        ]

    ours, theirs = names(path, addresses), peer(original or path, addresses)
    for address, own, other in zip(addresses, ours, theirs, strict=True):
        assert essence(own) == essence(other), hex(address)
    assert max(map(len, ours)) >= 3
    return ours


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "flags",
    [
        pytest.param("-gdwarf-4", marks=pytest.mark.release_only),
        pytest.param("-gdwarf-5", marks=pytest.mark.release_only),
        pytest.param("-gdwarf-4 -gsplit-dwarf", marks=pytest.mark.release_only),
        "-gdwarf-5 -gsplit-dwarf",
        pytest.param("-O0 -no-pie", marks=pytest.mark.release_only),
        "-gz -ffunction-sections -Wl,--gc-sections",
    ],
)
def test_c_programs(compiler, flags):
    split = "-gsplit-dwarf" in flags
    whole = compile_c("whole", *flags.replace("-gsplit-dwarf", "").split(), compiler=compiler)
    path = compile_c("app", *flags.split(), compiler=compiler) if split else whole
    found = assert_agreement(path, original=whole)
    chains = {tuple(function for function, _, _ in places) for places in found}
    assert {("innermost", "middle", "local"), ("innermost", "middle", "main")} <= chains


@pytest.mark.release_only
@pytest.mark.parametrize("compiler, flags", [("gcc", "-flto"), ("clang", "-flto -fuse-ld=lld")])
def test_link_time_optimization(compiler, flags):
    if "lld" in flags:
        tool("ld.lld")
    assert_agreement(compile_c("app", *flags.split(), compiler=compiler))


def test_units_that_the_address_table_leaves_out():
    run("clang", "-O2", "-g", "-c", SOURCES / "library.c")
    run("gcc", "-O2", "-g", SOURCES / "main.c", "library.o", "-o", "mixed")
    assert_agreement("mixed")
    run("objcopy", "-R", ".debug_aranges", "mixed", "bare")
    assert_agreement("bare", original="mixed")


def test_paths_include_the_folder_of_the_compilation():
    shutil.copytree(SOURCES, "my sources")
    for compiler in "gcc", "clang":
        run(compiler, "-O2", "-g", "./my sources/main.c", "my sources/library.c", "-o", "app")
        files = {file for places in names("app", functions("app")["main"]) for _, file, _ in places}
        assert files == {str(Path.cwd() / "my sources" / name) for name in ("main.c", "layers.h")}


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_debug_information_shared_by_dwz(version):
    compile_c("whole", version)
    shutil.copy("whole", "app")
    shutil.copy("whole", "twin")
    run(tool("dwz"), "-m", "shared.debug", "app", "twin")
    assert_agreement("app", original="whole")
    os.remove("shared.debug")
    os.mkfifo("shared.debug")
    assert names("app", functions("app")["main"], timeout=30)[0][-1][0] == "main"


def test_a_fifo_in_place_of_split_dwarf_is_not_opened():
    compile_c("app", "-gsplit-dwarf")
    for path in Path().glob("*.dwo"):
        path.unlink()
        os.mkfifo(path)
    [[[function, _, line]]] = names("app", functions("app")["main"][:1], timeout=30)
    assert function == "main" and line


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_names_are_qualified(compiler):
    run(compiler, "-O2", "-g", SOURCES / "shapes.cpp", "-o", "app")
    found = assert_agreement("app", with_functions=False)
    chains = {tuple(function for function, _, _ in places) for places in found}
    assert ("std::vector<int, std::allocator<int> >::push_back", "shop::Cart<int>::add") in chains
    [caller] = {c[1] for c in chains if c[0] == "shop::(anonymous namespace)::Till::ring"}
    assert caller.startswith("main::") and caller.endswith("::operator()")


@pytest.mark.release_only
def test_a_sample_of_the_tool_itself():
    addresses = random.Random(1).sample(code_addresses(PIKES), 5000)
    if not any(file for places in names(PIKES, addresses[:50]) for _, file, _ in places):
        pytest.skip("this build has no debug information")
    assert_agreement(PIKES, addresses, with_functions=False)


def test_a_table_of_strings_without_its_last_nul_is_not_read():
    compile_c("app", "-gdwarf-5")
    run("objcopy", "--dump-section", ".debug_line_str=strings", "app")
    Path("strings").write_bytes(Path("strings").read_bytes()[:-1] + b"x")
    run("objcopy", "--update-section", ".debug_line_str=strings", "app")
    assert names("app", functions("app")["main"][:1]) == [[["main", None, 0]]]


# libdw has harmless overreads that a sanitizer would stop.
@pytest.mark.release_only
def test_damaged_files_give_fewer_names():
    same_anywhere = f"-ffile-prefix-map={SOURCES}=.", f"-ffile-prefix-map={Path.cwd()}=."
    whole = Path(compile_c("app", *same_anywhere)).read_bytes()
    addresses, chance = code_addresses("app")[::7], random.Random(2)
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(40):
            damaged[chance.randrange(len(whole) // 2, len(whole))] = chance.randrange(256)
        Path("damaged").write_bytes(damaged[: chance.choice([None, None, None, -900])])
        assert len(names("damaged", addresses)) == len(addresses)
