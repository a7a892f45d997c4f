package snapshot

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
	"drydock/internal/tree"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares every file's content, which is "?" where it is missing.
func expect(t *testing.T, s *Snapshot, err error, want map[string]string) {
	t.Helper()
	check(t, err)
	got := map[string]string{}
	for _, f := range s.Files {
		got[f.Path] = "?"
	}
	check(t, s.Read(t.Context(), s.Files, func(i int, data []byte) { got[s.Files[i].Path] = string(data) }))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFolderHasOnlyTheProjectsOwnFiles(t *testing.T) {
	py := []string{".py"}
	dir := gittest.Write(t, t.TempDir(), map[string]string{
		"setup.py": "s", "pkg/a.py": "a", "pkg/build/b.py": "b", "build/a.py": "", ".tox/a.py": "", "env/pyvenv.cfg": "", "env/a.py": "", "node_modules/a.py": "",
	})
	check(t, os.Symlink("setup.py", filepath.Join(dir, "link.py")))
	s, err := OfFolder(t.Context(), dir, py)
	expect(t, s, err, map[string]string{"setup.py": "s", "pkg/a.py": "a", "pkg/build/b.py": "b"})

	dir = t.TempDir()
	head := gittest.Commit(t, dir, map[string]string{".gitignore": "made.py", "pkg/a.py": "a", "pkg/gone.py": "", "pkg/same.py": "s", "other.py": ""})
	gittest.Write(t, dir, map[string]string{"pkg/a.py": "edited", "pkg/new.py": "n", "pkg/made.py": ""})
	check(t, os.Remove(filepath.Join(dir, "pkg/gone.py")))
	s, err = OfFolder(t.Context(), filepath.Join(dir, "pkg"), py)
	expect(t, s, err, map[string]string{"a.py": "edited", "new.py": "n", "same.py": "s"})
	if s.Commit != head || s.Prefix != "pkg/" || s.Files[2].Blob != gittest.Git(t, dir, "rev-parse", "HEAD:pkg/same.py") {
		t.Errorf("got %+v", s)
	}
}

func TestPartialCloneLacksOnlyItsLargeFiles(t *testing.T) {
	dir, clone := t.TempDir(), t.TempDir()
	gittest.Commit(t, dir, map[string]string{"a": "1", "b": strings.Repeat("x", 200), "c": "3", "d": strings.Repeat("y", 200)})
	gittest.Git(t, dir, "config", "uploadpack.allowFilter", "true")
	gittest.Git(t, clone, "clone", "--quiet", "--bare", "--filter=blob:limit=100", "file://"+dir, ".")
	repo, _ := gitcache.At(clone)
	s, err := OfCommit(t.Context(), repo, "main", "")
	expect(t, s, err, map[string]string{"a": "1", "b": "?", "c": "3", "d": "?"})
}

func TestGitHub(t *testing.T) {
	type entry struct{ Path, Type, SHA string }
	subtree := strings.Repeat("1", 40)
	want := map[string]string{"top.py": "as committed", "lost.py": "?"}
	top := []entry{{"top.py", "blob", tree.BlobHash([]byte("as committed"))}, {"lost.py", "blob", tree.BlobHash([]byte("lost"))}, {"pkg", "tree", subtree}}
	var inner []entry
	for i := range fewFiles {
		name := fmt.Sprint(i, ".py")
		want["pkg/"+name], inner = name, append(inner, entry{name, "blob", tree.BlobHash([]byte(name))})
	}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		send := func(v map[string]any) { _ = json.NewEncoder(w).Encode(v) }
		switch strings.TrimPrefix(r.URL.RequestURI(), "/repos/o/r/") {
		case "git/trees/c?recursive=1":
			send(map[string]any{"tree": top[:1], "truncated": true})
		case "git/trees/c":
			send(map[string]any{"tree": top})
		case "git/trees/" + subtree + "?recursive=1":
			send(map[string]any{"tree": inner})
		case "git/blobs/" + top[0].SHA:
			send(map[string]any{"content": []byte("as committed")})
		case "tarball/c":
			zipped := gzip.NewWriter(w)
			archive := tar.NewWriter(zipped)
			for name, content := range want {
				content = strings.ReplaceAll(content, "committed", "exported")
				_ = archive.WriteHeader(&tar.Header{Name: "o-r-c/" + name, Size: int64(len(content))})
				fmt.Fprint(archive, content)
			}
			_, _ = archive.Close(), zipped.Close()
		case "git/trees/limited?recursive=1":
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusForbidden)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	t.Setenv("GITHUB_API_URL", server.URL)
	t.Setenv("GITHUB_TOKEN", "")
	g := NewGitHub(nil)
	s, err := g.Snapshot(t.Context(), "o/r", "c")
	expect(t, s, err, want)
	for _, c := range [][2]string{{"absent", "no commit absent"}, {"limited", "GITHUB_TOKEN"}, {"c", "rate limit"}} {
		if _, err := g.Snapshot(t.Context(), "o/r", c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: %v", c[0], err)
		}
	}
	// Three listings, the archive, two files and two refusals: nothing is sent past a rate limit.
	if requests.Load() != 8 {
		t.Errorf("%d requests", requests.Load())
	}
}
