"""Records the arguments, variables and results of the plan's sites, with a trace function."""

import dis
import itertools
import os
import sys
import threading
import types
from typing import Any, Dict, List, Optional, Tuple

from . import record, render
from .record import Plan

# The bounds are those of Values.java: for a site, its recorded calls and the lines listed in all
# of them; for a call, how often it lists one line, and how many lines it follows at all.
_CALLS, _LINES, _VISITS, _FOLLOWED = 3000, 3000, 3, 200_000

_FUNCTION, _GENERATOR = 0x2, 0x20
_RETURNS = {dis.opmap[name] for name in ("RETURN_VALUE", "RETURN_CONST") if name in dis.opmap}
_YIELDS = {dis.opmap[name] for name in ("YIELD_VALUE", "YIELD_FROM", "RESUME", "LOAD_CONST") if name in dis.opmap}


class _Site:
    def __init__(self, number: int, spec: Dict[str, Any]) -> None:
        self.number, self.name, self.start, self.end = number, spec["name"] or "<module>", spec["start"], spec["end"]
        self.path = f"{record.WORK}/{spec['file']}"
        self.calls = self.lines = 0

    def holds(self, code: types.CodeType, path: str) -> bool:
        if path != self.path or code.co_name != self.name:
            return False
        if code.co_flags & _FUNCTION:
            return bool(self.start <= code.co_firstlineno <= self.end)
        return any(self.start <= (line or 0) <= self.end for _, line in dis.findlinestarts(code))


class _Call:
    """The trace function of one frame, for one site."""

    def __init__(self, log: record.Log, name: str, site: _Site, frame: types.FrameType) -> None:
        self._log, self._name, self._site = log, name, site
        self._function, self._detailed = bool(frame.f_code.co_flags & _FUNCTION), site.lines < _LINES
        self._seen = render.variables(frame)
        self._visits: Dict[int, int] = {}
        #: The line that is running, and what it will be listed as: itself, 0, or not at all.
        self._line, self._followed = 0, 0
        self._listed: Optional[int] = None
        self._error = ""
        log.add("call", name, site.number, *_flat(self._seen if self._function else {}))

    def see(self, frame: types.FrameType, event: str, value: Any) -> None:
        if event == "line" and self._detailed:
            self._step(frame)
        elif event == "exception":
            self._error = render.show(value[1])
        elif event == "return":
            self._leave(frame, value)

    def is_weary(self) -> bool:
        return not self._detailed or self._followed > _FOLLOWED

    def _step(self, frame: types.FrameType) -> None:
        line, site = frame.f_lineno, self._site
        self._followed += 1
        visits = self._visits[line] = self._visits.get(line, 0) + 1
        if not site.start <= line <= site.end:
            self._list(frame)
            return
        if visits <= _VISITS or self._listed:
            self._list(frame, afresh=self._listed is None and not self._function)
        self._line, self._listed = line, line if visits <= _VISITS else 0

    def _list(self, frame: types.FrameType, afresh: bool = False, extra: Tuple[str, ...] = ()) -> None:
        """Report what has changed since the last report. A block starts afresh, as other code came before."""
        if self._listed is None and not afresh:
            return
        now = render.variables(frame)
        if self._listed is not None:
            changed = {name: value for name, value in now.items() if self._seen.get(name) != value}
            self._log.add("line", self._name, self._listed, *_flat(changed), *extra)
            self._site.lines += 1
        self._seen, self._listed = now, None

    def _leave(self, frame: types.FrameType, value: Any) -> None:
        code = frame.f_code
        operation = code.co_code[frame.f_lasti]
        if operation not in _RETURNS and (operation in _YIELDS or not self._error):
            if self._listed and code.co_flags & _GENERATOR:
                self._list(frame, extra=("yield", render.show(value)))
            return
        unlisted = self._listed == 0
        self._list(frame)
        if unlisted and self._followed <= _FOLLOWED:
            self._log.add("line", self._name, self._line)
        if operation in _RETURNS:
            self._log.add("returned", self._name, render.show(value) if self._function else "")
        else:
            self._log.add("raised", self._name, self._error)


def _flat(variables: Dict[str, str]) -> List[str]:
    return [text for pair in variables.items() for text in pair]


class _Frame:
    """Passes a frame's events to its calls: one, or for a module one for each of its blocks that is a site."""

    def __init__(self, calls: List[_Call]) -> None:
        self._calls = calls

    def __call__(self, frame: Any, event: str, value: Any) -> Any:
        try:
            for call in self._calls:
                call.see(frame, event, value)
            if sys.version_info >= (3, 7) and all(call.is_weary() for call in self._calls):
                frame.f_trace_lines = False
        except Exception:
            # Such as a RecursionError, which the program itself may not have met.
            pass
        return self


class Tracer:
    """Follows the sites in every thread that is started from now on, and in this one."""

    def __init__(self, plan: Plan) -> None:
        self._sites = [_Site(number, spec) for number, spec in enumerate(plan["sites"])]
        self._names = {site.name for site in self._sites}
        self._known: Dict[Tuple[str, str, int], List[_Site]] = {}
        self._log, self._numbers = record.Log(), itertools.count()
        self._getpid, self._absolute = os.getpid, os.path.abspath
        self.renew()

    def renew(self) -> None:
        """Give a test the whole of the bounds, and the trace function if something took it away."""
        for site in self._sites:
            site.calls = site.lines = 0
        threading.settrace(self._enter)
        sys.settrace(self._enter)

    def _enter(self, frame: types.FrameType, event: str, value: Any) -> Any:
        code = frame.f_code
        if code.co_name not in self._names:
            return None
        if type(frame.f_trace) is _Frame:
            # A generator goes on.
            return frame.f_trace
        try:
            key = (code.co_filename, code.co_name, code.co_firstlineno)
            if key not in self._known:
                self._known[key] = [site for site in self._sites if site.holds(code, self._absolute(key[0]))]
            calls = [call for site in self._known[key] for call in self._begin(site, frame)]
        except Exception:
            return None
        return _Frame(calls) if calls else None

    def _begin(self, site: _Site, frame: types.FrameType) -> List[_Call]:
        site.calls += 1
        if site.calls == _CALLS + 1:
            self._log.add("more", "", site.number)
        if site.calls > _CALLS:
            return []
        return [_Call(self._log, f"{self._getpid()}.{next(self._numbers)}", site, frame)]
