"""Measuring what a stage uses: time that allows for load, and the container's limits."""

import os
import time
from typing import Dict, Tuple

from .workspace import SCRATCH

_TICKS = os.sysconf("SC_CLK_TCK")

_CGROUP = "/sys/fs/cgroup"
# The kernel's own counts, under cgroup v2 and v1: what is counted, its file, and its key there.
# "oom_kill" counts the victims of any OOM killer, the whole machine's too. Only "oom" says that
# this container was at its own limit. v1 lacks it, but counts the charges that met the limit.
_COUNTERS = (
    ("kills", "memory.events", b"oom_kill"),
    ("kills", "memory/memory.oom_control", b"oom_kill"),
    ("memory", "memory.events", b"oom"),
    ("memory", "memory/memory.failcnt", b""),
    ("memory", "memory/memory.memsw.failcnt", b""),
    ("processes", "pids.events", b"max"),
    ("processes", "pids/pids.events", b"max"),
)

# Where a runtime has no control group to show, it names the limit, which keeps no count.
_PROCESSES = int(os.environ.get("SANDBOX_PROCESSES") or 0)
# A program that finds a folder full frees a few temporary files on its way out.
_SPARE = 8
# The kernel charges memory in batches, so a peak can stop this far short of the limit.
_CHARGE_BYTES = 1 << 20


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as stream:
            return stream.read(4096) or b""
    except OSError:
        return b""


def _fields(path: str) -> Tuple[bytes, ...]:
    """A stat file from the state on; the name before it may hold anything."""
    return tuple(_read(path).rpartition(b") ")[2].split())


def _sample() -> Tuple[float, bool]:
    """The CPU seconds used in the container so far, and whether anything wants more."""
    own = os.times()
    used, busy = own.children_user + own.children_system, False
    for pid in os.listdir("/proc"):
        if not pid.isdigit() or pid == "1":
            continue
        fields = _fields(f"/proc/{pid}/stat")
        if len(fields) < 18:
            continue
        used += sum(map(int, fields[11:15])) / _TICKS
        busy = busy or fields[0] in (b"R", b"D") or (fields[17] != b"1" and _thread_runs(pid))
    return used, busy


def _threads() -> int:
    stats = (_fields(f"/proc/{pid}/stat") for pid in os.listdir("/proc") if pid.isdigit())
    return sum(int(fields[17]) for fields in stats if len(fields) > 17)


def _thread_runs(pid: str) -> bool:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return False
    return any(_fields(f"/proc/{pid}/task/{t}/stat")[:1] == (b"R",) for t in threads)


class Clock:
    """Counts the seconds that a stage would have taken on an idle machine.

    While the stage sleeps, the clock follows the wall. While it wants to run, the
    clock follows the CPU time that it gets, and so slows down when others take the
    cores. It never runs faster than the wall.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._wall = time.monotonic()
        self._cpu = _sample()[0]

    def tick(self) -> None:
        wall = time.monotonic()
        cpu, busy = _sample()
        passed = wall - self._wall
        self.seconds += min(passed, max(cpu - self._cpu, 0.0)) if busy else passed
        self._wall, self._cpu = wall, cpu

    def since_tick(self) -> float:
        return time.monotonic() - self._wall


def _counts() -> Dict[str, int]:
    counts = {name: 0 for name, _, _ in _COUNTERS}
    for name, file, wanted in _COUNTERS:
        for line in _read(f"{_CGROUP}/{file}").splitlines():
            key, _, value = line.rpartition(b" ")
            if key == wanted:
                counts[name] += int(value)
    return counts


def _has_peaked() -> bool:
    """Whether memory has ever been at its limit. Under v1, some kernels keep no count of that."""
    peak, limit = (_read(f"{_CGROUP}/memory/memory.{name}_in_bytes") for name in ("max_usage", "limit"))
    return bool(peak and limit) and int(peak) >= int(limit) - _CHARGE_BYTES


def _is_full(folder: str) -> bool:
    space = os.statvfs(folder)
    lacks_blocks = space.f_blocks > 0 and space.f_bavail <= _SPARE
    lacks_inodes = space.f_files > 0 and space.f_favail <= _SPARE
    return lacks_blocks or lacks_inodes


class Limits:
    """Tells which of the container's limits has been hit since this was made.

    One lasts from a reset to the next, since the kernel can also kill a worker that waits for a request.
    """

    def __init__(self) -> None:
        self._before = _counts()

    def hit(self) -> str:
        """The limit's name, or "". It is "starved" if a process was killed for memory that others had taken."""
        risen = {name for name, count in _counts().items() if count > self._before[name]}
        if "kills" in risen and "memory" not in risen and not _has_peaked():
            return "starved"
        if any(map(_is_full, SCRATCH)):
            return "disk"
        if _PROCESSES and _threads() >= _PROCESSES:
            return "processes"
        if "kills" in risen:
            return "memory"
        return "processes" if "processes" in risen else ""
