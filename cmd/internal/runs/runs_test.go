package runs

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

func begin(t *testing.T, models ...Model) *Run {
	t.Helper()
	r, err := Create(filepath.Join(t.TempDir(), "run"))
	must(t, err)
	must(t, r.Begin(Manifest{Bugs: []string{"a", "b", "c", "d"}, Models: models}))
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func TestOneProcessAndOneRunAFolder(t *testing.T) {
	r := begin(t, Model{Name: "m"})
	_, err := Open(r.Dir)
	refused(t, err, "another Drydock process")
	slot := r.Slot(r.Manifest.Models[0], "a")
	must(t, slot.Save("step", 1))
	unfinished := filepath.Join(slot.StepsDir(), ".tmp-1")
	must(t, os.WriteFile(unfinished, nil, 0o644))
	must(t, r.Close())
	_, err = Create(r.Dir)
	refused(t, err, "holds another run")

	again, err := Open(r.Dir)
	must(t, err)
	defer again.Close()
	if diff := cmp.Diff(r.Manifest, again.Manifest, cmp.FilterPath(func(p cmp.Path) bool { return p.String() == "Settings" }, cmp.Ignore())); diff != "" || exists(unfinished) {
		t.Errorf("the unfinished file stays, or the manifest differs:\n%s", diff)
	}
}

func TestRunThatNeverBeganLeavesNothing(t *testing.T) {
	base := t.TempDir()
	place := Place{Base: base, Name: []string{"base", "a/b:1"}, Time: time.Unix(0, 0).UTC(), Protected: func(string) bool { return false }}
	first, err := CreateAt(place)
	must(t, err)
	second, err := CreateAt(place)
	must(t, err)
	if want := filepath.Join(base, "results", "base_a_b_1_19700101-000000"); first.Dir != want || second.Dir != want+"-2" {
		t.Errorf("the folders are %s and %s", first.Dir, second.Dir)
	}
	must(t, errors.Join(second.Close(), first.Close()))
	if entries, _ := os.ReadDir(base); len(entries) > 0 {
		t.Errorf("%s is left", entries[0].Name())
	}
}

func TestUsersFilesAreNotOverwritten(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "m"), 0o755))
	r, err := Create(dir)
	must(t, err)
	refused(t, r.Begin(Manifest{Models: []Model{{Name: "m"}}}), "already holds m")
	must(t, r.Close())
	must(t, os.Mkdir(filepath.Join(dir, inputsDir), 0o755))
	_, err = Create(dir)
	refused(t, err, "already holds inputs")
}

func TestModelsGetFoldersOfTheirOwn(t *testing.T) {
	var folders []string
	for _, m := range begin(t, Model{Name: "a:b"}, Model{Name: "A/b"}, Model{Name: ".."}, Model{Name: "inputs"}).Manifest.Models {
		folders = append(folders, m.Folder)
	}
	if diff := cmp.Diff([]string{"a_b", "A_b_2", "_.", "inputs_2"}, folders); diff != "" {
		t.Error(diff)
	}
}

func TestResultsAndSummary(t *testing.T) {
	r := begin(t, Model{Name: "m"})
	model := r.Manifest.Models[0]
	for _, result := range []Result{
		{Bug: "a", Status: Done, Admitted: true, Repaired: true, Outcomes: map[string]int{"plausible": 1, "timeout": 1}, PromptTokens: 5, Stopped: "time"},
		{Bug: "b", Status: Failed, Admitted: true, Detail: "why"},
		{Bug: "c", Status: NotAdmitted, Detail: "reason"},
	} {
		must(t, r.Slot(model, result.Bug).Write(result, func(yield func(any, error) bool) { _ = yield(1, nil) && yield("two", nil) }))
	}
	var candidates []string
	_, err := r.Slot(model, "a").Read(func(c json.RawMessage) error { candidates = append(candidates, string(c)); return nil })
	must(t, err)
	if data, _ := os.ReadFile(r.Slot(model, "a").ResultPath()); !json.Valid(data) || strings.Join(candidates, " ") != `1 "two"` {
		t.Errorf("read %q from %s", candidates, data)
	}
	s, err := r.Summarize(r.Bugs())
	must(t, err)
	want := Summary{Version: 1, Models: []Totals{{
		Model: "m", Selected: 4, Admitted: 2, Repaired: 1, Pending: 1, RateSelected: new(0.25), RateAdmitted: new(0.5),
		RepairedBugs: []string{"a"}, NoPatch: []string{}, NotAdmitted: map[string]string{"c": "reason"}, Errors: map[string]string{"b": "why"},
		Candidates: 2, Outcomes: map[string]int{"plausible": 1, "timeout": 1}, PromptTokens: 5, Stopped: map[string]int{"time": 1},
	}}}
	if diff := cmp.Diff(want, s); diff != "" {
		t.Error(diff)
	}
}

func TestNewerAndDamagedFilesAreRefused(t *testing.T) {
	r := begin(t, Model{Name: "m"})
	slot := r.Slot(r.Manifest.Models[0], "a")
	must(t, slot.Save("step", 1))
	must(t, r.Close())
	for content, want := range map[string]string{`{"version": 2}`: "newer Drydock", `{"version": 1`: "damaged", `{}`: "damaged", `{"version": 1}`: "damaged"} {
		for _, path := range []string{slot.StepPath("step"), slot.ResultPath(), r.path(manifestFile)} {
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
		_, err := slot.Load("step", new(int))
		refused(t, err, want)
		_, err = slot.Read(nil)
		refused(t, err, want)
		_, err = Open(r.Dir)
		refused(t, err, want)
	}
	must(t, os.WriteFile(r.path(manifestFile), []byte(`{"version": 1, "bugs": ["a"], "models": [{"folder": "../m"}]}`), 0o644))
	_, err := Open(r.Dir)
	refused(t, err, "damaged")
}
