"""Builds the programs that use the Windows consumer and controller functions."""

from harness import ROOT, program, run

EXAMPLES = ROOT / "examples" / "service"


def windows_program(source):
    return program(source, "-O0", "-lpikes-read")


def scenario(name, *arguments):
    """The lines that tests/programs/etw/NAME.cpp prints."""
    return run(windows_program(f"etw/{name}.cpp"), *arguments, timeout=60).stdout.split("\n")[:-1]
