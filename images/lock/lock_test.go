package lock

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

func recipe() *bench.Recipe {
	return &bench.Recipe{
		Language: bench.Python, Python: &bench.PythonBuild{}, Fix: []byte("a diff"), Origin: map[string]string{"revision": "abc"},
		Tree: tree.Tree{"a.py": tree.Text("a"), "b.py": tree.Text("b")},
	}
}

// locked returns a lock of bugs that have recipe() and share their base.
func locked(t testing.TB, ids ...string) *File {
	t.Helper()
	var prints []Fingerprint
	for name, file := range recipe().Tree {
		print, _ := FingerprintOf(&tar.Header{Typeflag: tar.TypeReg, Name: "opt/tree/" + name, Mode: 0o644}, bytes.NewReader(file.Data))
		prints = append(prints, print)
	}
	inputs, err := InputsOf(recipe())
	if err != nil {
		t.Fatal(err)
	}
	f := &File{}
	for _, id := range ids {
		base := Layer{digest.FromString("base"), Contents{Kind: "base", Packages: []string{"apt zlib1g 1:1.2+deb12u1 " + digest.FromString("z").String()}}}
		top := Layer{digest.FromString(id), Contents{Kind: "tree", Files: PackFingerprints(prints)}}
		f.Add(Bug{
			ID: id, Commit: "abc", Inputs: inputs, Image: digest.FromString("image " + id), Layers: []digest.Digest{base.Digest, top.Digest},
			Admission: &judge.Admission{Admitted: true, Tests: []string{"t"}, Triggers: []string{"t"}},
		}, []Layer{base, top})
	}
	return f
}

func textOf(t testing.TB, f *File) string {
	t.Helper()
	data, err := f.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestALockIsTheSameInWhateverOrderItWasFilled(t *testing.T) {
	want := textOf(t, locked(t, "d:p:10", "d:p:2", "d:p:2-S"))
	read, err := Parse([]byte(textOf(t, locked(t, "d:p:2-S", "d:p:2", "d:p:10"))))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, textOf(t, read)); diff != "" {
		t.Error(diff)
	}
	if strings.Index(want, `"d:p:2"`) > strings.Index(want, `"d:p:10"`) || strings.Count(want, "zlib1g") != 1 {
		t.Errorf("bug 2 must come before bug 10, and the base stand once:\n%s", want)
	}
}

func TestABadLockIsRefusedWithTheReason(t *testing.T) {
	good := textOf(t, locked(t, "d:p:1"))
	for want, bad := range map[string]string{
		"not a lock":       `{"version": 1, "packages": {}}`,
		"is not a lock":    "",
		"damaged at line":  good[:len(good)/2],
		"use a newer one":  strings.Replace(good, `"version": 1`, `"version": 2`, 1),
		"no bug's ID":      strings.Replace(good, "d:p:1", "d:../../x", 1),
		"is not a package": strings.Replace(good, "apt zlib1g", "pip --index-url=x", 1),
		"not a package":    strings.Replace(good, "apt zlib1g", "conda/python other::python", 1),
		"is not described": strings.Replace(good, digest.FromString("base").String(), digest.FromString("x").String(), 1),
		"no SHA-256":       strings.Replace(good, `"image": "sha256:`, `"image": "sha256:../`, 1),
		"without an image": strings.Replace(good, `"triggers"`, `"other"`, 1),
	} {
		if _, err := Parse([]byte(bad)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(textOf(f, locked(f, "d:p:1", "d:p:2"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if read, err := Parse(data); err == nil {
			if _, err := Parse([]byte(textOf(t, read))); err != nil {
				t.Errorf("what was read cannot be read back: %v", err)
			}
		}
	})
}

func TestDifferencesAreNamed(t *testing.T) {
	f := locked(t, "d:p:1")
	for want, change := range map[string]func(*bench.Recipe){
		"":                                 func(r *bench.Recipe) { r.Env, r.Setup = map[string]string{}, []string{} },
		"the source differs in b.py, c.py": func(r *bench.Recipe) { r.Tree["b.py"], r.Tree["c.py"] = tree.Text("B"), tree.Text("a") },
		"the reference fix differs":        func(r *bench.Recipe) { r.Fix = nil },
		"the requirements or build commands differ": func(r *bench.Recipe) { r.Python.Requirements = []string{"six"} },
		`the source commit is "def", and was "abc"`: func(r *bench.Recipe) { r.Origin["revision"] = "def" },
	} {
		r := recipe()
		change(r)
		if got, err := f.Differences(f.Bugs()[0], r); err != nil || strings.Join(got, "; ") != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestAJournalLosesNoBugOfAnyProcess(t *testing.T) {
	dir := t.TempDir()
	var ids []string
	var wg sync.WaitGroup
	for process := range 3 {
		journal := NewJournal(dir)
		for n := range 4 {
			id := fmt.Sprintf("d:p%d:%d", process, n)
			ids = append(ids, id)
			wg.Go(func() {
				if err := journal.Add(t.Context(), locked(t, id)); err != nil {
					t.Error(err)
				}
			})
		}
	}
	wg.Wait()
	// None of them flushed, as if they had been killed.
	if err := NewJournal(dir).Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(filepath.Join(dir, Name))
	if diff := cmp.Diff(textOf(t, locked(t, ids...)), string(got)); diff != "" {
		t.Error(diff)
	}
	if parts, _ := filepath.Glob(filepath.Join(dir, partPrefix+"*")); len(parts) > 0 {
		t.Errorf("%v are left", parts)
	}
}
