"""The drivers without a supervisor: for a person's shell, and for the image build."""

import json
import os
import sys
import termios
import tty
from typing import List

from . import driver, workspace
from .protocol import FAILED, PASSED, TMP, WORK, Message, Reporter

_SAVED = TMP + "/.drydock-shell.json"
_BUILT_IN = "/opt/drydock/tests.json"


def enter(arguments: List[str]) -> int:
    """Read a setup of the given size from standard input, then run a command in the tree."""
    size, command = int(arguments[0]), arguments[1:]
    modes = termios.tcgetattr(0) if os.isatty(0) else None
    if modes:
        tty.setraw(0)
    os.write(1, b"\0")
    data = bytearray()
    while len(data) < size:
        chunk = os.read(0, size - len(data))
        if not chunk:
            return 1
        data += chunk
    if modes:
        termios.tcsetattr(0, termios.TCSANOW, modes)
    with open(_SAVED, "wb") as saved:
        saved.write(data)
    opening = json.loads(data)
    workspace.fill(opening["setup"])
    workspace.write(opening["compile"].get("files") or [])
    workspace.activate(opening["setup"])
    os.execvp("bash", ["bash", "-c", '"$@"; exit', "drydock", *command])


class _Console(Reporter):
    def __init__(self) -> None:
        super().__init__(os.dup(1), b"")
        self.statuses: List[str] = []
        self.lines: List[str] = []

    def send(self, kind: bytes, message: Message) -> None:
        if message["event"] == "result":
            self.statuses.append(message["status"])
            self.lines.append(f"{message['status']}  {message['id']}  {message['message']}")
        elif message["event"] == "diagnostic":
            self.lines.append(f"{message['file']}:{message['line']}: {message['message']}")
        elif message["event"] == "unbuilt":
            self.lines.append(message["message"])


def _opening() -> Message:
    """What `enter` saved or else, in a container that Drydock did not start, what the image knows."""
    opening: Message
    if os.path.exists(_SAVED):
        with open(_SAVED, "rb") as saved:
            opening = json.load(saved)
        return opening
    if not os.path.exists(_BUILT_IN):
        raise SystemExit("This image serves many bugs and holds no tests. Use `drydock shell BUG`.")
    with open(_BUILT_IN, "rb") as saved:
        setup = json.load(saved)
    if not os.listdir(WORK):
        workspace.fill(setup)
    return {"setup": setup, "triggers": setup.get("triggers"), "compile": {"full": True}, "test": {}}


def run_tests(names: List[str]) -> int:
    """Run the named tests as the judge does: by default the triggers, with --all the suite."""
    opening = _opening()
    request = opening["test"]
    if names == ["--all"]:
        request["whole"] = True
    else:
        select = names or opening["triggers"] or None
        request.update(whole=select is None, select=select, skip=None)
    console = _Console()
    running = driver.load(opening["setup"], console)
    workspace.activate(opening["setup"])
    changed = sorted({*opening["compile"].get("changed", ()), *workspace.edited()})
    ok = running.compile({**opening["compile"], "changed": changed}) and running.test(request)
    passed, failed = console.statuses.count(PASSED), console.statuses.count(FAILED)
    summary = [line.rstrip() for line in console.lines if not line.startswith(PASSED)]
    print(*summary, f"{passed} passed, {failed} failed", sep="\n", file=sys.stderr)
    return 0 if ok and passed and not failed else 1


def collect(arguments: List[str]) -> int:
    """Load the tests that a setup file names, so that their bytecode is written."""
    with open(arguments[0], "rb") as saved:
        setup = json.load(saved)
    running = driver.load(setup, _Console())
    workspace.activate(setup)
    running.test({"whole": True, "collect_only": True})
    os._exit(0)
