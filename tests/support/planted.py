"""Writes traces with chosen samples, waits and regions, through tests/programs/write_trace.c."""

import struct
import subprocess
from pathlib import Path

MS = 1_000_000
SAMPLE = b"\0Sample\0weight_ns\0\x0acontext\0\x04"
WAIT = b"\0Wait\0duration_ns\0\x0areason\0\x04"
CALL_WAIT = WAIT + b"futex\0\x15call\0\x02"
WAKE = b"\0Wake\0woken_tid\0\x08within_ns\0\x0aflags\0\x04"
CUT = "[incomplete]"
APP = (10, 11, 0, "app", "main")  # pid, tid, cpu, process, thread

Thread = tuple[int, int, int, str, str]
Frame = str | tuple[str, str, int]  # a function, or a module, a function and a line


def word(text: str | bytes) -> str:
    return (text.encode(errors="surrogateescape") if isinstance(text, str) else text).hex() or "-"


class Trace:
    def __init__(self) -> None:
        self.numbers: dict[str, dict[str, int]] = {letter: {} for letter in "TFSK"}
        self.lines: list[str] = []
        self.events: list[tuple[int, str]] = []

    def number(self, letter: str, *words: object) -> int:
        known, line = self.numbers[letter], " ".join(map(str, (letter, *words)))
        if line not in known:
            known[line] = len(known) + 1
            self.lines.append(line)
        return known[line]

    def thread(self, thread: Thread) -> int:
        return self.number("T", *thread[:3], word(thread[3]), word(thread[4]))

    def frame(self, frame: Frame) -> int:
        module, function, line = ("app", frame, 1) if isinstance(frame, str) else frame
        if function == CUT:
            return self.number("F", "-", "-", "-", 0, 4)
        return self.number("F", word(module), word(function), word("a.c"), line, 0)

    def stack(self, frames: list[Frame] | None) -> int:
        """Outermost first."""
        return self.number("S", *map(self.frame, frames)) if frames else 0

    def kind(self, provider: str, number: int, opcode: int, metadata: bytes) -> int:
        return self.number("K", word(provider), number, opcode, word(metadata))

    def add(
        self,
        time: int,
        kind: int,
        thread: Thread,
        stack: list[Frame] | None,
        activity: int,
        payload: bytes,
    ) -> None:
        numbers = f"{kind} {self.thread(thread)} {self.stack(stack)} {activity}"
        self.events.append((time, f"E {time} {numbers} {word(payload)}"))

    def sample(
        self,
        time: int,
        stack: list[Frame],
        thread: Thread = APP,
        weight: int = MS,
        context: int = 0,
    ) -> None:
        self.add(
            time,
            self.kind("Pikes-Cpu", 1, 0, SAMPLE),
            thread,
            stack,
            0,
            struct.pack("<QB", weight, context),
        )

    def wait(
        self, time: int, duration: int, stack: list[Frame], thread: Thread = APP, reason: int = 0
    ) -> None:
        self.add(
            time,
            self.kind("Pikes-Cpu", 2, 0, WAIT),
            thread,
            stack,
            0,
            struct.pack("<QB", duration, reason),
        )

    def block(
        self, time: int, duration: int, stack: list[Frame], thread: Thread, call: str
    ) -> None:
        payload = struct.pack("<QBQ", duration, 0, 0) + call.encode() + b"\0"
        self.add(time, self.kind("Pikes-Cpu", 2, 0, CALL_WAIT), thread, stack, 0, payload)

    def wake(
        self, time: int, stack: list[Frame], thread: Thread, woken: Thread, flags: int = 0
    ) -> None:
        payload = struct.pack("<IQB", woken[1], 0, flags)
        self.add(time, self.kind("Pikes-Cpu", 6, 0, WAKE), thread, stack, 0, payload)

    def event(
        self,
        time: int,
        name: str,
        opcode: int = 0,
        thread: Thread = APP,
        activity: int = 0,
        **fields: int | str,
    ) -> None:
        metadata, payload = b"\0" + name.encode() + b"\0", b""
        for key, value in fields.items():
            metadata += key.encode() + (b"\0\x02" if isinstance(value, str) else b"\0\x0a")
            payload += (
                value.encode() + b"\0" if isinstance(value, str) else struct.pack("<Q", value)
            )
        self.add(time, self.kind("Shop", 0, opcode, metadata), thread, None, activity, payload)

    def write(self, build: Path, path: str | Path = "trace.pikes") -> str:
        events = [line for _, line in sorted(self.events, key=lambda event: event[0])]
        script = "".join(f"{line}\n" for line in self.lines + events)
        subprocess.run(
            [build / "tests" / "write_trace", path],
            input=script,
            text=True,
            check=True,
            timeout=300,
        )
        return str(path)
