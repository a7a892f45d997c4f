package pack

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"drydock/internal/store"
)

// CopyMirror copies the history in a git directory, with the objects that it borrows
// from others. Its hooks stay behind, and so does its configuration, which may hold a password.
func CopyMirror(from, to string) error {
	for _, name := range []string{"HEAD", "packed-refs", "shallow", "refs"} {
		if err := copyTree(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	// Git needs the folder even if it is empty, which some ways of copying would drop.
	if err := store.Write(filepath.Join(to, "refs", ".keep"), nil); err != nil {
		return err
	}
	seen := map[string]bool{}
	for stores := []string{filepath.Join(from, "objects")}; len(stores) > 0; stores = stores[1:] {
		if seen[stores[0]] {
			continue
		}
		seen[stores[0]] = true
		if err := copyTree(stores[0], filepath.Join(to, "objects")); err != nil {
			return err
		}
		borrowed, _ := os.ReadFile(filepath.Join(stores[0], "info", "alternates")) // Most have none.
		for line := range strings.Lines(string(borrowed)) {
			if line = strings.TrimSpace(line); filepath.IsAbs(line) {
				stores = append(stores, filepath.Clean(line))
			} else if line != "" && line[0] != '#' {
				stores = append(stores, filepath.Join(stores[0], line))
			}
		}
	}
	return os.RemoveAll(filepath.Join(to, "objects", "info"))
}

// copyTree copies a file or a folder, if it is there.
func copyTree(from, to string) error {
	info, err := os.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return CopyFile(from, to)
	}
	entries, err := os.ReadDir(from)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = copyTree(filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	return err
}
