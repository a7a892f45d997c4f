"""Process 1 of a workspace: it runs an agent's commands, and reads and writes its files.

Nothing is judged here. Like the supervisor, it cannot be signalled or read from inside, and it
ends when the host closes standard input.
"""

import binascii
import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from typing import TYPE_CHECKING, Callable, Dict, List

from . import shell, workspace
from .changes import MAX_FILE_BYTES, Tracker, read_file
from .meter import Limits
from .protocol import PRISTINE, WORK, Message, encode, write_all
from .watch import Output
from .worker import set_inspectable

if TYPE_CHECKING:
    from boot import Program

_MAX_OUTPUT = 16 << 20
_POLL_SECONDS = 0.02
# When memory runs out, the kernel should take a command's processes, not this one.
_SHELL = 'echo 1000 2>/dev/null >/proc/self/oom_score_adj; eval "$0"'

# Committing a large tree takes seconds. So that begins in the background, from the image's own
# copy, and this stands in for git, to wait for it or to do it again if it was killed.
_GIT = """#!/bin/bash
committed={home}/committed
if [ ! -e $committed ]; then
    (
        flock 9
        [ -e $committed ] && exit
        cd {source}
        rm -f /work/.git/index.lock
        git=(/usr/bin/git --git-dir=/work/.git --work-tree=. -c core.compression=0 -c gc.auto=0)
        "${{git[@]}}" add --all && "${{git[@]}}" commit --quiet --allow-empty --message="The tree" && touch $committed
    ) 9>{home}/lock >/dev/null 2>&1
fi
exec /usr/bin/git "$@"
"""
_GIT_CONFIG = "[user]\n\tname = Drydock\n\temail = drydock@localhost\n[safe]\n\tdirectory = *\n"


def _make_repository(is_in_image: bool) -> None:
    with open(os.environ["HOME"] + "/.gitconfig", "w") as config:
        config.write(_GIT_CONFIG)
    subprocess.check_call(["/usr/bin/git", "init", "--quiet", "--template=", WORK], stderr=subprocess.DEVNULL)
    os.makedirs(WORK + "/.git/info")
    with open(WORK + "/.git/info/exclude", "w") as exclude:
        exclude.write("__pycache__/\n.pytest_cache/\n")
    stand_in = shell.HOME + "/git"
    with open(stand_in, "w") as script:
        script.write(_GIT.format(home=shell.HOME, source=PRISTINE if is_in_image else WORK))
    os.chmod(stand_in, 0o755)
    null = subprocess.DEVNULL
    commit = subprocess.Popen(["nice", stand_in, "--version"], stdin=null, stdout=null, stderr=null)
    if not is_in_image:
        commit.wait()


def _kill_all() -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()


def _reap_orphans() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _drain(pipe: int, output: Output, wait: float) -> bool:
    """Take what a command has printed, and say whether more can come."""
    readable = select.select([0, pipe], [], [], wait)[0]
    if 0 in readable:
        os._exit(0)
    if not readable:
        return True
    data = os.read(pipe, 1 << 20)
    output.add(data)
    return bool(data)


def run(request: Message) -> Message:
    """Run a command until its shell ends. What it leaves running stays, unless it has hit a limit."""
    limits, output, limit = Limits(), Output(), ""
    deadline = time.monotonic() + request["limit"]
    command = ["/bin/bash", "-c", _SHELL, request["command"]]
    process = subprocess.Popen(
        command,
        cwd=WORK,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    with process.stdout as pipe:
        while process.poll() is None and not limit:
            if not _drain(pipe.fileno(), output, _POLL_SECONDS):
                time.sleep(_POLL_SECONDS / 40)
            if time.monotonic() > deadline:
                limit = "time"
            elif output.size > _MAX_OUTPUT:
                limit = "output"
            elif limits.hit() == "processes":
                # Where the kernel keeps no count, this shows only while they all live.
                limit = "processes"
        _drain(pipe.fileno(), output, 0)
    limit = limit or limits.hit()
    if limit in ("time", "output", "processes"):
        _kill_all()
    _reap_orphans()
    return {"exit": process.returncode, "limit": limit, "output": output.text()}


def read(request: Message) -> Message:
    data = read_file(os.path.join(WORK, request["path"]))
    if len(data) > MAX_FILE_BYTES:
        raise OSError(f"larger than {MAX_FILE_BYTES >> 20} MiB; use a command such as head or grep")
    return {"data": binascii.b2a_base64(data).decode()}


def write(request: Message) -> Message:
    """Replace a file whole or not at all, so that a full disk costs none."""
    path = os.path.realpath(os.path.join(WORK, request["path"]))
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = path + ".drydock-draft"
    try:
        with open(draft, "xb") as stream:
            stream.write(binascii.a2b_base64(request.get("data") or ""))
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        os.rename(draft, path)
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)
    return {}


_REQUESTS: Dict[str, Callable[[Message], Message]] = {"run": run, "read": read, "write": write, "look": lambda _: {}}


def main(program: "Program", arguments: List[str]) -> None:
    """Answer each line of standard input with one that also has the files that have changed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    set_inspectable(False)
    visit = shell.prepare(program)
    _make_repository(is_in_image=not visit["setup"].get("files"))
    tracker = Tracker()
    workspace.write(visit["compile"].get("files") or [])
    write_all(1, encode({"changes": tracker.changes()}))
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            answer = _REQUESTS[request["op"]](request)
        except (OSError, ValueError) as error:
            if isinstance(error, BlockingIOError):
                # An earlier command has left so many processes that no other can start.
                _kill_all()
            answer = {"error": getattr(error, "strerror", None) or str(error)}
        write_all(1, encode({**answer, "changes": tracker.changes()}))
    os._exit(0)
