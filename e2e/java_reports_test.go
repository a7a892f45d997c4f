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

func TestJavaReportsAreTreatedAsHostile(t *testing.T) {
	t.Parallel()
	newUser(t, nil).run(0, "shell", filepath.Join(examples, "ranges"), "--", "python", "-c", reportChecks).says("all refused or read")
}
