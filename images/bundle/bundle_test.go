package bundle

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/bench"
	"drydock/images/lock"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func archiveOf(files tree.Tree) []byte {
	var b bytes.Buffer
	_ = files.WriteTar(&b)
	return b.Bytes()
}

// sample is a bug as it is about to be written.
type sample struct {
	id     string
	recipe *bench.Recipe
	layers [][]byte
	// late changes it once its lock has been taken.
	late func(*sample)
}

func newSample(id string) *sample {
	cases := func() ([]bench.Case, error) {
		return []bench.Case{{Name: "1", Input: []byte{0xff}, Output: []byte("2")}}, nil
	}
	return &sample{
		id: id, layers: [][]byte{archiveOf(tree.Tree{"base": tree.Text("shared")}), archiveOf(tree.Tree{"own": tree.Text(id)})},
		recipe: &bench.Recipe{
			Language: bench.Python, Python: &bench.PythonBuild{}, Tree: tree.Tree{"a.py": tree.Text(id)}, Fix: []byte("the fix"), Notes: []string{"a note"},
			Tests: bench.Tests{Driver: "cases", Options: map[string]any{"case_seconds": 2}, Cases: cases},
		},
	}
}

func write(t testing.TB, w *Writer, samples ...*sample) Traffic {
	t.Helper()
	for _, s := range samples {
		config := oci.Image{Platform: oci.Platform{OS: "linux", Architecture: "amd64"}}
		var layers []lock.Layer
		for _, layer := range s.layers {
			config.RootFS.DiffIDs, layers = append(config.RootFS.DiffIDs, digest.FromBytes(layer)), append(layers, lock.Layer{Digest: digest.FromBytes(layer)})
		}
		text, f := must(json.Marshal(config)), &lock.File{}
		f.Add(lock.Bug{
			ID: s.id, Inputs: must(lock.InputsOf(s.recipe)), Image: digest.FromBytes(text), Platform: "linux/amd64", Layers: config.RootFS.DiffIDs, Admission: &judge.Admission{},
		}, layers)
		if s.late != nil {
			s.late(s)
		}
		for n, diffID := range config.RootFS.DiffIDs {
			if must(w.Lacks(t.Context(), diffID)) {
				check(t, w.AddLayer(t.Context(), diffID, bytes.NewReader(s.layers[n])))
			}
		}
		check(t, w.Add(t.Context(), must(NewRecord(&bench.Bug{ID: s.id, Language: bench.Python, Report: "it fails"}, s.recipe, f)), text))
	}
	return must(w.Close(t.Context()))
}

// verified reads all of a bundle, and returns its bugs' IDs.
func verified(ctx context.Context, b *Bundle, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer b.Close()
	var ids []string
	for _, e := range b.Entries {
		if err := e.Check(ctx); err != nil {
			return "", err
		}
		image, err := e.Image(ctx)
		for n := 0; err == nil && n < len(image.Layers); n++ {
			_, err = image.Verify(ctx, n)
		}
		if err != nil {
			return "", err
		}
		ids = append(ids, e.ID)
	}
	return strings.Join(ids, " "), nil
}

func received(t testing.TB, dir string, data []byte) (string, error) {
	b, err := Receive(t.Context(), "the bundle", bytes.NewReader(data), dir)
	return verified(t.Context(), b, err)
}

func streamed(t testing.TB, samples ...*sample) []byte {
	var data bytes.Buffer
	write(t, Stream(&data, t.TempDir()), samples...)
	return data.Bytes()
}

func TestABugComesBackAsItWent(t *testing.T) {
	for _, name := range []string{"bundle.tar", "folder/"} {
		path := t.TempDir() + "/" + name
		if traffic := write(t, must(Create(t.Context(), path, t.TempDir())), newSample("d:p:10"), newSample("d:p:2")); traffic.Moved != 3 {
			t.Errorf("%d layers were written, want the shared one once", traffic.Moved)
		}
		b := must(Open(t.Context(), path))
		bug, want := b.Entry("d:p:2").Bug(), newSample("d:p:2").recipe
		got := must(bug.Recipe(t.Context(), nil))
		if diff := cmp.Diff([]any{"it fails", want.Tree, want.Fix, want.Notes, must(want.Tests.Cases())}, []any{bug.Report, got.Tree, got.Fix, got.Notes, must(got.Tests.Cases())}); diff != "" {
			t.Error(diff)
		}
		if ids, err := verified(t.Context(), b, nil); ids != "d:p:2 d:p:10" {
			t.Errorf("got %q, %v", ids, err)
		}
	}
}

func TestAFolderIsAddedToAndOthersAreLeftAlone(t *testing.T) {
	dir, cache := t.TempDir(), t.TempDir()
	write(t, must(Create(t.Context(), dir, cache)), newSample("d:p:1"))
	alone := must(filepath.Glob(dir + "/blobs/*/*"))
	if traffic := write(t, must(Create(t.Context(), dir, cache)), newSample("d:p:1"), newSample("d:p:2")); traffic.Moved != 1 {
		t.Errorf("%d layers were written, want 1", traffic.Moved)
	}
	check(t, Drop(t.Context(), dir, []string{"d:p:2"}))
	b, err := Open(t.Context(), dir)
	if ids, err := verified(t.Context(), b, err); ids != "d:p:1" || !cmp.Equal(alone, must(filepath.Glob(dir+"/blobs/*/*"))) {
		t.Errorf("got %q, %v, or other blobs than at first", ids, err)
	}
	if _, err := Create(t.Context(), cache, cache); err == nil {
		t.Error("a folder with other files was taken")
	}
}

func TestADiscardedBundleLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bundle.tar")
	check(t, os.WriteFile(path, []byte("old"), 0o644))
	w := must(Create(t.Context(), path, t.TempDir()))
	check(t, w.AddLayer(t.Context(), digest.FromString("x"), strings.NewReader("x")))
	w.Discard()
	if entries := must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 || string(must(os.ReadFile(path))) != "old" {
		t.Errorf("the folder has %v", entries)
	}
}

func TestAnyCutAndAnyDamagedBlobIsRefused(t *testing.T) {
	whole, dir := streamed(t, newSample("d:p:1"), newSample("d:p:2")), t.TempDir()
	for size := 0; size < len(whole); size += 256 {
		if _, err := received(t, dir, whole[:size]); err == nil {
			t.Errorf("the first %d of %d bytes were taken", size, len(whole))
		}
	}
	r, blobs := bytes.NewReader(whole), 0
	for archive := tar.NewReader(r); ; {
		h, err := archive.Next()
		if err != nil {
			break
		}
		if start := len(whole) - r.Len(); strings.HasPrefix(h.Name, "blobs/") && h.Size > 0 {
			blobs++
			damaged := bytes.Clone(whole)
			damaged[start+int(h.Size)/2] ^= 1
			if _, err := received(t, dir, damaged); err == nil || !strings.Contains(err.Error(), "is damaged") {
				t.Errorf("a change in %s gives %v", h.Name, err)
			}
		}
	}
	if blobs < 15 {
		t.Errorf("only %d blobs were tried", blobs)
	}
}

func TestAHostileBundleIsRefused(t *testing.T) {
	with := func(change func(*sample)) []byte {
		s := newSample("d:p:1")
		change(s)
		return streamed(t, s)
	}
	before := func(files tree.Tree) []byte {
		start := archiveOf(files)
		return append(start[:len(start)-1024], with(func(*sample) {})...)
	}
	for want, data := range map[string][]byte{
		"leaves the archive":  before(tree.Tree{"../x": tree.Text("x")}),
		"is not a plain file": before(tree.Tree{"blobs": {Data: []byte("/etc"), Mode: tree.Symlink}}),
		"one too many":        before(tree.Tree{"index.json": tree.Text("{}")}),
		"leaves the image":    with(func(s *sample) { s.layers[1] = archiveOf(tree.Tree{"../../x": tree.Text("x")}) }),
		"the recipe of d:p:1": with(func(s *sample) { s.recipe.Tree["../x"] = tree.Text("x") }),
		"the bug's language":  with(func(s *sample) { s.recipe.Python = nil }),
		"can have exported":   with(func(s *sample) { s.id = "d:../../x" }),
		"does not unpack to":  with(func(s *sample) { s.late = func(s *sample) { s.layers[1] = s.layers[0] } }),
		"fix differs":         with(func(s *sample) { s.late = func(s *sample) { s.recipe.Fix = []byte("another") } }),
		"is not a bundle":     archiveOf(tree.Tree{"manifest.json": tree.Text("[]")}),
		"gunzip":              {0x1f, 0x8b, 8},
	} {
		if _, err := received(t, t.TempDir(), data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(streamed(f, newSample("d:p:1")))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		if ids, err := received(t, dir, data); err == nil && ids != "" && ids != "d:p:1" {
			t.Errorf("got the bugs %q", ids)
		}
	})
}

func TestTagsAreValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, id := range []string{"project:cart", "project:café", "project:cafè", "project:a__b", "project:a.record", "project:a", "project:" + strings.Repeat("x", 100)} {
		tag := Tag(id)
		if seen[tag] || seen[tag+recordSuffix] || !plainTag.MatchString(tag) || len(tag) > maxTag {
			t.Errorf("%s has the tag %s", id, tag)
		}
		seen[tag], seen[tag+recordSuffix] = true, true
	}
}

func TestATransferSurvivesARegistryThatFalters(t *testing.T) {
	defer func(usual []time.Duration) { pauses = usual }(pauses)
	pauses = make([]time.Duration, len(pauses))
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	var uploads, downloads atomic.Int64
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPatch && uploads.Add(1)%3 == 1:
			w.WriteHeader(http.StatusBadGateway)
		case r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") && downloads.Add(1)%3 == 1:
			_, _ = io.WriteString(w, "not the blob")
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	var retries atomic.Int64
	open := func(edition string) *Registry {
		opts := RegistryOptions{CacheDir: t.TempDir(), Progress: func(_, _ string) {}, Note: func(string) { retries.Add(1) }}
		return must(NewRegistry(server.Listener.Addr().String()+"/bugs"+edition, opts))
	}
	write(t, must(open(":v1").Push(t.Context())), newSample("d:p:1"))
	if traffic := write(t, must(open(":v1").Push(t.Context())), newSample("d:p:2")); traffic.Moved != 1 || traffic.Present != 1 {
		t.Errorf("the second push has %+v", traffic)
	}
	b, err := open(":v1").Pull(t.Context())
	if ids, err := verified(t.Context(), b, err); ids != "d:p:1 d:p:2" || retries.Load() == 0 {
		t.Errorf("got %q, %v after %d retries", ids, err, retries.Load())
	}
	if _, err := open("").Pull(t.Context()); err == nil || !strings.Contains(err.Error(), "other editions (v1)") {
		t.Errorf("got %v", err)
	}
}

func TestARepositoryNeedsItsHost(t *testing.T) {
	for _, address := range []string{"bugs", "examples/cart", "./examples/cart", "bugsinpy:tqdm:1", "localhost:5000", "http://localhost:5000/bugs", "localhost:5000/Bugs", "localhost:5000/bugs:"} {
		if _, err := NewRegistry(address, RegistryOptions{}); err == nil {
			t.Errorf("%q was taken", address)
		}
	}
}
