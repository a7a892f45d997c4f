"""What the image's build recorded of a Java project, and what both Java drivers make of results."""

import json
import os
import re
from typing import Dict, List, Optional

from ..protocol import FAILED, WORK, Message, Reporter, Selection

JAVA = "/opt/java"
CLASSES = JAVA + "/classes"
"""Mirrors the tree, with the class files that the image was built with."""

_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_FRAMEWORK_FRAMES = (
    "org.junit.", "junit.framework.", "org.testng.", "org.apache.maven.", "org.apache.tools.ant.", "org.gradle.",
    "worker.org.gradle.", "drydock.", "sun.reflect.", "jdk.internal.reflect.", "java.lang.reflect.",
    "jdk.proxy", "com.sun.proxy.",
)  # fmt: skip
# Build tools turn these into one another.
_ASSERTIONS = ("AssertionError", "AssertionFailedError", "ComparisonFailure", "ArrayComparisonFailure")
# A TestNG method with a data provider: method[NUMBER](ARGUMENTS) and method[ARGUMENTS](NUMBER).
_GRADLE_TESTNG = re.compile(r"([\w$]+)\[(\d+)\]\(.*\)", re.DOTALL)
_SUREFIRE_TESTNG = re.compile(r"([\w$]+)\[.*\]\((\d+)\)", re.DOTALL)


class Project:
    """The record that the tree's step wrote.

    A unit is one run of javac: "sources" (folders), "output", "classpath", "options", and
    "classes", the names that each source file gave. It is "direct" if nothing but javac with
    those options is needed, and "filtered" if it leaves some of its folders' files out.

    A suite is one JVM's tests: "dir", "outputs" (its test classes), "classpath", "frameworks"
    (jars), "arguments", "env", "assertions", "isolated" (a class loader for each test class)
    and, for a layout, "tests".
    """

    def __init__(self) -> None:
        with open(JAVA + "/project.json", "rb") as stream:
            record = json.load(stream)
        self.tool: str = record["tool"]
        self.commands: Dict[str, str] = {name: record[name] for name in ("compile", "test")}
        self.units: List[Message] = record["units"]
        self.suites: List[Message] = record["suites"]
        #: The files that the build left in the tree, and the resources that they are copies of.
        self.made: List[str] = record["made"]
        self.copies: Dict[str, List[str]] = record["copies"]
        #: Why tests cannot be run without the build tool, if so.
        self.problem: str = record["problem"]
        self._tests = [self._test_sources(suite) for suite in self.suites]

    def _test_sources(self, suite: Message) -> Dict[str, str]:
        units = [unit for unit in self.units if unit["output"] in suite["outputs"]]
        return {
            name.replace("/", "."): source
            for unit in units
            for source, names in unit["classes"].items()
            for name in names
        }

    def classes_to_run(self, suite: int, selection: Selection, whole: bool) -> List[str]:
        """The classes of a suite that a framework must be given for the selected tests to run."""
        own, listed = self._tests[suite], self.suites[suite].get("tests")
        if selection.names is None:
            usual = (name for name in sorted(own) if re.search(r"(^|\.)Test[^.$]*$|^[^$]*Test(s|Case)?$", name))
            return [name for name in (usual if listed is None else listed) if name not in selection.skip]
        classes = dict.fromkeys(name.partition("::")[0] for name in selection.names if name not in selection.skip)
        if listed is None:
            # Kotlin and Groovy tests have no Java source.
            folders = [image_copy(folder) for folder in self.suites[suite]["outputs"]]
            return [
                c
                for c in classes
                if c in own or any(os.path.exists(f"{f}/{c.replace('.', '/')}.class") for f in folders)
            ]
        if not whole:
            return list(classes)
        # A class that is not listed is run by one that gathers others, which can be any.
        gathered = not set(listed).issuperset(classes)
        return [name for name in listed if name in classes or gathered and name not in selection.skip]

    def report(self, report: Reporter, test: str, status: str, text: str) -> None:
        """Report a result. The text is a failure's stack trace, or the reason for a skip."""
        name = test.partition("::")[0]
        file = next((own[name] for own in self._tests if name in own), "")
        if status != FAILED:
            return report.result(test, status, text.strip(), file=file)
        lines = [line for line in text.strip().splitlines() if not _is_framework_frame(line)]
        trace = "\n".join(lines)
        found = re.search(rf"\({re.escape(os.path.basename(file))}:(\d{{1,9}})\)", trace) if file else None
        report.result(test, status, _message(lines), trace, file, int(found.group(1)) if found else 0, limit_of(trace))


def _is_framework_frame(line: str) -> bool:
    return line.startswith("\tat ") and line[4:].partition("(")[0].rpartition("/")[2].startswith(_FRAMEWORK_FRAMES)


def _message(trace: List[str]) -> str:
    """One line that is the same whichever tool ran the test."""
    head = []
    for line in trace[:5]:
        if line.startswith("\tat "):
            break
        head.append(line)
    text = " ".join(" ".join(head).split())
    kind, _, detail = text.partition(":")
    if kind.rpartition(".")[2] in _ASSERTIONS:
        return detail.strip() if detail.strip() not in ("", "null") else "an assertion failed"
    return text


def limit_of(trace: str) -> str:
    """The limit that a stack trace says was reached, if any."""
    for line in trace.splitlines():
        thrown = line.partition("Caused by: ")[2] or line
        if thrown.startswith("java.lang.OutOfMemoryError"):
            return "processes" if "native thread" in thrown else "memory"
        if thrown.startswith(("java.io.", "java.nio.")) and "No space left on device" in thrown:
            return "disk"
    return ""


def test_id(class_name: str, name: str) -> str:
    """Leave out JUnit 5's parameter types, as the kit's Run.testId does: m(int)[1] is m[1].

    Leave out TestNG's arguments too, whose text can differ from run to run, as Object@3a0baae5 does.
    """
    testng = _GRADLE_TESTNG.fullmatch(name) or _SUREFIRE_TESTNG.fullmatch(name)
    if testng:
        name = "{}[{}]".format(*testng.groups())
    name = re.sub(r"^([\w$]*)(\([^)]*\)|\{[^}]*\})", r"\1", name)
    return class_name + "::" + re.sub(r"[\x00-\x1f]", " ", name)


def relative(path: str) -> str:
    return path[len(WORK) + 1 :] if path.startswith(WORK + "/") else path


def image_copy(path: str) -> str:
    """Where the image keeps the classes of a folder in the tree."""
    return CLASSES + path[len(WORK) :]


def heap_option() -> str:
    """Half of the container's memory. An old JVM would go by the host's."""
    memory = int(os.environ.get("SANDBOX_MEMORY") or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _MEMORY_LIMITS:
        limit = read(path)
        if limit and limit.strip().isdigit():
            memory = min(memory, int(limit))
    return f"-Xmx{max(memory >> 21, 32)}m"


def read(path: str) -> Optional[bytes]:
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except OSError:
        return None
