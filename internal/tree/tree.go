// Package tree holds a snapshot of files in memory, so that the host can read,
// hash and patch a project without writing any of it to disk.
package tree

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// The three kinds of file that a tree records, as git does.
const (
	Regular    fs.FileMode = 0o644
	Executable fs.FileMode = 0o755
	Symlink                = fs.ModeSymlink | 0o777
)

// File is one entry of a Tree. For a Symlink, Data is the target.
type File struct {
	Data []byte
	Mode fs.FileMode
}

// IsLink reports whether f is a symbolic link.
func (f File) IsLink() bool { return f.Mode&fs.ModeSymlink != 0 }

// Text returns a regular file holding s.
func Text(s string) File { return File{Data: []byte(s), Mode: Regular} }

// ModeOf reduces a file system's mode to Regular, Executable or Symlink.
func ModeOf(m fs.FileMode) fs.FileMode {
	switch {
	case m&fs.ModeSymlink != 0:
		return Symlink
	case m&0o100 != 0:
		return Executable
	}
	return Regular
}

// Tree maps clean, slash-separated relative paths to files. Directories are
// implied. A tree that has been handed on is shared: clone it before changing it.
type Tree map[string]File

// Paths returns every path in byte order.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Has reports whether path is a file of the tree.
func (t Tree) Has(path string) bool {
	_, ok := t[path]
	return ok
}

// Sub returns the files under dir, with paths relative to it.
func (t Tree) Sub(dir string) Tree {
	sub := Tree{}
	for p, f := range t {
		if rest, ok := strings.CutPrefix(p, dir+"/"); ok {
			sub[rest] = f
		}
	}
	return sub
}

// Mount adds the files of other under dir.
func (t Tree) Mount(dir string, other Tree) {
	for p, f := range other {
		t[dir+"/"+p] = f
	}
}

// Digest identifies the tree by its paths, modes and contents.
func (t Tree) Digest() string {
	h := sha256.New()
	for _, p := range t.Paths() {
		f := t[p]
		h.Write(fmt.Appendf(nil, "%q %o %d\n", p, ModeOf(f.Mode), len(f.Data)))
		h.Write(f.Data)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// BlobHash returns git's name for the content.
func BlobHash(data []byte) string {
	h := sha1.New()
	h.Write(fmt.Appendf(nil, "blob %d\x00", len(data)))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

// LineEnding returns a line's ending, or "" if it has none.
func LineEnding(line string) string {
	switch {
	case strings.HasSuffix(line, "\r\n"):
		return "\r\n"
	case strings.HasSuffix(line, "\n"):
		return "\n"
	}
	return ""
}

// LineEndingNear returns the ending of line i, or of the line before if it has none.
func LineEndingNear(lines []string, i int) string {
	for i = min(max(i, 0), len(lines)-1); i >= 0; i-- {
		if eol := LineEnding(lines[i]); eol != "" {
			return eol
		}
	}
	return "\n"
}
