"""Functions that share a name are told apart, and are still found by that name."""

import re
from pathlib import Path

import pytest
from addresses import names
from harness import pikes, run

STATIC = """#include "shared.h"
static __attribute__((noinline)) int step(int n) { return n * %d + common(n); }
int %s(int n) { return step(n) + 1; }
"""


def all_functions(path):
    spans = re.findall(r"^(\w+) (\w+) [tTW] ", run("nm", "-S", path).stdout, re.M)
    addresses = [int(start, 16) + i for start, size in spans for i in range(int(size, 16))]
    return {place[0] for places in names(path, addresses) for place in places}


@pytest.mark.parametrize("flags", ["-O0", "-O2 -g"])
def test_static_functions_of_one_name_have_their_sources(flags):
    Path("sub").mkdir()
    Path("shared.h").write_text("static __attribute__((noinline)) int common(int n) { return -n; }")
    sources = ["a.c", "b.c", "sub/b.c"]
    for number, source in enumerate(sources):
        Path(source).write_text(STATIC % (number + 3, f"entry{number}"))
    Path("c.c").write_text("int step(int n) { return n; }")
    run("gcc", "-shared", "-fPIC", "-I.", *flags.split(), *sources, "c.c", "-o", "lib.so")
    found = all_functions("lib.so")
    assert {"step", "step@a.c", "step@b.c", "step@b.c#2", "entry0"} <= found
    assert "-g" not in flags or {name for name in found if "common" in name} == {"common"}


OVERLOADS = """#include <stdlib.h>
void *volatile kept;
namespace shop {
struct Cart { Cart(); void add(int); void add(const char *) const; void alone(int); };
Cart::Cart() { kept = 0; }
void Cart::add(int n) { kept = malloc(n); }
void Cart::add(const char *) const { kept = malloc(7); }
void Cart::alone(int) { kept = 0; }
}
int main() { shop::Cart cart; cart.add(5); cart.add(""); cart.alone(1); }
"""
ADDS = {"shop::Cart::add(int)", "shop::Cart::add(char const*) const"}


@pytest.mark.parametrize("flags", ["-O0", "-O2 -g"])
def test_overloads_have_their_parameters_also_where_they_are_inlined(flags):
    Path("a.cpp").write_text(OVERLOADS)
    run("g++", *flags.split(), "a.cpp", "-o", "app")
    found = {name for name in all_functions("app") if name.startswith("shop")}
    assert found == ADDS | {"shop::Cart::Cart", "shop::Cart::alone"}


@pytest.mark.release_only
def test_the_plain_name_still_filters_and_suppresses():
    Path("a.cpp").write_text(OVERLOADS)
    run("g++", "a.cpp", "-o", "app")
    pikes("record", "--heap", "-o", "t.pikes", "--", "./app", status=None)
    report = pikes("report", "t.pikes", "--view", "heap", "--where", 'stack ~ "shop::Cart::add"')
    assert all(name in report.stdout for name in ADDS)
    assert pikes("leaks", "t.pikes", status=None).returncode
    Path("known").write_text("leak:^shop::Cart::add$\n")
    pikes("leaks", "--suppressions", "known", "t.pikes")
