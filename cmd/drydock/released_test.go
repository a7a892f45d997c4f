package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock/bench"
	"drydock/bench/project"
	"drydock/images"
	"drydock/images/bundle"
	"drydock/images/lock"
)

// released holds what the last release stored. See its README.
const released = "testdata/b7b199f"

func TestAReleasedLockStillFitsItsProjects(t *testing.T) {
	for path, projects := range map[string][]string{lock.Name: {"tally", "ranges"}, "run/" + lock.Name: {"tally"}} {
		file, err := lock.Read(filepath.Join(released, path))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range projects {
			bug, err := project.Load(t.Context(), filepath.Join(released, name), nil)
			if err != nil {
				t.Fatal(err)
			}
			checkAgainstLock(t, file, bug)
		}
	}
}

func checkAgainstLock(t *testing.T, file *lock.File, bug *bench.Bug) {
	t.Helper()
	recipe, err := bug.Recipe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	locked, ok := file.Bug(bug.ID)
	if !ok || !locked.Admission.Admitted || len(locked.Admission.Triggers) == 0 || len(file.Layers(locked)) < 5 {
		t.Fatalf("the lock has %s as %+v", bug.ID, locked)
	}
	differences, err := file.Differences(locked, images.RecipeFor(locked.Edition, recipe))
	if err != nil || len(differences) > 0 {
		t.Errorf("%s is not as it was locked: %q, %v", bug.ID, differences, err)
	}
}

func TestAReleasedBundleOpensWhole(t *testing.T) {
	b, err := bundle.Open(t.Context(), filepath.Join(released, "bundle"))
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	file, err := lock.Read(filepath.Join(released, lock.Name))
	if err != nil || len(b.Entries) != 2 {
		t.Fatalf("%d entries, %v", len(b.Entries), err)
	}
	for _, entry := range b.Entries {
		if err := entry.Check(t.Context()); err != nil {
			t.Error(err)
		}
		checkAgainstLock(t, file, entry.Bug())
	}
}

func TestAReleasedRunIsReported(t *testing.T) {
	run := t.TempDir()
	if err := os.CopyFS(run, os.DirFS(filepath.Join(released, "run"))); err != nil {
		t.Fatal(err)
	}
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	var stdout, stderr strings.Builder
	code := newApp(nil, &stdout, &stderr).execute(t.Context(), []string{"report", run, "--json"})
	for _, want := range []string{`"repaired":1`, `"candidates":2`} {
		if code != 0 || !strings.Contains(stdout.String(), want) || strings.Contains(stdout.String(), `"kind":"problem"`) {
			t.Errorf("exit code %d, want %s in %s%s", code, want, &stdout, &stderr)
		}
	}
}
