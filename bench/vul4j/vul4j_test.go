package vul4j

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
	"drydock/internal/patch"
	"drydock/internal/tree"
)

const (
	door     = "core/src/main/java/kit/Door.java"
	lock     = "core/src/main/java/kit/Lock.java"
	alarm    = "core/src/main/java/kit/Alarm.java"
	doorTest = "core/checks/test/kit/DoorTest.java"
	open     = "class Door {\n  boolean opens() {\n    return true;\n  }\n}\n"
	shut     = "class Door {\n  boolean opens() {\n    return Lock.fits();\n  }\n}\n"
)

// world is a dataset folder and a project on a stand-in for GitHub.
type world struct {
	github, dir, upstream, parent, fixed string
	repos                                *gitcache.Cache
}

func newWorld(t *testing.T) *world {
	w := &world{github: gittest.GitHub(t), dir: t.TempDir(), repos: gitcache.New(t.TempDir(), nil)}
	w.upstream = filepath.Join(w.github, "acme", "kit")
	w.parent = gittest.Commit(t, w.upstream, map[string]string{door: open, "pom.xml": "old\n", "src/changes/changes.xml": "old\n"})
	w.fixed = gittest.Commit(t, w.upstream, map[string]string{
		door: shut, lock: "class Lock {}\n", alarm: "class Alarm {}\n", doorTest: "package kit;\nclass DoorTest { Alarm a; }\n",
		"pom.xml": "new\n", "src/changes/changes.xml": "check the lock\n", "docs/release-notes.md": "check the lock\n",
	})
	return w
}

// load lists rows that differ from a usual one as given.
func (w *world) load(t *testing.T, rows ...dataset.Row) *dataset.Listing {
	t.Helper()
	usual := dataset.Row{
		"vul_id": "VUL4J-1", "cve_id": "CVE-2000-0001", "cwe_id": "CWE-1", "cwe_name": "Doors, open", "repo_slug": "acme/kit",
		"human_patch": "https://github.com/acme/kit/commit/" + w.fixed[:39], "build_system": "Maven", "compliance_level": "7",
		"failing_tests": "kit.DoorTest#a", "compile_cmd": "mvn install", "test_all_cmd": "mvn test -pl core", "test_cmd": "",
		"cmd_options": "-B", "failing_module": "core", "test": "checks",
	}
	records := [][]string{slices.Sorted(maps.Keys(usual))}
	for _, row := range rows {
		cells := maps.Clone(usual)
		maps.Copy(cells, row)
		var record []string
		for _, column := range records[0] {
			record = append(record, cells[column])
		}
		records = append(records, record)
	}
	var table strings.Builder
	must(t, csv.NewWriter(&table).WriteAll(records))
	gittest.Write(t, w.dir, map[string]string{Table: table.String()})
	listing, err := Load(dataset.Source{Dir: w.dir, Repos: w.repos})
	must(t, err)
	return listing
}

func (w *world) recipe(t *testing.T, row dataset.Row) (*bench.Recipe, error) {
	return w.load(t, row).Entries[0].Bug.Recipe(t.Context(), nil)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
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

// contents returns a recipe's tree, and the files that its fix writes.
func contents(t *testing.T, r *bench.Recipe) (files, fixed map[string]string) {
	t.Helper()
	files, fixed = map[string]string{}, map[string]string{}
	for name, f := range r.Tree {
		files[name] = string(f.Data)
	}
	fix, err := patch.Parse(r.Fix)
	must(t, err)
	changes, _, err := fix.Apply(r.Tree)
	must(t, err)
	for _, c := range changes {
		fixed[c.Path] = string(c.New.Data)
	}
	return files, fixed
}

func TestListing(t *testing.T) {
	listing := newWorld(t).load(t, nil,
		dataset.Row{"vul_id": "VUL4J-2", "cve_id": "KIT-9", "cwe_id": "Not Mapping", "human_patch": "https://github.com/a/b/compare/1234567..7654321"},
		dataset.Row{"vul_id": "VUL4J-3-S", "failing_tests": "", "cmd_options": "two\nlines"},
		dataset.Row{"vul_id": "VUL4J-4", "human_patch": "soon"}, dataset.Row{"vul_id": "VUL4J-5", "build_system": "Make"},
		dataset.Row{"vul_id": "VUL4J-4"}, dataset.Row{"vul_id": "../x"})
	var ids []string
	for i, e := range listing.Entries {
		ids = append(ids, e.Bug.ID)
		want := []string{"", "", "no test: the dataset judges it by SpotBugs", `human_patch in ` + Table + ` is "soon"`, "Maven or Gradle"}[i]
		mentions(t, e.Bug.Problem, want)
		equal(t, e.Bug.Recipe != nil, want == "")
	}
	equal(t, ids, []string{"vul4j:1", "vul4j:2", "vul4j:3", "vul4j:4", "vul4j:5"})
	equal(t, listing.Entries[0].Bug.Facts, map[string]string{"cve": "CVE-2000-0001", "cwe": "CWE-1 (Doors, open)", "project": "acme/kit"})
	equal(t, listing.Entries[1].Bug.Facts, map[string]string{"issue": "KIT-9", "project": "acme/kit"})
	mentions(t, listing.Notes, `"VUL4J-4"`, `"../x"`)
}

func TestDamagedTables(t *testing.T) {
	for content, want := range map[string]string{
		"": `no column "vul_id"`, "vul_id;repo_slug\n": `no column "vul_id"`,
		"vul_id,repo_slug,human_patch,build_system,compliance_level,failing_tests,compile_cmd,test_all_cmd\nVUL4J-1,\"cut": "line 2",
	} {
		_, err := Load(dataset.Source{Dir: gittest.Write(t, t.TempDir(), map[string]string{Table: content})})
		mentions(t, err, Table, want)
	}
}

func TestTreeFromUpstream(t *testing.T) {
	w := newWorld(t)
	e := w.load(t, nil).Entries[0]
	if _, err := e.Bug.Size(); !errors.Is(err, gitcache.ErrMissing) {
		t.Errorf("measuring gave %v before anything was fetched", err)
	}
	must(t, e.Fetch(t.Context()))
	size, err := e.Bug.Size()
	must(t, err)
	mentions(t, size.Classes(), "MF")

	r, err := e.Bug.Recipe(t.Context(), nil)
	must(t, err)
	files, fixed := contents(t, r)
	equal(t, files, map[string]string{
		door: open, alarm: "class Alarm {}\n", doorTest: "package kit;\nclass DoorTest { Alarm a; }\n", "pom.xml": "new\n", "src/changes/changes.xml": "old\n",
	})
	equal(t, fixed, map[string]string{door: shut, lock: "class Lock {}\n"})
	equal(t, r.Java, &bench.JavaBuild{Tool: bench.Maven, Compile: "mvn install -B", Test: "mvn test -pl core -B", Module: "core"})
	equal(t, [][]string{r.Runtimes, r.Tests.Triggers, r.Tests.Roots}, [][]string{{"7"}, {"kit.DoorTest::a"}, {"core/checks"}})
	equal(t, r.Origin["revision"], w.parent)
}

func TestTreeFromTheBranch(t *testing.T) {
	for _, place := range []string{"the user's clone", "a mirror"} {
		w := newWorld(t)
		const proof, helper = "core/src/test/java/ProofTest.java", "core/src/main/java/Helper.java"
		gittest.Git(t, w.upstream, "checkout", "--quiet", "-b", "VUL4J-1")
		gittest.Commit(t, w.upstream, map[string]string{door: open, "pom.xml": "mended\n", proof: "", helper: "", "VUL4J/human_patch/Door.java": shut})
		gittest.Git(t, w.upstream, "checkout", "--quiet", "main")
		if place == "a mirror" {
			gittest.Git(t, w.github, "clone", "--quiet", "--bare", w.upstream, "tuhh-softsec/Vul4J")
		} else {
			gittest.Git(t, w.dir, "clone", "--quiet", w.upstream, ".")
		}
		r, err := w.recipe(t, dataset.Row{"failing_tests": "ProofTest#a"})
		must(t, err)
		files, fixed := contents(t, r)
		equal(t, fixed, map[string]string{door: shut, lock: "class Lock {}\n"})
		if files["pom.xml"] != "mended\n" || !r.Tree.Has(proof) || !r.Tree.Has(helper) || strings.Contains(fmt.Sprint(files), "Lock") {
			t.Errorf("from %s: %v", place, files)
		}
	}
}

func TestBenchmarkPatches(t *testing.T) {
	w := newWorld(t)
	edit := func(name, from, to string) string {
		return fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -1 +1 @@\n-%s\n+%s\n", name, from, to)
	}
	dir := gittest.Write(t, filepath.Join(w.dir, "benchmark_patches", "VUL4J-1"), map[string]string{
		"all.patch":         edit("pom.xml", "new", "both"),
		"vulnerable.patch":  edit("src/changes/changes.xml", "older", "old"),
		"human_patch.patch": edit(lock, "class Lock {}", "class Lock { int pins; }"),
	})
	r, err := w.recipe(t, nil)
	must(t, err)
	files, fixed := contents(t, r)
	equal(t, files["pom.xml"], "both\n")
	equal(t, fixed, map[string]string{door: shut, lock: "class Lock { int pins; }\n"})

	gittest.Write(t, dir, map[string]string{"all.patch": edit("pom.xml", "neither", "nor")})
	_, err = w.recipe(t, nil)
	mentions(t, err, "all.patch", "pom.xml")
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	w := newWorld(t)
	docs := gittest.Commit(t, w.upstream, map[string]string{"README": ""})
	for want, row := range map[string]dataset.Row{
		"0123456789":                      {"human_patch": "https://github.com/acme/kit/commit/0123456789"},
		"changes no Java source":          {"human_patch": "https://github.com/acme/kit/commit/" + docs},
		"kit.ProofTest is not in":         {"failing_tests": "kit.ProofTest#a"},
		"commands need init.gradle":       {"compile_cmd": "./gradlew -I $VUL4J_GIT/init.gradle"},
		"../secret, which is outside the": {"compile_cmd": "cat $VUL4J_GIT/../secret"},
	} {
		_, err := w.recipe(t, row)
		mentions(t, err, want)
	}
}

func TestTriggers(t *testing.T) {
	files := tree.Tree{
		"t/ATest.java": tree.Text("package org.kit;"), "t/BTest.groovy": tree.Text("package org.kit.failing\n"),
		"t/x/CTest.java": tree.Text("package x;"), "t/y/CTest.java": tree.Text("package y;"),
	}
	e := &entry{Row: dataset.Row{"failing_tests": "org.KIT.ATest#m[1,2 (a.b)],\norg.kit.ATest$In#n, org.kit.BTest,y.CTest#o,z.CTest#p"}}
	names, missing := e.triggers(files)
	equal(t, names, []string{"org.kit.ATest::m[1,2 (a.b)]", "org.kit.ATest$In::n", "org.kit.failing.BTest", "y.CTest::o", "z.CTest::p"})
	equal(t, missing, "z.CTest")
}

func TestCommands(t *testing.T) {
	dir := gittest.Write(t, t.TempDir(), map[string]string{"init.gradle": "x"})
	for _, c := range []struct{ all, some, want, jdk string }{
		{"mvn -pl web", "", "mvn -pl web test", ""},
		{"mvn failsafe:integration-test", "mvn test -pl web -Dtest=a.B#c", "mvn test -pl web", ""},
		{"cd a && JAVA_HOME=$JAVA11_HOME mvn surefire:test", "", "cd a && JAVA_HOME=$JAVA11_HOME mvn surefire:test", "11"},
		{"./gradlew -I $VUL4J_GIT/init.gradle check", "", "./gradlew -I /work/.benchmark/init.gradle check", ""},
	} {
		files := tree.Tree{}
		e := &entry{src: dataset.Source{Dir: dir}, Row: dataset.Row{"test_all_cmd": c.all, "test_cmd": c.some, "compliance_level": "8"}}
		b, err := e.build(files)
		must(t, err)
		equal(t, []any{b.Test, b.ExtraJDK, files.Has(".benchmark/init.gradle")}, []any{c.want, c.jdk, strings.Contains(c.all, "init")})
	}
}
