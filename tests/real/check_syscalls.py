"""--syscalls counts what strace counts, for a server with a master and a worker."""

import json
import socket
from collections import Counter
from pathlib import Path

from check_programs import REAL, loopback  # noqa: F401
from harness import PIKES, pikes, wait_until
from workloads import NGINX_CONFIGURATION, PORT, Setting, read

# How often these are made depends on when requests and signals arrive, or on the loader's memory.
VARYING = "epoll_wait", "mmap", "brk"


def serve(*checker):
    configuration = NGINX_CONFIGURATION.replace("PORT", str(PORT))
    Path("nginx.conf").write_text(configuration.replace("processes 2", "processes 1"))
    for name in "error.log", "requests":
        Path(name).unlink(missing_ok=True)
    Path("page.txt").write_text("text\n" * 100)
    command = [
        REAL / "nginx/usr/sbin/nginx",
        "-p",
        Path.cwd(),
        "-c",
        "nginx.conf",
        "-e",
        "error.log",
    ]
    setting = Setting(REAL / "nginx", [], list(checker))
    with setting.started(*command):
        wait_until(lambda: "start worker process " in read("error.log"))
        for count in range(1, 101):
            with socket.create_connection(("127.0.0.1", PORT)) as client:
                client.sendall(b"GET /%s HTTP/1.0\r\n\r\n" % (b"page.txt" if count % 2 else b"no"))
                while client.recv(4096):
                    pass
            wait_until(lambda count=count: read("requests").count("\n") == count)
        setting.run(*command, "-s", "quit")


def test_nginx_makes_the_calls_that_strace_counts():
    Path.cwd().chmod(0o755)
    serve()  # it makes its folders only once
    serve("strace", "-f", "-c", "-o", "counts.txt")
    table = [line.split() for line in read("counts.txt").splitlines()[2:-2]]
    expected = Counter({line[-1]: int(line[3]) for line in table})
    serve(PIKES, "record", "--syscalls", "--")
    query = "select call, count(*) as count from syscalls group by call"
    answer = json.loads(pikes("sql", "--format", "json", query).stdout)
    counts = Counter({row["call"]: row["count"] for row in answer})
    assert counts["accept4"] == 100
    for name in VARYING:
        del counts[name], expected[name]
    assert counts == expected
