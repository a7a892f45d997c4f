"""How Maven, Gradle and Ant are told which tests to run, and how each says that it ran them all."""

import json
import os
import re
import shlex
from typing import Dict, List, Optional, Set, Tuple
from xml.sax.saxutils import quoteattr

from ..protocol import TMP, WORK
from .java_names import TestClasses, top_level
from .java_project import Project, image_copy, test_id

REPORTS = TMP + "/drydock-reports"

Choice = Optional[Dict[str, List[str]]]
"""The classes to run, each with its methods or with none for all. None is the tool's own choice."""


class Tool:
    """Runs a project's suite once. It is shown each line that the run prints."""

    #: The folder to search for reports, and the names of the folders that hold them.
    reports: Tuple[str, Tuple[str, ...]] = (REPORTS, (os.path.basename(REPORTS),))
    _start = re.compile(r"drydock-start (?:(.*)\()?([\w.$]+)\)?$")
    _crash = re.compile("(?!)")
    _failures = re.compile("(?!)")
    _end = re.compile("(?!)")

    def __init__(self, project: Project) -> None:
        self.project = project
        #: The classes that the tool may call by their display names.
        self.classes = TestClasses([])
        self.running = ""
        #: Whether the tool said that a test JVM died, that tests failed, and that it came to its end.
        self.crashed = self.failures = self.ended = False

    def prepare(self, choice: Choice, env: Dict[str, str]) -> str:
        """Return the command, and add to its environment."""
        raise NotImplementedError

    def see(self, line: str) -> bool:
        """Take note of a line, and say whether it announces the test that is now `running`."""
        self.crashed = self.crashed or bool(self._crash.search(line))
        self.failures = self.failures or bool(self._failures.search(line))
        self.ended = self.ended or bool(self._end.search(line))
        started = self._announced(line)
        if not started or self.crashed or started.startswith("junit.framework."):
            return False
        self.running = started
        return True

    def _announced(self, line: str) -> str:
        """The test or class that a line says is starting, if any."""
        started = self._start.match(line)
        if not started:
            return ""
        method, owner = started.groups()
        return test_id(owner, method) if method else owner


class Maven(Tool):
    reports = (WORK, ("surefire-reports", "failsafe-reports"))
    _start = re.compile(r"(?:\[INFO\] )?Running (.+)$")
    _crash = re.compile(
        r"forked VM terminated without|There was an error in the forked process|timeout or other error in the fork"
    )
    _failures = re.compile(r"There are test failures")
    _end = re.compile(r"BUILD (SUCCESS|FAILURE)")

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.classes = TestClasses(image_copy(folder) for suite in project.suites for folder in suite["outputs"])
        self._chosen: Set[str] = set()
        self._started: Set[str] = set()

    def _announced(self, line: str) -> str:
        started = self._start.match(line)
        if not started:
            return ""
        name = started.group(1)
        if name not in self.classes:
            name = self._next_displayed_as(name) or name
        if not re.fullmatch(r"[\w.$]+", name):
            return ""
        self._started.add(name)
        return name

    def _next_displayed_as(self, text: str) -> str:
        """Of the classes with a display name, the one that is the most likely to start now."""

        def unlikeliness(name: str) -> Tuple[bool, bool, bool, int]:
            outer = name.rpartition("$")[0]
            # A nested class starts while the class around it is running, and the innermost such comes first.
            out_of_turn = bool(outer) and not f"{self.running}$".startswith(f"{outer}$")
            return name in self._started, top_level(name) not in self._chosen, out_of_turn, -name.count("$")

        return min(self.classes.displayed_as(text), key=unlikeliness, default="")

    def prepare(self, choice: Choice, env: Dict[str, str]) -> str:
        self._chosen = {top_level(name) for name in choice or ()}
        # A failing test must not keep later modules from running.
        options = ["-Dmaven.test.failure.ignore=true", "-Dsurefire.rerunFailingTestsCount=0", "-DtrimStackTrace=false"]
        if choice is not None:
            names: Dict[str, List[str]] = {top_level(name): [] for name in choice}
            names.update(choice)
            options.append(
                "-Dtest=" + ",".join(name + ("#" + "+".join(own) if own else "") for name, own in names.items())
            )
            options += ["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]
        env["DRYDOCK_OPTIONS"] = "\n".join(options)
        command = self.project.commands["test"]
        self.ended = bool(re.search(r"\s(-q|--quiet)\b", command))
        return command


class Gradle(Tool):
    _crash = re.compile(
        r"Gradle Test Executor \d+' finished with non-zero|Could not complete execution for Gradle Test|"
        r"daemon disappeared"
    )
    _failures = re.compile(r"There were failing tests")

    def prepare(self, choice: Choice, env: Dict[str, str]) -> str:
        env["DRYDOCK_REPORTS"] = REPORTS
        if choice is not None:
            with open(REPORTS + "/selection.json", "w") as stream:
                json.dump(
                    [name + suffix for name, own in choice.items() for suffix in [f".{m}" for m in own] or [""]], stream
                )
        # Tests run in another process, so they cannot choose Gradle's exit status.
        self.ended = True
        return self.project.commands["test"]


class Ant(Tool):
    """Runs a layout's tests in Ant's own JVM."""

    def prepare(self, choice: Choice, env: Dict[str, str]) -> str:
        suite = self.project.suites[0]
        # A test can end that JVM with status 0, but then this is never printed.
        token = os.urandom(12).hex()
        self._end, self._failures = re.compile(token), re.compile(token + " true")
        tests = [
            f"<test name={quoteattr(name)} todir='{REPORTS}'"
            + (f" methods={quoteattr(','.join(own))}/>" if own else "/>")
            for name, own in (choice or {name: [] for name in suite["tests"]}).items()
        ]
        classpath = ":".join(entry for entry in suite["classpath"] if entry not in suite["frameworks"])
        with open(REPORTS + "/tests.xml", "w", encoding="utf-8") as stream:
            stream.write(
                f"<project default='test' basedir='{WORK}'><target name='test'>"
                # With Ant's runtime, a JUnit jar that holds Hamcrest would give the tests a second copy of it.
                "<junit fork='no' includeantruntime='no' filtertrace='no' failureproperty='failed' printsummary='yes'>"
                f"<classpath path={quoteattr(classpath)}/>"
                "<formatter type='xml'/><formatter classname='drydock.AntProgress' usefile='false'/>"
                f"{''.join(tests)}</junit><property name='failed' value='false'/>"
                f"<echo>end of run {token} ${{failed}}</echo></target></project>"
            )
        env["CLASSPATH"] = ":".join(suite["frameworks"])
        return f"ant -f {shlex.quote(REPORTS)}/tests.xml"


TOOLS = {"maven": Maven, "gradle": Gradle, "": Ant}
