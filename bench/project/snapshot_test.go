package project

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/gitcache/gittest"
)

// emptyFiles makes a folder of empty files, and returns its path without links.
func emptyFiles(t *testing.T, names string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(names) {
		gittest.Write(t, dir, map[string]string{name: ""})
	}
	return dir
}

func TestSnapshotLeavesOut(t *testing.T) {
	dir := emptyFiles(t, ".env logs/tracked.log dist/tracked.js")
	gittest.Commit(t, dir, map[string]string{".gitignore": "logs/\n"})
	const kept = "a.py build/__init__.py pkg/out/a.txt pkg/results/a.py tests/data/a.diff"
	for name := range strings.FieldsSeq(kept + ` logs/new.log dist/new.js .env.local pkg/.env pkg/bug.toml drydock.toml vendor/x/.git/HEAD sub/.git
		try.patch results/a runs/1/run.json runs/1/m/a.diff env3/pyvenv.cfg env3/lib/a.py pkg/__pycache__/a.pyc a.py.orig a.egg-info/b target/A.class`) {
		gittest.Write(t, dir, map[string]string{name: ""})
	}
	outside := emptyFiles(t, "file")
	for link, target := range map[string]string{"pkg/in": dir + "/a.py", "out-link": outside + "/file", "to-env": ".env", "broken": "gone", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, _, err := snapshot(t.Context(), dir, defaultLimits)
	want := strings.Fields(".gitignore a.py build/__init__.py dist/tracked.js logs/tracked.log pkg/in pkg/out/a.txt pkg/results/a.py tests/data/a.diff")
	if diff := cmp.Diff(want, got.Paths()); diff != "" || string(got["pkg/in"].Data) != "../a.py" {
		t.Errorf("%v; the link leads to %q\n%s", err, got["pkg/in"].Data, diff)
	}
	if _, err := Load(t.Context(), gittest.Write(t, dir, map[string]string{"bug.toml": "report = 'out-link'"}), nil); err == nil || !strings.Contains(err.Error(), "leads out") {
		t.Errorf("a report behind a link: %v", err)
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	dir := emptyFiles(t, "a.py b.log #c é.txt x/a.py x/b.log x/keep.log x/y/a.py x/y/z/b.txt y/a.py y/x w/x/y/a.py w/1.txt")
	gittest.Git(t, dir, "init", "--quiet")
	for _, rules := range [][2]string{
		{"*.log", "!keep.log"}, {"/a.py\nx/y", ""}, {"x/", ""}, {"x/\n!x/a.py", ""}, {"x/*\n!x/a.py", ""}, {"*\n!*/\n!*.py", ""},
		{"**/y/a.py", "/b.log"}, {"x/**/b.*", ""}, {"x/**", ""}, {"[!a].*  \n\\#c", ""}, {"#c\n?.txt\n!é.txt", "y/z"}, {"[[:digit:]]*\n[", ""},
	} {
		gittest.Write(t, dir, map[string]string{".gitignore": rules[0] + "\né.txt", "x/.gitignore": rules[1]})
		want := strings.Fields(gittest.Git(t, dir, "-c", "core.quotePath=false", "ls-files", "--others", "--exclude-standard"))
		got, _, err := snapshot(t.Context(), dir, defaultLimits)
		if diff := cmp.Diff(want, got.Paths()); diff != "" {
			t.Errorf("%q: %v\n%s", rules, err, diff)
		}
	}
}

func TestSnapshotLimits(t *testing.T) {
	dir := gittest.Write(t, t.TempDir(), map[string]string{"a": "12", "b": "345"})
	for l, fits := range map[limits]bool{{2, 3, 5}: true, {1, 3, 5}: false, {2, 2, 5}: false, {2, 3, 4}: false} {
		if _, _, err := snapshot(t.Context(), dir, l); (err == nil) != fits || !fits && !strings.Contains(err.Error(), ".gitignore") {
			t.Errorf("within %v: %v", l, err)
		}
	}
}
