"""Tells which files of a live workspace have changed, without walking the tree when none has."""

import binascii
import ctypes
import os
import stat
from typing import Dict, List, Tuple

from .protocol import WORK, Message

_UNTRACKED = (".git", "__pycache__")
MAX_FILE_BYTES = 4 << 20
# What one answer may hold of files that the tree did not have.
_MAX_NEW_BYTES = 8 << 20
# inotify's bits for any change to a folder's entries or to their content.
_CHANGES = 0x3CE

Stamp = Tuple[int, int, int]


def read_file(path: str) -> bytes:
    """The start of a regular file, with one byte more than a file may have."""
    # A pipe must not keep this process waiting.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
        if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
            raise OSError("not a regular file")
        return stream.read(MAX_FILE_BYTES + 1)


class Tracker:
    """Compares the tree with what it was at the last look."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self._events = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        # The host's users share a limit on watches. Without all of them, every look is a walk.
        self._is_watching = self._events >= 0
        self._stamps = self._walk()
        self._original = frozenset(self._stamps)

    def _walk(self) -> Dict[str, Stamp]:
        stamps, pending = {}, [WORK]
        while pending:
            folder = pending.pop()
            if self._is_watching:
                self._is_watching = self._libc.inotify_add_watch(self._events, os.fsencode(folder), _CHANGES) >= 0
            try:
                for entry in list(os.scandir(folder)):
                    if entry.is_file(follow_symlinks=False):
                        status = entry.stat()
                        stamps[entry.path[len(WORK) + 1 :]] = (status.st_ctime_ns, status.st_mtime_ns, status.st_size)
                    elif entry.is_dir(follow_symlinks=False) and entry.name not in _UNTRACKED:
                        pending.append(entry.path)
            except OSError:
                # What cannot be looked at is not known to be gone.
                inside = folder[len(WORK) + 1 :] + "/" * (folder != WORK)
                stamps.update({path: stamp for path, stamp in self._stamps.items() if path.startswith(inside)})
        return stamps

    def _has_events(self) -> bool:
        seen = False
        try:
            while os.read(self._events, 1 << 16):
                seen = True
        except OSError:
            pass
        return seen

    def changes(self) -> List[Message]:
        """The text files that have changed or gone. `built` marks those that were there at the start."""
        if not self._has_events() and self._is_watching:
            return []
        before, self._stamps = self._stamps, self._walk()
        found: List[Message] = [{"path": path, "delete": True} for path in before if path not in self._stamps]
        room = _MAX_NEW_BYTES
        for path, stamp in sorted(self._stamps.items(), key=lambda item: item[1][2]):
            is_new = path not in self._original
            if before.get(path) == stamp or stamp[2] > (min(room, MAX_FILE_BYTES) if is_new else MAX_FILE_BYTES):
                continue
            try:
                data, mode = read_file(f"{WORK}/{path}"), os.stat(f"{WORK}/{path}").st_mode
            except OSError:
                continue
            if b"\0" not in data:
                room -= len(data) * is_new
                text = binascii.b2a_base64(data).decode()
                found.append({"path": path, "data": text, "mode": stat.S_IMODE(mode), "built": not is_new})
        return found
