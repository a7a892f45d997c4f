package tree

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func archive(t testing.TB, headers ...tar.Header) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, h := range headers {
		if err := w.WriteHeader(&h); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write(make([]byte, h.Size)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestTarRoundTrip(t *testing.T) {
	want := Tree{"a/b.py": Text("x"), "run": {Data: []byte("#!"), Mode: Executable}, "link": {Data: []byte("a/b.py"), Mode: Symlink}}
	var b bytes.Buffer
	if err := want.WriteTar(&b); err != nil {
		t.Fatal(err)
	}
	got, err := ReadTar(&b, 1<<20)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestHostileArchivesAreRefused(t *testing.T) {
	for want, headers := range map[string][]tar.Header{
		`"../x" leaves`:         {{Name: "../x"}},
		`"/etc/x" leaves`:       {{Name: "/etc/x"}},
		`"a/../../x" leaves`:    {{Name: "a/../../x"}},
		"is not a directory":    {{Name: "out", Typeflag: tar.TypeSymlink, Linkname: "/etc"}, {Name: "out/x"}},
		"is not in the archive": {{Name: "x", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}},
		"larger than":           {{Name: "x", Size: 5000}},
		"4096 bytes":            {{Name: "1"}, {Name: "2"}, {Name: "3"}, {Name: "4"}, {Name: "5"}, {Name: "6"}, {Name: "7"}, {Name: "8"}, {Name: "9"}},
	} {
		if _, err := ReadTar(bytes.NewReader(archive(t, headers...)), 4096); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDigestSeesPathsModesAndContents(t *testing.T) {
	seen := map[string]bool{}
	for _, tr := range []Tree{{}, {"a": Text("")}, {"b": Text("")}, {"a": Text("x")}, {"a": {Data: []byte("x"), Mode: Executable}}} {
		seen[tr.Digest()] = true
	}
	if len(seen) != 5 {
		t.Errorf("five trees have %d digests", len(seen))
	}
}

func FuzzReadTar(f *testing.F) {
	f.Add(archive(f, tar.Header{Name: "./a/b", Size: 3}, tar.Header{Name: "c", Typeflag: tar.TypeLink, Linkname: "a/b"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := ReadTar(bytes.NewReader(data), 1<<20)
		for path := range got {
			if err == nil && (!fs.ValidPath(path) || path == ".") {
				t.Errorf("took the path %q", path)
			}
		}
	})
}
