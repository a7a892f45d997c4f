"""The worker of a Python screen, which serves each candidate in a fork and so never loads patched code itself."""

import os
from typing import Iterable

from .driver import Driver
from .protocol import DONE, Message
from .worker import answer, set_inspectable

# The exit status of a candidate's process that has answered. Tested code is unlikely to exit with it.
_ANSWERED = 93
# Tests may leave it mocked.
_exit = os._exit


def serve(running: Driver, requests: Iterable[Message]) -> None:
    """Fork before the test framework is started."""
    test_and_exit(running, await_candidate(running, requests))


def await_candidate(running: Driver, requests: Iterable[Message]) -> Message:
    """Fork for each candidate. This returns only in such a fork, once it has compiled, with its request to test."""
    from .drivers import native

    set_inspectable(False)
    for request in requests:
        if request["op"] == "reset":
            running.report.send(DONE, {"ok": True})
        elif native.needs_rebuild(request["changed"]):
            running.report.unbuilt("compiled code is not rebuilt for screening")
            running.report.send(DONE, {"ok": False})
        else:
            pid = os.fork()
            if pid == 0:
                _compile_or_exit(running, request)
                return next(iter(requests))
            status = os.waitpid(pid, 0)[1]
            if not os.WIFEXITED(status) or os.WEXITSTATUS(status) != _ANSWERED:
                break
    _exit(0)


def _compile_or_exit(running: Driver, request: Message) -> None:
    # From here on the process looks like a worker of the candidate's own.
    os.setsid()
    set_inspectable(True)
    running.report.adopt()
    if not answer(running, request):
        _exit(_ANSWERED)


def test_and_exit(running: Driver, request: Message) -> None:
    answer(running, request)
    _exit(_ANSWERED)
