"""Reads JUnit-style XML reports. The code under test could have written them, so nothing is trusted."""

import os
import re
import stat
from typing import Dict, Iterator, List, Optional, Tuple
from xml.parsers import expat

from ..protocol import FAILED, PASSED, SKIPPED
from .java_names import TestClasses
from .java_project import test_id

MAX_BYTES = 256 << 20
_MAX_DEPTH = 32
_MAX_CASES = 500_000
_MAX_TEXT = 32 << 10
# A test that failed and then passed when the tool ran it again has failed.
_STATUS = {"skipped": SKIPPED, "failure": FAILED, "error": FAILED, "flakyFailure": FAILED, "flakyError": FAILED}
# What the tools call a failure of the class as a whole.
_NO_METHOD = ("", "initializationError", "classMethod", "executionError", "unknown")

Result = Tuple[str, str, str]
"""A test, its status, and a stack trace or the reason for a skip."""


class BadReportError(Exception):
    """The file is no report that a build tool would write."""


class _Reader:
    def __init__(self, classes: TestClasses, report_class: str) -> None:
        self._classes = classes
        self._report_class = report_class
        self.results: List[Result] = []
        self._open: List[str] = []
        self._suite = self._test = self._status = self._text = self._summary = ""
        self._collecting = 0

    def start(self, tag: str, attributes: Dict[str, str]) -> None:
        self._open.append(tag)
        if len(self._open) > _MAX_DEPTH or len(self.results) > _MAX_CASES:
            raise BadReportError("it is too deep or too long")
        if tag == "testsuite":
            self._suite = attributes.get("name", "")
        elif tag == "testcase":
            self._test = self._name(attributes.get("classname") or self._suite, attributes.get("name", ""))
            self._status, self._text, self._summary = PASSED, "", ""
        elif tag in _STATUS and self._open[-2:-1] == ["testcase"] and self._status != FAILED:
            self._status, self._text, self._collecting = _STATUS[tag], "", len(self._open)
            self._summary = ": ".join(attributes[key] for key in ("type", "message") if key in attributes)

    def _name(self, owner: str, name: str) -> str:
        if owner.startswith("junit.framework."):
            return self._suite or owner
        is_whole_class = name in _NO_METHOD or name == owner
        owner = self._classes.owner(owner, name, self._report_class)
        return owner if is_whole_class else test_id(owner, name)

    def text(self, text: str) -> None:
        if self._collecting and len(self._text) < _MAX_TEXT:
            self._text += text

    def end(self, tag: str) -> None:
        if len(self._open) == self._collecting:
            self._collecting = 0
        self._open.pop()
        if tag == "testcase":
            self.results.append((self._test, self._status, (self._text.strip() or self._summary)[:_MAX_TEXT]))


def _refuse(*_: object) -> None:
    raise BadReportError("it has a document type, which could define entities")


def read_report(path: str, classes: Optional[TestClasses] = None) -> List[Result]:
    """Read a report's results. Display names of the given classes are turned back into class names."""
    # Surefire names a report TEST-CLASS.xml, or TEST-CLASS-SUFFIX.xml.
    named = re.fullmatch(r"TEST-([^-]+).*\.xml", os.path.basename(path))
    reader = _Reader(classes or TestClasses([]), named.group(1) if named else "")
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = reader.text, _refuse
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
            status = os.fstat(stream.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
                raise BadReportError("it is no plain file, or too large")
            parser.Parse(stream.read(status.st_size), True)
    except (OSError, ValueError, LookupError, expat.ExpatError) as error:
        raise BadReportError(str(error)) from error
    return reader.results


def find_reports(root: str, folders: Tuple[str, ...]) -> Iterator[str]:
    """The reports under root that lie directly in a folder with one of these names, oldest first."""
    found = []
    for parent, _, names in os.walk(root):
        if os.path.basename(parent) in folders:
            found += [f"{parent}/{name}" for name in names if name.startswith("TEST-") and name.endswith(".xml")]
    return iter(sorted(found, key=lambda path: (os.lstat(path).st_mtime_ns, path)))
