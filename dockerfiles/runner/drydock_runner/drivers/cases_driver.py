"""Runs a program on fixed inputs and compares what it prints.

Options: "run" and, if the language needs it, "compile" are commands; "tolerance" is
the absolute or relative error allowed between numbers.
"""

import binascii
import math
import re
import subprocess
from typing import List

from ..driver import Driver
from ..protocol import FAILED, PASSED, TMP, Message, Selection
from ..worker import set_inspectable
from .python import check_syntax

_DIAGNOSTIC = re.compile(r"^(\S+?):(\d+): error: (.*)$", re.MULTILINE)
_SHOWN = 600


def _lines(data: bytes) -> List[bytes]:
    return [line.rstrip() for line in data.rstrip().splitlines()]


def _close(actual: bytes, expected: bytes, tolerance: float) -> bool:
    """Whether two words agree. An expected integer must be met exactly."""
    if actual == expected or expected.lstrip(b"-").isdigit():
        return actual == expected
    try:
        return math.isclose(float(actual), float(expected), rel_tol=tolerance, abs_tol=tolerance)
    except ValueError:
        return False


def matches(actual: bytes, expected: bytes, tolerance: float) -> bool:
    """Compare line by line, ignoring the style of line ends and trailing blanks."""
    got, wanted = _lines(actual), _lines(expected)
    if got == wanted or not tolerance or len(got) != len(wanted):
        return got == wanted
    pairs = [(g.split(), w.split()) for g, w in zip(got, wanted)]
    return all(
        len(g) == len(w) and all(_close(a, b, tolerance) for a, b in zip(g, w)) for g, w in pairs
    )


def _show(data: bytes) -> str:
    text = data[:_SHOWN].decode("utf-8", "replace").rstrip()
    return text + (f"\n[{len(data) - _SHOWN} bytes more]" if len(data) > _SHOWN else "")


class CasesDriver(Driver):
    def compile(self, request: Message) -> bool:
        command = self.options.get("compile")
        if not command:
            return check_syntax(request.get("changed") or [], self.report)
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = done.stdout.decode("utf-8", "replace")
        print(output, end="")
        for file, line, message in _DIAGNOSTIC.findall(output):
            self.report.diagnostic(file, int(line), message)
        return done.returncode == 0

    def test(self, request: Message) -> bool:
        # This process holds the expected outputs, which the program must not read.
        set_inspectable(False)
        selection, ok = Selection(request), True
        for case in request.get("cases") or ():
            if case["name"] in selection and (ok or not request.get("failfast")):
                ok = self._run(case) and ok
        return ok

    def _run(self, case: Message) -> bool:
        name = case["name"]
        given, expected = (binascii.a2b_base64(case[key] or "") for key in ("input", "output"))
        self.report.start(name)
        # Files, not pipes: programs size their reads by fstat, and the disk limit bounds them.
        with open(f"{TMP}/in", "w+b") as stdin, open(f"{TMP}/out", "w+b") as stdout:
            with open(f"{TMP}/err", "w+b") as stderr:
                stdin.write(given)
                stdin.seek(0)
                status = subprocess.call(
                    self.options["run"], stdin=stdin, stdout=stdout, stderr=stderr
                )
                stderr.seek(max(stderr.seek(0, 2) - _SHOWN, 0))
                errors = _show(stderr.read())
            stdout.seek(0)
            actual = stdout.read(4 * len(expected) + (1 << 20))
            overlong = bool(stdout.read(1))
        tolerance = self.options.get("tolerance") or 0.0
        if status == 0 and not overlong and matches(actual, expected, tolerance):
            self.report.result(name, PASSED)
            return True
        trace = f"Input:\n{_show(given)}\nExpected output:\n{_show(expected)}\n"
        trace += f"Actual output:\n{_show(actual)}\n" + (f"Errors:\n{errors}\n" if errors else "")
        message = f"the program exited with status {status}" if status else "wrong output"
        self.report.result(name, FAILED, message, trace)
        return False


create = CasesDriver
