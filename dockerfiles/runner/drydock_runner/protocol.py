"""What the host, the supervisor and a worker say to one another."""

import json
import os
from typing import Any, Dict, Iterable, List, Optional

Message = Dict[str, Any]

WORK = "/work"
"""Where the tree is tested. It is writable, and empty when a container starts."""
PRISTINE = "/opt/tree"
"""The read-only buggy tree, as built in WORK."""
REBUILD_PLAN = "/opt/native/plan.json"
"""Says how to rebuild a Python project's compiled code. Only images from edition 3 on can have it."""
TMP = "/tmp"
HOME = TMP + "/home"

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
EVERYTHING = "."
"""The name that stands for the whole suite, which can fail to load as a file can."""
START, EVENT, KEEP, DONE = b"s", b"e", b"k", b"d"

_TEXT_LIMIT = 16 * 1024


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(fd, view) :]


def encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode("ascii") + b"\n"


def _cut(text: str) -> str:
    if len(text) <= _TEXT_LIMIT:
        return text
    half = _TEXT_LIMIT // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters cut]\n{text[-half:]}"


class Reporter:
    """A driver's line to the judge.

    Each line starts with a token that only this worker was given, so that output
    aimed blindly at open descriptors counts for nothing.
    """

    def __init__(self, fd: int, token: bytes) -> None:
        self._fd, self._token, self._pid = fd, token, os.getpid()
        # Tests mock these, and may leave them mocked while a result is reported.
        self._write, self._getpid = os.write, os.getpid
        self._encode = json.JSONEncoder(separators=(",", ":")).encode

    def adopt(self) -> None:
        """Report from this forked process. The reports of any other fork are dropped."""
        self._pid = self._getpid()

    def send(self, kind: bytes, message: Message) -> None:
        if self._getpid() != self._pid:
            return
        line = b"\n" + self._token + kind + self._encode(message).encode("ascii") + b"\n"
        while line:
            line = line[self._write(self._fd, line) :]

    def planned(self, count: int) -> None:
        """Say how many tests are about to run, once they are loaded."""
        self.send(EVENT, {"event": "planned", "count": count})

    def start(self, test: str) -> None:
        """Name the test, or the file or class being loaded, to blame for a hang or crash.

        The time until the next start is counted against that name's own limit.
        """
        self.send(START, {"event": "start", "id": test})

    def result(
        self,
        test: str,
        status: str,
        message: str = "",
        trace: str = "",
        file: str = "",
        line: int = 0,
        limit: str = "",
        aliases: Iterable[str] = (),
    ) -> None:
        """Report a test, or a file or class that failed to load.

        `file` is relative to the tree. `limit` is "memory", "disk" or "processes"
        if the failure is the runtime's way of saying that this ran out. `aliases` are what the
        framework's own console output calls the test.
        """
        event = {"event": "result", "id": test, "status": status, "file": file, "line": line}
        event.update(message=_cut(message), trace=_cut(trace), limit=limit, names=list(aliases))
        self.send(EVENT, event)

    def diagnostic(self, file: str, line: int, message: str) -> None:
        """Report a compiler error."""
        event = {"event": "diagnostic", "file": file, "line": line, "message": _cut(message)}
        self.send(EVENT, event)

    def keep(self, files: Iterable[str], state: Message, restart: bool = False) -> None:
        """Have later stages start with these files of the tree, so that they need not compile.

        A compilation that may have run code of the patch must ask for a `restart`. All else
        that it did is then undone, and it is repeated with what was kept.
        """
        self.send(KEEP, {"event": "keep", "files": list(files), "state": state, "restart": restart})

    def unbuilt(self, reason: str) -> None:
        """Say that the patch cannot be compiled here through no fault of its own, and so has no verdict."""
        self.send(EVENT, {"event": "unbuilt", "message": _cut(reason)})

    def preload(self, names: Iterable[str]) -> None:
        """List the third-party code that this run loaded, for `Driver.warm`."""
        self.send(EVENT, {"event": "preload", "names": list(names)})

    def touched(self, names: Iterable[str]) -> None:
        """List parts of the tests or their framework that were changed during the run.

        Those that admission saw too are the suite's own doing; others are forbidden.
        """
        self.send(EVENT, {"event": "touched", "names": list(names)})


class Selection:
    """The tests that a request asks for.

    A name stands for itself and for all that is under it: the tests of a folder, a file
    or a class, and a test's parameters in brackets.
    """

    def __init__(self, request: Message) -> None:
        names = request.get("select")
        self.names: Optional[Dict[str, None]] = None if names is None else dict.fromkeys(names)
        order = request.get("first") if request.get("whole") else names
        self._order = {name: rank for rank, name in enumerate(order or ())}
        self.skip = frozenset(request.get("skip") or ())
        self._groups = {group for name in names or () for group in lineage(name)}

    def __contains__(self, test: str) -> bool:
        names = lineage(test)
        if not self.skip.isdisjoint(names):
            return False
        return self.names is None or any(name in self.names for name in names)

    def rank(self, test: str) -> int:
        """The key for a stable sort of the tests into the order that is asked for.

        A whole suite keeps its own order, after the tests in "first". Any other
        selection follows the request.
        """
        ranks = self._order
        return min((ranks[name] for name in lineage(test) if name in ranks), default=len(ranks))

    def files(self) -> Optional[List[str]]:
        """The files and folders that hold the selected tests, or None if that is the whole suite."""
        if self.names is None or EVERYTHING in self.names:
            return None
        return list(dict.fromkeys(name.partition("::")[0] for name in self.names))

    def widest_unselected(self, file: str) -> str:
        """The outermost folder around a skipped file that holds no selected test, or else the file."""
        return next((name for name in lineage(file) if not self.reaches(name)), file)

    def reaches(self, group: str) -> bool:
        """Whether a file or class holds any selected test."""
        return group not in self.skip and (group in self._groups or group in self)


def lineage(test: str) -> Iterable[str]:
    """The names that stand for a test: "d/f::C::t[1]" gives ., d, d/f, d/f::C, d/f::C::t and itself."""
    parts = test.partition("[")[0].split("::")
    path = parts[0].split("/")
    folders = ["/".join(path[:i]) for i in range(1, len(path))]
    return [EVERYTHING, *folders, *("::".join(parts[: i + 1]) for i in range(len(parts))), test]
