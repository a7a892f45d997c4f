"""The files through which the observed processes report. They outlive a process that is killed."""

import json
import mmap
import os
from typing import Any, Dict

HOME = "/tmp/.drydock-probe"
PLAN, LOG, HITS = HOME + "/plan.json", HOME + "/log", HOME + "/hits"
WORK = "/work"
MAX_LOG = 48 << 20

Plan = Dict[str, Any]

_BITS = b"0" + b"1" * 255


def slot_count(plan: Plan) -> int:
    return sum(last - first + 1 for file in plan.get("files") or () for first, last in file["spans"])


def open_hits() -> memoryview:
    """A byte for each slot, shared by all processes; and then the same again, for loading."""
    with open(HITS, "r+b") as stream:
        return memoryview(mmap.mmap(stream.fileno(), 0))


def as_hex(hits: bytes) -> str:
    """Slot 0 is the first digit's highest bit."""
    bits = hits.translate(_BITS) + b"0" * (-len(hits) % 8)
    return "%0*x" % (len(bits) // 4, int(bits or b"0", 2))


class Log:
    """Appends records. It never raises, since that would change what the test does."""

    def __init__(self) -> None:
        self._fd, self._left = os.open(LOG, os.O_WRONLY | os.O_APPEND), MAX_LOG
        # Tests mock these.
        self._write, self._quote = os.write, json.encoder.encode_basestring_ascii

    def add(self, *fields: object) -> None:
        line = ("[" + ",".join([self._quote(str(field)) for field in fields]) + "]\n").encode()
        self._left -= len(line)
        if self._left >= 0:
            try:
                self._write(self._fd, line)
            except OSError:
                self._left = 0
