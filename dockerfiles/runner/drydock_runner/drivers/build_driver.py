"""Builds and tests a Java project with its own tool, offline and in full."""

import os
import re
import shutil
import subprocess
import sys
from hashlib import sha256
from typing import Callable, Dict, Iterator, List, Tuple

from ..driver import Driver
from ..protocol import FAILED, SKIPPED, WORK, Message, Reporter, Selection
from ..worker import set_inspectable
from .build_tools import REPORTS, TOOLS, Choice, Tool
from .java_project import Project, heap_option, limit_of, read, relative
from .java_reports import BadReportError, find_reports, read_report

_MAX_LINE = 64 << 10
_MAX_COMPILER_LINES = 20_000
_PREFIX = re.compile(r"^(\[ERROR\] |\s*\[javac\] )")
_ERROR = re.compile(r"(\S.*?\.java):(?:\[(\d+)(?:,\d+)?\] (?:error: )?|(\d+): error: )(.*)")
_DETAIL = re.compile(r"\s+(symbol|location|required|found|reason|method|constructor)\b|\s+\(")
_COMPILING = re.compile(r"Compiling \d+ source|^> Task \S*:compile\w*$")


def diagnostics(lines: List[str]) -> List[Tuple[str, int, str]]:
    """javac's errors as Maven, Gradle and Ant print them, each once."""
    found: List[Tuple[str, int, str]] = []
    more = False
    for line in lines:
        text = _PREFIX.sub("", line)
        error = None if line.startswith(("[WARNING]", "[INFO]")) else _ERROR.match(text.lstrip())
        if error:
            found.append((relative(error.group(1)), int(error.group(2) or error.group(3)), error.group(4)))
        elif more and _DETAIL.match(text):
            found[-1] = (found[-1][0], found[-1][1], f"{found[-1][2]}\n{text}")
        more = bool(error) or more and text.startswith((" ", "\t"))
    first: Dict[Tuple[str, int, str], Tuple[str, int, str]] = {}
    for file, number, message in found:
        first.setdefault((file, number, message.partition("\n")[0]), (file, number, message))
    return list(first.values())


class BuildDriver(Driver):
    def __init__(self, setup: Message, report: Reporter) -> None:
        super().__init__(setup, report)
        # This process holds the token that makes a result count.
        set_inspectable(False)
        self._project = Project()
        self._recompiled = False
        self._limit = ""

    def _run(self, command: str, env: Dict[str, str], see: Callable[[str], None]) -> int:
        """Run a command, showing it its output line by line, and return its status."""
        options = f"{heap_option()} -XX:-UsePerfData {os.environ.get('JAVA_TOOL_OPTIONS', '')}"
        env = {**os.environ, **env, "JAVA_TOOL_OPTIONS": options}
        # A daemon that the command leaves behind may keep the pipe open.
        end = os.urandom(12).hex()
        script = f'bash -c "$0"; printf "\\n{end} %d\\n" $?'
        process = subprocess.Popen(
            ["bash", "-c", script, command], env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert process.stdout is not None
        for data in iter(lambda: process.stdout and process.stdout.readline(_MAX_LINE), b""):
            line = re.sub(r"\x1b\[[\d;]*m", "", (data or b"").decode("utf-8", "replace")).rstrip("\r\n")
            if line.startswith(end):
                return process.wait() or int(line.split()[1])
            if not line.startswith(("Picked up JAVA_TOOL_OPTIONS", "drydock-start ")):
                sys.stdout.buffer.write(line.encode() + b"\n")
                sys.stdout.buffer.flush()
            see(line)
        return process.wait() or 1

    def compile(self, request: Message) -> bool:
        # The image's classes are not in the tree, so every build is a full one.
        for path in self._project.made:
            if os.path.lexists(f"{WORK}/{path}"):
                os.unlink(f"{WORK}/{path}")
        lines: List[str] = []
        status = self._run(
            self._project.commands["compile"],
            {},
            lambda line: lines.append(line) if len(lines) < _MAX_COMPILER_LINES else None,
        )
        for found in diagnostics(lines) if status else ():
            self.report.diagnostic(*found)
        return status == 0

    def test(self, request: Message) -> bool:
        selection, tool = Selection(request), TOOLS[self._project.tool](self._project)
        choice = self._choose(request, selection)
        if choice == {}:
            return True
        shutil.rmtree(REPORTS, ignore_errors=True)
        os.mkdir(REPORTS)
        for stale in find_reports(*tool.reports):
            os.unlink(stale)
        before = dict(self._test_files()) if request.get("guard") else {}

        def see(line: str) -> None:
            self._recompiled = self._recompiled or bool(_COMPILING.search(line))
            self._limit = self._limit or limit_of(line[max(line.find("java."), 0) :])
            if tool.see(line):
                self.report.start(tool.running)

        env: Dict[str, str] = {}
        status = self._run(tool.prepare(choice, env), env, see)
        died = tool.crashed or not tool.ended
        ok, failures = self._report(tool, selection, died)
        if died:
            self._die(tool, status)
        if request.get("guard"):
            self.report.touched(self._touched(before))
        if tool.failures and not failures:
            print("The build tool says that tests failed, but its reports have no failure.")
        return ok and status == 0 and (failures or not tool.failures)

    def _choose(self, request: Message, selection: Selection) -> Choice:
        """Tools can be told only what to run, and reliably only by class.

        So tests that were left out do run, and are ignored, unless they hang or crash.
        """
        project, whole = self._project, bool(request.get("whole"))
        if whole and not selection.skip and project.tool:
            return None
        broken = {name.partition("::")[0] for name in selection.skip}
        last = (request.get("skip") or [""])[-1]
        if selection.names is None and "::" in last:
            self._project.report(
                self.report, last.partition("::")[0], SKIPPED, f"it has a test that hangs or crashes, {last}"
            )
        methods: Dict[str, List[str]] = {name: [] for name in broken}
        for test in selection.names or ():
            owner, _, method = test.partition("[")[0].partition("::")
            if owner in broken and method and test in selection and method not in methods[owner]:
                methods[owner].append(method)
        classes = [
            name for index in range(len(project.suites)) for name in project.classes_to_run(index, selection, whole)
        ]
        if not project.suites:
            classes = [test.partition("::")[0] for test in selection.names or ()]
        return {name: methods.get(name, []) for name in classes if name not in broken or methods[name]}

    def _report(self, tool: Tool, selection: Selection, died: bool) -> Tuple[bool, bool]:
        """Relay the selected results. Say whether all is well with them, and whether any test failed."""
        ok, failures = True, False
        for path in find_reports(*tool.reports):
            try:
                results = read_report(path, tool.classes)
            except BadReportError as error:
                print(f"The report {relative(path)} is unusable: {error}")
                ok = False
                continue
            for test, status, text in results:
                failures = failures or status == FAILED
                # What a dying JVM's test left behind says nothing of it.
                if selection.reaches(test) and not (died and test == tool.running):
                    self._project.report(self.report, test, status, text)
                    ok = ok and status != FAILED
        return ok, failures

    def _die(self, tool: Tool, status: int) -> None:
        """End as a test process does that exits or crashes, so that the running test is blamed."""
        if tool.running and self._limit:
            self.report.result(tool.running, FAILED, f"it hit the limit on {self._limit}", limit=self._limit)
        if tool.running:
            self.report.start(tool.running)
        sys.stdout.flush()
        os._exit(status or int(tool.crashed))

    def _test_files(self) -> Iterator[Tuple[str, Tuple[bytes, int]]]:
        """The compiled tests and their resources, each with a checksum and its time of change."""
        for folder in (folder for suite in self._project.suites for folder in suite["outputs"]):
            for parent, _, names in os.walk(folder):
                for path in filter(os.path.isfile, (f"{parent}/{name}" for name in names)):
                    yield relative(path), (sha256(read(path) or b"").digest(), os.lstat(path).st_ctime_ns)

    def _touched(self, before: Dict[str, Tuple[bytes, int]]) -> List[str]:
        """The tool copies resources again, and may compile again, but to the same effect."""
        after, names = dict(self._test_files()), []
        for path in sorted(before.keys() | after.keys()):
            old, new, is_class = before.get(path), after.get(path), path.endswith(".class")
            if old and (not new or old[0] != new[0]) or is_class and old != new and not self._recompiled:
                names.append("the compiled " + path)
        return names


create = BuildDriver
