"""A recording that a test steers while it runs."""

import contextlib
import subprocess

from harness import PIKES, program


class Steered(subprocess.Popen):
    def send(self, line):
        self.stdin.write(line + "\n")
        self.stdin.flush()

    def ask(self, line):
        self.send(line)
        return self.stdout.readline().strip()

    def finish(self):
        """Ends the program's input, and returns what the recorder said."""
        return self.communicate(timeout=60)[1]


@contextlib.contextmanager
def steered(*command, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with Steered(list(map(str, command)), text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def recorded_obey(*words, **options):
    """Records `obey`, unless the words after the options name a shell command."""
    command = [] if "sh" in words else ["--", program("runtime/obey.c")]
    return steered(PIKES, "record", *words, *command, **options)
