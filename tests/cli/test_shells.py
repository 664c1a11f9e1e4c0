"""Completion in each shell, and the manual pages, follow the command table."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, pikes, run, wait_until

pytestmark = pytest.mark.release_only

SCRIPTS = ROOT / "cmake" / "package"
CASES = {
    "pikes manif": "pikes manifest",
    "pikes session sna": "pikes session snapshot",
    "pikes dump --str": "pikes dump --strict",
    "pikes dump --where x --format js": "pikes dump --where x --format jsonl",
    "pikes export --table reg": "pikes export --table regions",
    "pikes view --source only": "pikes view --source only.pikes",
    "pikes dump --format=js": "pikes dump --format=jsonl",
    "pikes record --cpu=19 --provider a:1 --wai": "pikes record --cpu=19 --provider a:1 --waits",
    "pikes leaks --guard-si": "pikes leaks --guard-side",
    "pikes help wai": "pikes help waits",
    "pikes dump only": "pikes dump only.pikes",
    "pikes record -o only": "pikes record -o only.pikes",
    "pikes record -- sha512s": "pikes record -- sha512sum",
    "pikes record -- cat only": "pikes record -- cat only.pikes",
}
SHELLS = {
    "bash": (["--norc", "-i"], f"source '{SCRIPTS}/pikes.bash'"),
    "zsh": (["-f", "-i"], "fpath+=($PWD/zsh); autoload compinit; compinit -u -D; bindkey -e"),
    "fish": (["-N", "-i"], f"source '{SCRIPTS}/pikes.fish'"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes_commands_options_values_and_files(shell):
    Path("only.pikes").touch()
    Path("zsh").mkdir()
    shutil.copy(SCRIPTS / "pikes.zsh", "zsh/_pikes")
    options, setup = SHELLS[shell]
    environment = {"PATH": f"{BUILD}:/usr/bin:/bin", "HOME": str(Path.cwd()), "TERM": "xterm"}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(["setsid", "-c", shell, *options], env=environment, **streams)

    def type_and_read(keys):
        def has_answered():
            while select.select([ours], [], [], 0)[0]:
                os.read(ours, 65536)
            return Path("line").exists() and Path("line").read_text().endswith("\n")

        os.write(ours, keys.encode())
        wait_until(has_answered)
        line = Path("line").read_text().strip()
        Path("line").unlink()
        return line

    try:
        type_and_read(f"{setup}; echo > line\n")
        # Ctrl-A goes to the start of the line, so that the completed line is echoed, not run.
        found = {typed: type_and_read(f"{typed}\t > line\x01echo \n") for typed in CASES}
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
    assert found == CASES


def commands(*words):
    text = pikes(*words, "--help").stdout
    yield words, text
    for listed in re.findall(r"^(?:Commands|Sources.*):\n((?:  .*\n)+)", text, re.M):
        for name in re.findall(r"^  (\S+) ", listed, re.M):
            yield from commands(*words, name)


def test_every_command_has_a_well_formed_page_with_all_its_options():
    pikes("man-pages", ".")
    helps = {"-".join(("pikes", *words)) + ".1": text for words, text in commands()}
    assert {path.name for path in Path().glob("*.1")} == set(helps)
    problems = run("mandoc", "-Tlint", "-Wwarning", *helps, status=None).stdout.splitlines()
    assert [line for line in problems if "date" not in line] == []
    for name, text in helps.items():
        page = re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=1000", name).stdout)
        assert all(option in page for option in re.findall(r"--[\w-]+", text)), name
