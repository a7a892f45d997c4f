package defects4j

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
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

func TestListing(t *testing.T) {
	const revisions = ",1234567,7654321,x,y"
	k := newKit(t, map[string]string{
		"core/Project/Closure.pm":                `my $name = "closure-compiler";`,
		"projects/Closure/active-bugs.csv":       "\uFEFF" + header + "\r\n177" + revisions + "\r\n\r\n134" + revisions + "\r\n9,--x,7654321\r\n",
		"projects/Closure/deprecated-bugs.csv":   header + ",deprecated.version,deprecated.reason\n63" + revisions + ",2.0.0,Duplicate",
		"projects/Closure/patches/134.src.patch": breaking, "projects/Closure/trigger_tests/134": "--- a.B::c",
		"projects/Half/Half.build.xml": "", "projects/Twice/active-bugs.csv": header + "\n1" + revisions + "\n1" + revisions,
		"projects/Wrong/active-bugs.csv": "id\n1\n", "projects/Zero/active-bugs.csv": header + "\n1" + revisions,
	})
	listing := k.load(t)
	want := [][2]string{
		{"Closure:9", `has "--x"`}, {"Closure:63", "deprecated in 2.0.0 (Duplicate)"}, {"Closure:134", ""},
		{"Closure:177", "177.src.patch is missing"}, {"Kit:1", ""}, {"Kit:2", ""}, {"Zero:1", "Zero.pm"},
	}
	if len(listing.Entries) != len(want) {
		t.Fatalf("%d entries", len(listing.Entries))
	}
	for i, e := range listing.Entries {
		mentions(t, e.Bug.Problem+e.Retired, want[i][1])
		if e.Bug.ID != "defects4j:"+want[i][0] || (e.Bug.Recipe != nil) != (want[i][1] == "") {
			t.Errorf("entry %d is %+v, want %v", i, e.Bug, want[i])
		}
	}
	sets := map[string][]string{"1.2": {"defects4j:Closure:9", "defects4j:Closure:63"}, "2.0": {"defects4j:Closure:134"}}
	if diff := cmp.Diff(sets, listing.Sets); diff != "" {
		t.Error(diff)
	}
	mentions(t, listing.Notes, "Half/active-bugs.csv is missing", "there twice", `no column "bug.id"`)
}

func TestSetsHaveTheirPublishedSizes(t *testing.T) {
	sizes := map[string]int{}
	for _, f := range known {
		for n := 1; n < 200; n++ {
			sizes[f.set(n)]++
		}
	}
	// Of those new in 2.0, Cli-6 was deprecated from the start, so papers count 444.
	if sizes["1.2"] != 395 || sizes["2.0"] != 445 {
		t.Errorf("sizes %v", sizes)
	}
}

func TestAnOldVersionIsRefused(t *testing.T) {
	home := gittest.Write(t, t.TempDir(), map[string]string{"framework/projects/Kit/Kit.build.xml": "", "framework/projects/Kit/commit-db": ""})
	_, err := Load(dataset.Source{Dir: home})
	mentions(t, err, "active-bugs.csv", "Defects4J 3")
}

func TestMethodsAreCountedOnceTheSourceIsFetched(t *testing.T) {
	e := newKit(t, nil).load(t).Entries[0]
	for methods := range 2 {
		if size, err := e.Bug.FullSize(t.Context()); size != (bench.Size{Files: 1, Hunks: 1, Lines: 1, Methods: methods}) {
			t.Errorf("size %+v, %v; want %d methods", size, err, methods)
		}
		must(t, e.Fetch(t.Context()))
	}
}

// spy is a Workshop that only reads a job's inputs.
type spy struct {
	job    bench.Job
	inputs tree.Tree
}

var errSpied = errors.New("not run")

func (s *spy) Run(ctx context.Context, job bench.Job) (_ tree.Tree, err error) {
	s.job = job
	if s.inputs, err = job.Inputs(ctx); err != nil {
		return nil, err
	}
	return nil, errSpied
}

func (k *kit) spy(t *testing.T) (*spy, error) {
	s := new(spy)
	_, err := k.load(t).Entries[0].Bug.Recipe(t.Context(), s)
	return s, err
}

func TestTheJobGetsOnlyWhatTheBugNeeds(t *testing.T) {
	k := newKit(t, map[string]string{"projects/Kit/lib/2.4/x.jar": "", "projects/Kit/generated/2.4/V.java": "", "lib/build_systems/gradle/dists/g.zip": ""})
	s, err := k.spy(t)
	mentions(t, err, errSpied.Error())
	want := []string{
		"Kit/Kit.build.xml", "Kit/active-bugs.csv", "Kit/generated/2.4/V.java", "Kit/lib/2.4/x.jar", "Kit/lib/unused.jar", "Kit/lib/words.jar",
		"Kit/patches/1.src.patch", "Kit/trigger_tests/1", "defects4j.build.xml", "defects4j.export.xml", "lib/org/junit/Test.java",
	}
	if diff := cmp.Diff(want, s.inputs.Sub("defects4j/framework/projects").Paths()); diff != "" || len(s.inputs.Sub("defects4j/framework/lib")) > 0 {
		t.Errorf("%s\n%v", diff, s.inputs.Paths())
	}

	dir := t.TempDir()
	gittest.Git(t, dir, "init", "--quiet", "--bare")
	unpack := exec.CommandContext(t.Context(), "git", "--git-dir="+dir, "unpack-objects")
	unpack.Stdin = bytes.NewReader(s.inputs["history.pack"].Data)
	must(t, unpack.Run())
	objects := gittest.Git(t, dir, "cat-file", "--batch-all-objects", "--batch")
	mentions(t, objects, k.revisions[1]+" commit", k.revisions[2]+" commit", fixedSum)
	if strings.Contains(objects, "history") || strings.Contains(objects, "later") {
		t.Error("the pack holds other commits' files")
	}

	for _, c := range []struct {
		file    string
		matters bool
	}{{"framework/projects/Kit/patches/2.src.patch", false}, {"framework/core/Vcs.pm", true}, {"framework/projects/Kit/lib/words.jar", true}} {
		before := s.job.Key
		gittest.Write(t, k.home, map[string]string{c.file: "changed"})
		if s, _ = k.spy(t); (s.job.Key != before) != c.matters {
			t.Errorf("after a change to %s, a new key is wanted: %v", c.file, c.matters)
		}
	}
}

func TestAnInitialisedInstallationNeedsNoUpstream(t *testing.T) {
	k := newKit(t, map[string]string{
		"core/Project/Kit.pm": `my $name = "kit"; # $BUILD_SYSTEMS_LIB_DIR`, "lib/build_systems/gradle/dists/g.zip": "",
		"../major/bin/ant": "", "../major/lib/ant.jar": "", "../major/example/big": "",
	})
	gittest.Git(t, k.home, "clone", "--quiet", "--bare", k.upstream, "project_repos/kit.git")
	must(t, os.RemoveAll(k.upstream))
	s, err := k.spy(t)
	mentions(t, err, errSpied.Error())
	mentions(t, s.inputs.Paths(), "history.pack", "major/bin/ant", "major/lib/ant.jar", "dists/g.zip")
	if s.inputs.Has("defects4j/major/example/big") {
		t.Error("all of Major is sent")
	}
}

func TestSubversion(t *testing.T) {
	k := newKit(t, map[string]string{"core/Project/Kit.pm": "use Vcs::Svn;\nmy $name = \"kit\";", "projects/Kit/active-bugs.csv": header + "\n1,20,21,x,y"})
	mentions(t, k.load(t).Entries[0].Fetch(t.Context()), "Subversion", "get_repos.sh")
	gittest.Write(t, k.home, map[string]string{"project_repos/kit/db/current": "21"})
	s, _ := k.spy(t)
	if !s.inputs.Has("defects4j/project_repos/kit/db/current") || s.inputs.Has("history.pack") {
		t.Errorf("sent %v", s.inputs.Paths())
	}
}

func TestBadInstallations(t *testing.T) {
	for remove, want := range map[string][]string{
		"framework/util":                       {"has no framework/util", "complete clone"},
		"framework/projects/Kit/Kit.build.xml": {"Kit.build.xml", "complete clone"},
		"major/lib":                            {"has no major/lib", "init.sh"},
	} {
		k := newKit(t, map[string]string{"../major/bin/ant": "", "../major/lib/ant.jar": ""})
		must(t, os.RemoveAll(filepath.Join(k.home, remove)))
		_, err := k.spy(t)
		mentions(t, err, want...)
	}

	k := newKit(t, map[string]string{"projects/Kit/active-bugs.csv": header + "\n1,1234567,7654321,7,https://github.com/acme/kit/pull/7"})
	gittest.Git(t, k.home, "init", "--quiet", "--bare", "project_repos/kit.git")
	_, err := k.spy(t)
	mentions(t, err, "7654321", "acme/kit", "kit.git lacks", "get_repos.sh")
	if !errors.Is(err, gitcache.ErrMissing) {
		t.Errorf("%v is no ErrMissing", err)
	}
	_, err = newKit(t, map[string]string{"projects/Kit/trigger_tests/1": "nothing"}).spy(t)
	mentions(t, err, "names no test")
}

func TestFixUndoesThePatch(t *testing.T) {
	buggy := tree.Tree{"src/kit/Sum.java": tree.Text(strings.Replace(fixedSum, "+", "-", 1))}
	_, hunks, _ := strings.Cut(breaking, "@@")
	for form, c := range map[string]struct{ diff, created string }{
		"git":        {breaking, ""},
		"Subversion": {"Index: src/kit/Sum.java\n=====\n--- src/kit/Sum.java\t(revision 21)\n+++ src/kit/Sum.java\t(revision 20)\n@@" + hunks, ""},
		"deleting": {
			breaking + "diff --git a/src/kit/New.java b/src/kit/New.java\ndeleted file mode 100644\n--- a/src/kit/New.java\n+++ /dev/null\n@@ -1 +0,0 @@\n-new\n",
			"new\n",
		},
	} {
		e := &entry{project: &project{home: t.TempDir(), id: "Kit"}, number: "1"}
		gittest.Write(t, e.file(), map[string]string{"patches/1.src.patch": c.diff})
		diff, err := e.fix(buggy)
		must(t, err)
		fix, err := patch.Parse(diff)
		must(t, err)
		changes, notes, err := fix.Apply(buggy)
		must(t, err)
		got := tree.Tree{}
		for _, change := range changes {
			got[change.Path] = *change.New
		}
		if string(got["src/kit/Sum.java"].Data) != fixedSum || string(got["src/kit/New.java"].Data) != c.created || len(notes) > 0 {
			t.Errorf("%s: %v from\n%s", form, notes, diff)
		}
	}
}

// shelf is a Workshop with a cached checkout that lacks a file. Any other job gives a whole one.
type shelf struct{ firstKey string }

func (s *shelf) Run(_ context.Context, job bench.Job) (tree.Tree, error) {
	out := output()
	out["tree/src/kit/Sum.java"] = tree.Text(strings.Replace(fixedSum, "+", "-", 1))
	out["built/out/main/kit/Sum.class"] = tree.File{}
	if s.firstKey == "" || s.firstKey == job.Key {
		s.firstKey, out["absent"] = job.Key, tree.Text("big.gz\n")
	}
	return out, nil
}

func TestAnIncompleteCheckoutLastsUntilTheMirrorIsWhole(t *testing.T) {
	e, shop := newKit(t, nil).load(t).Entries[0], new(shelf)
	r, err := e.Bug.Recipe(t.Context(), shop)
	must(t, err)
	mentions(t, r.Notes, "big.gz")
	must(t, e.Fetch(t.Context()))
	if r, err = e.Bug.Recipe(t.Context(), shop); err != nil || len(r.Notes) > 0 {
		t.Errorf("%v, %v", r, err)
	}
}
