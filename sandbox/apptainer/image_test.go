package apptainer

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"
)

var compiled = time.Unix(946684800, 0)

// layer makes one from "folder/", "file=content", "link->target" and "link=>file".
func layer(t *testing.T, entries ...string) Layer {
	t.Helper()
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, entry := range entries {
		h, content := &tar.Header{Mode: 0o4555, ModTime: compiled}, ""
		switch {
		case strings.Contains(entry, "->"):
			h.Typeflag = tar.TypeSymlink
			h.Name, h.Linkname, _ = strings.Cut(entry, "->")
		case strings.Contains(entry, "=>"):
			h.Typeflag = tar.TypeLink
			h.Name, h.Linkname, _ = strings.Cut(entry, "=>")
		default:
			h.Name, content, _ = strings.Cut(entry, "=")
			h.Size = int64(len(content))
		}
		err := w.WriteHeader(h)
		if _, writeErr := io.WriteString(w, content); err != nil || writeErr != nil {
			t.Fatal(entry, err, writeErr)
		}
	}
	_ = w.Close()
	return Layer{DiffID: digest.FromBytes(data.Bytes()), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data.Bytes())), nil
	}}
}

func assemble(t *testing.T, dir string, layers ...Layer) (string, error) {
	return (&Runtime{opts: Options{Dir: dir}}).assemble(t.Context(), layers)
}

// listing is the inverse of layer, without the folders.
func listing(t *testing.T, dir string) (entries []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if target, err := os.Readlink(filepath.Join(dir, path)); err == nil {
			entries = append(entries, path+"->"+target)
		} else if data, err := os.ReadFile(filepath.Join(dir, path)); err == nil {
			entries = append(entries, path+"="+string(data))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestLayersAreStackedAndShared(t *testing.T) {
	dir := t.TempDir()
	base := layer(t, "./", "kept=1", "same=>kept", "changed=1", "gone/", "gone/a=1", "emptied/a=1", "folder/a=1", "file=1", "tmp/x=1")
	first, err := assemble(t, dir, base)
	if err != nil {
		t.Fatal(err)
	}
	base.Open = nil // It is unpacked only once.
	second, err := assemble(t, dir, base, layer(t, "changed=2", ".wh.gone=", "emptied/.wh..wh..opq=", "emptied/b=2", "folder->kept", "file/a=2", ".singularity.d/env/x.sh=2"))
	if err != nil {
		t.Fatal(err)
	}
	for image, want := range map[string][]string{
		first:  {"changed=1", "emptied/a=1", "file=1", "folder/a=1", "gone/a=1", "kept=1", "same=1"},
		second: {"changed=2", "emptied/b=2", "file/a=2", "folder->kept", "kept=1", "same=1"},
	} {
		if diff := cmp.Diff(want, listing(t, image)); diff != "" {
			t.Error(diff)
		}
	}
	a, _ := os.Stat(filepath.Join(first, "kept"))
	b, _ := os.Stat(filepath.Join(second, "kept"))
	if !os.SameFile(a, b) || a.Mode() != 0o555 || !a.ModTime().Equal(compiled) {
		t.Errorf("the file is not shared, or has the mode %v or the time %v", a.Mode(), a.ModTime())
	}
}

func TestNoLayerWritesOutsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	if err := os.WriteFile(filepath.Join(outside, "own"), []byte("1"), 0o644); err != nil {
		t.Fatal(err)
	}
	up := strings.Repeat("../", 20) + outside[1:]
	for name, c := range map[string]struct {
		layers  []Layer
		refused bool
	}{
		"a name":                  {[]Layer{layer(t, up+"/x=1")}, true},
		"a link in the layer":     {[]Layer{layer(t, "out->"+outside, "out/x=1")}, true},
		"a hard link":             {[]Layer{layer(t, "x=>"+up+"/own")}, true},
		"a file over a link":      {[]Layer{layer(t, "x->"+outside+"/own", "x=2")}, false},
		"a link in a lower layer": {[]Layer{layer(t, "out->"+outside), layer(t, "out/x=1", "out/.wh.own=")}, false},
		"an emptied link":         {[]Layer{layer(t, "out->"+outside), layer(t, "out/.wh..wh..opq=", ".wh...=")}, false},
	} {
		if _, err := assemble(t, t.TempDir(), c.layers...); (err != nil) != c.refused {
			t.Errorf("%s: %v", name, err)
		}
		if diff := cmp.Diff([]string{"own=1"}, listing(t, outside)); diff != "" {
			t.Fatalf("%s: %s", name, diff)
		}
	}
}

func TestADamagedLayerIsNotKept(t *testing.T) {
	dir, good := t.TempDir(), layer(t, "a=1")
	bad := Layer{DiffID: good.DiffID, Open: layer(t, "a=2").Open}
	if _, err := assemble(t, dir, bad); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Fatalf("got %v", err)
	}
	image, err := assemble(t, dir, good)
	if err != nil || listing(t, image)[0] != "a=1" {
		t.Errorf("the good layer gave %v", err)
	}
}
