"""Extends the runner's supervisor. Process 1 still loads nothing of the project."""

import binascii
import io
import json
import os
import stat
import subprocess
import zipfile
import zlib
from typing import TYPE_CHECKING, Dict, List

from drydock_runner import driver, supervisor
from drydock_runner.protocol import Message, Reporter

from . import observe, record
from .record import HOME, Plan

if TYPE_CHECKING:
    from boot import Program

_AGENT = "agent.jar"
_PAGE = 1 << 20

#: What each stage finds in HOME, which is emptied between stages.
_files: Dict[str, bytes] = {}


def _read(path: str, limit: int) -> bytes:
    """Read what tested code could have replaced with anything."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
            return stream.read(limit) if stat.S_ISREG(os.fstat(stream.fileno()).st_mode) else b""
    except OSError:
        return b""


def _build_agent(plan: Plan) -> str:
    """Compile the Java agent with the image's JDK, or return the compiler's complaint."""
    _install(plan)
    classes = HOME + "/classes"
    os.mkdir(classes)
    command = ["javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-Xmx128m", "-nowarn", "-proc:none"]
    command += ["-d", classes, *(f"{HOME}/{name}" for name in _files if name.endswith(".java"))]
    # Later levels concatenate strings through method handles, which a class transformer must not load.
    if not os.path.isdir("/opt/jdk/jre"):
        command += ["-source", "8", "-target", "8"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        return done.stdout.decode("utf-8", "replace") or "javac failed"
    jar = io.BytesIO()
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Manifest-Version: 1.0\nPremain-Class: drydock.probe.Agent\n")
        for name in os.listdir(classes + "/drydock/probe"):
            archive.write(f"{classes}/drydock/probe/{name}", f"drydock/probe/{name}")
    _files[_AGENT] = jar.getvalue()
    return ""


class _Supervisor(supervisor.Supervisor):
    """Adds the request "read", which gives the last stage's log in pages."""

    def __init__(self, setup: Message) -> None:
        super().__init__(setup)
        self._slots, self._unread = 0, b""

    def handle(self, request: Message) -> Message:
        if request["op"] == "compile":
            self._slots = record.slot_count(request["plan"])
            needs_agent = request["language"] == "java" and _AGENT not in _files
            complaint = _build_agent(request["plan"]) if needs_agent else ""
            if complaint:
                return {"event": "end", "output": complaint}
        if request["op"] != "read":
            return super().handle(request)
        self._unread = self._unread or binascii.b2a_base64(zlib.compress(self._log(), 1), newline=False)
        page, self._unread = self._unread[:_PAGE], self._unread[_PAGE:]
        return {**supervisor.SUCCESS, "log": page.decode(), "more": bool(self._unread)}

    def _log(self) -> bytes:
        log, hits = _read(record.LOG, record.MAX_LOG) + b"\n", _read(record.HITS, 2 * self._slots)
        for kind, half in (("rest", hits[: self._slots]), ("load", hits[self._slots :])):
            log += json.dumps([kind, "", record.as_hex(half)]).encode() + b"\n"
        return log


def _java_plan(plan: Plan) -> bytes:
    rows: List[List[object]] = [["test", name] for name in plan.get("tests") or ()]
    rows += [["file", f["path"], *(n for span in f["spans"] for n in span)] for f in plan.get("files") or ()]
    rows += [["site", s["file"], s["start"], s["end"], s["name"]] for s in plan.get("sites") or ()]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows).encode("utf-8", "replace")


def _install(plan: Plan) -> None:
    files = {**_files, "plan.json": json.dumps(plan).encode(), "plan.txt": _java_plan(plan), "log": b""}
    files["hits"] = bytes(2 * record.slot_count(plan) or 2)
    for name, data in files.items():
        os.makedirs(os.path.dirname(f"{HOME}/{name}"), exist_ok=True)
        with open(f"{HOME}/{name}", "wb") as stream:
            stream.write(data)


class _Observing(driver.Driver):
    """Runs the runner's driver with the observers in place. The plan comes with "compile"."""

    def __init__(self, inner: driver.Driver) -> None:
        super().__init__(inner.setup, inner.report)
        self._inner = inner

    def compile(self, request: Message) -> bool:
        plan, java, cases = request["plan"], request["language"] == "java", self.setup["driver"] == "cases"
        _install(plan)
        if java:
            # On the boot class path, every class loader of the project finds the agent.
            agent = f"-Xbootclasspath/a:{HOME}/{_AGENT} -javaagent:{HOME}/{_AGENT}={HOME}"
            os.environ["JAVA_TOOL_OPTIONS"] = f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} {agent}".strip()
        else:
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [HOME + "/site", os.environ.get("PYTHONPATH")]))
        if cases:
            self._adapt_commands(java)
        elif not java:
            observe.begin(plan)
        # A JVM runs ahead of the results that it sends, so it must tell its own tests apart.
        if cases or not java:
            self._mark_tests(plan)
        return self._inner.compile(request)

    def _adapt_commands(self, java: bool) -> None:
        options = self._inner.options
        if java:
            # The names of local variables are not compiled in by default.
            options["compile"] = [options["compile"][0], "-g", *options["compile"][1:]]
        else:
            options["run"] = [options["run"][0], HOME + "/program.py", *options["run"][1:]]

    def _mark_tests(self, plan: Plan) -> None:
        report, marker = self.report, observe.Marker(plan)
        start, result = report.start, report.result

        def starting(test: str) -> None:
            marker.start()
            start(test)

        def ending(test: str, *arguments: object, **named: object) -> None:
            marker.end(test)
            result(test, *arguments, **named)  # type: ignore[arg-type]

        vars(report).update(start=starting, result=ending)

    def test(self, request: Message) -> bool:
        return self._inner.test(request)


def main(program: "Program", arguments: List[str]) -> None:
    for name, text in program.files.items():
        if not name.startswith("drydock_runner/"):
            _files[name] = text.encode()
    load = driver.load

    def load_observing(setup: Message, report: Reporter) -> driver.Driver:
        return _Observing(load(setup, report))

    driver.load = load_observing
    supervisor.main(program, arguments, _Supervisor)
