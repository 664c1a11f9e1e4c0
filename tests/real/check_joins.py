"""Real services under load are joined and left again and again, and notice nothing.

"./dev test real joins" runs this for each service, PIKES_JOINS times (1,000 unless that is set).
"""

import contextlib
import itertools
import json
import os
import random
import re
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from check_programs import NOBODY, REAL, describe, loopback, ordinary_user  # noqa: F401
from harness import BUILD, run
from joining import children_of, is_restored, mappings_of
from workloads import NGINX_CONFIGURATION, PORT, Setting, is_listening, read, wait_for

JOINS = max(int(os.environ.get("PIKES_JOINS", 1000)), 40)

PYTHON_SERVER = """
import http.server, json, signal, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps([str(n) * 200 for n in range(50)]).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)
    def log_message(self, *_):
        pass
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""

PYTHON_CLIENT = """
import http.client, json, sys
for _ in range(500):
    server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    server.request("GET", "/")
    assert json.load(server.getresponse())[49] == "49" * 200
"""

# Each of these starts a service, and yields it with a function that puts it under load for a
# second or two. That returns the number of requests, of which none may fail.


@contextlib.contextmanager
def redis(setting):
    tools = setting.root / "usr/bin"

    def ask(*words):
        return setting.run(tools / "redis-cli", "-e", "-s", "socket", *words)

    def load():
        words = "-s socket -c 8 -n 10000 -r 1000 -t set,get,incr,hset -q"
        setting.run(tools / "redis-benchmark", *words.split())
        assert "total_error_replies:0" in ask("info", "stats")
        return 40000

    with setting.started(tools / "redis-server", "--port", 0, "--unixsocket", "socket") as server:
        wait_for(server, lambda: "ready to accept connections" in read("output.log").lower())
        yield server, load
        ask("shutdown", "nosave")


@contextlib.contextmanager
def nginx(setting):
    configuration = NGINX_CONFIGURATION.replace("access_log requests", "access_log off")
    Path("nginx.conf").write_text(configuration.replace("PORT", str(PORT)))
    Path("page.txt").write_text("".join(f"line {n * n}\n" for n in range(2000)))

    def load():
        words = ["-t1", "-c8", "-d2s", "--timeout=60s", "-H", "Accept-Encoding: gzip"]
        url = f"http://127.0.0.1:{PORT}/proxy/page.txt"
        said = setting.run(setting.root / "usr/bin/wrk", *words, url)
        assert "Socket errors" not in said and "Non-2xx" not in said, said
        return int(re.search(r"(\d+) requests in", said)[1])

    words = ["-p", Path.cwd(), "-c", "nginx.conf", "-e", "error.log"]
    with setting.started(setting.root / "usr/sbin/nginx", *words) as server:
        wait_for(server, is_listening)
        yield server, load
        server.send_signal(signal.SIGQUIT)
    assert not re.findall(r"\[(?:error|crit|alert|emerg)\].*", read("error.log"))


@contextlib.contextmanager
def postgresql(setting):
    [tools] = setting.root.glob("usr/lib/postgresql/*/bin")
    bench = [tools / "pgbench", "-h", Path.cwd(), "-U", "pikes"]

    def load():
        said = setting.run(*bench, "-c2", "-T2", "postgres")
        assert "failed transactions: 0 " in said, said
        return int(re.search(r"actually processed: (\d+)", said)[1])

    setting.run(tools / "initdb", "-N", "-U", "pikes", "-D", "data")
    words = ["-D", "data", "-k", Path.cwd(), "-h", "", "-c", "fsync=off"]
    with setting.started(tools / "postgres", *words) as server:
        wait_for(server, lambda: "ready to accept connections" in read("output.log"))
        setting.run(*bench, "-i", "postgres")
        yield server, load
        assert not re.findall(r"(?:WARNING|ERROR|FATAL|PANIC): .*|.*signal.*", read("output.log"))
        server.send_signal(signal.SIGINT)


@contextlib.contextmanager
def python(setting):
    def load():
        setting.run("/usr/bin/python3", "-c", PYTHON_CLIENT, PORT)
        return 500

    with setting.started("/usr/bin/python3", "-c", PYTHON_SERVER, PORT) as server:
        wait_for(server, is_listening)
        yield server, load
        server.terminate()
    assert read("output.log") == ""


BUSY_FUNCTIONS = {
    redis: "processCommand",
    nginx: "ngx_http_output_filter",
    postgresql: "PortalRun",
    python: "PyUnicode_Join",
}


def footprint(pid):
    """Kilobytes of addresses, without threads' stacks and arenas, which come and go."""
    spans = [[int(each, 16) for each in line[0].split("-")] for line in mappings_of(pid)]
    return sum(end - start for start, end in spans if end - start < 8 << 20) // 1024


def of_each(server, look):
    found = {}
    for pid in [server.pid, *children_of(server.pid)]:
        with contextlib.suppress(OSError):
            found[pid] = look(pid)
    return found


def join_once(setting, server, function, number):
    """Of ten joins, one is killed at some moment, and one is checked for false leaks."""
    words = [*setting.user, "./pikes"]
    target = ["-p", server.pid, "--duration=10ms", "--buffer=16M"]
    if number % 10 == 3:
        result = run(*words, "leaks", "--format=json", *target, status=None)
        assert result.returncode in (0, 3, 4), result.stderr
        sites = json.loads(result.stdout)["sites"]
        return {
            describe(each["kind"], each["stack"]) for each in sites if each["kind"] == "definite"
        }
    choices = "--heap", "--syscalls --memory", "--cpu --waits", f"--calls={function}"
    sources = " ".join(choices).split() if number % 7 == 0 else choices[number % 4].split()
    command = list(map(str, [*words, "record", *sources, *target]))
    if number % 10 == 7:
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as tool:
            time.sleep(random.uniform(0.005, 0.08))
            tool.kill()
    else:
        said = run(*command).stderr
        assert "could not be joined" not in said.replace("joined: the recording ended", ""), said
    return set()


def steady_growth(sizes):
    """The usual step, in the process that has the largest. A cache of stacks grows a few times."""
    lasting = set.intersection(*map(set, sizes))
    steps = [[b[pid] - a[pid] for a, b in itertools.pairwise(sizes)] for pid in lasting]
    return max(0, *(statistics.median_low(each) for each in steps))


def keep_loading(load, is_done):
    requests = 0
    while not is_done.is_set():
        requests += load()
    return requests


@pytest.mark.parametrize("service", BUSY_FUNCTIONS)
def test_joins(service):
    function = BUSY_FUNCTIONS[service]
    with tempfile.TemporaryDirectory(prefix="pikes-real-") as folder, contextlib.chdir(folder):
        folder = Path(folder)
        if service is not python:
            run("cp", "-aH", REAL / service.__name__, "program")
        run("cp", "-r", BUILD / "pikes", BUILD / "agents", folder)
        if os.geteuid() == 0:
            run("chown", "-R", f"{NOBODY}:{NOBODY}", folder)
        setting = Setting(folder / "program", ordinary_user(folder, folder / "program"), [])
        start, leaks, sizes, is_done = time.monotonic(), set(), [], threading.Event()
        with service(setting) as (server, load), ThreadPoolExecutor() as pool:
            requests = pool.submit(keep_loading, load, is_done)
            try:
                for number in range(JOINS):
                    leaks |= join_once(setting, server, function, number)
                    assert server.poll() is None and not requests.done(), requests.result()
                    if number % 10 == 9:
                        sizes.append(of_each(server, footprint))
                join_once(setting, server, function, 0)
            finally:
                is_done.set()
            served = requests.result()
            assert all(of_each(server, is_restored).values())
        growth = steady_growth(sizes)
        print(f"\n{service.__name__}: {JOINS} joins, {served} requests", end="")
        print(f", {growth} KB of steady growth; {time.monotonic() - start:.0f} s")
        assert (setting.status, leaks, growth) == (0, set(), 0)
