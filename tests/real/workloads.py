"""The work that each real program does, alone or under a pikes command, and what came of it."""

import contextlib
import fnmatch
import hashlib
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path

from harness import run, wait_until

# A spread of the scripts that git declares free of leaks. PIKES_GIT_SCRIPTS takes other numbers or
# globs, such as "t*" for all; confirmed.toml has only the reports of these.
GIT_SCRIPTS = """t0002 t0005 t0061 t1007 t1305 t1800 t2020 t3700 t4012 t4116 t5308 t5503 t6403
    t7503 t9302"""

# These resolve names, or bind, connect or send to addresses outside the machine.
LIBUV_LEFT_OUT = """getaddrinfo_* getnameinfo_* threadpool_cancel_get*info
    threadpool_multiple_event_loops tcp_bind*_error_addrnotavail* tcp_close_while_connecting
    tcp_connect_timeout udp_connect udp_connect6 udp_multicast_* udp_send_hang_loop"""

PORT = 8431
PATIENCE = 300  # Seconds, for one step of a server's work.
SUITE_PATIENCE = 6 * 3600


@dataclass
class Outcome:
    results: dict  # The same with and without pikes.
    amount: str
    pids: set = field(default_factory=set)  # The processes that the program itself tells of.


@dataclass
class Setting:
    """Where a program is, and how its commands are run."""

    root: Path
    user: list  # Words that make a command an ordinary user's.
    checker: list  # Words that put a command under pikes or valgrind; none for the plain run.
    status: int | None = None  # Of the command that was started, once it has ended.

    def run(self, *command, **options):
        """A client, which is never under pikes."""
        return run(*self.user, *command, timeout=PATIENCE, **options).stdout

    @contextlib.contextmanager
    def started(self, *command, timeout=PATIENCE):
        """The program runs during the block, and must then end. Its output goes to output.log."""
        with open("output.log", "wb") as log:
            words = list(map(str, [*self.user, *self.checker, *command]))
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        try:
            yield process
            self.status = process.wait(timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise

    def run_suite(self, script, *arguments):
        with self.started("sh", "-c", script, "sh", *arguments, timeout=SUITE_PATIENCE):
            pass
        return read("output.log")


def read(path):
    return Path(path).read_text(errors="replace") if Path(path).exists() else ""


def numbers(pattern, text):
    return set(map(int, re.findall(pattern, text, re.M)))


def wait_for(server, condition):
    wait_until(lambda: server.poll() is not None or condition(), PATIENCE)
    assert server.poll() is None, read("output.log")


def is_listening():
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", PORT)) == 0


def suite_outcome(output):
    """Reads TAP, where a line "== NAME PID" comes before each part and "== STATUS" after it."""
    results = {}
    for name, text, status in re.findall(r"^== (\S+) \d+$(.*?)^== (\d+)$", output, re.M | re.S):
        results[name] = int(status), re.findall(r"^(?:not )?ok \d+.*", text, re.M)
    lines = [line for _, lines in results.values() for line in lines]
    failed = sum(line.startswith("not ok") and "# TODO" not in line for line in lines)
    assert failed < len(lines) / 10, output[-3000:]
    amount = f"{len(lines)} tests, of which {failed} fail"
    return Outcome(results, amount, numbers(r"^== \S+ (\d+)$", output))


def each_part(command):
    """A script that runs the command on each of its arguments, which the command has as $0."""
    return f"""for part; do sh -c 'echo "== $0 $$"; exec {command}' $part; echo "== $?"; done"""


def git(setting):
    tests = setting.root / "source" / "t"
    patterns = os.environ.get("PIKES_GIT_SCRIPTS", GIT_SCRIPTS).split()
    names = sorted(path.name for path in tests.glob("t[0-9][0-9][0-9][0-9]-*.sh"))
    names = [name for name in names if any(fnmatch.fnmatch(name[:5], each) for each in patterns)]
    # --with-dashes runs git where it is now, and not through wrappers that know where it was built.
    script = each_part(f"sh ./$0 --with-dashes --root={Path.cwd()}")
    return suite_outcome(setting.run_suite(f"cd {tests}; {script}", *names))


def libuv(setting):
    source = setting.root / "source"
    listed = setting.run(source / "uv_run_tests_a", "--list")
    names = re.findall(r"^\w+", listed, re.M)
    for pattern in LIBUV_LEFT_OUT.split():
        names = [name for name in names if not fnmatch.fnmatch(name, pattern)]
    script = f"cd {source}; export UV_TEST_TIMEOUT_MULTIPLIER=6; {each_part('./uv_run_tests_a $0')}"
    return suite_outcome(setting.run_suite(script, *names))


def postgresql(setting):
    """initdb and the server, with pgbench, a parallel query, a reload and a fast shutdown."""
    [tools] = setting.root.glob("usr/lib/postgresql/*/bin")
    options = f"-k {Path.cwd()} -h '' -c fsync=off -c log_connections=on"
    script = f"{tools}/initdb -N -U pikes -D data && exec {tools}/postgres -D data {options}"
    connection = ["-h", Path.cwd(), "-U", "pikes"]

    def query(sql):
        return setting.run(tools / "psql", *connection, "-XAtc", sql, "postgres")

    with setting.started("sh", "-c", script) as server:
        wait_for(server, lambda: "ready to accept connections" in read("output.log"))
        setting.run(tools / "pgbench", *connection, "-i", "postgres")
        load = [tools / "pgbench", *connection, "-c4", "--random-seed=1"]
        loads = setting.run(*load, "-t500", "postgres")
        query("select pg_reload_conf()")
        loads += setting.run(*load, "-t10", "--connect", "postgres")
        sums = query(
            "set force_parallel_mode = on; select count(*), sum(abalance), "
            "md5(string_agg(abalance::text, ',' order by aid)) from pgbench_accounts"
        )
        query("vacuum analyze")
        setting.run(tools / "pg_ctl", "-D", "data", "-m", "fast", "-t", PATIENCE, "stop")
    assert re.findall(r"actually processed: (\S+)", loads) == ["2000/2000", "40/40"]
    log = read("output.log")
    errors = re.findall(r"(?:WARNING|ERROR|PANIC): .*", log)
    pids = numbers(r"\[(\d+)\] LOG", log)
    return Outcome({"sums": sums, "errors": errors}, "2040 transactions", pids)


NGINX_CONFIGURATION = """
daemon off; worker_processes 2; pid nginx.pid; error_log error.log notice;
events {}
http {
    access_log requests; gzip on; gzip_types *;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    upstream itself { server 127.0.0.1:PORT; keepalive 4; }
    server {
        listen 127.0.0.1:PORT; root .;
        location ~ ^/echo/(\\w+)$ { return 200 "$1 $arg_word"; }
        location /proxy/ {
            proxy_pass http://itself/; proxy_http_version 1.1; proxy_set_header Connection "";
        }
    }
}
"""


def nginx(setting):
    """A master and two workers: files, compression and a proxy, with a reload between the loads."""
    Path("nginx.conf").write_text(NGINX_CONFIGURATION.replace("PORT", str(PORT)))
    Path("page.txt").write_text("".join(f"line {n * n}\n" for n in range(2000)))
    command = [setting.root / "usr/sbin/nginx", "-p", Path.cwd(), "-c", "nginx.conf"]
    command += ["-e", "error.log"]
    url, gzip = f"http://127.0.0.1:{PORT}", "Accept-Encoding: gzip"
    wrk = [setting.root / "usr/bin/wrk", "-t1", "-c8", "-d2s", f"--timeout={PATIENCE}s"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with setting.started(*command) as server:
        wait_for(server, is_listening)
        loads = setting.run(*wrk, f"{url}/page.txt")
        setting.run(*command, "-s", "reload")
        wait_for(server, lambda: read("error.log").count("exited with code") == 2)
        loads += setting.run(*wrk, "-H", gzip, f"{url}/proxy/page.txt")
        results = {
            path: hashlib.sha256(opener.open(url + path, timeout=PATIENCE).read()).hexdigest()
            for path in ("/page.txt", "/proxy/page.txt", "/proxy/echo/one?word=two")
        }
        setting.run(*command, "-s", "quit")
    assert "Socket errors" not in loads and "Non-2xx" not in loads, loads
    requests = [int(count) for count in re.findall(r"(\d+) requests in", loads)]
    assert len(requests) == 2 and all(requests), loads
    log = read("error.log")
    results["errors"] = re.findall(r"\[(?:error|crit|alert|emerg)\] \S+ (.*)", log)
    pids = numbers(r"start worker process (\d+)", log)
    return Outcome(results, f"{sum(requests)} requests in 4 s", pids)


def redis(setting):
    """The server on jemalloc, with a script, and with children that save its data."""
    tools = setting.root / "usr/bin"
    options = "--port 0 --unixsocket socket --appendonly yes --enable-debug-command yes"
    tests = "set,get,incr,lpush,rpop,sadd,hset,zadd,lrange_100,mset"

    def ask(*words):
        return setting.run(tools / "redis-cli", "-e", "-s", "socket", *words)

    def is_saving():
        return re.search(r"(bgsave|rewrite)_(in_progress|scheduled):1", ask("info", "persistence"))

    with setting.started(tools / "redis-server", *options.split()) as server:
        wait_for(server, lambda: "ready to accept connections" in read("output.log").lower())
        ask("debug", "populate", 20000)
        for saving in "bgsave", "bgrewriteaof":
            ask(saving)
            load = ["-s", "socket", "-c", 8, "-P", 8, "-n", 8000, "-t", tests, "-q"]
            setting.run(tools / "redis-benchmark", *load)
            wait_for(server, lambda: not is_saving())
        script = "for n = 1, 2000 do redis.call('hset', 'h', n, cjson.encode({n})) end"
        ask("eval", script, 0)
        results = {"reloaded": ask("debug", "reload"), "digest": ask("debug", "digest")}
        ask("flushall", "async")
        assert "total_error_replies:0" in ask("info", "stats")
        ask("shutdown")
    return Outcome(results, "176000 requests", numbers(r"^(\d+):[MC] ", read("output.log")))


def redis_syncing(setting):
    """The server waits for the disk before each answer."""
    tools = setting.root / "usr/bin"
    options = "--port 0 --unixsocket socket --appendonly yes --appendfsync always"
    with setting.started(tools / "redis-server", *options.split()) as server:
        wait_for(server, lambda: "ready to accept connections" in read("output.log").lower())
        setting.run(tools / "redis-benchmark", "-s", "socket", "-n", 60000, "-t", "set", "-q")
        setting.run(tools / "redis-cli", "-s", "socket", "shutdown", "nosave")
    shutil.rmtree("appendonlydir")


WORKLOADS = {work.__name__: work for work in (git, libuv, postgresql, nginx, redis)}
