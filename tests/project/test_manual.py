"""The manual's commands print what it shows, and its links lead somewhere."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, corpus, events, pikes, run
from manual import blocks, follow, steps
from viewing import serve

pytestmark = pytest.mark.release_only

SHOP = """
#include <pikes/pikes.h>
PIKES_PROVIDER(shop, "Acme-Shop");
PIKES_PROVIDER(web, "Acme-Web");
int main(void)
{
    PIKES_EVENT_AT(shop, PIKES_WARNING, 0x10, "Late");
    PIKES_EVENT(web, "Request", PIKES_STRING("path", "/api/tea"));
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(autouse=True)
def installed(prefix, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{prefix}/lib/pkgconfig")


def shell(commands):
    return run("sh", "-ec", commands).stdout


def build_shop(source=SHOP):
    Path("shop.c").write_text(source)
    shell("cc -g shop.c $(pkg-config --cflags --libs pikes) -o shop")


def run_page(name, **expected):
    """Follows a page beside the examples, and then runs the commands that it shows no output of."""
    Path("examples").symlink_to(ROOT / "examples")
    with follow(name, **expected):
        return shell("".join(blocks(name)))


def anchors(path):
    prose = re.sub(r"```.*?```", "", path.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_page_on_builds():
    Path("lvm.c").write_text("int main(void) { return 0; }")
    Path("Makefile").write_text(".PHONY: all\nall:\n\tcc -c lvm.c\n")
    assert "cc1 … lvm.c" in shell("".join(blocks("builds.md")))


def test_links_lead_somewhere():
    for source in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", source.read_text()):
            path = source.parent / target if target else source
            assert path.exists(), f"{source} links to {target}"
            assert not anchor or anchor in anchors(path), f"{source} links to {target}#{anchor}"


def test_the_pages_that_the_source_names_exist():
    folders = [ROOT / name for name in ("src", "include", "bench", "fleet", "cmake")]
    named = run("grep", "-rhoIE", r"docs/[a-z/-]+\.md", *folders).stdout.split()
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize(
    ("index", "folder"), [("README.md", "docs"), ("docs/reference/README.md", "docs/reference")]
)
def test_every_page_is_listed(index, folder):
    links = re.findall(r"\]\(([^)#]*)", (ROOT / index).read_text())
    listed = {(ROOT / index).parent / link for link in links} | {ROOT / index}
    assert set((ROOT / folder).glob("*.md")) - listed == set()


# Other tests run profiling.md, viewer.md, the service in leaks.md and the job in fleet.md.


def test_installing():
    with follow("installing.md", measured={"doctor": "Perf events"}):
        assert Path("examples/hello/hello.c").exists()


def test_leaks():
    with follow("leaks.md", statuses=[3], measured={"heap-peak": "The heap's peak was 108 B"}):
        pass


def test_running_services():
    Path("examples").symlink_to(ROOT / "examples")
    [(build, _), (start, _), (join, shown)] = steps("running-services.md")
    join = join.replace("2s", "500ms")
    script = f"{build}\n{start}\n{join} 2>&1 || echo $?\nkill $!"
    printed = shell(script).replace(os.getcwd(), "/src")

    def without_amounts(text):
        return re.sub(r"(?<=[ +])[\d,.]+(?= [a-zK])", "N", text)

    assert without_amounts(printed) == without_amounts("\n".join([*shown, "3\n"]))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="--calls is for x86-64")
def test_timing_calls(prefix, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{prefix}/lib")
    measured = {"record": "events, 0 lost", "view": "look_up_price  Pikes-Calls", "--by": "399"}
    run_page("timing-calls.md", measured=measured)


def test_system_calls():
    measured = {"record": "events, 0 lost", "report": "file  flush", "dump": "ENOENT"}
    run_page("system-calls.md", measured=measured)


def test_waits():
    measured = {
        "--view wakers": "waker_function",
        "record": "events, 0 lost",
        "wake-chains": "← upload (backup, clock_nanosleep)",
        "locks": "Contended locks",
    }
    assert "back_up" in run_page("waits.md", measured=measured)


def test_memory():
    measured = {
        "--memory -- python3": "Resident memory by the stack that mapped it",
        "--heap": "Live blocks that keep free memory resident",
    }
    with follow("memory.md", measured=measured):
        pass


def test_verifier():
    run_page("verifier.md", statuses=[3, 3, 3, 3])


def test_refcounts():
    run_page("refcounts.md", statuses=[3, 3, 3], measured={"tree": "  Save: bal=1"})


def test_ci():
    run_page("ci.md")
    assert Path("pikes.sarif").stat().st_size and Path("report.html").stat().st_size


def test_events():
    run_page("events.md", measured={"regions": "Regions by name: 2 regions"})


def test_manifests():
    with follow("manifests.md"):
        manifest = " ".join(Path("Acme-Shop.man").read_text().split())
        assert all(" ".join(part.split()) in manifest for part in blocks("manifests.md", "xml"))
        [edit] = blocks("manifests.md")
        with serve(*edit.split()[1:]) as editor:
            assert editor.ask("manifest")["problems"] == []


def test_logs():
    run_page("logs.md", statuses=[3])


def test_recording():
    run_page("recording.md")
    assert len(events("last.pikes")) == 4


def test_sessions():
    measured = {
        "dump": "Acme-Web  Request  Information  id=",
        "list": "web, enabled by web",
        "stop": ", 0 lost",
    }
    try:
        with follow("sessions.md", measured=measured) as [pid]:
            shell("".join(blocks("sessions.md")).replace("1234", str(pid)))
    finally:
        for name in "web", "flight":
            pikes("session", "stop", name, status=None)
    assert {event["event"] for event in events("web.pikes")} == {"Request"}
    assert Path("incident.pikes").exists() and Path("trace.pikes").exists()


def test_reading():
    run_page("reading.md")
    assert [event["event"] for event in events("warnings.pikes")] == ["NotFound"]


def test_fleet():
    Path("examples").symlink_to(ROOT / "examples")
    with follow("fleet.md", measured={"record": "served"}):
        pass


def test_windows_traces():
    Path("WindowsUpdate.etl").symlink_to(corpus("etl/WindowsUpdate.etl"))
    Path("profile.etl").symlink_to(corpus("etl/net.4.5.2.x64.etl"))
    Path("http.etl").symlink_to(corpus("etl/HTTP_Server.etl"))
    shutil.copytree(ROOT / "examples/hello", "manifests")
    with follow("windows-traces.md"):
        with_manifests, _, convert = blocks(
            "windows-traces.md"
        )  # test_symbol_store.py has the other
        assert "Event12" in shell(with_manifests)
        shell(convert)


def test_event_logs():
    Path("System.evtx").symlink_to(corpus("evtx/system.evtx"))
    Path("providers").symlink_to(corpus("manifests"))
    with follow("event-logs.md"):
        assert "Installed" in shell(*blocks("event-logs.md"))


def test_wpp():
    Path("driver.etl").symlink_to(corpus("wpp/wpptypes-sample.etl"))
    Path("tmf").symlink_to(corpus("wpp/tmf"))
    with follow("wpp.md"):
        pass


def test_porting():
    try:
        run_page("porting.md")
        assert "argc" in Path("shop.csv").read_text()
    finally:
        pikes("session", "stop", "shop", status=None)


def test_library_reference():
    build_shop(blocks("reference/library.md", "c")[0] + "int main(void) { pay(7, NULL); }")
    assert [event["event"] for event in events("--", "./shop")] == ["Pay", "NoCard", "Pay"]


def test_recording_reference():
    build_shop()
    chosen, with_stacks = blocks("reference/recording.md")
    shell(chosen)
    assert [event["event"] for event in events()] == ["Late"]
    shell(with_stacks)
    assert [event["stack"][0]["function"] for event in events()] == ["main", "main"]


def test_reading_reference():
    build_shop()
    shutil.copy("shop", "server")
    for name in "trace", "a", "b":
        pikes("record", "-o", f"{name}.pikes", "--", "./shop")
    printed = shell(blocks("reference/reading.md")[0] + "".join(blocks("reference/filters.md")))
    assert (printed.count("Late"), printed.count("/api/tea")) == (4, 3)


def test_manifests_reference():
    assert "2 events, 0 errors" in shell(blocks("reference/manifests.md")[0])


def test_generated_headers_reference():
    shutil.copy(ROOT / "examples/hello/hello.man", ".")
    Path("hello.c").write_text(blocks("reference/generated-headers.md", "c")[0])
    shell(blocks("reference/generated-headers.md")[0])
    assert [event["fields"]["path"] for event in events("--", "./a.out")] == ["/index.html"]


def test_channels_reference():
    declared = blocks("reference/channels.md", "xml")[0].replace(
        "...", 'message="$(string.Failed)"'
    )
    Path("shop.man").write_text(
        '<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events" '
        'xmlns:win="http://manifests.microsoft.com/win/2004/08/windows/events">'
        '<instrumentation><events><provider name="Shop" symbol="SHOP" '
        'guid="{5f0c8e52-7b1d-4a96-9c3e-2d6a41b7f804}">'
        f"{declared}"
        '</provider></events></instrumentation><localization><resources culture="en-US">'
        '<stringTable><string id="Failed" value="No tea"/></stringTable>'
        "</resources></localization></instrumentationManifest>"
    )
    pikes("manifest", "compile", "shop.man")
    build_shop('#include "shop.h"\nint main(void) { EventRegisterShop(); EventWriteFailed(); }')
    assert "No tea" in shell(blocks("reference/channels.md")[0])


def test_etl_reference():
    trace = min(corpus("etl").rglob("*.etl"), key=lambda path: path.stat().st_size)
    for folder in "Logs", "manifests":
        Path(folder).mkdir()
    shutil.copy(ROOT / "examples/hello/hello.man", "manifests")
    for name in "WindowsUpdate.etl", "http.etl", "profile.etl", "Logs/a.etl":
        shutil.copy(trace, name)
    shutil.make_archive("profile.etl", "zip", "Logs")
    assert shell(blocks("reference/etl.md")[0]).count(pikes("dump", trace).stdout) == 2
