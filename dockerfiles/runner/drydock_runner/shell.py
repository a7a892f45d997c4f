"""The drivers without a supervisor, for a person's shell."""

import json
import os
import sys
from typing import TYPE_CHECKING, List

from . import driver, workspace
from .protocol import FAILED, PASSED, TMP, Message, Reporter

if TYPE_CHECKING:
    from boot import Program

HOME = TMP + "/.drydock"
_COMMAND = """#!/opt/venv/bin/python
import sys
from drydock_runner import shell

if __name__ == "__main__":
    sys.exit(shell.run_tests(sys.argv[1:]))
"""
_HOW_TO_NAME = "Name a file's path, PATH::CLASS::TEST or, in Java, CLASS::METHOD; or give --all for the whole suite."


def prepare(program: "Program") -> Message:
    """Fill the tree, install a drydock-test that runs this runner in place of the image's own, and return the visit.

    Nothing is judged here, so the runner may lie in a writable folder.
    """
    for path, text in {**program.files, "drydock-test": _COMMAND}.items():
        os.makedirs(os.path.dirname(f"{HOME}/{path}"), exist_ok=True)
        with open(f"{HOME}/{path}", "wb") as stream:
            stream.write(text.encode())
    os.chmod(HOME + "/drydock-test", 0o755)
    visit: Message = json.loads(program.files["visit.json"])
    workspace.fill(visit["setup"])
    workspace.activate(visit["setup"])
    os.environ["PATH"] = HOME + os.pathsep + os.environ["PATH"]
    return visit


def main(program: "Program", command: List[str]) -> None:
    """Run a command in the patched tree."""
    workspace.write(prepare(program)["compile"].get("files") or [])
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


def run_tests(names: List[str]) -> int:
    """Run the named tests as the judge does: by default the triggers, with --all the suite."""
    with open(HOME + "/visit.json", "rb") as saved:
        visit = json.load(saved)
    request = visit["test"]
    if names == ["--all"]:
        request["whole"] = True
    elif not names and visit["blind"]:
        print(f"No test here shows the bug. {_HOW_TO_NAME}", file=sys.stderr)
        return 2
    else:
        select = names or visit["triggers"] or None
        request.update(whole=select is None, select=select, skip=None)
    console = _Console()
    running = driver.load(visit["setup"], console)
    workspace.activate(visit["setup"])
    changed = sorted({*visit["compile"].get("changed", ()), *workspace.edited()})
    ok = running.compile({**visit["compile"], "changed": changed}) and running.test(request)
    passed, failed = console.statuses.count(PASSED), console.statuses.count(FAILED)
    summary = [line.rstrip() for line in console.lines if not line.startswith(PASSED)]
    if ok and not console.statuses:
        summary.append(f"No test was found. {_HOW_TO_NAME}")
    sys.stdout.flush()
    print(*summary, f"{passed} passed, {failed} failed", sep="\n", file=sys.stderr)
    return 0 if ok and passed and not failed else 1
