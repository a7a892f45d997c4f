package patch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/tree"
)

// onDisk writes a project, and returns a diff that changes, deletes and adds a file.
func onDisk(t *testing.T) (dir string, diff []byte, marks Marks) {
	t.Helper()
	dir = t.TempDir()
	before := tree.Tree{"a.py": tree.Text("a = 1\r\n"), "b.py": tree.Text("b = 1\n")}
	for name, f := range before {
		if err := os.WriteFile(filepath.Join(dir, name), f.Data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	diff = Format([]Change{
		{Path: "a.py", Old: new(before["a.py"]), New: new(tree.Text("a = 2\r\n"))},
		{Path: "b.py", Old: new(before["b.py"])},
		{Path: "new/deep/c.py", New: new(tree.Text("c = 1\n"))},
	})
	marks, err := MarksOf(diff, before)
	if err != nil {
		t.Fatal(err)
	}
	return dir, diff, marks
}

// listing gives each entry of a folder with its content, if it has any.
func listing(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	if err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(data)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestWriteToAFolder(t *testing.T) {
	dir, diff, marks := onDisk(t)
	if written, err := WriteTo(dir, diff, marks); err != nil || len(written) != 3 {
		t.Fatalf("got %v, %v", written, err)
	}
	want := map[string]string{".": "", "a.py": "a = 2\r\n", "new": "", "new/deep": "", "new/deep/c.py": "c = 1\n"}
	if diff := cmp.Diff(want, listing(t, dir)); diff != "" {
		t.Error(diff)
	}
	if info, err := os.Stat(filepath.Join(dir, "a.py")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the permissions were not kept: %v, %v", info, err)
	}
	if _, err := WriteTo(dir, diff, marks); !errors.Is(err, ErrAlreadyWritten) {
		t.Errorf("the second time: %v", err)
	}
}

func TestARefusedPatchLeavesTheFolderAsItWas(t *testing.T) {
	outside := t.TempDir()
	for name, c := range map[string]struct {
		meddle func(at func(string) string) error
		edit   string
		want   string
	}{
		"edited":     {meddle: func(at func(string) string) error { return os.WriteFile(at("b.py"), []byte("b = 1\n\n"), 0o600) }, want: "b.py changed"},
		"deleted":    {meddle: func(at func(string) string) error { return os.Remove(at("a.py")) }, want: "a.py changed"},
		"in the way": {meddle: func(at func(string) string) error { return os.MkdirAll(at("new/deep/c.py"), 0o755) }, want: "c.py changed"},
		"a link out": {meddle: func(at func(string) string) error { return os.Symlink(outside, at("new")) }, want: "escapes"},
		"a link to nothing, met after a file was staged": {
			meddle: func(at func(string) string) error { return os.Symlink("gone", at("new")) }, want: "write new/deep/c.py"},
		"another diff": {meddle: func(func(string) string) error { return nil }, edit: "+a = 3", want: "not the one that was judged"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, diff, marks := onDisk(t)
			if err := c.meddle(func(name string) string { return filepath.Join(dir, name) }); err != nil {
				t.Fatal(err)
			}
			if c.edit != "" {
				diff = []byte(strings.Replace(string(diff), "+a = 2", c.edit, 1))
			}
			before := listing(t, dir)
			if _, err := WriteTo(dir, diff, marks); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if diff := cmp.Diff(before, listing(t, dir)); diff != "" || len(listing(t, outside)) != 1 {
				t.Errorf("something was written:\n%s", diff)
			}
		})
	}
}

func TestAFailedRenameIsUndone(t *testing.T) {
	dir, _, _ := onDisk(t)
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	before, old := listing(t, dir), tree.Text("")
	changes := []Change{{Path: "a.py", Old: &old, New: &old}, {Path: "b.py", Old: &old}, {Path: "vanished.py", Old: &old}}
	f := &folder{root: root, staged: map[string]string{}}
	if err := f.stage(changes[0]); err != nil {
		t.Fatal(err)
	}
	err = f.commit(changes)
	f.tidy()
	if diff := cmp.Diff(before, listing(t, dir)); diff != "" || err == nil {
		t.Errorf("got %v\n%s", err, diff)
	}
}
