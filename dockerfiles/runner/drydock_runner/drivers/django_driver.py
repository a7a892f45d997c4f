"""Runs a Django project's tests through its own script, such as manage.py or runtests.py, in process."""

import os
import re
import runpy
import sys
import traceback
import unittest
from typing import Any, List, Optional, Tuple

from ..protocol import EVERYTHING, FAILED, SKIPPED, Message, Selection
from .python import PythonDriver, describe
from .tree_paths import in_tree, relative
from .unittest_driver import flatten, run_suite, short_name


def _file_of_module(name: str) -> str:
    """The file of a module that could not be imported."""
    for root in filter(in_tree, map(os.path.abspath, sys.path)):
        stem = os.path.join(root, *name.split("."))
        for path in (stem + ".py", stem):
            if os.path.exists(path):
                return relative(path)
    return EVERYTHING


def _name(test: Any) -> str:
    doctest = getattr(test, "_dt_test", None)
    file = doctest.filename if doctest else getattr(sys.modules[type(test).__module__], "__file__", "")
    return f"{relative(os.path.abspath(file))}::{short_name(test)}"


class DjangoDriver(PythonDriver):
    """The script sets Django up as it likes. Its test runner then gets our choice of tests, and our result."""

    def run(self, request: Message) -> bool:
        try:
            from django.test.runner import DiscoverRunner  # type: ignore[import-not-found]
        except ImportError as error:
            self.report.result(EVERYTHING, FAILED, describe(error), traceback.format_exc())
            return False

        self._selection, self._failfast = Selection(request), bool(request.get("failfast"))
        self._tests: List[Tuple[str, Any]] = []
        self._loaded = True
        self._passed: Optional[bool] = None
        run_tests = DiscoverRunner.run_tests

        def run_ours(runner: Any, *arguments: Any, **named: Any) -> Any:
            build_suite = runner.build_suite
            runner.parallel, runner.interactive = 1, False
            runner.build_suite = lambda *a, **k: self._select(build_suite(*a, **k))
            runner.run_suite = self._run_suite
            return run_tests(runner, *arguments, **named)

        DiscoverRunner.run_tests = run_ours
        try:
            self._run_script([*self.options["command"], *self._labels()])
        except SystemExit as ending:
            if ending.code and self._passed is None:
                self.report.result(EVERYTHING, FAILED, f"the script ended before any test, with {ending.code!r}")
        except Exception as error:
            self.report.result(EVERYTHING, FAILED, describe(error), traceback.format_exc())
            return False
        return self._loaded and bool(self._passed)

    def _labels(self) -> List[str]:
        """The modules to load, for a script that takes them by their names from its own folder."""
        if not self.options.get("labels"):
            return []
        folder = os.path.dirname(self.options["command"][0]) or "."
        files = self._selection.files() or self.setup.get("targets") or []
        wanted = [file for file in files if file not in self._selection.skip]
        modules = [os.path.splitext(os.path.relpath(file, folder))[0] for file in wanted]
        return [module.replace("/", ".") for module in modules if not module.startswith(".")]

    def _run_script(self, command: List[str]) -> None:
        self.report.start(EVERYTHING)
        sys.argv = list(command)
        if command[0] == "django":
            runpy.run_module("django", run_name="__main__", alter_sys=True)
            return
        folder = os.path.dirname(os.path.abspath(command[0]))
        sys.path.insert(0, folder)
        # With no label, manage.py finds the tests under the folder that it is run in.
        if os.path.basename(command[0]) == "manage.py" and len(command) == 2:
            sys.argv.append(folder)
        runpy.run_path(os.path.abspath(command[0]), run_name="__main__")

    def _select(self, suite: Any) -> unittest.TestSuite:
        """Keep the selected tests in Django's order, on which the state of the database depends."""
        self._tests = []
        for test in flatten(suite):
            if type(test).__module__ == "unittest.loader":
                self._report_unloaded(test)
            elif _name(test) in self._selection:
                self._tests.append((_name(test), test))
        if self._failfast and not self._loaded:
            self._tests = []
        return unittest.TestSuite(test for _, test in self._tests)

    def _report_unloaded(self, stand_in: Any) -> None:
        """Report the test that unittest puts in the place of a module that failed to load, or was skipped."""
        error = getattr(stand_in, "_exception", None)
        named = re.match(r"Failed to import test module: (\S+)", str(error))
        file = _file_of_module(named.group(1) if named else stand_in._testMethodName)
        if not self._selection.reaches(file):
            return
        if error is None:
            self.report.result(file, SKIPPED, "its module is skipped", file=file)
            return
        self.report.result(file, FAILED, str(error).strip().rpartition("\n")[2], str(error), file)
        self._loaded = False

    def _run_suite(self, suite: Any, **ignored: Any) -> unittest.TestResult:
        result = run_suite(self, self._tests, self._failfast)
        self._passed = self._passed is not False and not result.errors
        return result


create = DjangoDriver
