package images

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/internal/store"
	"drydock/internal/tree"
)

func export(t *testing.T, made time.Time, owner int, name string) *bytes.Buffer {
	t.Helper()
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, e := range []struct {
		name, data string
		mode       int64
	}{{"build/out/deleted", "opt/old\x00opt/old/x\x00", 0o644}, {"build/out/notes", "a note\n", 0o644}, {name, "x", 0o4700}} {
		if err := w.WriteHeader(&tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(e.data)), ModTime: made, Uid: owner}); err != nil {
			t.Fatal(err)
		}
		if _, err := io.WriteString(w, e.data); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return &b
}

func TestALayerDependsOnlyOnItsFiles(t *testing.T) {
	first, err1 := newLayer(t.TempDir(), export(t, time.Now(), 0, "opt/tool"))
	second, err2 := newLayer(t.TempDir(), export(t, time.Unix(5, 0), 1000, "./opt/tool"))
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	defer first.file.Close()
	defer second.file.Close()
	if err := errors.Join(first.seal(2, "tree", "the tree", false), second.seal(2, "tree", "the tree", false)); err != nil {
		t.Fatal(err)
	}
	if first.diffID != second.diffID || first.records["notes"] != "a note\n" {
		t.Errorf("digests %s and %s, records %q", first.diffID, second.diffID, first.records)
	}
	var entries []string
	for r := tar.NewReader(first.reader()); ; {
		h, err := r.Next()
		if err != nil {
			break
		}
		entries = append(entries, fmt.Sprintf("%s %o", h.Name, h.Mode))
	}
	if diff := cmp.Diff([]string{"opt/tool 755", "opt/.wh.old 0", ".drydock/ 755", ".drydock/2.json 644"}, entries); diff != "" {
		t.Error(diff)
	}
	if _, err := newLayer(t.TempDir(), export(t, time.Now(), 0, "../tool")); err == nil {
		t.Error("a path that leaves the image was taken")
	}
}

func TestBugsOfDifferentDatesShareTheirPinnedPackages(t *testing.T) {
	keys := func(year int, pins ...string) (keys []string) {
		r := &bench.Recipe{
			Date: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), Tree: tree.Tree{},
			Python: &bench.PythonBuild{Lenient: true, Requirements: pins, Extra: []string{"Six==0.1", "mock"}},
		}
		for _, s := range pythonSteps(Edition, r) {
			keys = append(keys, store.Key(s, s.Files.Digest()))
			if plan := string(s.Files["plan.json"].Data); strings.Contains(plan, "0.1") {
				t.Errorf("an extra overrides the dataset's pin: %s", plan)
			}
		}
		return keys
	}
	early, late := keys(2016, "six==1.15.0", "py==1.8.1"), keys(2020, "py==1.8.1", "six==1.15.0")
	if early[0] != late[0] || early[1] == late[1] {
		t.Errorf("the pinned layers must be one and the dated ones two:\n%q\n%q", early, late)
	}
}
