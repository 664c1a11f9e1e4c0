"""Small manifests for tests of generated headers, and a way to record programs built on them."""

from pathlib import Path

from harness import ROOT, STRICT, events, pikes, record, run

GUID = "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"
COMPILERS = {
    "gcc": ["gcc", "-xc", "-std=c11"],
    "clang": ["clang", "-xc", "-std=c11"],
    "g++": ["g++", "-xc++", "-std=c++17"],
    "clang++": ["clang++", "-xc++", "-std=c++17"],
}
STRICTER = [*STRICT, "-Wshadow", "-Wconversion", "-Wcast-qual", "-Wundef"]


def provider(body, name="Test-App", symbol="APP", guid=GUID, more=""):
    return f"""<provider name="{name}" symbol="{symbol}" guid="{{{guid}}}" {more}
        resourceFileName="a" messageFileName="a">{body}</provider>"""


def write_manifest(path, *providers):
    """The strings a and b are defined."""
    Path(path).write_text(f"""<instrumentationManifest
        xmlns="http://schemas.microsoft.com/win/2004/08/events"
        xmlns:win="http://manifests.microsoft.com/win/2004/08/windows/events">
        <instrumentation><events>{"".join(providers)}</events></instrumentation>
        <localization><resources culture="en-US"><stringTable>
        <string id="a" value="A"/><string id="b" value="B"/>
        </stringTable></resources></localization></instrumentationManifest>""")
    return Path(path).resolve()


def compile_manifest(path):
    pikes("manifest", "compile", path)
    return Path(Path(path).stem + ".h").resolve()


def check_syntax(source, *flags, compilers=COMPILERS):
    """The source gives no warning, with only the native include path."""
    for name in compilers:
        options = [*STRICTER, f"-I{ROOT}/include", "-I.", *flags, "-fsyntax-only", "-"]
        run(*COMPILERS[name], *options, input=source + "\n")


def recorded_events(*command, options=()):
    record(*command, options=["--on-full", "wait", *options], output="t.pikes")
    return events("t.pikes")
