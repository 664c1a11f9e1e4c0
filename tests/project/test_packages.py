"""The .deb and the tarball, unpacked elsewhere, each run the README's examples."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run

pytestmark = pytest.mark.release_only

README = (ROOT / "README.md").read_text()


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    settings = ["--config", BUILD / "CPackConfig.cmake", "-G", "DEB;TGZ"]
    run("cpack", *settings, "-B", folder, cwd=folder, timeout=300)
    return folder


def unpack(packages, kind):
    [package] = packages.glob(f"*.{kind}")
    Path("my tools").mkdir()
    if kind == "deb":
        assert "libsqlite3-0" in run("dpkg-deb", "--field", package, "Depends").stdout
        assert "libdebuginfod1" in run("dpkg-deb", "--field", package, "Recommends").stdout
        assert "libpikes 0 pikes" in run("dpkg-deb", "--info", package, "shlibs").stdout
        run("dpkg-deb", "--extract", package, "my tools")
    else:
        run("tar", "-xf", package, "-C", "my tools")
    return next(Path("my tools").iterdir()).rename("moved").resolve()


@pytest.mark.parametrize("kind", ["deb", "tar.gz"])
def test_a_package_runs_the_readmes_examples(packages, kind):
    prefix = unpack(packages, kind)
    for path in filter(Path.is_file, prefix.rglob("*")):
        assert path.suffix == ".a" or bytes(BUILD) not in path.read_bytes(), path
    assert (prefix / "share/man/man1/pikes-report.1").exists()
    environment = os.environ | {
        "PATH": f"{prefix}/bin:/usr/bin:/bin",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }
    Path("app.c").write_text(re.search(r"```c\n(.*?)```", README, re.S)[1])
    blocks = "".join(re.findall(r"```sh\n(.*?)```", README, re.S))
    lines = re.findall(r"^(?:cc|pikes) .*", blocks, re.M)
    printed = {}
    for line in sorted(lines, key=lambda line: not line.startswith("cc")):
        words = shlex.split(line, comments=True)
        if words[1] != "view":
            printed[words[1]] = run("sh", "-c", line, env=environment).stdout
            continue
        command = [*words[:2], "--no-open", *words[2:]]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=environment, text=True, **pipes) as server:
            printed["view"] = next((line for line in server.stdout if "http://" in line), "")
            server.terminate()
    assert "Checkout" in printed["report"] and "Checkout" in printed["sql"]
    assert "definitely lost: 0 bytes" in printed["leaks"]
    assert "tea" in printed["dump"] and "127.0.0.1" in printed["view"]
