"""A program with planted defects that a test can edit and rebuild, as a project does over time."""

import json
from pathlib import Path

from harness import BUILD, ROOT, pikes, run

LIBRARY = """
#include <pikes/refs.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile block;
static int counts[2];

void load_prices(void)
{
    block = malloc(100);
    /* PRICES */
    block = strdup("tea");
    block = NULL;
}

void load_tree(int depth)
{
    if (depth)
        load_tree(depth - 1);
    else
        block = malloc(24);
    block = NULL;
}

void close_till(void)
{
    int fd = dup(0);
    close(fd);
    close(fd);
    /* TILL */
}

void keep_order(void)
{
    PIKES_REF_ADDREF(&counts[0], "Order", ++counts[0]);
    /* ORDER */
}
"""
MAIN = """
void load_prices(void), load_tree(int), close_till(void), keep_order(void);

int main(int argc, char **argv)
{
    load_prices();
    load_tree(argc);
    close_till();
    keep_order();
    return 0;
}
"""
# By command: its words, the key of its rows, and an edit that plants one more defect.
CHECKS = {
    "leaks": (["leaks"], "sites", {"/* PRICES */": "block = malloc(77);"}),
    "verifier": (
        ["verifier"],
        "findings",
        {"/* TILL */": "fd = dup(0); close(fd); close(fd);"},
    ),
    "refs": (
        ["refs", "blame", "--refs=*"],
        "objects",
        {"/* ORDER */": 'PIKES_REF_ADDREF(&counts[1], "Bill", ++counts[1]);'},
    ),
}
MOVED = {"#include <unistd.h>": "#include <unistd.h>\n\n\n", "int main": "\n\nint main"}


def build_shop(folder, edits=None, flags=("-O0",)):
    """Builds FOLDER/shop from FOLDER/src. `edits` maps texts to what replaces them."""
    sources = Path(folder).resolve() / "src"
    sources.mkdir(parents=True, exist_ok=True)
    for name, text in ("library.c", LIBRARY), ("main.c", MAIN):
        for old, new in (edits or {}).items():
            text = text.replace(old, new)
        (sources / name).write_text(text)
    linking = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lpikes"]
    run(
        "gcc", "-g", "-w", *flags, "src/library.c", "src/main.c", *linking, "-o", "shop", cwd=folder
    )
    return sources.parent / "shop"


def judge(*words, status, form="json", **options):
    printed = pikes(words[0], *words[1 : words.index("--")], f"--format={form}",
                    *words[words.index("--") :], status=status, **options).stdout  # fmt: skip
    return json.loads(printed) if form in ("json", "sarif") else printed
