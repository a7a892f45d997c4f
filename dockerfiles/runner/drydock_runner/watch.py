"""Following one request to its end: relaying events and enforcing limits."""

import json
import os
import select
import time
from typing import Optional

from .meter import Clock, Limits
from .protocol import DONE, EVENT, KEEP, START, Message, encode, write_all
from .worker import Worker

_TICK = 0.1
_KEPT_OUTPUT = 16 * 1024
_MAX_OUTPUT = 128 << 20
_MAX_STRAY = 4 << 20
_MAX_EVENT = 1 << 20
# However busy the machine is, a stage ends after this many times its limit.
_PATIENCE = 10


class OwnerGoneError(Exception):
    """The host has closed its end, so nobody is waiting for a result."""


class Output:
    """Keeps the start and the end of a stream, and counts the rest."""

    def __init__(self) -> None:
        self.size, self._head, self._tail = 0, b"", b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = _KEPT_OUTPUT - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT_OUTPUT:]

    def text(self) -> str:
        cut = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{cut} bytes cut]\n".encode() if cut else b""
        return (self._head + gap + self._tail).decode("utf-8", "replace")


class Watch:
    """Follows a worker until it is done with a request, has died, or has hit a limit."""

    def __init__(self, worker: Worker, request: Message, limits: Limits) -> None:
        self._worker, self._request, self._limits = worker, request, limits
        self._clock, self._output = Clock(), Output()
        self._started = time.monotonic()
        self._running, self._running_since = b"", 0.0
        self._partial = b""
        self._stray = 0
        self._ok: Optional[bool] = None
        self._exit: Optional[int] = None
        #: What the driver asked to keep, in JSON.
        self.kept = b""

    def run(self, line: bytes) -> Message:
        """Send the line to the worker, and return the "end" event."""
        worker, unsent, limit = self._worker, memoryview(line), ""
        readers = [0, worker.events, worker.output]
        while self._ok is None and self._exit is None and not limit:
            # With its events closed the worker is probably dying: look again soon.
            wait = _TICK if worker.events in readers else _TICK / 20
            writers = [worker.requests] if unsent else []
            readable, writable, _ = select.select(readers, writers, [], wait)
            if 0 in readable:
                raise OwnerGoneError
            if writable:
                try:
                    unsent = unsent[os.write(worker.requests, unsent) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
            readers = [fd for fd in readers if fd not in readable or self._read(fd)]
            if self._ok is None and (not readable or self._clock.since_tick() >= _TICK):
                self._reap()
                limit = self._check()
        for fd in (worker.events, worker.output):
            self._read(fd)
        return {
            "event": "end",
            "finished": self._ok is not None,
            "ok": bool(self._ok),
            "exit": self._exit or 0,
            "limit": limit or self._limits.hit(),
            "seconds": self._clock.seconds + min(self._clock.since_tick(), _TICK),
            "output": self._output.text(),
        }

    def _read(self, fd: int) -> bool:
        """Take what is waiting in a pipe, and say whether more can come."""
        try:
            data = os.read(fd, 1 << 20)
        except BlockingIOError:
            return True
        if fd == self._worker.output:
            self._output.add(data)
        else:
            self._relay(data)
        return bool(data)

    def _relay(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        if len(self._partial) > _MAX_EVENT:
            self._stray += len(self._partial)
            self._partial = b""
        token, relayed = self._worker.token, []
        for line in lines:
            if line.startswith((token + START, token + EVENT)):
                event = line[len(token) + 1 :]
                relayed.append(b"w%.2f %s\n" % (self._clock.seconds, event))
                if line.startswith(token + START):
                    self._running, self._running_since = event, self._clock.seconds
            elif line.startswith(token + KEEP):
                self.kept = line[len(token) + 1 :]
            elif line.startswith(token + DONE):
                self._ok = line.endswith(b"true}")
            else:
                self._stray += len(line) + 1
        write_all(1, b"".join(relayed))

    def _reap(self) -> None:
        """Collect dead processes, orphans too, as process 1 must."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if pid == 0:
                return
            if pid == self._worker.pid:
                killed = os.WIFSIGNALED(status)
                self._exit = -os.WTERMSIG(status) if killed else os.WEXITSTATUS(status)

    def _check(self) -> str:
        if self._clock.since_tick() < _TICK:
            return ""
        self._clock.tick()
        hit = self._limits.hit()
        # Whatever else went wrong may be the kill's doing.
        if hit == "starved":
            return hit
        limit, seconds = self._request["limit"], self._clock.seconds
        if seconds > limit or time.monotonic() - self._started > limit * _PATIENCE:
            return "time"
        if self._test_is_overdue(seconds - self._running_since):
            return "time"
        if self._output.size > _MAX_OUTPUT or self._stray > _MAX_STRAY:
            return "output"
        return hit

    def _test_is_overdue(self, seconds: float) -> bool:
        """Compare with "test_limit", or with the longer one that "slow" gives the test.

        In "slow", the empty name stands for the time before the first test.
        """
        usual: float = self._request.get("test_limit") or 0.0
        if not usual or seconds <= usual:
            return False
        try:
            name = str(json.loads(self._running)["id"])
        except (ValueError, LookupError, TypeError, RecursionError):
            name = ""
        return bool(seconds > (self._request.get("slow") or {}).get(name, usual))


def tell_host(message: Message) -> None:
    """Send an event of the supervisor's own, which no worker can imitate."""
    write_all(1, b"s" + encode(message))
