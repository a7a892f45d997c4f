"""The first program in an Apptainer container: it finishes the sandbox, and becomes the command.

Apptainer has no writable folder of a given size and no limit on processes for an
ordinary user. This makes both, in a user namespace of its own, and then gives up what
that namespace allowed. It talks to the host on descriptor 3, and the host checks the
result from outside before the command may start.
"""

import ctypes
import fcntl
import json
import os
import resource
import signal
import struct
import termios
from typing import Any, Dict, List

_HOST = 3
_NEW_USER, _NEW_MOUNTS = 0x10000000, 0x20000
_READ_ONLY, _NO_SUID, _NO_DEV, _NO_EXEC, _REMOUNT, _BIND, _RECURSIVE = 1, 2, 4, 8, 32, 4096, 16384
_DETACH = 2
_SET_SECCOMP, _DROP_BOUNDING, _NO_NEW_PRIVILEGES, _FILTER_MODE = 22, 24, 38, 2
_CAPABILITIES_V3 = 0x20080522
_SHM = "/dev/shm"

# What Apptainer may have mounted. Anything else is a site's addition, and shows the host.
_DEVICES = ("console", "full", "mqueue", "null", "pts", "random", "shm", "tty", "urandom", "zero")
_FILES = ("/etc/group", "/etc/hostname", "/etc/passwd", "/etc/resolv.conf")
_EXPECTED = {"/", "/dev", "/proc", *_FILES, *(f"/dev/{name}" for name in _DEVICES)}

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: Any) -> None:
    typed = (ctypes.c_ulong(a) if isinstance(a, int) else a for a in arguments)
    if getattr(_libc, name)(*typed) != 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    try:
        _call("mount", source.encode(), target.encode(), kind.encode(), flags, options.encode())
    except OSError as error:
        raise OSError(f"{target}: {error}") from None


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as stream:
        stream.write(text.encode())


def _seal(path: str) -> None:
    """Make a mount read-only. Its other flags are locked, and must be given again."""
    kept = os.statvfs(path).f_flag & (_NO_SUID | _NO_DEV | _NO_EXEC)
    _mount("", path, "", _REMOUNT | _BIND | _READ_ONLY | kept)


def _mount_points() -> List[str]:
    with open("/proc/self/mounts", "rb") as mounts:
        return [line.split()[1].decode() for line in mounts]


def _own_namespace(uid: int) -> None:
    user, group = os.geteuid(), os.getegid()
    try:
        _call("unshare", _NEW_USER | _NEW_MOUNTS)
        _write("/proc/self/setgroups", "deny")
        _write("/proc/self/uid_map", f"{uid} {user} 1")
        _write("/proc/self/gid_map", f"{uid} {group} 1")
    except OSError as error:
        raise OSError(f"no user namespace can be made ({error})") from None


def _arrange_files(spec: Dict[str, Any]) -> None:
    mounted = _mount_points()
    foreign = [path for path in mounted if path not in _EXPECTED]
    if foreign:
        raise OSError(f"Apptainer's configuration mounts {', '.join(foreign)} in every container")
    # Apptainer puts the host's user and name server in these.
    _mount("tmpfs", _SHM, "tmpfs", _NO_SUID | _NO_DEV)
    for path in set(_FILES).intersection(mounted):
        copy = f"{_SHM}/{os.path.basename(path)}"
        _write(copy, spec["files"].get(path, ""))
        _mount(copy, path, "", _BIND)
        _seal(path)
    _call("umount2", _SHM.encode(), _DETACH)
    for path, options in spec["scratch"].items():
        _mount("tmpfs", path, "tmpfs", _NO_SUID | _NO_DEV, options)
    _mount("/proc/sys", "/proc/sys", "", _BIND | _RECURSIVE)
    for path in ("/", "/dev", "/proc/sys"):
        _seal(path)


def _limit(kind: int, most: int) -> None:
    hard = resource.getrlimit(kind)[1]
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(kind, (most, most))


def _give_up_privileges(program: bytes) -> None:
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):
            _call("prctl", _DROP_BOUNDING, capability, 0, 0, 0)
    _call("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    _call("prctl", _SET_SECCOMP, _FILTER_MODE, header, 0, 0)


def _enter() -> None:
    os.set_inheritable(_HOST, False)
    with open(_HOST, "rb", closefd=False) as host:
        spec = json.loads(host.readline())
    if os.getpid() != 1:
        raise OSError("the container has no PID namespace; set `allow pid ns` in apptainer.conf")
    for fd in map(int, os.listdir("/proc/self/fd")):
        os.closerange(max(fd, _HOST + 1), fd + 1)
    _own_namespace(spec["uid"])
    _arrange_files(spec)
    # Only now, as the kernel counts by user namespace, and an outer one keeps the old limit.
    _limit(resource.RLIMIT_NPROC, spec["processes"])
    _limit(resource.RLIMIT_NOFILE, spec["open_files"])
    _limit(resource.RLIMIT_CORE, 0)
    os.umask(0o022)
    os.setsid()
    if spec["terminal"]:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    _give_up_privileges(bytes.fromhex(spec["seccomp"]))
    os.write(_HOST, b"\0")
    if os.read(_HOST, 1):
        command = [word.encode() for word in spec["command"]]
        env = {name.encode(): value.encode() for name, value in spec["env"].items()}
        try:
            os.execvpe(command[0], command, env)
        except OSError as error:
            os.write(2, command[0] + f": {error.strerror}\n".encode())


try:
    _enter()
except OSError as failure:
    os.write(_HOST, str(failure).encode("utf-8", "replace"))
os._exit(127)
