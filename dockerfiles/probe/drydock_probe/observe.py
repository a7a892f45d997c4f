"""Starts the observer that a plan asks for, in a process that runs the project's Python code."""

import json
import os
import sys
import types
from typing import Optional

from . import cover, record, values
from .record import Plan

_cover: Optional[cover.Cover] = None
_tracer: Optional[values.Tracer] = None


def begin(plan: Optional[Plan] = None) -> None:
    global _cover, _tracer
    if plan is None:
        with open(record.PLAN, "rb") as stream:
            plan = json.load(stream)
    if plan.get("files"):
        _cover = cover.Cover(plan)
    elif plan.get("sites"):
        _tracer = values.Tracer(plan)


def run_program() -> None:
    """Do what `python FILE ARGUMENTS...` does, for the file that follows this one's name."""
    del sys.argv[0]
    path = os.path.abspath(sys.argv[0])
    sys.path[0] = os.path.dirname(path)
    with open(path, "rb") as stream:
        source = stream.read()
    code = _cover.compile(source, path) if _cover else compile(source, path, "exec", dont_inherit=True)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = path
    exec(code, vars(main))


class Marker:
    """Divides what is observed between the tests."""

    def __init__(self, plan: Plan) -> None:
        self._slots, self._hits, self._log = record.slot_count(plan), record.open_hits(), record.Log()

    def start(self) -> None:
        self._hits[: self._slots] = bytes(self._slots)
        if _tracer:
            _tracer.renew()

    def end(self, test: str) -> None:
        if self._slots:
            self._log.add("test", test, record.as_hex(bytes(self._hits[: self._slots])))
            self._hits[: self._slots] = bytes(self._slots)
