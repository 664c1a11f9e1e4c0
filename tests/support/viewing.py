"""Starts the viewer's server, and asks its routes."""

import contextlib
import http.client
import json
import os
import subprocess
from urllib.parse import urlencode, urlsplit

from harness import PIKES


class Server:
    def __init__(self, address):
        self.address = address
        self.port = urlsplit(address).port
        self.root = urlsplit(address).path

    def request(self, path, method="GET", body=None, headers=None):
        """Gives the status, the headers and the content. The path is sent as it is."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=100)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def ask(self, route, body=None, status=200, **parameters):
        """With a body it is a POST. A parameter's final underscore is dropped, as in from_."""
        query = urlencode({name.rstrip("_"): value for name, value in parameters.items()})
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        got, _, answer = self.request(f"{self.root}api/{route}?{query}", method, content)
        assert got == status, answer
        return json.loads(answer)


@contextlib.contextmanager
def serve(*arguments, opens=False, status=0):
    """serve("view", trace) runs the tool for the length of a with block."""
    words = list(map(str, arguments))
    if not opens:
        words.insert(words.index("--") if "--" in words else len(words), "--no-open")
    # Live events that were not saved stay behind in $TMPDIR.
    environment = {"TMPDIR": os.getcwd()} | dict(os.environ)
    with subprocess.Popen(
        [PIKES, *words],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield Server(next(line for line in process.stdout if line.startswith("http")).strip())
        finally:
            process.terminate()
        assert process.wait(60) == status
