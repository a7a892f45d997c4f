package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
)

const newTest = "def test_two():\n    pass\n"

func TestAFixCommitIsItsParentWithItsTests(t *testing.T) {
	repo := t.TempDir()
	parent := gittest.Commit(t, repo, kit(map[string]string{"kit/testing/tools.py": "a\n"}))
	fix := gittest.Commit(t, repo, map[string]string{
		"kit.py": "def f():\n    return 2\n", "kit/testing/tools.py": "b\n", "tests/test_kit.py": newTest, "tests/data/x.bin": "\x00",
	})
	gittest.Commit(t, repo, map[string]string{"tests/test_more.py": newTest})
	dir := gittest.Write(t, t.TempDir(), map[string]string{"bug.toml": fmt.Sprintf("source = 'file://%s'\nfix_commit = '%s'", repo, fix)})
	_, r := mustLoad(t, dir)
	if string(r.Tree["tests/test_kit.py"].Data) != newTest || !r.Tree.Has("tests/data/x.bin") || !strings.Contains(string(r.Tree["kit.py"].Data), "return 1") {
		t.Errorf("the tree is %v", r.Tree)
	}
	if diff := string(r.Fix); !strings.Contains(diff, "+    return 2") || !strings.Contains(diff, "kit/testing/tools.py") || strings.Contains(diff, "tests/") {
		t.Errorf("the fix is %s", diff)
	}
	if got := fmt.Sprint(r.Origin); got != "map[revision:"+parent+"]" || r.Date.Format(time.RFC3339) != gittest.Date {
		t.Errorf("it is from %s, as of %v", got, r.Date)
	}
	for revision, want := range map[string]string{"main": "nothing but tests", parent: "no parent", "absent": "has no commit"} {
		gittest.Write(t, repo, map[string]string{"bug.toml": "fix_commit = '" + revision + "'"})
		if _, err := Load(t.Context(), repo, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", revision, err, want)
		}
	}

	opened, _ := gitcache.At(repo)
	commits, err := History(t.Context(), opened, time.Time{})
	if err != nil || len(commits) != 2 || commits[0].Unfit != "it changes no source" || commits[1].Hash != fix || commits[1].Unfit != "" {
		t.Errorf("the history is %+v, %v", commits, err)
	}
}

func TestAFixMayBringItsTest(t *testing.T) {
	diff := kitFix + "--- /dev/null\n+++ b/tests/test_two.py\n@@ -0,0 +1,2 @@\n+def test_two():\n+    pass\n"
	for _, more := range []map[string]string{{}, {"tests/test_two.py": newTest}} {
		more["bug.toml"], more["fix.diff"] = "fix = 'fix.diff'", diff
		r := recipeOf(t, kit(more))
		if string(r.Tree["tests/test_two.py"].Data) != newTest || strings.Contains(string(r.Fix), "test_two") || !strings.Contains(string(r.Fix), "return 2") {
			t.Errorf("the tree has %v, and the fix is %s", r.Tree.Paths(), r.Fix)
		}
	}
}

func TestACheckoutKnowsItsLastCommit(t *testing.T) {
	repo := t.TempDir()
	gittest.Commit(t, filepath.Join(repo), map[string]string{"web/kit.py": "", "web/tests/test_kit.py": "", "web/requirements.txt": "six", "other.txt": ""})
	dir := filepath.Join(repo, "web")
	if _, r := mustLoad(t, dir); len(r.Committed) > 0 || r.Python.AsOf.Format(time.RFC3339) != gittest.Date || !r.Date.IsZero() {
		t.Errorf("a clean checkout is as of %v, with the changes %s", r.Python.AsOf, r.Committed)
	}
	gittest.Write(t, repo, map[string]string{"web/tests/test_new.py": newTest, "other.txt": "changed"})
	if _, r := mustLoad(t, dir); !strings.Contains(string(r.Committed), "--- a/tests/test_new.py\n+++ /dev/null") || strings.Contains(string(r.Committed), "other") {
		t.Errorf("the way back is %s", r.Committed)
	}
}

func TestSubmodules(t *testing.T) {
	hub := gittest.GitHub(t)
	gittest.Commit(t, filepath.Join(hub, "acme", "data"), map[string]string{"case.log": "tracked, and ignored above"})
	repo := filepath.Join(hub, "acme", "kit")
	gittest.Commit(t, repo, kit(map[string]string{".gitignore": "*.log"}))
	gittest.Git(t, repo, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", "../data", "tests/data")
	commit := gittest.Commit(t, repo, nil)

	_, r := mustLoad(t, repo)
	if !r.Tree.Has("tests/data/case.log") || r.Former.Tree.Has("tests/data/case.log") || len(r.Committed) > 0 {
		t.Errorf("a checkout has %v, once had %v, and differs by %s", r.Tree.Paths(), r.Former.Tree.Paths(), r.Committed)
	}
	remote := gittest.Write(t, t.TempDir(), map[string]string{"bug.toml": "source = 'https://github.com/acme/kit'\ncommit = '" + commit + "'"})
	for _, dir := range []string{remote, gittest.Write(t, repo, map[string]string{"bug.toml": "commit = 'main'"})} {
		if _, r := mustLoad(t, dir); !r.Tree.Has("tests/data/case.log") || len(r.Notes) > 0 {
			t.Errorf("a commit has %v, with the notes %q", r.Tree.Paths(), r.Notes)
		}
	}
}

func TestAFolderOfBugFolders(t *testing.T) {
	dir := gittest.Write(t, t.TempDir(), map[string]string{"b/bug.toml": "", "a/bug.toml": "", ".mined/c/bug.toml": "", "notes/x.md": "", "drydock.lock": ""})
	if got := Folders(dir); !slices.Equal(got, []string{filepath.Join(dir, "a"), filepath.Join(dir, "b")}) {
		t.Errorf("got %v", got)
	}
	if got := Folders(gittest.Write(t, dir, map[string]string{"pyproject.toml": ""})); got != nil {
		t.Errorf("a project is taken for the bugs %v", got)
	}
}
