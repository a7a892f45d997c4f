package defects4j

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock/bench/internal/dataset"
	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
)

const (
	header = "bug.id,revision.id.buggy,revision.id.fixed,report.id,report.url"

	fixedSum = "package kit;\r\npublic class Sum {\r\n  static int of(int a, int b) {\r\n    return a + b;\r\n  }\r\n}\r\n"
	breaking = "--- a/src/kit/Sum.java\n+++ b/src/kit/Sum.java\n@@ -3,3 +3,3 @@\n" +
		"   static int of(int a, int b) {\r\n-    return a + b;\r\n+    return a - b;\r\n   }\r\n"
	sumTest = `package kit;
public class SumTest {
  static void check(boolean holds) { if (!holds) throw new AssertionError(); }
  @marks.Slow @org.junit.Test public void adds() { check(Sum.of(1, 2) == 3); }
  @org.junit.Test public void hasItsSurroundings() {
    check(java.util.TimeZone.getDefault().getID().equals("America/Los_Angeles"));
    for (String name : new String[] {"/in-jar.txt", "/kit/unit.txt", "/generated.txt"}) check(Sum.class.getResource(name) != null);
  }
}
`
	// wrapper does the whole build, so that a tree can do without an Ant file.
	wrapper = `<?xml version="1.0" encoding="ISO-8859-1"?>
<project name="wrapper">
  <property name="words.jar" value="${d4j.home}/framework/projects/Kit/lib/words.jar"/>
  <property name="unknown" value="${elsewhere}/x"/>
  <import file="${d4j.workdir}/build.xml" optional="true"/>
  <property name="late" value="ignored"/>
  <target name="compile.tests">
    <mkdir dir="out/main"/><mkdir dir="out/test"/>
    <javac srcdir="src" destdir="out/main" source="8" target="8" encoding="ISO-8859-1" excludes="**/Unused.java"/>
    <copy todir="out/main"><fileset dir="src" includes="**/*.txt"/></copy>
    <echo file="out/main/generated.txt" message="made"/>
    <mkdir dir="/tmp/stub"/>
    <javac srcdir="${d4j.home}/framework/projects/lib" destdir="/tmp/stub"/>
    <javac srcdir="test" destdir="out/test" source="8" target="8" classpath="out/main:marks.jar:/tmp/stub"/>
  </target>
</project>
`
	// ownAnt gives the same files as wrapper, provided that it is told of the jar.
	ownAnt = `<project name="own">
  <target name="compile-tests">
    <length file="${words.jar}"/>
    <mkdir dir="out/main"/>
    <javac srcdir="src" destdir="out/main" excludes="**/Unused.java"/>
    <touch mkdirs="true"><filelist dir="out" files="main/kit/unit.txt,main/generated.txt,test/kit/SumTest.class"/></touch>
  </target>
</project>
`
)

// kit is an installation, not initialised, with the project Kit. Its bugs 1 and 2
// are the same, but that 2 has an Ant file. Their upstream is on a stand-in for GitHub.
type kit struct {
	home, upstream string
	repos          *gitcache.Cache
	revisions      []string
}

func newKit(t *testing.T, changes map[string]string) *kit {
	t.Helper()
	k := &kit{home: t.TempDir(), upstream: filepath.Join(gittest.GitHub(t), "acme", "kit"), repos: gitcache.New(t.TempDir(), nil)}
	for _, files := range []map[string]string{
		{"ancient.txt": "history"},
		{"ancient.txt": "", "src/kit/Sum.java": "", "src/kit/Unused.java": "not Java", "src/kit/unit.txt": "m", "data/large file": "large", "test/kit/SumTest.java": sumTest},
		{"src/kit/Sum.java": fixedSum},
		{"README": "later"},
	} {
		k.revisions = append(k.revisions, gittest.Commit(t, k.upstream, files))
	}
	command, err := os.ReadFile("testdata/framework.sh")
	must(t, err)
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	_, err = archive.Create("in-jar.txt")
	must(t, err)
	must(t, archive.Close())

	files := map[string]string{
		"bin/defects4j": string(command), "util/tool.pl": "", "core/Project/Kit.pm": "use Vcs::Git;\n  my $name = \"kit\";\n",
		"projects/defects4j.build.xml": "", "projects/defects4j.export.xml": "", "projects/Other/notes": "",
		"projects/lib/org/junit/Test.java": "package org.junit;\nimport java.lang.annotation.*;\n@Retention(RetentionPolicy.RUNTIME) public @interface Test {}\n",
		"projects/Kit/Kit.build.xml":       wrapper, "projects/Kit/lib/words.jar": jar.String(), "projects/Kit/lib/unused.jar": "",
		"projects/Kit/build_files/" + k.revisions[3] + "/build.xml": ownAnt,
		"projects/Kit/active-bugs.csv": fmt.Sprintf("%s\n1,%s,%s,7,https://github.com/acme/kit/issues/7\n2,%[2]s,%[4]s,UNKNOWN,UNKNOWN\n",
			header, k.revisions[1], k.revisions[2], k.revisions[3]),
	}
	for _, n := range []string{"1", "2"} {
		files["projects/Kit/patches/"+n+".src.patch"] = breaking
		files["projects/Kit/trigger_tests/"+n] = "--- kit.SumTest::adds\r\njava.lang.AssertionError: the diff is\r\n--- expected.txt\t2020\r\n"
	}
	maps.Copy(files, changes)
	gittest.Write(t, filepath.Join(k.home, "framework"), files)
	return k
}

func (k *kit) load(t *testing.T) *dataset.Listing {
	t.Helper()
	listing, err := Load(dataset.Source{Dir: k.home, Repos: k.repos})
	must(t, err)
	return listing
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, got any, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%q is not in: %v", want, got)
		}
	}
}
