"""The container's writable folders: filling, patching, resetting and guarding them."""

import binascii
import os
import site
import stat
import sys
from typing import Dict, Iterable, List, Tuple

from .protocol import HOME, PRISTINE, TMP, WORK, Message

SCRATCH = (WORK, TMP, "/dev/shm")

# A new file among the tests matters only if a test framework would load it unasked.
_LOADED_UNASKED = ("conftest.py", "__init__.py", ".pyc", ".pth", ".class")

Snapshot = Dict[str, Tuple[int, int, bool]]


def fill(setup: Message) -> None:
    """Put the buggy tree in WORK, with the times that its bytecode was compiled for."""
    os.makedirs(HOME, exist_ok=True)
    if os.path.isdir(PRISTINE):
        _copy(PRISTINE, WORK)
    write(setup.get("files") or [])


def _copy(source: str, target: str) -> None:
    for entry in os.scandir(source):
        path = f"{target}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), path)
        elif entry.is_dir():
            os.mkdir(path)
            _copy(entry.path, path)
        else:
            copy_file(entry.path, path)


def copy_file(source: str, target: str) -> None:
    """Copy a regular file with its mode and time."""
    reader = os.open(source, os.O_RDONLY)
    status = os.fstat(reader)
    writer = os.open(target, os.O_WRONLY | os.O_CREAT, status.st_mode)
    left = status.st_size
    while left > 0:
        left -= os.sendfile(writer, reader, None, left) or left
    os.utime(writer, ns=(status.st_mtime_ns, status.st_mtime_ns))
    os.close(reader)
    os.close(writer)


def write(files: Iterable[Message]) -> None:
    """Apply changes that the host has checked. Deletions make room for what follows."""
    for file in sorted(files, key=lambda f: not f.get("delete")):
        path = f"{WORK}/{file['path']}"
        if os.path.lexists(path):
            remove(path)
        if not file.get("delete"):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, file["mode"])
            with open(fd, "wb") as stream:
                stream.write(binascii.a2b_base64(file.get("data") or ""))


def read(path: str) -> Message:
    """A file of the tree, as `write` takes it."""
    with open(f"{WORK}/{path}", "rb") as stream:
        mode = stat.S_IMODE(os.fstat(stream.fileno()).st_mode)
        return {"path": path, "mode": mode, "data": binascii.b2a_base64(stream.read())}


def is_file(path: str) -> bool:
    """Whether a path is a regular file of the tree, which no link leads to."""
    full = f"{WORK}/{path}"
    return os.path.realpath(full) == full and os.path.isfile(full)


def edited() -> List[str]:
    """The files of the image's tree that have been written to since `fill`."""
    paths = []
    for folder, _, names in os.walk(PRISTINE):
        for name in names:
            path = f"{folder}/{name}"[len(PRISTINE) + 1 :]
            if is_file(path) and os.stat(f"{WORK}/{path}").st_mtime_ns != os.lstat(f"{folder}/{name}").st_mtime_ns:
                paths.append(path)
    return paths


def wipe() -> None:
    """Empty every writable folder. No other process may be alive."""
    for folder in SCRATCH:
        for name in os.listdir(folder):
            remove(f"{folder}/{name}")


def remove(path: str) -> None:
    """Delete a file or a folder, whatever its permissions."""
    if not stat.S_ISDIR(os.lstat(path).st_mode):
        os.unlink(path)
        return
    os.chmod(path, 0o700)
    for name in os.listdir(path):
        remove(f"{path}/{name}")
    os.rmdir(path)


def activate(setup: Message) -> None:
    """Make this process, and its children, work in the tree and import from it."""
    os.chdir(WORK)
    os.environ.update(setup.get("env") or {})
    paths = [os.path.normpath(f"{WORK}/{path}") for path in setup.get("paths") or ()]
    if paths:
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    sys.path[:] = dict.fromkeys([*paths, *sys.path])
    _reread_installation()


def _reread_installation() -> None:
    """Put in effect the folders and namespace packages that an installation in place has in the tree.

    Python passed them over as the runner started, since WORK was empty then.
    """
    sys.path_importer_cache.clear()
    for packages in [path for path in sys.path if path.endswith("/site-packages") and os.path.isdir(path)]:
        for name in sorted(name for name in os.listdir(packages) if name.endswith(".pth")):
            with open(f"{packages}/{name}", encoding="utf-8", errors="replace") as stream:
                lines = [line.rstrip() for line in stream]
            sys.path += [line for line in lines if line.startswith(WORK + "/") and line not in sys.path]
            # These lines of setuptools' make a package without running its `__init__.py`.
            if name.endswith("-nspkg.pth") and any(WORK in line for line in lines):
                site.addpackage(packages, name, set())


def snapshot(protected: Iterable[str]) -> Snapshot:
    """Record each protected file's inode and change time, which no user can set back."""
    seen: Snapshot = {}
    pending = list(protected)
    while pending:
        path = pending.pop()
        try:
            status = os.lstat(f"{WORK}/{path}")
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder:
                pending.extend(f"{path}/{name}" for name in os.listdir(f"{WORK}/{path}"))
        except OSError:
            continue
        # Adding an entry sets both times of a folder; moving the folder sets only one.
        only_entries = is_folder and status.st_ctime_ns == status.st_mtime_ns
        seen[path] = (status.st_ino, status.st_ctime_ns, only_entries)
    return seen


def touched(before: Snapshot, after: Snapshot) -> List[str]:
    """The protected paths that were changed, even if they were changed back."""
    names = [path for path in after if path not in before and path.endswith(_LOADED_UNASKED)]
    for path, (inode, changed, _) in before.items():
        now = after.get(path)
        if now is None or now[0] != inode or (now[1] != changed and not now[2]):
            names.append(path)
    return sorted(names)
