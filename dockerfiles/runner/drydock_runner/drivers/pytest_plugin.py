"""The pytest plugin that selects the tests and reports each. It works from pytest 3.0 on."""

import os
import sys
import traceback
from typing import Any, Dict, Iterator, List, Optional, Tuple

import pytest

from ..protocol import EVERYTHING, FAILED, PASSED, PRISTINE, SKIPPED, Message, Selection
from .pytest_guard import GuardPlugin
from .python import PythonDriver, describe, limit_of
from .tree_paths import in_tree, relative

# Plugins that measure, shuffle tests, repeat them until they pass or run them in other processes
# stay loaded, for their marks, hooks and fixtures. Each is known by where it stores an option, and
# is quietened by these arguments.
_QUIETENING = {
    "no_cov": ["--no-cov"],
    "numprocesses": ["-n0", "--dist=no"],
    "reruns": ["--reruns=0"],
    "randomly_reorganize": ["--randomly-dont-reorganize", "--randomly-seed=0"],
    "random_order_bucket": ["--random-order-bucket=none"],
    "benchmark_disable": ["--benchmark-disable"],
    "hypothesis_seed": ["--hypothesis-seed=0"],
}
# A project's `addopts` may give the options of such a plugin where it is not installed.
_STAND_INS = {
    "cov_source": ["--cov=", "--cov-report=", "--cov-config=", "--cov-fail-under=", "--cov-context="],
    "cov_branch": ["--cov-branch"],
    "cov_append": ["--cov-append"],
    "no_cov": ["--no-cov"],
    "no_cov_on_fail": ["--no-cov-on-fail"],
    "numprocesses": ["--numprocesses=", "--dist=", "-n="],
    "reruns": ["--reruns=", "--reruns-delay="],
    "randomly_seed": ["--randomly-seed="],
}


def _path(node: Any) -> str:
    return relative(getattr(node, "path", None) or node.fspath)


def _name(node: Any) -> str:
    """A node's ID with its path relative to the tree, whatever pytest's root is."""
    _, separator, rest = node.nodeid.replace("::()", "").partition("::")
    return f"{_path(node) or EVERYTHING}{separator}{rest}"


def _summary(report: Any) -> str:
    """The error of a failed report, or the reason of a skipped one, in one line."""
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1]).replace("Skipped: ", "", 1)
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return str(crash.message).strip().partition("\n")[0]
    lines = [line for line in str(report.longrepr).splitlines() if line.strip()]
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    return (errors or lines or [""])[-1]


def _quieten(known: Any, parser: Any, args: List[str]) -> None:
    """Turn off what the loaded plugins do of themselves. `known` has the options that pytest has parsed so far."""
    for stored_as, arguments in _QUIETENING.items():
        if hasattr(known, stored_as):
            args.extend(arguments)
    # The public method refuses short options, which it keeps for pytest's own plugins.
    add = parser.getgroup("drydock")._addoption
    for stored_as, options in _STAND_INS.items():
        for option in () if hasattr(known, stored_as) else options:
            if option.endswith("="):
                add(option[:-1], nargs="?", action="append", dest="drydock_ignored")
            else:
                add(option, action="store_true", dest="drydock_ignored_flag")
    # pytest-cov starts measuring before the arguments are parsed again.
    known.no_cov = True


class _Plugin:
    """Selects the tests, and reports each as soon as its teardown is over."""

    def __init__(self, driver: PythonDriver, request: Message) -> None:
        self._driver, self._report = driver, driver.report
        self._selection, self._failfast = Selection(request), bool(request.get("failfast"))
        self._collecting: Dict[str, str] = {}
        self._items: Dict[str, Any] = {}
        self._result: Tuple[str, str, str] = (SKIPPED, "", "")
        self._limit = ""
        self._session: Any = None
        self.broken = False
        self.unwanted_errors = 0

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, parser: Any, args: List[str]) -> Iterator[None]:
        _quieten(early_config.known_args_namespace, parser, args)
        outcome: Any = (yield)  # Python before 3.8 needs the brackets.
        if outcome.excinfo and type(outcome.excinfo[1]).__name__ == "ConftestImportFailure":
            self._report_conftest(outcome.excinfo[1])

    def _report_conftest(self, failure: Any) -> None:
        """Report the whole suite as failed, since pytest ends without collecting any of it."""
        error = getattr(failure, "cause", None) or failure.excinfo[1]
        trace = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        self._report.result(EVERYTHING, FAILED, describe(error), trace, limit=limit_of(error))

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        # The closing summary repeats each failure, and can take longer than the test did.
        config.option.reportchars = ""
        for pattern in self._driver.options.get("patterns") or ():
            config.addinivalue_line("python_files", pattern)

    def pytest_plugin_registered(self, plugin: Any) -> None:
        owner = plugin if isinstance(plugin, type(sys)) else sys.modules.get(type(plugin).__module__)
        file = getattr(owner, "__file__", None)
        if in_tree(file):
            path = relative(file)
            if not path.endswith("conftest.py") or not os.path.exists(f"{PRISTINE}/{path}"):
                self._driver.suspects.add(f"a pytest plugin from {path}")

    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session

    def pytest_collectstart(self, collector: Any) -> None:
        name = self._collecting[collector.nodeid] = _name(collector)
        self._limit = ""
        if isinstance(collector, pytest.Module):
            self._report.start(name)

    def pytest_collectreport(self, report: Any) -> None:
        name = self._collecting.get(report.nodeid, report.nodeid)
        if report.passed:
            return
        if not self._selection.reaches(name):
            self.unwanted_errors += bool(report.failed)
            return
        status, file = FAILED if report.failed else SKIPPED, name.partition("::")[0]
        self._report.result(name, status, _summary(report), str(report.longrepr), file, limit=self._limit)
        self.broken = self.broken or report.failed

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: List[Any]) -> None:
        stop = self.broken and self._failfast
        items[:] = [] if stop else [item for item in items if _name(item) in self._selection]
        items.sort(key=lambda item: self._selection.rank(_name(item)))
        self._items = {item.nodeid: item for item in items}
        self._session.testsfailed -= self.unwanted_errors
        self._report.planned(len(items))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._result, self._limit = (SKIPPED, "", ""), ""
        if nodeid in self._items:
            self._report.start(_name(self._items[nodeid]))

    def pytest_exception_interact(self, call: Any) -> None:
        self._limit = self._limit or limit_of(getattr(call.excinfo, "value", None))

    def pytest_runtest_logreport(self, report: Any) -> None:
        item = self._items.get(report.nodeid)
        # A test that is marked as flaky is run again, and only its last run counts.
        if item is None or report.outcome not in (PASSED, FAILED, SKIPPED):
            return
        if self._result[0] != FAILED:
            self._result = self._outcome(report) or self._result
        if report.when == "setup":
            self._driver.inspect_test(_name(item), getattr(item, "_obj", None))
        if report.when != "teardown":
            return
        status, message, trace = self._result
        line = 0 if status == PASSED else (item.location[1] or 0) + 1
        # A module is source, which a patch may change, even if it holds doctests.
        in_source = type(item).__name__ == "DoctestItem" and _path(item).endswith(".py")
        file = "" if in_source else _path(item)
        self._report.result(_name(item), status, message, trace, file, line, self._limit)
        if status == FAILED and self._failfast:
            # For "shouldstop", all that the oldest versions have, pytest formats its own traceback.
            stop = "shouldfail" if hasattr(self._session, "shouldfail") else "shouldstop"
            setattr(self._session, stop, "a test did not pass")

    @staticmethod
    def _outcome(report: Any) -> Optional[Tuple[str, str, str]]:
        if report.failed:
            return FAILED, _summary(report), str(report.longrepr)
        if hasattr(report, "wasxfail"):
            return SKIPPED, "expected to fail", ""
        if report.skipped:
            reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else ""
            return SKIPPED, str(reason).replace("Skipped: ", "", 1), ""
        return (PASSED, "", "") if report.when == "call" else None


def run(driver: PythonDriver, request: Message, arguments: List[str]) -> bool:
    """Run pytest with these arguments, and say whether it saw no failure."""
    # Preloading imports plugins before pytest can rewrite them, which is harmless.
    if hasattr(pytest, "PytestAssertRewriteWarning"):
        arguments = ["-W", "ignore::pytest.PytestAssertRewriteWarning", *arguments]
    sys.argv = ["pytest", *arguments]
    plugins: List[object] = [_Plugin(driver, request)]
    if driver.guard:
        plugins.append(GuardPlugin(driver.guard, _name))
    try:
        return int(pytest.main(arguments, plugins=plugins)) == 0
    except Exception as error:
        name = _unloadable_plugin(error)
        if not name or f"no:{name}" in arguments:
            raise
        print(f"The plugin {name} is left out, as it cannot be loaded: {describe(error)}")
    return run(driver, request, ["-p", f"no:{name}", *arguments])


def _unloadable_plugin(error: Exception) -> str:
    """Name the library's plugin that has raised an error as it was loaded, such as one too old for this Python.

    A missing module can be installed instead. And once the project's code has run, the error may be a patch's doing.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    files = [frame.f_code.co_filename for frame in frames]
    files += [getattr(module, "__file__", "") for module in list(sys.modules.values())]
    if isinstance(error, ImportError) or any(in_tree(file) for file in files):
        return ""
    loading = [frame for frame in frames if frame.f_code.co_name == "load_setuptools_entrypoints"]
    return str(getattr(loading[0].f_locals.get("ep"), "name", "")) if loading else ""
