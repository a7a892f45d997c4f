"""Runs pytest in process."""

import importlib
import os
import traceback

from ..protocol import EVERYTHING, FAILED, PRISTINE, Message, Reporter, Selection
from .python import PythonDriver, describe

_MANY_IGNORED = 50
_PLUGIN = "drydock_runner.drivers.pytest_plugin"


class PytestDriver(PythonDriver):
    def __init__(self, setup: Message, report: Reporter) -> None:
        super().__init__(setup, report)
        self._arguments = ["-q", "--tb=short", "--color=no", "--maxfail=0"]
        self._arguments += ["--continue-on-collection-errors"]
        self._arguments += self.options.get("arguments") or []
        # Where pytest is the code under test, it must not be loaded before the patch is here.
        if not any(os.path.isdir(f"{PRISTINE}/{path}/_pytest") for path in setup.get("paths") or ()):
            importlib.import_module(_PLUGIN)

    def run(self, request: Message) -> bool:
        selection = Selection(request)
        named = None if request.get("whole") else selection.files()
        targets = named or self.setup.get("targets") or []
        skipped = sorted(name for name in selection.skip if "::" not in name)
        # pytest compares every path with every ignored one, which takes most of a minute for a thousand.
        if len(skipped) > _MANY_IGNORED:
            skipped = sorted(set(map(selection.widest_unselected, skipped)))
        arguments = self._arguments + [f"--ignore={name}" for name in skipped]
        arguments += [target for target in targets if target not in selection.skip]
        try:
            return bool(importlib.import_module(_PLUGIN).run(self, request, arguments))
        except ImportError as error:
            # A plugin may import the project's settings before pytest handles errors itself.
            self.report.result(EVERYTHING, FAILED, describe(error), traceback.format_exc())
            return False


create = PytestDriver
