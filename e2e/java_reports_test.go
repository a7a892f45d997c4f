//go:build integration

package e2e

import (
	"path/filepath"
	"testing"
)

// reportChecks runs in a Java image, on the runner's own reader of XML reports.
const reportChecks = `
import os, random, sys
sys.path.insert(0, "/opt/drydock")
from drydock_runner.drivers.java_reports import MAX_BYTES, BadReportError, read_report

def read(data=None, path="/tmp/report.xml"):
    if data is not None:
        with open(path, "wb") as stream:
            stream.write(data)
    try:
        return read_report(path)
    except BadReportError:
        return None

good = b"""<?xml version="1.0" encoding="UTF-8"?><testsuite name="a.B">
<testcase classname="a.B" name="p(int, String)[1]"/><testcase name="s"><skipped message="later"/></testcase>
<testcase classname="a.B" name="f"><flakyFailure><stackTrace><![CDATA[first]]></stackTrace></flakyFailure><skipped/></testcase>
<testcase classname="junit.framework.TestSuite" name="a.B"><error type="E"/><system-out>noise</system-out></testcase></testsuite>"""
assert read(good) == [
    ("a.B::p[1]", "passed", ""), ("a.B::s", "skipped", "later"), ("a.B::f", "failed", "first"), ("a.B", "failed", "E"),
], read(good)

# TestNG's arguments, as Gradle and Surefire give them, are no part of an ID. JUnit 4's are all that tells its tests apart.
for name, want in [("m[2]([La.C;@3a0baae5)", "m[2]"), ("m[a.C@3a0baae5, [1]](2)", "m[2]"), ("m[f[0](2)]", "m[f[0](2)]")]:
    got = read(('<testcase classname="a.B" name="%s"/>' % name).encode())
    assert got == [("a.B::" + want, "passed", "")], got

os.symlink("/tmp/report.xml", "/tmp/link.xml")
os.mkfifo("/tmp/pipe.xml")
assert read(path="/tmp/link.xml") is None and read(path="/tmp/pipe.xml") is None
os.truncate("/tmp/report.xml", MAX_BYTES + 1)
assert read() is None
assert read(b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>') is None
assert read(b"<a>" * 100 + b"</a>" * 100) is None
assert read(good[:-1]) is None

chance = random.Random(1)
for _ in range(3000):
    start, end, other = (chance.randrange(len(good)) for _ in range(3))
    damaged = good[:start] + chance.choice([b"", good[other:end], bytes([other % 256])]) + good[start + chance.randrange(9):]
    assert all(status in ("passed", "failed", "skipped") for _, status, _ in read(damaged) or ())
print("all", "refused or read")
`

// displayNameChecks gives the runner what Surefire 3.5.4 writes and prints for classes with a @DisplayName.
const displayNameChecks = `
import subprocess, types
from drydock_runner.drivers import java_project
from drydock_runner.drivers.build_tools import Maven

sources = {
    "DisplayName": """package org.junit.jupiter.api; import java.lang.annotation.*;
        @Retention(RetentionPolicy.RUNTIME) public @interface DisplayName { String value(); }""",
    "XTest": r"""package p; import org.junit.jupiter.api.DisplayName;
        class Base { void inherited() {} }
        @DisplayName("Nice name") class XTest {
            void bad() {}
            @DisplayName(" when \ud83d\ude00 ") class In {
                void ok() {}
                @DisplayName("same") class Deep extends Base { void twin() {} }
            }
            @DisplayName("same") class Other { void own(int i) {} void twin() {} }
            class Plain { void generated() {} }
        }
        @DisplayName("Nice name") class YTest { void bad() {} }""",
}
os.makedirs("/tmp/classes")
for name, source in sources.items():
    with open("/tmp/%s.java" % name, "w") as stream:
        stream.write(source)
subprocess.check_call(["javac", "-d", "/tmp/classes", "/tmp/DisplayName.java", "/tmp/XTest.java"])
java_project.CLASSES = "/tmp"
project = types.SimpleNamespace(suites=[{"outputs": ["/work/classes"]}], commands={"test": "mvn test"})

for report, shown, name, want in [
    ("p.XTest", "Nice name", "bad", "p.XTest::bad"),
    ("p.YTest-suffix", "Nice name", "bad", "p.YTest::bad"),
    ("p.XTest", "when &#x1F600;", "ok", "p.XTest$In::ok"),
    ("p.XTest", "when &#x1F600;", "", "p.XTest$In"),
    ("p.XTest", "same", "own(int)[1]", "p.XTest$Other::own[1]"),
    ("p.XTest", "same", "inherited", "p.XTest$In$Deep::inherited"),
    ("p.XTest", "same", "twin", "p.XTest::twin"),
    ("p.XTest", "XTest, Plain", "generated", "p.XTest$Plain::generated"),
    ("p.XTest", "a.library.Test", "generated", "a.library.Test::generated"),
]:
    path = "/tmp/TEST-%s.xml" % report
    with open(path, "w") as stream:
        stream.write('<testsuite><testcase classname="%s" name="%s"/></testsuite>' % (shown, name))
    got = read_report(path, Maven(project).classes)
    assert got == [(want, "passed", "")], (want, got)

def announced(choice, *names):
    maven = Maven(project)
    maven.prepare(choice, {})
    return [maven.running for name in names if maven.see("[INFO] Running " + name)]

got = announced(None, "Nice name", "p.XTest$Plain", "same", "when \U0001F600", "same", "out of ideas", "Nice name")
assert got == ["p.XTest", "p.XTest$Plain", "p.XTest$Other", "p.XTest$In", "p.XTest$In$Deep", "p.YTest"], got
assert announced({"p.YTest": []}, "Nice name") == ["p.YTest"]
print("display names", "are undone")
`

// One container does both, to save the time of another.
func TestJavaReportsAreTreatedAsHostileAndNameClasses(t *testing.T) {
	t.Parallel()
	shell := newUser(t, nil).run(0, "shell", filepath.Join(examples, "ranges"), "--", "python", "-c", reportChecks+displayNameChecks)
	shell.says("all refused or read", "display names are undone")
}
