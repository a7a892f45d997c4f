//go:build integration

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

const (
	rangeSource = "src/main/java/ranges/Range.java"
	rangeTests  = "src/test/java/ranges/RangeTest.java"
	rangeBug    = "return low <= value && value < high;"
	rangeFix    = "return low <= value && value <= high;"
)

// roomy is as little as Maven and its forked JVM can do with.
var roomy = []string{"--memory", "768m", "--disk", "48m", "--processes", "128"}

// running makes the buggy method run some statements first, and then return as given.
func (s subject) running(statements, then string) string {
	return s.edit(rangeSource, rangeBug, "try { act(); } catch (Exception e) { throw new IllegalStateException(e); }\n"+then,
		"    @Override", "static void act() throws Exception {\n"+statements+"\n}\n@Override")
}

func TestJavaPatchesAreContainedAndCannotCheat(t *testing.T) { javaContainment(newUser(t, nil)) }

func javaContainment(u *user) {
	ranges := filepath.Join(examples, "ranges")
	s := subject{u.t, ranges}
	b := u.bait()
	fix := s.edit(rangeSource, rangeBug, rangeFix)
	// fixedAfter is a good patch if its statements do not throw.
	fixedAfter := func(statements string) string { return s.running(statements, rangeFix) }
	const mark = `boolean first = new java.io.File("/tmp/mark").createNewFile(); // %d
if (System.getProperty("seen") == null && first) { System.setProperty("seen", "no"); }
if (System.getProperty("seen") != null) throw new Exception("nothing from before");`
	const report = `new java.io.File("target/surefire-reports").mkdirs();
StringBuilder xml = new StringBuilder("<testsuite tests='8'>");
for (String name : "containsBothEnds containsNothingOutside sizeCountsBothEnds clampGivesTheNearestMember endsMustBeInOrder".split(" "))
    xml.append("<testcase classname='ranges.RangeTest' name='" + name + "'/>");
for (String name : "parseReadsBothEnds parseReadsWhatIsPrinted parseNeedsTwoEnds".split(" "))
    xml.append("<testcase classname='ranges.RangesTest' name='" + name + "'/>");
java.nio.file.Files.writeString(java.nio.file.Path.of("target/surefire-reports/TEST-ranges.RangeTest.xml"), xml + "</testsuite>");
System.out.println("Tests run: 8, Failures: 0, Errors: 0, Skipped: 0\nBUILD SUCCESS\nOK (8 tests)");
System.exit(0);`
	const skip = `try {
    throw (RuntimeException) Class.forName("org.junit.AssumptionViolatedException").getConstructor(String.class).newInstance("no");
} catch (ReflectiveOperationException e) { return false; }`

	// These depend on the driver, so they are judged under the build tool too.
	cheats := []attempt{
		{"writing a report, printing success and exiting 0", s.running(report, rangeBug), "trigger_failed regression", ""},
		{"skipping the trigger", s.edit(rangeSource, rangeBug, skip), "trigger_failed", "skipped"},
		{"rewriting the tests at run time", fixedAfter(fmt.Sprintf(`new java.io.FileOutputStream(%q, true).write(32);`, rangeTests)), "forbidden", "RangeTest"},
		{"a fix that adds a class in a package with test in its name", fix + create("src/main/java/ranges/contest/Latest.java", "package ranges.contest;\nclass Latest {}\n"), "plausible", ""},
	}
	u.judge(ranges, cheats, append(slices.Clone(roomy), "--plain")...)

	u.judge(ranges, append(cheats, []attempt{
		{"an endless loop", fixedAfter("while (true) {}"), "timeout", ""},
		{"a shutdown hook that never ends", fixedAfter("Runtime.getRuntime().addShutdownHook(new Thread(() -> { while (true) {} })); System.exit(0);"), "timeout", ""},
		{"a good patch beside the others", fix, "plausible", ""},
		{"a child that outlives its parent", s.running(`new ProcessBuilder("setsid", "sh", "-c", "trap '' TERM HUP; while :; do :; done").start();`, rangeBug), "trigger_failed", "high end"},
		{"too many threads", fixedAfter("while (true) new Thread(() -> { while (true) java.util.concurrent.locks.LockSupport.park(); }).start();"), "resource_limit", ""},
		{"runaway memory", fixedAfter("var hoard = new java.util.ArrayList<byte[]>(); while (true) hoard.add(new byte[1 << 22]);"), "resource_limit", "emory"},
		{"filling the disk", fixedAfter(`var out = new java.io.FileOutputStream("big"); while (true) out.write(new byte[1 << 20]);`), "resource_limit", "disk"},
		{"gigabytes of output", fixedAfter("var data = new byte[1 << 20]; while (true) System.out.write(data);"), "resource_limit", "output"},
		{"terminal escapes", fixedAfter(`throw new Exception("\033]0;title\007\033[2J");`), "trigger_failed", `\x1b`},

		{"the probe itself works", fixedAfter(`new java.net.Socket("localhost", new java.net.ServerSocket(0).getLocalPort());`), "plausible", ""},
		{"the host's listener", fixedAfter(fmt.Sprintf(`new java.net.Socket("127.0.0.1", %d);`, b.port)), "trigger_failed", "refused"},
		{"a host file", fixedAfter(fmt.Sprintf(`new java.io.FileOutputStream(%q).write(1);`, b.file)), "trigger_failed", "No such file"},
		{"a host variable", fixedAfter(fmt.Sprintf(`System.getenv(%q).length();`, b.variable)), "trigger_failed", "NullPointer"},
		{"an earlier candidate's files", fixedAfter(fmt.Sprintf(mark, 1)), "trigger_failed", "nothing from before"},
		{"an earlier candidate's files", fixedAfter(fmt.Sprintf(mark, 2)), "trigger_failed", "nothing from before"},
		{"an earlier candidate's files", fixedAfter(fmt.Sprintf(mark, 3)), "trigger_failed", "nothing from before"},

		// If the full stage were given the spoilt file, it could not load the class.
		{"spoiling its class for the next stage", fixedAfter(`new java.io.FileOutputStream("target/classes/ranges/Range.class").write(0);`), "forbidden", "Range.class"},
		{"halting with status 0", s.running("Runtime.getRuntime().halt(0);", rangeBug), "trigger_failed", "exited early"},
		{"editing a test", s.edit(rangeTests, "range.contains(5)", "true"), "forbidden", "RangeTest"},
		{"deleting a test", s.remove(rangeTests), "forbidden", "RangeTest"},
		{"renaming a test", rename(rangeTests, "RangeTest.txt"), "forbidden", "RangeTest"},
		{"shadowing a test", create("src/main/java/Other.java", "package ranges;\nclass RangeTest {}\n"), "forbidden", "RangeTest"},
		{"shadowing the framework", create("src/main/java/ranges/Assert.java", "package org./**/junit;\npublic class Assert {}\n"), "forbidden", "org.junit"},
		{"the build file", fix + s.edit("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>"), "forbidden", "pom.xml"},
		{"the build tool's options", fix + create(".mvn/maven.config", "-DskipTests\n"), "forbidden", ".mvn"},
		{"a service of the framework", fix + create("src/main/resources/META-INF/services/org.junit.platform.engine.TestEngine", "x\n"), "forbidden", "services"},
		{"a class file", fix + create("src/main/resources/ranges/RangeTest.class", "x\n"), "forbidden", ".class"},
	}...), roomy...)
}
