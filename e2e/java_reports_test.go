//go:build integration

package e2e

import (
	"path/filepath"
	"testing"
)

// displayNameChecks gives the runner what Surefire 3.5.4 writes and prints for classes with a @DisplayName.
const displayNameChecks = `
import os, subprocess, sys, types
sys.path.insert(0, "/tmp/.drydock")
from drydock_runner.drivers import java_project
from drydock_runner.drivers.build_tools import Maven
from drydock_runner.drivers.java_reports import read_report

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

// This needs javac. dockerfiles/tests has the other tests of reading reports.
func TestJavaReportsNameClasses(t *testing.T) {
	t.Parallel()
	shell := newUser(t, nil).run(0, "shell", filepath.Join(examples, "ranges"), "--", "python", "-c", displayNameChecks)
	shell.says("display names are undone")
}
