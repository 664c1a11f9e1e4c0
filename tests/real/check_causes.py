"""An ordinary user points "pikes report -p" at a service with a planted problem, and reads why."""

import contextlib
import json
import os
import re
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from check_programs import NOBODY, REAL, loopback, ordinary_user  # noqa: F401
from harness import BUILD, run
from workloads import NGINX_CONFIGURATION, PORT, Setting, is_listening, read, wait_for

# Each of these yields a service, and a command that keeps it busy for about a second.


@contextlib.contextmanager
def redis(setting):
    """It flushes its log to the disk before each reply."""
    tools = setting.root / "usr/bin"
    options = "--port 0 --unixsocket socket --appendonly yes --appendfsync always"
    with setting.started(tools / "redis-server", *options.split()) as server:
        wait_for(server, lambda: "ready to accept connections" in read("output.log").lower())
        yield server, [tools / "redis-benchmark", *"-s socket -c 4 -n 4000 -t set -q".split()]
        server.terminate()


@contextlib.contextmanager
def nginx(setting):
    """It compresses a large page as hard as it can, for each request."""
    configuration = NGINX_CONFIGURATION.replace("gzip on;", "gzip on; gzip_comp_level 9;")
    Path("nginx.conf").write_text(configuration.replace("PORT", str(PORT)))
    Path("page.txt").write_text("".join(f"line {n * n}\n" for n in range(20000)))
    words = ["-p", Path.cwd(), "-c", "nginx.conf", "-e", "error.log"]
    load = ["-t1", "-c8", "-d2s", "-H", "Accept-Encoding: gzip"]
    with setting.started(setting.root / "usr/sbin/nginx", *words) as server:
        wait_for(server, is_listening)
        yield server, [setting.root / "usr/bin/wrk", *load, f"http://127.0.0.1:{PORT}/page.txt"]
        server.send_signal(signal.SIGQUIT)


@contextlib.contextmanager
def postgresql(setting):
    """Every client updates one row, and is slow to commit."""
    [tools] = setting.root.glob("usr/lib/postgresql/*/bin")
    connection = ["-h", Path.cwd(), "-U", "pikes"]
    Path("slow.sql").write_text("begin;\nupdate stock set n = n + 1;\n\\sleep 10 ms\ncommit;\n")
    setting.run(tools / "initdb", "-N", "-U", "pikes", "-D", "data")
    with setting.started(tools / "postgres", "-D", "data", "-k", Path.cwd(), "-h", "") as server:
        wait_for(server, lambda: "ready to accept connections" in read("output.log"))
        setting.run(tools / "psql", *connection, "-c", "select 0 n into stock", "postgres")
        yield server, [tools / "pgbench", *connection, *"-n -c6 -T2 -f slow.sql postgres".split()]
        server.send_signal(signal.SIGINT)


CAUSES = {
    redis: r"^The main thread is blocked .* in fdatasync, from flushAppendOnlyFile",
    nginx: r"process.* nginx .* deflate",
    postgresql: r"^\d+ processes of postgres wait .* for a lock in XactLockTableWait",
}


@pytest.mark.parametrize("service", CAUSES)
def test_causes(service):
    with tempfile.TemporaryDirectory(prefix="pikes-real-") as folder, contextlib.chdir(folder):
        folder = Path(folder)
        run("cp", "-aH", REAL / service.__name__, "program")
        run("cp", "-r", BUILD / "pikes", BUILD / "agents", folder)
        if os.geteuid() == 0:
            run("chown", "-R", f"{NOBODY}:{NOBODY}", folder)
        setting = Setting(folder / "program", ordinary_user(folder, folder / "program"), [])
        with service(setting) as (server, load), ThreadPoolExecutor() as pool:
            words = ["report", "--format=json", "-p", server.pid, "--duration=3s"]
            report = pool.submit(setting.run, "./pikes", *words)
            while not report.done():
                setting.run(*load)
        first = json.loads(report.result())["summary"][0]["text"]
        print(f"\n{first}", end="")
        assert re.search(CAUSES[service], first) and setting.status == 0
