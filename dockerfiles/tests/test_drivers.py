import os
import random
import sys

import pytest
from drydock_runner.drivers import build_driver, cases_driver, java_project, java_reports, native, python
from drydock_runner.drivers.unittest_driver import UnittestDriver

REPORT = b"""<?xml version="1.0" encoding="UTF-8"?><testsuite name="a.B">
<testcase classname="a.B" name="p(int, String)[1]"/><testcase name="s"><skipped message="later"/></testcase>
<testcase classname="a.B" name="f">
<flakyFailure><stackTrace><![CDATA[first]]></stackTrace></flakyFailure><skipped/></testcase>
<testcase classname="junit.framework.TestSuite" name="a.B"><error type="E"/><system-out>noise</system-out></testcase>
</testsuite>"""


def read_report(path):
    try:
        return java_reports.read_report(str(path))
    except java_reports.BadReportError:
        return None


def test_a_report_gives_each_tests_worst_result(write):
    assert read_report(write("report.xml", REPORT)) == [
        ("a.B::p[1]", "passed", ""),
        ("a.B::s", "skipped", "later"),
        ("a.B::f", "failed", "first"),
        ("a.B", "failed", "E"),
    ]


@pytest.mark.parametrize("data", [b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', b"<a>" * 99 + b"</a>" * 99, REPORT[:-1]])
def test_a_report_that_no_tool_would_write_is_refused(write, data):
    assert read_report(write("report.xml", data)) is None


def test_a_report_must_be_a_plain_file_of_bounded_size(container, write):
    file = write("report.xml", REPORT)
    (container / "link.xml").symlink_to(file)
    os.mkfifo(container / "pipe.xml")
    assert read_report(container / "link.xml") is None
    assert read_report(container / "pipe.xml") is None
    os.truncate(file, java_reports.MAX_BYTES + 1)
    assert read_report(file) is None


def test_a_damaged_report_is_refused_or_read(write):
    chance = random.Random(1)
    for _ in range(1000):
        start, end, other = (chance.randrange(len(REPORT)) for _ in range(3))
        inserted = chance.choice([b"", REPORT[other:end], bytes([other % 256])])
        results = read_report(write("report.xml", REPORT[:start] + inserted + REPORT[start + chance.randrange(9) :]))
        assert all(status in ("passed", "failed", "skipped") for _, status, _ in results or ())


# TestNG's arguments, as Gradle and Surefire give them, are no part of an ID. JUnit 4's tell its tests apart.
@pytest.mark.parametrize(
    "name, want", [("m[2]([La.C;@3a0baae5)", "m[2]"), ("m[a.C@3a0baae5, [1]](2)", "m[2]"), ("m[f[0](2)]", "m[f[0](2)]")]
)
def test_java_ids(name, want):
    assert java_project.test_id("a.B", name) == "a.B::" + want


@pytest.mark.parametrize(
    "trace, want",
    [
        ("java.lang.OutOfMemoryError: Java heap space", "memory"),
        ("E\nCaused by: java.lang.OutOfMemoryError: unable to create native thread", "processes"),
        ("java.io.IOException: No space left on device", "disk"),
        ("java.lang.AssertionError: expected java.lang.OutOfMemoryError", ""),
    ],
)
def test_limits_in_java_traces(trace, want):
    assert java_project.limit_of(trace) == want


def test_javac_errors_are_read_from_each_build_tool_once(container):
    maven = [f"[ERROR] {container}/work/A.java:[3,9] cannot find symbol", "[ERROR]   symbol:   variable x"]
    others = ["[WARNING] B.java:[1,1] deprecated", "    [javac] C.java:7: error: ';' expected"]
    assert build_driver.diagnostics(maven + maven[:1] + others) == [
        ("A.java", 3, "cannot find symbol\n  symbol:   variable x"),
        ("C.java", 7, "';' expected"),
    ]


def test_native_errors_name_the_changed_file():
    output = "../fast.c:4:2: error: no x\nfast.c:5:1: warning: odd\nerror[E0425]: no y\n  --> src/lib.rs:9:5\n"
    found = native.diagnostics(output, ["pkg/fast.c", "crate/src/lib.rs"])
    assert found == [("pkg/fast.c", 4, "no x"), ("crate/src/lib.rs", 9, "no y")]


@pytest.mark.parametrize("changed, can_run", [("a.c", False), ("a.pyx", False), ("fast.py", False), ("a.py", True)])
def test_compiled_code_gets_no_verdict_where_it_cannot_be_rebuilt(monkeypatch, write, report, changed, can_run):
    monkeypatch.setattr(native, "REBUILD_PLAN", str(write("work/fast.cpython-39.so").parent / "no-plan"))
    assert native.rebuild([changed], report) == can_run
    reasons = [message.partition(",")[0] for (message,) in report.of("unbuilt", "message")]
    assert reasons == ([] if can_run else [changed + " cannot be rebuilt"])


def test_only_new_syntax_errors_count(write, report):
    for path in ("tree/template.py", "work/template.py", "work/broken.py"):
        write(path, "\n{% if %}")
    assert not python.check_syntax(["template.py", "broken.py", "deleted.py"], report)
    assert report.of("diagnostic", "file", "line") == [("broken.py", 2)]


@pytest.mark.parametrize(
    "actual, expected, tolerance, want",
    [
        (b"1 \r\n2\n\n", b"1\n2", 0, True),
        (b"1 2", b"1\n2", 1e-6, False),
        (b"0.3333333", b"0.33333333", 1e-6, True),
        (b"0.3333333", b"0.33333333", 0, False),
        (b"1000000001", b"1000000000", 1e-6, False),
        (b"nan", b"0.5", 1e-6, False),
    ],
)
def test_a_programs_output_is_compared(actual, expected, tolerance, want):
    assert cases_driver.matches(actual, expected, tolerance) == want


def test_unittest_reports_subtests_fixtures_and_files_that_do_not_load(monkeypatch, container, write, report):
    write("work/test_unloadable.py", "import no_such_module")
    write(
        "work/test_sample.py",
        """import unittest
class A(unittest.TestCase):
    def test_good(self): pass
    def test_sub(self):
        with self.subTest(): self.fail("inner")
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise ValueError("fixture")
    def test_never(self): pass
""",
    )
    monkeypatch.chdir(container / "work")
    monkeypatch.syspath_prepend(str(container / "work"))
    monkeypatch.setattr(sys, "argv", [])
    assert not UnittestDriver({}, report).run({"whole": True})
    assert report.of("result", "id", "status", "message") == [
        ("test_unloadable.py", "failed", "ModuleNotFoundError: No module named 'no_such_module'"),
        ("test_sample.py::A::test_good", "passed", ""),
        ("test_sample.py::A::test_sub", "failed", "AssertionError: inner"),
        ("test_sample.py::B::test_never", "failed", "ValueError: fixture"),
    ]
