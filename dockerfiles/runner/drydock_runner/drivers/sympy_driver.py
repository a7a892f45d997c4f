"""Runs tests with SymPy's own runner, as its bin/test does, in process."""

import importlib
import os
import traceback
from typing import Any

from ..protocol import EVERYTHING, FAILED, PASSED, SKIPPED, Message, Selection
from .python import PythonDriver, describe, limit_of
from .tree_paths import relative


class _Listener:
    """Takes the place of the runner's reporter, which would only print."""

    def __init__(self, driver: PythonDriver, request: Message) -> None:
        self._driver, self._report = driver, driver.report
        self.selection, self._failfast = Selection(request), bool(request.get("failfast"))
        self.file = self._test = ""
        self.ok = True
        self.slow_test_functions: Any = []
        self.fast_test_functions: Any = []

    def wants(self, function: Any) -> bool:
        return f"{self.file}::{function.__name__}" in self.selection

    @property
    def has_stopped(self) -> bool:
        return self._failfast and not self.ok

    def begin(self, name: str) -> None:
        self._test = name
        self._report.start(name)

    def _end(self, status: str, message: str = "", trace: str = "", limit: str = "") -> None:
        aliases = self._test.split("::")[1:]
        self._report.result(self._test, status, message, trace, self.file, limit=limit, aliases=aliases)

    def entering_test(self, function: Any) -> None:
        if self.has_stopped:
            raise _StopError
        self.begin(f"{self.file}::{function.__name__}")

    def test_pass(self, *ignored: Any) -> None:
        self._end(PASSED)

    def test_skip(self, reason: Any = "") -> None:
        self._end(SKIPPED, str(reason))

    def test_xfail(self, *ignored: Any) -> None:
        self._end(SKIPPED, "expected to fail")

    test_xpass = test_xfail

    def test_fail(self, error: Any) -> None:
        self.ok = False
        self._end(FAILED, describe(error[1]), "".join(traceback.format_exception(*error)), limit_of(error[1]))

    test_exception = test_fail

    def import_error(self, file: str, error: Any) -> None:
        self.test_fail(error)

    def __getattr__(self, name: str) -> Any:
        """All else that the runner tells its reporter is about the layout of the output."""
        return lambda *arguments, **options: True


class _StopError(Exception):
    """Ends a run at its first failure."""


def _load_runner() -> Any:
    package = "testing" if os.path.exists("sympy/testing/runtests.py") else "utilities"
    return importlib.import_module(f"sympy.{package}.runtests")


class SympyDriver(PythonDriver):
    def run(self, request: Message) -> bool:
        listener = _Listener(self, request)
        listener.begin(EVERYTHING)
        try:
            self._run_with(_load_runner(), listener)
        except _StopError:
            pass
        except Exception as error:
            listener.test_fail((type(error), error, error.__traceback__))
        return listener.ok

    def _run_with(self, runner: Any, listener: _Listener) -> None:
        """The runner's own function chooses the files, and which warnings are errors."""
        test_file = runner.SymPyTests.test_file

        def test_selected_file(tests: Any, path: str, *arguments: Any, **options: Any) -> None:
            listener.file = relative(path)
            if listener.selection.reaches(listener.file) and not listener.has_stopped:
                listener.begin(listener.file)
                test_file(tests, path, *arguments, **options)

        runner.PyTestReporter = lambda **options: listener
        runner.SymPyTests.test_file = test_selected_file
        runner.SymPyTests.matches = lambda tests, function: listener.wants(function)
        runner._test(*(listener.selection.files() or self.setup.get("targets") or ()), seed=0)


create = SympyDriver
