"""The supervisor of a screening container, which tries one candidate after another and can only reject.

Each candidate is a "compile", perhaps a "test", and then a "reset". If that fails the container
is of no more use. docs/security.md says what candidates cannot hand on to one another, and what they can.
"""

import os
import re
from typing import TYPE_CHECKING, Dict, Iterable, Iterator, List, Tuple

from . import forking, supervisor, workspace
from .checkpoint import Checkpoint, LeftoverError
from .driver import Driver
from .meter import Limits
from .protocol import Message, encode
from .watch import Watch
from .worker import Serve, Worker, answer_all

if TYPE_CHECKING:
    from boot import Program

_PAUSE_PYTEST = ["-p", "drydock_runner.drivers.pytest_pause"]


def _serve_pytest(running: Driver, requests: Iterable[Message]) -> None:
    """Fork once pytest has been set up."""
    from .drivers import pytest_pause

    pytest_pause.serve(running, requests)


def _workers(setup: Message) -> Iterator[Tuple[Message, Serve]]:
    """The kinds of worker that can screen with the setup's driver, quickest first."""
    if setup["driver"] == "junit":
        # A JVM cannot be forked, so this driver resets itself.
        yield {**setup, "driver": "junit_screen"}, answer_all
        return
    if setup["driver"] == "pytest":
        arguments = _PAUSE_PYTEST + (setup["options"].get("arguments") or [])
        yield {**setup, "options": {**setup["options"], "arguments": arguments}}, _serve_pytest
    yield setup, forking.serve


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except OSError:
        return b""


def _settings(pid: int) -> object:
    """What any process of the same user can change about another, and its forks inherit."""
    try:
        scheduling = os.getpriority(os.PRIO_PROCESS, pid), os.sched_getaffinity(pid), os.sched_getscheduler(pid)
    except OSError:
        return None
    return scheduling, _read(f"/proc/{pid}/limits")


def _kernel_state() -> Dict[str, object]:
    """All but files that outlasts a process, by the name that a leftover is reported under."""
    sockets = _read("/proc/net/sockstat") + _read("/proc/net/sockstat6")
    return {
        "a process, or its limits or priority": {p: _settings(int(p)) for p in os.listdir("/proc") if p.isdigit()},
        # A closed connection keeps its port for a minute. The file's other counts are the whole machine's.
        "a socket": re.findall(rb"(?:inuse|tw) \d+", sockets),
        "a System V object": [_read("/proc/sysvipc/" + kind) for kind in ("shm", "sem", "msg")],
        "a message queue": os.listdir("/dev/mqueue") if os.path.isdir("/dev/mqueue") else [],
    }


def _discard_input(fd: int) -> None:
    try:
        while os.read(fd, 1 << 20):
            pass
    except BlockingIOError:
        pass


class Screen(supervisor.Supervisor):
    """Keeps one warm worker, and puts the container back as it was after each candidate."""

    _worker: Worker

    def start(self) -> Message:
        workspace.fill(self._setup)
        for attempt, (setup, serve) in enumerate(_workers(self._setup)):
            if attempt:
                self._reset()
            self._worker = Worker(setup, True, serve)
            end = Watch(self._worker, setup, self._limits).run(b"")
            # Only a worker that has answered this is waiting for a candidate.
            if end["ok"]:
                end = self._relay({"op": "reset", "limit": setup["limit"]})
            if end["ok"]:
                break
        self._checkpoint, self._kernel = Checkpoint(self._setup), _kernel_state()
        self._interrupted = False
        return end

    def handle(self, request: Message) -> Message:
        if request["op"] == "reset":
            try:
                self._clean_up(request)
            except (LeftoverError, OSError, RecursionError) as error:
                self._interrupted = True
                return {"event": "end", "finished": True, "output": str(error)}
            return supervisor.SUCCESS
        if request["op"] == "compile":
            if self._used:
                raise SystemExit("a second patch was sent with no reset, and would land on top of the first")
            self._used = True
            workspace.write(request.pop("files", ()))
        return self._relay(request)

    def _relay(self, request: Message) -> Message:
        end = Watch(self._worker, request, self._limits).run(encode(request))
        if end["limit"] or not end["finished"]:
            self._interrupted = True
        return end

    def _clean_up(self, request: Message) -> None:
        if self._interrupted:
            raise LeftoverError("the candidate hit a limit, or its process ended early")
        end = self._relay(request)
        if self._interrupted or not end["ok"]:
            raise LeftoverError(end["output"] or "the worker did not reset itself")
        for what, state in _kernel_state().items():
            if state != self._kernel[what]:
                raise LeftoverError(f"the candidate left {what}")
        self._checkpoint.restore()
        # The candidate's processes are gone, so nothing that they wrote can be taken for the next one's.
        _discard_input(self._worker.events)
        _discard_input(self._worker.output)
        self._limits = Limits()
        self._used = False


def main(program: "Program", arguments: List[str]) -> None:
    supervisor.main(program, arguments, lambda setup: Screen({**setup, "program": program.files}))
