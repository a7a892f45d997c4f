"""Runs tests with the standard library's unittest, in process."""

import fnmatch
import importlib
import os
import sys
import traceback
import unittest
from typing import Any, Dict, Iterator, List, Optional, Tuple

from ..protocol import FAILED, PASSED, SKIPPED, WORK, Message, Selection
from .python import PythonDriver, describe, limit_of
from .tree_paths import in_tree

_PATTERNS = ["test*.py"]


def flatten(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestSuite):
        for member in suite:
            yield from flatten(member)
    else:
        yield suite


def _module_name(file: str) -> str:
    """The name that a file is imported by, from the deepest root that holds it."""
    path = f"{WORK}/{file}"
    roots = [root for root in sys.path if in_tree(root) and path.startswith(root + "/")]
    return path[len(max(roots, key=len, default=WORK)) + 1 : -len(".py")].replace("/", ".")


def _method(test: Any) -> Any:
    return getattr(test, getattr(test, "_testMethodName", ""), None)


def _aliases(driver: PythonDriver, test: Any) -> List[str]:
    """What unittest prints for a test: its name and then, on the line with the result, its docstring's first line."""
    if not driver.options.get("aliases"):
        return []
    return [name.strip() for name in (str(test), test.shortDescription()) if name]


class _Result(unittest.TestResult):
    """Reports each test when it stops, and keeps the errors of class and module fixtures."""

    def __init__(self, driver: PythonDriver, names: Dict[int, str], failfast: bool) -> None:
        super().__init__()
        self._driver, self._failfast = driver, failfast
        self.pending = dict(names)
        self._state: Tuple[str, str, str] = (SKIPPED, "", "")
        self._limit = ""
        self.fixtures: Dict[str, Tuple[str, str, str]] = {}

    def startTest(self, test: Any) -> None:
        self._state, self._limit = (SKIPPED, "", ""), ""
        if id(test) in self.pending:
            self._driver.report.start(self.pending[id(test)])
            self._driver.inspect_test(self.pending[id(test)], _method(test))

    def stopTest(self, test: Any) -> None:
        name = self.pending.pop(id(test), None)
        if name is None:
            return
        if self._driver.guard:
            self._driver.guard.test_ran(name, test, getattr(test, "_dt_test", None))
        status, message, trace = self._state
        line = getattr(getattr(_method(test), "__code__", None), "co_firstlineno", 0)
        file = name.partition("::")[0]
        self._driver.report.result(name, status, message, trace, file, line, self._limit, _aliases(self._driver, test))
        if status != PASSED:
            print(f"{status} {name}\n{trace}", end="", file=sys.__stderr__)
        if status == FAILED and self._failfast:
            self.stop()

    def _set(self, test: Any, state: Tuple[str, str, str]) -> None:
        if not isinstance(test, unittest.TestCase):
            # Its description reads "setUpClass (package.module.Class)".
            self.fixtures[str(test).partition("(")[2].rstrip(")")] = state
        elif self._state[0] != FAILED:
            self._state = state

    def addSuccess(self, test: Any) -> None:
        self._set(test, (PASSED, "", ""))

    def addError(self, test: Any, err: Any) -> None:
        super().addError(test, err)
        self._limit = self._limit or limit_of(err[1])
        self._set(test, (FAILED, describe(err[1]), self.errors[-1][1]))

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is None:
            self.addSuccess(test)
        else:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        # A test with a skipped subtest has passed if its others have, as under pytest.
        if type(test).__name__ != "_SubTest" or self._state[0] != PASSED:
            self._set(test, (SKIPPED, reason, ""))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._set(test, (SKIPPED, "expected to fail", ""))

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._set(test, (SKIPPED, "expected to fail", ""))


def short_name(test: Any) -> str:
    """A test's name within its file."""
    if type(test).id is unittest.TestCase.id:
        return f"{type(test).__name__}::{test._testMethodName}"
    return str(test.id())


def run_suite(driver: PythonDriver, tests: List[Tuple[str, Any]], failfast: bool) -> unittest.TestResult:
    """Run tests, given with their names. One that a fixture kept from running gets that fixture's result."""
    result = _Result(driver, {id(test): name for name, test in tests}, failfast)
    driver.report.planned(len(tests))
    unittest.TestSuite(test for _, test in tests).run(result)
    for name, test in tests:
        owner = type(test).__module__
        state = result.fixtures.get(f"{owner}.{type(test).__qualname__}")
        state = state or result.fixtures.get(owner)
        if state and id(test) in result.pending:
            driver.report.result(name, *state, file=name.partition("::")[0], aliases=_aliases(driver, test))
    return result


class UnittestDriver(PythonDriver):
    def run(self, request: Message) -> bool:
        selection, failfast = Selection(request), bool(request.get("failfast"))
        sys.argv = ["python -m unittest"]
        tests: List[Tuple[str, Any]] = []
        ok = True
        for file in self._files(selection, bool(request.get("whole"))):
            found = self._load(file, selection)
            ok = ok and found is not None
            tests += [(name, test) for name, test in found or () if name in selection]
        tests.sort(key=lambda pair: selection.rank(pair[0]))
        if failfast and not ok:
            return False
        return not run_suite(self, tests, failfast).errors and ok

    def _files(self, selection: Selection, whole: bool) -> List[str]:
        named = None if whole else selection.files()
        patterns = _PATTERNS + (self.options.get("patterns") or [])
        files = []
        for target in named or self.setup.get("targets") or ["."]:
            if os.path.isfile(target):
                files.append(target)
            for folder, _, names in sorted(os.walk(target)):
                for name in sorted(names):
                    if any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
                        files.append(os.path.normpath(f"{folder}/{name}"))
        return [file for file in dict.fromkeys(files) if file not in selection.skip]

    def _load(self, file: str, selection: Selection) -> Optional[List[Tuple[str, Any]]]:
        """A file's tests by name, or None if a file that was asked for cannot be loaded."""
        self.report.start(file)
        folder = os.path.dirname(f"{WORK}/{file}")
        if not os.path.exists(f"{folder}/__init__.py") and folder not in sys.path:
            # As under `unittest discover -s FOLDER`, such tests import their neighbours by name.
            sys.path.append(folder)
        try:
            module = importlib.import_module(_module_name(file))
            suite = unittest.TestLoader().loadTestsFromModule(module)
        except unittest.SkipTest as skip:
            if selection.reaches(file):
                self.report.result(file, SKIPPED, str(skip), file=file)
            return []
        except (Exception, SystemExit) as error:
            if not selection.reaches(file):
                return []
            self.report.result(file, FAILED, describe(error), traceback.format_exc(), file)
            return None
        return [(f"{file}::{short_name(test)}", test) for test in flatten(suite)]


create = UnittestDriver
